if(CMAKE_CROSSCOMPILING)
  set(GOOGLETEST_SOURCE /usr/src/googletest CACHE PATH "GoogleTest, to build for another machine")
  set(INSTALL_GTEST OFF)
  add_subdirectory(${GOOGLETEST_SOURCE} googletest EXCLUDE_FROM_ALL)
  foreach(library IN ITEMS gtest gtest_main gmock)
    target_compile_options(${library} PRIVATE -O0)
    if(NOT TARGET GTest::${library})
      add_library(GTest::${library} ALIAS ${library})
    endif()
  endforeach()
else()
  find_package(GTest REQUIRED)
endif()
include(GoogleTest)

# Usage: telltale_add_tests(TARGET LIBRARY... [FIXTURE NAME])
# One executable from the folder's *_test.cpp files.
function(telltale_add_tests target)
  cmake_parse_arguments(PARSE_ARGV 1 tests "" FIXTURE "")
  list(TRANSFORM tests_FIXTURE PREPEND "FIXTURES_REQUIRED;")
  file(GLOB sources CONFIGURE_DEPENDS *_test.cpp)
  add_executable(${target} ${sources})
  telltale_configure(${target})
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR}/tests)
  target_link_libraries(${target} PRIVATE GTest::gtest_main GTest::gmock ${tests_UNPARSED_ARGUMENTS})
  # Test code gains nothing from optimisation, and builds three times as fast without.
  target_compile_options(${target} PRIVATE -O0)
  gtest_discover_tests(${target} DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60 NO_PRETTY_VALUES
                       PROPERTIES TIMEOUT 300 ${tests_FIXTURE})
endfunction()

# Stands in for tests that cannot be built without a package: it fails under CI, which installs them
# all, and is skipped elsewhere.
function(telltale_missing_tests name package)
  add_test(NAME ${name}.Installed
           COMMAND sh -c "echo '${package} is not installed'; [ \"$CI\" = true ] || exit 77; exit 1")
  set_tests_properties(${name}.Installed PROPERTIES SKIP_RETURN_CODE 77)
endfunction()

if(TELLTALE_TOOL)
  file(GLOB folders CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *)
  list(PREPEND folders support)
  list(REMOVE_DUPLICATES folders)
else()
  set(folders support guest)
endif()
telltale_add_folders(${folders})
