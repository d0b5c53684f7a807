// The timeline, against brute force over a plain list of the events that were written.
#include "viewer/timeline/timeline.hpp"

#include <gtest/gtest.h>

#include <numeric>
#include <random>

#include "support/files.hpp"
#include "viewer/sample.hpp"
#include "viewer/timeline/search.hpp"

namespace telltale::view {
namespace {

struct Written {
  Time time = 0;
  Time duration = 0;
  std::uint32_t lane = 0;  ///< 0 for an instant, and otherwise a span's depth.
  std::string title;
};

/// One stream of nested spans and instants, in bursts with long silences, and a counter.
class RandomTrace {
 public:
  RandomTrace(const std::string& path, unsigned seed) : writer(path), random_(seed) {}

  void add(std::size_t count) {
    const Time start = now_++;
    for (const std::size_t end = events.size() + count; events.size() < end;) add_item(2);
    add_span(start, 1, "outermost");
    writer.flush();
  }

  trace::Writer writer;
  std::vector<Written> events;
  std::vector<std::pair<Time, float>> levels;

 private:
  void add_span(Time start, std::uint32_t lane, const std::string& name) {
    // Two types, so that blocks hold spans whose order only their sequence numbers give.
    writer.emit_span(stream_, spans_[lane % 2], start, ++now_ - start, {name});
    events.push_back({start, now_ - start, lane, name});
  }

  void add_item(std::uint32_t lane) {
    now_ += 1 + static_cast<Time>(random_() % (random_() % 3000 == 0 ? 50'000'000 : 200));
    const unsigned choice = random_() % 1000;
    if (choice < 300 && lane < 7) {
      const Time start = now_;
      for (unsigned children = random_() % 6; children != 0; --children) add_item(lane + 1);
      add_span(start, lane, "span " + std::to_string(random_() % 9));
    } else if (choice < 340) {
      levels.emplace_back(now_, static_cast<float>(random_() % 1000) - 500);
      writer.emit(stream_, counter_, now_, {double{levels.back().second}});
    } else {
      writer.emit(stream_, choice == 999 ? rare_ : common_, now_);
      events.push_back({now_, 0, 0, choice == 999 ? "t.rare" : "t.common"});
    }
  }
  trace::Writer::Type span_type(const char* name) {
    return writer.define({name, {{"name", trace::FieldType::symbol}}, trace::Shape::span});
  }

  std::mt19937 random_;
  Time now_ = -1'000'000;
  trace::Writer::Stream stream_ = writer.add_stream(writer.add_process(), "main");
  trace::Writer::Type common_ = writer.define({"t.common"});
  trace::Writer::Type rare_ = writer.define({"t.rare"});
  trace::Writer::Type counter_ =
      writer.define({"t.level", {{"height", trace::FieldType::f64}}, trace::Shape::counter});
  std::array<trace::Writer::Type, 2> spans_{span_type("t.even"), span_type("t.odd")};
};

struct Cell {
  Time time = 0;
  Time duration = 0;
  std::uint64_t count = 0;
  std::string title;

  bool operator==(const Cell&) const = default;
};
using Cells = std::map<std::pair<std::uint32_t, Time>, Cell>;

class TimelineTest : public testing::Test {
 protected:
  static constexpr RowId stream_row{RowSort::stream, 0};
  static constexpr RowId counter_row{RowSort::counters, 0};

  static Window whole_cells(Window window, unsigned shift) {
    return {window.from >> shift << shift, (((window.to - 1) >> shift) + 1) << shift};
  }
  static Time cell_at(Time time, Window window, unsigned shift) {
    return time < window.from ? trace::earliest_time : time >> shift;
  }

  static Cells expected_cells(const std::vector<Written>& events, Window window, unsigned shift) {
    const auto worth = [](Time duration, const std::string& title, Time time) {
      return std::tuple(duration, title == "t.rare", -time);
    };
    Cells cells;
    for (const Written& event : events) {
      if (event.time >= window.to || event.time + std::max<Time>(event.duration, 1) <= window.from)
        continue;
      Cell& cell = cells[{event.lane, cell_at(event.time, window, shift)}];
      if (cell.count == 0 || worth(event.duration, event.title, event.time) >
                                 worth(cell.duration, cell.title, cell.time)) {
        cell = {event.time, event.duration, cell.count, event.title};
      }
      ++cell.count;
    }
    return cells;
  }

