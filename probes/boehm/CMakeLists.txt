# Only the headers are needed: the probe uses whatever libgc the recorded program has.
find_path(GC_INCLUDE_DIR gc/gc.h)
if(NOT GC_INCLUDE_DIR)
  message(WARNING "libgc's headers were not found, so there will be no boehm probe")
  return()
endif()

telltale_add_probe(boehm collections.cpp libgc.cpp)
target_include_directories(telltale_probe_boehm SYSTEM PRIVATE ${GC_INCLUDE_DIR})
