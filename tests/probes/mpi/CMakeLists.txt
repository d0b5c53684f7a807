# Each program is built once for each family of MPI libraries, in a folder named after it.
find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
find_package(fmt REQUIRED)
pkg_check_modules(openmpi QUIET IMPORTED_TARGET ompi-c)
pkg_check_modules(mpich QUIET mpich)
find_library(MPICH_LIBRARY mpich)
find_program(GFORTRAN gfortran)
if(NOT openmpi_FOUND OR NOT mpich_FOUND OR NOT GFORTRAN)
  telltale_missing_tests(Mpi "libopenmpi-dev, libmpich-dev or gfortran")
  return()
endif()
# MPICH's own list of libraries names some whose development packages it does not depend on.
set(mpich_library ${MPICH_LIBRARY})
set(openmpi_library PkgConfig::openmpi)

telltale_add_tests(mpi_tests telltale_test_tool fmt::fmt)
target_compile_definitions(mpi_tests PRIVATE MPI_PROGRAMS="${CMAKE_CURRENT_BINARY_DIR}/")
add_dependencies(mpi_tests telltale_probe_mpi)

function(configure_mpi_program target name folder)
  telltale_configure(${target})
  telltale_no_sanitizers(${target})
  set_target_properties(${target} PROPERTIES OUTPUT_NAME ${name} RUNTIME_OUTPUT_DIRECTORY ${folder}
                                             LIBRARY_OUTPUT_DIRECTORY ${folder})
  add_dependencies(mpi_tests ${target})
endfunction()

add_executable(mpi_loader programs/loader.c)
configure_mpi_program(mpi_loader loader ${CMAKE_CURRENT_BINARY_DIR})
add_library(mpi_stranger MODULE programs/stranger.c)
configure_mpi_program(mpi_stranger stranger ${CMAKE_CURRENT_BINARY_DIR})

foreach(family openmpi mpich)
  set(folder ${CMAKE_CURRENT_BINARY_DIR}/${family})
  add_executable(${family}_heat ${PROJECT_SOURCE_DIR}/examples/mpi/heat.c)
  add_executable(${family}_calls programs/calls.c)
  add_executable(${family}_waits programs/waits.c)
  add_library(${family}_solver SHARED programs/solver.c)
  foreach(name heat calls waits solver)
    configure_mpi_program(${family}_${name} ${name} ${folder})
    target_include_directories(${family}_${name} SYSTEM PRIVATE ${${family}_INCLUDE_DIRS})
    # GCC takes MPICH's MPI_STATUSES_IGNORE for an array with no room.
    target_compile_options(${family}_${name} PRIVATE $<$<C_COMPILER_ID:GNU>:-Wno-stringop-overflow>)
    target_link_libraries(${family}_${name} PRIVATE ${${family}_library} Threads::Threads)
  endforeach()

  set(source ${CMAKE_CURRENT_SOURCE_DIR}/programs/languages.f90)
  add_custom_command(OUTPUT ${folder}/languages
                     COMMAND mpif90.${family} -w ${source} $<TARGET_FILE:${family}_solver>
                             -Wl,-rpath,${folder} -o ${folder}/languages
                     DEPENDS ${source} ${family}_solver VERBATIM)
  add_custom_target(${family}_languages DEPENDS ${folder}/languages)
  add_dependencies(mpi_tests ${family}_languages)
endforeach()
