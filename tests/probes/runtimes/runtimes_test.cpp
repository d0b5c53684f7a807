// Each runtime's probe, against what that runtime says of itself.
#include <gmock/gmock.h>

#include <sstream>

#include "control/record/go_lines.hpp"
#include "control/record/runtimes.hpp"
#include "support/require.hpp"
#include "support/tool.hpp"

namespace telltale::test {
namespace {

using testing::HasSubstr;
using testing::Not;
using Words = std::vector<std::string>;

constexpr const char* python = "/usr/bin/python3";

std::string program(const std::string& name) {
  return source_path("tests/probes/runtimes/programs/" + name);
}

class RuntimeProbe : public testing::Test {
 protected:
  Outcome record(Words options, const Words& command,
                 const std::map<std::string, std::string>& variables = {}, int status = 0) {
    options.insert(options.begin(), {INSTALLED_TOOL, "record", "-q", "-o", path});
    options.emplace_back("--");
    options.insert(options.end(), command.begin(), command.end());
    Outcome outcome = run(options, {.environment = variables, .folder = folder.path()});
    EXPECT_EQ(outcome.status, status) << outcome;
    return outcome;
  }
  [[nodiscard]] double figure(const std::string& sql) const {
    const Json value = query(path, sql).at(0).front();
    return value.is_null() ? 0 : value.get<double>();
  }
  [[nodiscard]] Json gc() const { return tool_json({"gc", "--json", path}); }
  [[nodiscard]] Json explanation() const { return tool_json({"explain", "--json", path}); }
  [[nodiscard]] Json slow_span() const {
    const Json explained = explanation();
    for (const Json& finding : explained["findings"]) {
      if (finding["kind"] == "slow_span") return finding;
    }
    ADD_FAILURE() << explained["findings"];
    return {{"text", ""}};
  }

