add_subdirectory(mpi)

if(NOT TARGET telltale_probe_lua OR NOT TARGET telltale_probe_boehm)
  return()
endif()
find_library(GC_LIBRARY gc REQUIRED)
find_library(LUA_STATIC_LIBRARY liblua5.4.a REQUIRED)

telltale_add_tests(probes_tests telltale_test_tool)
target_compile_definitions(probes_tests PRIVATE PROGRAMS="${CMAKE_CURRENT_BINARY_DIR}/"
                                                PROBES="$<TARGET_FILE_DIR:telltale_probe_malloc>/")
add_dependencies(probes_tests telltale_probe_boehm telltale_probe_lua telltale_probe_malloc)

function(add_subject target)
  telltale_configure(${target})
  telltale_no_sanitizers(${target})
  target_compile_options(${target} PRIVATE -g -O2 -fno-builtin)
  target_link_libraries(${target} PRIVATE ${ARGN})
  add_dependencies(probes_tests ${target})
endfunction()

function(add_subject_program source)
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} programs/${source})
  add_subject(${name} ${ARGN})
endfunction()

add_library(lodger SHARED programs/lodger.c)
add_subject(lodger)
foreach(build IN ITEMS 1 2)
  add_library(plugin${build} MODULE programs/plugin.c)
  target_compile_definitions(plugin${build} PRIVATE PLUGIN_BUILD=${build})
  add_subject(plugin${build})
endforeach()

add_library(boehm_plugin MODULE programs/boehm_host.c)
add_subject(boehm_plugin ${GC_LIBRARY})

add_subject_program(loader.c)
add_subject_program(boehm_host.c ${GC_LIBRARY})
add_subject_program(malloc_host.c lodger)
add_subject_program(stack_host.cpp telltale_preloadable)
add_subject_program(toy_collector.cpp telltale_preloadable)
add_subject_program(lua_host.c ${LUA_STATIC_LIBRARY} telltale_lua m
                    -Wl,--wrap=luaC_step,--wrap=luaC_fullgc)
target_include_directories(lua_host SYSTEM PRIVATE ${LUA_5_4_INCLUDE_DIR})
