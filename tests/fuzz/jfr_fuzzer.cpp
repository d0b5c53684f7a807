// A flight recording of two chunks.
#include "formats/jfr/jfr_maker.hpp"
#include "fuzz/import_harness.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using telltale::test::jfr_with_collection;
  static const telltale::fuzz::ImportHarness harness;
  static const std::string sound =
      jfr_with_collection(0).chunk() + jfr_with_collection(1000).chunk();
  return harness.run_changed("jfr", sound, data, size);
}
