// Perfetto's reader is not packaged, so the export is decoded here, by the field numbers of its
// published schema, and held to the schema's rules.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <protozero/pbf_reader.hpp>
#include <random>
#include <set>

#include "formats/exports.hpp"
#include "support/text_trace.hpp"

namespace telltale::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

/// A message, by field number.
struct Proto {
  explicit Proto(std::string_view bytes) {
    for (protozero::pbf_reader in(bytes.data(), bytes.size()); in.next();) {
      const std::uint32_t tag = in.tag();
      if (in.wire_type() == protozero::pbf_wire_type::length_delimited) {
        const protozero::data_view view = in.get_view();
        parts[tag].emplace_back(view.data(), view.size());
      } else {
        numbers[tag] =
            in.wire_type() == protozero::pbf_wire_type::varint ? in.get_uint64() : in.get_fixed64();
      }
    }
  }
  [[nodiscard]] bool has(std::uint32_t tag) const {
    return parts.contains(tag) || numbers.contains(tag);
  }
  [[nodiscard]] std::string text(std::uint32_t tag) const {
    return std::string(parts.at(tag).at(0));
  }
  [[nodiscard]] Proto message(std::uint32_t tag) const { return Proto(parts.at(tag).at(0)); }

  std::map<std::uint32_t, std::uint64_t> numbers;
  std::map<std::uint32_t, std::vector<std::string_view>> parts;
};

/// Throws for a track or an interned text that is used before it is declared.
class PerfettoTrace {
 public:
  struct Slice {
    std::string track;
    std::uint64_t time = 0;
    std::uint64_t duration = 0;
    std::size_t depth = 0;
    std::string name;
    Json arguments;
  };

  explicit PerfettoTrace(const std::string& bytes) {
    Proto trace(bytes);
    EXPECT_EQ(Proto(trace.parts[1].at(0)).numbers.at(13), 1U)
        << "the sequence must be cleared first";
    for (const std::string_view encoded : trace.parts[1]) {
      const Proto packet(encoded);
      EXPECT_EQ(packet.numbers.at(10), 1U);
      if (packet.has(12)) intern(packet.message(12));
      if (packet.has(60)) declare(packet.message(60));
      if (packet.has(11)) add(packet.numbers.at(8), packet.message(11));
    }
    for (const auto& [uuid, track] : tracks_) EXPECT_TRUE(track.open.empty()) << track.name;
  }

  std::vector<Slice> slices;  ///< Instants too.
  std::map<std::string, std::vector<double>> counters;
  std::map<std::uint64_t, std::pair<std::uint64_t, std::uint64_t>> flows;

 private:
  struct Track {
    std::string name;
    bool counter = false;
    std::uint64_t last_time = 0;
    std::vector<std::size_t> open = {};
  };

  void intern(const Proto& data) {
    for (const auto& [table, entries] : data.parts) {
      for (const std::string_view encoded : entries) {
        const Proto entry(encoded);
        EXPECT_TRUE(interned_.emplace(std::pair(table, entry.numbers.at(1)), entry.text(2)).second);
      }
    }
  }

  void declare(const Proto& track) {
    if (track.has(5)) (void)tracks_.at(track.numbers.at(5));
    if (track.has(3)) {
      EXPECT_TRUE(pids_.insert(track.message(3).numbers.at(1)).second);
    } else if (track.has(4)) {
      EXPECT_TRUE(pids_.contains(track.message(4).numbers.at(1)));
      EXPECT_TRUE(tids_.insert(track.message(4).numbers.at(2)).second);
    }
    const std::string name = track.has(3)   ? track.message(3).text(6)
                             : track.has(4) ? track.message(4).text(5)
                                            : track.text(2);
    EXPECT_TRUE(tracks_.emplace(track.numbers.at(1), Track{name, track.has(8)}).second);
  }

  [[nodiscard]] Json value_of(const Proto& annotation) const {
    if (annotation.has(6)) return annotation.text(6);
    const auto [field, bits] = *annotation.numbers.rbegin();
    if (field == 2) return bits != 0;
    if (field == 4) return static_cast<std::int64_t>(bits);
    if (field == 5) return std::bit_cast<double>(bits);
    if (field == 17) return interned_.at({29, bits});
    EXPECT_TRUE(field == 3 || field == 7) << field;
    return bits;
  }

