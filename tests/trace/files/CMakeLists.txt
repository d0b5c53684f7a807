telltale_add_tests(format_tests telltale_trace telltale_test_support zstd)

# Compiled so that it stays a true record of how the samples were made, but never run.
add_library(version1_sample OBJECT version1/make_sample.cpp)
telltale_configure(version1_sample)
