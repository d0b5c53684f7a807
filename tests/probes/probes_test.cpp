// Real programs, recorded by the tool and checked against what they say of themselves.
#include <gmock/gmock.h>

#include "support/tool.hpp"

namespace telltale::test {
namespace {

using testing::Contains;
using testing::HasSubstr;
using testing::Not;
using Words = std::vector<std::string>;

class Recorded {
 public:
  Recorded(Words options, const Words& command, const RunOptions& how = {}) {
    options.insert(options.begin(), {"record", "-q", "--no-watch", "-o", path});
    options.emplace_back("--");
    options.insert(options.end(), command.begin(), command.end());
    outcome = run_tool(options, how);
    EXPECT_EQ(outcome.status, 0) << outcome;
  }

  [[nodiscard]] Json own_figures() const { return Json::parse(outcome.out); }
  [[nodiscard]] Json gc() const { return tool_json({"gc", "--json", path}); }
  [[nodiscard]] Json heap(std::size_t process = 0) const {
    return tool_json({"heap", "--json", "--top", "100", path})["processes"].at(process);
  }

  /// Null if there is none of this kind.
  [[nodiscard]] Json finding(const std::string& kind) const {
    const Json report = gc();
    for (const Json& found : report["findings"]) {
      if (found["kind"] == kind) return found;
    }
    return nullptr;
  }

