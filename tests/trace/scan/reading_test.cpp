// Sound traces: times, orders, filters, labels, losses and several inputs.
#include <sys/resource.h>

#include <thread>

#include "trace/forged.hpp"

namespace telltale::test {
namespace {

using trace::Order;
using trace::Reader;
using trace::Time;
using Times = std::vector<Time>;
using Numbers = std::vector<std::uint64_t>;
using Texts = std::vector<std::string>;

constexpr std::uint16_t given_instant = instant | format::row_given;

class Reading : public ForgedTest {
 protected:
  std::vector<Seen> closed_stream() {
    forge.close();
    return read_events(open(), Order::stream);
  }
  /// The times of instants with these stamps, on a clock with these sync points, from the first.
  Times times_on(const std::vector<format::SyncEntry>& syncs, const Numbers& stamps) {
    forge.entry(format::ProcessEntry{.monotonic_start = syncs.front().monotonic});
    forge.types();
    for (const format::SyncEntry& sync : syncs) forge.entry(sync);
    std::vector<Row> rows;
    for (const std::uint64_t stamp : stamps) rows.push_back({instant, stamp});
    forge.events({.stream = 1}, rows);
    return each(closed_stream(), &Seen::time);
  }
};

/// Streams take turns by their next event's end.
std::vector<Seen> merged_slowly(const std::vector<Seen>& by_stream) {
  std::map<std::int64_t, std::deque<Seen>> streams;
  for (const Seen& event : by_stream) streams[event.thread].push_back(event);
  std::vector<Seen> merged;
  while (!streams.empty()) {
    const auto next = std::min_element(streams.begin(), streams.end(), [](auto& a, auto& b) {
      return a.second[0].time + a.second[0].duration < b.second[0].time + b.second[0].duration;
    });
    merged.push_back(next->second.front());
    next->second.pop_front();
    if (next->second.empty()) streams.erase(next);
  }
  return merged;
}

TEST_F(Reading, EveryOrderAgreesWithBruteForce) {
  for (std::uint64_t seed = 0; seed < 60; ++seed) {
    SCOPED_TRACE(seed);
    const RandomTrace model(seed, {});
    const Reader reader = open(model.forge.bytes);
    ASSERT_EQ(read_events(reader, Order::stream), model.by_stream);
    ASSERT_EQ(read_events(reader, Order::time), model.by_time());
    ASSERT_EQ(read_events(reader, Order::merged), merged_slowly(model.by_stream));
    EXPECT_EQ(reader.warnings(), Texts{});
    EXPECT_TRUE(reader.totals().complete);
    EXPECT_EQ(reader.totals().events, model.by_stream.size());
    const Texts types = each(model.by_stream, &Seen::type);
    for (std::size_t type = 0; type < reader.types().size(); ++type) {
      EXPECT_EQ(reader.totals().events_by_type[type],
                std::count(types.begin(), types.end(), reader.types()[type].name));
    }
  }
}

TEST_F(Reading, OrderHoldsWhenOverlappingBlocksDoNotFitInMemory) {
  for (const std::size_t memory : {0, 20'000, 100'000}) {
    SCOPED_TRACE(memory);
    const RandomTrace model(memory, {.streams = 12, .events = 300, .block = 200});
    const Reader reader(folder.write("t.tell", model.forge.bytes), {.merge_memory = memory});
    ASSERT_EQ(read_events(reader, Order::time), model.by_time());
    ASSERT_EQ(read_events(reader, Order::merged), merged_slowly(model.by_stream));
  }
}

TEST_F(Reading, FiltersAgreeWithBruteForce) {
  for (std::uint64_t seed = 0; seed < 100; ++seed) {
    SCOPED_TRACE(seed);
    RandomTrace model(seed, {});
    const Reader reader = open(model.forge.bytes);
    const auto left_out = static_cast<trace::TypeId>(model.below(3));
    const auto from = static_cast<Time>(model.below(2000));
    const trace::Filter filter{.types = {{(left_out + 1) % 3, (left_out + 2) % 3}},
                               .streams = {{0, 2}},
                               .from = from,
                               .to = from + static_cast<Time>(model.below(1000))};
    std::vector<Seen> expected = in_window(model.by_time(), filter.from, filter.to);
    std::erase_if(expected, [&](const Seen& event) {
      return event.thread == 2 || event.type == reader.types()[left_out].name;
    });
    ASSERT_EQ(read_events(reader, Order::time, filter), expected);
  }
}

TEST_F(Reading, ColumnsThatAreNotAskedForComeBackEmpty) {
  const RandomTrace model(1, {});
  const Reader reader = open(model.forge.bytes);
  Texts texts;
  auto batches = reader.batches({.from = 900, .fields = 0b100, .times = false, .sequences = false});
  while (const trace::Batch* batch = batches.next()) {
    ASSERT_TRUE(batch->times.empty() && batch->sequences.empty());
    ASSERT_TRUE(batch->columns[0].values.empty());
    for (std::size_t row = 0; row < batch->size; ++row) {
      texts.emplace_back(batch->columns[2].bytes_at(row));
    }
  }
  Texts expected;
  for (const Seen& event : in_window(model.by_stream, 900, INT64_MAX)) {
    expected.push_back(text_for(event.value));
  }
  std::sort(texts.begin(), texts.end());
  std::sort(expected.begin(), expected.end());
  EXPECT_EQ(texts, expected);
}

TEST_F(Reading, SharedCursorsTakeEachEventOnce) {
  const RandomTrace model(2, {.events = 1500});
  const Reader reader = open(model.forge.bytes);
  const auto drain = [&](trace::BatchCursor cursor, std::vector<Seen>& seen) {
    while (const trace::Batch* batch = cursor.next()) {
      for (std::size_t row = 0; row < batch->size; ++row) seen.push_back(see(reader, {batch, row}));
    }
  };
  std::vector<Seen> mine;
  std::vector<Seen> theirs;
  trace::BatchCursor cursor = reader.batches();
  std::thread other(drain, cursor.share(), std::ref(theirs));
  drain(std::move(cursor), mine);
  other.join();
  mine.insert(mine.end(), theirs.begin(), theirs.end());
  std::sort(mine.begin(), mine.end());
  EXPECT_EQ(mine, model.by_time());
}

TEST_F(Reading, TicksAreInterpolatedAndExtrapolated) {
  EXPECT_EQ(times_on({{3000, 100}, {6000, 1100}, {9000, 2100}}, {0, 3000, 3003, 7500, 12000}),
            (Times{-1000, 0, 1, 1500, 3000}));
}

TEST_F(Reading, TimesAreExactAfter400DaysOfUptime) {
  constexpr std::int64_t uptime = 400LL * 86400 * 1'000'000'000;
  constexpr std::uint64_t ticks = 3 * uptime;
  EXPECT_EQ(times_on({{ticks, uptime}, {ticks + 3'000'000'000, uptime + 1'000'000'000}},
                     {ticks + 3, ticks + 2'999'999'997, ticks + 30'000'000'003}),
            (Times{1, 999'999'999, 10'000'000'001}));
}

TEST_F(Reading, SyncPointsThatGoBackOrRunAheadAreIgnored) {
  EXPECT_EQ(times_on({{1000, 1000},
                      {2000, 2000},
                      {500, 2500},
                      {3000, 3000},
                      {90000, 3500},
                      {4000, 4000},
                      {UINT64_MAX, 4500},
                      {5000, 5000},
                      {6000, 6000}},
                     {2500, 3500, 4500, 7000}),
            (Times{1500, 2500, 3500, 6000}));
}

TEST_F(Reading, ACounterThatStepsBackKeepsOrderAndGivesNoNegativeDuration) {
  forge.begin();
  forge.events({.stream = 1}, {{instant, 1500}, {instant, 1200}});
  forge.events({.stream = 1, .first_sequence = 2},
               {{instant, 1300}, {span, 1600, 0, static_cast<std::uint64_t>(-40)}});
  forge.events({.stream = 1, .first_sequence = 4, .anchor = 1700}, {{instant, 1650}});
  const std::vector<Seen> events = closed_stream();
  EXPECT_EQ(each(events, &Seen::time), (Times{500, 500, 500, 600, 700}));
  EXPECT_EQ(each(events, &Seen::duration), Times(5, 0));
}

TEST_F(Reading, GivenTimesMayRunBackwards) {
  forge.begin();
  forge.events({.stream = 1}, {{instant, 1500}, {given_instant, 5100}, {given_instant, 4000}});
  EXPECT_EQ(each(closed_stream(), &Seen::time), (Times{500, 100, -1000}));
}

TEST_F(Reading, UntimedEventsBorrowTheirTime) {
  forge.begin();
  forge.events({.stream = 1}, {{untimed}});
  forge.events({.stream = 1, .first_sequence = 1}, {{untimed}, {span, 1100, 0, 30}, {untimed}});
  forge.events({.stream = 1, .first_sequence = 4, .anchor = 1050}, {{untimed}});
  forge.events({.stream = 1, .first_sequence = 5, .anchor = 1400}, {{untimed}});
  EXPECT_EQ(each(closed_stream(), &Seen::time), (Times{100, 100, 70, 100, 100, 400}));
}

TEST_F(Reading, OpenSpansCountOnlyIfTheStreamDidNotGoOn) {
  forge.begin();
  const auto open_span = [&](std::uint64_t stream, std::uint64_t held, std::uint64_t value) {
    forge.events({.stream = stream, .flags = format::stream_open_spans, .first_sequence = held},
                 {{span | format::row_open, 2000, value, 900}});
  };
  forge.events(0, 2);
  open_span(1, 2, 70);
  open_span(1, 2, 71);
  open_span(1, 1, 72);
  open_span(2, 0, 73);
  forge.events({.stream = 2}, instants(0, 1));
  const std::vector<Seen> events = closed_stream();
  EXPECT_EQ(each(events, &Seen::value), (Numbers{0, 1, 71, 0}));
  EXPECT_EQ(events[2], (Seen{100, 0, 2, 900, "t.span", 71, true}));
  EXPECT_EQ(open().totals().events, 4);
}

TEST_F(Reading, AThreadSeesItsOwnLabellingWhateverTheClockSays) {
  forge.begin();
  forge.entry(format::SymbolEntry{1, "old"}, format::SymbolEntry{2, "new"},
              format::SymbolEntry{3, "late"});
  forge.events({.stream = 1}, {{instant, 1100}, {instant, 1100}, {untimed}, {untimed}});
  forge.labels(0, {{1, 1000, 1, 0, 0, 0, 1, 0}, {2, 1100, 1, 0, 1, 1, 2, 0}});
  forge.labels(2, {{3, 1900, 1, 0, 1, 3, 3, 0}, {2, 1100, 1, 0, 1, 1, 2, 0}});
  EXPECT_EQ(each(closed_stream(), &Seen::label), (Texts{"old", "new", "new", "late"}));
  EXPECT_EQ(open().label(0, 1, -1), std::nullopt);
  EXPECT_EQ(open().streams().size(), 1);
}

TEST_F(Reading, DroppedEventsAreLostAndPlaced) {
  forge.begin();
  forge.events(0, 2);
  forge.events({.stream = 1, .first_sequence = 2, .dropped = 5}, instants(8, 1));
  forge.close({.dropped = 7});
  const Reader reader = open();
  EXPECT_EQ(reader.totals().lost, 7);
  EXPECT_EQ(reader.streams()[0].lost, 5);
  EXPECT_TRUE(reader.totals().complete);
  ASSERT_EQ(reader.gaps().size(), 2);
  const trace::Gap& gap = reader.gaps()[0];
  EXPECT_EQ(std::tuple(gap.from, gap.to, gap.events), std::tuple(10, 80, 5));
  EXPECT_EQ(reader.gaps()[1].stream, std::nullopt);
}

TEST_F(Reading, WhatAGapMeansDependsOnTheMode) {
  const auto totals = [&](std::uint64_t flags) {
    Forge gaps;
    gaps.begin({.flags = flags});
    gaps.events(3, 2);
    gaps.events(9, 1);
    gaps.events(15, 0);
    gaps.close();
    const trace::Totals found = open(gaps.bytes).totals();
    return std::tuple(found.events, found.lost, found.overwritten, found.complete);
  };
  EXPECT_EQ(totals(0), std::tuple(3, 12, 0, false));
  EXPECT_EQ(totals(format::process_ring_mode), std::tuple(3, 0, 12, true));
  EXPECT_EQ(totals(format::process_excerpt), std::tuple(3, 0, 0, true));
}

TEST_F(Reading, PartsAndSnapshotsOfOneRecordingAreOneProcess) {
  const auto part = [&](const char* name, std::uint64_t first, format::Ending ending) {
    Forge file;
    file.begin({.flags = format::process_excerpt});
    file.events(first, 4);
    file.close({.ending = static_cast<std::uint64_t>(ending)});
    folder.write(name, file.bytes);
  };
  part("t.part-000001.tell", 0, format::Ending::excerpt);
  part("t.snapshot-000001.tell", 2, format::Ending::excerpt);
  part("t.tell", 4, format::Ending::closed);
  folder.write("t.tell.old", "skipped");
  const Reader reader({{folder.path()}, {folder / "t.tell"}});
  ASSERT_EQ(reader.processes().size(), 1);
  EXPECT_EQ(reader.processes()[0].ending, trace::Ending::closed);
  EXPECT_EQ(each(read_events(reader), &Seen::value), (Numbers{0, 1, 2, 3, 4, 5, 6, 7}));
  EXPECT_EQ(reader.warnings(), Texts{});
}

TEST_F(Reading, AMissingPartHeldEventsThatWereWrittenLateToo) {
  // Event n happens at 5000 + 10 n. The first part is gone, and so is the third.
  Forge second;
  second.begin({.flags = format::process_excerpt, .covers_from = 5100});
  second.events(4, 2);
  second.events(8, 12);  // 6 and 7 may have been in the first part, but not 20 and 21.
  second.events(22, 8);
  second.close({.ending = static_cast<std::uint64_t>(format::Ending::excerpt), .monotonic = 5300});
  folder.write("t.part-000002.tell", second.bytes);
  const auto lost = [&](format::Ending ending) {
    Forge fourth;
    fourth.begin({.flags = format::process_excerpt, .covers_from = 5500});
    fourth.events(50, 30);
    fourth.events(82, 8);  // 80 and 81 may be in a later part, if there is one.
    fourth.close({.ending = static_cast<std::uint64_t>(ending), .monotonic = 5900});
    folder.write("t.part-000004.tell", fourth.bytes);
    return Reader(folder.path()).totals().lost;
  };
  EXPECT_EQ(lost(format::Ending::excerpt), 2 + 20);
  EXPECT_EQ(lost(format::Ending::closed), 2 + 20 + 2);
}

TEST_F(Reading, WhatASnapshotSavedIsNotOverwritten) {
  forge.begin({.flags = format::process_ring_mode});
  forge.events(10, 4);
  forge.close({.overwritten = 13});
  EXPECT_EQ(open().totals().overwritten, 13);  // Three were in a stream that is gone.
  Forge snapshot;
  snapshot.begin({.flags = format::process_ring_mode | format::process_excerpt});
  snapshot.events(2, 8);
  snapshot.close({.ending = static_cast<std::uint64_t>(format::Ending::excerpt)});
  folder.write("t.snapshot-000001.tell", snapshot.bytes);
  EXPECT_EQ(Reader(folder.path()).totals().overwritten, 2);
}

TEST_F(Reading, ProcessesAreAlignedByBootOrElseByWallClock) {
  const std::vector<format::ProcessEntry> processes{
      {.monotonic_start = 7000, .wall_start = 1'000'999, .boot = "a"},
      {.monotonic_start = 5000, .wall_start = 1'000'100, .boot = "a"},
      {.monotonic_start = 900'000, .wall_start = 1'000'000, .boot = "b"},
      {.monotonic_start = 4000, .wall_start = 0}};
  for (std::uint64_t i = 0; i < processes.size(); ++i) {
    Forge file(i);
    file.begin(processes[i]);
    file.events(0, 1);
    file.close();
    folder.write(std::to_string(i) + ".tell", file.bytes);
  }
  const Reader reader(folder.path());
  EXPECT_EQ(each(read_events(reader, Order::stream), &Seen::time), (Times{2100, 100, 0, 0}));
  EXPECT_EQ(reader.types().size(), 3);
}

TEST_F(Reading, MoreFilesThanTheDescriptorLimit) {
  constexpr std::uint64_t files = 200;
  for (std::uint64_t i = 0; i < files; ++i) {
    Forge file(i);
    file.begin();
    file.events(0, 2);
    file.events(2, 2);
    file.close();
    folder.write(std::to_string(i) + ".tell", file.bytes);
  }
  rlimit before{};
  ASSERT_EQ(getrlimit(RLIMIT_NOFILE, &before), 0);
  const rlimit low{40, before.rlim_max};
  ASSERT_EQ(setrlimit(RLIMIT_NOFILE, &low), 0);
  const Reader reader(folder.path());
  const std::size_t count = read_events(reader).size();
  setrlimit(RLIMIT_NOFILE, &before);
  EXPECT_EQ(count, 4 * files);
  EXPECT_EQ(reader.warnings(), Texts{});
}

TEST_F(Reading, TheCatalogueDescribesTheProcess) {
  forge.begin({.pid = 42, .command = "run it", .host = "here"});
  const std::uint64_t frames[] = {16, 32};
  forge.entry(format::PropertyEntry{2, "rank", "5"}, format::PropertyEntry{1, "rank", "4"},
              format::StackEntry{9, 1, {reinterpret_cast<const char*>(frames), sizeof frames}},
              format::SymbolEntry{1ULL << 40, "far"}, format::SymbolEntry{3, "near"},
              format::SettingEntry{span, 5100, 10, 0}, format::WarningEntry{0, "two\nlines"});
  forge.events({.stream = 1, .first_sequence = 1, .name = "later"}, instants(1, 1));
  forge.events({.stream = 1, .name = "earlier"}, instants(0, 1));
  forge.close({.monotonic = 5900});
  const Reader reader = open();
  const trace::Process& process = reader.processes()[0];
  EXPECT_EQ(std::tie(process.pid, process.command, process.rank, process.start, process.end),
            std::tuple(42, "run it", 5, 0, 900));
  EXPECT_EQ(process.settings.at(0).time, 100);
  EXPECT_EQ(reader.streams()[0].name, "later");
  EXPECT_EQ(reader.stack(0, 9)->frames, (Numbers{16, 32}));
  EXPECT_EQ(reader.symbol(0, 1ULL << 40), "far");
  EXPECT_EQ(reader.symbol(0, 3), "near");
  EXPECT_EQ(reader.symbol(0, 4), std::nullopt);
  EXPECT_EQ(reader.warnings(), Texts{folder / "t.tell: two lines"});
  EXPECT_TRUE(reader.totals().complete);
}

}  // namespace
}  // namespace telltale::test
