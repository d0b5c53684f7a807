// Each simulated collector against a plain one that runs inside the random program, and traces its
// real heap at every collection.
#include "analysis/simulation/simulation.hpp"

#include <gtest/gtest.h>

#include "analysis/lifetimes/random_program.hpp"
#include "support/tool.hpp"

namespace telltale::lifetimes::testing {
namespace {

namespace sim = analysis::simulation;
using Index = RandomProgram::Index;

class PlainCollector {
 public:
  PlainCollector(const RandomProgram& program, const sim::Run& setting, std::uint32_t ages)
      : run(setting), program_(program), tenure_(ages) {}
  virtual ~PlainCollector() = default;
  virtual void allocate(Index object, std::uint64_t size) = 0;

  sim::Run run;

 protected:
  [[nodiscard]] const RandomProgram::Object& at(Index object) const {
    return program_.objects()[object];
  }
  [[nodiscard]] std::uint64_t bytes_of(const std::set<Index>& objects) const {
    std::uint64_t bytes = 0;
    for (const Index object : objects)
      bytes += at(object).space == Space::boot ? 0 : at(object).size;
    return bytes;
  }

  const RandomProgram& program_;
  std::uint32_t tenure_;
};

class PlainSemispace final : public PlainCollector {
  using PlainCollector::PlainCollector;
  void allocate(Index /*object*/, std::uint64_t size) override {
    if (used_ + size > *run.heap_bytes) {
      used_ = bytes_of(program_.mark());
      run.add_collection(used_, true, true);
    }
    run.out_of_memory = (used_ += size) > *run.heap_bytes;
  }

  std::uint64_t used_ = 0;
};

class PlainGenerational final : public PlainCollector {
  using PlainCollector::PlainCollector;
  void allocate(Index object, std::uint64_t size) override {
    const bool is_new = at(object).size == 0;
    const bool is_young = is_new ? at(object).space == Space::ordinary : ages_.contains(object);
    if (!is_young || size > run.nursery_bytes) {
      if (old_used_ + aging_ + size > old_limit()) collect_all();
      old_.insert(object);
      if (ages_.contains(object)) old_.erase(object);
      run.out_of_memory = run.out_of_memory || (old_used_ += size) > old_limit();
      return;
    }
    if (nursery_used_ + size > run.nursery_bytes)
      old_used_ + aging_ + nursery_used_ > old_limit() ? collect_all() : collect_young();
    nursery_used_ += size;
    if (is_new) ages_[object] = 0;
  }

  [[nodiscard]] std::uint64_t old_limit() const { return *run.heap_bytes - run.nursery_bytes; }

  void collect_all() {
    old_ = program_.mark();
    ages_.clear();
    old_used_ = bytes_of(old_);
    nursery_used_ = aging_ = 0;
    run.add_collection(old_used_, true, true);
    run.out_of_memory = old_used_ > old_limit();
  }

  void collect_young() {
    std::set<Index> kept = program_.mark();
    for (std::vector<Index> waiting(old_.begin(), old_.end()); !waiting.empty();) {
      const Index holder = waiting.back();
      waiting.pop_back();
      for (std::size_t slot = 0; slot <= RandomProgram::type_slot; ++slot) {
        const Index target = at(holder).keys[slot] == 0 ? at(holder).slots[slot] : 0;
        if (ages_.contains(target) && kept.insert(target).second) waiting.push_back(target);
      }
    }
    std::uint64_t promoted = 0;
    nursery_used_ = aging_ = 0;
    for (const auto& [object, age] : std::exchange(ages_, {})) {
      if (!kept.contains(object)) continue;
      (age + 1 == tenure_ ? promoted : aging_) += at(object).size;
      age + 1 == tenure_ ? void(old_.insert(object)) : void(ages_[object] = age + 1);
    }
    run.add_collection(promoted + aging_, true, false);
    run.promoted_bytes += promoted;
    old_used_ += promoted;
  }

  std::map<Index, std::uint32_t> ages_;
  std::set<Index> old_;
  std::uint64_t nursery_used_ = 0, aging_ = 0, old_used_ = 0;
};

class PlainMarkSweep final : public PlainCollector {
  using PlainCollector::PlainCollector;
  struct Block {
    std::uint64_t cell = 0, span = 0;
    std::vector<Index> objects = {};  ///< 0 for one that has moved away.
  };

  void allocate(Index object, std::uint64_t size) override {
    std::uint64_t cell = 16;
    while (cell < size) cell += cell < 128 ? 16 : std::bit_floor(cell) / 4;
    if (cell > 2048) cell = (size + 4095) / 4096 * 4096;
    Block* block = find_room(cell);
    if (block == nullptr) {
      collect();
      block = find_room(cell);
    }
    run.out_of_memory = block == nullptr;
    if (block == nullptr) return;
    for (Block& each : blocks_) std::ranges::replace(each.objects, object, Index{0});
    block->objects.push_back(object);
  }