  const TempFolder folder;
  const std::string path = folder / "run.tell";
  Outcome outcome;
};

/// The sum of one figure over the sites or types whose names contain `name`.
double total_of(const Json& groups, const std::string& name, const char* moment,
                const char* figure) {
  double total = 0;
  for (const Json& group : groups) {
    if (group["name"].get<std::string>().find(name) != std::string::npos)
      total += group[moment][figure].get<double>();
  }
  return total;
}

Recorded boehm(const char* mode) { return {{"--probe", "boehm"}, {PROGRAMS "boehm_host", mode}}; }

TEST(BoehmProbe, AgreesWithTheCollectorAndTheProgramsOwnCallbackStillRuns) {
  for (const char* mode : {"churn", "incremental"}) {
    SCOPED_TRACE(mode);
    const Recorded run = boehm(mode);
    const Json own = run.own_figures();
    const Json report = run.gc();
    EXPECT_EQ(run.outcome.err, "");
    EXPECT_GT(own["collections"], 10);
    EXPECT_EQ(report["collections"], own["collections"]);
    EXPECT_EQ(report["pauses"]["count"], own["world_stops"]);
    EXPECT_EQ(report["allocated_bytes"], own["allocated"]);
    EXPECT_EQ(own["own_callback"], 1);
    EXPECT_EQ(report["longest"][0]["phases"][0]["name"], "mark");
    EXPECT_GT(report["processes"][0]["collections"].back()["heap_after"]["used_bytes"], 20000 * 56);
  }
}

TEST(BoehmProbe, FindsALibgcThatIsLoadedLateAndPrivately) {
  const Recorded run({"--probe", "boehm"}, {PROGRAMS "loader", PROGRAMS "libboehm_plugin.so"});
  EXPECT_EQ(run.gc()["collections"], run.own_figures()["collections"]);
  EXPECT_EQ(run.gc()["pauses"]["count"], run.own_figures()["world_stops"]);
}

TEST(BoehmProbe, AgreesWithGuile) {
  if (!on_path("guile-3.0")) GTEST_SKIP() << "Guile is not installed";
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
  if (!on_path("w3m")) GTEST_SKIP() << "w3m is not installed";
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

Recorded with_malloc(const char* mode, const char* stacks = "all") {
  return {{"--probe", "malloc", "--stacks", stacks}, {PROGRAMS "malloc_host", mode}};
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

/// Prints the cycles that its own finalizer saw, and the bytes that Lua counted for `kept`.
constexpr const char* lua_script = R"(
local cycles, counter = 0, {}
counter.__gc = function() cycles = cycles + 1 setmetatable({}, counter) end
collectgarbage("incremental")
setmetatable({}, counter)
local kept = {}
for i = 1, 3000 do kept[i] = false end
collectgarbage()
collectgarbage("stop")
local before = collectgarbage("count")
for i = 1, 3000 do
  kept[i] = {i}
end
local grown = (collectgarbage("count") - before) * 1024
collectgarbage("restart")
local function deep(n) return n == 0 and 0 or 1 + deep(n - 1) end
local words = coroutine.wrap(function()
  for i = 1, 30000 do coroutine.yield(("x"):rep(50) .. i) end
  return deep(5000)
end)
for _ = 0, 30000 do words() end
collectgarbage()
collectgarbage("stop")
io.write("[", cycles, ",", grown, ",")
io.write(collectgarbage("count") * 1024, "]")
)";

TEST(LuaProbe, AgreesWithLuaAndNamesLines) {
  if (!on_path("lua5.4")) GTEST_SKIP() << "Lua is not installed";
  const TempFolder folder;
  const Recorded run({"--probe", "lua", "--stacks", "all"},
                     {"lua5.4", folder.write("work.lua", lua_script)});
  const Json own = run.own_figures();
  const Json heap = run.heap();
  EXPECT_EQ(total_of(heap["sites"], "work.lua:12", "allocated", "bytes"), own[1]);
  EXPECT_GE(total_of(heap["sites"], "work.lua:18", "allocated", "objects"), 60000);
  EXPECT_GE(total_of(heap["types"], "string", "allocated", "objects"), 60000);
  EXPECT_EQ(total_of(heap["types"], "thread", "allocated", "objects"), 1);
  EXPECT_EQ(heap["at_end"]["bytes"], 0);
  const Json last =
      query(run.path, "SELECT used FROM gc.heap WHERE used > 0 ORDER BY _time DESC LIMIT 1");
  EXPECT_NEAR(last[0]["used"].get<double>(), own[2].get<double>(), 1000);

  const Json report = run.gc();
  EXPECT_GT(own[0], 5);
  // The script's counter misses what the interpreter collects while it loads the script.
  EXPECT_NEAR(report["collections"].get<double>(), own[0].get<double>() + 1, 1);
  EXPECT_GT(report["pauses"]["count"], 0);
  EXPECT_EQ(report["pauses"]["estimated"], report["pauses"]["count"]);
}

TEST(LuaProbe, AHostThatIsRelinkedGetsExactPauses) {
  const TempFolder folder;
  const Recorded run({}, {PROGRAMS "lua_host", folder.write("work.lua", lua_script)});
  EXPECT_EQ(
      query(run.path,
            "SELECT count(*) AS n FROM pauses WHERE cause = 'full' AND NOT estimated")[0]["n"],
      2);
  EXPECT_GT(
      query(run.path,
            "SELECT count(*) AS n FROM pauses WHERE cause = 'step' AND NOT estimated")[0]["n"],
      5);
  EXPECT_EQ(run.gc()["pauses"]["estimated"], 0);
}

TEST(LuaProbe, TheUsersOwnInitialisationStillRuns) {
  if (!on_path("lua5.4")) GTEST_SKIP() << "Lua is not installed";
  const TempFolder folder;
  for (const std::string& init :
       {std::string("x = 7"), "@" + folder.write("it's init.lua", "x = 7")}) {
    const Recorded run({"--probe", "lua"}, {"lua5.4", "-e", "print(x)"},
                       {.environment = {{"LUA_INIT", init}}});
    EXPECT_EQ(run.outcome.out, "7\n");
    EXPECT_EQ(run.outcome.err, "");
  }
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

TEST(Probes, NeedOnlyLibcAndExportNothingOfTheRecorder) {
  for (const std::string name : {"boehm", "lua", "malloc"}) {
    const std::string tables =
        run({"readelf", "-W", "--dynamic", "--dyn-syms", PROBES + name + ".so"}).out;
    EXPECT_THAT(tables, HasSubstr("NODELETE")) << name;
    for (const char* unwanted : {"libstdc++", "libm.so", "libgc", "liblua", " telltale_"}) {
      EXPECT_THAT(tables, Not(HasSubstr(unwanted))) << name;
    }
  }
}

std::map<std::string, Json> stacks_by_place(const std::string& trace) {
  std::map<std::string, Json> stacks;
  for (const Json& row : query(trace, "SELECT * FROM test.seen")) stacks[row["place"]] = row;
  return stacks;
}

TEST(Stacks, EqualThoseOfGlibcsUnwinderAndAreNamed) {
  const Recorded run({}, {PROGRAMS "stack_host", PROGRAMS "libplugin1.so"});
  auto stacks = stacks_by_place(run.path);
  ASSERT_GE(stacks.size(), 8);
  for (const auto& [place, row] : stacks) {
    const Words captured = row["captured"];
    Words expected = row["expected"];
    if (place.starts_with("cut short")) expected.resize(std::max<std::size_t>(3, captured.size()));
    EXPECT_EQ(captured, expected) << place;
  }
  const Words inlined = stacks["inlined"]["captured"];
  EXPECT_THAT(inlined.at(0), testing::MatchesRegex("inlined_caller \\(stack_host.cpp:[0-9]+\\)"));
  EXPECT_THAT(inlined.at(1), testing::MatchesRegex("outer_function \\(stack_host.cpp:[0-9]+\\)"));
  EXPECT_THAT(inlined.at(2), testing::StartsWith("main ("));
  EXPECT_EQ(stacks["plugin"]["captured"][0], "plugin_calls_back (plugin.c:2)");
  EXPECT_THAT(tool_output({"print", run.path}), HasSubstr("\"plugin_calls_back (plugin.c:2)\""));
}

TEST(Stacks, AreNamedOnlyFromTheBuildThatWasRecorded) {
  const TempFolder folder;
  const std::string plugin = folder.write("libp.so", read_file(PROGRAMS "libplugin1.so"));
  const Recorded run({}, {PROGRAMS "stack_host", "./libp.so"}, {.folder = folder.path()});
  EXPECT_THAT(tool_output({"print", run.path}), HasSubstr("plugin_calls_back"));

  folder.write("kept/libp.so", read_file(plugin));
  write_file(plugin, read_file(PROGRAMS "libplugin2.so"));
  EXPECT_THAT(tool_output({"print", run.path}),
              testing::AllOf(HasSubstr("libp.so+0x"), Not(HasSubstr("plugin_calls_back"))));
  EXPECT_THAT(
      tool_output({"print", run.path}, {.environment = {{"TELLTALE_DEBUG_PATH", folder / "kept"}}}),
      HasSubstr("plugin_calls_back"));
}

}  // namespace
}  // namespace telltale::test
