// Following files that have no ring; live_test.cpp follows real processes.
#include <fstream>

#include "telltale/writer.hpp"
#include "trace/forged.hpp"

namespace telltale::test {
namespace {

using namespace std::chrono_literals;

class Following : public ForgedTest {
 protected:
  /// Writes over the file's start, as a writer fills a hole, and never shortens it.
  void publish(std::string_view bytes) {
    if (!writer) writer.emplace(path);
    std::ofstream(path, std::ios::in | std::ios::binary) << bytes;
  }
  /// The values of the next `count` events.
  static std::vector<std::uint64_t> take(trace::Follower& follower, std::size_t count) {
    std::vector<std::uint64_t> values;
    while (values.size() < count) {
      const trace::Event* event = follower.next(20s);
      if (event == nullptr) break;
      values.push_back(see(follower.reader(), *event).value);
    }
    return values;
  }

  const std::string path = folder / "t.tell";
  std::optional<trace::Writer>
      writer;  ///< Writes nothing, but tells a follower that more may come.
};

TEST_F(Following, WaitsForTheFileAndEndsWhenItIsClosed) {
  trace::Follower follower({{path}});
  EXPECT_EQ(follower.next(30ms), nullptr);
  forge.begin();
  forge.events(0, 2);
  publish(forge.bytes);
  EXPECT_EQ(take(follower, 2), (std::vector<std::uint64_t>{0, 1}));
  EXPECT_EQ(follower.next(30ms), nullptr);
  EXPECT_FALSE(follower.finished());
  forge.events(1, 2);
  forge.close();
  publish(forge.bytes);
  EXPECT_EQ(take(follower, 9), std::vector<std::uint64_t>{2});
  EXPECT_TRUE(follower.finished());
  EXPECT_EQ(follower.reader().warnings(), std::vector<std::string>{});
  EXPECT_EQ(follower.reader().totals().events, 3);
}

TEST_F(Following, AFileThatGrowsInPiecesGivesWhatAReaderDoes) {
  forge.begin();
  forge.entry(format::SymbolEntry{1, "named"});
  for (std::uint64_t first = 0; first < 40; first += 5) {
    if (first == 20) forge.labels(0, {{1, 1200, 1, 0, 0, 0, 1, 0}});
    forge.events(first, 5);
  }
  forge.close();
  trace::Follower follower({{path}});
  std::vector<Seen> followed;
  for (std::size_t size = 3; !follower.finished(); size += 211) {
    publish(std::string_view(forge.bytes).substr(0, size));
    while (const trace::Event* event = follower.next(25ms)) {
      followed.push_back(see(follower.reader(), *event));
    }
  }
  EXPECT_EQ(followed, read_events(trace::Reader(path)));
  EXPECT_EQ(follower.reader().warnings(), std::vector<std::string>{});
}

TEST_F(Following, GoesOnFromABlockThatLackedOnlyItsPadding) {
  forge.begin();
  std::uint64_t count = 0;
  std::size_t body_end = 0;
  while (body_end % format::block_alignment == 0) {
    const std::size_t offset = forge.events(count++, 1).offset;
    const auto frame = format::load<format::Frame>(&forge.bytes[offset]);
    body_end = offset + sizeof frame + frame.head_size + frame.body_size;
  }
  forge.events(count, 1);
  forge.close();
  publish(std::string_view(forge.bytes).substr(0, body_end));
  trace::Follower follower({{path}});
  EXPECT_EQ(take(follower, count).size(), count);
  publish(forge.bytes);
  EXPECT_EQ(take(follower, 1), std::vector<std::uint64_t>{count});
  EXPECT_EQ(follower.reader().warnings(), std::vector<std::string>{});
}

TEST_F(Following, WaitsForAHoleToBeFilled) {
  forge.begin();
  forge.events(0, 1);
  const Forge::Extent late = forge.events(1, 1);
  forge.events(2, 1);
  publish(std::string(forge.bytes).replace(late.offset, late.size, late.size, '\0'));
  trace::Follower follower({{path}});
  EXPECT_EQ(take(follower, 1), std::vector<std::uint64_t>{0});
  EXPECT_EQ(follower.next(60ms), nullptr);
  publish(forge.bytes);
  EXPECT_EQ(take(follower, 2), (std::vector<std::uint64_t>{1, 2}));
}

TEST_F(Following, AFolderGainsTraces) {
  forge.begin();
  forge.events(0, 1);
  publish(forge.bytes);
  trace::Follower follower({{folder.path()}});
  EXPECT_EQ(take(follower, 1), std::vector<std::uint64_t>{0});
  Forge other(8);
  other.begin();
  other.events({.stream = 1}, instants(50, 1));
  other.close();
  folder.write("other.tell", other.bytes);
  EXPECT_EQ(take(follower, 1), std::vector<std::uint64_t>{50});
  EXPECT_EQ(follower.reader().processes().size(), 2);
  EXPECT_FALSE(follower.finished());
}

TEST_F(Following, EndsIfTheRingIsNowhere) {
  const std::string ring = folder / "gone.ring";
  forge.begin({.ring_path = ring});
  forge.events(0, 2);
  write_file(path, forge.bytes);
  trace::Follower follower({{path}});
  EXPECT_EQ(take(follower, 9).size(), 2);
  EXPECT_TRUE(follower.finished());
  EXPECT_TRUE(warns_of(follower.reader(), "tail is missing"));
}

TEST_F(Following, RefusesWhatIsNotATrace) {
  publish("plain text");
  EXPECT_THROW(trace::Follower({{path}}), trace::Error);
}

}  // namespace
}  // namespace telltale::test
