telltale_add_tests(explain_tests telltale_test_tool telltale_analysis)

add_executable(troubled programs/troubled.cpp)
telltale_configure(troubled)
telltale_no_sanitizers(troubled)
target_compile_options(troubled PRIVATE -g)
target_link_libraries(troubled PRIVATE telltale_preloadable)
target_compile_definitions(explain_tests PRIVATE TROUBLED="$<TARGET_FILE:troubled>"
                                                 CONFINE="$<TARGET_FILE:confine>")
add_dependencies(explain_tests troubled confine)
