cmake_minimum_required(VERSION 3.21)

file(STRINGS include/telltale/schema.h version_line REGEX "define TELLTALE_VERSION ")
string(REGEX MATCH "[0-9]+\\.[0-9]+\\.[0-9]+" version "${version_line}")
project(telltale VERSION ${version} LANGUAGES C CXX)

# Inside another project only the recorder is built.
option(TELLTALE_TOOL "Build the reader, the tool and the probes" ${PROJECT_IS_TOP_LEVEL})
option(TELLTALE_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(TELLTALE_BENCH "Build the benchmarks" OFF)
option(TELLTALE_FUZZ "Build the libFuzzer targets in tests/fuzz (needs clang)" OFF)

if(TELLTALE_FUZZ)
  add_compile_options(-fsanitize=fuzzer-no-link,address,undefined -fno-sanitize-recover=all)
  add_link_options(-fsanitize=address,undefined)
endif()

if(PROJECT_IS_TOP_LEVEL)
  # The same under every prefix, so that an installed copy can be moved.
  set(CMAKE_INSTALL_LIBDIR lib CACHE STRING "Where libraries go, under the prefix")
endif()
include(GNUInstallDirs)
set(TELLTALE_PRIVATE_DIR ${CMAKE_INSTALL_LIBDIR}/telltale)
include(cmake/Targets.cmake)

add_subdirectory(src/recorder)
if(TELLTALE_TESTS)
  enable_testing()
endif()
if(TELLTALE_TOOL)
  telltale_add_folders(src/reader src/import src/analysis src/sql src/export src/cli probes examples)
endif()
if(TELLTALE_TESTS)
  add_subdirectory(tests)
endif()
if(TELLTALE_BENCH)
  add_subdirectory(bench)
endif()
