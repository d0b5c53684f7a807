// Chrome's trace-event JSON.
#include "fuzz/import_harness.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  static const telltale::fuzz::ImportHarness harness;
  return harness.run("chrome-json", {"trace.json"}, data, size);
}
