add_executable(gc_bench gc_bench.cpp)
telltale_configure(gc_bench)
target_include_directories(gc_bench PRIVATE ..)
target_link_libraries(gc_bench PRIVATE telltale_report)
add_dependencies(gc_bench telltale_tool)
target_compile_definitions(gc_bench PRIVATE TOOL="$<TARGET_FILE:telltale_tool>"
                                            SUBJECT="${PROJECT_SOURCE_DIR}/bench/probes/trees.scm")

telltale_add_bench(pauses COMMAND gc_bench pauses)
telltale_add_bench(processes COMMAND gc_bench processes)
telltale_add_bench(streams COMMAND gc_bench streams)
if(TARGET telltale_probe_boehm)
  telltale_add_bench(gate COMMAND gc_bench gate DEPENDS telltale_probe_boehm)
endif()
