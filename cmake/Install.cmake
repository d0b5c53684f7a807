# The libraries, their headers, the files by which builds find them, and the .deb. Nothing installed
# holds the prefix, so it can be chosen at install time and the copy can be moved.
include(CMakePackageConfigHelpers)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/telltale)
file(RELATIVE_PATH include_from_lib ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})

# Any further arguments are further lines.
function(telltale_install_pkg_config name description libraries)
  list(JOIN ARGN "\n" further_lines)
  configure_file(cmake/telltale.pc.in ${name}.pc @ONLY)
  install(FILES ${PROJECT_BINARY_DIR}/${name}.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endfunction()

install(DIRECTORY include/telltale TYPE INCLUDE)
install(FILES share/telltale-gdb.py DESTINATION ${CMAKE_INSTALL_DATADIR}/telltale)
install(TARGETS telltale_static telltale_shared EXPORT telltale_targets)
# The run path lets a program find the shared library under any prefix, but glibc cannot start a
# static PIE that has one, and pkg-config has no flags that are only for shared linking. So it comes
# last, from a package of its own, where with --static it is the harmless argument of -rpath-link.
# Stacks are walked by the index that --eh-frame-hdr makes, which gcc leaves out under -static.
telltale_install_pkg_config(telltale "${PROJECT_DESCRIPTION}" "-L\${libdir} -ltelltale"
                            "Libs.private: -Wl,--eh-frame-hdr -Wl,-rpath-link" "Requires: telltale-run-path")
telltale_install_pkg_config(telltale-run-path "Where programs find the shared recorder"
                            "-Wl,-rpath=\${libdir}")
if(TELLTALE_TOOL)
  install(TARGETS telltale_trace EXPORT telltale_targets)
  telltale_install_pkg_config(telltale-trace "Reads and writes Telltale traces"
                              "-L\${libdir} -ltelltale_trace -lzstd -pthread")
endif()

install(EXPORT telltale_targets NAMESPACE telltale:: FILE telltale-targets.cmake
        DESTINATION ${package_folder})
write_basic_package_version_file(telltale-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES cmake/telltale-config.cmake ${PROJECT_BINARY_DIR}/telltale-config-version.cmake
        DESTINATION ${package_folder})

if(PROJECT_IS_TOP_LEVEL)
  install(DIRECTORY docs/ TYPE DOC)
  set(CPACK_GENERATOR DEB)
  set(CPACK_PACKAGE_CONTACT "The Telltale project")
  set(CPACK_PACKAGE_DESCRIPTION "The recorder library, its headers, the tool and its probes.")
  set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
  set(CPACK_DEBIAN_PACKAGE_SECTION devel)
  set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
  set(CPACK_DEBIAN_COMPRESSION_TYPE zstd)
  include(CPack)
endif()
