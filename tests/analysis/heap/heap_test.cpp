#include <array>
#include <random>

#include "analysis/heap/profile.hpp"
#include "analysis/reports.hpp"

namespace telltale::test {
namespace {

using BytesByType = std::map<std::string, std::uint64_t>;

/// Keeps the heap as a plain map, and adds it all up again after every event.
class RecountedHeap {
 public:
  void step(TextTrace& script, Time now, std::mt19937& random) {
    const std::uint64_t address = 0x1000 + 16 * (random() % 64);
    const std::uint64_t other = 0x1000 + 16 * (random() % 64);
    const auto choice = random() % 20;
    if (choice < 11) {
      const Object object{"type " + std::to_string(random() % 4), 1 + random() % 500};
      script.add(R"({} heap.alloc address={} size={} type="{}")", now, address, object.size,
                 object.type);
      objects_[address] = object;
    } else if (choice == 11) {
      script.add("{} heap.reclaim start={} size=48", now, address);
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

  void change(TextTrace& script, Time now, std::size_t how, std::uint64_t address,
              std::uint64_t other) {
    if (how == 0) script.add("{} heap.free address={}", now, address);
    if (how == 1) script.add("{} heap.move source={} address={}", now, address, other);
    if (how == 2) script.add("{} heap.death address={}", now, address);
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
    TextTrace script(lasting(500));
    RecountedHeap expected;
    for (Time now = 1; now < 500; ++now) expected.step(script, now, random);

    const trace::Reader reader = script.read();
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

TEST(HeapCommand, AWindowKeepsWhatWasLiveBeforeItButCountsOnlyItsOwnAllocations) {
  TextTrace script(lasting(100));
  script.add("1 heap.alloc address=16 size=1000 type=passing");
  script.add("2 heap.alloc address=32 size=100 type=old");
  script.add("3 heap.free address=16");
  script.add("50 heap.alloc address=48 size=10 type=new");
  script.add("60 heap.free address=32");
  script.add("80 heap.alloc address=64 size=5000 type=late");
  const std::vector<std::string> window{"--from", "40ns", "--to", "70ns"};
  const Json heap = report_on(script, "heap", window)["processes"][0];
  EXPECT_EQ(heap["allocated"]["bytes"], 10);
  EXPECT_EQ(heap["at_peak"]["bytes"], 110);
  EXPECT_EQ(heap["at_end"]["bytes"], 10);
  EXPECT_EQ(heap["unknown_frees"], 0);
  const Json lifetimes = report_on(script, "lifetimes", window);
  EXPECT_EQ(lifetimes["objects"], 1);
  EXPECT_EQ(lifetimes["survivors"]["bytes"], 10);
  EXPECT_EQ(lifetimes["peak"]["live_bytes"], 110);
}

TEST(HeapCommand, KeepsRunsAndProcessesApart) {
  const TempFolder folder;
  for (const int size : {10, 20}) {
    TextTrace script(lasting(100), folder / (std::to_string(size) + ".tell"));
    script.add("1 heap.alloc address=16 size={} site=load", size);
    script.path();
  }
  EXPECT_THAT(tool_output({"heap", "--folded", "end", folder.path()}),
              testing::AllOf(testing::HasSubstr("10.tell;load 10\n"),
                             testing::HasSubstr("20.tell;load 20\n")));
  EXPECT_THAT(tool_output({"heap", folder.path()}), testing::HasSubstr("20.tell"));
  const Json first = tool_json({"heap", "--json", "--process", "0", folder.path()})["processes"];
  ASSERT_EQ(first.size(), 1);
  EXPECT_EQ(first[0]["at_end"]["bytes"], 10);
}

TEST(HeapMappings, EqualARecountPageByPage) {
  struct Page {
    std::uint32_t stack = 0;
    bool usable = false;
  };
  for (unsigned seed = 0; seed < 20; ++seed) {
    std::mt19937 random(seed);
    TextTrace script(lasting(200));
    const std::array stacks{script.writer().stack({true, {0xa}}),
                            script.writer().stack({true, {0xb}})};
    std::array<Page, 48> pages{};
    for (Time now = 1; now < 200; ++now) {
      const std::size_t first = random() % 40;
      const std::size_t count = 1 + random() % 8;
      const Page page{stacks[random() % 2], random() % 4 != 0};
      const auto choice = random() % 5;
      if (choice < 2) {
        script.add("{} heap.map start={} size={} usable={} stack={}", now, first, count,
                   page.usable, page.stack);
        std::fill_n(&pages[first], count, page);
      } else if (choice == 2) {
        script.add("{} heap.unmap start={} size={}", now, first, count);
        std::fill_n(&pages[first], count, Page{});
      } else if (choice == 3) {
        script.add("{} heap.protect start={} size={} usable={}", now, first, count, page.usable);
        for (Page& each : std::span(pages).subspan(first, count)) each.usable = page.usable;
      } else {
        const std::size_t source = random() % 40;
        script.add("{} heap.remap source={} source_size=1 start={} size={}", now, source, first,
                   count);
        std::fill_n(&pages[first], count, std::exchange(pages[source], {}));
      }
    }
    const trace::Reader reader = script.read();
    std::map<std::uint32_t, std::uint64_t> expected{{stacks[0], 0}, {stacks[1], 0}};
    for (const Page& page : pages) {
      if (page.stack != 0 && page.usable) ++expected[page.stack];
    }
    std::map<std::uint32_t, std::uint64_t> found;
    const auto profiles = analysis::heap::profile_mappings(reader, all_time);
    for (const auto& origin : profiles.at(0).origins)
      found[origin.stack] = origin.recorded.at_end.bytes;
    EXPECT_EQ(found, expected) << seed;
  }
}

TEST(HeapCommand, FoldsARuntimesStacksOutermostFirstAndKeepsTheirTextHarmless) {
  TextTrace script(lasting(100));
  trace::Writer& writer = script.writer();
  const auto load = writer.stack({false, {writer.symbol("a;b\n\x1b[2J"), writer.symbol("main")}});
  script.add("1 heap.alloc address=16 size=100 type=string stack={}", load);
  script.add("2 heap.alloc address=32 size=7 type=pair site=cons");
  script.add("3 heap.free address=16");
  EXPECT_EQ(tool_output({"heap", "--folded", "peak", script.path()}),
            "cons;pair 7\nmain;a,b\\n\\x1b[2J;string 100\n");
  EXPECT_EQ(tool_output({"heap", "--folded", "end", script.path()}), "cons;pair 7\n");
  EXPECT_EQ(tool_output({"heap", script.path()}).find('\x1b'), std::string::npos);
}

TEST(HeapCommand, SaysWhenEventsAreMissingAndWhenAModuleIsGone) {
  TextTrace script(lasting(100));
  script.writer().add_module(script.process(),
                             {0x5000, 0x6000, 0x5000, "\x12\x34", "/gone/libx.so"});
  script.add("1 heap.alloc address=16 size=100 stack=0x5040");
  script.add("lost 3");
  const Outcome outcome = run_tool({"heap", script.path()});
  EXPECT_EQ(outcome.status, 0);
  EXPECT_THAT(outcome.out, testing::HasSubstr("Events are missing"));
  EXPECT_THAT(outcome.out, testing::HasSubstr("libx.so+0x40"));
  EXPECT_THAT(outcome.err, testing::HasSubstr("/gone/libx.so: gone or changed"));
}

}  // namespace
}  // namespace telltale::test
