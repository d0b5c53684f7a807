// Copies all that is live, just before an allocation that would not fit. A heap is one space.
#include "analysis/simulation/collector.hpp"

namespace telltale::analysis::simulation {
namespace {

class Semispace final : public Collector {
 public:
  explicit Semispace(std::span<Run> runs) : runs_(runs), used_(runs.size()) {}

  void allocate(const Object& object, std::uint64_t live) override {
    for (std::size_t i = 0; i < runs_.size(); ++i) {
      Run& run = runs_[i];
      used_[i] += object.size;
      if (used_[i] <= *run.heap_bytes || run.out_of_memory) continue;
      if (!object.was_there) run.add_collection(live, true, true);
      used_[i] = live + object.size;
      run.out_of_memory = used_[i] > *run.heap_bytes;
    }
  }
  void resize(const Object& object, std::uint64_t old_size, std::uint64_t live) override {
    if (object.size > old_size) allocate(object, live);
  }

 private:
  std::span<Run> runs_;
  std::vector<std::uint64_t> used_;
};

}  // namespace

const CollectorKind semispace{"semispace", false,
                              [](std::span<Run> runs, const Policy&) -> std::unique_ptr<Collector> {
                                return std::make_unique<Semispace>(runs);
                              }};

}  // namespace telltale::analysis::simulation
