#include <deque>
#include <random>

#include "analysis/reports.hpp"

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

  void write(TextTrace& script) const {
    constexpr std::uint64_t interval = 32 << 10;
    script.writer().set_property(script.process(), "heap.stack_interval", std::to_string(interval));
    std::mt19937 random(1);
    std::uint64_t address = 0;
    const auto allocate = [&](Time time, std::uint64_t size, const char* function) {
      const std::string stack = random() % interval < size ? function + std::string(";main") : "";
      script.add("{} heap.alloc address={} size={} stack={}", time, address += 16, size, stack);
      return address;
    };
    std::deque<std::uint64_t> cache;
    for (Time i = 0; i < 5000; ++i) cache.push_back(allocate(i * ms / 25, 20'000, "fill_cache"));
    if (loses_events) script.add("lost 5000");
    for (Time i = 0; i < 4000; ++i) {
      const Time now = 200 * ms + i * ms / 5;
      const std::uint64_t header = allocate(now, 3000, "parse");
      if (!leaks) script.add("{} heap.free address={}", now, header);
      if (!replaces_entries) continue;
      script.add("{} heap.free address={}", now, cache.front());
      cache.pop_front();
      cache.push_back(allocate(now, 20'000, "refresh"));
    }
  }

  [[nodiscard]] Json report(std::vector<std::string> options = {}) const {
    TextTrace script(lasting(1000 * ms));
    write(script);
    return report_on(script, "heap", std::move(options));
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
  TextTrace script(lasting(1000 * ms));
  SimulatedServer{.leaks = true}.write(script);
  for (Time i = 20; i < 100; ++i)
    script.add("{} gc.heap used={}", i * 10 * ms, 100'000'000 + (i - 20) * 150'000);
  EXPECT_THAT(kinds_in(report_on(script, "gc")), ElementsAre("heap_growth"));
  const Json report = report_on(script, "explain");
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
  TextTrace script(lasting(16'000 * ms));
  script.add("lost 1000000");
  script.add("15900ms heap.alloc address=16 size=100");
  for (int copy = 0; copy < 2; ++copy) {
    for (const Time second : {0, 8, 12, 14, 15, 16}) {
      const Time time = second * 1000 * ms;
      script.add("{} heap.held site=cache size=100M", time);
      script.add("{} heap.held site=parse size={}", time, second * mib);
      script.add("{} heap.held size={}", time, (100 + second) * mib);
    }
  }
  const Json report = report_on(script, "heap");
  EXPECT_EQ(report["findings"].at(0)["evidence"]["site"], "parse");
  EXPECT_EQ(report["processes"][0]["growing"].at(0)["bytes_per_second"], mib);
}

TEST(Growth, GarbageThatAwaitsACollectionIsNone) {
  const auto findings = [](bool collected) {
    TextTrace script(lasting(1000 * ms));
    if (collected) script.add("1ms heap.collection_end complete=true");
    for (Time i = 1; i < 1000; ++i)
      script.add("{} heap.alloc address={} size=50000 site=cons", i * ms, 16 * i);
    return kinds_in(report_on(script, "heap"));
  };
  EXPECT_THAT(findings(true), IsEmpty());
  EXPECT_THAT(findings(false), ElementsAre("heap_growth"));
}

TEST(Growth, LifetimesGivesASampledSiteAllItsSurvivors) {
  TextTrace script(lasting(1000 * ms));
  SimulatedServer{.leaks = true}.write(script);
  const Json report = report_on(script, "lifetimes");
  EXPECT_EQ(report["survivors"]["objects"], 9000);
  std::map<std::string, double> survivors;
  for (const Json& site : report["sites"]) survivors[site["name"]] = site["survivors"]["objects"];
  EXPECT_NEAR(survivors["parse"], 4000, 600);
  EXPECT_NEAR(survivors["fill_cache"], 5000, 200);
}

}  // namespace
}  // namespace telltale::test
