// Whom a finding blames, and when it keeps silent.
#include <functional>

#include "analysis/reports.hpp"

namespace telltale::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

/// A hundred pauses of 1 ms, and at 505 ms one of 80 ms that `load_page` asked for.
void write_one_long_pause(TextTrace& script) {
  for (Time i = 0; i < 100; ++i) script.add("{} gc.pause 1ms", (i < 50 ? i : i + 10) * 10 * ms);
  script.add("505ms gc.pause 80ms");
  script.add("505ms gc.caller stack=load_page;main");
  script.add("505ms gc.collection 80ms cause=explicit generation=-1");
  script.add("505ms gc.phase 70ms name=mark");
}

TEST(LongPause, NamesItsCallerAndPhase) {
  TextTrace script(lasting(1200 * ms));
  write_one_long_pause(script);
  script.add("0 os.state 1200ms switches=1 running=1200ms");
  const Json report = report_on(script, "gc");
  ASSERT_THAT(kinds_in(report), ElementsAre("long_pause"));
  const Json& finding = report["findings"][0];
  EXPECT_EQ(finding["cause"], "work");
  EXPECT_EQ(finding["time_ns"], 505 * ms);
  EXPECT_EQ(finding["evidence"]["median_ns"], ms);
  EXPECT_THAT(finding["text"].get<std::string>(),
              testing::AllOf(HasSubstr("load_page"), HasSubstr("phase mark")));
  EXPECT_EQ(report["longest"][0]["caller"], "load_page");
  EXPECT_THAT(report["unseen"], IsEmpty());
  EXPECT_THAT(kinds_in(report_on(script, "gc", {"--from", "600ms"})), IsEmpty());
}

TEST(LongPause, IsBlamedOnWhatKeptTheThreadFromRunning) {
  const std::map<std::string, std::string> causes{{"run_queue", "running=5ms run_queue=75ms"},
                                                  {"throttled", "running=5ms throttled=75ms"},
                                                  {"stopped", "running=5ms wait=stopped"}};
  for (const auto& [cause, state] : causes) {
    TextTrace script(lasting(1200 * ms));
    write_one_long_pause(script);
    script.add("505ms os.state 80ms switches=1 {}", state);
    const Json finding = report_on(script, "gc")["findings"].at(0);
    EXPECT_EQ(finding["cause"], cause);
    EXPECT_EQ(finding["evidence"]["starved_ns"], 75 * ms);
  }
}

TEST(LongPause, SaysSoIfTheThreadWasNotWatched) {
  TextTrace script(lasting(1200 * ms));
  write_one_long_pause(script);
  EXPECT_EQ(report_on(script, "gc")["unseen"].at(0)["subject"], "os.state");
}

TEST(LongPause, NoneAmongPausesThatAreAllAlike) {
  TextTrace script(lasting(2000 * ms));
  for (Time i = 0; i < 20; ++i) script.add("{} gc.pause {}", i * 100 * ms, (60 + i) * ms);
  EXPECT_THAT(kinds_in(report_on(script, "gc")), IsEmpty());
}

/// Four threads of one name stop 40 times. The last to arrive is 5 ms late, and was in `state`.
Json report_on_late_threads(bool in_turn, const std::string& state, bool by_name = false) {
  TextTrace script(lasting(1000 * ms));
  std::vector<std::string> threads;
  for (int tid = 101; tid <= 104; ++tid) threads.push_back("worker/" + std::to_string(tid));
  for (std::size_t round = 0; round < 40; ++round) {
    const Time start = static_cast<Time>(round) * 20 * ms;
    const std::size_t last = in_turn ? round % threads.size() : 2;
    script.add("{} gc.pause 8ms", start);
    script.add("{} gc.safepoint threads={}", start, threads.size());
    for (std::size_t i = 0; i < threads.size(); ++i) {
      const Time time = start + 1000 + (i == last ? 5 * ms : 0);
      by_name ? script.add("{} gc.arrival thread=worker", time)
              : script.add("{} [{}] gc.arrival", time, threads[i]);
    }
    script.add("{} [{}] os.state 5ms switches=1 {}", start + 1000, threads[last], state);
  }
  return report_on(script, "gc");
}

TEST(Straggler, IsAThreadAndNotAName) {
  const std::string running = "running=5ms";
  EXPECT_THAT(kinds_in(report_on_late_threads(true, running)), IsEmpty());
  EXPECT_EQ(report_on_late_threads(false, running)["findings"].at(0)["evidence"]["thread"],
            "worker (tid 103)");
  const Json by_name = report_on_late_threads(true, running, true);
  EXPECT_THAT(kinds_in(by_name), IsEmpty());
  EXPECT_EQ(by_name["unseen"].at(0)["kind"], "straggler");
}

TEST(Straggler, IsNotOneThatHadNoProcessor) {
  EXPECT_THAT(kinds_in(report_on_late_threads(false, "run_queue=5ms")), IsEmpty());
}

TEST(Straggler, ThatWasAsleepIsSaidToHaveBeen) {
  const Json finding = report_on_late_threads(false, "wait=sleep stack=nap")["findings"].at(0);
  EXPECT_EQ(finding["evidence"]["blocked_in"], "nap");
  EXPECT_THAT(finding["advice"].get<std::string>(), HasSubstr("suspend signal"));
}

