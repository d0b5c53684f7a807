if(TARGET telltale_tool)
  telltale_add_tests(gc_tests telltale_test_tool telltale_analysis)
endif()