  Cells cells_of(const Picture& picture, Window window, unsigned shift) const {
    Cells cells;
    for (const Lane& lane : picture.lanes) {
      for (const Mark& mark : lane.marks) {
        cells[{lane.number, cell_at(mark.time, window, shift)}] = {
            mark.time, lane.number == 0 ? 0 : mark.weight, mark.count,
            names_.name(mark.name).title};
      }
    }
    return cells;
  }

  /// Of the cell before the window, only the last level means anything.
  static void expect_levels(const RandomTrace& written, const Picture& picture, Window window,
                            unsigned shift) {
    std::map<Time, Mark> cells;
    for (const auto& [time, level] : written.levels) {
      if (time >= window.to) break;
      Mark& cell =
          cells.try_emplace(cell_at(time, window, shift), Mark{.low = level, .high = level})
              .first->second;
      cell = {time, 0, cell.count + 1, 0, std::min(cell.low, level), std::max(cell.high, level),
              level};
    }
    const std::vector<Mark> marks =
        picture.lanes.empty() ? std::vector<Mark>{} : picture.lanes[0].marks;
    EXPECT_TRUE(
        std::ranges::equal(marks, cells, {}, {}, [](const auto& cell) { return cell.second; }));
  }

  /// From all of the trace down to a few nanoseconds, about events and between them.
  void expect_right_pictures(const RandomTrace& written, const Timeline& timeline, int count) {
    for (int i = 0; i < count; ++i) {
      const Time length = 1 + static_cast<Time>(random_() % (std::uint64_t{2} << (i * 7 % 31)));
      const Time near = written.events[random_() % written.events.size()].time;
      const Time from = near - static_cast<Time>(random_() % (2 * length));
      const unsigned shift = shift_for({from, from + length}, 100 + random_() % 1500);
      const Window window = whole_cells({from, from + length}, shift);
      SCOPED_TRACE(testing::Message() << from << " + " << length << " >> " << shift);
      const auto pictures =
          timeline.draw(std::array{stream_row, counter_row}, {from, from + length}, shift);
      ASSERT_TRUE(cells_of(pictures[0], window, shift) ==
                  expected_cells(written.events, window, shift));
      expect_levels(written, pictures[1], window, shift);
    }
  }

