cmake_minimum_required(VERSION 3.21)

file(STRINGS include/telltale/schema.h version_line REGEX "define TELLTALE_VERSION ")
string(REGEX MATCH "[0-9]+\\.[0-9]+\\.[0-9]+" version "${version_line}")
project(telltale VERSION ${version} LANGUAGES C CXX
        DESCRIPTION "A flight recorder for language runtimes, memory managers and parallel runtimes")

# Inside another project only the recorder is built.
option(TELLTALE_TOOL "Build the reader, the tool and the probes" ${PROJECT_IS_TOP_LEVEL})
option(TELLTALE_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(TELLTALE_INSTALL "Install the libraries and headers" ${PROJECT_IS_TOP_LEVEL})
option(TELLTALE_BENCH "Build the benchmarks" OFF)
option(TELLTALE_FUZZ "Build the libFuzzer targets in tests/fuzz (needs clang)" OFF)
set(TELLTALE_SANITIZE "" CACHE STRING "Sanitizers to build with: address,undefined or thread")

if(PROJECT_IS_TOP_LEVEL)
  if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "The type of build" FORCE)
  endif()
  # The same under every prefix, so that an installed copy can be moved.
  set(CMAKE_INSTALL_LIBDIR lib CACHE STRING "Where libraries go, under the prefix")
  set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
  set(CMAKE_UNITY_BUILD_BATCH_SIZE 16)
endif()
include(GNUInstallDirs)
set(TELLTALE_PRIVATE_DIR ${CMAKE_INSTALL_LIBDIR}/telltale)

find_path(XXHASH_INCLUDE_DIR xxhash.h)
if(NOT XXHASH_INCLUDE_DIR)
  message(FATAL_ERROR "Telltale needs the header xxhash.h, but not the library. Install it (on "
                      "Debian: apt-get install libxxhash-dev) or set XXHASH_INCLUDE_DIR.")
endif()

include(cmake/Targets.cmake)
include(cmake/Sanitizers.cmake)

add_subdirectory(src/guest)
telltale_add_preloadable()
if(TELLTALE_TESTS)
  enable_testing()
endif()
if(TELLTALE_TOOL)
  telltale_add_folders(src/base src/trace src/model src/analysis src/report src/sql
                       src/formats src/control src/viewer src/cli probes examples)
endif()
if(TELLTALE_TESTS)
  add_subdirectory(tests)
endif()
if(TELLTALE_BENCH)
  add_subdirectory(bench)
endif()
if(TELLTALE_INSTALL)
  include(cmake/Install.cmake)
endif()
