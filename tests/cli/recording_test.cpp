// The commands that deal with real processes. host.cpp explains its arguments.
#include <algorithm>
#include <csignal>
#include <filesystem>
#include <list>

#include "cli/traces.hpp"

namespace telltale::test {
namespace {

class Hosted : public ::testing::Test {
 protected:
  [[nodiscard]] Lines record(const Lines& steps, const Lines& flags = {}) const {
    Lines command{tool_path(), "record", "--no-watch", "-o", output};
    command.insert(command.end(), flags.begin(), flags.end());
    command.insert(command.end(), {"--", CLI_HOST});
    command.insert(command.end(), steps.begin(), steps.end());
    return command;
  }
  [[nodiscard]] RunOptions linked(const char* mode = "stream") const {
    RunOptions result = options;
    result.environment.insert({{"TELLTALE_FILE", trace}, {"TELLTALE_MODE", mode}});
    result.keep_input_open = true;
    return result;
  }
  [[nodiscard]] Json summary(const std::string& path) const {
    return tool_json({"summary", "--json", path}, options);
  }
  void expect_ticks(const std::string& path, int ticks, std::size_t processes = 1) const {
    const Json found = summary(path);
    EXPECT_EQ(found["types"].value("host.tick", 0), ticks) << found;
    EXPECT_EQ(found["processes"].size(), processes) << found;
    EXPECT_EQ(found["lost"], 0) << found;
    EXPECT_EQ(found["complete"], true) << found;
  }
  void expect_only(const Lines& files) const {
    EXPECT_EQ(list_folder(folder.path()), files);
    EXPECT_EQ(list_folder(rings.path()), Lines{});
  }
  static void play_round(const Child& host, int round) {
    host.send("\n");
    ASSERT_TRUE(host.await_output("round " + std::to_string(round)));
  }

