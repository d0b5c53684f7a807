telltale_add_probe(malloc allocators.cpp c_library.cpp mappings.cpp next.cpp operators.cpp
                   thread_stacks.cpp upkeep.cpp ../ledger.cpp)
# calls.hpp changes where the events of the files that include it get their time.
set_target_properties(telltale_probe_malloc PROPERTIES UNITY_BUILD OFF)
# Otherwise the compiler may turn the code that stands in for one allocation function into another.
target_compile_options(telltale_probe_malloc PRIVATE -fno-builtin-malloc -fno-builtin-calloc)
