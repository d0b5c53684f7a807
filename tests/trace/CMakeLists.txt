find_package(Threads REQUIRED)

add_executable(reader_host host.cpp)
telltale_configure(reader_host)
target_link_libraries(reader_host PRIVATE telltale_static Threads::Threads)

telltale_add_tests(reader_tests telltale_trace telltale_test_support)
foreach(folder IN ITEMS load scan follow write)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*_test.cpp)
  target_sources(reader_tests PRIVATE ${sources})
endforeach()
target_compile_definitions(reader_tests PRIVATE READER_HOST="$<TARGET_FILE:reader_host>")
add_dependencies(reader_tests reader_host)

add_subdirectory(files)
