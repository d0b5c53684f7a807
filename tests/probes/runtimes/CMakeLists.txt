if(NOT TARGET telltale_probe_python OR NOT TARGET telltale_probe_node OR NOT TARGET telltale_probe_ruby)
  telltale_missing_tests(RuntimeProbes "python3-dev, libnode-dev or ruby-dev")
  return()
endif()

# These run an installed copy, as a user would, from a folder with a space in its name.
set(prefix "${CMAKE_CURRENT_BINARY_DIR}/installed copy")
add_test(NAME RuntimeProbes.install COMMAND ${CMAKE_COMMAND} --install ${PROJECT_BINARY_DIR} --prefix ${prefix})
set_tests_properties(RuntimeProbes.install PROPERTIES FIXTURES_SETUP installed_copy RESOURCE_LOCK install)
telltale_add_tests(runtime_probes_tests telltale_test_tool telltale_control FIXTURE installed_copy)
target_compile_definitions(runtime_probes_tests PRIVATE INSTALLED_TOOL="${prefix}/bin/telltale")
