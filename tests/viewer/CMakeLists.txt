find_package(PkgConfig REQUIRED)
pkg_check_modules(HTTPLIB REQUIRED IMPORTED_TARGET cpp-httplib)
telltale_add_tests(view_tests telltale_test_tool telltale_view PkgConfig::HTTPLIB)

# The page is the same under sanitizers, and view_tests covers the server.
if(TELLTALE_SANITIZE)
  return()
endif()
add_executable(make_sample make_sample.cpp)
telltale_configure(make_sample)
target_link_libraries(make_sample PRIVATE telltale_trace)
add_test(NAME Viewer.InChromium COMMAND node test/browser.mjs)
add_test(NAME Viewer.OnRealPrograms COMMAND node test/programs.mjs)
add_test(NAME Viewer.TypesMatchTheJson COMMAND node test/answers.mjs)
set_tests_properties(Viewer.InChromium Viewer.OnRealPrograms Viewer.TypesMatchTheJson PROPERTIES
                     TIMEOUT 300 WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}/viewer ENVIRONMENT
                     "TOOL=$<TARGET_FILE:telltale_tool>;MAKE_SAMPLE=$<TARGET_FILE:make_sample>;TROUBLED=$<TARGET_FILE:troubled>;LISP=$<TARGET_FILE:lisp>")