  Block* find_room(std::uint64_t cell) {
    std::uint64_t used = 0;
    for (Block& block : blocks_) {
      if (block.cell == cell && block.objects.size() < block.span * 4096 / cell) return &block;
      used += block.span;
    }
    const std::uint64_t span = (cell + 4095) / 4096;
    if (used + span > *run.heap_bytes / 4096) return nullptr;
    const auto unused = std::ranges::find(blocks_, 0U, &Block::span);
    return &((unused != blocks_.end() ? *unused : blocks_.emplace_back()) = {cell, span});
  }

  void collect() {
    const std::set<Index> live = program_.mark();
    run.add_collection(bytes_of(live), false, true);
    for (Block& block : blocks_) {
      std::erase_if(block.objects, [&](Index each) { return each == 0 || !live.contains(each); });
      if (block.objects.empty()) block = {};
    }
  }

  std::vector<Block> blocks_;
};

template <class Plain>
void expect_to_equal(const sim::CollectorKind& kind, const std::vector<std::uint64_t>& heaps,
                     const std::vector<std::uint64_t>& nurseries = {}) {
  const test::TempFolder folder;
  std::uint64_t collections = 0, completed = 0, exhausted = 0;
  for (unsigned seed = 0; seed < 16; ++seed) {
    SCOPED_TRACE(seed);
    const std::uint32_t tenure = kind.has_nursery ? 1 + seed % 3 : 1;
    HeapTrace out(folder / "random.tell");
    RandomProgram program(out, {.seed = seed,
                                .steps = 1500,
                                .ephemerons = seed % 4 >= 2,
                                .reshapes = seed % 2 == 1,
                                .interior = seed % 5 == 0});
    std::vector<std::unique_ptr<PlainCollector>> plain;
    for (const std::uint64_t heap : heaps) {
      for (const std::uint64_t nursery : kind.has_nursery ? nurseries : std::vector{0UL})
        plain.push_back(std::make_unique<Plain>(program, sim::Run{heap, nursery}, tenure));
    }
    program.before_allocation = [&](Index object, std::uint64_t size) {
      for (const auto& collector : plain) {
        if (collector->run.out_of_memory) continue;
        collector->allocate(object, program.objects()[object].space == Space::boot ? 0 : size);
      }
    };
    program.run();
    const trace::Reader reader(out.close());
    const std::vector<sim::Run> runs =
        simulate(reader, survey_heaps(reader).at(0), sim::Sweep{&kind, heaps, nurseries, {tenure}})
            .runs;
    const auto figures = [](const sim::Run& run) {
      return std::tuple(run.collections, run.full_collections, run.traced_bytes, run.copied_bytes,
                        run.promoted_bytes, run.largest_collection, run.out_of_memory);
    };
    ASSERT_EQ(runs.size(), plain.size());
    for (std::size_t i = 0; i < runs.size(); ++i) {
      EXPECT_EQ(figures(runs[i]), figures(plain[i]->run)) << "run " << i;
      collections += runs[i].collections;
      ++(runs[i].out_of_memory ? exhausted : completed);
    }
  }
  EXPECT_GT(collections, 100U);
  EXPECT_GT(completed, 10U);
  EXPECT_GT(exhausted, 3U);
}

TEST(Simulation, SemispaceEqualsAPlainOne) {
  expect_to_equal<PlainSemispace>(sim::semispace, {12'000, 40'000, 70'000, 120'000});
}

TEST(Simulation, MarkSweepEqualsAPlainOne) {
  expect_to_equal<PlainMarkSweep>(sim::mark_sweep, {40'000, 80'000, 120'000, 180'000});
}

TEST(Simulation, GenerationalEqualsAPlainOne) {
  expect_to_equal<PlainGenerational>(sim::generational, {25'000, 70'000, 150'000}, {2000, 9000});
}

TEST(Simulation, RunsComeInTheOrderAskedForAndBadSizesAreRefused) {
  const test::TempFolder folder;
  const std::string path = write_random_program(folder / "random.tell", {});
  const test::Json runs = test::tool_json({"simulate", "--json", "--collector", "semispace",
                                           "--heap", "1M", "--heap", "100", path})["runs"];
  EXPECT_EQ(runs.at(0)["heap_bytes"], 1 << 20);
  EXPECT_EQ(runs.at(0)["collections"], 0);
  EXPECT_EQ(runs.at(1)["out_of_memory"], true);
  EXPECT_EQ(test::run_tool({"simulate", "--heap", "0", path}).status, 2);
  EXPECT_NE(test::run_tool({"simulate", "--pretenure", "nowhere", path}).err.find("nowhere"),
            std::string::npos);
}

}  // namespace
}  // namespace telltale::lifetimes::testing
