add_executable(cli_host host.cpp)
telltale_configure(cli_host)
telltale_no_sanitizers(cli_host)
target_link_libraries(cli_host PRIVATE telltale_preloadable)

telltale_add_tests(cli_tests telltale_test_tool telltale_report)
target_compile_definitions(cli_tests PRIVATE CLI_HOST="$<TARGET_FILE:cli_host>")
add_dependencies(cli_tests cli_host)
