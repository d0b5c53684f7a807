#include "trace/load/archive.hpp"

#include <gtest/gtest.h>

#include "guest/format/random_chunk.hpp"

namespace telltale::test {
namespace {

using trace::Encoding;
using StoredBlock = std::vector<std::uint8_t>;

StoredBlock plain_block(format::Bytes rows, const format::Layouts& layouts) {
  alignas(64) static std::array<std::uint8_t, std::size_t{4} << 20> scratch;
  const format::Bytes block = format::encode_events(7, {.stream = 1}, rows, layouts, scratch).block;
  return {block.begin(), block.end()};
}

StoredBlock transcoded(const StoredBlock& block, Encoding encoding) {
  static trace::Transcoder transcoder;
  const format::Bytes result = transcoder.transcode(block, encoding);
  return {result.begin(), result.end()};
}

std::optional<BlockColumns> columns_of(const StoredBlock& block, const format::Layouts& layouts) {
  const auto frame = format::load<format::Frame>(block.data());
  trace::DecodeWorkspace workspace;
  return decode_block(head_of(frame, block), body_of(frame, block), layouts, workspace);
}

TEST(Archive, DecodesAlikeIsNeverLargerAndTurnsBackIntoTheSameBytes) {
  std::size_t plain_size = 0;
  std::size_t archived_size = 0;
  for (std::uint64_t seed = 0; seed < 100; ++seed) {
    SCOPED_TRACE(seed);
    const RandomChunk chunk(seed);
    const StoredBlock plain = plain_block(chunk.rows, *chunk.layouts);
    const StoredBlock archived = transcoded(plain, Encoding::archive);
    const auto frame = format::load<format::Frame>(archived.data());
    ASSERT_TRUE(head_is_intact(frame, archived) && body_is_intact(frame, archived));
    ASSERT_TRUE(columns_of(archived, *chunk.layouts) == chunk.columns);
    ASSERT_LE(archived.size(), plain.size());
    ASSERT_TRUE(transcoded(archived, Encoding::plain) == plain);
    ASSERT_TRUE(transcoded(archived, Encoding::archive) == archived);
    plain_size += plain.size();
    archived_size += archived.size();
  }
  EXPECT_LT(archived_size, plain_size * 9 / 10);
}

TEST(Archive, GarbageIsRefusedOrKeepsItsMeaning) {
  std::size_t refused = 0;
  for (std::uint64_t seed = 100; seed < 130; ++seed) {
    const RandomChunk chunk(seed);
    const StoredBlock sound =
        transcoded(plain_block(chunk.rows, *chunk.layouts), Encoding::archive);
    const auto frame = format::load<format::Frame>(sound.data());
    std::mt19937_64 random(seed);
    for (int trial = 0; trial < 20 && frame.body_size != 0; ++trial) {
      StoredBlock block = sound;
      block[sizeof frame + frame.head_size + random() % frame.body_size] =
          static_cast<std::uint8_t>(random());
      const auto columns = columns_of(block, *chunk.layouts);
      const StoredBlock plain = transcoded(block, Encoding::plain);
      refused += plain.empty() ? 1 : 0;
      if (plain.empty()) continue;
      ASSERT_TRUE(columns_of(plain, *chunk.layouts) == columns) << "seed " << seed;
    }
  }
  EXPECT_GT(refused, 20);
}

}  // namespace
}  // namespace telltale::test
