// Real processes, really killed, stopped and stepped.

#include <fcntl.h>
#include <sys/ptrace.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <filesystem>
#include <random>
#include <thread>

#include "guest/recorder/driver.hpp"
#include "support/tool.hpp"

namespace telltale::test {
namespace {

class Crash : public Recorder {
 protected:
  void die(const Variables& variables = {}, const std::string& how = "kill", int depth = 1) {
    const Outcome outcome = run(command({"die", how, std::to_string(depth)}), options(variables));
    ASSERT_FALSE(outcome.timed_out);
    ASSERT_EQ(outcome.signal != 0, how != "_exit" && how != "exec") << outcome;
    // The helper may still be writing a chunk.
    ASSERT_TRUE(eventually([&] { return !is_open_elsewhere(folder / "t.tell"); }));
  }
  [[nodiscard]] std::string ring_path() const { return folder / ("rings/" + rings().at(0)); }
  void fold() const {
    const std::string path = ring_path();
    EXPECT_EQ(broken_invariant_of(ring::File(path.c_str())), "");
    EXPECT_EQ(ring::fold(path.c_str()).outcome, ring::Folded::folded);
    EXPECT_EQ(rings(), Texts{});
    EXPECT_EQ(ring::fold(path.c_str()).outcome, ring::Folded::gone);
  }