  test::TempFolder folder_;
  std::string path_ = folder_ / "t.tell";
  Names names_;
  SummaryStore store_{folder_.path(), 20'000};
  std::mt19937_64 random_{7};
};

TEST_F(TimelineTest, EveryPictureIsWhatTheEventsWouldGive) {
  RandomTrace written(path_, 1);
  for (int part = 0; part < 3; ++part) written.add(30'000);
  written.writer.close();
  const trace::Reader reader(path_);
  Timeline timeline(reader, names_, store_, 1);
  timeline.summarise(Timeline::Scope::everything);
  ASSERT_GT(timeline.row(stream_row).leaves(), 4U) << "too few for a tree of three levels";
  EXPECT_GT(store_.bytes_spilled(), 0U);
  expect_right_pictures(written, timeline, 62);
}

TEST_F(TimelineTest, AGrowingTraceKeepsItsOldSummariesAndStaysRight) {
  SummaryStore on_disk(folder_.path(), 0);
  RandomTrace written(path_, 2);
  for (int part = 0; part < 8; ++part) written.add(5000);
  const trace::Reader before(path_);
  Timeline earlier(before, names_, on_disk, 1);
  earlier.summarise(Timeline::Scope::everything);
  const std::uint64_t first_time = on_disk.bytes_spilled();

  written.add(2000);
  const trace::Reader after(path_);
  Timeline later(after, names_, on_disk, 1);
  later.summarise(Timeline::Scope::everything, {}, &earlier);
  EXPECT_LT(on_disk.bytes_spilled() - first_time, first_time * 2 / 3);
  expect_right_pictures(written, later, 31);
}

TEST_F(TimelineTest, WhatIsNotSummarisedYetIsPendingButCanBeZoomedInto) {
  RandomTrace written(path_, 3);
  written.add(20'000);
  written.writer.close();
  const trace::Reader reader(path_);
  const Timeline timeline(reader, names_, store_, 1);
  const Window all{reader.totals().start, reader.totals().end + 1};
  const Picture far = timeline.draw({&stream_row, 1}, all, shift_for(all, 100))[0];
  ASSERT_EQ(far.pending.size(), 1U);
  EXPECT_EQ(far.pending[0].events, reader.totals().events);
  EXPECT_EQ(timeline.progress(), 0);

  const Window close{written.events[9000].time, written.events[9000].time + 900};
  const Picture near = timeline.draw({&stream_row, 1}, close, 0)[0];
  EXPECT_TRUE(near.pending.empty());
  EXPECT_TRUE(cells_of(near, close, 0) == expected_cells(written.events, close, 0));
}

TEST_F(TimelineTest, TheLongPauseAndTheLoneEventShowInTenCells) {
  test::SampleTrace sample(path_, 1);
  sample.add_events(200'000);
  sample.writer().close();
  const trace::Reader reader(path_);
  Timeline timeline(reader, names_, store_, 10'000);
  timeline.summarise(Timeline::Scope::everything);
  const Window all{0, reader.totals().end + 1};
  const unsigned shift = shift_for(all, 10);
  const std::vector<Mark> instants = timeline.draw({&stream_row, 1}, all, shift)[0].lanes[0].marks;
  const auto type_of = [&](const Mark& mark) { return names_.name(mark.name).type; };
  EXPECT_EQ(std::ranges::count(instants, "vm.oddity", type_of), 1);
  const Pauses::Marks pauses = timeline.pauses().draw(all, shift, std::array{0U});
  EXPECT_EQ(std::ranges::count(pauses.all, test::SampleTrace::longest_pause, &Mark::weight), 1);
  EXPECT_TRUE(pauses.whole_world.at(0) == pauses.all);
}

TEST_F(TimelineTest, NoSpanHidesAnotherThoughTheyOverlap) {
  trace::Writer writer(path_);
  const auto stream = writer.add_stream(writer.add_process(), "main");
  const auto type = writer.define({"t.span", {}, trace::Shape::span});
  for (int i = 0; i < 300; ++i)
    writer.emit_span(stream, type, random_() % 4000, 1 + random_() % 99);
  writer.close();
  const trace::Reader reader(path_);
  std::size_t count = 0;
  for (const Picture& picture :
       Timeline(reader, names_, store_).draw({&stream_row, 1}, {0, 4096}, 0)) {
    for (const Lane& lane : picture.lanes) {
      for (Time free = 0; const Mark& mark : lane.marks) {
        EXPECT_GT(mark.time + mark.weight, std::exchange(free, mark.time + mark.weight));
        ++count;
      }
    }
  }
  EXPECT_EQ(count, 300U);
}

TEST_F(TimelineTest, TimesAtTheEndsOfTheRangeAreDrawn) {
  trace::Writer writer(path_);
  const auto stream = writer.add_stream(writer.add_process(), "main");
  const auto type = writer.define({"t.instant"});
  for (const Time time : {trace::earliest_time + 9, Time{0}, trace::latest_time - 9}) {
    writer.emit(stream, type, time);
    writer.flush();
  }
  writer.close();
  const trace::Reader reader(path_);
  Timeline timeline(reader, names_, store_, 1);
  timeline.summarise(Timeline::Scope::everything);
  const Window all{trace::earliest_time, trace::latest_time};
  EXPECT_EQ(timeline.draw({&stream_row, 1}, all, shift_for(all, 1000))[0].lanes.at(0).marks.size(),
            3U);
}

TEST_F(TimelineTest, SearchVisitsEveryMatchInOrderBothWays) {
  RandomTrace written(path_, 4);
  written.add(20'000);
  written.writer.close();
  const trace::Reader reader(path_);
  std::vector<Time> expected;
  for (const Written& event : written.events) {
    if (event.title == "t.rare") expected.push_back(event.time);
  }
  for (const bool backwards : {false, true}) {
    std::vector<Time> found;
    Search search{"RARE", {backwards ? trace::latest_time : trace::earliest_time}, backwards};
    while (const auto next = find_next(reader, search))
      found.push_back((search.start = *next).time);
    if (backwards) std::ranges::reverse(found);
    EXPECT_EQ(found, expected);
  }
  // It is recorded last and starts first.
  const auto outermost = find_next(reader, {"outer", {trace::earliest_time}});
  EXPECT_EQ(outermost.value_or(Position{}).time, written.events.back().time);
}

TEST_F(TimelineTest, SearchLooksInStringsLabelsAddressesAndEnumerators) {
  test::SampleTrace sample(path_, 2);
  sample.add_events(3000);
  sample.writer().close();
  const trace::Reader reader(path_);
  const auto type_found = [&](const std::string& text) {
    std::string type = "nothing";
    if (const auto position = find_next(reader, {text, {-1}})) {
      visit_event(reader, *position,
                  [&](const trace::Event& event) { type = reader.types()[event.type()].name; });
    }
    return type;
  };
  EXPECT_EQ(type_found("onerror"), "vm.oddity");
  EXPECT_EQ(type_found("Symbol Table"), "vm.oddity");
  EXPECT_EQ(type_found("0xBEEF00"), "vm.oddity");
  EXPECT_EQ(type_found("world"), "gc.pause");
  EXPECT_EQ(type_found("sweep"), "gc.phase");
  EXPECT_EQ(type_found("gc.pause: heap"), "gc.pause");
  EXPECT_EQ(type_found("compaction"), "nothing");
}

TEST_F(TimelineTest, ARangeIsTalliedExactly) {
  RandomTrace written(path_, 5);
  written.add(30'000);
  written.writer.close();
  const trace::Reader reader(path_);
  const Window window{written.events[2000].time, written.events[27'000].time};
  using Figures = std::tuple<std::uint64_t, double, Time>;
  std::map<std::string, Figures> expected;
  // In how many are open, for each title and type.
  std::map<std::pair<std::string, unsigned>, std::map<Time, int>> changes;
  for (const Written& event : written.events) {
    if (!window_of(event.time, event.duration).overlaps(window)) continue;
    auto& [count, total, longest] = expected[event.title];
    ++count;
    ++changes[{event.title, event.lane % 2}][std::max(event.time, window.from)];
    --changes[{event.title, event.lane % 2}][std::min(event.time + event.duration, window.to)];
    longest = std::max(longest, event.duration);
  }
  for (const auto& [name, moments] : changes) {
    Time last = 0;
    for (int open = 0; const auto& [time, change] : moments) {
      std::get<1>(expected[name.first]) += open != 0 ? static_cast<double>(time - last) : 0;
      last = time;
      open += change;
    }
  }
  std::map<std::string, Figures> found;
  for (const Tally& one : tally(reader, names_, {0}, window)) {
    auto& [count, total, longest] = found[names_.name(one.name).title];
    count += one.count;
    total += one.total;
    longest = std::max(longest, one.longest);
  }
  EXPECT_EQ(found, expected);

  std::vector<double> levels;
  for (const auto& [time, level] : written.levels) {
    if (window.holds(time)) levels.push_back(static_cast<double>(level));
  }
  const LevelTally counter = tally_levels(reader, names_, {0}, window).at(0);
  EXPECT_EQ(counter.count, levels.size());
  EXPECT_EQ(counter.least, std::ranges::min(levels));
  EXPECT_EQ(counter.most, std::ranges::max(levels));
  EXPECT_DOUBLE_EQ(counter.sum, std::accumulate(levels.begin(), levels.end(), 0.0));
}

TEST_F(TimelineTest, ASpanKeepsItsLaneAtAnyZoom) {
  trace::Writer writer(path_);
  const auto stream = writer.add_stream(writer.add_process(), "main");
  const auto type = writer.define({"t.span", {}, trace::Shape::span});
  // One that crosses its neighbour, and one of no length at its parent's very end.
  for (const auto& [time, duration] :
       {std::pair{100, 300}, {300, 300}, {1000, 0}, {0, 1000}, {1000, 500}})
    writer.emit_span(stream, type, time, duration, {});
  writer.close();
  const trace::Reader reader(path_);
  Timeline timeline(reader, names_, store_);
  timeline.summarise(Timeline::Scope::everything);
  const std::map<std::pair<Time, Time>, std::uint32_t> lanes{
      {{0, 1000}, 1}, {{100, 300}, 2}, {{300, 300}, 2}, {{1000, 0}, 2}, {{1000, 500}, 1}};
  const RowId row{RowSort::stream, 0};
  for (const Window window : {Window{0, 1500}, {0, 200}, {150, 160}, {450, 1001}, {1000, 1001}}) {
    const Picture picture = timeline.draw({&row, 1}, window, 0).at(0);
    ASSERT_EQ(picture.lanes.size(), 2U);
    for (const Lane& lane : picture.lanes) {
      for (const Mark& mark : lane.marks)
        EXPECT_EQ(lane.number, lanes.at({mark.time, mark.weight}));
    }
  }
}

}  // namespace
}  // namespace telltale::view
