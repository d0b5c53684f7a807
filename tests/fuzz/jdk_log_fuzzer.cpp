// A JVM's GC log, rotated once.
#include "fuzz/import_harness.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  static const telltale::fuzz::ImportHarness harness;
  return harness.run("jdk-log", {"gc.log", "gc.log.0"}, data, size);
}
