// Real programs that record: the example Lisp, whose collector is an independent judge of what is
// alive, and threads that share objects.
#include <gtest/gtest.h>

#include <array>
#include <mutex>
#include <thread>

#include "analysis/lifetimes/heap_trace.hpp"
#include "analysis/lifetimes/report.hpp"
#include "support/tool.hpp"
#include "telltale/heap.hpp"
#include "telltale/telltale.hpp"

namespace telltale::lifetimes::testing {
namespace {

class Lisp : public ::testing::Test {
 protected:
  std::string run_lisp(const char* lisp, const std::string& program, const char* granularity,
                       const char* size) {
    const std::string source = test::source_path("examples/lisp/programs/" + program + ".lisp");
    const test::Outcome outcome = test::run({lisp, "-n", "8192", "-g", granularity, source, size},
                                            {.environment = {{"TELLTALE_FILE", path}}});
    EXPECT_EQ(outcome.status, 0) << outcome;
    return outcome.out;
  }

  /// A survivor that Merlin calls dead is counted as kept; a victim that it calls alive, as a
  /// fault.
  void expect_the_collector_to_agree(const std::string& program, const char* granularity,
                                     const char* size) {
    const std::string output = run_lisp(LISP, program, granularity, size);
    EXPECT_EQ(output, run_lisp(LISP_UNTRACED, program, granularity, size));
    const test::Json report = test::tool_json({"lifetimes", "--json", "--verify", path});
    EXPECT_EQ(report["basis"], "granular");
    EXPECT_EQ(report["doubts"], test::Json::array());
    EXPECT_GT(report["complete_collections"], 2);
    EXPECT_EQ(report["kept_by_complete_collections"], 0);
    EXPECT_EQ(report["unreclaimed"]["objects"], 0);

    // Each program ends by printing how many objects survive a full collection. Two of those are
    // pairs of that last form, and are gone at exit.
    const std::size_t last_line = output.rfind('\n', output.size() - 2) + 1;
    EXPECT_EQ(report["survivors"]["objects"], std::stoul(output.substr(last_line)) - 2);
  }