  /// Every emit that returned is there once, in order, with its name; at most one more may be.
  void expect_all_that_returned(const trace::Reader& reader, std::uint32_t writers) const {
    EXPECT_TRUE(reader.totals().complete) << testing::PrintToString(reader.warnings());
    EXPECT_EQ(reader.totals().lost, 0U);
    auto ticks = ticks_of(reader);
    for (std::uint32_t writer = 0; writer < writers; ++writer) {
      EXPECT_TRUE(is_run(ticks[writer], 0, ticks[writer].size()));
      EXPECT_LE(ticks[writer].size() - progress(writer), 1U);
    }
    for (const Seen& event : events_of(reader, "test.named_tick")) {
      ASSERT_EQ(event["name"], "name " + event["n"]);
    }
  }
};

class EachDeath : public Crash, public testing::WithParamInterface<std::string> {};
INSTANTIATE_TEST_SUITE_P(Recorder, EachDeath,
                         testing::Values("kill", "segfault", "abort", "_exit", "exec"));

TEST_P(EachDeath, EventsLabelsAndOpenSpansReadBackBeforeAndAfterFolding) {
  die({{"TELLTALE_BUFFER", "128K"}}, GetParam(), 3);
  for (const bool folded : {false, true}) {
    if (folded) fold();
    const auto reader = read();
    EXPECT_EQ(reader.processes().at(0).ending, trace::Ending::recovered);
    EXPECT_EQ(reader.warnings().size(), folded ? 0U : 1U);
    EXPECT_TRUE(is_run(ticks_of(reader)[0], 0, 20000));
    EXPECT_EQ(values_of(reader, "test.touch", "address"), Texts{"10:nursery"});
    const auto spans = events_of(reader, "test.work");
    ASSERT_EQ(values_of(reader, "test.work", "id"), (Texts{"0", "1", "2"}));
    EXPECT_TRUE(spans[0]["what"].starts_with("wwwwwwww"));
    for (const Seen& span : spans) {
      EXPECT_TRUE(span.open);
      EXPECT_GE(span.time + span.duration, events_of(reader, "test.touch").at(0).time);
    }
  }
  EXPECT_TRUE(trace::check(folder / "t.tell").empty());
}

TEST_F(Crash, OfManyOpenSpansTheOutermostAndInnermostShowAndTheRestAreCounted) {
  die({}, "kill", 40);
  const auto reader = read();
  std::vector<int> ids;
  for (const std::string& id : values_of(reader, "test.work", "id")) ids.push_back(std::stoi(id));
  std::sort(ids.begin(), ids.end());
  EXPECT_EQ(ids, (std::vector{0, 1, 2, 3, 4, 5, 6, 7, 32, 33, 34, 35, 36, 37, 38, 39}));
  EXPECT_EQ(reader.totals().lost, 24U);
}

TEST_F(Crash, AKillAtARandomInstantLosesNothing) {
  std::mt19937 random(3);
  for (int round = 0; round < 15 && !HasFailure(); ++round) {
    std::filesystem::remove(folder / "progress");
    std::filesystem::remove(folder / "t.tell");
    Child host(command({"busy", "3"}), options({{"TELLTALE_BUFFER", round % 2 ? "32K" : "2M"}}));
    ASSERT_TRUE(eventually([&] { return progress(0) != 0; }));
    std::this_thread::sleep_for(std::chrono::microseconds(random() % 10000));
    host.kill(SIGKILL);
    EXPECT_EQ(host.wait().err, "");
    expect_all_that_returned(read(), 3);
    fold();
    expect_all_that_returned(read(), 3);
  }
}

bool stop_thread(pid_t thread) {
  return ptrace(PTRACE_SEIZE, thread, 0, 0) == 0 && ptrace(PTRACE_INTERRUPT, thread, 0, 0) == 0 &&
         waitpid(thread, nullptr, __WALL) == thread;
}

TEST_F(Crash, AWriterGoesOnWithEveryOtherThreadSuspendedAndTheWatcherToo) {
  if (!hosts_are_plain()) GTEST_SKIP() << "sanitizers and emulators take locks of their own";
  for (int round = 0; round < 8 && !HasFailure(); ++round) {
    std::filesystem::remove(folder / "progress");
    Child host(command({"busy", "3"}), options({{"TELLTALE_BUFFER", "64K"}}));
    ASSERT_TRUE(eventually([&] { return progress(0) && progress(1) && progress(2); }));
    std::vector<pid_t> stopped;
    for (const std::string& name : list_folder("/proc/" + std::to_string(host.pid()) + "/task")) {
      const pid_t thread = std::stoi(name);
      // The main thread only waits for the others.
      if (thread == host.pid() || thread == static_cast<pid_t>(progress(32))) continue;
      if (!stop_thread(thread)) GTEST_SKIP() << "ptrace is not allowed";
      stopped.push_back(thread);
    }
    EXPECT_EQ(stopped.size(), 2U);
    const pid_t helper = helper_of(host.pid());
    ASSERT_EQ(kill(helper, SIGSTOP), 0);
    const std::uint64_t goal = progress(0) + 100000;
    EXPECT_TRUE(eventually([&] { return progress(0) > goal; }));
    kill(helper, SIGKILL);
    host.kill(SIGKILL);
    for (const pid_t thread : stopped) waitpid(thread, nullptr, __WALL);
    host.wait();
    fold();
    expect_all_that_returned(read(), 3);
    EXPECT_GT(count_of(read(), "telltale.stall"), 0U);
  }
}

// What a reader finds while a process is held is what it would find had the process died there.
TEST_F(Crash, AfterEveryInstructionOfAnEmitAndADrainTheTraceIsRight) {
  if (!hosts_are_plain()) GTEST_SKIP() << "only the recorder's own instructions can be stepped";
  Child host(command({"single_stepped"}),
             options({{"TELLTALE_FILE", ""}, {"TELLTALE_HELPER", "off"}}));
  ASSERT_TRUE(host.await_output("\n"));
  const pid_t child = std::stoi(host.output().substr(6));
  if (!stop_thread(child)) GTEST_SKIP() << "ptrace is not allowed";
  const int counters = open((folder / "progress").c_str(), O_WRONLY);
  ASSERT_EQ(pwrite(counters, "\1", 1, 64), 1);
  close(counters);

  const std::string trace = folder / ("parent." + std::to_string(child) + ".tell");
  const Texts names = rings();
  const auto ring_name = std::ranges::find_if(names, [&](const std::string& name) {
    return name.starts_with(std::to_string(child) + "-");
  });
  const ring::File ring((folder / ("rings/" + *ring_name)).c_str());
  // The header, the descriptors and the first slots hold every word that commits anything.
  const auto state = [&] {
    const auto* const bytes = reinterpret_cast<const char*>(ring.view()->memory().data());
    return std::string(bytes, 4096) + std::string(bytes + (2 << 16), 1024) +
           std::string(bytes + (3 << 16), 4096) + std::to_string(std::filesystem::file_size(trace));
  };
  std::string checked;
  int checks = 0;
  std::uint64_t stalls = 0;
  for (int status = 0; progress(2) != 2 && !HasFailure();) {
    ASSERT_EQ(ptrace(PTRACE_SINGLESTEP, child, 0, 0), 0);
    ASSERT_EQ(waitpid(child, &status, __WALL), child);
    if (std::string now = state(); now != checked) {
      checked = std::move(now);
      EXPECT_EQ(broken_invariant_of(ring), "");
      const trace::Reader reader(trace);
      expect_all_that_returned(reader, 1);
      EXPECT_LE(count_of(reader, "test.work"), 1U);
      EXPECT_GE(count_of(reader, "test.work"), std::min<std::uint64_t>(progress(2), 1));
      stalls = count_of(reader, "telltale.stall");
      ++checks;
    }
  }
  EXPECT_GT(checks, 300);
  EXPECT_GT(stalls, 0U);
  ptrace(PTRACE_DETACH, child, 0, 0);
  EXPECT_EQ(host.wait().status, 0);
}

TEST_F(Crash, AFoldThatIsCutShortAnywhereCanBeDoneAgain) {
  die({{"TELLTALE_BUFFER", "128K"}});
  const std::string ring = ring_path();
  const std::string trace = folder / "t.tell";
  std::filesystem::create_hard_link(ring, folder / "spare");
  const std::size_t unfolded = read_file(trace).size();
  fold();
  const std::string folded = read_file(trace);

  std::mt19937 random(5);
  for (int round = 0; round < 30 && !HasFailure(); ++round) {
    const std::size_t size =
        round == 0 ? folded.size() : unfolded + random() % (folded.size() - unfolded);
    write_file(trace, folded.substr(0, size));
    std::filesystem::create_hard_link(folder / "spare", ring);
    EXPECT_TRUE(is_run(ticks_of(read())[0], 0, 20000));
    fold();
    const auto reader = read();
    EXPECT_TRUE(is_whole(reader)) << size;
    EXPECT_TRUE(is_run(ticks_of(reader)[0], 0, 20000));
    EXPECT_EQ(count_of(reader, "test.work"), 1U);
  }
}

TEST_F(Crash, ACopyWithoutItsRingSaysThatItsTailIsMissing) {
  die();
  std::filesystem::copy_file(folder / "t.tell", folder / "copy.tell");
  const auto copy = read("copy.tell");
  EXPECT_FALSE(copy.totals().complete);
  EXPECT_EQ(copy.processes().at(0).ending, trace::Ending::missing);
  EXPECT_NE(copy.warnings().at(0).find("missing"), std::string::npos);
}

TEST_F(Crash, TheNextRecordingFoldsDeadRingsAndLeavesOrphans) {
  die({{"TELLTALE_FILE", "gone.tell"}});
  std::filesystem::rename(ring_path(), folder / "held");
  die({{"TELLTALE_FILE", "old name.tell"}});
  struct stat status = {};
  ASSERT_EQ(stat(ring_path().c_str(), &status), 0);
  EXPECT_EQ(status.st_mode & 0777U, 0600U);
  std::filesystem::rename(folder / "held", folder / "rings/1-0000000000000001.ring");
  std::filesystem::remove(folder / "gone.tell");
  std::filesystem::rename(folder / "old name.tell", folder / "renamed.tell");
  folder.write("precious", "untouched");
  std::filesystem::create_symlink(folder / "precious", folder / "rings/2-0000000000000002.ring");

  // Each recording has a small budget of time, which a slow machine may spend on one ring.
  for (int round = 0; round < 3; ++round) play({"ticks", "1", "1"});
  EXPECT_EQ(rings(), (Texts{"1-0000000000000001.ring", "2-0000000000000002.ring"}));
  EXPECT_EQ(read_file(folder / "precious"), "untouched");
  EXPECT_TRUE(is_whole(read("renamed.tell")));
  EXPECT_TRUE(is_run(ticks_of(read("renamed.tell"))[0], 0, 20000));
}

TEST_F(Crash, ARestartKeepsTheCrashedRunsTrace) {
  die();
  play({"ticks", "1", "1"});
  EXPECT_EQ(rings(), Texts{});
  EXPECT_TRUE(is_run(ticks_of(read("t.tell.1"))[0], 0, 20000));
}

TEST_F(Crash, ALiveRingIsNeverFolded) {
  Child host(command({"busy", "1"}), options({{"TELLTALE_MODE", "ring"}}));
  ASSERT_TRUE(eventually([&] { return progress(0) != 0; }));
  EXPECT_EQ(ring::fold(ring_path().c_str()).outcome, ring::Folded::alive);
  EXPECT_EQ(read().processes().at(0).ending, trace::Ending::running);
}

TEST_F(Crash, ARingBesideItsTraceIsFoldedWhereverTheyAreMoved) {
  std::filesystem::create_directory(folder / "volume");
  die({{"TELLTALE_FILE", "volume/t.tell"}, {"TELLTALE_RING_DIR", "missing/rings"}});
  ASSERT_EQ(run({"cp", "-r", folder / "volume", folder / "mounted"}).status, 0);
  std::filesystem::remove_all(folder / "volume");
  EXPECT_TRUE(is_run(ticks_of(read("mounted/t.tell"))[0], 0, 20000));
  EXPECT_EQ(run_tool({"recover", folder / "mounted/t.tell"}).status, 0);
  EXPECT_EQ(list_folder(folder / "mounted"), Texts{"t.tell"});
  EXPECT_TRUE(is_whole(read("mounted/t.tell")));
}

TEST_F(Crash, TheHostPrintsItsLatestEventsAndOpenSpans) {
  const std::string dump = run(command({"crash_with_dump"}), options()).out;
  EXPECT_EQ(count_lines(dump), 4U) << dump;
  for (const char* part : {"test.tick writer=0 n=9998\n", "test.tick writer=0 n=9999\n",
                           "test.work open for ", "id=7 what=\"marking?[2J\"\n"}) {
    EXPECT_NE(dump.find(part), std::string::npos) << dump;
  }
}

TEST_F(Crash, GdbPrintsTheLatestEventsOfAProcessAndOfACore) {
  if (!hosts_are_plain()) GTEST_SKIP() << "the core would be the sanitizer's or the emulator's";
  const auto gdb = [&](Texts words) {
    words.insert(words.begin(), {"gdb", "-nx", "-batch", "-iex", "set debuginfod enabled off", "-x",
                                 source_path("share/telltale-gdb.py")});
    const Outcome outcome = run(words, options({{"TELLTALE_TOOL", tool_path()}}));
    const std::string printed = outcome.out.substr(outcome.out.rfind("MARK") + 1);
    EXPECT_NE(printed.find("test.tick writer=0 n=9999"), std::string::npos) << outcome;
    EXPECT_NE(printed.find("test.work (open"), std::string::npos) << outcome;
    EXPECT_EQ(printed.find("n=9990"), std::string::npos) << outcome;
  };
  const std::string keep_shared_files =
      "python open(f'/proc/{gdb.selected_inferior().pid}/coredump_filter', 'w').write('0x3b')";
  const Texts last{"-ex", "echo MARK\\n", "-ex", "telltale-last 3"};
  const auto with_last = [&](Texts words, const Texts& rest) {
    words.insert(words.end(), last.begin(), last.end());
    words.insert(words.end(), rest.begin(), rest.end());
    return words;
  };
  gdb(with_last({"-ex", "run", "-ex", "gcore usual.core", "-ex", keep_shared_files, "-ex",
                 "gcore whole.core"},
                {"--args", host_path("host"), "crash_with_dump"}));
  gdb(with_last({}, {host_path("host"), "usual.core"}));
  fold();
  gdb(with_last({}, {host_path("host"), "usual.core"}));
  std::filesystem::remove(folder / "t.tell");
  gdb(with_last({}, {host_path("host"), "whole.core"}));
}

}  // namespace
}  // namespace telltale::test
