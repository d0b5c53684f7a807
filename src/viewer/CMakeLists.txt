set(page_source ${PROJECT_SOURCE_DIR}/viewer)
set(page_folder ${CMAKE_CURRENT_BINARY_DIR}/page)
set(page_files ${page_folder}/viewer.js ${page_folder}/viewer.css ${page_folder}/digest.h)
file(GLOB_RECURSE page_sources CONFIGURE_DEPENDS ${page_source}/src/*)
add_custom_command(OUTPUT ${page_files}
                   COMMAND ./install-packages
                   COMMAND node_modules/.bin/vite build --logLevel warn --outDir ${page_folder}
                   COMMAND ${CMAKE_COMMAND} -E chdir ${page_folder}
                           sh -c "cat viewer.js viewer.css | cksum | sed 's/^/#define PAGE_DIGEST /' >digest.h"
                   DEPENDS ${page_sources} ${page_source}/package-lock.json
                           ${page_source}/vite.config.ts
                   WORKING_DIRECTORY ${page_source} COMMENT "Building the viewer's page" VERBATIM)

file(GLOB sources CONFIGURE_DEPENDS timeline/*.cpp server/*.cpp)
add_library(telltale_view STATIC ${sources})
telltale_configure(telltale_view)
target_link_libraries(telltale_view PUBLIC telltale_control)
set_source_files_properties(server/page.cpp PROPERTIES OBJECT_DEPENDS "${page_files}"
                            COMPILE_DEFINITIONS TELLTALE_PAGE_FOLDER="${page_folder}"
                            INCLUDE_DIRECTORIES ${CMAKE_CURRENT_BINARY_DIR} SKIP_UNITY_BUILD_INCLUSION ON)

find_package(PkgConfig REQUIRED)
pkg_check_modules(HTTPLIB REQUIRED IMPORTED_TARGET cpp-httplib)
add_library(telltale_http MODULE server/http/server.cpp)
telltale_configure(telltale_http)
target_link_libraries(telltale_http PRIVATE PkgConfig::HTTPLIB)
set_target_properties(telltale_http PROPERTIES PREFIX "" OUTPUT_NAME http
                      LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${TELLTALE_PRIVATE_DIR}/viewer)
install(TARGETS telltale_http LIBRARY DESTINATION ${TELLTALE_PRIVATE_DIR}/viewer)