  test::TempFolder folder;
  std::string path = folder / "lisp.tell";
};

TEST_F(Lisp, AgreesWithMerlinOnTrees) { expect_the_collector_to_agree("trees", "4096", "8"); }
TEST_F(Lisp, AgreesWithMerlinOnACache) { expect_the_collector_to_agree("cache", "1024", "900"); }
TEST_F(Lisp, AgreesWithMerlinOnCyclesAtEveryAllocation) {
  expect_the_collector_to_agree("cycles", "0", "90");
}

TEST_F(Lisp, TheLeakIsTracedToItsGlobal) {
  run_lisp(LISP, "cache", "4096", "3000");
  const test::Json report = test::tool_json({"lifetimes", "--json", path});
  EXPECT_EQ(report["pretenure"].at(0)["name"], "cache.lisp:12");
  const test::Json first = test::query(
      path, "SELECT min(id) AS id FROM objects WHERE site = 'cache.lisp:12' AND died IS NULL");
  const std::string why = test::tool_output({"lifetimes", "--why", first[0]["id"].dump(), path});
  EXPECT_NE(why.find("static cache"), std::string::npos) << why;
}

TEST_F(Lisp, TheLargestRetainerHasANamedPath) {
  run_lisp(LISP, "cache", "4096", "3000");
  const test::Json report = test::tool_json({"retainers", "--json", path});
  EXPECT_EQ(report["retainers"].at(0)["path"], "cache");
  EXPECT_EQ(report["objects"],
            test::tool_json({"lifetimes", "--json", path})["survivors"]["objects"]);
  const test::Json top =
      test::query(path, "SELECT sum(retained) AS bytes FROM retained WHERE dominator IS NULL");
  EXPECT_EQ(top[0]["bytes"], report["bytes"]);
  EXPECT_GT(
      test::query(path, R"(SELECT count(*) AS n FROM "references" WHERE name = 'cdr')")[0]["n"],
      1000);
  const std::string why = test::tool_output({"lifetimes", "--why", "site:cache.lisp:12", path});
  EXPECT_NE(why.find("cache"), std::string::npos) << why;
}

TEST_F(Lisp, ARingThatHoldsASnapshotGivesTheSurvivorsOfTheWholeRun) {
  run_lisp(LISP, "cache", "4096", "30000");
  const test::Json whole = test::tool_json({"lifetimes", "--json", path})["survivors"];
  const std::string ring = folder / "ring.tell";
  test::tool_output({"record", "-q", "--no-watch", "--mode", "ring", "--buffer", "8M", "-o", ring,
                     "--", LISP, test::source_path("examples/lisp/programs/cache.lisp"), "30000"});
  const test::Json kept = test::tool_json({"lifetimes", "--json", ring});
  EXPECT_LT(test::query(ring, R"(SELECT count(*) AS n FROM "heap.alloc")")[0]["n"],
            test::query(path, R"(SELECT count(*) AS n FROM "heap.alloc")")[0]["n"]);
  EXPECT_EQ(kept["survivors"], whole);
}

TEST_F(Lisp, OneTracePredictsItsCollectorAtOtherNurserySizes) {
  for (const auto& [program, size] : {std::pair{"cache", "3000"}, {"trees", "12"}}) {
    run_lisp(LISP, program, "0", size);
    const std::string source =
        test::source_path(std::string("examples/lisp/programs/") + program + ".lisp");
    for (const char* nursery : {"16384", "32768", "65536"}) {
      SCOPED_TRACE(std::string(program) + " " + nursery);
      const std::string real = folder / (std::string(program) + nursery + ".tell");
      test::run({LISP, "-n", nursery, source, size}, {.environment = {{"TELLTALE_FILE", real}}});
      const test::Json measured = test::query(
          real, R"(SELECT count(*) AS collections, sum(promoted) AS promoted FROM "gc.collection"
                   WHERE cause LIKE '% full')")[0];
      const test::Json predicted =
          test::tool_json({"simulate", "--json", "--nursery", nursery, path})["runs"].at(0);
      const auto collections = measured["collections"].get<double>();
      const auto promoted = measured["promoted"].get<double>();
      EXPECT_NEAR(predicted["collections"].get<double>(), collections, collections * 0.02);
      EXPECT_NEAR(predicted["promoted_bytes"].get<double>(), promoted, promoted * 0.02);
    }
  }
}

TEST(Threads, ThatSyncAroundTheirLockLoseNoObjectEarlyOrLate) {
  constexpr std::size_t rounds = 20'000;
  const test::TempFolder folder;
  const std::string path = folder / "threads.tell";
  std::array<std::vector<std::uint64_t>, 3> memory;
  std::uint64_t tickets = 0;
  std::mutex mutex;
  const void* shared = nullptr;
  // Each thread takes the shared object, leaves one of its own, and then uses what it took.
  const auto work = [&](std::vector<std::uint64_t>& objects) {
    objects.resize(rounds);
    for (const std::uint64_t& object : objects) {
      heap::alloc(&object, sizeof object);
      std::unique_lock lock(mutex);
      heap::sync(tickets);
      const void* taken = std::exchange(shared, &object);
      heap::root_add(taken);
      heap::store_static(0, &object);
      heap::sync(tickets);
      lock.unlock();
      heap::use(taken);
      heap::root_remove(taken);
      if ((&object - objects.data()) % 200 == 0) std::this_thread::yield();
    }
  };
  {
    const Recording recording({.file = path.c_str()});
    ASSERT_EQ(recording.error(), 0);
    std::vector<std::jthread> threads;
    threads.reserve(memory.size());
    for (auto& objects : memory) threads.emplace_back(work, std::ref(objects));
  }
  const Replay replay(path);
  EXPECT_EQ(replay.objects.size(), memory.size() * rounds);
  EXPECT_EQ(std::ranges::count(replay.deaths(), -1), 1);
  EXPECT_EQ(doubts_about(replay.survey, replay.findings), std::vector<std::string>{});
}

}  // namespace
}  // namespace telltale::lifetimes::testing
