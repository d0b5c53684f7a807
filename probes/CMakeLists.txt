# Each folder here is one probe, and is built if it has a CMakeLists.txt.

# For code that a probe is made of, in whatever sort of library.
function(telltale_configure_probe_code target)
  telltale_configure_guest(${target})
  telltale_no_sanitizers(${target})
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR}/probes)
endfunction()

add_library(telltale_probe_support OBJECT probe.cpp)
telltale_configure_probe_code(telltale_probe_support)

# All probes, and the host, share the recorder in libtelltale.so. `nodelete` lets a probe outlast a
# dlclose, and `now` keeps the dynamic linker out of malloc and signal handlers.
function(telltale_add_probe name)
  set(target telltale_probe_${name})
  add_library(${target} MODULE ${ARGN} $<TARGET_OBJECTS:telltale_probe_support>)
  telltale_configure_probe_code(${target})
  set_target_properties(${target} PROPERTIES LINKER_LANGUAGE C INSTALL_RPATH $ORIGIN/..)
  target_link_libraries(${target} PRIVATE telltale_preloadable)
  target_link_options(${target} PRIVATE LINKER:--exclude-libs,ALL,--as-needed,-z,nodelete,-z,now)
  telltale_install_probe(${target} ${name})
endfunction()

file(GLOB probe_lists CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(list IN LISTS probe_lists)
  cmake_path(GET list PARENT_PATH folder)
  add_subdirectory(${folder})
endforeach()
