// One test for each kind of damage, and then damage at every byte.
#include <sys/stat.h>

#include <set>

#include "fuzz/read_through.hpp"
#include "guest/format/checksum.hpp"
#include "trace/forged.hpp"

namespace telltale::test {
namespace {

using Values = std::vector<std::uint64_t>;

/// Three blocks of two events each.
class Damage : public ForgedTest {
 protected:
  Damage() {
    forge.begin();
    for (std::uint64_t i = 0; i < blocks.size(); ++i) blocks[i] = forge.events(2 * i, 2);
  }

  void flip(std::size_t offset) { forge.bytes[offset] ^= 0x20; }
  void flip_body(Forge::Extent block) { flip(block.offset + block.size - 12); }
  /// Makes both checksums right for whatever the block now holds.
  void reseal(Forge::Extent block) {
    const format::Buffer bytes(reinterpret_cast<std::uint8_t*>(&forge.bytes[block.offset]),
                               block.size);
    const auto frame = format::load<format::Frame>(bytes.data());
    format::seal_block(bytes, frame.kind, frame.recording, frame.head_size, frame.body_size);
  }
  void expect_damage(const Values& values, std::uint64_t lost, std::size_t offset) {
    const trace::Reader reader = open();
    EXPECT_EQ(reader.totals().events, values.size());
    EXPECT_EQ(reader.totals().lost, lost);
    EXPECT_FALSE(reader.totals().complete);
    EXPECT_TRUE(warns_of(reader, "t.tell: at offset " + std::to_string(offset) + ": "));
    EXPECT_EQ(each(read_events(reader), &Seen::value), values);
    EXPECT_EQ(trace::check(folder / "t.tell").at(0).offset, offset);
  }
  void expect_sound(std::size_t events) {
    const trace::Reader reader = open();
    EXPECT_EQ(reader.warnings(), std::vector<std::string>{});
    EXPECT_TRUE(reader.totals().complete);
    EXPECT_EQ(read_events(reader).size(), events);
    EXPECT_TRUE(trace::check(folder / "t.tell").empty());
  }
  static std::string refusal(const std::string& path) {
    try {
      const trace::Reader reader(path);
    } catch (const trace::Error& error) {
      return error.what();
    }
    return "accepted";
  }

