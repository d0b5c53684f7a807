// The probe for malloc.
#include <gmock/gmock.h>

#include "probes/recorded.hpp"
#include "support/require.hpp"

namespace telltale::test {
namespace {

using testing::HasSubstr;

TEST(MallocProbe, SeesEveryFunctionFromBeforeConstructorsToAfterDestructors) {
  const Recorded run = with_malloc("functions");
  const Json heap = run.heap();
  EXPECT_EQ(total_of(heap["sites"], "use_every_function (malloc_host.c:", "allocated", "objects"),
            9);
  EXPECT_EQ(total_of(heap["sites"], "use_every_function", "allocated", "bytes"), 9036);
  EXPECT_EQ(total_of(heap["sites"], "use_every_function", "at_end", "bytes"), 1008);
  EXPECT_EQ(total_of(heap["sites"], "allocate_early", "at_peak", "bytes"), 77777);
  EXPECT_EQ(total_of(heap["sites"], "allocate_early", "at_end", "bytes"), 0);
  EXPECT_EQ(heap["unknown_frees"], 0);
  EXPECT_EQ(run.gc()["allocated_bytes"], heap["allocated"]["bytes"]);
}

TEST(MallocProbe, OrdersBlocksThatPassBetweenThreads) {
  const Json heap = with_malloc("threads").heap();
  EXPECT_EQ(total_of(heap["sites"], "swap_blocks", "allocated", "objects"), 80000);
  EXPECT_EQ(total_of(heap["sites"], "swap_blocks", "at_end", "objects"), 64);
  EXPECT_EQ(heap["unknown_frees"], 0);
}

TEST(MallocProbe, SampledStacksFavourNeitherSmallBlocksNorLarge) {
  // About 1,900 samples for each site, so a tolerance of 15% is over six deviations.
  const Json sites = with_malloc("two-sites", "4K").heap()["sites"];
  EXPECT_NEAR(total_of(sites, "allocate_small", "allocated", "bytes"), 198'000 * 40, 1'200'000);
  EXPECT_NEAR(total_of(sites, "allocate_large", "allocated", "bytes"), 2'000 * 4000, 1'200'000);
  EXPECT_NEAR(total_of(sites, "allocate_small", "allocated", "objects"), 198'000, 30'000);
}

TEST(MallocProbe, AForkedChildsFreeOfItsParentsBlockIsCountedAsUnknown) {
  const Json child = with_malloc("fork").heap(1);
  EXPECT_EQ(child["unknown_frees"], 1);
  EXPECT_EQ(total_of(child["sites"], "allocate_large", "allocated", "bytes"), 4000);
}

TEST(MallocProbe, CopesWithAShellThatSkipsDestructorsAndAToolThatClosesStandardError) {
  const Recorded run({"--probe", "malloc"}, {"sh", "-c", "sort -n; true"}, {.input = "10\n9\n"});
  EXPECT_EQ(run.outcome.out, "9\n10\n");
  EXPECT_EQ(run.outcome.err, "");
  const Json summary = tool_json({"summary", "--json", run.path});
  EXPECT_EQ(summary["complete"], true);
  EXPECT_EQ(summary["lost"], 0);
  EXPECT_THAT(run.heap(0)["command"].get<std::string>(), testing::StartsWith("sort"));
  EXPECT_GT(run.heap(1)["allocated"]["objects"], 0);
}

TEST(MallocProbe, AFailedReallocAllocatesNothing) {
  const Json heap = with_malloc("failed-realloc").heap();
  EXPECT_EQ(total_of(heap["sites"], "main (", "allocated", "bytes"), 5000);
  EXPECT_EQ(heap["at_end"]["bytes"], 5000);
  EXPECT_EQ(heap["unknown_frees"], 0);
}

TEST(MallocProbe, OrdersReallocsAmongThreads) {
  const Json heap = with_malloc("realloc-threads").heap();
  EXPECT_EQ(total_of(heap["sites"], "grow_blocks", "allocated", "objects"), 80000);
  EXPECT_EQ(total_of(heap["sites"], "grow_blocks", "at_end", "objects"), 0);
  EXPECT_EQ(heap["unknown_frees"], 0);
}

TEST(MallocProbe, ASlowCallHasItsStack) {
  const Recorded run({"--probe", "malloc", "--slow-call", "1ms"},
                     {PROGRAMS "malloc_host", "slow-call"});
  EXPECT_EQ(run.figure("SELECT count(*) FROM gc.pause p JOIN gc.caller c ON c._time BETWEEN "
                       "p._time AND p._time + p._duration WHERE cause = 'malloc' AND "
                       "stack::TEXT LIKE '%allocate_after_frees (%'"),
            1);
}

TEST(MallocProbe, RecordsTheProgramsMappingsAndNotTheAllocators) {
  const Recorded run = with_malloc("mappings");
  const Json maps = query(run.path, "SELECT size, usable, stack[1] AS site FROM heap.map");
  ASSERT_EQ(maps.size(), 2) << maps;
  EXPECT_THAT(maps[0]["site"], HasSubstr("map_for_itself (malloc_host.c:"));
  EXPECT_EQ(maps[0]["size"], 1 << 20);
  EXPECT_EQ(maps[0]["usable"], true);
  EXPECT_EQ(maps[1]["usable"], false);
  EXPECT_EQ(run.figure("SELECT sum(size) FROM heap.remap"), 2 << 20);
  EXPECT_EQ(run.figure("SELECT sum(size) FROM heap.protect"), 1 << 16);
  EXPECT_EQ(run.figure("SELECT sum(size) FROM heap.unmap"), 4 << 20);
}

TEST(MallocProbe, OnlyThreadsThatWereNeitherJoinedNorDetachedKeepTheirStacks) {
  const Recorded run = with_malloc("thread-stacks");
  EXPECT_EQ(run.figure("SELECT (SELECT sum(size) FROM heap.map) - sum(size) FROM heap.unmap"),
            7 * (256 << 10));
  EXPECT_EQ(run.figure("SELECT count(*) FROM heap.map WHERE stack::TEXT NOT LIKE '%start_thread%'"),
            0);
}

TEST(MallocProbe, InARingTheGrowthOfASiteOutlivesTheWrap) {
  const Recorded run({"--probe", "malloc", "--mode", "ring", "--buffer", "1M"},
                     {PROGRAMS "malloc_host", "leak"});
  const double leaked = 6000 * 4000;
  ASSERT_LT(run.figure("SELECT count(*) FROM heap.alloc"), 6000 * 101 / 4);
  const Json rounds = query(run.path,
                            "SELECT DISTINCT _time, size FROM heap.held WHERE stack[1] LIKE "
                            "'forget_block %' ORDER BY _time");
  ASSERT_GE(rounds.size(), 8) << rounds;
  EXPECT_LT(rounds.front()["size"], leaked / 3);
  EXPECT_GT(rounds.back()["size"], leaked * 2 / 3);
  EXPECT_LT(rounds.back()["size"], leaked * 1.25);
}

TEST(MallocProbe, SaysSoIfTheProgramHasAMallocOfItsOwn) {
  const Recorded run({"--probe", "malloc"}, {PROGRAMS "own_malloc_host"});
  EXPECT_THAT(run.outcome.err, HasSubstr("the malloc probe never attached"));
  EXPECT_THAT(tool_output({"summary", "--json", run.path}), HasSubstr("heap.map"));
}

TEST(MallocProbe, AProgramsOwnOperatorsAreNotCountedTwice) {
  const Json heap =
      Recorded({"--probe", "malloc", "--stacks", "all"}, {PROGRAMS "own_new_host"}).heap();
  EXPECT_EQ(total_of(heap["sites"], "main (", "allocated", "objects"), 2);
  EXPECT_EQ(total_of(heap["sites"], "main (", "at_end", "objects"), 0);
  EXPECT_EQ(heap["unknown_frees"], 0);
}

/// The program prints how many blocks and bytes each of its functions asked for, and kept.
void expect_agreement(const std::string& allocator, const Words& command) {
  SCOPED_TRACE(allocator);
  const Recorded run({"--probe", "malloc", "--stacks", "all"}, command);
  const Json heap = run.heap();
  const Json own = run.own_figures();
  EXPECT_EQ(own.size(), allocator == "glibc" ? 1 : 2);
  for (const auto& [site, figures] : own.items()) {
    EXPECT_EQ(total_of(heap["sites"], site, "allocated", "objects"), figures["objects"]) << site;
    EXPECT_EQ(total_of(heap["sites"], site, "allocated", "bytes"), figures["bytes"]) << site;
    EXPECT_EQ(total_of(heap["sites"], site, "at_end", "bytes"), figures["kept"]) << site;
  }
  EXPECT_EQ(heap["unknown_frees"], 0);
  EXPECT_EQ(tool_json({"summary", "--json", run.path})["types"].value("heap.map", 0), 0);
}

TEST(MallocProbe, CountsEveryOperatorAndEntryPointOnceOnEachAllocator) {
  for (const std::string allocator : {"glibc", "jemalloc", "tcmalloc", "mimalloc"}) {
    expect_agreement(allocator, {PROGRAMS "new_host_" + allocator});
  }
}

TEST(MallocProbe, FindsTheOperatorsAndEntryPointsThatAPlugInBringsToAProgramInC) {
  // jemalloc has too much thread-local data for dlopen.
  for (const std::string allocator : {"glibc", "tcmalloc", "mimalloc"}) {
    expect_agreement(allocator,
                     {PROGRAMS "loader", PROGRAMS "libnew_plugin_" + allocator + ".so", "unloads"});
  }
}

TEST(MallocProbe, DoesNotRunAPlugInsConstructorsEarlyWhenItLooksForTheOperators) {
  const Workshop shop;
  shop.folder.write("base.cpp", "int* ready = new int(1);");
  shop.folder.write("top.cpp", R"(extern int* ready;
      static bool in_order = ready != nullptr;
      int main() { return in_order ? 0 : 1; })");
  shop.build({"g++", "-shared", "-fPIC", "base.cpp", "-o", "libbase.so"});
  shop.build({"g++", "-shared", "-fPIC", "top.cpp", "./libbase.so", "-o", "libtop.so"});
  const Json sites = shop.record({PROGRAMS "loader", "./libtop.so"}).heap()["sites"];
  EXPECT_EQ(total_of(sites, "libbase.so", "allocated", "bytes"), sizeof(int));
}

TEST(MallocProbe, ServesAProgramThatFindsItsSdallocxAndHasNoJemalloc) {
  const Json heap = with_malloc("weak").heap();
  EXPECT_EQ(total_of(heap["sites"], "main (", "allocated", "bytes"), 100);
  EXPECT_EQ(total_of(heap["sites"], "main (", "at_end", "bytes"), 0);
}

}  // namespace
}  // namespace telltale::test
