add_library(telltale_probe_support OBJECT probe.cpp)

# Each probe has a recorder of its own, hidden from the host. `nodelete` lets the recording outlast
# a dlclose, and `now` keeps the dynamic linker out of malloc and signal handlers.
function(telltale_add_probe name)
  set(target telltale_probe_${name})
  add_library(${target} MODULE ${ARGN} $<TARGET_OBJECTS:telltale_probe_support>)
  telltale_configure_guest(${target})
  set_target_properties(${target} PROPERTIES LINKER_LANGUAGE C)
  target_link_libraries(${target} PRIVATE telltale_preloadable)
  target_link_options(${target} PRIVATE LINKER:--exclude-libs,ALL,--as-needed,-z,nodelete,-z,now)
  telltale_install_probe(${target} ${name})
endfunction()

telltale_add_probe(malloc malloc.cpp)
# Otherwise the compiler may turn the code that stands in for one allocation function into another.
target_compile_options(telltale_probe_malloc PRIVATE -fno-builtin-malloc -fno-builtin-calloc)
set(plain_libraries telltale_probe_support)

# These two need only headers: they use whatever libgc or Lua the recorded program has.
find_path(GC_INCLUDE_DIR gc/gc.h)
if(GC_INCLUDE_DIR)
  telltale_add_probe(boehm boehm.cpp)
  target_include_directories(telltale_probe_boehm SYSTEM PRIVATE ${GC_INCLUDE_DIR})
else()
  message(WARNING "libgc's headers were not found, so there will be no boehm probe")
endif()

find_path(LUA_5_4_INCLUDE_DIR lua.hpp PATH_SUFFIXES lua5.4 lua54 lua-5.4)
if(LUA_5_4_INCLUDE_DIR)
  telltale_add_probe(lua lua_state.cpp)
  # For a host that embeds Lua. The linker takes each wrapper only if --wrap asks for it.
  add_library(telltale_lua STATIC lua_state.cpp lua_steps.cpp lua_full_collections.cpp
                                  $<TARGET_OBJECTS:telltale_probe_support>)
  set_target_properties(telltale_lua PROPERTIES UNITY_BUILD OFF)
  target_link_libraries(telltale_lua PUBLIC telltale_preloadable)
  install(TARGETS telltale_lua)
  list(APPEND plain_libraries telltale_lua)
  foreach(target IN ITEMS telltale_probe_lua telltale_lua)
    target_include_directories(${target} SYSTEM PRIVATE ${LUA_5_4_INCLUDE_DIR})
  endforeach()
else()
  message(WARNING "Lua 5.4's headers were not found, so there will be no lua probe")
endif()

find_package(MPI 3 COMPONENTS C)
if(MPI_C_FOUND)
  file(GLOB mpi_sources CONFIGURE_DEPENDS mpi/*.cpp)
  telltale_add_probe(mpi ${mpi_sources})
  target_compile_definitions(telltale_probe_mpi PRIVATE OMPI_SKIP_MPICXX MPICH_SKIP_MPICXX)
  target_link_libraries(telltale_probe_mpi PRIVATE MPI::MPI_C)
else()
  message(WARNING "MPI was not found, so there will be no mpi probe")
endif()

foreach(target IN LISTS plain_libraries)
  telltale_configure_guest(${target})
  telltale_no_sanitizers(${target})
endforeach()
