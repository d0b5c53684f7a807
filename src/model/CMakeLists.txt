find_library(DW_LIBRARY dw REQUIRED)
find_library(IBERTY_LIBRARY iberty REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp ../domains/*.cpp)
add_library(telltale_model STATIC ${sources})
telltale_configure(telltale_model)
target_link_libraries(telltale_model PUBLIC telltale_base telltale_trace PRIVATE ${DW_LIBRARY}
                      ${IBERTY_LIBRARY})
