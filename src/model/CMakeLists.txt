find_library(DW_LIBRARY dw REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp ../domains/*.cpp)
add_library(telltale_model STATIC ${sources})
telltale_configure(telltale_model)
target_link_libraries(telltale_model PUBLIC telltale_base telltale_trace PRIVATE ${DW_LIBRARY})
