// A Projections run of two processors.
#include "fuzz/import_harness.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  static const telltale::fuzz::ImportHarness harness;
  return harness.run("projections", {"run.sts", "run.0.log", "run.1.log"}, data, size);
}
