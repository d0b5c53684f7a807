if(NOT TARGET telltale_probe_boehm OR NOT TARGET telltale_probe_lua)
  return()
endif()
add_executable(probes_bench probes_bench.cpp)
telltale_configure(probes_bench)
target_include_directories(probes_bench PRIVATE ..)
add_dependencies(probes_bench telltale_tool telltale_probe_boehm telltale_probe_lua
                 telltale_probe_malloc)
target_compile_definitions(probes_bench PRIVATE TOOL="$<TARGET_FILE:telltale_tool>"
                                                RECORDER="$<TARGET_FILE:telltale_static>"
                                                SUBJECTS="${CMAKE_CURRENT_SOURCE_DIR}/")

foreach(part IN ITEMS boehm clang-format churn lua runtimes bindings)
  telltale_add_bench(${part} COMMAND probes_bench ${part})
endforeach()
