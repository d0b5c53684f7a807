find_package(Boost 1.74 CONFIG REQUIRED)

telltale_add_layer(telltale_analysis)
target_link_libraries(telltale_analysis PUBLIC telltale_model PRIVATE Boost::headers)
