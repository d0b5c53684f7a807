# Usage: telltale_add_watched_host(NAME FLAG...). None is linked with Telltale.
function(telltale_add_watched_host name)
  add_executable(${name} hosts/watched.c)
  target_compile_options(${name} PRIVATE -Wall -Wextra -g ${ARGN})
  target_link_libraries(${name} PRIVATE pthread)
  telltale_no_sanitizers(${name})
  add_dependencies(observe_tests ${name})
endfunction()

telltale_add_tests(observe_tests telltale_test_tool telltale_control)
target_compile_definitions(observe_tests PRIVATE WATCHED_HOSTS="${CMAKE_CURRENT_BINARY_DIR}/")

telltale_add_watched_host(watched -O2 -fomit-frame-pointer)
telltale_add_watched_host(watched_static -O0)
target_link_options(watched_static PRIVATE -static)
# As Go does, this has its unwind table among the debug sections.
telltale_add_watched_host(watched_debug_frame -O2 -fno-omit-frame-pointer
                          -fno-asynchronous-unwind-tables -fno-unwind-tables)

add_executable(confine hosts/confine.c)
telltale_no_sanitizers(confine)
add_dependencies(observe_tests confine telltale_probe_malloc)
