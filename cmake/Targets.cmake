# What all of Telltale's own targets share.

function(telltale_add_folders)
  foreach(folder IN LISTS ARGN)
    if(EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/${folder}/CMakeLists.txt)
      add_subdirectory(${folder})
    endif()
  endforeach()
endfunction()

function(telltale_configure target)
  set_target_properties(${target} PROPERTIES CXX_STANDARD 20 CXX_STANDARD_REQUIRED ON
                                             POSITION_INDEPENDENT_CODE ON)
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR}/include
                                               ${PROJECT_SOURCE_DIR}/src)
  target_include_directories(${target} SYSTEM PRIVATE ${XXHASH_INCLUDE_DIR})
  target_compile_options(${target} PRIVATE -Wall -Wextra -Wshadow)
  # Or position-independent code may inline no function that another library could replace.
  target_compile_options(${target} PRIVATE -fno-semantic-interposition)
  if(CMAKE_UNITY_BUILD)
    # In a unity build g++ takes every source file for a header.
    target_compile_options(${target} PRIVATE $<$<COMPILE_LANG_AND_ID:CXX,GNU>:-Wno-subobject-linkage>)
  endif()
endfunction()

# A static library of all the sources in this folder and below it.
function(telltale_add_layer target)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
  add_library(${target} STATIC ${sources})
  telltale_configure(${target})
endfunction()

# Code that runs inside the host: it must link with libc alone.
function(telltale_configure_guest target)
  telltale_configure(${target})
  set_target_properties(${target} PROPERTIES CXX_VISIBILITY_PRESET hidden C_VISIBILITY_PRESET hidden
                                             VISIBILITY_INLINES_HIDDEN ON)
  # With no PLT the dynamic linker never runs in a signal handler, or in a helper process.
  target_compile_options(${target} PRIVATE -fno-plt
    $<$<COMPILE_LANGUAGE:CXX>:-fno-exceptions -fno-rtti -fno-threadsafe-statics
                              -U_GLIBCXX_ASSERTIONS>)
  if(TELLTALE_SANITIZE AND CMAKE_CXX_COMPILER_ID STREQUAL Clang)
    # That check needs the C++ runtime.
    target_compile_options(${target} PRIVATE -fno-sanitize=function)
  endif()
endfunction()

# Makes a MODULE library the probe `name`: lib/telltale/NAME.so, built and installed.
function(telltale_install_probe target name)
  set_target_properties(${target} PROPERTIES PREFIX "" OUTPUT_NAME ${name}
                        LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${TELLTALE_PRIVATE_DIR})
  telltale_no_sanitizers(${target})
  install(TARGETS ${target} LIBRARY DESTINATION ${TELLTALE_PRIVATE_DIR})
endfunction()

# Puts a file of this folder in lib/telltale/FOLDER, built and installed.
function(telltale_install_private_file file folder)
  cmake_path(GET file FILENAME name)
  configure_file(${file} ${PROJECT_BINARY_DIR}/${TELLTALE_PRIVATE_DIR}/${folder}/${name} COPYONLY)
  install(FILES ${file} DESTINATION ${TELLTALE_PRIVATE_DIR}/${folder})
endfunction()

# CPython 3.9 has every function that we use of the stable ABI of 3.10.
function(telltale_configure_for_python target)
  target_include_directories(${target} SYSTEM PRIVATE ${TELLTALE_PYTHON_INCLUDE_DIR})
  target_compile_definitions(${target} PRIVATE Py_LIMITED_API=0x030a0000)
endfunction()
