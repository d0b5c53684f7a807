add_custom_target(recorder_hosts ALL)

function(telltale_host target)
  telltale_configure(${target})
  set_target_properties(${target} PROPERTIES C_STANDARD 99 C_EXTENSIONS OFF PREFIX ""
                        RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}
                        LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
  target_compile_options(${target} PRIVATE -O1)
  target_link_libraries(${target} PRIVATE ${ARGN})
  add_dependencies(recorder_hosts ${target})
endfunction()

file(GLOB scenarios CONFIGURE_DEPENDS *_scenarios.cpp)
add_executable(host host.cpp ${scenarios})
telltale_host(host telltale_static)

add_executable(c_host c_host.c)
telltale_host(c_host telltale_shared)
target_compile_options(c_host PRIVATE -pedantic)

add_executable(allocator_host allocator_host.c)
telltale_host(allocator_host telltale_preloadable)
telltale_no_sanitizers(allocator_host)

# It does not link the recorder: the plug-ins bring it.
add_executable(loader_host loader_host.c)
telltale_host(loader_host ${CMAKE_DL_LIBS})
foreach(version 1 2)
  add_library(plugin_v${version} MODULE plugin.c)
  telltale_host(plugin_v${version} telltale_shared)
  target_compile_definitions(plugin_v${version} PRIVATE PLUGIN_VERSION=${version})
endforeach()
add_library(static_plugin MODULE plugin.c)
telltale_host(static_plugin telltale_static)
target_compile_definitions(static_plugin PRIVATE PLUGIN_VERSION=1)
target_link_options(static_plugin PRIVATE LINKER:--exclude-libs,ALL)

# A second recorder, compiled to read a counter that the test controls.
file(GLOB recorder_sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/guest/os/*.cpp
     ${PROJECT_SOURCE_DIR}/src/guest/ring/*.cpp ${PROJECT_SOURCE_DIR}/src/guest/recorder/*.cpp
     ${PROJECT_SOURCE_DIR}/src/guest/recorder/*/*.cpp)
add_executable(counter_host counter_host.cpp ${recorder_sources})
telltale_host(counter_host telltale_static)
set_target_properties(counter_host PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0
                                              EXPORT_COMPILE_COMMANDS OFF)
target_compile_options(counter_host PRIVATE -O0 -include ${CMAKE_CURRENT_SOURCE_DIR}/faulty_counter.h)
