find_package(Boost 1.74 CONFIG REQUIRED)

telltale_add_layer(telltale_analysis)
target_link_libraries(telltale_analysis PUBLIC telltale_model PRIVATE Boost::headers)
# Else Boost works in long double from before `main`, and throws under Valgrind, which has none.
target_compile_definitions(telltale_analysis PRIVATE BOOST_MATH_PROMOTE_DOUBLE_POLICY=false)
