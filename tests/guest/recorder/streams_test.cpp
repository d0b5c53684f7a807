// Threads and fibers; starting, stopping and naming a recording.

#include <sys/prctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>
#include <set>

#include "guest/recorder/driver.hpp"

namespace telltale::test {
namespace {

TEST_F(Recorder, EachThreadHasANamedStreamAndASmallRingLosesNothing) {
  play({"ticks", "4", "200000"}, {{"TELLTALE_BUFFER", "64K"}});
  const auto reader = read();
  EXPECT_TRUE(is_whole(reader));
  auto ticks = ticks_of(reader);
  std::set<std::string> names;
  for (const trace::Stream& stream : reader.streams()) names.insert(stream.name);
  for (std::uint64_t writer = 0; writer < 4; ++writer) {
    EXPECT_TRUE(is_run(ticks[writer], 0, 200000));
    EXPECT_TRUE(names.contains("writer " + std::to_string(writer)));
  }
  EXPECT_TRUE(trace::check(folder / "t.tell").empty());
  EXPECT_EQ(rings(), Texts{});
}

TEST_F(Recorder, MemoryStaysUnder16MegabytesHoweverLongTheRun) {
  if (!hosts_are_plain()) GTEST_SKIP() << "the memory would be the sanitizer's or the emulator's";
  const auto idle = std::stoull(play({"ticks", "2", "1"}, {{"TELLTALE_FILE", ""}}));
  const auto busy = std::stoull(play({"ticks", "2", "10000000"}));
  EXPECT_LT(busy - idle, 16U << 10);
  const auto reader = read();
  EXPECT_TRUE(is_whole(reader));
  EXPECT_EQ(count_of(reader, "test.tick"), 20'000'000U);
}

TEST_F(Recorder, ReturningFromMainKeepsIdleThreadsEvents) {
  play({"idle_threads"});
  const auto reader = read();
  EXPECT_TRUE(is_whole(reader));
  EXPECT_EQ(reader.processes()[0].ending, trace::Ending::closed);
  for (std::uint64_t writer = 0; writer < 3; ++writer) {
    EXPECT_TRUE(is_run(ticks_of(reader)[writer], 0, 100));
  }
}

TEST_F(Recorder, MoreThreadsThanChunksLoseNothing) {
  const std::uint64_t threads = hosts_are_plain() ? 2000 : 100;
  play({"many_threads", std::to_string(threads), "400"}, {{"TELLTALE_BUFFER", "64K"}});
  const auto reader = read();
  EXPECT_TRUE(is_whole(reader));
  const auto ticks = ticks_of(reader);
  ASSERT_EQ(ticks.size(), threads);
  for (const auto& [writer, numbers] : ticks) ASSERT_TRUE(is_run(numbers, 0, 400)) << writer;
}

TEST_F(Recorder, ThreadChurnReusesSlotsButNotStreams) {
  const std::uint64_t threads = hosts_are_plain() ? 10000 : 600;
  const std::string peak = play({"thread_churn", std::to_string(threads)});
  if (hosts_are_plain()) {
    EXPECT_LT(std::stoull(peak), 16U << 10);
  }
  const auto reader = read();
  EXPECT_TRUE(is_whole(reader));
  EXPECT_EQ(reader.streams().size(), threads);
  const auto ticks = ticks_of(reader);
  ASSERT_EQ(ticks.size(), threads);
  for (const auto& [writer, numbers] : ticks) {
    ASSERT_TRUE(is_run(numbers, 0, writer % 10 == 0 ? 200 : 3)) << writer;
  }
}

TEST_F(Recorder, FibersCannotTakeTheSlotsThatThreadsNeed) {
  play({"too_many_fibers"});
  const auto reader = read();
  EXPECT_TRUE(is_whole(reader));
  EXPECT_EQ(count_of(reader, "test.tick"), 4096U + 5 + 7);
  EXPECT_EQ(values_of(reader, "test.touch", "address"), Texts(4096, "10:labelled"));
}

TEST_F(Recorder, ThreadsPastTheLimitAreCountedUntilThereIsRoom) {
  if (!hosts_are_plain()) GTEST_SKIP() << "these are slow to start a thousand threads";
  const Outcome outcome = run(command({"too_many_streams"}), options());
  EXPECT_EQ(count_lines(outcome.err), 1U) << outcome;
  const auto reader = read();
  EXPECT_EQ(reader.totals().lost, 5U);
  EXPECT_EQ(count_of(reader, "test.tick"), 4096U + 1024 + 7);
}

TEST_F(Recorder, OneStreamIsSwitchedOffAndOn) {
  play({"switched_stream"});
  auto ticks = ticks_of(read());
  EXPECT_EQ(ticks[0], (Numbers{0, 1}));
  ASSERT_EQ(ticks[1].size(), 20U);
  EXPECT_EQ(ticks[1][9], 9U);
  EXPECT_EQ(ticks[1][10], 20U);
}

TEST_F(Recorder, AFiberEndsItsSpanOnAnotherThread) {
  if (!hosts_sanitizer().empty()) GTEST_SKIP() << "sanitizers do not follow swapcontext";
  for (const char* own_stream : {"0", "1"}) {
    play({"migrating_fiber", own_stream}, {no_stalls});
    const auto reader = read();
    EXPECT_TRUE(is_whole(reader));
    EXPECT_TRUE(is_run(ticks_of(reader)[0], 0, 200));
    const auto spans = events_of(reader, "test.work");
    ASSERT_EQ(spans.size(), 1U);
    EXPECT_FALSE(spans[0].open);
    EXPECT_GE(spans[0].duration, 149'000'000);
    const trace::Stream& stream = reader.streams()[spans[0].stream];
    EXPECT_EQ(stream.name == "fiber 1", own_stream[0] == '1');
    EXPECT_EQ(stream.events, own_stream[0] == '1' ? 201U : 102U);
  }
}

TEST_F(Recorder, ASpanOutlivesTheThreadThatBeganIt) {
  play({"span_handed_over"});
  const auto reader = read();
  EXPECT_TRUE(is_whole(reader));
  ASSERT_EQ(hosts_events_in(reader), 1U);
  EXPECT_FALSE(events_of(reader, "test.work").at(0).open);
}

TEST_F(Recorder, StartsNestAndNamesOutliveRecordings) {
  play({"nested_starts"}, {{"TELLTALE_FILE", ""}, {"SECRET", "hunter2"}});
  ASSERT_EQ(traces(), (Texts{"first.tell", "second.tell"}));
  const auto first = read("first.tell");
  EXPECT_TRUE(is_whole(first));
  EXPECT_EQ(ticks_of(first), (std::map<std::uint64_t, Numbers>{{0, {0, 1}}}));
  EXPECT_TRUE(events_of(first, "test.work").at(0).open);

  const auto second = read("second.tell");
  EXPECT_TRUE(is_whole(second));
  EXPECT_EQ(hosts_events_in(second), 2U);
  EXPECT_EQ(values_of(second, "test.touch", "address"), Texts{"10:early"});

  const trace::Process& process = second.processes().at(0);
  EXPECT_EQ(process.properties, (Variables{{"runtime", "toy 1.0"}}));
  EXPECT_TRUE(process.command.ends_with("host nested_starts")) << process.command;
  EXPECT_EQ(process.host + "\n", run({"uname", "-n"}).out);
  EXPECT_EQ(process.library_version, TELLTALE_VERSION);
  EXPECT_NEAR(static_cast<double>(process.wall_start) / 1e9, std::time(nullptr), 100);
  EXPECT_EQ(read_file(folder / "second.tell").find("hunter2"), std::string::npos);
}

TEST_F(Recorder, RecordingsStartAndStopWhileOtherThreadsEmit) {
  play({"restarts_under_load"}, {{"TELLTALE_FILE", ""}});
  ASSERT_EQ(traces().size(), 20U);
  for (const std::string& name : traces()) {
    const auto reader = read(name);
    EXPECT_TRUE(is_whole(reader)) << name;
    for (const auto& [writer, numbers] : ticks_of(reader)) {
      const std::uint64_t from = writer == 9 ? 0 : numbers[0];
      EXPECT_TRUE(is_run(numbers, from, writer == 9 ? 1000 : from + numbers.size())) << name;
    }
  }
}

TEST_F(Recorder, AnEmitKeepsItsRingWhileAnEmitWithinItGoesToTheNextRecording) {
  play({"overtaken_twice"}, {{"TELLTALE_FILE", ""}, {"TELLTALE_HELPER", "off"}});
  EXPECT_EQ(ticks_of(read("second.tell")), (std::map<std::uint64_t, Numbers>{{1, {0}}}));
  const auto third = read("third.tell");
  EXPECT_TRUE(is_whole(third));
  for (const std::uint64_t writer : {0, 1}) EXPECT_TRUE(is_run(ticks_of(third)[writer], 0, 10));
}

#if defined(__x86_64__)
/// An emit is held after some instructions, while its recording ends.
class Overtaken : public Recorder, public testing::WithParamInterface<Texts> {};

TEST_P(Overtaken, TheNextRecordingLosesNothing) {
  if (!hosts_are_plain()) GTEST_SKIP() << "only the recorder's own instructions can be stepped";
  play({"overtaken", GetParam()[0], GetParam()[1]},
       {{"TELLTALE_FILE", ""}, {"TELLTALE_HELPER", "off"}});
  ASSERT_GT(traces().size(), 2U);
  for (const std::string& name : traces()) {
    if (!name.starts_with("next")) continue;
    const auto reader = read(name);
    EXPECT_TRUE(is_whole(reader)) << name;
    EXPECT_EQ(count_of(reader, "test.tick"), 3U) << name;
    EXPECT_EQ(std::ranges::count(values_of(reader, "test.work", "what"), "whole"), 3) << name;
    if (GetParam()[0] == "label") {
      EXPECT_EQ(values_of(reader, "test.touch", "address"), Texts{"10:" + name});
    }
  }
}

// Time grows with the square of the steps, so the long emits are not held at every one.
INSTANTIATE_TEST_SUITE_P(Recorder, Overtaken,
                         testing::Values(Texts{"instant", "1"}, Texts{"span", "1"},
                                         Texts{"first", "29"}, Texts{"label", "29"},
                                         Texts{"new_chunk", "13"}, Texts{"kept", "13"}),
                         [](const auto& kind) { return kind.param[0]; });
#endif

TEST_F(Recorder, AFlushPutsEveryThreadsEventsInTheFile) {
  RunOptions chosen = options();
  chosen.keep_input_open = true;
  Child host(command({"flush"}), chosen);
  ASSERT_TRUE(host.await_output("flushed"));
  std::filesystem::copy_file(folder / "t.tell", folder / "copy.tell");
  EXPECT_EQ(host.wait().status, 0);

  const auto copy = read("copy.tell");
  EXPECT_FALSE(copy.totals().complete);
  EXPECT_TRUE(is_run(ticks_of(copy)[0], 0, 5000));
  EXPECT_TRUE(is_run(ticks_of(copy)[1], 0, 10));
  EXPECT_TRUE(is_run(ticks_of(read())[0], 0, 10000));
}

TEST_F(Recorder, CallbacksTakeThePlaceOfTheFileAndAreNotReentered) {
  play({"callbacks", "0"}, {{"TELLTALE_FILE", ""}});
  ASSERT_EQ(traces(), (Texts{"appended.tell", "placed.tell"}));
  for (const std::string& name : traces()) {
    const auto reader = read(name);
    EXPECT_TRUE(reader.totals().complete);
    EXPECT_TRUE(is_run(ticks_of(reader)[0], 0, 100001));
    EXPECT_GT(count_of(reader, "test.touch"), 0U);
  }
}

TEST_F(Recorder, WithTheDrainStuckAWriterDrainsAndRecordsTheStall) {
  play({"callbacks", "1"}, {{"TELLTALE_FILE", ""}});
  const auto reader = read("placed.tell");
  EXPECT_TRUE(is_run(ticks_of(reader)[0], 0, 100001));
  EXPECT_GT(count_of(reader, "telltale.stall"), 100U);
}

TEST_F(Recorder, WithTheDrainStuckAWriterToldToDropCountsWhatItDrops) {
  play({"callbacks", "1"},
       {{"TELLTALE_FILE", ""}, {"TELLTALE_WHEN_FULL", "drop"}, {"TELLTALE_KINDS", "test.tick"}});
  const auto reader = read("placed.tell");
  EXPECT_GT(reader.totals().lost, 90000U);
  EXPECT_EQ(reader.totals().lost + reader.totals().events, 100001U);
  EXPECT_EQ(reader.streams().at(0).lost, reader.totals().lost);
  EXPECT_EQ(ticks_of(reader)[0].back(), 100000U);
}

TEST_F(Recorder, AProcessEndsWithItsLastThread) {
  if (!hosts_are_plain()) GTEST_SKIP() << "sanitizers and emulators have threads of their own";
  EXPECT_EQ(play({"main_thread_exits"}), "buffered until exit");
  const auto reader = read();
  EXPECT_TRUE(is_whole(reader));
  EXPECT_EQ(count_of(reader, "test.tick"), 20U);
}

TEST_F(Recorder, TheThreadForCallbacksEndsWithTheHostsLast) {
  if (!hosts_are_plain()) GTEST_SKIP() << "sanitizers and emulators have threads of their own";
  EXPECT_EQ(play({"main_thread_exits", "callbacks"}, {{"TELLTALE_FILE", ""}}),
            "buffered until exit");
}

TEST_F(Recorder, AStreamThatIsSwitchedOffAsItBeginsStaysOff) {
  play({"switched_while_claiming"});
  const auto reader = read();
  EXPECT_TRUE(is_whole(reader));
  EXPECT_EQ(count_of(reader, "test.note"), 0U);
}

TEST_F(Recorder, AnEmitIsNoCancellationPoint) {
  if (hosts_sanitizer() == "address") GTEST_SKIP() << "the sanitizer does not follow cancellation";
  play({"cancelled_writer"}, {{"TELLTALE_BUFFER", "16K"}});
  EXPECT_TRUE(is_run(ticks_of(read())[0], 0, 100000));
}

TEST_F(Recorder, WithoutAFileNothingIsDone) {
  play({"ticks", "1", "10"}, {{"TELLTALE_FILE", ""}});
  EXPECT_EQ(list_folder(folder.path()), Texts{});
}

TEST_F(Recorder, TheFileNameTakesPidHostAndRank) {
  play({"ticks", "1", "1"}, {{"TELLTALE_FILE", "é %p-%h-%r-%%.tell"}, {"PMI_RANK", "12"}});
  const trace::Process process = read(traces().at(0)).processes().at(0);
  EXPECT_EQ(traces().at(0), "é " + std::to_string(process.pid) + "-" + process.host + "-12-%.tell");
}

TEST_F(Recorder, EarlierTracesAreMovedAsideAndLinksAreNotFollowed) {
  folder.write("precious", "untouched");
  std::filesystem::create_symlink("precious", folder / "t.tell");
  for (const char* count : {"1", "2", "3"}) play({"ticks", "1", count});
  EXPECT_EQ(read_file(folder / "precious"), "untouched");
  EXPECT_EQ(hosts_events_in(read("t.tell.2")), 1U);
  EXPECT_EQ(hosts_events_in(read("t.tell.3")), 2U);
  EXPECT_EQ(hosts_events_in(read(".")), 3U);
  struct stat status = {};
  ASSERT_EQ(stat((folder / "t.tell").c_str(), &status), 0);
  EXPECT_EQ(status.st_mode & 0777U, 0600U);
}

TEST_F(Recorder, ANameThatALiveProcessHoldsIsLeftToIt) {
  if (hosts_are_emulated()) GTEST_SKIP() << "an emulated program cannot exec itself";
  play({"run_again"});
  ASSERT_EQ(traces().size(), 2U);
  EXPECT_EQ(hosts_events_in(read()), 10U);
  const auto child = read(traces()[0]);
  EXPECT_EQ(traces()[0], "t." + std::to_string(child.processes()[0].pid) + ".tell");
  EXPECT_EQ(hosts_events_in(child), 20U);
}

TEST_F(Recorder, ProcessesThatRaceForOneNameEachGetATrace) {
  std::vector<std::unique_ptr<Child>> hosts;
  RunOptions chosen = options();
  chosen.keep_input_open = true;
  hosts.reserve(8);
  for (int i = 0; i < 8; ++i) {
    hosts.push_back(std::make_unique<Child>(command({"on_request"}), chosen));
  }
  for (const auto& host : hosts) ASSERT_TRUE(host->await_output("emitted 0"));
  for (const auto& host : hosts) EXPECT_EQ(host->wait().status, 0);
  EXPECT_EQ(traces().size(), 8U);
  EXPECT_EQ(count_of(read("."), "test.tick"), 8U);
}

TEST_F(Recorder, AnUnreadableVariableIsNamedAndPassedOver) {
  for (const auto& [name, value] : Variables{{"TELLTALE_BUFFER", "4 parsecs"},
                                             {"TELLTALE_MODE", "rung"},
                                             {"TELLTALE_WHEN_FULL", "wait"},
                                             {"TELLTALE_ROTATE_AGE", "5"},
                                             {"TELLTALE_SAMPLE", "test.tick"},
                                             {"TELLTALE_TRIGGER", "gc.pause<1ms"}}) {
    const Outcome outcome = run(command({"ticks", "1", "10"}), options({{name, value}}));
    EXPECT_EQ(count_lines(outcome.err), 1U) << outcome;
    EXPECT_NE(outcome.err.find(name), std::string::npos) << outcome;
    EXPECT_EQ(hosts_events_in(read()), 10U);
  }
}

TEST_F(Recorder, ASetUserIdProgramIgnoresTheEnvironment) {
  if (geteuid() != 0 || !hosts_are_plain()) GTEST_SKIP() << "needs root, and a plain host";
  if (prctl(PR_GET_NO_NEW_PRIVS, 0, 0, 0, 0) == 1) GTEST_SKIP() << "set-uid has no effect here";
  const std::string program = folder / "setuid";
  std::filesystem::copy_file(host_path("host"), program);
  ASSERT_EQ(chmod(folder.path().c_str(), 0777), 0);
  ASSERT_EQ(chown(program.c_str(), 65534, 65534), 0);
  ASSERT_EQ(run({program, "ticks", "1", "1"}, options({{"TELLTALE_FILE", "plain.tell"}})).status,
            0);
  ASSERT_EQ(chmod(program.c_str(), 04755), 0);
  ASSERT_EQ(run({program, "ticks", "1", "1"}, options()).status, 0);
  EXPECT_EQ(traces(), Texts{"plain.tell"});
}

}  // namespace
}  // namespace telltale::test
