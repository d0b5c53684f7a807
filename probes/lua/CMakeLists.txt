# Only the headers are needed: the probe uses whatever Lua the recorded program has.
find_path(LUA_5_4_INCLUDE_DIR lua.hpp PATH_SUFFIXES lua5.4 lua54 lua-5.4)
if(NOT LUA_5_4_INCLUDE_DIR)
  message(WARNING "Lua 5.4's headers were not found, so there will be no lua probe")
  return()
endif()

set(sources collector.cpp frames.cpp snapshot.cpp state.cpp ../ledger.cpp)
telltale_add_probe(lua ${sources})

# For a host that embeds Lua. The linker takes each wrapper only if --wrap asks for it.
add_library(telltale_lua STATIC ${sources} wrap_step.cpp wrap_full_collection.cpp
                                $<TARGET_OBJECTS:telltale_probe_support>)
telltale_configure_probe_code(telltale_lua)
set_target_properties(telltale_lua PROPERTIES UNITY_BUILD OFF)
target_link_libraries(telltale_lua PUBLIC telltale_preloadable)
install(TARGETS telltale_lua)

foreach(target IN ITEMS telltale_probe_lua telltale_lua)
  target_include_directories(${target} SYSTEM PRIVATE ${LUA_5_4_INCLUDE_DIR})
endforeach()
