telltale_add_tests(parallel_tests telltale_test_tool telltale_analysis)

add_executable(par_runtime programs/runtime.cpp)
telltale_configure(par_runtime)
target_link_libraries(par_runtime PRIVATE telltale::telltale)
target_compile_definitions(parallel_tests PRIVATE PAR_RUNTIME="$<TARGET_FILE:par_runtime>")
add_dependencies(parallel_tests par_runtime)
