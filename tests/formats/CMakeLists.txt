telltale_add_tests(formats_tests telltale_formats telltale_test_tool)
file(GLOB sources CONFIGURE_DEPENDS */*_test.cpp)
target_sources(formats_tests PRIVATE imported.cpp ${sources})
