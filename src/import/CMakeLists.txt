find_package(fmt REQUIRED)
find_package(ZLIB REQUIRED)
find_library(ZSTD_LIBRARY zstd REQUIRED)
find_library(OTF2_LIBRARY NAMES open-trace-format2 otf2 REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_library(telltale_import STATIC ${sources})
telltale_configure(telltale_import)
target_link_libraries(telltale_import PUBLIC telltale_trace fmt::fmt ${OTF2_LIBRARY}
                                      PRIVATE ZLIB::ZLIB ${ZSTD_LIBRARY})
