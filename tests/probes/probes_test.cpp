// What the reports find in real programs under a probe, and what all probes have in common.
#include <gmock/gmock.h>

#include "probes/recorded.hpp"

namespace telltale::test {
namespace {

using testing::Contains;
using testing::HasSubstr;
using testing::Not;
TEST(RealFindings, AThreadThatBlocksTheSuspendSignalIsNamed) {
  const Json late = boehm("late-thread").finding("straggler");
  ASSERT_FALSE(late.is_null());
  EXPECT_EQ(late["evidence"]["thread"], "worker");
  // On a busy machine even a willing thread can be a little late.
  const Json prompt = boehm("prompt-thread").finding("straggler");
  EXPECT_TRUE(prompt.is_null() ||
              prompt["evidence"]["latest_ns"] < late["evidence"]["latest_ns"].get<double>() / 2);
}

TEST(RealFindings, SlowFinalizers) {
  const Json slow = boehm("slow-finalizers").finding("long_finalizers");
  ASSERT_FALSE(slow.is_null());
  EXPECT_GT(slow["evidence"]["total_ns"], 50'000'000);
  const Recorded quick = boehm("quick-finalizers");
  EXPECT_GT(quick.gc()["processes"][0]["finalizers"]["count"], 0);
  EXPECT_EQ(quick.finding("long_finalizers"), nullptr);
}

TEST(RealFindings, ALeakAndNeedlessCollections) {
  EXPECT_NE(boehm("leak").finding("heap_growth"), nullptr);
  EXPECT_NE(boehm("needless").finding("low_yield"), nullptr);
  const Recorded healthy = boehm("churn");
  EXPECT_EQ(healthy.finding("heap_growth"), nullptr);
  EXPECT_EQ(healthy.finding("low_yield"), nullptr);
}

TEST(RealFindings, ANurseryTooSmallForItsObjects) {
  const Recorded small({}, {PROGRAMS "toy_collector", "1000", "0"});
  EXPECT_EQ(small.gc()["collections"], small.own_figures()["collections"]);
  EXPECT_EQ(small.gc()["allocated_bytes"], 200'000 * 64);
  EXPECT_NE(small.finding("premature_promotion"), nullptr);
  const Recorded large({}, {PROGRAMS "toy_collector", "10000", "0"});
  EXPECT_EQ(large.finding("premature_promotion"), nullptr);
  EXPECT_EQ(large.finding("recorder_stalls"), nullptr);
}

TEST(RealFindings, ARingTooSmallForItsEvents) {
  // With one processor, the drain cannot run while the program does.
  const Recorded run({"--buffer", "256K"}, {"sh", "-c",
                                            "exec taskset -c $(awk '/^Cpus_allowed_list/ {print $2 "
                                            "+ 0}' /proc/self/status) \"$0\" 10000 20",
                                            PROGRAMS "toy_collector"});
  EXPECT_NE(run.finding("recorder_stalls"), nullptr);
}

TEST(RealFindings, FragmentationIsNotCalledALeak) {
  const Recorded sparse = with_malloc("fragment", "none");
  const Json found = sparse.finding("fragmentation");
  ASSERT_FALSE(found.is_null());
  EXPECT_LT(found["evidence"]["live_bytes"], 1 << 20);
  EXPECT_GT(found["evidence"]["resident_bytes"], 40'000'000);
  EXPECT_EQ(sparse.finding("heap_growth"), nullptr);
  // Some call has to merge all those free blocks.
  EXPECT_THAT(query(sparse.path,
                    "SELECT DISTINCT cause IN ('malloc', 'free') AS merged FROM pauses WHERE "
                    "_duration > 1e6"),
              Contains(Json{{"merged", true}}));
  EXPECT_EQ(with_malloc("dense", "none").finding("fragmentation"), nullptr);
}

TEST(Probes, EachWarnsIfItNeverAttached) {
  const Recorded run({"--probe", "boehm", "--probe", "lua", "--probe", "malloc"},
                     {PROGRAMS "malloc_host"});
  EXPECT_THAT(run.outcome.err, HasSubstr("the boehm probe never attached"));
  EXPECT_THAT(run.outcome.err, HasSubstr("the lua probe never attached"));
  EXPECT_THAT(run.outcome.err, Not(HasSubstr("the malloc probe")));
  EXPECT_THAT(Recorded({"--probe", "malloc"}, {"/sbin/ldconfig", "--version"}).outcome.err,
              HasSubstr("the malloc probe never attached"));
}

TEST(Probes, NeedOnlyLibcAndTheOneRecorder) {
  for (const std::string name : {"boehm", "java", "lua", "malloc", "node", "python", "ruby"}) {
    const std::string tables =
        run({"readelf", "-W", "--dynamic", "--dyn-syms", PROBES + name + ".so"}).out;
    EXPECT_THAT(tables, HasSubstr("NODELETE")) << name;
    EXPECT_THAT(tables, HasSubstr("[libtelltale.so.0]")) << name;
    EXPECT_THAT(tables, Not(testing::ContainsRegex("[0-9] telltale_"))) << name;
    for (const char* unwanted : {"libstdc++", "libm.so", "libgc", "liblua"}) {
      EXPECT_THAT(tables, Not(HasSubstr(unwanted))) << name;
    }
  }
}

}  // namespace
}  // namespace telltale::test
