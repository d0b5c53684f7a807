// The CTF export is read by babeltrace2. Perfetto's reader is not packaged, so that export is
// decoded here, by the field numbers of its published schema, and held to the schema's rules.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <protozero/pbf_reader.hpp>
#include <set>

#include "support/tool.hpp"
#include "telltale/reader.hpp"
#include "viewer/sample.hpp"

namespace telltale::test {
namespace {

using namespace std::string_literals;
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

class Exports : public testing::Test {
 protected:
  void write_sample(std::uint64_t events) const {
    SampleTrace sample(trace_, 3);
    sample.add_events(events);
    sample.add_other_domains();
    sample.writer().close();
  }

  /// One event with every sort of field, under names that are not identifiers.
  void write_every_field() const {
    using enum trace::FieldType;
    trace::Writer writer(trace_);
    const auto process = writer.add_process({.pid = 7});
    const auto type = writer.define({"odd.say \"hi\"\x1b",
                                     {{"struct", u8},
                                      {"a b", i16},
                                      {"a-b", u64},
                                      {"_low", i64},
                                      {"1st", f32},
                                      {"real", f64},
                                      {"flag", boolean},
                                      {"at", address},
                                      {"mood", enumeration, "", false, {{-1, "low"}, {2, "high"}}},
                                      {"who", symbol},
                                      {"how", stack},
                                      {"text", string},
                                      {"raw", bytes},
                                      {"list", i32, "", true}}});
    writer.label(process, 0, 0xabc0, "nursery");
    const std::uint32_t frames =
        writer.stack({false, {writer.symbol("inner"), writer.symbol("outer")}});
    const std::array<std::int32_t, 2> list{-4, 5};
    writer.emit(writer.add_stream(process, "main", 8), type, 1000,
                {255, -2, UINT64_MAX, INT64_MIN, 1.5, -0.25, true, 0xabc0, -1, "me", frames,
                 "a\"\x1b\xff\0z"s, "\x01\xfe", std::span<const std::int32_t>(list)});
    writer.close();
  }

  [[nodiscard]] PerfettoTrace perfetto(std::vector<std::string> options = {}) const {
    options.insert(options.begin(), {"export", "--to", "perfetto", "-o", "-", trace_});
    return PerfettoTrace(tool_output(options));
  }

  [[nodiscard]] Outcome babeltrace(std::vector<std::string> options = {}) const {
    options.insert(options.begin(), {"export", "--to", "ctf", "-o", folder_ / "ctf", trace_});
    tool_output(options);
    Outcome outcome = run({"babeltrace2", "--clock-cycles", "--no-delta", folder_ / "ctf"});
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    return outcome;
  }

  TempFolder folder_;
  std::string trace_ = folder_ / "run.tell";
};

TEST_F(Exports, PerfettoHasEveryEventCounterMessageAndLoss) {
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

TEST_F(Exports, PerfettoKeepsSpansThatOverlapOrStartBeforeZero) {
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

TEST_F(Exports, PerfettoKeepsEverySortOfField) {
  write_every_field();
  EXPECT_EQ(perfetto().slices.at(0).arguments, Json::parse(R"({
      "struct": 255, "a b": -2, "a-b": 18446744073709551615, "_low": -9223372036854775808, "1st": 1.5,
      "real": -0.25, "flag": true, "at": 43968, "at_label": "nursery", "mood": "low", "who": "me",
      "how": "inner\nouter", "text": "a\"\u001b\ufffd\u0000z", "raw": "01fe", "list": "[-4, 5]"})"));
}

TEST_F(Exports, BabeltracePrintsEverySortOfField) {
  write_every_field();
  EXPECT_EQ(
      babeltrace().out,
      R"([00000000000000001000] odd.say "hi"\x1b: { process = 0, stream = 0, vpid = 7, vtid = 8 }, )"
      R"({ struct = 255, a_b = -2, a_b_2 = 18446744073709551615, _low = -9223372036854775808, 1st = 1.5, )"
      R"(real = -0.25, flag = 1, at = 0xABC0, at_label = "nursery", mood = ( "low" : container = -1 ), )"
      R"(who = "me", how_length = 2, how = [ [0] = "inner", [1] = "outer" ], text = "a\"\e��z", )"
      R"(raw_length = 2, raw = [ [0] = 0x1, [1] = 0xFE ], list_length = 2, list = [ [0] = -4, [1] = 5 ] })"
      "\n");
}

TEST_F(Exports, BabeltracePrintsTheSameEventsInOrderAndTheLoss) {
  write_sample(20'000);
  const Outcome printed = babeltrace();
  EXPECT_THAT(printed.err, HasSubstr("discarded 12 events"));
  std::istringstream lines(printed.out);
  std::string line;
  const trace::Reader reader(trace_);
  for (trace::EventCursor cursor = reader.events(); const trace::Event* event = cursor.next();) {
    const std::string& type = reader.types()[event->type()].name;
    std::ostringstream start;
    start << '[' << std::setw(20) << std::setfill('0') << event->time() << "] " << type
          << ": { process = " << event->process() << ", stream = " << event->stream() << ',';
    std::ostringstream values;
    if (type == "vm.alloc") {
      values << "size = " << event->unsigned_at(1) << ", type = " << event->unsigned_at(2) << " }";
    } else if (type == "vm.task") {
      values << "{ duration = " << event->duration() << ", open = 0 }, { name = \""
             << reader.symbol(event->process(), event->unsigned_at(0)).value_or("") << "\" }";
    }
    ASSERT_TRUE(std::getline(lines, line) && line.starts_with(start.str()) &&
                line.ends_with(values.str()))
        << line;
  }
  EXPECT_FALSE(std::getline(lines, line));
}

TEST_F(Exports, ARangeKeepsTheInstantsInItAndTheSpansThatOverlapIt) {
  trace::Writer writer(trace_);
  const auto stream = writer.add_stream(writer.add_process(), "main");
  const auto instant = writer.define({"t.instant"});
  for (const trace::Time time : {99, 100, 199, 200}) writer.emit(stream, instant, time);
  writer.emit_span(stream, writer.define({"t.span", {}, trace::Shape::span}), 50, 500);
  writer.close();
  std::vector<std::uint64_t> times;
  const std::vector<std::string> range{"--from", "100ns", "--until", "200ns"};
  for (const PerfettoTrace::Slice& slice : perfetto(range).slices) times.push_back(slice.time);
  EXPECT_THAT(times, ElementsAre(50, 100, 199));
  EXPECT_EQ(std::ranges::count(babeltrace(range).out, '\n'), 3);
  EXPECT_EQ(babeltrace({"--from", "1s"}).out, "");
}

TEST_F(Exports, CtfLeavesAFolderOfOtherFilesAlone) {
  write_every_field();
  const Outcome outcome = run_tool({"export", "--to", "ctf", "-o", folder_.path(), trace_});
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.err, HasSubstr("holds other files"));
  EXPECT_THAT(list_folder(folder_.path()), ElementsAre("run.tell"));
}

}  // namespace
}  // namespace telltale::test
