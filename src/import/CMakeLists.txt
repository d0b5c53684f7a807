find_package(fmt REQUIRED)
find_package(ZLIB REQUIRED)
find_library(ZSTD_LIBRARY zstd REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_library(telltale_import STATIC ${sources})
telltale_configure(telltale_import)
target_link_libraries(telltale_import PUBLIC telltale_trace fmt::fmt
                                      PRIVATE ZLIB::ZLIB ${ZSTD_LIBRARY})
