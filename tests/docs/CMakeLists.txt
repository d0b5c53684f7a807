telltale_add_tests(docs_tests telltale_test_tool)
target_compile_definitions(docs_tests PRIVATE BUILT="${PROJECT_BINARY_DIR}")
