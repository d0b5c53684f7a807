add_executable(export_bench export_bench.cpp)
add_executable(make_large_sample ${PROJECT_SOURCE_DIR}/tests/viewer/make_sample.cpp)
foreach(target IN ITEMS export_bench make_large_sample)
  telltale_configure(${target})
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR}/tests)
  target_link_libraries(${target} PRIVATE telltale_formats)
endforeach()

telltale_add_bench(exports COMMAND export_bench)
telltale_add_bench(billion COMMAND node ${PROJECT_SOURCE_DIR}/viewer/bench/large.mjs
                                   $<TARGET_FILE:telltale_tool> $<TARGET_FILE:make_large_sample>
                   DEPENDS telltale_tool make_large_sample)
