add_executable(lifetimes_bench lifetimes_bench.cpp)
telltale_configure(lifetimes_bench)
target_link_libraries(lifetimes_bench PRIVATE telltale_analysis)
target_compile_definitions(lifetimes_bench PRIVATE
  TOOL="$<TARGET_FILE:telltale_tool>" LISP="$<TARGET_FILE:lisp>"
  LISP_UNTRACED="$<TARGET_FILE:lisp_untraced>"
  LISP_PROGRAMS="${PROJECT_SOURCE_DIR}/examples/lisp/programs")
add_dependencies(lifetimes_bench telltale_tool lisp lisp_untraced)
telltale_add_bench(lifetimes COMMAND lifetimes_bench 1 lisp rate list retainers simulate)
telltale_add_bench(large COMMAND lifetimes_bench 1 memory brute)
