# It reads the JVM's log, so it needs no headers. Unoptimised, std::string_view needs the C++ runtime.
telltale_add_probe(java collector_log.cpp log_stream.cpp)
target_compile_options(telltale_probe_java PRIVATE -O2)
target_link_options(telltale_probe_java PRIVATE LINKER:--no-undefined)
