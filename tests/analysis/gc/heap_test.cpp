#include <random>

#include "analysis/gc/script.hpp"
#include "analysis/heap/profile.hpp"

namespace telltale::test {
namespace {

using BytesByType = std::map<std::string, std::uint64_t>;

/// Keeps the heap as a plain map, and adds it all up again after every event.
class RecountedHeap {
 public:
  void step(Script& script, Time now, std::mt19937& random) {
    const std::uint64_t address = 0x1000 + 16 * (random() % 64);
    const std::uint64_t other = 0x1000 + 16 * (random() % 64);
    const auto choice = random() % 20;
    if (choice < 11) {
      const Object object{"type " + std::to_string(random() % 4), 1 + random() % 500};
      script.at(now, telltale_heap_alloc_type, {address, object.size, object.type, 0, 0});
      objects_[address] = object;
    } else if (choice == 11) {
      script.at(now, telltale_heap_reclaim_type, {address, 48});
      objects_.erase(objects_.lower_bound(address), objects_.lower_bound(address + 48));
    } else {
      change(script, now, choice % 3, address, other);
    }
    std::uint64_t total = 0;
    for (const auto& [type, bytes] : live()) total += bytes;
    if (total > peak) peak = total, peak_time = now, at_peak = live();
  }

  [[nodiscard]] BytesByType live() const {
    BytesByType bytes;
    for (const auto& [address, object] : objects_) {
      if (object.size != 0) bytes[object.type] += object.size;
    }
    return bytes;
  }

  std::uint64_t peak = 0;
  Time peak_time = 0;
  BytesByType at_peak;
  std::uint64_t unknown = 0;

 private:
  struct Object {
    std::string type;
    std::uint64_t size = 0;
  };

  void change(Script& script, Time now, std::size_t how, std::uint64_t address,
              std::uint64_t other) {
    if (how == 0) script.at(now, telltale_heap_free_type, {address});
    if (how == 1) script.at(now, telltale_heap_moved_type, {address, other});
    if (how == 2) script.at(now, telltale_heap_death_type, {address, 0});
    const auto node = objects_.extract(address);
    if (node.empty()) {
      ++unknown;
    } else if (how == 1) {
      objects_[other] = node.mapped();
    } else if (how == 2) {
      objects_[address] = {};
    }
  }

  std::map<std::uint64_t, Object> objects_;
};

TEST(HeapProfile, EqualsARecountAfterEveryEvent) {
  for (unsigned seed = 0; seed < 20; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random(seed);
    Script script(500);
    RecountedHeap expected;
    for (Time now = 1; now < 500; ++now) expected.step(script, now, random);

    const trace::Reader reader(script.finish());
    const analysis::heap::Profile profile = analysis::heap::profile(reader).at(0);
    BytesByType at_peak;
    BytesByType at_end;
    for (const auto& [name, usage, stack] : by_type(reader, profile)) {
      if (usage.at_peak.bytes != 0) at_peak[name] = usage.at_peak.bytes;
      if (usage.at_end.bytes != 0) at_end[name] = usage.at_end.bytes;
    }
    EXPECT_EQ(profile.total.at_peak.bytes, expected.peak);
    EXPECT_EQ(profile.peak_time, expected.peak_time);
    EXPECT_EQ(at_peak, expected.at_peak);
    EXPECT_EQ(at_end, expected.live());
    EXPECT_EQ(profile.unknown_frees, expected.unknown);
    std::uint64_t highest = 0;
    for (const auto& slice : profile.timeline) highest = std::max(highest, slice.highest);
    EXPECT_EQ(highest, expected.peak);
    EXPECT_EQ(profile.timeline.back().live, profile.total.at_end.bytes);
  }
}

TEST(HeapCommand, FoldsARuntimesStacksOutermostFirstAndKeepsTheirTextHarmless) {
  Script script(100);
  trace::Writer& writer = script.writer;
  const auto load = writer.stack({false, {writer.symbol("a;b\n\x1b[2J"), writer.symbol("main")}});
  script.at(1, telltale_heap_alloc_type, {16, 100, "string", 0, load});
  script.at(2, telltale_heap_alloc_type, {32, 7, "pair", "cons", 0});
  script.at(3, telltale_heap_free_type, {16});
  EXPECT_EQ(tool_output({"heap", "--folded", "peak", script.finish()}),
            "cons;pair 7\nmain;a,b\\n\\x1b[2J;string 100\n");
  EXPECT_EQ(tool_output({"heap", "--folded", "end", script.finish()}), "cons;pair 7\n");
  EXPECT_EQ(tool_output({"heap", script.finish()}).find('\x1b'), std::string::npos);
}

TEST(HeapCommand, SaysWhenEventsAreMissingAndWhenAModuleIsGone) {
  Script script(100);
  script.writer.add_module(script.process, {0x5000, 0x6000, 0x5000, "\x12\x34", "/gone/libx.so"});
  script.at(1, telltale_heap_alloc_type, {16, 100, 0, 0, script.writer.stack({true, {0x5040}})});
  script.writer.add_lost(script.main, 3);
  const Outcome outcome = run_tool({"heap", script.finish()});
  EXPECT_EQ(outcome.status, 0);
  EXPECT_THAT(outcome.out, testing::HasSubstr("Events are missing"));
  EXPECT_THAT(outcome.out, testing::HasSubstr("libx.so+0x40"));
  EXPECT_THAT(outcome.err, testing::HasSubstr("/gone/libx.so: gone or changed"));
}

}  // namespace
}  // namespace telltale::test
