// Whom a finding blames, and when it keeps silent.
#include <functional>

#include "analysis/gc/script.hpp"

namespace telltale::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

/// A hundred pauses of 1 ms, and at 505 ms one of 80 ms that `load_page` asked for.
void write_one_long_pause(Script& script) {
  for (Time i = 0; i < 100; ++i) script.pause((i < 50 ? i : i + 10) * 10 * ms, ms);
  script.pause(505 * ms, 80 * ms);
  script.at(505 * ms, telltale_gc_caller_type, {script.stack({"load_page", "main"})});
  script.span(505 * ms, 80 * ms, telltale_gc_collection_type,
              {"explicit", TELLTALE_GC_FULL, 0, 0, 0});
  script.span(505 * ms, 70 * ms, telltale_gc_phase_type, {"mark"});
}

TEST(LongPause, NamesItsCallerAndPhase) {
  Script script(1200 * ms);
  write_one_long_pause(script);
  script.state(script.main, 0, 1200 * ms, {.running = 1200 * ms});
  const Json report = script.report("gc");
  ASSERT_THAT(kinds_in(report), ElementsAre("long_pause"));
  const Json& finding = report["findings"][0];
  EXPECT_EQ(finding["cause"], "work");
  EXPECT_EQ(finding["time_ns"], 505 * ms);
  EXPECT_EQ(finding["evidence"]["median_ns"], ms);
  EXPECT_THAT(finding["text"].get<std::string>(),
              testing::AllOf(HasSubstr("load_page"), HasSubstr("phase mark")));
  EXPECT_EQ(report["longest"][0]["caller"], "load_page");
  EXPECT_THAT(report["unseen"], IsEmpty());
  EXPECT_THAT(kinds_in(script.report("gc", {"--from", "600ms"})), IsEmpty());
}

TEST(LongPause, IsBlamedOnWhatKeptTheThreadFromRunning) {
  const std::map<std::string, ThreadState> causes{
      {"run_queue", {.running = 5 * ms, .run_queue = 75 * ms}},
      {"throttled", {.running = 5 * ms, .throttled = 75 * ms}},
      {"stopped", {.running = 5 * ms, .wait = TELLTALE_OS_STOPPED}}};
  for (const auto& [cause, state] : causes) {
    Script script(1200 * ms);
    write_one_long_pause(script);
    script.state(script.main, 505 * ms, 80 * ms, state);
    const Json finding = script.report("gc")["findings"].at(0);
    EXPECT_EQ(finding["cause"], cause);
    EXPECT_EQ(finding["evidence"]["starved_ns"], 75 * ms);
  }
}

TEST(LongPause, SaysSoIfTheThreadWasNotWatched) {
  Script script(1200 * ms);
  write_one_long_pause(script);
  EXPECT_EQ(script.report("gc")["unseen"].at(0)["subject"], "os.state");
}

TEST(LongPause, NoneAmongPausesThatAreAllAlike) {
  Script script(2000 * ms);
  for (Time i = 0; i < 20; ++i) script.pause(i * 100 * ms, (60 + i) * ms);
  EXPECT_THAT(kinds_in(script.report("gc")), IsEmpty());
}

/// Four threads of one name stop 40 times. The last to arrive is 5 ms late, and was in `state`.
Json report_on_late_threads(bool in_turn, const ThreadState& state, bool by_name = false) {
  Script script(1000 * ms);
  std::vector<trace::Writer::Stream> threads;
  for (int tid = 101; tid <= 104; ++tid)
    threads.push_back(script.writer.add_stream(script.process, "worker", tid));
  for (std::size_t round = 0; round < 40; ++round) {
    const Time start = static_cast<Time>(round) * 20 * ms;
    const std::size_t last = in_turn ? round % threads.size() : 2;
    script.pause(start, 8 * ms);
    script.at(start, telltale_gc_safepoint_type, {threads.size()});
    for (std::size_t i = 0; i < threads.size(); ++i) {
      const Time time = start + 1000 + (i == last ? 5 * ms : 0);
      by_name ? script.at(time, telltale_gc_arrival_type, {"worker"})
              : script.at(threads[i], time, telltale_gc_arrival_type, {0});
    }
    script.state(threads[last], start + 1000, 5 * ms, state);
  }
  return script.report("gc");
}

TEST(Straggler, IsAThreadAndNotAName) {
  const ThreadState running{.running = 5 * ms};
  EXPECT_THAT(kinds_in(report_on_late_threads(true, running)), IsEmpty());
  EXPECT_EQ(report_on_late_threads(false, running)["findings"].at(0)["evidence"]["thread"],
            "worker (tid 103)");
  const Json by_name = report_on_late_threads(true, running, true);
  EXPECT_THAT(kinds_in(by_name), IsEmpty());
  EXPECT_EQ(by_name["unseen"].at(0)["kind"], "straggler");
}

