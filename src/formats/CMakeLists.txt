find_package(simdjson REQUIRED)
find_package(ZLIB REQUIRED)
find_library(ZSTD_LIBRARY zstd REQUIRED)
find_library(OTF2_LIBRARY NAMES open-trace-format2 otf2 REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_library(telltale_formats STATIC ${sources})
telltale_configure(telltale_formats)
target_link_libraries(telltale_formats PUBLIC telltale_analysis telltale_sql ${OTF2_LIBRARY}
                                      PRIVATE simdjson::simdjson ZLIB::ZLIB ${ZSTD_LIBRARY})
