if(TARGET telltale_tool)
  telltale_add_tests(import_tests telltale_formats telltale_test_tool)
  target_sources(import_tests PRIVATE imported.cpp)
endif()
