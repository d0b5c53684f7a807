# Sets `duckdb_include`, and puts DuckDB's library where the tool loads it from. Nothing links with
# it: loading 70 MB of code would slow down every other command.

option(TELLTALE_SYSTEM_DUCKDB "Use an installed DuckDB (1.4 or later) instead of fetching one" OFF)
set(duckdb_folder ${TELLTALE_PRIVATE_DIR}/duckdb)
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/${duckdb_folder})

if(TELLTALE_SYSTEM_DUCKDB)
  find_path(DUCKDB_INCLUDE_DIR duckdb.h REQUIRED)
  find_library(DUCKDB_LIBRARY duckdb REQUIRED)
  set(duckdb_include ${DUCKDB_INCLUDE_DIR})
  set(duckdb_library ${DUCKDB_LIBRARY})
  install(FILES ${PROJECT_BINARY_DIR}/${duckdb_folder}/libduckdb.so DESTINATION ${duckdb_folder})
else()
  execute_process(COMMAND ${PROJECT_SOURCE_DIR}/scripts/fetch-duckdb ${CMAKE_SYSTEM_PROCESSOR}
                  OUTPUT_VARIABLE duckdb_include OUTPUT_STRIP_TRAILING_WHITESPACE
                  RESULT_VARIABLE fetch_status)
  if(NOT fetch_status EQUAL 0)
    message(FATAL_ERROR "DuckDB could not be fetched. Run `make setup`, or install DuckDB and "
                        "configure with -DTELLTALE_SYSTEM_DUCKDB=ON.")
  endif()
  set(duckdb_library ${duckdb_include}/libduckdb.so)
  install(FILES ${duckdb_library} ${duckdb_include}/LICENSE DESTINATION ${duckdb_folder})
endif()

file(CREATE_LINK ${duckdb_library} ${PROJECT_BINARY_DIR}/${duckdb_folder}/libduckdb.so SYMBOLIC)
# If the cache is cleared, the next build fetches it again.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${duckdb_library})
