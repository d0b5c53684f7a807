file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
include(${PROJECT_SOURCE_DIR}/cmake/DuckDB.cmake)

# An object library, because nothing refers to the tables that register themselves.
add_library(telltale_sql OBJECT ${sources})
telltale_configure(telltale_sql)
target_include_directories(telltale_sql SYSTEM PRIVATE ${duckdb_include})
target_link_libraries(telltale_sql PUBLIC telltale_analysis ${CMAKE_DL_LIBS})
