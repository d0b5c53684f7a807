if(TARGET telltale_tool)
  telltale_add_tests(compare_tests telltale_test_tool telltale_analysis)
endif()
