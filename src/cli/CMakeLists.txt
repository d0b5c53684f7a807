find_package(CLI11 REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_executable(telltale_tool ${sources})
telltale_configure(telltale_tool)
set_target_properties(telltale_tool PROPERTIES OUTPUT_NAME telltale
                      RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${CMAKE_INSTALL_BINDIR})
target_link_libraries(telltale_tool PRIVATE telltale_view CLI11::CLI11)
add_dependencies(telltale_tool telltale_http)
# Parsing arguments takes no time to run, and optimising CLI11 takes a long time to build.
set_source_files_properties(parser.cpp PROPERTIES COMPILE_OPTIONS -O0 SKIP_UNITY_BUILD_INCLUSION ON)
install(TARGETS telltale_tool)

# Usage: telltale_describe_commands(FORM FILE), where FILE is its place under the data folder.
function(telltale_describe_commands form file)
  cmake_path(GET file PARENT_PATH folder)
  set(built ${PROJECT_BINARY_DIR}/${CMAKE_INSTALL_DATADIR})
  file(MAKE_DIRECTORY ${built}/${folder})
  add_custom_command(TARGET telltale_tool POST_BUILD
                     COMMAND telltale_tool describe-commands ${form} > ${built}/${file})
  install(FILES ${built}/${file} DESTINATION ${CMAKE_INSTALL_DATADIR}/${folder})
endfunction()
telltale_describe_commands(man man/man1/telltale.1)
telltale_describe_commands(bash bash-completion/completions/telltale)
telltale_describe_commands(zsh zsh/site-functions/_telltale)
telltale_describe_commands(fish fish/vendor_completions.d/telltale.fish)