  void add(std::uint64_t time, Proto event) {
    Track& track = tracks_.at(event.numbers.at(11));
    const std::uint64_t type = event.numbers.at(9);
    EXPECT_EQ(track.counter, type == 4);
    if (type == 4) {
      return counters[track.name].push_back(
          event.has(44) ? std::bit_cast<double>(event.numbers.at(44))
                        : static_cast<double>(static_cast<std::int64_t>(event.numbers.at(30))));
    }
    // Perfetto sorts by time, so this must leave begins and ends in the order that pairs them.
    if (type != 3) {
      EXPECT_GE(time, std::exchange(track.last_time, time));
    }
    if (type == 2) {
      Slice& slice = slices.at(track.open.at(track.open.size() - 1));
      slice.duration = time - slice.time;
      return track.open.pop_back();
    }
    slices.push_back({track.name, time, 0, track.open.size(),
                      interned_.at({2, event.numbers.at(10)}), Json::object()});
    if (type == 1) track.open.push_back(slices.size() - 1);
    if (event.has(3)) (void)interned_.at({1, event.numbers.at(3)});
    if (event.has(47)) flows[event.numbers.at(47)].first = time;
    if (event.has(48)) flows.at(event.numbers.at(48)).second = time;
    for (const std::string_view encoded : event.parts[4]) {
      const Proto annotation(encoded);
      slices.back().arguments[interned_.at({3, annotation.numbers.at(1)})] = value_of(annotation);
    }
  }

  std::map<std::pair<std::uint32_t, std::uint64_t>, std::string> interned_;
  std::map<std::uint64_t, Track> tracks_;
  std::set<std::uint64_t> pids_;
  std::set<std::uint64_t> tids_;
};

class PerfettoExport : public Exports {
 protected:
  [[nodiscard]] PerfettoTrace perfetto(std::vector<std::string> options = {}) const {
    options.insert(options.begin(), {"export", "--to", "perfetto", "-o", "-", trace_});
    return PerfettoTrace(tool_output(options));
  }
};

TEST_F(PerfettoExport, HasEveryEventCounterMessageAndLoss) {
  write_sample(6000);
  std::multiset<std::pair<std::uint64_t, std::uint64_t>> expected;
  std::vector<double> used;
  const trace::Reader reader(trace_);
  for (trace::EventCursor cursor = reader.events(); const trace::Event* event = cursor.next();) {
    if (reader.types()[event->type()].name == "gc.heap") {
      used.push_back(static_cast<double>(event->unsigned_at(1)));
    } else {
      expected.emplace(event->time(), event->duration());
    }
  }
  const PerfettoTrace exported = perfetto();
  std::multiset<std::pair<std::uint64_t, std::uint64_t>> found;
  std::map<std::string, const PerfettoTrace::Slice*> named;
  for (const PerfettoTrace::Slice& slice : exported.slices) {
    named[slice.name] = &slice;
    EXPECT_NE(slice.track, "overlapping spans");
    if (!slice.name.starts_with("message ") && slice.name != "events lost")
      found.emplace(slice.time, slice.duration);
  }
  EXPECT_TRUE(found == expected);
  EXPECT_EQ(exported.counters.at("gc.heap used"), used);
  EXPECT_EQ(named.at("events lost")->arguments["events"], 12);
  // All three start at one moment.
  EXPECT_EQ(named.at("gc.pause: heap full")->depth, 0U);
  EXPECT_EQ(named.at("gc.collection: heap full")->depth, 1U);
  EXPECT_EQ(named.at("mark")->depth, 2U);
  EXPECT_EQ(exported.flows.size(), 40U);
  for (const auto& [id, times] : exported.flows) EXPECT_LT(times.first, times.second);
}

TEST_F(PerfettoExport, PutsAThreadsStatesBeneathItsSpans) {
  TextTrace text(R"(
    process pid=7 boot=b wall=1 monotonic=1
    stream main tid=7
    15 app.request 20
    process pid=7 boot=b wall=1 monotonic=1 observed=1
    stream app tid=7
    10 os.state 10 running=6 run_queue=4
    20 os.state 30 running=2 wait=lock holder=9
    12 os.sample stack=parse
  )",
                 trace_);
  text.path();
  std::vector<std::string> found;
  const PerfettoTrace exported = perfetto();
  for (const PerfettoTrace::Slice& slice : exported.slices) {
    found.push_back(slice.track + ": " + slice.name + " " + slice.arguments.value("stack", "") +
                    std::to_string(slice.arguments.value("holder", 0)));
  }
  EXPECT_THAT(found, ElementsAre("state: running 0", "state: os.sample parse0",
                                 "main: app.request 0", "state: lock 9"));
}

