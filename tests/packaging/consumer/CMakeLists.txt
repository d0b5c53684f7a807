# A user's project, in one language: C or CXX.
cmake_minimum_required(VERSION 3.21)
project(consumer LANGUAGES ${LANGUAGE})

if(REPOSITORY)
  include(FetchContent)
  FetchContent_Declare(telltale GIT_REPOSITORY ${REPOSITORY} GIT_TAG main)
  FetchContent_MakeAvailable(telltale)
else()
  find_package(telltale 0.1 REQUIRED)
endif()

if(LANGUAGE STREQUAL C)
  add_executable(host host.c)
  set_target_properties(host PROPERTIES C_STANDARD 99)
else()
  add_executable(host host.cpp)
endif()
target_link_libraries(host PRIVATE telltale::telltale)

if(LANGUAGE STREQUAL CXX AND NOT REPOSITORY)
  add_executable(count count.cpp)
  target_link_libraries(count PRIVATE telltale::trace)
endif()
