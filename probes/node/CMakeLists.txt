# Only the headers of Node-API and libuv are needed, whose ABIs every Node keeps.
find_path(NODE_INCLUDE_DIR node_api.h PATH_SUFFIXES node)
find_path(UV_INCLUDE_DIR uv.h HINTS ${NODE_INCLUDE_DIR})
if(NOT NODE_INCLUDE_DIR OR NOT UV_INCLUDE_DIR)
  message(STATUS "Node's headers were not found, so there will be no node probe")
  return()
endif()

telltale_add_probe(node addon.cpp collector.cpp)
target_include_directories(telltale_probe_node SYSTEM PRIVATE ${NODE_INCLUDE_DIR} ${UV_INCLUDE_DIR})
telltale_install_private_file(attach.cjs node)
