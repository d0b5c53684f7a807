// Absent events are accounted for, whatever made them so.
#include <gmock/gmock.h>

#include <fstream>

#include "telltale/writer.hpp"
#include "trace/forged.hpp"

namespace telltale::test {
namespace {

using Cause = trace::Gap::Cause;
using testing::ElementsAre;
using testing::HasSubstr;

class Holes : public ForgedTest {
 protected:
  using Hole = std::tuple<Cause, trace::Time, trace::Time, std::uint64_t>;

  static std::vector<Hole> holes_in(const trace::Reader& reader) {
    std::vector<Hole> holes;
    for (const trace::Gap& gap : reader.gaps())
      holes.emplace_back(gap.cause, gap.from, gap.to, gap.events);
    return holes;
  }
  /// Event n happens at 10 n. `covers_from` counts from the same start.
  void write_excerpt(const char* name, std::int64_t covers_from, std::uint64_t first,
                     std::uint64_t end) {
    Forge file;
    file.begin(
        {.flags = format::process_excerpt, .covers_from = 5000 + covers_from, .ring_path = "ring"});
    file.events(first, end - first);
    file.close({.ending = static_cast<std::uint64_t>(format::Ending::excerpt),
                .monotonic = static_cast<std::int64_t>(5000 + 10 * end)});
    folder.write(name, file.bytes);
  }
  /// Ten blocks of two events, of which the fourth to the seventh are zeroed.
  std::pair<std::string, std::size_t> sound_and_zeroed() {
    forge.begin();
    std::vector<Forge::Extent> blocks;
    for (std::uint64_t first = 0; first < 20; first += 2) blocks.push_back(forge.events(first, 2));
    forge.close();
    std::string sound = forge.bytes;
    const std::size_t size = blocks[7].offset - blocks[3].offset;
    forge.bytes.replace(blocks[3].offset, size, size, '\0');
    return {sound, blocks[3].offset};
  }
};

TEST_F(Holes, ASnapshotDoesNotVouchForWhatHadLeftItsRing) {
  write_excerpt("t.snapshot-000001.tell", 0, 10, 14);
  const trace::Reader reader(folder.path());
  EXPECT_THAT(holes_in(reader), ElementsAre(Hole{Cause::between_files, 0, 100, 0}));
  EXPECT_EQ(reader.totals().lost, 0);
}

TEST_F(Holes, EventsBetweenSnapshotsAreMissingAndACopySaysWhen) {
  write_excerpt("t.snapshot-000001.tell", 0, 0, 4);
  write_excerpt("t.snapshot-000002.tell", 0, 50, 54);
  write_excerpt("t.tell", 520, 52, 60);
  const trace::Reader reader(folder.path());
  EXPECT_THAT(holes_in(reader), ElementsAre(Hole{Cause::missing, 30, 500, 46}));
  EXPECT_FALSE(reader.totals().complete);
  trace::copy(reader, folder / "copy");
  const trace::Reader copy(folder / "copy");
  EXPECT_EQ(copy.totals().lost, 46);
  EXPECT_THAT(holes_in(copy), testing::Contains(Hole{Cause::skipped, 30, 500, 0}));
}

TEST_F(Holes, ACutKeepsWhatRingModeHadOverwrittenInItsWindow) {
  forge.begin({.flags = format::process_ring_mode});
  forge.events(10, 10);
  forge.close();
  trace::copy(open(), folder / "early", {.from = 50, .to = 150});
  EXPECT_THAT(holes_in(trace::Reader(folder / "early")),
              ElementsAre(Hole{Cause::skipped, 50, 100, 0}));
  trace::copy(open(), folder / "late", {.from = 110, .to = 150});
  EXPECT_THAT(holes_in(trace::Reader(folder / "late")), ElementsAre());
}

TEST_F(Holes, AnEventThatIsGivenAnOldTimeDoesNotShortenAHole) {
  forge.begin({.flags = format::process_ring_mode});
  forge.events({.stream = 1, .first_sequence = 10},
               {{instant | format::row_given, 5020, 0}, {instant, 1900, 1}});
  forge.close();
  EXPECT_THAT(holes_in(open()), ElementsAre(Hole{Cause::overwritten, 0, 900, 10}));
}

TEST_F(Holes, OneDamagedRegionIsOneWarning) {
  const std::size_t offset = sound_and_zeroed().second;
  const trace::Reader reader = open();
  EXPECT_THAT(reader.warnings(), ElementsAre(HasSubstr("at offset " + std::to_string(offset))));
  EXPECT_THAT(holes_in(reader), ElementsAre(Hole{Cause::damaged, 50, 140, 8}));
  EXPECT_EQ(trace::check(folder / "t.tell").size(), 1);
}

// As with an input that is too large to verify when it is opened.
TEST_F(Holes, DamageThatOnlyAScanMeetsCountsInFull) {
  const trace::Reader reader = open(sound_and_zeroed().first);
  std::ofstream(folder / "t.tell", std::ios::in | std::ios::binary) << forge.bytes;
  const trace::Totals& before = reader.totals();
  EXPECT_EQ(reader.events({.from = 80, .to = 81}).next(), nullptr);
  EXPECT_TRUE(before.complete);
  const trace::Totals& after = reader.totals();
  EXPECT_EQ(std::tuple(after.events, after.lost, after.complete), std::tuple(12, 8, false));
  EXPECT_EQ(reader.gaps().size(), 4);
  EXPECT_EQ(reader.warnings(), trace::Reader(folder / "t.tell").warnings());
  EXPECT_EQ(read_events(reader).size(), 12);
  EXPECT_EQ(&reader.totals(), &after);
}

TEST_F(Holes, AFollowerWaitsForAWriterAndEndsOnceThereIsNone) {
  using namespace std::chrono_literals;
  std::optional<trace::Writer> writer(folder / "t.tell");
  writer->emit(writer->add_stream(writer->add_process(), "main"), writer->define({"t.mark"}), 0);
  writer->flush();
  trace::Follower follower({{folder / "t.tell"}});
  EXPECT_NE(follower.next(20s), nullptr);
  EXPECT_EQ(follower.next(2500ms), nullptr);
  EXPECT_FALSE(follower.finished());
  writer.reset();
  EXPECT_EQ(follower.next(60s), nullptr);
  EXPECT_TRUE(follower.finished());
  EXPECT_TRUE(warns_of(follower.reader(), "tail is missing"));
}

}  // namespace
}  // namespace telltale::test
