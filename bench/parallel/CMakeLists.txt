function(add_parallel_bench_program name)
  add_executable(${name} ${name}.cpp)
  telltale_configure(${name})
  target_link_libraries(${name} PRIVATE ${ARGN})
endfunction()

add_parallel_bench_program(generate_job telltale_trace)
add_parallel_bench_program(profile_bench telltale_formats)
set(programs $<TARGET_FILE:telltale_tool> $<TARGET_FILE:generate_job>)
telltale_add_bench(profile COMMAND profile_bench ${programs} rate 64 10000000
                   DEPENDS telltale_tool generate_job)
telltale_add_bench(ranks COMMAND profile_bench ${programs} scale 10000 100000000
                   DEPENDS telltale_tool generate_job)

find_package(PkgConfig REQUIRED)
pkg_check_modules(openmpi QUIET IMPORTED_TARGET ompi-c)
if(openmpi_FOUND)
  add_parallel_bench_program(mpi_probe_bench PkgConfig::openmpi)
  target_compile_definitions(mpi_probe_bench PRIVATE OMPI_SKIP_MPICXX)
  telltale_no_sanitizers(mpi_probe_bench)
  telltale_add_bench(probe COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/mpi_probe.sh
                     $<TARGET_FILE:telltale_tool> $<TARGET_FILE:mpi_probe_bench>
                     DEPENDS telltale_tool telltale_probe_mpi mpi_probe_bench)
endif()
