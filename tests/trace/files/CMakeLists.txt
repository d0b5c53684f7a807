telltale_add_tests(format_tests telltale_trace telltale_test_support zstd)

# Compiled so that it stays a true record of how the samples were made, but never run.
add_library(stored_sample OBJECT samples/make_sample.cpp)
telltale_configure(stored_sample)
