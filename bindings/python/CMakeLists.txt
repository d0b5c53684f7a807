if(NOT TELLTALE_PYTHON_INCLUDE_DIR)
  return()
endif()

set(package bindings/python/telltale)
add_library(telltale_python MODULE event_types.cpp module.cpp tasks.cpp)
telltale_configure(telltale_python)
set_target_properties(telltale_python PROPERTIES CXX_VISIBILITY_PRESET hidden)
telltale_configure_for_python(telltale_python)
telltale_no_sanitizers(telltale_python)
set_target_properties(telltale_python PROPERTIES
  PREFIX "" OUTPUT_NAME _native SUFFIX .abi3.so INSTALL_RPATH $ORIGIN/../../../..
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${TELLTALE_PRIVATE_DIR}/${package})
target_link_libraries(telltale_python PRIVATE telltale_preloadable)
install(TARGETS telltale_python LIBRARY DESTINATION ${TELLTALE_PRIVATE_DIR}/${package})
foreach(file IN ITEMS __init__.py _native.pyi py.typed)
  telltale_install_private_file(telltale/${file} ${package})
endforeach()
