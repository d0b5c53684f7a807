find_package(fmt REQUIRED)
find_package(Threads REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(telltale_base STATIC ${sources})
telltale_configure(telltale_base)
target_link_libraries(telltale_base PUBLIC fmt::fmt Threads::Threads)

file(RELATIVE_PATH private_from_bin ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR}/telltale)
set_source_files_properties(installation.cpp PROPERTIES
                            COMPILE_DEFINITIONS TELLTALE_PRIVATE_FROM_BIN="${private_from_bin}")