  std::array<Forge::Extent, 3> blocks{};
  const Values all{0, 1, 2, 3, 4, 5};
};

TEST_F(Damage, UnusableFilesAreRefusedByNameAndCause) {
  EXPECT_EQ(refusal(folder / "a"), folder / "a: No such file or directory");
  EXPECT_EQ(refusal(folder.path()), folder.path() + ": the folder has no .tell files");
  EXPECT_EQ(refusal(folder.write("b", "")), folder / "b: the file is empty");
  EXPECT_EQ(refusal(folder.write("c", "\x89PNG\r\n")), folder / "c: not a Telltale trace");
  ASSERT_EQ(mkfifo((folder / "d").c_str(), 0600), 0);
  EXPECT_EQ(refusal(folder / "d"), folder / "d: not a regular file");
}

TEST_F(Damage, ANewerFormatIsRefused) {
  auto* start = reinterpret_cast<std::uint8_t*>(forge.bytes.data());
  start[offsetof(format::Frame, version)] = 3;
  format::store(start + 8, format::checksum({start + 16, 24}, format::load<std::uint64_t>(start)));
  EXPECT_NE(refusal(folder.write("t", forge.bytes)).find("version 3, newer"), std::string::npos);
}

TEST_F(Damage, ABadFileDoesNotSpoilItsFolder) {
  forge.close();
  folder.write("a.tell", "");
  folder.write("b.tell", forge.bytes);
  const trace::Reader reader(folder.path());
  EXPECT_EQ(reader.totals().events, 6);
  EXPECT_FALSE(reader.totals().complete);
  EXPECT_TRUE(warns_of(reader, "a.tell: the file is empty"));
}

TEST_F(Damage, NoCloseBlock) {
  expect_damage(all, 0, forge.bytes.size());
  EXPECT_TRUE(warns_of(open(), "tail is missing"));
  EXPECT_EQ(open().processes()[0].ending, trace::Ending::missing);
}

TEST_F(Damage, CutInsideABody) {
  forge.bytes.resize(forge.bytes.size() - 12);
  expect_damage({0, 1, 2, 3}, 2, blocks[2].offset);
}

TEST_F(Damage, FlippedBody) {
  forge.close();
  flip_body(blocks[1]);
  expect_damage({0, 1, 4, 5}, 2, blocks[1].offset);
}

TEST_F(Damage, FlippedHeadOfTheLastBlockIsCountedThroughTheIndex) {
  forge.close();
  flip(blocks[2].offset + sizeof(format::Frame));
  expect_damage({0, 1, 2, 3}, 2, blocks[2].offset);
}

TEST_F(Damage, HugeLengthWithNoIndex) {
  forge.close_unindexed();
  forge.bytes[blocks[0].offset + offsetof(format::Frame, body_size) + 3] = 1;
  expect_damage({2, 3, 4, 5}, 2, blocks[0].offset);
}

TEST_F(Damage, ZeroedBlock) {
  forge.close();
  forge.bytes.replace(blocks[1].offset, blocks[1].size, blocks[1].size, '\0');
  expect_damage({0, 1, 4, 5}, 2, blocks[1].offset);
}

TEST_F(Damage, DamagedIndexLosesNothing) {
  const Forge::Extent first_segment = forge.index();
  forge.close();
  flip(first_segment.offset + 90);
  expect_damage(all, 0, first_segment.offset);
}

TEST_F(Damage, DamagedCloseBlock) {
  forge.close();
  flip(forge.bytes.size() - 1);
  expect_damage(all, 0, forge.bytes.size() - format::close_block_size);
}

TEST_F(Damage, GarbageAfterTheEnd) {
  forge.close();
  const std::size_t end = forge.bytes.size();
  forge.bytes += "garbage";
  expect_damage(all, 0, end);
}

TEST_F(Damage, ARepeatMakesUpForADamagedBlock) {
  forge.events(1, 4);
  forge.close();
  flip_body(blocks[1]);
  expect_damage(all, 0, blocks[1].offset);
}

TEST_F(Damage, ALabelThatALostChangeMayHaveReplacedIsWithheld) {
  forge.entry(format::SymbolEntry{1, "dead"}, format::SymbolEntry{2, "tenant"});
  forge.labels(0, {{1, 1010, 1, 0, 0, 0, 1, 0}, {2, 1020, 3, 0, 0, 0, 1, 0}});
  const Forge::Extent lost = forge.labels(2, {{3, 1030, 1, 0, 0, 0, 2, 0}});
  forge.labels(3, {{4, 1040, 2, 0, 0, 0, 2, 0}});
  forge.close();
  flip_body(lost);
  expect_damage(all, 0, lost.offset);
  trace::copy(open(), folder / "copy");
  for (const trace::Reader& reader : {open(), trace::Reader(folder / "copy")}) {
    EXPECT_EQ(reader.label(0, 1, 15), "dead");
    EXPECT_EQ(reader.label(0, 1, 50), std::nullopt);
    EXPECT_EQ(reader.label(0, 2, 50), "tenant");
  }
}

TEST_F(Damage, EventsOfAnUndefinedTypeAreLost) {
  Forge untyped;
  untyped.entry(format::ProcessEntry{});
  const Forge::Extent block = untyped.events(0, 2);
  untyped.close();
  forge.bytes = untyped.bytes;
  expect_damage({}, 2, block.offset);
}

TEST_F(Damage, DamageIsLostEvenInRingModeOrAnExcerpt) {
  for (const std::uint64_t flags : {format::process_ring_mode, format::process_excerpt}) {
    Forge part;
    part.begin({.flags = flags});
    const Forge::Extent block = part.events(10, 3);
    part.events(20, 1);
    part.close();
    forge.bytes = part.bytes;
    flip_body(block);
    expect_damage({20}, 3, block.offset);
  }
}

TEST_F(Damage, AbandonedReservationsAreNotDamageIfTheIndexLeavesThemOut) {
  forge.bytes.append(512, '\0');
  forge.listing = false;
  const Forge::Extent torn = forge.events(6, 200);
  forge.bytes.resize(torn.offset + 128);
  forge.listing = true;
  forge.events(6, 200);
  forge.close({.ending = static_cast<std::uint64_t>(format::Ending::recovered)});
  expect_sound(206);
  EXPECT_EQ(open().processes()[0].ending, trace::Ending::recovered);
}

TEST_F(Damage, ABlockInsideTheRoomOfATornOneIsFound) {
  const Forge::Extent torn = forge.events(6, 200);
  forge.bytes.resize(torn.offset + 128);
  forge.events(6, 1);
  forge.close_unindexed();
  expect_damage({0, 1, 2, 3, 4, 5, 6}, 199, torn.offset);
}

TEST_F(Damage, ACloseBlockWithEventsAfterItIsStale) {
  forge.close();
  forge.events(6, 1);
  expect_damage({0, 1, 2, 3, 4, 5, 6}, 0, forge.bytes.size());
  forge.close();
  expect_sound(7);
}

TEST_F(Damage, AFullDiskClosesInThePaddingsPlace) {
  format::CloseBuffer buffer;
  const auto close = format::make_close_block(buffer, 7, {.unwritten = 9, .write_error = ENOSPC});
  const auto first = format::load<format::Frame>(forge.bytes.data());
  forge.bytes.replace(first.block_size(), close.size(), format::as_text(close));
  const trace::Reader reader = open();
  EXPECT_EQ(std::pair(reader.totals().events, reader.totals().lost), std::pair(6UL, 9UL));
  EXPECT_FALSE(reader.totals().complete);
  EXPECT_TRUE(warns_of(reader, "No space left"));
  EXPECT_FALSE(warns_of(reader, "tail is missing"));
}

TEST_F(Damage, CheckDecodesBodiesWhoseChecksumsHold) {
  const auto frame = format::load<format::Frame>(&forge.bytes[blocks[1].offset]);
  forge.bytes.replace(blocks[1].offset + sizeof frame + frame.head_size, frame.body_size,
                      frame.body_size, '\xff');
  reseal(blocks[1]);
  forge.close_unindexed();
  EXPECT_EQ(each(read_events(open()), &Seen::value), (Values{0, 1, 4, 5}));
  EXPECT_EQ(trace::check(folder / "t.tell").at(0).offset, blocks[1].offset);
}

TEST_F(Damage, AFileThatShrinksWhileItIsRead) {
  forge.close();
  const trace::Reader reader = open();
  ASSERT_EQ(truncate((folder / "t.tell").c_str(), static_cast<off_t>(blocks[1].offset + 8)), 0);
  EXPECT_EQ(each(read_events(reader), &Seen::value), (Values{0, 1}));
  EXPECT_TRUE(warns_of(reader, "damaged"));
}

TEST_F(Damage, AFileOfFalseFramesIsGivenUpOn) {
  const format::Frame frame{format::block_magic, 1, {}, 0, format::max_head_size, 0, 0, 0};
  for (int i = 0; i < 50'000; ++i) {
    forge.bytes.append(reinterpret_cast<const char*>(&frame), sizeof frame);
  }
  const trace::Reader reader = open();
  EXPECT_EQ(reader.totals().events, 6);
  EXPECT_TRUE(warns_of(reader, "too much damage"));
}

class DamageAnywhere : public ForgedTest {
 protected:
  using Key = std::tuple<std::int64_t, std::uint64_t, std::uint64_t, std::string>;

