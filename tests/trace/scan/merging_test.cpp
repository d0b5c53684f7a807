// Merges of many overlapping blocks, beside a sort of what was written.
#include <gtest/gtest.h>

#include <random>

#include "support/files.hpp"
#include "telltale/reader.hpp"
#include "telltale/writer.hpp"

namespace telltale::test {
namespace {

using trace::FieldType;
using trace::Time;

struct Merged {
  Time key = 0;
  trace::StreamId stream = 0;
  std::uint64_t sequence = 0;
  Time time = 0;
  Time duration = 0;
  std::string fields = {};

  auto operator<=>(const Merged&) const = default;
};

/// How a stream's next time follows its last.
using Pace = Time (*)(Time last, std::mt19937_64& random);

class Merging : public testing::TestWithParam<Pace> {
 protected:
  static constexpr std::size_t wide_fields = 12;

  Merging() {
    trace::Writer writer(path);
    trace::EventType wide{"test.wide", {}};
    for (std::size_t i = 0; i < wide_fields; ++i) {
      wide.fields.push_back({"f" + std::to_string(i), FieldType::u64});
    }
    types_ = {
        writer.define({"test.short", {{"a", FieldType::u64}}}), writer.define(wide),
        writer.define({"test.texts",
                       {{"a", FieldType::string}, {"b", FieldType::u64}, {"c", FieldType::bytes}},
                       trace::Shape::span})};
    for (trace::StreamId id = 0; id < 40; ++id) write_stream(writer, id);
    writer.close();
  }

  /// With `key` as the order has it.
  [[nodiscard]] std::vector<Merged> sorted(trace::Order order) const {
    std::vector<Merged> events = written_;
    for (Merged& event : events) event.key = order == trace::Order::time ? event.time : event.key;
    std::ranges::sort(events);
    for (Merged& event : events) event.key = 0;
    return events;
  }

  [[nodiscard]] std::vector<Merged> read(trace::Order order, std::size_t memory) const {
    const trace::Reader reader(path, {.merge_memory = memory});
    std::vector<Merged> events;
    trace::EventCursor cursor = reader.events({}, order);
    while (const trace::Event* event = cursor.next()) {
      std::string fields;
      for (std::size_t i = 0; const trace::Field& field : reader.types()[event->type()].fields) {
        fields += field.type == FieldType::u64 ? std::to_string(event->unsigned_at(i++))
                                               : std::string(event->bytes_at(i++));
        fields += ' ';
      }
      events.push_back(
          {0, event->stream(), event->sequence(), event->time(), event->duration(), fields});
    }
    EXPECT_EQ(cursor.progress(), 1);
    return events;
  }

  const TempFolder folder;
  const std::string path = folder / "many.tell";

 private:
  void write_stream(trace::Writer& writer, trace::StreamId id) {
    const auto stream = writer.add_stream(writer.add_process(), "main");
    Merged event{.key = INT64_MIN, .stream = id};
    for (const std::size_t count = random_() % 700; event.sequence < count; ++event.sequence) {
      event.time = GetParam()(event.time, random_);
      event.duration = 0;
      const std::uint64_t number = random_();
      const std::string word = std::to_string(number) + ' ';
      if (number % 4 == 0) {
        const std::string text(number % 4000 == 0 ? 600'000 : random_() % 20, 'x');
        event.duration = static_cast<Time>(random_() % 50);
        writer.emit_span(stream, types_[2], event.time, event.duration, {text, number, ""});
        event.fields.assign(text).append(" ").append(word).append(" ");
      } else {
        const std::vector<trace::Value> values(number % 4 == 1 ? wide_fields : 1, number);
        writer.emit(stream, types_[number % 4 == 1 ? 1 : 0], event.time, values);
        event.fields.clear();
        for (std::size_t i = 0; i < values.size(); ++i) event.fields += word;
      }
      event.key = std::max(event.key, event.time + event.duration);
      written_.push_back(event);
      if (random_() % 300 == 0) writer.flush();
    }
  }

  std::mt19937_64 random_{1};
  std::vector<trace::Writer::Type> types_;
  std::vector<Merged> written_;  ///< Each key is the latest end so far in its stream.
};

TEST_P(Merging, GivesWhatASortDoesInAnyMemory) {
  for (const trace::Order order : {trace::Order::time, trace::Order::merged}) {
    const std::vector<Merged> expected = sorted(order);
    for (const std::size_t memory : {std::size_t{150'000}, std::size_t{800'000}, SIZE_MAX}) {
      ASSERT_TRUE(read(order, memory) == expected) << "in " << memory << " bytes";
    }
  }
}

Time steady(Time last, std::mt19937_64& random) { return last + static_cast<Time>(random() % 9); }
Time all_at_once(Time /*last*/, std::mt19937_64& /*random*/) { return 5; }
Time bursts(Time last, std::mt19937_64& random) {
  constexpr Time hour = 3'600'000'000'000;
  return random() % 200 == 0 ? (last / hour + 1) * hour : last + static_cast<Time>(random() % 2);
}
/// Long stretches of one stream, with others' odd events among them.
Time sprints(Time last, std::mt19937_64& random) {
  const bool is_sprinting = last % 2 != 0;
  if (is_sprinting) return last + (random() % 400 == 0 ? 1 : 2);
  return last + 2 * static_cast<Time>(random() % 5000) + (random() % 100 == 0 ? 1 : 0);
}
Time anywhere(Time /*last*/, std::mt19937_64& random) {
  return static_cast<Time>(random()) / 4 * 3;
}

INSTANTIATE_TEST_SUITE_P(Paces, Merging,
                         testing::Values(steady, all_at_once, bursts, sprints, anywhere));

}  // namespace
}  // namespace telltale::test
