# The format and the ring are compiled once, for the recorder and the reader alike.
add_library(telltale_format OBJECT)
telltale_configure_guest(telltale_format)
set_target_properties(telltale_format PROPERTIES UNITY_BUILD_MODE GROUP)
foreach(part os format ring)
  file(GLOB sources CONFIGURE_DEPENDS ${part}/*.cpp)
  target_sources(telltale_format PRIVATE ${sources})
  set_source_files_properties(${sources} PROPERTIES UNITY_GROUP ${part})
endforeach()
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  set_source_files_properties(format/checksum_avx2.cpp PROPERTIES
                              COMPILE_OPTIONS -mavx2 SKIP_UNITY_BUILD_INCLUSION ON)
endif()

file(GLOB_RECURSE recorder_sources CONFIGURE_DEPENDS recorder/*.cpp)
add_library(telltale_recorder OBJECT ${recorder_sources})
telltale_configure_guest(telltale_recorder)
# One batch, so that the out-of-line emit is inlined across its files.
set_target_properties(telltale_recorder PROPERTIES UNITY_BUILD_BATCH_SIZE 0)

set(objects $<TARGET_OBJECTS:telltale_format> $<TARGET_OBJECTS:telltale_recorder>)
add_library(telltale_static STATIC ${objects})
add_library(telltale_shared SHARED ${objects})
foreach(library telltale_static telltale_shared)
  # Linked as C, so that a need for the C++ runtime is a build error.
  set_target_properties(${library} PROPERTIES OUTPUT_NAME telltale LINKER_LANGUAGE C)
  target_include_directories(${library} INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
                                                  $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
  # For telltale.hpp. A project in C alone would refuse the feature.
  target_compile_features(${library} INTERFACE $<$<BOOL:$<CXX_COMPILER_ID>>:cxx_std_20>)
endforeach()

# `nodelete` lets a recording outlast the plug-in that loaded the library; `now` keeps the dynamic
# linker, and its large stack frames, out of signal handlers.
target_link_options(telltale_shared PRIVATE LINKER:-z,nodelete,-z,now)
if(NOT TELLTALE_SANITIZE)
  target_link_options(telltale_shared PRIVATE LINKER:--no-undefined)
endif()
set_target_properties(telltale_shared PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 0
                                                 EXPORT_NAME shared)
set_target_properties(telltale_static PROPERTIES EXPORT_NAME telltale)
add_library(telltale::telltale ALIAS telltale_static)
add_library(telltale::shared ALIAS telltale_shared)
