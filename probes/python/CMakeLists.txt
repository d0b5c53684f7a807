# Only the headers are needed, of any version from 3.10: the probe keeps to the stable ABI.
if(NOT TELLTALE_PYTHON_INCLUDE_DIR)
  message(STATUS "Python's headers were not found, so there will be no python probe")
  return()
endif()

telltale_add_probe(python collections.cpp python_stack.cpp)
telltale_configure_for_python(telltale_probe_python)
telltale_install_private_file(sitecustomize.py python)
