include(${PROJECT_SOURCE_DIR}/cmake/DuckDB.cmake)

telltale_add_layer(telltale_sql)
target_include_directories(telltale_sql SYSTEM PRIVATE ${duckdb_include})
target_link_libraries(telltale_sql PUBLIC telltale_report PRIVATE ${CMAKE_DL_LIBS})
