file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_library(telltale_export STATIC ${sources})
telltale_configure(telltale_export)
target_link_libraries(telltale_export PUBLIC telltale_analysis telltale_import telltale_sql)
