// The probe for libgc.
#include <gmock/gmock.h>

#include "probes/recorded.hpp"
#include "support/require.hpp"

namespace telltale::test {
namespace {

double world_stops(const Recorded& run) {
  return run.figure("SELECT count(*) FROM gc.pause WHERE scope = 'world'");
}

TEST(BoehmProbe, AgreesWithTheCollectorAndTheProgramsOwnCallbackStillRuns) {
  for (const char* mode : {"churn", "incremental"}) {
    SCOPED_TRACE(mode);
    const Recorded run = boehm(mode);
    const Json own = run.own_figures();
    const Json report = run.gc();
    EXPECT_EQ(run.outcome.err, "");
    EXPECT_GT(own["collections"], 10);
    EXPECT_EQ(report["collections"], own["collections"]);
    EXPECT_EQ(world_stops(run), own["world_stops"]);
    EXPECT_EQ(report["allocated_bytes"], own["allocated"]);
    EXPECT_EQ(own["own_callback"], 1);
    EXPECT_GE(run.figure("SELECT count(*) FROM gc.phase WHERE name = 'mark'"), world_stops(run));
    EXPECT_GT(report["processes"][0]["collections"].back()["heap_after"]["used_bytes"], 20000 * 56);
  }
}

TEST(BoehmProbe, FindsALibgcThatIsLoadedLateAndPrivately) {
  const Recorded run({"--probe", "boehm"}, {PROGRAMS "loader", PROGRAMS "libboehm_plugin.so"});
  EXPECT_EQ(run.gc()["collections"], run.own_figures()["collections"]);
  EXPECT_EQ(world_stops(run), run.own_figures()["world_stops"]);
}

TEST(BoehmProbe, AgreesWithGuile) {
  TELLTALE_REQUIRE_PROGRAM("guile-3.0");
  const Recorded run({"--probe", "boehm"}, {"guile-3.0", "--no-auto-compile", "-c", R"(
      (do ((i 0 (+ i 1))) ((= i 2000)) (iota 1000))
      (gc-disable)
      (let ((figures (gc-stats)))
        (simple-format #t "[~a, ~a]" (assq-ref figures 'gc-times) (assq-ref figures 'heap-total-allocated))))"});
  const Json report = run.gc();
  EXPECT_EQ(report["collections"], run.own_figures()[0]);
  EXPECT_GT(run.own_figures()[1], 32'000'000);
  // Guile allocates a little more to print its figures.
  EXPECT_NEAR(report["allocated_bytes"].get<double>(), run.own_figures()[1].get<double>(), 200'000);
}

TEST(BoehmProbe, AgreesWithTheCollectorsLogOfW3m) {
  TELLTALE_REQUIRE_PROGRAM("w3m");
  std::string page;
  for (int row = 0; row < 3000; ++row) page += "<table><tr><td>one<td><a href=x>two</a></table>";
  const TempFolder home;
  const Recorded run(
      {"--probe", "boehm"}, {"w3m", "-dump", "-T", "text/html"},
      {.environment = {{"GC_PRINT_STATS", "1"}, {"HOME", home.path()}}, .input = page});
  int logged = 0;
  const std::string& log = run.outcome.err;
  for (std::size_t at = 0; (at = log.find("Marking for collection #", at)) != std::string::npos;
       ++at)
    ++logged;
  EXPECT_GT(logged, 3);
  EXPECT_EQ(run.gc()["collections"], logged);
}

TEST(BoehmProbe, APauseIsAllOfACollectionAndNamesItsCaller) {
  // The program's callback sleeps 20 ms before the world stops, and again after it has resumed.
  const Recorded run = boehm("dawdle");
  const double longest = run.figure("SELECT max(_duration) FROM gc.pause");
  EXPECT_GE(longest, 40e6);
  EXPECT_LE(longest, run.own_figures()["held_ns"].get<double>() * 1.01);
  for (const std::string phase : {"clear", "reclaim"}) {
    EXPECT_GE(run.figure("SELECT max(_duration) FROM gc.phase WHERE name = '" + phase + "'"), 20e6);
  }
  EXPECT_EQ(run.figure("SELECT count(*) FROM gc.caller WHERE stack::TEXT LIKE '%collect_now (%'"),
            1);
}

TEST(BoehmProbe, AThreadThatWaitsForAnothersCollectionIsPaused) {
  const Recorded run = boehm("bystander");
  EXPECT_GE(run.figure("SELECT max(_duration) FROM gc.pause WHERE cause = 'lock'"), 10e6);
}

TEST(BoehmProbe, IncrementalStepsArePauses) {
  const Recorded run = boehm("steps");
  const Json own = run.own_figures();
  EXPECT_GT(own["steps"], 20);
  EXPECT_GE(run.figure("SELECT count(*) FROM gc.pause WHERE scope = 'thread'"), own["steps"]);
  // The program counts its CPU time, which a busy machine does not stretch.
  EXPECT_GE(run.figure("SELECT sum(_duration) FROM gc.pause WHERE scope = 'thread'"),
            0.7 * own["held_ns"].get<double>());
}

TEST(BoehmProbe, AnAbandonedCollectionEndsWhereItWasAbandoned) {
  const Recorded run = boehm("abandon");
  const double resumed = run.figure("SELECT max(_time) FROM gc.collection");
  EXPECT_EQ(run.figure("SELECT count(*) FROM gc.collection WHERE cause = 'abandoned'"), 2);
  EXPECT_EQ(run.figure("SELECT count(*) FROM gc.collection WHERE cause != 'abandoned'"),
            run.own_figures()["collections"]);
  // The program sleeps for 100 ms before its last collection.
  for (const std::string table : {"gc.collection", "gc.pause"}) {
    EXPECT_LE(run.figure("SELECT max(_time + _duration) FROM " + table + " WHERE _time < " +
                         std::to_string(resumed - 50e6)),
              resumed - 99e6);
  }
}

}  // namespace
}  // namespace telltale::test
