// Hosts that have broken other tracers.

#include <sys/stat.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <set>
#include <sstream>

#include "guest/recorder/driver.hpp"
#include "guest/ring/layout.hpp"

namespace telltale::test {
namespace {

/// For a writer whose events may be in more than one stream of its thread.
Numbers sorted(Numbers numbers) {
  std::sort(numbers.begin(), numbers.end());
  return numbers;
}

TEST_F(Recorder, AHandlerThatInterruptsAnEmitIsRecordedWithIt) {
  for (const char* alternate_stack : {"0", "1"}) {
    play({"barrier", alternate_stack}, {{"TELLTALE_BUFFER", "16K"}});
    const auto reader = read();
    EXPECT_TRUE(is_whole(reader));
    EXPECT_EQ(values_of(reader, "test.note", "text"), Texts(1000, "guarded"));
    EXPECT_TRUE(is_run(ticks_of(reader)[0], 0, 1000));
    EXPECT_TRUE(is_run(ticks_of(reader)[1], 0, 1000));
    ASSERT_EQ(reader.streams().size(), 2U);
    EXPECT_EQ(reader.streams()[0].thread, reader.streams()[1].thread);
  }
}

TEST_F(Recorder, AHandlerMayJumpOutOfAnEmit) {
  for (const char* alternate_stack : {"0", "1"}) {
    play({"jump_from_barrier", alternate_stack}, {{"TELLTALE_BUFFER", "16K"}});
    const auto reader = read();
    EXPECT_TRUE(is_whole(reader));
    EXPECT_EQ(count_of(reader, "test.note"), 0U);
    auto ticks = ticks_of(reader);
    EXPECT_TRUE(is_run(ticks[0], 0, 1000));
    EXPECT_TRUE(is_run(ticks[1], 0, 1000));
    EXPECT_TRUE(is_run(sorted(ticks[2]), 0, 1000));
    EXPECT_LE(reader.streams().size(), 2U);
  }
}

TEST_F(Recorder, AStormOfSignalsLosesNothingAndKeepsErrno) {
  if (hosts_sanitizer() == "thread") GTEST_SKIP() << "it calls handlers late, with no signal frame";
  std::istringstream counts(play({"timer_storm"}, {{"TELLTALE_BUFFER", "16K"}}));
  std::uint64_t emitted = 0;
  std::uint64_t handled = 0;
  counts >> emitted >> handled;
  const auto reader = read();
  EXPECT_TRUE(is_whole(reader));
  auto ticks = ticks_of(reader);
  EXPECT_TRUE(is_run(ticks[0], 0, emitted));
  EXPECT_TRUE(is_run(sorted(ticks[1]), 0, handled));
  EXPECT_EQ(count_of(reader, "test.work"), handled);
}

#if defined(__x86_64__)
TEST_F(Recorder, AHandlerMayEmitAfterAnyInstructionOfAnEmit) {
  if (!hosts_are_plain()) GTEST_SKIP() << "only the recorder's own instructions can be stepped";
  const auto handled = std::stoull(play({"interrupt_everywhere"}, {{"TELLTALE_BUFFER", "128K"}}));
  EXPECT_GT(handled, 5000U);
  const auto reader = read();
  EXPECT_TRUE(is_whole(reader));
  auto ticks = ticks_of(reader);
  EXPECT_TRUE(is_run(ticks[0], 0, 300));
  EXPECT_TRUE(is_run(sorted(ticks[1]), 0, handled));
}

TEST_F(Recorder, AHandlerMayJumpOutOfAChangeOfChunkAfterAnyInstruction) {
  if (!hosts_are_plain()) GTEST_SKIP() << "only the recorder's own instructions can be stepped";
  for (const std::string mode : {"stream", "ring"}) {
    SCOPED_TRACE(mode);
    auto settings = options({{"TELLTALE_BUFFER", "128K"},
                             {"TELLTALE_HELPER", "off"},
                             {"TELLTALE_MODE", mode},
                             no_stalls});
    settings.keep_input_open = true;
    Child host(command({"jump_from_everywhere"}), settings);
    ASSERT_TRUE(host.await_output("\n"));
    std::uint64_t emitted = 0;
    std::uint64_t jumps = 0;
    std::istringstream(host.output()) >> emitted >> jumps;
    EXPECT_GT(jumps, 300U);

    const ring::File file((folder / ("rings/" + rings().at(0))).c_str());
    EXPECT_EQ(broken_invariant_of(file), "");
    const ring::Ring view = ring::Ring::attach(file.view().value().memory()).value();
    std::map<ring::Phase, std::int64_t> chunks;
    for (std::uint64_t i = 0; i < view.pool_size(); ++i) {
      ++chunks[ring::ChunkState::of(view.chunk(i).state.get()).phase()];
    }
    EXPECT_EQ(chunks[ring::Phase::opening], 0);
    EXPECT_EQ(chunks[ring::Phase::open], 1);
    EXPECT_EQ(view.header().free_chunks.get(),
              chunks[ring::Phase::unused] + chunks[ring::Phase::drained]);
    EXPECT_EQ(view.header().backlog.get(), mode == "ring" ? 0 : chunks[ring::Phase::full]);
    const std::uint64_t committed = view.slot(0).emitted();

    EXPECT_EQ(host.wait().status, 0);
    const auto reader = read();
    EXPECT_EQ(reader.totals().lost, 0U);
    EXPECT_EQ(reader.totals().events + reader.totals().overwritten, committed);
    const auto ticks = ticks_of(reader)[0];
    const std::uint64_t kept = mode == "ring" ? ticks.size() : emitted;
    EXPECT_TRUE(is_run(ticks, emitted - kept, emitted));
  }
}
#endif

TEST_F(Recorder, HintsThatARecountLeftWrongArePutRightByTheTender) {
  auto settings = options();
  settings.keep_input_open = true;
  Child host(command({"flush"}), settings);
  ASSERT_TRUE(host.await_output("flushed"));
  const std::string path = folder / ("rings/" + rings().at(0));
  const ring::File file(path.c_str());
  const ring::Ring view = ring::Ring::attach(file.view().value().memory()).value();
  const ring::Header& header = view.header();
  if (header.tending.watcher_due.get() == 0) GTEST_SKIP() << "an idle host needs a watcher for it";
  const std::pair right(header.free_chunks.get(), header.backlog.get());

  std::fstream ring_file(path, std::ios::in | std::ios::out | std::ios::binary);
  const auto overwrite = [&](const void* word, std::int64_t value) {
    ring_file.seekp(static_cast<const char*>(word) - reinterpret_cast<const char*>(&header));
    EXPECT_TRUE(ring_file.write(reinterpret_cast<const char*>(&value), sizeof value).flush());
  };
  overwrite(&header.free_chunks, 0);
  overwrite(&header.backlog, 31);
  overwrite(&header.hints_in_doubt, 1);
  EXPECT_TRUE(eventually([&] {
    return std::pair(header.free_chunks.get(), header.backlog.get()) == right &&
           header.hints_in_doubt.get() == 0;
  }));
  EXPECT_EQ(host.wait().status, 0);
}

TEST_F(Recorder, SpansThatALongjmpPassedShowAsOpenAndDoNotPileUp) {
  play({"jump_past_spans"}, {{"ASAN_OPTIONS", "detect_stack_use_after_return=0"}});
  const auto reader = read();
  EXPECT_TRUE(is_whole(reader));
  std::map<std::string, int> counts;
  for (const Seen& span : events_of(reader, "test.work")) {
    ++counts[span["what"] + (span.open ? ", open" : "")];
  }
  EXPECT_EQ(counts,
            (std::map<std::string, int>{{"outer", 1}, {"passed by, open", 150}, {"whole", 50}}));
}

TEST_F(Recorder, SpansNestDeeperThanTheyAreListed) {
  play({"deep_spans"});
  const auto reader = read();
  EXPECT_TRUE(is_whole(reader));
  EXPECT_EQ(count_of(reader, "test.work"), 100U);
  EXPECT_EQ(values_of(reader, "test.work", "what").back(), std::string(300, 'w'));
}

TEST_F(Recorder, AnAllocatorEmitsAndIsNeverCalledByAnEmit) {
  EXPECT_EQ(play({}, {{"TELLTALE_BUFFER", "64K"}}, "allocator_host"), "done\n");
  const auto reader = read();
  EXPECT_TRUE(is_whole(reader));
  std::uint64_t marked = 0;
  auto cursor = reader.events({.types = reader.find_types("test.malloc")});
  while (const trace::Event* event = cursor.next()) {
    if (event->unsigned_at(1) == 77 && reader.label(*event, event->unsigned_at(0))) ++marked;
  }
  EXPECT_EQ(marked, 80000U);
  EXPECT_GE(count_of(reader, "test.free"), 80000U);
}

TEST_F(Recorder, EmitsBeforeAndAfterMainAndInThreadDestructorsAreRecorded) {
  play({"edges"}, {{"EMIT_AT_EDGES", "1"}});
  const auto reader = read();
  EXPECT_TRUE(is_whole(reader));
  Texts expected{"thread", "thread-local destructor", "key destructor",
                 "atexit", "static destructor",       "last destructor"};
  if (hosts_sanitizer() != "thread")
    expected.insert(expected.begin(), "before the library's constructor");
  auto notes = events_of(reader, "test.note");
  std::ranges::stable_sort(notes, {}, &Seen::time);
  Texts texts;
  for (const Seen& event : notes) texts.push_back(event["text"]);
  EXPECT_EQ(texts, expected);
  EXPECT_EQ(reader.streams().size(), 2U);
}

TEST_F(Recorder, APluginIsFirstCalledFromAHandlerUnloadedAndReturnsWithAnExtraField) {
  play({host_path("plugin_v1.so"), host_path("plugin_v2.so"), host_path("plugin_v1.so")}, {},
       "loader_host");
  const auto reader = read();
  EXPECT_TRUE(is_whole(reader));
  EXPECT_EQ(reader.find_types("plugin.call").size(), 2U);
  std::set<Variables> calls;
  for (const Seen& event : events_of(reader, "plugin.call")) calls.insert(event.fields);
  EXPECT_EQ(calls, (std::set<Variables>{{{"n", "0"}},
                                        {{"n", "1"}},
                                        {{"n", "2"}, {"extra", "new"}},
                                        {{"n", "3"}, {"extra", "new"}},
                                        {{"n", "4"}},
                                        {{"n", "5"}}}));
}

TEST_F(Recorder, APluginWithItsOwnRecorderClosesItsTraceWhenUnloaded) {
  play({host_path("static_plugin.so"), host_path("static_plugin.so")}, {}, "loader_host");
  for (const char* name : {"t.tell", "t.tell.1"}) {
    EXPECT_TRUE(is_whole(read(name)));
    EXPECT_EQ(hosts_events_in(read(name)), 2U);
  }
}

TEST_F(Recorder, TwoRecordersInOneProcessEachHaveATrace) {
  play({"--together", host_path("static_plugin.so"), host_path("plugin_v2.so")}, {}, "loader_host");
  EXPECT_EQ(traces().size(), 2U);
  EXPECT_TRUE(is_whole(read(".")));
  EXPECT_EQ(count_of(read("."), "plugin.call"), 4U);
}

TEST_F(Recorder, AForkedChildGetsItsOwnTraceWithTheCatalogueAndNoneOfTheEvents) {
  play({"fork_with_own_recording"}, {{"TELLTALE_FILE", ""}, {"TELLTALE_BUFFER", "64K"}});
  ASSERT_EQ(traces().size(), 8U);
  for (const std::string& name : traces()) {
    const auto reader = read(name);
    EXPECT_TRUE(reader.totals().complete && reader.totals().lost == 0) << name;
    auto ticks = ticks_of(reader);
    if (name == "t.tell") {
      EXPECT_FALSE(ticks.contains(7));
      for (const auto& [writer, numbers] : ticks) EXPECT_TRUE(is_run(numbers, 0, numbers.size()));
      EXPECT_EQ(count_of(reader, "test.work"), 1U);
      continue;
    }
    EXPECT_EQ(name, "t." + std::to_string(reader.processes()[0].pid) + ".tell");
    EXPECT_EQ(ticks.size(), 1U);
    EXPECT_TRUE(is_run(ticks[7], 0, 20000));
    EXPECT_EQ(count_of(reader, "test.work"), 0U);
    EXPECT_EQ(values_of(reader, "test.named_tick", "name"), Texts{"from the parent"});
    EXPECT_EQ(values_of(reader, "test.touch", "address"), Texts{"10:inherited"});
    for (const std::string& count : values_of(reader, "telltale.meter", "count")) {
      EXPECT_EQ(count, "0");
    }
  }
}

TEST_F(Recorder, ThreadsThatRaceToBeginAChildsRecordingLoseNothing) {
  if (!hosts_are_plain()) GTEST_SKIP() << "these cannot start threads in a forked child";
  for (int round = 0; round < 10; ++round) play({"threads_in_child"});
  const auto reader = read(".");
  EXPECT_TRUE(is_whole(reader));
  EXPECT_EQ(reader.processes().size(), 11U);
  EXPECT_EQ(count_of(reader, "test.tick"), 10U * 4 * 5000);
  EXPECT_EQ(rings(), Texts{});
}

constexpr std::uint64_t noise_count = 300000;

void expect_one_warning(const Outcome& outcome, const std::string& cause) {
  EXPECT_EQ(outcome.status, 0) << outcome;
  EXPECT_EQ(outcome.out, "ran on\n");
  EXPECT_EQ(count_lines(outcome.err), 1U) << outcome;
  EXPECT_NE(outcome.err.find(cause), std::string::npos) << outcome;
}

void expect_missing_counted(const trace::Reader& reader, const std::string& cause) {
  EXPECT_FALSE(reader.totals().complete);
  EXPECT_GT(reader.totals().events, 0U);
  EXPECT_GT(reader.totals().lost, 0U);
  EXPECT_EQ(events_of(reader, "test.noise").size() + reader.totals().lost, noise_count);
  EXPECT_NE(testing::PrintToString(reader.warnings()).find(cause), std::string::npos)
      << testing::PrintToString(reader.warnings());
}

TEST_F(Recorder, AFileSizeLimitDoesNotKillTheHost) {
  const Outcome outcome =
      run(command({"keep_errno", std::to_string(noise_count), "200000"}),
          options({{"TELLTALE_FILE", ""}, {"TELLTALE_BUFFER", "64K"}, {"TELLTALE_KINDS", "test"}}));
  expect_one_warning(outcome, "File too large");
  expect_missing_counted(read(), "File too large");
}

TEST_F(Recorder, AnUnwritablePathIsNamedOnce) {
  folder.write("file", "");
  for (const auto& [path, cause] : Variables{{"missing/t.tell", "No such file"},
                                             {"file/t.tell", "Not a directory"},
                                             {".", "Is a directory"}}) {
    const Outcome outcome =
        run(command({"keep_errno", "1000", "0"}), options({{"TELLTALE_FILE", path}}));
    expect_one_warning(outcome, cause);
    EXPECT_NE(outcome.err.find(path), std::string::npos);
    EXPECT_EQ(rings(), Texts{});
  }
}

/// Runs a host with a small file system of its own at ./small.
class SmallDisk : public Recorder {
 protected:
  void SetUp() override {
    std::filesystem::create_directory(folder / "small");
    if (in_namespace("4k", "true", {}, {}).status != 0) GTEST_SKIP() << "cannot mount a tmpfs";
  }

