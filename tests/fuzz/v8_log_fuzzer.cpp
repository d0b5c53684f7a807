// V8's --trace-gc.
#include "fuzz/import_harness.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  static const telltale::fuzz::ImportHarness harness;
  return harness.run("v8-log", {"gc.log"}, data, size);
}
