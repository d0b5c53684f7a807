# A user's program could not link with sanitized libraries.
if(TELLTALE_SANITIZE OR NOT TELLTALE_INSTALL)
  return()
endif()

foreach(way IN ITEMS installed deb fetched amalgamated)
  add_test(NAME Packaging.${way} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/use-from-outside ${way}
                                         ${PROJECT_SOURCE_DIR} ${PROJECT_BINARY_DIR})
  # Installing writes a manifest in the build folder.
  set_tests_properties(Packaging.${way} PROPERTIES TIMEOUT 900 RESOURCE_LOCK install)
endforeach()
# It takes longest, so it starts first.
set_tests_properties(Packaging.fetched Packaging.amalgamated PROPERTIES COST 1000)
