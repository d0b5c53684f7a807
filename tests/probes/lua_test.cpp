// The probe for Lua.
#include <gmock/gmock.h>

#include "probes/recorded.hpp"
#include "support/require.hpp"

namespace telltale::test {
namespace {

using testing::HasSubstr;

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

TEST(LuaProbe, ALeakIsReportedWithItsPathAndLuasOwnSize) {
  TELLTALE_REQUIRE_PROGRAM("lua5.4");
  const Recorded run({"--probe", "lua"}, {"lua5.4", "-e", R"(
Bus = { listeners = { shutdown = { {} } } }
local cache = setmetatable({}, { __mode = "k" })
Bus.cache = cache
collectgarbage()
local before = collectgarbage("count")
for i = 1, 4096 do Bus.listeners.shutdown[1][i] = { id = i, page = ("x"):rep(500) .. i } end
collectgarbage()
io.write((collectgarbage("count") - before) * 1024)
collectgarbage("stop")
for i = 1, 100 do cache[{}] = ("y"):rep(100000) .. i end
)"});
  const Json report = tool_json({"retainers", "--json", run.path});
  const double grown = run.own_figures();
  EXPECT_EQ(report["retainers"].at(0)["path"], "Bus.listeners.shutdown[1]");
  EXPECT_NEAR(report["retainers"].at(0)["retained"].get<double>(), grown, 0.03 * grown);
  EXPECT_LT(report["bytes"].get<double>(), 1.1 * grown) << "values under dead keys are not held";
}

TEST(LuaProbe, AgreesWithLuaAndNamesLines) {
  TELLTALE_REQUIRE_PROGRAM("lua5.4");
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
  EXPECT_LT(report["pauses"]["estimated"], report["pauses"]["count"].get<int>() / 10);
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
  TELLTALE_REQUIRE_PROGRAM("lua5.4");
  const TempFolder folder;
  for (const std::string& init :
       {std::string("x = 7"), "@" + folder.write("it's init.lua", "x = 7")}) {
    const Recorded run({"--probe", "lua"}, {"lua5.4", "-e", "print(x)"},
                       {.environment = {{"LUA_INIT", init}}});
    EXPECT_EQ(run.outcome.out, "7\n");
    EXPECT_EQ(run.outcome.err, "");
  }
}

Recorded lua(const std::string& script, Words options = {}) {
  options.insert(options.end(), {"--probe", "lua"});
  return {options, {"lua5.4", "-e", script}};
}

/// Marks one large table in steps that free nothing. Prints the CPU time of the longest statement.
constexpr const char* marking_script = R"(
collectgarbage("incremental")
collectgarbage("stop")
local live, one = {}, {}
for i = 1, 2000000 do live[i] = one end
collectgarbage()
collectgarbage("restart")
local longest, padding = 0, ("x"):rep(20000)
for i = 1, 5000 do
  local before = os.clock()
  local _ = padding .. i
  longest = math.max(longest, os.clock() - before)
end
io.write(longest * 1e9)
)";

TEST(LuaProbe, MarkingIsTimed) {
  TELLTALE_REQUIRE_PROGRAM("lua5.4");
  const Recorded run = lua(marking_script);
  const double own = run.own_figures();
  EXPECT_GT(own, 500'000);
  EXPECT_GE(
      run.figure("SELECT max(_duration) FROM gc.pause WHERE cause = 'step' AND NOT estimated"),
      0.7 * own);
  EXPECT_GT(run.figure("SELECT count(*) FROM gc.caller WHERE stack[1] LIKE '%:11'"), 0);
  EXPECT_GT(run.figure("SELECT count(*) FROM gc.phase WHERE name = 'mark'"), 0);
}

TEST(LuaProbe, WithoutItsHookPausesAreSaidToBeLowerBounds) {
  TELLTALE_REQUIRE_PROGRAM("lua5.4");
  const Recorded run = lua(marking_script, {"--stacks", "none"});
  EXPECT_EQ(run.figure("SELECT count(*) FROM gc.pause WHERE NOT estimated"), 0);
  EXPECT_THAT(tool_output({"gc", "--json", run.path}), HasSubstr("only its sweeping"));
}

TEST(LuaProbe, WaitingInACFunctionIsNoPause) {
  TELLTALE_REQUIRE_PROGRAM("lua5.4");
  // The table's growth leaves a step due, which os.execute takes when it pushes its results.
  const Recorded run = lua(R"(local list, exit = {}, "exit"
                              for i = 1, 100000 do list[i] = i end
                              os.execute("sleep 1"))");
  EXPECT_GT(run.figure("SELECT count(*) FROM gc.collection"), 0);
  EXPECT_LT(run.figure("SELECT max(_duration) FROM gc.pause"), 900e6);
}

TEST(LuaProbe, TellsMinorCollectionsFromMajorOnes) {
  TELLTALE_REQUIRE_PROGRAM("lua5.4");
  const Recorded young = lua(R"(local old = {}
                                collectgarbage("stop")
                                for i = 1, 10000 do old[i] = {} end
                                collectgarbage()
                                collectgarbage("generational")
                                collectgarbage("restart")
                                for i = 1, 100000 do local _ = {} end)");
  EXPECT_GT(young.figure("SELECT count(*) FROM gc.collection WHERE generation = 0"), 10);
  EXPECT_EQ(young.figure("SELECT count(*) FROM gc.collection WHERE cause = 'major'"), 0);
  EXPECT_EQ(young.figure("SELECT count(*) FROM gc.collection WHERE cause = 'full'"), 1);
  const Recorded old = lua(R"(collectgarbage("generational")
                              local old = {}
                              for i = 1, 100000 do old[i] = {} end)");
  EXPECT_GT(old.figure("SELECT count(*) FROM gc.pause WHERE cause = 'major'"), 3);
  // Each major collection here leaves exactly what the one before did.
  const Recorded steady = lua(R"(collectgarbage("generational")
                                 local old = {}
                                 for i = 1, 400000 do old[i % 10000] = {} end)");
  EXPECT_GT(steady.figure("SELECT count(*) FROM gc.collection WHERE cause = 'major'"), 20);
}

TEST(LuaProbe, HeapSizesAreRightUpToOsExit) {
  TELLTALE_REQUIRE_PROGRAM("lua5.4");
  const Recorded run = lua(R"(collectgarbage("stop")
                              for i = 1, 50000 do local _ = {i} end
                              io.write(collectgarbage("count") * 1024)
                              os.exit(0))");
  EXPECT_NEAR(run.figure("SELECT max(used) FROM gc.heap"), run.own_figures().get<double>(), 1000);
}

TEST(LuaProbe, StatesOnOtherThreadsMayBorrowTheAllocatorAndOutliveItsOwner) {
  const Recorded run({"--stacks", "all"}, {PROGRAMS "lua_threads_host"});
  const Json heap = run.heap();
  EXPECT_GE(total_of(heap["types"], "table", "allocated", "objects"), 3 * 5000);
  EXPECT_GE(total_of(heap["sites"], "[another thread]", "allocated", "objects"), 2 * 5000);
  EXPECT_EQ(heap["at_end"]["bytes"], 0);
}

}  // namespace
}  // namespace telltale::test
