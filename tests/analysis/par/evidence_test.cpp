// What a profile makes of holes, of a watcher's evidence and of waits, and what it then claims.
#include <gtest/gtest.h>

#include <algorithm>
#include <string>
#include <vector>

#include "support/text_trace.hpp"
#include "support/tool.hpp"

namespace telltale::test {
namespace {

constexpr trace::Time millisecond = 1'000'000;

Json profile_json(TextTrace& trace, std::vector<std::string> options = {}) {
  options.insert(options.begin(), {"profile", "--json", trace.path()});
  return tool_json(options);
}

std::string kinds_in(const Json& remarks) {
  std::string kinds;
  for (const Json& remark : remarks) kinds += remark["kind"].get<std::string>() + ' ';
  return kinds;
}

TEST(Activities, AThreadIsIdleInAWaitButNotInTheTasksThatItRunsThere) {
  TextTrace trace(R"(
    20ms par.region 30ms name=task
    10ms par.wait 80ms name=barrier
    0ms  par.region 100ms name=parallel
  )");
  const Json profile = profile_json(trace);
  EXPECT_EQ(profile["busy_ns"], 50 * millisecond);
  EXPECT_EQ(profile["idle_ns"], 50 * millisecond);
}

TEST(Activities, TimeInAHoleIsUnseenAndNotBusy) {
  TextTrace trace(R"(
    0ms  par.call 10ms name=Recv
    20ms par.call 10ms name=Recv
    80ms par.call 10ms name=Recv
    declare skipped par "The calls were dropped" from=30ms to=75ms
  )");
  const Json profile = profile_json(trace);
  EXPECT_EQ(profile["busy_ns"], 15 * millisecond);
  EXPECT_EQ(profile["unseen_ns"], 45 * millisecond);
  EXPECT_EQ(profile["complete"], false);
  const Json before = profile_json(trace, {"--to", "30ms"});
  EXPECT_EQ(before["complete"], true);
  EXPECT_EQ(kinds_in(before["unseen"]), "critical_path ");
}

constexpr const char* watched_requests = R"(
  process pid=7
  stream main tid=7
  0ms   app.slow 100ms
  101ms app.quick 1ms
  stream watched tid=7
  0ms   os.state 20ms running=15ms run_queue=5ms
  5ms   os.sample stack=parse;main weight=4ms
  9ms   os.sample stack=parse;main weight=4ms
  20ms  os.state 80ms wait=lock stack=take;main
  100ms os.state 10ms running=2ms wait=poll stack=serve;main
)";

TEST(Activities, BlockedTimeIsBlockedButShortWaitsNearASpanAreNotChargedToIt) {
  TextTrace trace(watched_requests);
  const Json profile = profile_json(trace);
  EXPECT_EQ(profile["busy_ns"], 21 * millisecond);
  EXPECT_EQ(profile["blocked_ns"], 80 * millisecond);
  ASSERT_EQ(profile["spans"].size(), 2U);
  EXPECT_EQ(profile["spans"][0]["blocked_ns"], 80 * millisecond);
  EXPECT_EQ(profile["spans"][1]["blocked_ns"], 0);
  EXPECT_EQ(profile["ranks"][0]["run_queue_ns"], 5 * millisecond);
  EXPECT_EQ(profile["threads"][0]["running_ns"], 17 * millisecond);
  EXPECT_EQ(profile["threads"][0]["blocked_ns"], 88 * millisecond);
  EXPECT_EQ(profile_json(trace, {"--from", "50ms"})["blocked_ns"], 50 * millisecond);
}

TEST(Activities, ManyShortSpansThatFillAMixedPeriodShareItsBlocking) {
  TextTrace trace("stream main tid=7");
  for (int i = 0; i < 10; ++i) trace.add("{}ms app.step 1ms", i);
  trace.add_lines("stream watched tid=7\n0ms os.state 10ms running=3ms wait=sleep");
  EXPECT_EQ(profile_json(trace)["blocked_ns"], 7 * millisecond);
}

TEST(Folded, GivesRunningAndBlockedTimeByStackAndOwnsUpToWhatWasNotSampled) {
  TextTrace trace(watched_requests);
  EXPECT_EQ(tool_output({"profile", "--folded", trace.path()}),
            "blocked;main;main;serve;[poll] 8000000\n"
            "blocked;main;main;take;[lock] 80000000\n"
            "running;main;[not sampled] 9000000\n"
            "running;main;main;parse 8000000\n");
  EXPECT_EQ(tool_output({"profile", "--folded", "--only", "blocked", "--to", "50ms", trace.path()}),
            "blocked;main;main;take;[lock] 30000000\n");
  TextTrace unwatched("0ms app.step 1ms");
  EXPECT_EQ(run_tool({"profile", "--folded", unwatched.path()}).status, 1);
}

/// In each of 8 steps a rank works for `work(rank, step)` ms, and then all meet for `cost` ms.
void play_steps(TextTrace& trace, int cost, auto work) {
  for (int rank = 0; rank < 4; ++rank) {
    trace.add("process pid={} rank={}\n0ms par.call 0ms name=start", rank + 1, rank);
    for (int step = 0, now = 0; step < 8; ++step) {
      int longest = 0;
      for (int other = 0; other < 4; ++other) longest = std::max(longest, work(other, step));
      trace.add("{}ms par.collective {}ms name=meet operation=barrier number={}",
                now + work(rank, step), longest - work(rank, step) + cost, step);
      now += longest + cost;
    }
  }
}

TEST(Findings, NameTheSlowRankAndComeFirst) {
  TextTrace trace;
  play_steps(trace, 0, [](int rank, int) { return rank == 2 ? 50 : 10; });
  const Json findings = profile_json(trace)["findings"];
  ASSERT_EQ(kinds_in(findings), "imbalance ");
  EXPECT_EQ(findings[0]["text"],
            "Rank 2 worked for 400 ms, 2.50 times the mean, and others waited 960 ms for it. "
            "100.0% of the critical path is the work before meet.");
  EXPECT_TRUE(tool_output({"profile", trace.path()}).starts_with("Findings"));
}

TEST(Findings, TellTakingTurnsFromCostlyCallsAndAreSilentOnAHealthyJob) {
  const auto kinds = [](int cost, auto work) {
    TextTrace trace;
    play_steps(trace, cost, work);
    return kinds_in(profile_json(trace)["findings"]);
  };
  EXPECT_EQ(kinds(0, [](int rank, int step) { return rank == step % 4 ? 50 : 10; }), "waiting ");
  EXPECT_EQ(kinds(20, [](int, int) { return 10; }), "communication ");
  EXPECT_EQ(kinds(5, [](int rank, int) { return 50 + rank; }), "");
}

TEST(Findings, ARankWhoseCallsWereLostIsNotCalledSlow) {
  TextTrace trace;
  play_steps(trace, 0, [](int rank, int) { return rank == 3 ? 50 : 10; });
  trace.add_lines(R"(declare sampled par.call "Only some were kept")");
  const Json profile = profile_json(trace);
  EXPECT_EQ(kinds_in(profile["findings"]), "");
  EXPECT_EQ(kinds_in(profile["unseen"]), "imbalance ");
}

}  // namespace
}  // namespace telltale::test
