telltale_add_tests(explain_tests telltale_test_tool telltale_analysis)

add_executable(troubled programs/troubled.cpp)
telltale_configure(troubled)
target_compile_options(troubled PRIVATE -g)
target_link_libraries(troubled PRIVATE telltale::telltale)
target_compile_definitions(explain_tests PRIVATE TROUBLED="$<TARGET_FILE:troubled>")
add_dependencies(explain_tests troubled)
