// An execution trace of Go's, with every timed record on two threads in two generations.
#include <algorithm>

#include "formats/go/trace_maker.hpp"
#include "fuzz/import_harness.hpp"

namespace {

std::string sound_go_trace() {
  using telltale::test::GoTraceMaker;
  GoTraceMaker made;
  for (const std::uint64_t generation : {1, 2}) {
    made.string("GC mark termination");
    std::uint64_t time = 0;
    for (const std::uint64_t thread : {1, 2}) {
      auto code = static_cast<int>(GoTraceMaker::Record::procs_change);
      for (const std::string_view layout : telltale::import::go::timed_records) {
        made.add(thread, ++time, GoTraceMaker::Record::start, {1, 1});
        const auto record = static_cast<GoTraceMaker::Record>(code++);
        made.add(thread, ++time, record,
                 std::vector<std::uint64_t>(std::ranges::count(layout, ' '), 1));
      }
    }
    made.end_generation(generation, generation * 1000);
  }
  return made.bytes();
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  static const telltale::fuzz::ImportHarness harness;
  static const std::string sound = sound_go_trace();
  return harness.run_changed("go-trace", sound, data, size);
}