  const TempFolder folder;
  const std::string path = folder / "run.tell";
};

TEST_F(RuntimeProbe, PythonAgreesWithItsOwnCountsEvenWhenKilledInRingMode) {
  const Json own =
      Json::parse(record({"--mode", "ring"}, {python, program("churn.py"), "kill"}, {}, 137).out);
  EXPECT_EQ(figure("SELECT count(*) FROM gc.collection WHERE generation = -1"), own["counts"][2]);
  // A few young collections come before any sitecustomize.
  const double counted = own["counts"][0].get<double>() + own["counts"][1].get<double>();
  EXPECT_NEAR(figure("SELECT count(*) FROM gc.collection WHERE generation >= 0"), counted - 10, 10);
  const double paused =
      figure("SELECT sum(_duration) FROM (FROM gc.pause ORDER BY _time DESC LIMIT " +
             own["timed"].dump() + ")");
  EXPECT_LE(paused, own["paused"].get<double>());
  EXPECT_GT(paused, 0.7 * own["paused"].get<double>());
  EXPECT_GT(
      figure(
          "SELECT count(*) FROM gc.caller WHERE stack::text LIKE '%build_index (%churn.py:10)%'"),
      500);
}

TEST_F(RuntimeProbe, PythonKeepsItsOwnCustomisingPathAndVirtualEnvironment) {
  ASSERT_EQ(run({python, "-m", "venv", "--without-pip", folder / "venv"}).status, 0);
  std::filesystem::create_directory(folder / "own");
  (void)folder.write("own/sitecustomize.py", "MARK = 'mine'\n");
  const std::string script = folder.write("app", "#!" + folder / "venv/bin/python" + R"(
import gc, sys, sitecustomize
gc.collect()
print(sitecustomize.MARK, sys.prefix, [p for p in sys.path if "bindings" not in p])
sys.exit(3)
)");
  std::filesystem::permissions(script, std::filesystem::perms::owner_all);
  const std::map<std::string, std::string> variables{{"PYTHONPATH", folder / "own"}};
  const Outcome recorded = record({}, {script}, variables, 3);
  EXPECT_EQ(recorded.out, run({script}, {.environment = variables}).out);
  EXPECT_EQ(recorded.err, "");
  EXPECT_GT(gc()["collections"], 0);
}

TEST_F(RuntimeProbe, ASlowPythonRequestIsExplained) {
  struct Fault {
    Words arguments;
    const char* cause;
    const char* named;
  };
  for (const Fault& fault :
       {Fault{{"rank_results"}, "cpu", "rank_results (server.py:1"},
        Fault{{"rank_results", "asyncio"}, "cpu", "rank_results"},
        Fault{{"wait_for_backend"}, "sleep", "wait_for_backend (server.py:18)"},
        Fault{{"tidy_up"}, "pause", "generation 2"},
        Fault{{"start_rival"}, "lock", "hold_interpreter"}}) {
    Words command{python, program("server.py")};
    command.insert(command.end(), fault.arguments.begin(), fault.arguments.end());
    record({}, command);
    const Json finding = slow_span();
    EXPECT_EQ(finding["cause"], fault.cause) << finding;
    EXPECT_THAT(finding["text"].get<std::string>(), HasSubstr(fault.named));
  }
}

TEST_F(RuntimeProbe, ACollectorThatIsNotRecordedIsNamedWithItsFlag) {
  const Words command{python, "-c", "import time; time.sleep(1)"};
  record({"--probe", "none"}, command);
  EXPECT_THAT(explanation()["unseen"].dump(), HasSubstr("--probe python"));
  EXPECT_THAT(gc().dump(), HasSubstr("--probe python"));
  record({}, command);
  EXPECT_THAT(explanation()["unseen"].dump(), Not(HasSubstr("--probe python")));
  EXPECT_THAT(record({}, {python, "-I", "-c", "pass"}).err,
              HasSubstr("the python probe never attached"));
}

TEST_F(RuntimeProbe, NodeAgreesWithItsOwnLog) {
  TELLTALE_REQUIRE_PROGRAM("node");
  const std::string printed = record({}, {"node", "--trace-gc", program("churn.js")}).out;
  const Json logged = tool_json({"gc", "--json", folder.write("log.txt", printed)});
  // Each thread may collect while it starts, before it has loaded the probe.
  EXPECT_NEAR(gc()["collections"].get<double>(), logged["collections"].get<double>() - 2, 2);
  const double paused = logged["pauses"]["total_ns"];
  EXPECT_NEAR(figure("SELECT sum(_duration) FROM gc.collection"), paused, 0.15 * paused);
  EXPECT_GT(figure("SELECT count(*) FROM gc.pause WHERE cause = 'step'"), 0);
  EXPECT_EQ(figure("SELECT count(DISTINCT _stream) FROM gc.collection"), 2);
  EXPECT_GT(figure("SELECT max(used) FROM gc.heap WHERE space = 'worker 1'"), 30e6);

  const double measured = 1e6 * std::stod(printed.substr(printed.find("measured ") + 9));
  EXPECT_NEAR(figure("SELECT _duration FROM node.measure WHERE name = 'blocked'"), measured, 1000);
  EXPECT_EQ(
      figure("SELECT count(*) FROM node.stall s, node.measure m WHERE s._time BETWEEN m._time - "
             "2e8 AND m._time + 1e6 AND s._time + s._duration > m._time + m._duration"),
      1);
}

TEST_F(RuntimeProbe, NodeWithRestrictedPermissionsStillRuns) {
  TELLTALE_REQUIRE_PROGRAM("node");
  const Words command{"node", "--experimental-permission", "-e", "0"};
  record({}, command, {}, run(command).status);
  EXPECT_THAT(record({}, {"node", "--no-addons", "-p", "6 * 7"}).out, "42\n");
}

class EachCollector : public RuntimeProbe, public testing::WithParamInterface<std::string> {};

TEST_P(EachCollector, JavaAgreesWithItsBeansAndTheUsersOwnLog) {
  TELLTALE_REQUIRE_PROGRAM("javac");
  ASSERT_EQ(run({"javac", "-d", folder.path(), program("Churn.java")}).status, 0);
  const Outcome outcome = record(
      {}, {"java", "-XX:+Use" + GetParam(), "-Xlog:disable", "-Xlog:gc*:file=own.log", "Churn"},
      {{"JAVA_TOOL_OPTIONS", "-Xmx128m"}});
  const Json report = gc();
  const Json logged = tool_json({"gc", "--json", folder / "own.log"});
  EXPECT_NEAR(report["collections"].get<double>(), std::stod(outcome.out), 1);
  EXPECT_NEAR(report["collections"].get<double>(), logged["collections"].get<double>(), 1);
  // One safepoint may hold two of the log's pauses, and it adds the time to reach it.
  const double held = figure("SELECT sum(_duration) FROM gc.pause");
  EXPECT_GE(held, 0.99 * logged["pauses"]["total_ns"].get<double>());
  EXPECT_EQ(figure("SELECT count(*) FROM gc.pause p ANTI JOIN jvm.safepoint s USING (_time, "
                   "_duration) WHERE scope = 'world'"),
            0);
  EXPECT_GT(figure("SELECT count(*) FROM gc.phase"), 0);
  EXPECT_EQ(figure("SELECT max(\"limit\") FROM gc.heap"), 128 << 20);
  EXPECT_EQ(figure("SELECT count(*) FROM processes"), 1);
}

INSTANTIATE_TEST_SUITE_P(, EachCollector,
                         testing::Values("SerialGC", "ParallelGC", "G1GC", "ZGC", "ShenandoahGC"),
                         [](const auto& test) { return test.param; });

TEST_F(RuntimeProbe, RubyAgreesWithItsOwnFiguresInAForkedWorkerToo) {
  TELLTALE_REQUIRE_PROGRAM("ruby");
  const Json own = Json::parse(record({}, {"ruby", program("churn.rb")}).out);
  const auto of = [](const Json& process) {
    return " WHERE _process IN (SELECT _process FROM processes WHERE pid = " + process[0].dump() +
           ")";
  };
  EXPECT_EQ(figure("SELECT count(*) FROM gc.collection" + of(own[0])), own[0][1]);
  // The parent also collected before the program began to count.
  EXPECT_GT(figure("SELECT count(*) FROM gc.collection" + of(own[1])), own[1][1]);
  for (const Json& process : own) {
    const std::string asked = "SELECT _duration FROM gc.pause" + of(process) +
                              " AND cause = 'method' ORDER BY _time DESC LIMIT 1";
    EXPECT_LE(figure(asked), process[2].get<double>());
    EXPECT_GT(figure(asked), 0.5 * process[2].get<double>());
    const double live = process[3];
    EXPECT_NEAR(figure("SELECT used FROM gc.heap" + of(process) + " ORDER BY _time DESC LIMIT 1"),
                live, 0.01 * live);
  }
  EXPECT_GT(figure("SELECT count(*) FROM gc.pause WHERE cause = 'step'"), 0);
  EXPECT_GT(
      figure("SELECT count(*) FROM gc.caller WHERE stack::text LIKE '%build_index (%churn.rb:5)%'"),
      5);
}

TEST_F(RuntimeProbe, GoAgreesWithItsStatisticsAndItsOutputArrivesWhole) {
  TELLTALE_REQUIRE_PROGRAM("go");
  const Outcome built = run({"go", "build", "-o", folder / "churn", program("churn.go")},
                            {.environment = {{"GOCACHE", folder / "cache"}, {"CGO_ENABLED", "0"}}});
  ASSERT_EQ(built.status, 0) << built;
  const std::string unrecorded = run({folder / "churn"}).err;
  for (const char* mode : {"stream", "ring"}) {
    const Outcome outcome = record({"--probe", "go", "--mode", mode}, {folder / "churn"});
    EXPECT_TRUE(outcome.err == unrecorded);
    const Json own = Json::parse(outcome.out);
    const Json report = gc();
    EXPECT_EQ(report["collections"], own[0]);
    EXPECT_EQ(report["pauses"]["count"], 2 * own[0].get<int>());
    // Go cuts each figure to two digits.
    EXPECT_NEAR(report["pauses"]["total_ns"].get<double>(), own[1].get<double>(),
                0.1 * own[1].get<double>());
    EXPECT_EQ(query(path, "SELECT pid FROM processes"), Json::array({{{"pid", own[2]}}}));
    EXPECT_GT(figure("SELECT median(goal) FROM go.cycle"), 0);
    EXPECT_LT(figure("SELECT (SELECT max(_time) FROM gc.pause) - (SELECT max(_time + _duration) "
                     "FROM os.state)"),
              50e6);
  }
}

TEST(GoLines, TheProgramsWritesBetweenALinesPiecesComeThrough) {
  const Words pieces{
      "gc ", "7", " @", "0.5", "s ", "2", "%: ", "0.1", "+", "3", " ms clock, ", "4", " P", "\n"};
  for (std::size_t place = 0; place <= pieces.size(); ++place) {
    std::string passed;
    Words lines;
    control::GoLines parter([&](std::string_view own) { passed += own; },
                            [&](const std::string& line, auto) { lines.push_back(line); });
    Words written = pieces;
    written.insert(written.begin() + static_cast<long>(place), {"12 apples", "gc 3 @1s\n"});
    written.insert(written.end(), {"gc ", "is a word\n"});
    for (const std::string& each : written) parter.add(each, 0);
    parter.give_up();
    EXPECT_EQ(passed, "12 applesgc 3 @1s\ngc is a word\n");
    EXPECT_EQ(lines, Words{"gc 7 @0.5s 2%: 0.1+3 ms clock, 4 P"});
  }
}

TEST(GoLines, AnOpeningIsHeldThroughAFloodButNotForLong) {
  std::size_t passed = 0;
  Words lines;
  control::GoLines parter([&](std::string_view) { ++passed; },
                          [&](const std::string& line, auto) { lines.push_back(line); });
  parter.add("gc ", 0);
  for (int i = 0; i < 50'000; ++i) parter.add("own\n", 1000 * i);
  for (const char* piece : {"7", " @", "0.5", " P", "\n"}) parter.add(piece, 50'000'000);
  EXPECT_EQ(passed, 50'000U);
  EXPECT_EQ(lines, Words{"gc 7 @0.5 P"});
  parter.add("gc ", 1'000'000'000);
  parter.add("own\n", 4'000'000'000);
  EXPECT_EQ(passed, 50'002U);
}

TEST(RuntimeOfACommand, IsFoundThroughScriptsAndLaunchers) {
  const TempFolder folder;
  const std::string script = folder.write("tool", "#!/usr/bin/env -S python3 -u\r\n");
  std::filesystem::permissions(script, std::filesystem::perms::owner_all);
  std::filesystem::create_symlink(python, folder / "interpreter");
  for (const Words& command :
       {Words{script}, Words{folder / "interpreter", "app.py"},
        Words{"env", "A=1", "nice", "-n", "5", python}, Words{"timeout", "10", script},
        Words{"sh", "-c", "cd / && python3 app.py"}}) {
    EXPECT_EQ(control::runtime_of(command), "python") << command[0];
  }
  for (const Words& command :
       {Words{"ls", python}, Words{"env", "ls", python}, Words{"env"}, Words{"nonesuch"}}) {
    EXPECT_EQ(control::runtime_of(command), std::nullopt) << command[0];
  }
}

}  // namespace
}  // namespace telltale::test
