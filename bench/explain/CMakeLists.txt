add_executable(explain_bench explain_bench.cpp)
telltale_configure(explain_bench)
target_include_directories(explain_bench PRIVATE ..)
target_link_libraries(explain_bench PRIVATE telltale_model)
add_dependencies(explain_bench telltale_tool)
target_compile_definitions(explain_bench PRIVATE TOOL="$<TARGET_FILE:telltale_tool>")

telltale_add_bench(spans COMMAND explain_bench)