  static Key key_of(const Seen& event) {
    return {event.thread, event.sequence, event.value, event.type};
  }
  static std::vector<Key> keys_in(const trace::Reader& reader) {
    std::vector<Key> keys;
    for (const Seen& event : read_events(reader, trace::Order::stream))
      keys.push_back(key_of(event));
    return keys;
  }
  /// The events of the blocks that have no byte in [from, to).
  [[nodiscard]] std::vector<Key> keys_outside(std::size_t from, std::size_t to) const {
    std::vector<Key> keys;
    for (const RandomTrace::Block& block : model.blocks) {
      const auto frame = format::load<format::Frame>(&model.forge.bytes[block.extent.offset]);
      const std::size_t end =
          block.extent.offset + sizeof frame + frame.head_size + frame.body_size;
      if (block.extent.offset < to && from < end) continue;
      for (std::uint64_t i = 0; i < block.count; ++i) {
        keys.push_back(key_of(model.by_stream[(block.thread - 1) * events + block.first + i]));
      }
    }
    std::sort(keys.begin(), keys.end());
    return keys;
  }

  static constexpr std::size_t events = 10;
  const RandomTrace model{5, {.streams = 2, .events = events, .block = 6, .repeats = false}};
};

TEST_F(DamageAnywhere, ACutGivesTheBlocksBeforeItAndAWarning) {
  for (std::size_t size = 1; size < model.forge.bytes.size(); ++size) {
    const trace::Reader reader = open(model.forge.bytes.substr(0, size));
    ASSERT_EQ(keys_in(reader), keys_outside(size, SIZE_MAX)) << size;
    ASSERT_FALSE(reader.totals().complete) << size;
    ASSERT_TRUE(warns_of(reader, "tail is missing")) << size;
  }
}

TEST_F(DamageAnywhere, AFlippedByteCostsOnlyItsBlockAndGivesAWarning) {
  for (std::size_t offset = 0; offset < model.forge.bytes.size(); ++offset) {
    std::string bytes = model.forge.bytes;
    bytes[offset] = static_cast<char>(bytes[offset] ^ (1 << offset % 8));
    const trace::Reader reader = open(bytes);
    const std::vector<Key> expected = keys_outside(offset, offset + 1);
    ASSERT_FALSE(reader.totals().complete) << offset;
    ASSERT_EQ(reader.totals().events, expected.size()) << offset;
    ASSERT_EQ(reader.totals().lost, 2 * events - expected.size()) << offset;
    ASSERT_EQ(keys_in(reader), expected) << offset;
    if (expected.size() == 2 * events) {
      ASSERT_EQ(each(read_events(reader), &Seen::time), each(model.by_time(), &Seen::time));
    }
    for (const Seen& event : read_events(reader)) {
      const Seen& original = model.by_stream[(event.thread - 1) * events + event.sequence];
      const bool same_time = event.time == original.time;
      ASSERT_TRUE(event.label.empty() || !same_time || event.label == original.label) << offset;
    }
    ASSERT_LE(trace::check(folder / "t.tell").at(0).offset, offset);
    ASSERT_TRUE(trace::looks_like_trace(bytes)) << offset;
  }
}

// What the fuzzer does, briefly. With --gtest_repeat it goes on to further seeds.
TEST_F(DamageAnywhere, ChangesUnderRightChecksumsAreReadConsistently) {
  static std::uint64_t seed = 0;
  RandomTrace random(++seed, {.streams = 2, .events = 30});
  // With no close block there is no index to contradict a change.
  const std::string sound =
      random.forge.bytes.substr(0, random.forge.bytes.size() - format::close_block_size);
  std::size_t with_events = 0;
  constexpr std::size_t trials = 300;
  for (std::size_t trial = 0; trial < trials; ++trial) {
    std::string bytes = sound;
    for (std::uint64_t changes = 1 + random.below(12); changes != 0; --changes) {
      const std::uint64_t size = random.below(8) == 0 ? 9 : 1;
      bytes.replace(
          48 + random.below(bytes.size() - 64), size, size,
          static_cast<char>(random.below(2) == 0 ? random.below(256) : random.below(4) - 1));
    }
    repair_checksums({reinterpret_cast<std::uint8_t*>(bytes.data()), bytes.size()});
    with_events += open(bytes).totals().events != 0 ? 1 : 0;
    read_through(folder / "t.tell", static_cast<std::uint8_t>(random.below(256)));
  }
  EXPECT_GT(with_events, trials / 2);
}

}  // namespace
}  // namespace telltale::test
