# `make bench` builds everything and then runs the target run-bench, or run-bench-AREA for the
# folder bench/AREA. `make soak` does the same with run-soak.

add_custom_target(run-bench)
add_custom_target(run-soak)

function(telltale_add_run sort folder name)
  cmake_parse_arguments(PARSE_ARGV 3 run "" "" "COMMAND;DEPENDS")
  file(RELATIVE_PATH area ${PROJECT_SOURCE_DIR}/bench ${folder})
  string(REGEX REPLACE "/.*" "" area ${area})
  set(scratch ${PROJECT_BINARY_DIR}/bench-scratch)
  file(MAKE_DIRECTORY ${scratch})
  # Ninja runs one user of the terminal at a time, so each has the machine to itself.
  set(target run-${sort}-${area}-${name})
  add_custom_target(${target} COMMAND ${run_COMMAND} WORKING_DIRECTORY ${scratch}
                    COMMENT "${sort}: ${area}, ${name}" USES_TERMINAL VERBATIM)
  if(run_DEPENDS)
    add_dependencies(${target} ${run_DEPENDS})
  endif()
  if(NOT TARGET run-${sort}-${area})
    add_custom_target(run-${sort}-${area})
    add_dependencies(run-${sort} run-${sort}-${area})
  endif()
  add_dependencies(run-${sort}-${area} ${target})
endfunction()

# Usage: telltale_add_bench(NAME COMMAND program argument... [DEPENDS target...])
function(telltale_add_bench name)
  telltale_add_run(bench ${CMAKE_CURRENT_SOURCE_DIR} ${name} ${ARGN})
endfunction()

function(telltale_add_soak name)
  telltale_add_run(soak ${CMAKE_CURRENT_SOURCE_DIR} ${name} ${ARGN})
endfunction()
