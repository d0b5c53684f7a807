// Threads with no spans: which long waits are stalls, and which are idleness.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "scene.hpp"

namespace telltale::test {
namespace {

using testing::HasSubstr;
using testing::IsEmpty;

Json findings_of_thread(const std::function<void(Scene::Actor&)>& script) {
  Scene scene;
  script(scene.thread("server"));
  return scene.findings();
}

/// An event loop with only its timer to serve.
void tick_over(Scene::Actor& actor, int ticks) {
  for (int i = 0; i < ticks; ++i) {
    actor.does(waits(TELLTALE_OS_POLL, 100 * ms + 70 * us, "next_event loop", "epoll_wait"));
    actor.does(runs(50 * us, "cron loop"));
  }
}

TEST(Stalls, ALoopThatLeavesItsUsualWaitForLongHasStalled) {
  for (const auto& [step, cause] : std::vector<std::pair<Step, std::string>>{
           {runs(80 * ms, "culprit serve"), "cpu"},
           {waits(TELLTALE_OS_SLEEP, 80 * ms, "culprit serve"), "sleep"},
           {waits(TELLTALE_OS_POLL, 80 * ms, "culprit serve", "poll"), "io"},
           {waits(TELLTALE_OS_IO, 80 * ms, "culprit serve", "fsync", "/data/log"), "io"},
           {waits_for_lock(80 * ms, "culprit serve", 0), "lock"}}) {
    const Json findings = findings_of_thread([trouble = step](Scene::Actor& it) {
      serve(
          it, [&] { it.does(trouble); }, false);
    });
    ASSERT_EQ(findings.size(), 1) << cause << findings;
    EXPECT_EQ(findings[0]["kind"], "stall");
    EXPECT_EQ(findings[0]["cause"], cause);
    EXPECT_EQ(findings[0]["count"], 3);
    EXPECT_THAT(text_of(findings[0]), HasSubstr("Thread \"server\" stalled 3 times"));
    EXPECT_THAT(text_of(findings[0]), HasSubstr("in culprit,"));
  }
}

TEST(Stalls, AnEventLoopStallsHoweverIdleItIs) {
  for (const Step& step :
       {runs(900 * ms, "culprit"), waits(TELLTALE_OS_SLEEP, 900 * ms, "culprit")}) {
    const Json findings = findings_of_thread([&](Scene::Actor& it) {
      tick_over(it, 3);
      it.does(step);
      it.does(runs(50 * us));
      tick_over(it, 1);
    });
    EXPECT_EQ(findings.at(0)["evidence"]["function"], "culprit");
  }
}

TEST(Stalls, ManyShortWaitsInARowAreOneStall) {
  const Json findings = findings_of_thread([](Scene::Actor& it) {
    tick_over(it, 5);
    for (int i = 0; i < 200; ++i) {
      it.does(waits(TELLTALE_OS_SLEEP, ms, "retry"));
      it.does(runs(30 * us));
    }
    tick_over(it, 5);
  });
  EXPECT_EQ(findings.at(0)["count"], 1);
  EXPECT_EQ(findings.at(0)["evidence"]["function"], "retry");
}

TEST(Stalls, AThreadThatOnlyComputesStallsWhenItWaits) {
  const Json findings = findings_of_thread([](Scene::Actor& it) {
    it.does(runs(400 * ms));
    it.does(waits(TELLTALE_OS_IO, 300 * ms, "load_tile", "read", "pipe"));
    it.does(runs(400 * ms));
  });
  EXPECT_THAT(text_of(findings.at(0)), HasSubstr("in load_tile, blocked in read on a pipe"));
}

TEST(Stalls, IdleWorkersAreNoFinding) {
  for (const telltale_os_wait wait :
       {TELLTALE_OS_CONDITION, TELLTALE_OS_POLL, TELLTALE_OS_IO, TELLTALE_OS_SLEEP}) {
    for (const auto& [jobs, work] : {std::pair(1, ms), {5, 60 * ms}, {40, ms}, {40, 60 * ms}}) {
      Scene scene;
      Scene::Actor& worker = scene.thread("worker");
      for (int i = 0; i < jobs; ++i) {
        worker.does(waits(wait, 201 * ms, "next_job"));
        worker.does(runs(work));
      }
      worker.does(waits(wait, 3'000 * ms, "next_job"));
      EXPECT_THAT(scene.findings(), IsEmpty()) << wait << ": " << jobs << " of " << work;
    }
  }
}

TEST(Stalls, StartingUpAndShuttingDownAreNoFinding) {
  EXPECT_THAT(findings_of_thread([](Scene::Actor& it) {
                it.does(runs(300 * ms, "load"));
                serve(
                    it, [] {}, false);
                it.does(runs(100 * ms, "unload"));
                it.does(waits(TELLTALE_OS_CONDITION, 500 * ms, "finish"));
              }),
              IsEmpty());
}

TEST(Stalls, ALoopThatAlwaysFindsWorkHasNotStalled) {
  const auto under_load = [](Scene::Actor& it) {
    for (int i = 0; i < 50; ++i)
      it.uses(20 * ms, {.kernel = 10 * ms, .read = 9000, .written = 9000});
  };
  const Json findings = findings_of_thread([&](Scene::Actor& it) {
    tick_over(it, 5);
    under_load(it);
    it.does(runs(300 * ms, "script"));
    under_load(it);
    tick_over(it, 5);
  });
  ASSERT_EQ(findings.size(), 1) << findings;
  EXPECT_EQ(findings[0]["evidence"]["function"], "script");
  EXPECT_NEAR(findings[0]["duration_ns"].get<double>(), 300 * ms, 10 * ms);
}

TEST(Stalls, APauseIsLeftToTheCollectorsReport) {
  const Json findings = findings_of_thread([](Scene::Actor& it) {
    serve(
        it, [&] { it.collects(80 * ms, TELLTALE_GC_WORLD); }, false);
  });
  for (const Json& finding : findings) EXPECT_NE(finding["kind"], "stall");
}

TEST(Stalls, ADeadlockIsNamed) {
  Scene scene;
  Scene::Actor& first = scene.thread("first");
  Scene::Actor& second = scene.thread("second");
  first.does(waits_for_lock(2'000 * ms, "credit", second.tid));
  second.does(waits_for_lock(2'000 * ms, "debit", first.tid));
  const Json finding = scene.findings().at(0);
  EXPECT_THAT(text_of(finding), HasSubstr("at least 2.00 s"));
  EXPECT_THAT(text_of(finding), HasSubstr("held by thread \"second\", which was in debit"));
  EXPECT_THAT(finding["advice"].get<std::string>(), HasSubstr("one order"));
}

TEST(Stalls, ShortWaitsThatTakeMuchOfALifeAreAFinding) {
  Scene scene;
  Scene::Actor& worker = scene.thread("worker");
  for (int i = 0; i < 100; ++i) {
    worker.does(runs(10 * ms, "encode"));
    worker.does({Step::throttled, 15 * ms});
  }
  const Json result = scene.explain();
  EXPECT_EQ(result["findings"].at(0)["cause"], "throttled");
  const Json& thread = result["threads"].at(0);
  EXPECT_EQ(thread["states_ns"]["running"], 1'000 * ms);
  EXPECT_EQ(thread["states_ns"]["throttled"], 1'500 * ms);
  EXPECT_EQ(thread["running_in"], "encode");
}

}  // namespace
}  // namespace telltale::test
