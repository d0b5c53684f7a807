telltale_add_tests(report_tests telltale_test_tool telltale_report)

file(GLOB folders CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *)
telltale_add_folders(${folders})
