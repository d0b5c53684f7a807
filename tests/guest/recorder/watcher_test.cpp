// The watcher, as `record` runs it and as the helper of a linked host.

#include <sys/stat.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>
#include <fstream>

#include "guest/recorder/driver.hpp"
#include "support/tool.hpp"

namespace telltale::test {
namespace {

class Helper : public Recorder {
 protected:
  void SetUp() override {
    if (hosts_are_emulated()) GTEST_SKIP() << "the emulator cannot start a helper";
  }
  [[nodiscard]] RunOptions waiting(const Variables& variables = {}) const {
    RunOptions chosen = options(variables);
    chosen.keep_input_open = true;
    return chosen;
  }
};

/// The parameter says whether the host runs under `record`.
class EitherWatcher : public Helper, public testing::WithParamInterface<bool> {
 protected:
  [[nodiscard]] static Texts watched(const Texts& words) {
    return GetParam() ? recorded(words) : command(words);
  }
  /// Where each process's file is while it runs.
  [[nodiscard]] static std::string live_folder() { return GetParam() ? "t.tell.parts" : "."; }
  [[nodiscard]] Texts live_files_of(const std::string& pid) const {
    Texts names;
    for (const std::string& name : list_folder(folder / live_folder())) {
      if (name.find(pid + ".") != std::string::npos) names.push_back(live_folder() + "/" + name);
    }
    return names;
  }
  [[nodiscard]] static std::string child_of(const Child& host) {
    EXPECT_TRUE(host.await_output("\n"));
    return std::to_string(std::stoi(host.output().substr(6)));
  }
};
INSTANTIATE_TEST_SUITE_P(Recorder, EitherWatcher, testing::Bool(),
                         [](const auto& test) { return test.param ? "record" : "linked"; });

TEST_P(EitherWatcher, TheHostHasNoThreadAndSeesNoChild) {
  if (!hosts_are_plain()) GTEST_SKIP() << "sanitizers have threads of their own";
  const Outcome outcome = run(watched({"alone"}), options({{"TELLTALE_FILE", ""}}));
  ASSERT_EQ(outcome.status, 0) << outcome;
  EXPECT_TRUE(is_whole(read()));
  EXPECT_TRUE(is_run(ticks_of(read())[0], 0, 200000));
}

TEST_P(EitherWatcher, AnIdleHostIsNeverWoken) {
  if (!hosts_are_plain()) GTEST_SKIP() << "sanitizers have threads of their own";
  // The one is the end of its own sleep.
  EXPECT_EQ(run(watched({"idle"}), options()).out, "1 wake-ups of 1 threads\n");
}

TEST_P(EitherWatcher, AQuietChildsEventsReachItsFile) {
  Child host(watched({"quiet_child"}), waiting());
  const Texts files = live_files_of(child_of(host));
  ASSERT_EQ(files.size(), 1U);
  EXPECT_TRUE(eventually([&] { return ticks_in_copy_of(files[0]) == 1000; }));
  EXPECT_EQ(host.wait().status, 0);
}

TEST_P(EitherWatcher, AQuietChildsFileIsRotated) {
  Child host(watched({"quiet_child"}), waiting({{"TELLTALE_ROTATE_AGE", "200ms"}}));
  const std::string child = child_of(host);
  EXPECT_TRUE(eventually([&] { return !live_files_of(child + ".part-000001").empty(); }));
  EXPECT_EQ(host.wait().status, 0);
  EXPECT_TRUE(is_run(ticks_of(read("."))[0], 0, 1000));
}

TEST_P(EitherWatcher, DeadChildrensRingsAreFoldedWhileTheirParentRuns) {
  Child host(watched({"short_children", "100"}), waiting());
  ASSERT_TRUE(host.await_output("forked"));
  EXPECT_TRUE(eventually([&] { return rings().size() == 1; }));
  EXPECT_EQ(host.wait().status, 0);
  EXPECT_TRUE(is_whole(read(".")));
  EXPECT_EQ(count_of(read("."), "test.tick"), 100U);
}

TEST_P(EitherWatcher, WorkersThatGiveUpTheirRightsAreRecordedWhole) {
  if (geteuid() != 0 || run({"unshare", "--mount", "--net", "true"}).status != 0) {
    GTEST_SKIP() << "only root has these rights to give up";
  }
  if (!hosts_are_plain()) GTEST_SKIP() << "sanitizers need /proc and have threads of their own";
  std::filesystem::create_directory(folder / "jail");
  for (const char* what :
       {"user", "root_folder", "namespaces", "user_namespace", "descriptors", "everything"}) {
    SCOPED_TRACE(what);
    const Outcome outcome = run(watched({"workers", what}), options({{"TELLTALE_BUFFER", "128K"}}));
    ASSERT_EQ(outcome.status, 0) << outcome;
    EXPECT_EQ(outcome.err, "");
    ASSERT_TRUE(eventually([&] { return rings().empty(); }));
    const auto reader = read(".");
    EXPECT_TRUE(is_whole(reader));
    auto ticks = ticks_of(reader);
    for (const int writer : {1, 2, 11, 12}) EXPECT_TRUE(is_run(ticks[writer], 0, 30000));
    for (const std::string& name : traces()) std::filesystem::remove(folder / name);
  }
}

TEST_P(EitherWatcher, AWorkerThatCannotBeRecordedIsNamed) {
  if (!hosts_are_plain()) GTEST_SKIP() << "sanitizers need descriptors";
  const Outcome outcome = run(watched({"worker_without_descriptors"}), options());
  ASSERT_EQ(outcome.status, 0) << outcome;
  const std::string named =
      "process " + std::to_string(std::stoi(outcome.out)) + " (host) could not be recorded";
  EXPECT_TRUE(eventually([&] { return bool(warns_of(read("."), named)); }));
  EXPECT_FALSE(read(".").totals().complete);
}

TEST_F(Helper, WithNoneAWorkerThatCannotBeRecordedIsNamedByItsParent) {
  if (!hosts_are_plain()) GTEST_SKIP() << "sanitizers need descriptors";
  run(command({"worker_without_descriptors"}), options({{"TELLTALE_HELPER", "off"}}));
  EXPECT_TRUE(warns_of(read(), "(host) could not be recorded"));
  EXPECT_FALSE(read().totals().complete);
}

TEST_F(Helper, TheHostMayChooseToHaveNone) {
  Child host(command({"on_request"}), waiting({{"TELLTALE_HELPER", "off"}}));
  ASSERT_TRUE(host.await_output("emitted 0"));
  EXPECT_EQ(helper_of(host.pid(), std::chrono::milliseconds(200)), 0);
  EXPECT_EQ(host.wait().status, 0);
  EXPECT_TRUE(is_whole(read()));
}

TEST_F(Helper, ItEndsWithItsHostHoweverThatEnds) {
  for (const bool killed : {false, true}) {
    Child host(command({"on_request"}), waiting());
    const pid_t helper = helper_of(host.pid());
    ASSERT_NE(helper, 0);
    if (killed) host.kill(SIGKILL);
    host.wait();
    EXPECT_TRUE(eventually([&] { return has_ended(helper); }));
  }
}

TEST_F(Helper, ItKeepsLittleOfALargeHostsMemory) {
  if (!hosts_are_plain()) GTEST_SKIP() << "a sanitizer's state cannot be told from the heap";
  Child host(command({"large_heap"}), waiting({{"TELLTALE_FILE", ""}}));
  const std::string status = "/proc/" + std::to_string(helper_of(host.pid())) + "/status";
  EXPECT_TRUE(eventually([&] {
    std::ifstream lines(status);
    for (std::string line; std::getline(lines, line);) {
      if (line.starts_with("RssAnon:")) return std::stoi(line.substr(8)) < 16000;
    }
    return false;
  }));
}

TEST_F(Helper, APidOneThatForksIntoANewNamespaceSharesNothingWithItsChild) {
  if (!hosts_are_plain()) GTEST_SKIP() << "sanitizers need their own /proc";
  Texts words{"unshare", "--map-root-user", "--pid", "--fork", "true"};
  if (run(words).status != 0) GTEST_SKIP() << "cannot make a pid namespace";
  words.back() = host_path("host");
  words.emplace_back("pid_one");
  const Outcome outcome = run(words, options({{"TELLTALE_BUFFER", "128K"}}));
  ASSERT_EQ(outcome.status, 0) << outcome;
  const auto reader = read(".");
  EXPECT_TRUE(reader.totals().complete) << testing::PrintToString(reader.warnings());
  auto ticks = ticks_of(reader);
  EXPECT_TRUE(is_run(ticks[0], 0, 100000));
  EXPECT_TRUE(is_run(ticks[1], 0, 100000));
}

class UnderRecord : public Helper {
 protected:
  /// The host goes through its ring many times with `record` out of action, and is then killed.
  void outlast(Child& record, int signal) {
    ASSERT_TRUE(eventually([&] { return progress(0) > 1000; }));
    record.kill(signal);
    const std::uint64_t then = progress(0);
    ASSERT_TRUE(eventually([&] { return progress(0) > then + 200000; }));
    const auto thread = static_cast<pid_t>(progress(32));
    kill(thread, SIGKILL);
    ASSERT_TRUE(eventually([&] { return has_ended(thread); }));
  }
  void expect_all_that_returned() const {
    const auto reader = read();
    EXPECT_TRUE(is_whole(reader));
    const Numbers ticks = ticks_of(reader)[0];
    EXPECT_TRUE(is_run(ticks, 0, ticks.size()));
    EXPECT_LE(ticks.size() - progress(0), 1U);
  }
};

TEST_F(UnderRecord, TheHostRunsOnWhileRecordIsStopped) {
  Child record(recorded({"busy", "1"}), options({{"TELLTALE_BUFFER", "128K"}}));
  outlast(record, SIGSTOP);
  record.kill(SIGCONT);
  EXPECT_EQ(record.wait().status, 128 + SIGKILL);
  expect_all_that_returned();
}

TEST_F(UnderRecord, TheHostRunsOnWhenRecordIsKilled) {
  Child record(recorded({"busy", "1"}), options({{"TELLTALE_BUFFER", "128K"}}));
  outlast(record, SIGKILL);
  record.wait();
  EXPECT_TRUE(eventually([&] {
    run_tool({"recover", "t.tell"}, options());
    return rings().empty();
  }));
  expect_all_that_returned();
}

TEST_F(UnderRecord, AHostThatSpoilsItsRingNeitherCrashesRecordNorSteersIt) {
  if (!hosts_are_plain()) GTEST_SKIP() << "it is the tool that is tested";
  const TempFolder other;
  const std::string victim = other.write("victim.tell", "precious");
  for (const char* how : {"cut_all", "cut_some", "1", "2", "3", "4", "5", "6"}) {
    SCOPED_TRACE(how);
    const Outcome outcome =
        run(recorded({"vandal", how, victim}), options({{"TELLTALE_BUFFER", "128K"},
                                                        {"TELLTALE_ROTATE_AGE", "50ms"},
                                                        {"XDG_STATE_HOME", folder / "state"}}));
    EXPECT_EQ(outcome.status, 7) << outcome;
    EXPECT_EQ(list_folder(other.path()), Texts{"victim.tell"});
    EXPECT_EQ(read_file(victim), "precious");
    const auto reader = read();
    EXPECT_TRUE(count_of(reader, "test.tick") >= 100000 || !is_whole(reader));
  }
}

}  // namespace
}  // namespace telltale::test