TEST(Finalizers, AreBlamedForBlockingButNotForLackingAProcessor) {
  const auto report_with = [](const std::string& state) {
    TextTrace script(lasting(1000 * ms));
    script.add("100ms gc.finalizers 50ms count=25");
    script.add("100ms os.state 50ms switches=1 {}", state);
    return report_on(script, "gc");
  };
  EXPECT_THAT(report_with("wait=io stack=close_file")["findings"].at(0)["text"].get<std::string>(),
              testing::AllOf(HasSubstr("2.00 ms for each of 25"), HasSubstr("close_file")));
  EXPECT_THAT(kinds_in(report_with("run_queue=49ms")), IsEmpty());
}

/// The heap holds `used(i)` MiB and the process `resident(i)`, in each of a hundred steps.
Json report_on_memory(const std::function<int(int)>& used, const std::function<int(int)>& resident,
                      bool maps = false) {
  TextTrace script(lasting(1000 * ms));
  for (int i = 0; i < 100; ++i) {
    if (used) script.add("{} gc.heap used={}", i * ms * 10, used(i) * mib);
    script.add("{} os.memory anonymous={}", i * ms * 10, resident(i) * mib);
    if (maps)
      script.add("{} heap.map start={} size=1M usable=true stack=new_arena", i * ms * 10,
                 (i + 1) * mib);
  }
  return report_on(script, "gc");
}

TEST(UnseenGrowth, IsNotCalledFragmentationAndNamesWhoMappedIt) {
  const Json report = report_on_memory([](int) { return 1; }, [](int i) { return 2 + i; }, true);
  ASSERT_THAT(kinds_in(report), ElementsAre("unseen_growth"));
  EXPECT_EQ(report["findings"][0]["evidence"]["site"], "new_arena");
}

TEST(UnseenGrowth, NeedsNoProbe) {
  EXPECT_THAT(kinds_in(report_on_memory({}, [](int i) { return 2 + i; })),
              ElementsAre("unseen_growth"));
}

TEST(UnseenGrowth, IsNeitherWarmUpNorAHeapsOwnOverhead) {
  EXPECT_THAT(kinds_in(report_on_memory({}, [](int i) { return 2 + 5 * std::min(i, 45); })),
              IsEmpty());
  EXPECT_THAT(
      kinds_in(report_on_memory([](int i) { return 4 * i; }, [](int i) { return 2 + 5 * i; })),
      ElementsAre("heap_growth"));
}

TEST(Fragmentation, IsMemoryThatTheHeapOnceUsed) {
  EXPECT_THAT(
      kinds_in(report_on_memory([](int i) { return i < 5 ? 100 : 10; }, [](int) { return 102; })),
      ElementsAre("fragmentation"));
  EXPECT_THAT(kinds_in(report_on_memory([](int) { return 10; }, [](int) { return 102; })),
              IsEmpty());
}

TEST(Rates, AreNotDilutedByAWrapperShell) {
  TextTrace script(R"(
    process run=one wall=1
    100ms gc.pause 100ms
    1s gc.allocated total=100M
    process run=one wall=1 command=sh
    0 gc.allocated
    1s gc.allocated total=4096
  )");
  const Json report = report_on(script, "gc");
  EXPECT_EQ(report["allocated_bytes_per_second"], 100 * mib + 4096);
  EXPECT_EQ(report["paused_share"], 0.1);
}

TEST(Rates, AreGivenForEachRunOfAFolder) {
  const TempFolder folder;
  for (const Time run : {1, 2}) {
    TextTrace script(lasting(100 * ms), folder / (std::to_string(run) + ".tell"));
    script.add("10ms gc.pause {}", run * ms);
    script.path();
  }
  const Json runs = tool_json({"gc", "--json", folder.path()})["by_run"];
  ASSERT_EQ(runs.size(), 2);
  EXPECT_EQ(runs[0]["paused_share"], 0.01);
  EXPECT_EQ(runs[1]["paused_share"], 0.02);
  EXPECT_THAT(runs[1]["name"].get<std::string>(), HasSubstr("2.tell"));
}

TEST(Rates, AreUnknownWherePausesWereNotLookedFor) {
  TextTrace script(lasting(1000 * ms));
  script.add("1ms gc.collection 1ms generation=-1");
  script.add(R"(declare unseen gc.pause "The log has none")");
  const Json report = report_on(script, "gc");
  EXPECT_EQ(report["paused_share"], nullptr);
  EXPECT_EQ(report["pauses"]["unseen"], true);
  EXPECT_THAT(tool_output({"gc", script.path()}), HasSubstr("not recorded"));
}

TEST(Rates, AreOfTheWindow) {
  TextTrace script(lasting(1000 * ms));
  script.add("100ms gc.pause 5ms");
  script.add("495ms gc.pause 9ms");
  for (Time i = 0; i < 10; ++i) script.add("{} gc.allocated total={}", i * 100 * ms, i * i * 1000);
  const Json report = report_on(script, "gc", {"--from", "500ms", "--to", "900ms"});
  EXPECT_EQ(report["pauses"]["count"], 1);
  EXPECT_EQ(report["paused_share"], 0.01);
  EXPECT_EQ(report["allocated_bytes"], 64'000 - 25'000);
  EXPECT_EQ(report["allocated_bytes_per_second"], 130'000);
}

}  // namespace
}  // namespace telltale::test
