file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_library(telltale_analysis STATIC ${sources})
telltale_configure(telltale_analysis)
target_link_libraries(telltale_analysis PUBLIC telltale_model)
