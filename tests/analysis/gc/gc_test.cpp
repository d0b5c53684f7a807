#include <algorithm>
#include <random>

#include "analysis/gc/report.hpp"
#include "analysis/reports.hpp"

namespace telltale::test {
namespace {

namespace gc = analysis::gc;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

Json gc_json(TextTrace& script) { return tool_json({"gc", "--json", script.path()}); }

/// Which nanoseconds each of a few threads was held in.
using Held = std::vector<std::vector<bool>>;

Held write_random_pauses(TextTrace& script, Time length, std::mt19937& random) {
  const std::vector streams{"main/100", "b", "c"};
  Held held(streams.size(), std::vector<bool>(length));
  for (auto count = 1 + random() % 12; count != 0; --count) {
    const Time start = static_cast<Time>(random()) % length;
    const Time duration = std::min(length - start, static_cast<Time>(random() % 15));
    const std::size_t own = random() % streams.size();
    const bool world = random() % 2 == 0;
    script.add("{} [{}] gc.pause {} scope={}", start, streams[own], duration,
               world ? "world" : "thread");
    for (std::size_t thread = 0; thread < held.size(); ++thread) {
      if (world || thread == own) std::fill_n(held[thread].begin() + start, duration, true);
    }
  }
  return held;
}

double utilization_by_counting(const Held& held, Time from, Time window) {
  Time least = window;
  for (const std::vector<bool>& thread : held) {
    least =
        std::min(least, std::count(thread.begin() + from, thread.begin() + from + window, false));
  }
  return static_cast<double>(least) / static_cast<double>(window);
}

TEST(Utilization, EqualsBruteForceAndItsWorstWindowLiesInTheTrace) {
  constexpr Time length = 100;
  const std::vector<Time> windows{1, 2, 7, 16, 33, 99, 100};
  for (unsigned seed = 0; seed < 150; ++seed) {
    std::mt19937 random(seed);
    TextTrace script(lasting(length));
    const Held held = write_random_pauses(script, length, random);
    const trace::Reader reader = script.read();
    const gc::Report report = gc::analyse(reader, {windows});
    ASSERT_EQ(report.mmu.size(), windows.size());
    for (const gc::Utilization& point : report.mmu) {
      SCOPED_TRACE(testing::Message() << "seed " << seed << ", window " << point.window);
      double least = 1;
      for (Time from = 0; from + point.window <= length; ++from) {
        least = std::min(least, utilization_by_counting(held, from, point.window));
      }
      ASSERT_EQ(point.utilization, least);
      ASSERT_GE(point.worst.from, 0);
      ASSERT_LE(point.worst.to, length);
      ASSERT_EQ(utilization_by_counting(held, point.worst.from, point.window), least);
    }
  }
}

TEST(Utilization, EqualsBruteForceForManyBriefThreads) {
  constexpr Time length = 1000;
  for (unsigned seed = 0; seed < 10; ++seed) {
    std::mt19937 random(seed);
    TextTrace script(lasting(length));
    std::vector<bool> world(length);
    for (Time start = 0; start < length - 5; start += 3 + static_cast<Time>(random() % 5)) {
      const auto duration = static_cast<Time>(1 + random() % 2);
      script.add("{} gc.pause {}", start, duration);
      std::fill_n(world.begin() + start, duration, true);
    }
    Held held(6, world);
    for (int tid = 200; std::vector<bool> & thread : held) {
      const std::string stream = "request/" + std::to_string(++tid);
      for (int i = 0; i < 2; ++i) {
        const auto start = static_cast<Time>(random() % (length - 20));
        const auto duration = static_cast<Time>(random() % 20);
        script.add("{} [{}] gc.pause {} scope=thread", start, stream, duration);
        std::fill_n(thread.begin() + start, duration, true);
      }
    }
    const trace::Reader reader = script.read();
    for (const gc::Utilization& point : gc::analyse(reader, {{13, 30, 101}}).mmu) {
      double least = 1;
      for (Time from = 0; from + point.window <= length; ++from) {
        least = std::min(least, utilization_by_counting(held, from, point.window));
      }
      EXPECT_EQ(point.utilization, least) << seed << ' ' << point.window;
    }
  }
}

TEST(GcCommand, GivesTheWindowsAskedForInOrderAndClampsOneLongerThanTheRun) {
  TextTrace script(lasting(100 * ms));
  script.add("10ms gc.pause 4ms");
  script.add("16ms gc.pause 1ms");
  script.add("10ms gc.collection 7ms cause=full generation=-1");
  const Json json = tool_json(
      {"gc", "--json", "--window", "10ms", "--window", "1s", "--window", "2ms", script.path()});
  EXPECT_EQ(json["collections"], 1);
  EXPECT_EQ(json["pauses"]["count"], 2);
  EXPECT_EQ(json["pauses"]["total_ns"], 5 * ms);
  EXPECT_EQ(json["pauses"]["max_ns"], 4 * ms);
  std::vector<std::pair<Time, double>> curve;
  for (const Json& point : json["mmu"])
    curve.emplace_back(point["window_ns"], point["utilization"]);
  EXPECT_THAT(curve, ElementsAre(std::pair(10 * ms, 0.5), std::pair(1000 * ms, 0.95),
                                 std::pair(2 * ms, 0.0)));
  EXPECT_EQ(json["paused_share"], 0.05);
  EXPECT_EQ(json["collecting_share"], 0.07);
  EXPECT_EQ(json["findings"], Json::array());
  EXPECT_EQ(
      query(script.path(), "SELECT _time, _duration FROM pauses ORDER BY 1"),
      Json::parse(
          R"([{"_time":10000000,"_duration":4000000},{"_time":16000000,"_duration":1000000}])"));
  EXPECT_EQ(run_tool({"gc", "--window", "0", script.path()}).status, 2);
}

TEST(GcCommand, ATraceWithoutTheDomainIsSaidNotToHaveRecordedIt) {
  TextTrace script(lasting(ms));
  const Outcome outcome = run_tool({"gc", "--json", "--window", "1ms", script.path()});
  EXPECT_EQ(outcome.status, 0);
  EXPECT_THAT(outcome.err, HasSubstr("no events of the gc domain"));
  EXPECT_EQ(Json::parse(outcome.out)["pauses"]["count"], 0);
  EXPECT_EQ(Json::parse(outcome.out)["recorded"], false);
  EXPECT_EQ(Json::parse(outcome.out)["paused_share"], nullptr);
}

TEST(GcCommand, SurvivesNonsenseTimes) {
  TextTrace script(lasting(ms));
  script.add("500 gc.pause 0");
  script.add("600 gc.pause {}", std::numeric_limits<Time>::max() - 600);
  script.add("{} gc.pause 5", std::numeric_limits<Time>::min() / 2);
  const Json json = gc_json(script);
  EXPECT_EQ(json["pauses"]["count"], 3);
  for (const Json& point : json["mmu"]) {
    EXPECT_THAT(point["utilization"].get<double>(), testing::AllOf(testing::Ge(0), testing::Le(1)));
  }
}

TEST(Pauses, HavePercentilesByNearestRankAndAHistogram) {
  TextTrace script(lasting(2000 * ms));
  for (Time i = 1; i <= 1000; ++i) script.add("{} gc.pause {}", i * ms, i * 7 % 1000 + 1);
  const trace::Reader reader = script.read();
  const gc::PauseStatistics pauses = gc::analyse(reader).pauses;
  EXPECT_THAT((std::vector{pauses.p50, pauses.p90, pauses.p99, pauses.p999, pauses.max}),
              ElementsAre(500, 900, 990, 999, 1000));
  std::vector<std::uint64_t> counts;
  for (const auto& bucket : pauses.histogram) counts.push_back(bucket.count);
  EXPECT_THAT(counts, ElementsAre(1, 3, 5, 10, 30, 50, 100, 300, 500, 1));
}

TEST(Pauses, TheLongestIsSplitIntoWaitingAndNestedPhases) {
  TextTrace script(lasting(1000));
  script.add(R"(50 [marker] gc.phase 400 name="concurrent mark")");
  script.add("102 gc.safepoint threads=2");
  script.add("110 gc.arrival thread=quick");
  script.add("130 [slow] gc.arrival");
  script.add("130 gc.phase 10 name=roots");
  script.add("130 gc.phase 40 name=mark");
  script.add("150 [helper] gc.phase 25 name=mark");
  script.add("150 [helper] gc.worker 25 worker=1 processed=64");
  script.add("180 gc.phase 50 name=free");
  script.add("100 gc.pause 100");
  script.add("600 [helper] gc.arrival");
  script.add("700 gc.pause 10");

  const Json pause = gc_json(script)["longest"][0];
  EXPECT_EQ(pause["time_ns"], 100);
  EXPECT_EQ(pause["waiting_ns"], 30);
  EXPECT_EQ(pause["last_to_arrive"], "slow");
  EXPECT_EQ(pause["phases"], Json::parse(R"([{"name": "mark", "depth": 0, "duration_ns": 45},
                                             {"name": "roots", "depth": 1, "duration_ns": 10},
                                             {"name": "free", "depth": 0, "duration_ns": 20}])"));
  EXPECT_EQ(pause["other_ns"], 5);
  EXPECT_EQ(pause["workers"], Json::parse(R"([{"worker": 1, "duration_ns": 25}])"));
  EXPECT_THAT(tool_output({"gc", script.path()}),
              HasSubstr("waiting 30 ns (last: slow), mark 45 ns, mark/roots 10 ns"));
}

TEST(Pauses, AreRankedAcrossTracesWithTheirFiles) {
  const TempFolder folder;
  for (const Time run : {1, 3, 2}) {
    TextTrace script(lasting(100 * ms), folder / ("run" + std::to_string(run) + ".tell"));
    script.add("{} gc.pause {}", 10 * run * ms, run * ms);
    script.path();
  }
  const Json longest = tool_json({"gc", "--json", "--top", "2", folder.path()})["longest"];
  ASSERT_EQ(longest.size(), 2);
  EXPECT_EQ(longest[0]["file"], folder / "run3.tell");
  EXPECT_EQ(longest[1]["file"], folder / "run2.tell");
  EXPECT_THAT(tool_output({"gc", folder.path()}),
              HasSubstr("0.030000s in " + folder / "run3.tell"));
}

TEST(Pauses, LostPeriodsAreFlaggedAndLeftOutOfShares) {
  TextTrace script(lasting(100 * ms));
  script.add("10ms gc.pause 10ms");
  script.add("30ms gc.allocated total=100");
  script.add("lost 40");
  script.add("80ms gc.allocated total=800");
  const Json json = gc_json(script);
  EXPECT_EQ(json["lost"], 40);
  EXPECT_EQ(json["processes"][0]["lost_periods"],
            Json::parse(R"([{"time_ns": 30000000, "duration_ns": 50000000}])"));
  EXPECT_EQ(json["paused_share"], 0.2);
  EXPECT_EQ(json["mmu"][0]["lost_events"], true);
  EXPECT_EQ(json["allocated_bytes_per_second"], 10'000);
  EXPECT_THAT(tool_output({"gc", script.path()}), HasSubstr("40 events were lost"));
}

TEST(HeapSizes, AfterACollectionAreTheSumOfItsSpacesAndNeverMixTwoRounds) {
  TextTrace script(lasting(1000));
  const auto sample = [&](Time time, int young, int old) {
    script.add("{} gc.heap space=old used={}", time, old);
    script.add("{} gc.heap space=young used={}", time + 1, young);
  };
  const auto collect = [&](Time time) {
    script.add("{} gc.collection 50 condemned=100 surviving=30 promoted=30", time);
  };
  sample(101, 100, 0);
  collect(100);
  sample(152, 0, 30);
  sample(290, 100, 30);
  collect(300);
  sample(346, 5, 60);
  sample(480, 100, 60);
  collect(500);
  const Json json = gc_json(script);
  const Json& collections = json["processes"][0]["collections"];
  EXPECT_EQ(collections[0]["heap_after"]["used_bytes"], 30);
  EXPECT_EQ(collections[1]["heap_after"]["used_bytes"], 65);
  EXPECT_FALSE(collections[2].contains("heap_after"));
  EXPECT_EQ(json["processes"][0]["peak"]["used_bytes"], 160);
  EXPECT_EQ(json["promoted_bytes"], 90);
}

/// A healthy two-generation runtime, in simulated time. Each test gives it one fault.
struct SimulatedRuntime {
  Time slowest_arrival = 20'000;
  std::uint64_t nursery_survivors = mib / 4;
  std::uint64_t leak = 0;  ///< Of the survivors, those that stay alive.
  int leaking_rounds = 100;
  std::uint64_t nursery = 8 * mib;
  std::uint64_t resident = 80 * mib;
  Time finalizers = 50'000;
  Time stall = 1'000;
  int rounds_between_full = 10;
  bool full_twice_at_exit = false;

  [[nodiscard]] std::vector<std::string> findings() const {
    TextTrace script(lasting(1010 * ms));
    std::uint64_t live = 20 * mib;
    std::uint64_t old = live;
    for (int round = 1; round <= 100; ++round) {
      const Time start = 10 * ms * round;
      const Time end = start + slowest_arrival + ms;
      script.add("{} gc.safepoint threads=2", start);
      script.add("{} gc.arrival thread=other", start + 10'000);
      script.add("{} [worker] gc.arrival", start + slowest_arrival);
      live += round <= leaking_rounds ? leak : 0;
      if (round % rounds_between_full == 0 || (full_twice_at_exit && round >= 99)) {
        script.add("{} gc.collection 1ms generation=-1 condemned={} surviving={}", end - ms,
                   old + nursery, live);
        old = live;
      } else {
        script.add("{} gc.collection 1ms condemned={} surviving={} promoted={}", end - ms, nursery,
                   nursery_survivors, nursery_survivors);
        old += nursery_survivors;
      }
      script.add("{} gc.pause {}", start, end - start);
      script.add("{} gc.heap used={} committed={}", end, old, resident);
      script.add("{} gc.resident size={}", end, resident);
      script.add("{} gc.finalizers {} count=1", end, round == 50 ? finalizers : 50'000);
      script.add("{} [worker] telltale.stall {}", end, stall);
    }
    std::vector<std::string> kinds;
    const Json report = gc_json(script);
    for (const Json& finding : report["findings"]) {
      EXPECT_THAT(finding["text"].get<std::string>(), testing::EndsWith("."));
      EXPECT_THAT(finding["evidence"], testing::Not(IsEmpty()));
      kinds.push_back(finding["kind"]);
    }
    return kinds;
  }
};

TEST(Findings, NoneForAHealthyRuntime) { EXPECT_THAT(SimulatedRuntime{}.findings(), IsEmpty()); }

TEST(Findings, EachFaultGivesItsOwnAndNoOther) {
  using Runtime = SimulatedRuntime;
  EXPECT_THAT(Runtime{.slowest_arrival = 3 * ms}.findings(), ElementsAre("straggler"));
  EXPECT_THAT(Runtime{.leak = mib / 8}.findings(), ElementsAre("heap_growth"));
  EXPECT_THAT(Runtime{.resident = 400 * mib}.findings(), ElementsAre("fragmentation"));
  EXPECT_THAT(Runtime{.nursery_survivors = 3 * mib}.findings(), ElementsAre("premature_promotion"));
  EXPECT_THAT(Runtime{.finalizers = 400 * ms}.findings(), ElementsAre("long_finalizers"));
  EXPECT_THAT(Runtime{.stall = ms / 2}.findings(), ElementsAre("recorder_stalls"));
  EXPECT_THAT((Runtime{.nursery_survivors = 950, .leak = 950, .nursery = 1000}.findings()),
              ElementsAre("low_yield"));
}

TEST(Findings, GrowthThatLevelsOffIsWarmUp) {
  EXPECT_THAT((SimulatedRuntime{.leak = mib / 4, .leaking_rounds = 40}.findings()), IsEmpty());
}

TEST(Findings, ALeakShowsHoweverFewTheFullCollections) {
  for (const int rounds : {10, 20, 24, 33, 45}) {
    for (const bool twice : {false, true}) {
      SimulatedRuntime runtime{
          .nursery_survivors = mib / 8, .rounds_between_full = rounds, .full_twice_at_exit = twice};
      EXPECT_THAT(runtime.findings(), IsEmpty()) << rounds << ' ' << twice;
      runtime.leak = mib / 8;
      EXPECT_THAT(runtime.findings(), ElementsAre("heap_growth")) << rounds << ' ' << twice;
    }
  }
}

TEST(Findings, PromotingWhatStaysAliveIsNotPremature) {
  EXPECT_THAT((SimulatedRuntime{.nursery_survivors = 3 * mib, .leak = 3 * mib}.findings()),
              ElementsAre("heap_growth"));
}

TEST(Samples, TuningForkGivesItsExpectedPauses) {
  TELLTALE_REQUIRE_SAMPLES();
  const Json expected =
      Json::parse(read_file(sample_path("tuningfork/expected.json")))["gc_pauses"];
  const Json json = tool_json({"gc", "--json", sample_path("tuningfork/sample.trace")});
  EXPECT_EQ(json["collections"], expected["count"]);
  EXPECT_EQ(json["pauses"]["count"], expected["count"]);
  EXPECT_EQ(json["pauses"]["total_ns"], expected["total_ticks"]);
  EXPECT_EQ(json["pauses"]["max_ns"], expected["max_ticks"]);
}

TEST(Samples, MpsGivesItsExpectedCollectionsAndPauses) {
  TELLTALE_REQUIRE_SAMPLES();
  for (const std::string name : {"scheme-all", "labels-meters"}) {
    const Json facts =
        Json::parse(read_file(sample_path("mps/expected.json")))["logs"][name]["facts"];
    const auto both = [&](const char* key) {
      return facts["polls"][key].get<Time>() + facts["barrier_hits"][key].get<Time>();
    };
    const Json json =
        tool_json({"gc", "--json", "--clock-rate", "1GHz", sample_path("mps/" + name + ".log")});
    EXPECT_EQ(json["collections"], facts["collections"]);
    // A collection that the program asks for holds it too, outside any poll.
    const std::string query =
        "SELECT count(*) AS n, coalesce(sum(_duration), 0)::BIGINT AS ns "
        "FROM pauses WHERE cause NOT IN ('poll', 'barrier')";
    const Json asked = tool_json({"sql", "--json", "--clock-rate", "1GHz", "-c", query,
                                  sample_path("mps/" + name + ".log")})[0];
    EXPECT_EQ(json["pauses"]["count"], both("count") + asked["n"].get<Time>());
    EXPECT_EQ(json["pauses"]["total_ns"], both("total_ticks") + asked["ns"].get<Time>());
    EXPECT_EQ(json["pauses"]["max_ns"], facts["polls"]["max_ticks"]);
    EXPECT_EQ(json["processes"][0]["peak"]["committed_bytes"], facts["peak_committed_bytes"]);
  }
}

}  // namespace
}  // namespace telltale::test
