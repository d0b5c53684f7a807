// A TraceCore run of three languages.
#include "fuzz/import_harness.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  static const telltale::fuzz::ImportHarness harness;
  return harness.run("tracecore",
                     {"run.ptc", "run.0.charm.log", "run.0.machine.log", "run.0.heap.log"}, data,
                     size);
}
