# The tests run the programs in hosts/ as real processes and read their traces. With
# TELLTALE_TEST_HOSTS=FOLDER they run another build's hosts, under TELLTALE_TEST_EMULATOR if set.
add_subdirectory(hosts)

if(TARGET telltale_test_tool)
  find_library(SECCOMP_LIBRARY seccomp REQUIRED)
  telltale_add_tests(recorder_tests telltale_test_tool telltale::trace ${SECCOMP_LIBRARY})
  target_sources(recorder_tests PRIVATE driver.cpp)
  target_compile_definitions(recorder_tests PRIVATE
                             TELLTALE_HOSTS="${CMAKE_CURRENT_BINARY_DIR}/hosts"
                             TELLTALE_SHARED_LIBRARY="$<TARGET_FILE:telltale_preloadable>"
                             TELLTALE_CXX="${CMAKE_CXX_COMPILER}"
                             TELLTALE_CC="${CMAKE_C_COMPILER}")
  add_dependencies(recorder_tests recorder_hosts)
endif()
