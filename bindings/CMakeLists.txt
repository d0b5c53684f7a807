add_subdirectory(python)
install(DIRECTORY rust/ DESTINATION ${CMAKE_INSTALL_DATADIR}/telltale/rust PATTERN target EXCLUDE)
