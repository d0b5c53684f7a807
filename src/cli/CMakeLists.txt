if(NOT TARGET telltale_trace)
  return()
endif()
find_package(CLI11 REQUIRED)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_executable(telltale_tool ${sources})
telltale_configure(telltale_tool)
set_target_properties(telltale_tool PROPERTIES OUTPUT_NAME telltale
                      RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${CMAKE_INSTALL_BINDIR})
target_link_libraries(telltale_tool PRIVATE telltale_trace CLI11::CLI11 fmt::fmt)
foreach(library IN ITEMS telltale_import telltale_analysis telltale_sql telltale_export)
  if(TARGET ${library})
    target_link_libraries(telltale_tool PRIVATE ${library})
  endif()
endforeach()
target_link_libraries(telltale_tool PRIVATE telltale_view nlohmann_json::nlohmann_json)
add_dependencies(telltale_tool telltale_http)
# Parsing arguments takes no time to run, and optimising CLI11 takes a long time to build.
set_source_files_properties(parser.cpp PROPERTIES COMPILE_OPTIONS -O0 SKIP_UNITY_BUILD_INCLUSION ON)

file(RELATIVE_PATH private_from_bin ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR}/telltale)
set_source_files_properties(installation.cpp PROPERTIES
                            COMPILE_DEFINITIONS TELLTALE_PRIVATE_FROM_BIN="${private_from_bin}")
install(TARGETS telltale_tool)
