telltale_add_tests(lifetimes_tests telltale_test_tool telltale_analysis telltale_static)
add_dependencies(lifetimes_tests lisp lisp_untraced)
target_compile_definitions(lifetimes_tests PRIVATE LISP="$<TARGET_FILE:lisp>"
                                                   LISP_UNTRACED="$<TARGET_FILE:lisp_untraced>")