TEST(Straggler, IsNotOneThatHadNoProcessor) {
  EXPECT_THAT(kinds_in(report_on_late_threads(false, {.run_queue = 5 * ms})), IsEmpty());
}

TEST(Straggler, ThatWasAsleepIsSaidToHaveBeen) {
  const Json finding =
      report_on_late_threads(false, {.wait = TELLTALE_OS_SLEEP, .function = "nap"})["findings"].at(
          0);
  EXPECT_EQ(finding["evidence"]["blocked_in"], "nap");
  EXPECT_THAT(finding["advice"].get<std::string>(), HasSubstr("suspend signal"));
}

TEST(Finalizers, AreBlamedForBlockingButNotForLackingAProcessor) {
  const auto report_with = [](const ThreadState& state) {
    Script script(1000 * ms);
    script.span(100 * ms, 50 * ms, telltale_gc_finalizers_type, {25});
    script.state(script.main, 100 * ms, 50 * ms, state);
    return script.report("gc");
  };
  EXPECT_THAT(report_with({.wait = TELLTALE_OS_IO, .function = "close_file"})["findings"]
                  .at(0)["text"]
                  .get<std::string>(),
              testing::AllOf(HasSubstr("2.00 ms for each of 25"), HasSubstr("close_file")));
  EXPECT_THAT(kinds_in(report_with({.run_queue = 49 * ms})), IsEmpty());
}

/// The heap holds `used(i)` MiB and the process `resident(i)`, in each of a hundred steps.
Json report_on_memory(const std::function<int(int)>& used, const std::function<int(int)>& resident,
                      bool maps = false) {
  Script script(1000 * ms);
  for (int i = 0; i < 100; ++i) {
    if (used) script.at(i * ms * 10, telltale_gc_heap_type, {0, used(i) * mib, 0, 0});
    script.at(i * ms * 10, telltale_os_memory_type, {resident(i) * mib, 0, 0, 0});
    if (maps)
      script.at(i * ms * 10, telltale_heap_map_type,
                {(i + 1) * mib, mib, true, script.stack({"new_arena"})});
  }
  return script.report("gc");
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
  Script script(1000 * ms);
  script.writer.set_property(script.process, "run", "one");
  script.at(1000 * ms, telltale_gc_allocated_type, {100 * mib});
  script.pause(100 * ms, 100 * ms);
  const auto shell = script.writer.add_process();
  script.writer.set_property(shell, "run", "one");
  const auto stream = script.writer.add_stream(shell, "sh");
  script.at(stream, 0, telltale_gc_allocated_type, {0});
  script.at(stream, 1000 * ms, telltale_gc_allocated_type, {4096});
  const Json report = script.report("gc");
  EXPECT_EQ(report["allocated_bytes_per_second"], 100 * mib + 4096);
  EXPECT_EQ(report["paused_share"], 0.1);
}

TEST(Rates, AreGivenForEachRunOfAFolder) {
  const TempFolder folder;
  for (const Time run : {1, 2}) {
    Script script(100 * ms, folder / (std::to_string(run) + ".tell"));
    script.pause(10 * ms, run * ms);
    script.finish();
  }
  const Json runs = tool_json({"gc", "--json", folder.path()})["by_run"];
  ASSERT_EQ(runs.size(), 2);
  EXPECT_EQ(runs[0]["paused_share"], 0.01);
  EXPECT_EQ(runs[1]["paused_share"], 0.02);
  EXPECT_THAT(runs[1]["name"].get<std::string>(), HasSubstr("2.tell"));
}

TEST(Rates, AreUnknownWherePausesWereNotLookedFor) {
  Script script(1000 * ms);
  script.span(ms, ms, telltale_gc_collection_type, {0, TELLTALE_GC_FULL, 0, 0, 0});
  script.writer.declare(script.process, {trace::Lack::unseen, "gc.pause", "The log has none"});
  const Json report = script.report("gc");
  EXPECT_EQ(report["paused_share"], nullptr);
  EXPECT_EQ(report["pauses"]["unseen"], true);
  EXPECT_THAT(tool_output({"gc", script.finish()}), HasSubstr("not recorded"));
}

TEST(Rates, AreOfTheWindow) {
  Script script(1000 * ms);
  script.pause(100 * ms, 5 * ms);
  script.pause(495 * ms, 9 * ms);
  for (Time i = 0; i < 10; ++i) script.at(i * 100 * ms, telltale_gc_allocated_type, {i * i * 1000});
  const Json report = script.report("gc", {"--from", "500ms", "--to", "900ms"});
  EXPECT_EQ(report["pauses"]["count"], 1);
  EXPECT_EQ(report["paused_share"], 0.01);
  EXPECT_EQ(report["allocated_bytes"], 64'000 - 25'000);
  EXPECT_EQ(report["allocated_bytes_per_second"], 130'000);
}

}  // namespace
}  // namespace telltale::test
