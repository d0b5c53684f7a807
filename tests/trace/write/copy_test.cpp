#include <sys/stat.h>

#include "telltale/writer.hpp"
#include "trace/forged.hpp"

namespace telltale::test {
namespace {

class Copy : public ForgedTest {
 protected:
  trace::Reader copy_of(const trace::Reader& reader, const trace::CopyOptions& options = {}) {
    const std::string path = folder / ("copy" + std::to_string(++copies_));
    trace::copy(reader, path, options);
    return trace::Reader(path);
  }
  static auto counts(const trace::Reader& reader) {
    const trace::Totals& totals = reader.totals();
    return std::tuple(totals.events, totals.lost, totals.overwritten, totals.complete);
  }

 private:
  int copies_ = 0;
};

TEST_F(Copy, KeepsEveryEventInEitherEncoding) {
  for (std::uint64_t seed = 0; seed < 20; ++seed) {
    const RandomTrace model(seed, {});
    const trace::Reader copy = copy_of(open(model.forge.bytes), {.archive = seed % 2 == 0});
    ASSERT_EQ(read_events(copy), model.by_time()) << seed;
    ASSERT_EQ(read_events(copy_of(copy)), model.by_time()) << seed;
    ASSERT_EQ(copy.warnings(), std::vector<std::string>{});
  }
}

TEST_F(Copy, ACutIsItsWindowWithTheSameTimesNumbersAndLabels) {
  for (std::uint64_t seed = 0; seed < 80; ++seed) {
    SCOPED_TRACE(seed);
    RandomTrace model(seed, {});
    const auto from = static_cast<trace::Time>(model.below(2000));
    const auto to = from + 1 + static_cast<trace::Time>(model.below(1500));
    const trace::Reader cut = copy_of(open(model.forge.bytes), {.from = from, .to = to});
    const std::vector<Seen> expected = in_window(model.by_time(), from, to);
    ASSERT_EQ(read_events(cut), expected);
    ASSERT_EQ(counts(cut), std::tuple(expected.size(), 0, 0, true));
    const trace::Reader both({{cut.processes()[0].file}, {folder / "t.tell"}});
    ASSERT_EQ(read_events(both), model.by_time());
  }
}

TEST_F(Copy, ACutKeepsTheOriginOfAProcessThatItLeavesOut) {
  forge.begin({.wall_start = 100});
  forge.events(0, 1);
  forge.close();
  Forge later(8);
  later.begin({.wall_start = 700});
  later.events(0, 3);
  later.close();
  const trace::Reader both(
      {{folder.write("a.tell", forge.bytes)}, {folder.write("b.tell", later.bytes)}});
  const trace::Reader cut = copy_of(both, {.from = 605, .to = 615});
  EXPECT_EQ(each(read_events(cut), &Seen::time), std::vector<trace::Time>{610});
  EXPECT_EQ(std::pair(cut.totals().start, cut.totals().end), std::pair(605L, 615L));
}

TEST_F(Copy, ACutKeepsOpenSpansAndUntimedEventsWithNoAnchor) {
  forge.begin();
  forge.events({.stream = 1}, {{untimed, 0, 1}, {span, 1500, 2, 20}});
  forge.events({.stream = 1, .flags = format::stream_open_spans, .first_sequence = 2},
               {{span | format::row_open, 2000, 3, 900}, {span | format::row_open, 2000, 4, 100}});
  forge.close();
  const trace::Reader reader = open();
  const std::vector<Seen> cut = read_events(copy_of(reader, {.from = 500, .to = 600}));
  EXPECT_EQ(each(cut, &Seen::value), (std::vector<std::uint64_t>{3, 1}));
  EXPECT_EQ(cut, in_window(read_events(reader), 500, 600));
}

TEST_F(Copy, ACutKeepsAPayloadLargerThanAChunk) {
  const std::string large(200'000, 'x');
  trace::Writer writer(folder / "large.tell");
  const auto stream = writer.add_stream(writer.add_process(), "main");
  const auto type =
      writer.define({"t.large", {{"text", trace::FieldType::string}}, trace::Shape::span});
  writer.emit_span(stream, type, 0, 100, {large});
  writer.close();
  const trace::Reader cut = copy_of(trace::Reader(folder / "large.tell"), {.from = 50, .to = 60});
  auto events = cut.events();
  const trace::Event* event = events.next();
  ASSERT_NE(event, nullptr);
  EXPECT_EQ(event->bytes_at(0), large);
}

TEST_F(Copy, KeepsLossesWarningsAndIncompleteness) {
  forge.begin({.flags = format::process_ring_mode});
  forge.entry(format::WarningEntry{0, "mind this"});
  forge.events(5, 2);
  const Forge::Extent damaged = forge.events(7, 3);
  forge.events({.stream = 1, .first_sequence = 10, .dropped = 4}, instants(10, 2));
  forge.events({.stream = 1, .first_sequence = 12, .dropped = 6}, {});
  forge.bytes[damaged.offset + damaged.size - 12] ^= 1;
  const trace::Reader copy = copy_of(open());
  EXPECT_EQ(std::pair(copy.totals().events, copy.totals().lost), std::pair(4UL, 9UL));
  EXPECT_FALSE(copy.totals().complete);
  EXPECT_EQ(copy.processes()[0].ending, trace::Ending::missing);
  for (const char* text : {"mind this", "is damaged", "tail is missing"}) {
    EXPECT_TRUE(warns_of(copy, text)) << text;
  }
  EXPECT_EQ(counts(copy_of(copy)), counts(copy));
}

TEST_F(Copy, ACutKeepsTheLossesOfItsWindow) {
  forge.begin();
  forge.events(0, 10);
  forge.events({.stream = 1, .first_sequence = 10, .dropped = 4}, instants(20, 10));
  forge.close({.dropped = 4});
  EXPECT_EQ(copy_of(open(), {.from = 50, .to = 250}).totals().lost, 4);
  EXPECT_EQ(copy_of(open(), {.from = 220}).totals().lost, 0);
}

TEST_F(Copy, ReplacesAnInputOnlyIfNothingIsLost) {
  forge.begin();
  const Forge::Extent block = forge.events(0, 10);
  forge.close();
  const std::string path = folder / "t.tell";
  EXPECT_THROW(trace::copy(open(), path, {.from = 50}), trace::Error);
  EXPECT_EQ(read_file(path), forge.bytes);
  trace::copy(open(), path, {.archive = true});
  EXPECT_EQ(trace::Reader(path).totals().events, 10);
  struct stat status {};
  ASSERT_EQ(stat(path.c_str(), &status), 0);
  EXPECT_EQ(status.st_mode & 0777, 0600);

  forge.bytes[block.offset + 50] ^= 1;
  EXPECT_THROW(trace::copy(open(), path), trace::Error);
  EXPECT_EQ(read_file(path), forge.bytes);
  EXPECT_EQ(list_folder(folder.path()), std::vector<std::string>{"t.tell"});
}

}  // namespace
}  // namespace telltale::test