  /// `script` runs the host as "$@".
  Outcome in_namespace(const std::string& size, const std::string& script, const Texts& words,
                       const Variables& variables) {
    Texts all{"unshare", "--map-root-user",
              "--mount", "sh",
              "-c",      "mount -t tmpfs -o size=" + size + " none small && " + script,
              "sh"};
    for (const std::string& word : command(words)) all.push_back(word);
    return run(all, options(variables));
  }
};

TEST_F(SmallDisk, AFullDiskIsNamedOnceAndTheTraceCountsWhatIsMissing) {
  const Outcome outcome = in_namespace(
      "200k", "\"$@\" && cp small/t.tell .", {"keep_errno", std::to_string(noise_count), "0"},
      {{"TELLTALE_FILE", "small/t.tell"}, {"TELLTALE_BUFFER", "64K"}, {"TELLTALE_KINDS", "test"}});
  expect_one_warning(outcome, "No space left");
  expect_missing_counted(read(), "No space left");
}

TEST_F(SmallDisk, WithSharedMemoryFullTheRingGoesBesideTheTrace) {
  const Outcome outcome =
      in_namespace("64k", "\"$@\"", {"die", "_exit", "1"}, {{"TELLTALE_RING_DIR", "small"}});
  ASSERT_EQ(outcome.status, 0) << outcome;
  EXPECT_TRUE(list_folder(folder.path()).at(0).ends_with(".ring"));
  EXPECT_TRUE(is_run(ticks_of(read())[0], 0, 20000));
}

TEST_F(SmallDisk, SharedMemoryThatFillsUpLaterCausesNoFault) {
  if (hosts_are_emulated()) GTEST_SKIP() << "the emulator only pretends to populate pages";
  const Outcome outcome =
      in_namespace("10m", "\"$@\"", {"fill_ring_folder", "small/filler"},
                   {{"TELLTALE_RING_DIR", "small"}, {"TELLTALE_KINDS", "test"}});
  ASSERT_EQ(outcome.status, 0) << outcome;
  EXPECT_EQ(count_lines(outcome.err), 1U) << outcome;
  const auto reader = read();
  EXPECT_TRUE(is_run(ticks_of(reader)[0], 0, 100000));
  EXPECT_EQ(reader.totals().lost, 100U);
}

TEST_F(SmallDisk, ALinkPlantedInSharedMemoryIsNotFollowed) {
  std::filesystem::create_directory(folder / "victim");
  const Outcome outcome = in_namespace(
      "4k", "mount -t tmpfs none /dev/shm && ln -s \"$PWD/victim\" /dev/shm/telltale-0 && \"$@\"",
      {"die", "_exit", "1"}, {{"TELLTALE_RING_DIR", ""}});
  ASSERT_EQ(outcome.status, 0) << outcome;
  EXPECT_EQ(list_folder(folder / "victim"), Texts{});
  EXPECT_TRUE(is_run(ticks_of(read())[0], 0, 20000));
}

}  // namespace
}  // namespace telltale::test
