#include "report/heap/heap.hpp"

#include <cmath>

#include "base/output.hpp"
#include "base/text.hpp"
#include "cli/command.hpp"
#include "cli/inputs.hpp"

namespace telltale::cli {
namespace {

class HeapCommand final : public Command {
 public:
  void declare(Options& options) override {
    options.flag("--json", json_, "Print JSON");
    options.choice("--folded", folded_, {"peak", "end", "allocated", "objects"},
                   "Print folded stacks for a flame graph, weighted by this");
    options.count("--top", top_, "How many sites and types in each ranking (5)");
    options.count("--pid", pid_, "Only this process");
    inputs_.declare(options);
  }

  int run() override {
    const trace::Reader& reader = inputs_.open();
    const std::vector<analysis::heap::Profile> profiles = chosen_profiles(reader);
    if (profiles.empty()) {
      warn(
          "no events of the heap domain: record with --probe malloc or lua, or emit those of "
          "telltale/heap.h");
    }
    model::Symbolizer symbolizer(reader);
    const HeapReport report{reader, profiles, symbolizer, top_};
    if (!folded_.empty()) {
      print_folded(report);
    } else if (json_) {
      print_heap_json(report);
    } else {
      print_heap_text(standard_output(), report);
    }
    for (const std::string& warning : symbolizer.warnings()) warn(warning);
    return 0;
  }

 private:
  [[nodiscard]] std::vector<analysis::heap::Profile> chosen_profiles(
      const trace::Reader& reader) const {
    Progress progress("Replaying the heap");
    auto profiles = analysis::heap::profile(reader, [&](double done) { progress.update(done); });
    if (!pid_) return profiles;
    std::erase_if(profiles, [&](const analysis::heap::Profile& profile) {
      return std::cmp_not_equal(reader.processes()[profile.process].pid, *pid_);
    });
    if (profiles.empty())
      throw std::runtime_error(fmt::format("no process {} with heap events", *pid_));
    return profiles;
  }

  void print_folded(const HeapReport& report) const {
    const auto weigh = [&](const analysis::heap::Usage& usage) -> std::uint64_t {
      if (folded_ == "objects") return std::llround(usage.allocated.objects);
      return (folded_ == "peak"  ? usage.at_peak
              : folded_ == "end" ? usage.at_end
                                 : usage.allocated)
          .bytes;
    };
    std::map<std::string, std::uint64_t> stacks;
    for (const analysis::heap::Profile& profile : report.profiles) {
      fold_stacks(report.reader, profile, report.symbolizer, weigh, stacks);
    }
    if (json_) return print_stacks_json(stacks);
    for (const auto& [frames, weight] : stacks) print("{} {}\n", printable(frames), weight);
  }

  Inputs inputs_;
  std::string folded_;
  std::optional<std::uint64_t> pid_;
  std::size_t top_ = 5;
  bool json_ = false;
};

const Registration heap_command{
    {.name = "heap",
     .summary = "Show who holds memory, at the peak and at the end",
     .details = "Replays the heap domain: live bytes over time, and the sites and types that held\n"
                "and allocated most. Native frames are named from the program's files, found by\n"
                "build id; TELLTALE_DEBUG_PATH lists folders to look in first.",
     .examples = "telltale record -o run.tell --probe malloc -- ./server\n"
                 "telltale heap run.tell\n"
                 "telltale heap --folded peak run.tell | flamegraph.pl > peak.svg"},
    make<HeapCommand>};

}  // namespace
}  // namespace telltale::cli
