// Ring mode, snapshots, rotation, and steering from outside.

#include <algorithm>
#include <csignal>
#include <filesystem>
#include <set>

#include "guest/recorder/driver.hpp"
#include "support/tool.hpp"

namespace telltale::test {
namespace {

const Variables small_ring{{"TELLTALE_MODE", "ring"}, {"TELLTALE_BUFFER", "256K"}};

testing::AssertionResult ends_with_run(const Numbers& numbers, std::uint64_t end) {
  return is_run(numbers, end - numbers.size(), end);
}

TEST_F(Recorder, AFloodEvictsNeitherAQuietThreadNorRarePausesNorNames) {
  for (const char* crash : {"0", "1"}) {
    Variables variables = small_ring;
    variables.insert(no_stalls);
    play({"flood", crash}, variables);
    const auto reader = read();
    EXPECT_TRUE(reader.totals().complete);
    EXPECT_EQ(reader.totals().lost, 0U);
    const std::uint64_t emitted = 2'000'000 + 5000 + 300 + 100 + 3 + 1;
    EXPECT_EQ(reader.totals().events + reader.totals().overwritten, emitted);

    auto ticks = ticks_of(reader);
    EXPECT_TRUE(ends_with_run(ticks[0], 2'000'000));
    EXPECT_GT(ticks[0].size(), 8000U);
    EXPECT_LT(ticks[0].size(), 13000U);
    EXPECT_TRUE(ends_with_run(ticks[1], 5000));
    EXPECT_GT(ticks[1].size(), 300U);
    EXPECT_TRUE(is_run(ticks[2], 0, 300));

    const Texts pauses = values_of(reader, "gc.pause", "n");
    ASSERT_EQ(pauses.size(), 100U);
    for (std::size_t n = 0; n < pauses.size(); ++n) EXPECT_EQ(pauses[n], std::to_string(n));
    EXPECT_EQ(values_of(reader, "test.touch", "address"),
              (Texts{"10:nursery", "20:second tenant", "20:first tenant"}));
    EXPECT_EQ(events_of(reader, "test.work").at(0).open, crash[0] == '1');
  }
}

TEST_F(Recorder, IdleThreadsGiveUpChunksToABusyOne) {
  play({"idle_hoarders"}, small_ring);
  auto ticks = ticks_of(read());
  EXPECT_TRUE(ends_with_run(ticks[0], 100000));
  EXPECT_GT(ticks[0].size(), 2000U);
  for (std::uint64_t writer = 1; writer <= 40; ++writer) EXPECT_FALSE(ticks[writer].empty());

  play({"idle_hoarders"}, {{"TELLTALE_BUFFER", "256K"}});
  const auto reader = read();
  EXPECT_TRUE(is_whole(reader));
  for (const auto& [writer, numbers] : ticks_of(reader)) {
    EXPECT_TRUE(is_run(numbers, 0, writer == 0 ? 100000 : 100));
  }
}

TEST_F(Recorder, SnapshotsAreWholeTracesTakenWhileWritersRun) {
  for (const char* mode : {"ring", "stream"}) {
    play({"snapshots_under_load"}, {{"TELLTALE_MODE", mode}});
    ASSERT_EQ(traces().size(), 7U);
    for (const std::string& name : traces()) {
      const auto reader = read(name);
      EXPECT_TRUE(is_whole(reader)) << name;
      const Numbers ticks = ticks_of(reader)[0];
      ASSERT_GE(ticks.size(), 100U);
      EXPECT_TRUE(std::is_sorted(ticks.begin(), ticks.end(), std::less_equal())) << name;
      EXPECT_EQ(events_of(reader, "test.work").at(0).open, name != "t.tell");
    }
  }
}

TEST_F(Recorder, ALongPauseTriggersASnapshotAtALimitedRate) {
  play({"pauses", "0"}, {{"TELLTALE_MODE", "ring"}, {"TELLTALE_TRIGGER", "gc.pause > 100 ms"}});
  ASSERT_EQ(traces(), (Texts{"t.snapshot-000001.tell", "t.tell"}));
  EXPECT_GE(count_of(read("t.snapshot-000001.tell"), "gc.pause"), 3U);

  play({"pauses", "0"}, {{"TELLTALE_TRIGGER", "gc.pause>102ms"}});
  EXPECT_EQ(traces(), Texts{"t.tell"});

  play({"pauses", "1"}, {{"TELLTALE_TRIGGER_INTERVAL", "0"}});
  EXPECT_GE(traces().size(), 3U);
  EXPECT_LE(traces().size(), 5U);
}

void expect_labels_of_a_part(const trace::Reader& reader) {
  for (const std::string& address : values_of(reader, "test.touch", "address")) {
    EXPECT_EQ(address, "10:from the start");
  }
  for (const Seen& event : events_of(reader, "test.round")) {
    EXPECT_EQ(event["address"], "20:round " + event["n"]);
  }
}

TEST_F(Recorder, RotatedFilesEachReadAloneAndTogetherHoldEverything) {
  play({"rotating", "100", "2"}, {{"TELLTALE_ROTATE_SIZE", "50K"}, {"TELLTALE_BUFFER", "128K"}});
  ASSERT_GE(traces().size(), 4U);
  for (const std::string& name : traces()) {
    const auto part = read(name);
    EXPECT_TRUE(is_whole(part)) << name;
    expect_labels_of_a_part(part);
  }
  const auto all = read(".");
  EXPECT_TRUE(is_whole(all));
  EXPECT_EQ(all.processes().size(), 1U);
  EXPECT_TRUE(is_run(ticks_of(all)[0], 0, 500000));
}

TEST_F(Recorder, APartThatIsMissingBetweenOthersIsNamedAndCounted) {
  play({"rotating", "100", "2"}, {{"TELLTALE_ROTATE_SIZE", "50K"}, {"TELLTALE_BUFFER", "128K"}});
  ASSERT_GE(traces().size(), 4U);
  const std::uint64_t emitted = read(".").totals().events;
  std::filesystem::remove(folder / "t.part-000002.tell");
  trace::copy(read("."), folder / "copy");
  for (const char* input : {".", "copy"}) {
    const auto rest = read(input);
    EXPECT_FALSE(rest.totals().complete);
    EXPECT_NE(rest.warnings().at(0).find("t.part-000001.tell"), std::string::npos);
    EXPECT_GE(rest.totals().lost, 500000 - ticks_of(rest)[0].size());
    EXPECT_LE(rest.totals().events + rest.totals().lost, emitted);
  }
  EXPECT_FALSE(read(".").gaps().empty());

  std::filesystem::remove(folder / "t.part-000001.tell");
  EXPECT_TRUE(is_whole(read(".")));
}

TEST_F(Recorder, RotationByAgeKeepsTheLatestFiles) {
  play({"rotating", "40", "25"}, {{"TELLTALE_ROTATE_AGE", "100ms"}, {"TELLTALE_ROTATE_KEEP", "3"}});
  ASSERT_EQ(traces().size(), 3U);
  EXPECT_NE(traces()[0], "t.part-000001.tell");
  const auto all = read(".");
  EXPECT_TRUE(is_whole(all));
  EXPECT_EQ(ticks_of(all)[0].back(), 199999U);
  expect_labels_of_a_part(all);
}

TEST_F(Recorder, AKillDuringRotationLosesNothing) {
  for (std::uint64_t round = 0; round < 6 && !HasFailure(); ++round) {
    std::filesystem::remove(folder / "progress");
    Child host(command({"busy", "1"}),
               options({{"TELLTALE_ROTATE_SIZE", "20K"}, {"TELLTALE_BUFFER", "64K"}}));
    ASSERT_TRUE(eventually([&] { return progress(0) > 100000 + round * 7777; }));
    host.kill(SIGKILL);
    host.wait();
    EXPECT_EQ(run_tool({"recover"}, options()).status, 0);
    const Numbers ticks = ticks_of(read("."))[0];
    EXPECT_TRUE(is_run(ticks, 0, ticks.size()));
    EXPECT_GE(ticks.size(), progress(0));
  }
}

class Steering : public Recorder {
 protected:
  void begin(const Variables& variables = {}) {
    RunOptions chosen = options(variables);
    chosen.keep_input_open = true;
    host = std::make_unique<Child>(command({"on_request"}), chosen);
    ASSERT_TRUE(host->await_output("emitted 0"));
  }
  void emit(int n) const {
    host->send("\n");
    ASSERT_TRUE(host->await_output("emitted " + std::to_string(n)));
  }
  [[nodiscard]] std::string pid() const { return std::to_string(host->pid()); }