  TempFolder folder;
  TempFolder rings;
  TempFolder signs;
  std::string name = "100%p é.tell";
  std::string trace = folder / name;
  std::string output = folder / "100%%p é.tell";  ///< How `record` is told of `trace`.
  std::string go = signs / "go";
  RunOptions options{.environment = {{"TELLTALE_RING_DIR", rings.path()}},
                     .timeout = std::chrono::seconds(30)};
};

class Record : public Hosted {};
class Live : public Hosted {
 protected:
  Live() { output = trace = folder / (name = "live.tell"); }
};

TEST_F(Record, GivesOneTraceAndTheProgramsStatus) {
  const Outcome outcome = run(record({"tick", "1000", "exit", "3"}), options);
  EXPECT_EQ(outcome.status, 3) << outcome;
  EXPECT_EQ(outcome.out, "");
  expect_ticks(trace, 1000);
  expect_only({name});
  using std::filesystem::perms;
  EXPECT_EQ(std::filesystem::status(trace).permissions() & (perms::group_all | perms::others_all),
            perms::none);
}

TEST_F(Record, LeavesTheProgramItsArgumentsAndStreams) {
  options.input = "in";
  const Outcome outcome = run_tool({"record", "--no-watch", "-o", output, "sh", "-c",
                                    "cat; echo \"$@\"", "sh", "-o", "--", "[a,b]", ""},
                                   options);
  EXPECT_EQ(outcome.out, "in-o -- [a,b] \n");
  EXPECT_EQ(outcome.status, 0);
  EXPECT_TRUE(contains(outcome.err, "nothing was recorded"));
  EXPECT_EQ(summary(trace)["events"], 0);
}

TEST_F(Record, MergesChildrenAndExecsButNotIdleHelpers) {
  const Outcome outcome = run_tool(
      {"record", "--no-watch", "-o", output, "--", "sh", "-c",
       R"(cd /; "$0"; "$0" tick 1 fork tick 10; "$0" tick 100 exec exec tick 1000)", CLI_HOST},
      options);
  EXPECT_EQ(outcome.status, 0) << outcome;
  expect_ticks(trace, 1121, 4);
  expect_only({name});
}

TEST_F(Record, KeepsEverythingOfAKilledProgram) {
  EXPECT_EQ(run(record({"tick", "99999", "die"}), options).status, 128 + SIGKILL);
  expect_ticks(trace, 100'000);
  expect_only({name});
  const std::string last = tool_output({"print", "--last", "1", trace});
  EXPECT_TRUE(contains(last, "number=99999"));
  EXPECT_TRUE(contains(last, "host.work (open for"));
}

TEST_F(Record, PassesOnSignals) {
  for (const int signal : {SIGTERM, SIGINT, SIGHUP, SIGUSR1}) {
    Child recorder(record({"tick", "5", "await", go}), options);
    ASSERT_TRUE(recorder.await_output("awaiting"));
    recorder.kill(signal);
    EXPECT_EQ(recorder.wait().status, 128 + signal);
    expect_ticks(trace, 5);
  }
}

TEST_F(Record, MovesEarlierTracesAside) {
  for (const char* ticks : {"1", "2", "3"}) run(record({"tick", ticks}), options);
  EXPECT_EQ(
      run_tool({"record", "--no-watch", "-o", output, "--", folder / "absent"}, options).status,
      127);
  EXPECT_EQ(run_tool({"record", "--no-watch", "-o", output, "--", folder.path()}, options).status,
            126);
  expect_ticks(trace + ".1", 1);
  expect_ticks(trace + ".2", 2);
  expect_ticks(trace, 3);
  expect_only({name, name + ".1", name + ".2"});
}

TEST_F(Record, DoesNotRunTheProgramWithNowhereToWrite) {
  const Outcome outcome = run_tool({"record", "-o", folder / "no/x.tell", "echo", "ran"}, options);
  EXPECT_EQ(outcome.status, 1);
  EXPECT_EQ(outcome.out, "");
  EXPECT_TRUE(contains(outcome.err, "no/x.tell"));
}

TEST_F(Record, SetsKindsAndMode) {
  options.input = "\n";
  run(record({"listen"}, {"--kinds", "tocks", "--mode", "ring", "--buffer", "1M"}), options);
  EXPECT_EQ(summary(trace)["types"], Json({{"host.tock", 1}}));
  EXPECT_EQ(summary(trace)["processes"][0]["mode"], "ring");
}

TEST_F(Record, MergesRotatedFiles) {
  options.environment["TELLTALE_ROTATE_SIZE"] = "64K";
  run(record({"tick", "400000", "sleep", "200", "tick", "400000"}), options);
  expect_ticks(trace, 800'000);
  expect_only({name});
}

TEST_F(Record, WaitsForAChildThatOutlivesTheProgram) {
  run(record({"tick", "1", "detach", "sleep", "100", "tick", "10"}, {"--wait"}), options);
  expect_ticks(trace, 11, 2);
  expect_only({name});
}

TEST_F(Record, LeavesADaemonRecordingAndRecoverMergesIt) {
  const Outcome outcome =
      run(record({"tick", "1", "detach", "tick", "10", "await", go, "tick", "100"}), options);
  EXPECT_EQ(outcome.status, 0);
  EXPECT_TRUE(contains(outcome.err, "telltale recover"));
  EXPECT_EQ(summary(signs.write("copy.tell", read_file(trace)))["types"]["host.tick"], 11);
  EXPECT_EQ(run(record({}), options).status, 1);

  write_file(go, "");
  ASSERT_TRUE(eventually([&] { return list_folder(rings.path()).empty(); }));
  expect_ticks(trace, 111, 2);
  tool_output({"recover", trace}, options);
  expect_ticks(trace, 111, 2);
  expect_only({name});
}

TEST_F(Record, ItsOwnDeathLosesNothing) {
  {
    const Child recorder(record({"tick", "7", "await", go}), options);
    ASSERT_TRUE(recorder.await_output("awaiting"));
    EXPECT_TRUE(contains(run(record({}), options).err, "still writing"));
  }
  ASSERT_TRUE(eventually([&] { return summary(trace)["processes"][0]["ending"] == "recovered"; }));
  expect_ticks(trace, 7);
  run(record({"tick", "2"}), options);
  expect_ticks(trace + ".1", 7);
  expect_ticks(trace, 2);
  expect_only({name, name + ".1"});
}

TEST_F(Live, RecoverFoldsARingHoweverItIsNamed) {
  for (int way = 0; way < 4; ++way) {
    std::filesystem::remove(trace);
    run({CLI_HOST, "tick", "9", "die"}, linked());
    const std::string ring = rings / list_folder(rings.path()).at(0);
    const std::vector<Lines> commands{
        {"recover"}, {"recover", trace}, {"recover", ring}, {"recover", folder.path()}};
    EXPECT_EQ(tool_output(commands.at(way), options), "recovered " + trace + "\n");
    expect_only({name});
    expect_ticks(trace, 10);
  }
  EXPECT_TRUE(contains(run_tool({"recover", trace}, options).err, "nothing to recover"));
}

TEST_F(Live, RecoveriesAtOnceFoldEachRingOnceAndNoneComplains) {
  constexpr int host_count = 16;
  RunOptions each = linked();
  each.environment["TELLTALE_FILE"] = folder / "%p.tell";
  std::list<Child> children;
  for (int i = 0; i < host_count; ++i) {
    children.emplace_back(Lines{CLI_HOST, "tick", "1", "listen"}, each);
  }
  for (const Child& host : children) ASSERT_TRUE(host.await_output("listening"));
  children.clear();

  const Lines bare{tool_path(), "recover"};
  const Lines by_trace{tool_path(), "recover", folder.path()};
  for (const Lines& command : {bare, by_trace, bare, by_trace}) {
    children.emplace_back(command, options);
  }
  std::string said;
  for (Child& recovery : children) {
    const Outcome outcome = recovery.wait();
    EXPECT_EQ(outcome.status, 0) << outcome;
    said += outcome.out;
  }
  EXPECT_EQ(std::ranges::count(said, '\n'), host_count) << said;
  EXPECT_EQ(list_folder(rings.path()), Lines{});
  expect_ticks(folder.path(), host_count, host_count);
}

TEST_F(Live, RecoverLeavesARingToItsOwnTraceNotToACopy) {
  run({CLI_HOST, "tick", "9", "die"}, linked());
  const Outcome outcome =
      run_tool({"recover", signs.write("copy.tell", read_file(trace))}, options);
  EXPECT_TRUE(contains(outcome.err, "cannot be recovered"));
  EXPECT_TRUE(contains(run_tool({"ps"}, options).err, "1 ring"));
  std::filesystem::remove(trace);
  EXPECT_TRUE(contains(tool_output({"recover"}, options), "whose trace cannot be found"));
  EXPECT_EQ(list_folder(rings.path()), Lines{});
  expect_ticks(folder.path(), 10);
}

TEST_F(Live, PsFindsAProcessWhereverItsRingIs) {
  const Child host({CLI_HOST, "tick", "1", "listen"}, linked("ring"));
  ASSERT_TRUE(host.await_output("listening"));
  for (const RunOptions& view :
       {options, RunOptions{.environment = {{"TELLTALE_RING_DIR", signs.path()}}}}) {
    Json mine = Json::array();
    for (const Json& row : tool_json({"ps", "--json"}, view)) {
      if (row["pid"] == host.pid()) mine.push_back({row["trace"], row["mode"]});
    }
    EXPECT_EQ(mine, Json::array({Json::array({trace, "ring"})}));
  }
  EXPECT_TRUE(contains(tool_output({"ps"}, options), trace));
}

TEST_F(Live, CtlSwitchesKindsInTheOrderGiven) {
  Child host({CLI_HOST, "listen"}, linked());
  const std::string pid = std::to_string(host.pid());
  play_round(host, 1);
  EXPECT_TRUE(contains(
      tool_json({"ctl", pid, "--json", "--on", "all", "--off", "host", "--on", "tocks"}, options)
          .dump(),
      R"({"kind":"ticks","on":false,"type":"host.tick"},{"kind":"tocks","on":true)"));
  play_round(host, 2);
  play_round(host, 3);
  tool_output({"ctl", pid, "--on", "ticks"}, options);
  play_round(host, 4);
  EXPECT_TRUE(contains(run_tool({"ctl", pid, "--off", "typo"}, options).err, "typo"));
  host.wait();
  EXPECT_EQ(summary(trace)["types"], Json({{"host.tick", 2}, {"host.tock", 4}}));
  EXPECT_EQ(run_tool({"ctl", pid}, options).status, 1);
}

TEST_F(Live, SnapshotLeavesTheProcessRunning) {
  Child host({CLI_HOST, "tick", "50", "listen"}, linked("ring"));
  ASSERT_TRUE(host.await_output("listening"));
  const std::string pid = std::to_string(host.pid());
  options.folder = signs.path();
  EXPECT_EQ(tool_output({"snapshot", pid}, options), "snapshot-" + pid + "-1.tell\n");
  EXPECT_EQ(run_tool({"snapshot", "-o", trace, pid}, options).status, 1);
  play_round(host, 1);
  EXPECT_EQ(host.wait().status, 0);
  expect_ticks(signs / ("snapshot-" + pid + "-1.tell"), 50);
  expect_ticks(trace, 51);
}

TEST_F(Live, FollowPrintsEachEventOnceAndEndsWithTheProcess) {
  Child host({CLI_HOST, "tick", "2", "listen"}, linked());
  ASSERT_TRUE(host.await_output("listening"));
  Child follower({tool_path(), "print", "--follow", "--type", "ticks", trace}, options);
  ASSERT_TRUE(follower.await_output("number=1"));
  play_round(host, 1);
  ASSERT_TRUE(follower.await_output("number=2"));
  host.wait();
  const Outcome outcome = follower.wait();
  EXPECT_EQ(outcome.status, 0) << outcome;
  EXPECT_EQ(lines_of(outcome.out).size(), 3U) << outcome;
}

TEST_F(Live, FollowTakesTheOutputOfARunningRecord) {
  options.keep_input_open = true;
  Child recorder({tool_path(), "record", "--no-watch", "-o", output, "sh", "-c",
                  R"("$0" tick 1 listen; sleep 0.2; "$0" tick 10)", CLI_HOST},
                 options);
  ASSERT_TRUE(recorder.await_output("listening"));
  Child follower({tool_path(), "print", "--follow", "--type", "ticks", trace}, options);
  ASSERT_TRUE(follower.await_output("number=0"));
  play_round(recorder, 1);
  recorder.wait();
  const Outcome outcome = follower.wait();
  EXPECT_EQ(outcome.status, 0) << outcome;
  EXPECT_EQ(lines_of(outcome.out).size(), 12U) << outcome;
  EXPECT_EQ(outcome.err, "");
}

}  // namespace
}  // namespace telltale::test
