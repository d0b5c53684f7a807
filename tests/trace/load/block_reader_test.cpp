// Reading ahead must give just what a read of each block would.
#include <fstream>
#include <random>

#include "trace/forged.hpp"
#include "trace/load/walk.hpp"

namespace telltale::test {
namespace {

class ReadingAhead : public ForgedTest {
 protected:
  ReadingAhead() {
    forge.begin();
    std::mt19937_64 random(1);
    for (std::uint64_t first = 0; blocks.size() < 400;) {
      const std::uint64_t count = 1 + random() % 200;
      blocks.push_back(forge.events(std::exchange(first, first + count), count));
    }
  }

  [[nodiscard]] std::string_view stored(std::size_t index) const {
    return std::string_view(forge.bytes).substr(blocks[index].offset, blocks[index].size);
  }
  /// Empty if it is refused.
  std::string_view read(const trace::Source& source, std::size_t index) {
    const auto frame = format::load<format::Frame>(format::as_bytes(stored(index)).data());
    const auto block =
        reader.read({&source, blocks[index].offset, static_cast<std::uint32_t>(blocks[index].size),
                     static_cast<std::uint32_t>(frame.head_checksum)});
    return block ? format::as_text(block->bytes) : std::string_view();
  }

  std::vector<Forge::Extent> blocks;
  trace::BlockReader reader;
};

TEST_F(ReadingAhead, GivesWholeBlocksInAnyOrderAndFromTheRightFile) {
  const trace::Source sound(folder.write("sound.tell", forge.bytes), "sound");
  const trace::Source blank(folder.write("blank.tell", std::string(forge.bytes.size(), 0)),
                            "blank");
  std::mt19937_64 random(2);
  for (std::size_t step = 0, index = 0; step < 20'000; ++step) {
    index = (random() % 20 == 0 ? random() : index + 1) % blocks.size();
    if (random() % 50 == 0) {
      ASSERT_TRUE(read(blank, index).empty()) << step;
    } else {
      ASSERT_TRUE(read(sound, index) == stored(index)) << step;
    }
  }
}

TEST_F(ReadingAhead, ABlockThatWasFinishedSinceIsReadAgain) {
  constexpr std::size_t late = 50;
  std::string unfinished = forge.bytes;
  unfinished[blocks[late].offset + blocks[late].size / 2] ^= 1;
  const trace::Source source(folder.write("t.tell", unfinished), "t");
  for (std::size_t index = 0; index < late; ++index) ASSERT_FALSE(read(source, index).empty());
  std::fstream(folder / "t.tell", std::ios::in | std::ios::out | std::ios::binary) << forge.bytes;
  EXPECT_TRUE(read(source, late) == stored(late));
}

}  // namespace
}  // namespace telltale::test