  std::unique_ptr<Child> host;
};

TEST_F(Steering, KindsAreSwitchedFromOutsideEvenWhileTheHostIsStopped) {
  begin({{"TELLTALE_KINDS", "test.note"}});
  EXPECT_NE(tool_output({"ps"}, options()).find(pid()), std::string::npos);
  host->kill(SIGSTOP);
  tool_output({"ctl", pid(), "--on", "test.tick"}, options());
  host->kill(SIGCONT);
  emit(1);
  tool_output({"ctl", pid(), "--off", "test.note"}, options());
  emit(2);
  EXPECT_EQ(host->wait().status, 0);
  EXPECT_EQ(ticks_of(read())[0], (Numbers{1, 2}));
  EXPECT_EQ(values_of(read(), "test.note", "text"), (Texts{"note 0", "note 1"}));
}

TEST_F(Steering, ASnapshotIsTakenFromOutside) {
  begin(small_ring);
  emit(1);
  tool_output({"snapshot", pid(), "-o", "outside.tell"}, options());
  emit(2);
  EXPECT_TRUE(is_whole(read("outside.tell")));
  EXPECT_EQ(ticks_of(read("outside.tell"))[0], (Numbers{0, 1}));
}

TEST_F(Steering, AFollowerSeesAQuietThreadAndAStoppedOneHoldsNothingUp) {
  begin({no_stalls});
  Child follower({tool_path(), "print", "--follow", "t.tell"}, options());
  ASSERT_TRUE(follower.await_output("note 0"));
  emit(1);
  ASSERT_TRUE(follower.await_output("note 1"));
  follower.kill(SIGSTOP);
  for (int n = 2; n < 50; ++n) emit(n);
  EXPECT_EQ(host->wait().status, 0);
  follower.kill(SIGCONT);
  const Outcome followed = follower.wait();
  EXPECT_EQ(followed.status, 0) << followed;
  EXPECT_EQ(count_lines(followed.out), 100U);
}

}  // namespace
}  // namespace telltale::test
