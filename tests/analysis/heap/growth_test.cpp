#include <deque>
#include <random>

#include "analysis/gc/script.hpp"

namespace telltale::test {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

/// A second of a server, whose stacks are sampled as a probe's are. It fills a cache of 100 MB in
/// its first fifth, and then answers 4,000 requests.
struct SimulatedServer {
  bool leaks = false;             ///< 3 KB a request.
  bool replaces_entries = false;  ///< One a request, from another site.
  bool loses_events = false;

  void write(Script& script) const {
    constexpr std::uint64_t interval = 32 << 10;
    script.writer.set_property(script.process, "heap.stack_interval", std::to_string(interval));
    std::mt19937 random(1);
    std::uint64_t address = 0;
    const auto allocate = [&](Time time, std::uint64_t size, const char* function) {
      const std::uint32_t stack = random() % interval < size ? script.stack({function, "main"}) : 0;
      script.at(time, telltale_heap_alloc_type, {address += 16, size, 0, 0, stack});
      return address;
    };
    std::deque<std::uint64_t> cache;
    for (Time i = 0; i < 5000; ++i) cache.push_back(allocate(i * ms / 25, 20'000, "fill_cache"));
    if (loses_events) script.writer.add_lost(script.main, 5000);
    for (Time i = 0; i < 4000; ++i) {
      const Time now = 200 * ms + i * ms / 5;
      const std::uint64_t header = allocate(now, 3000, "parse");
      if (!leaks) script.at(now, telltale_heap_free_type, {header});
      if (!replaces_entries) continue;
      script.at(now, telltale_heap_free_type, {cache.front()});
      cache.pop_front();
      cache.push_back(allocate(now, 20'000, "refresh"));
    }
  }

  [[nodiscard]] Json report(std::vector<std::string> options = {}) const {
    Script script(1000 * ms);
    write(script);
    return script.report("heap", std::move(options));
  }
};

TEST(Growth, ALeakIsFoundBesideACacheEightTimesItsSize) {
  const Json report = SimulatedServer{.leaks = true}.report();
  ASSERT_THAT(kinds_in(report), ElementsAre("heap_growth"));
  EXPECT_EQ(report["findings"][0]["evidence"]["site"], "parse");
  const Json& growing = report["processes"][0]["growing"];
  ASSERT_EQ(growing.size(), 1);
  EXPECT_NEAR(growing[0]["highest_bytes"].get<double>(), 12e6, 2e6);
  EXPECT_NEAR(growing[0]["bytes_per_second"].get<double>(), 15e6, 3e6);
}

TEST(Growth, ExplainGivesALeakOnceAndWithItsSite) {
  Script script(1000 * ms);
  SimulatedServer{.leaks = true}.write(script);
  for (Time i = 20; i < 100; ++i)
    script.at(i * 10 * ms, telltale_gc_heap_type, {0, 100'000'000 + (i - 20) * 150'000, 0, 0});
  EXPECT_THAT(kinds_in(script.report("gc")), ElementsAre("heap_growth"));
  const Json report = script.report("explain");
  ASSERT_THAT(kinds_in(report), ElementsAre("heap_growth"));
  EXPECT_EQ(report["findings"][0]["evidence"]["site"], "parse");
}

TEST(Growth, WarmUpIsNone) { EXPECT_THAT(kinds_in(SimulatedServer{}.report()), IsEmpty()); }

TEST(Growth, ASiteThatTakesAnothersPlaceIsNoLeakAndHidesNone) {
  EXPECT_THAT(kinds_in(SimulatedServer{.replaces_entries = true}.report()), IsEmpty());
  const Json both = SimulatedServer{.leaks = true, .replaces_entries = true}.report();
  ASSERT_THAT(kinds_in(both), ElementsAre("heap_growth"));
  EXPECT_EQ(both["findings"][0]["evidence"]["site"], "parse");
}

TEST(Growth, IsUnseenWhereFreesMayBeLost) {
  const Json report = SimulatedServer{.leaks = true, .loses_events = true}.report();
  EXPECT_THAT(kinds_in(report), IsEmpty());
  EXPECT_EQ(report["unseen"].at(0)["kind"], "heap_growth");
}

TEST(Growth, OutlivesLostEventsInRunningTotals) {
  Script script(16'000 * ms);
  script.writer.add_lost(script.main, 1'000'000);
  script.at(15'900 * ms, telltale_heap_alloc_type, {16, 100, 0, 0, 0});
  for (int copy = 0; copy < 2; ++copy) {
    for (const Time second : {0, 8, 12, 14, 15, 16}) {
      const Time time = second * 1000 * ms;
      script.at(time, telltale_heap_held_type, {"cache", 0, 100 * mib});
      script.at(time, telltale_heap_held_type, {"parse", 0, second * mib});
      script.at(time, telltale_heap_held_type, {0, 0, (100 + second) * mib});
    }
  }
  const Json report = script.report("heap");
  EXPECT_EQ(report["findings"].at(0)["evidence"]["site"], "parse");
  EXPECT_EQ(report["processes"][0]["growing"].at(0)["bytes_per_second"], mib);
}

TEST(Growth, GarbageThatAwaitsACollectionIsNone) {
  const auto findings = [](bool collected) {
    Script script(1000 * ms);
    if (collected) script.at(ms, telltale_heap_collection_end_type, {true});
    for (Time i = 1; i < 1000; ++i)
      script.at(i * ms, telltale_heap_alloc_type, {16 * i, 50'000, 0, "cons", 0});
    return kinds_in(script.report("heap"));
  };
  EXPECT_THAT(findings(true), IsEmpty());
  EXPECT_THAT(findings(false), ElementsAre("heap_growth"));
}

TEST(Growth, LifetimesGivesASampledSiteAllItsSurvivors) {
  Script script(1000 * ms);
  SimulatedServer{.leaks = true}.write(script);
  const Json report = script.report("lifetimes");
  EXPECT_EQ(report["survivors"]["objects"], 9000);
  std::map<std::string, double> survivors;
  for (const Json& site : report["sites"]) survivors[site["name"]] = site["survivors"]["objects"];
  EXPECT_NEAR(survivors["parse"], 4000, 600);
  EXPECT_NEAR(survivors["fill_cache"], 5000, 200);
}

}  // namespace
}  // namespace telltale::test
