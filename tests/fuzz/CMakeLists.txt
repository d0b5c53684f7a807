# Each NAME_fuzzer.cpp here defines LLVMFuzzerTestOneInput and becomes the target NAME_fuzzer.
# With TELLTALE_FUZZ (clang only) it is linked with libFuzzer. Otherwise it is only compiled, so
# that it cannot rot.
file(GLOB fuzzers CONFIGURE_DEPENDS *_fuzzer.cpp)
foreach(source IN LISTS fuzzers)
  get_filename_component(target ${source} NAME_WE)
  if(TELLTALE_FUZZ)
    add_executable(${target} ${source})
    target_link_options(${target} PRIVATE -fsanitize=fuzzer)
  else()
    add_library(${target} OBJECT ${source})
  endif()
  telltale_configure(${target})
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR}/tests)
  target_link_libraries(${target} PRIVATE telltale::trace $<TARGET_NAME_IF_EXISTS:telltale_import>)
endforeach()
