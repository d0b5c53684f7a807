# Whatever the project that includes it asks for, the guest is built as it is measured: optimised,
# and each part as one translation unit, so that the out-of-line emit is inlined across its files.
function(telltale_add_guest_objects target)
  add_library(${target} OBJECT)
  telltale_configure_guest(${target})
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
  target_compile_options(${target} PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)
  if(NOT PROJECT_IS_TOP_LEVEL)
    target_compile_options(${target} PRIVATE -O2)
  endif()
  foreach(part IN LISTS ARGN)
    file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/guest/${part}/*.cpp)
    target_sources(${target} PRIVATE ${sources})
    set_source_files_properties(${sources} PROPERTIES UNITY_GROUP ${part})
  endforeach()
  if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
    set_source_files_properties(${PROJECT_SOURCE_DIR}/src/guest/format/checksum_avx2.cpp PROPERTIES
                                COMPILE_OPTIONS -mavx2 SKIP_UNITY_BUILD_INCLUSION ON)
  endif()
endfunction()

function(telltale_add_recorder_library target type)
  add_library(${target} ${type} ${ARGN})
  telltale_configure_guest(${target})
  # Linked as C, so that a need for the C++ runtime is a build error.
  set_target_properties(${target} PROPERTIES OUTPUT_NAME telltale LINKER_LANGUAGE C)
  target_include_directories(${target} INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
                                                 $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
  # For telltale.hpp. A project in C alone would refuse the feature.
  target_compile_features(${target} INTERFACE $<$<BOOL:$<CXX_COMPILER_ID>>:cxx_std_20>)
  if(type STREQUAL SHARED)
    target_sources(${target} PRIVATE shared_library.cpp)
    # `nodelete` lets a recording outlast the plug-in that loaded the library; `now` keeps the
    # dynamic linker, and its large stack frames, out of signal handlers.
    target_link_options(${target} PRIVATE LINKER:-z,nodelete,-z,now)
    set_target_properties(${target} PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 0)
  endif()
endfunction()

# These are compiled once, for the recorder and the tool alike.
set(common_parts os format ring drain watcher)
telltale_add_guest_objects(telltale_format ${common_parts})
telltale_add_guest_objects(telltale_recorder recorder)

set(objects $<TARGET_OBJECTS:telltale_format> $<TARGET_OBJECTS:telltale_recorder>)
telltale_add_recorder_library(telltale_static STATIC ${objects})
telltale_add_recorder_library(telltale_shared SHARED ${objects})
set_target_properties(telltale_shared PROPERTIES EXPORT_NAME shared)
set_target_properties(telltale_static PROPERTIES EXPORT_NAME telltale)
add_library(telltale::telltale ALIAS telltale_static)
add_library(telltale::shared ALIAS telltale_shared)

# telltale_preloadable is the shared recorder that probes use, from the place that it has in an
# installation. It is never sanitized (see telltale_no_sanitizers), and nor is
# telltale_plain_static.
if(TELLTALE_SANITIZE)
  telltale_add_guest_objects(telltale_unsanitized ${common_parts} recorder)
  telltale_add_recorder_library(telltale_preloadable SHARED $<TARGET_OBJECTS:telltale_unsanitized>)
  set_target_properties(telltale_unsanitized PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
  telltale_no_sanitizers(telltale_unsanitized)
  telltale_no_sanitizers(telltale_preloadable)
  add_library(telltale_plain_static STATIC $<TARGET_OBJECTS:telltale_unsanitized>)
  set_target_properties(telltale_plain_static PROPERTIES LINKER_LANGUAGE C)
  set(preloadable telltale_preloadable)
else()
  add_library(telltale_preloadable ALIAS telltale_shared)
  add_library(telltale_plain_static ALIAS telltale_static)
  set(preloadable telltale_shared)
endif()
target_link_options(${preloadable} PRIVATE LINKER:--no-undefined)
if(PROJECT_IS_TOP_LEVEL)
  set_target_properties(${preloadable} PROPERTIES
                        LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${CMAKE_INSTALL_LIBDIR})
endif()