TEST_F(PerfettoExport, KeepsSpansThatOverlapOrStartBeforeZero) {
  trace::Writer writer(trace_);
  const auto stream = writer.add_stream(writer.add_process(), "main");
  const auto type = writer.define({"t.span", {}, trace::Shape::span});
  std::multiset<std::pair<std::uint64_t, std::uint64_t>> expected{{0, 9}};
  writer.emit_span(stream, type, -100, 9, {}, true);
  std::mt19937 random(3);
  for (int i = 0; i < 500; ++i) {
    const auto& [time, duration] = *expected.emplace(1 + random() % 400, random() % 30);
    writer.emit_span(stream, type, static_cast<trace::Time>(time) - 100,
                     static_cast<trace::Time>(duration));
  }
  writer.close();
  const PerfettoTrace exported = perfetto();
  std::multiset<std::pair<std::uint64_t, std::uint64_t>> found;
  for (const PerfettoTrace::Slice& slice : exported.slices)
    found.emplace(slice.time, slice.duration);
  EXPECT_EQ(found, expected);
  EXPECT_EQ(exported.slices[0].arguments["_open"], true);
}

TEST_F(PerfettoExport, KeepsEverySortOfField) {
  write_every_field();
  EXPECT_EQ(perfetto().slices.at(0).arguments, Json::parse(R"({
      "struct": 255, "a b": -2, "a-b": "18446744073709551615", "_low": -9223372036854775808, "1st": 1.5,
      "real": -0.25, "flag": true, "at": 43968, "at_label": "nursery", "mood": "low", "who": "me",
      "how": "inner\nouter", "text": "a\"\u001b\ufffd\u0000z", "raw": "01fe", "list": "[-4, 5]"})"));
}

TEST_F(PerfettoExport, ARangeKeepsTheInstantsInItAndTheSpansThatOverlapIt) {
  write_around_a_range();
  const PerfettoTrace exported = perfetto({"--from", "100ns", "--until", "200ns"});
  std::vector<std::uint64_t> times(exported.slices.size());
  std::ranges::transform(exported.slices, times.begin(), &PerfettoTrace::Slice::time);
  EXPECT_THAT(times, ElementsAre(50, 100, 199));
}

TEST_F(PerfettoExport, SpansTooDeepForOneTrackGoOnToAnother) {
  trace::Writer writer(trace_);
  const auto stream = writer.add_stream(writer.add_process(), "main");
  const auto type = writer.define({"t.span", {}, trace::Shape::span});
  for (trace::Time depth = 599; depth >= 0; --depth) {
    writer.emit_span(stream, type, depth, 2000 - 2 * depth);
  }
  writer.close();
  const PerfettoTrace exported = perfetto();
  ASSERT_EQ(exported.slices.size(), 600U);
  for (const PerfettoTrace::Slice& slice : exported.slices) {
    EXPECT_EQ(slice.depth, slice.time % 254);
    EXPECT_EQ(slice.duration, 2000 - 2 * slice.time);
    EXPECT_EQ(slice.track, slice.time < 254 ? "main" : "deeper spans");
  }
}

TEST_F(PerfettoExport, ACounterThatADoubleRoundsIsAnInstantToo) {
  trace::Writer writer(trace_);
  const auto stream = writer.add_stream(writer.add_process(), "main");
  const auto type = writer.define({"t.level", {{"value"}}, trace::Shape::counter});
  constexpr std::uint64_t limit = std::uint64_t{1} << 53;
  for (const std::uint64_t value : {limit, limit + 1, UINT64_MAX}) {
    writer.emit(stream, type, 1, {value});
  }
  writer.close();
  const Outcome outcome = run_tool({"export", "--to", "perfetto", "-o", "-", trace_});
  EXPECT_THAT(outcome.err, HasSubstr("exact values in instants: 2"));
  const PerfettoTrace exported(outcome.out);
  EXPECT_THAT(exported.counters.at("t.level value"), ElementsAre(0x1p53, 0x1p53, 0x1p64));
  ASSERT_EQ(exported.slices.size(), 2U);
  EXPECT_EQ(exported.slices[0].arguments["value"], limit + 1);
  EXPECT_EQ(exported.slices[1].arguments["value"], "18446744073709551615");
}

TEST_F(PerfettoExport, StatesAndUsageOnAProgramsOwnStreamGetTracksOfTheirOwn) {
  TextTrace text(R"(
    process pid=7
    stream main
    0 os.state 10 running=10
    5 app.request 20
    8 os.usage 4
  )",
                 trace_);
  text.path();
  const PerfettoTrace exported = perfetto();
  std::vector<std::string> tracks(exported.slices.size());
  std::ranges::transform(exported.slices, tracks.begin(), &PerfettoTrace::Slice::track);
  EXPECT_THAT(tracks, ElementsAre("state", "main", "usage"));
}

}  // namespace
}  // namespace telltale::test
