telltale_add_probe(malloc malloc.cpp)
# Otherwise the compiler may turn the code that stands in for one allocation function into another.
target_compile_options(telltale_probe_malloc PRIVATE -fno-builtin-malloc -fno-builtin-calloc)
