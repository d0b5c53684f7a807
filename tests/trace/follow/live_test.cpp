// Reading and following real processes: running, killed, rotating and in ring mode.
#include <csignal>
#include <filesystem>

#include "support/process.hpp"
#include "trace/forged.hpp"

namespace telltale::test {
namespace {

using namespace std::chrono_literals;

/// Checks that each stream's numbered events rise, and counts the numbers that they skip.
struct Tally {
  void add(const trace::Reader& reader, const trace::Event& event) {
    const std::string& type = reader.types()[event.type()].name;
    if (type == "host.waiting") open_spans += event.open() ? 1 : 0;
    if (type != "host.numbered") return;
    auto& [next, time] = streams.try_emplace(event.stream(), 0, INT64_MIN).first->second;
    out_of_order += event.unsigned_at(0) < next || event.time() < time ? 1 : 0;
    skipped += event.unsigned_at(0) - next;
    next = event.unsigned_at(0) + 1;
    time = event.time();
    ++labels[std::string(reader.label(event, event.unsigned_at(1)).value_or("none"))];
    ++events;
  }
  static Tally of(const trace::Reader& reader) {
    Tally tally;
    auto cursor = reader.events({}, trace::Order::stream);
    while (const trace::Event* event = cursor.next()) tally.add(reader, *event);
    return tally;
  }
  /// Until so many have come, or the end.
  void follow(trace::Follower& follower, std::uint64_t until = UINT64_MAX) {
    while (events < until) {
      const trace::Event* event = follower.next(30s);
      if (event == nullptr) return;
      add(follower.reader(), *event);
    }
  }
  [[nodiscard]] auto counts() const { return std::tuple(events, skipped, out_of_order); }

  std::map<trace::StreamId, std::pair<std::uint64_t, trace::Time>> streams;
  std::map<std::string, std::uint64_t> labels;
  std::uint64_t events = 0;
  std::uint64_t skipped = 0;
  std::uint64_t out_of_order = 0;
  std::uint64_t open_spans = 0;
};

class Live : public testing::Test {
 protected:
  Child& start(int threads, int events, int pause_every, int rounds = 1) {
    environment["TELLTALE_FILE"] = path;
    environment["TELLTALE_RING_DIR"] = rings.path();
    return host.emplace(
        std::vector<std::string>{READER_HOST, std::to_string(threads), std::to_string(events),
                                 std::to_string(pause_every), std::to_string(rounds)},
        RunOptions{.environment = environment, .keep_input_open = true});
  }
  void kill_when_ready(Child& child) {
    ASSERT_TRUE(child.await_output("ready"));
    child.kill(SIGKILL);
    child.wait();
    // Its helper may still be writing a chunk.
    ASSERT_TRUE(eventually([&] { return !is_open_elsewhere(path); }));
  }
  void read_until_ready(Child& child, std::uint64_t events) {
    ASSERT_TRUE(
        eventually([&] { return std::filesystem::exists(path) && !read_file(path).empty(); }));
    for (bool ready = false; !ready;) {
      ready = !child.output().empty();
      const trace::Reader reader(path);
      ASSERT_EQ(reader.processes()[0].ending, trace::Ending::running);
      ASSERT_TRUE(reader.totals().complete) << testing::PrintToString(reader.warnings());
      ASSERT_EQ(reader.totals().lost, 0);
      if (ready) {
        EXPECT_EQ(reader.totals().events_by_type[reader.find_types("host.numbered").at(0)], events);
      }
    }
  }
  [[nodiscard]] std::string ring_path() const { return rings / list_folder(rings.path()).at(0); }

  TempFolder folder;
  TempFolder rings;
  const std::string path = folder / "t.tell";
  std::map<std::string, std::string> environment;
  std::optional<Child> host;
};

TEST_F(Live, AKilledProcessIsReadWholeAndNothingIsChanged) {
  kill_when_ready(start(2, 10'000, 10'000));
  const std::string before = read_file(path);
  const trace::Reader reader(path);
  const Tally tally = Tally::of(reader);
  EXPECT_EQ(tally.counts(), std::tuple(20'000, 0, 0));
  EXPECT_EQ(tally.open_spans, 1);
  EXPECT_EQ(tally.labels.at("first"), 20'000);
  EXPECT_TRUE(reader.totals().complete);
  EXPECT_EQ(reader.processes()[0].ending, trace::Ending::recovered);
  EXPECT_TRUE(warns_of(reader, "did not end its recording"));
  EXPECT_TRUE(trace::check(path).empty());
  EXPECT_EQ(read_file(path), before);
  EXPECT_EQ(list_folder(rings.path()).size(), 1);

  trace::copy(reader, folder / "whole.tell");
  const trace::Reader copy(folder / "whole.tell");
  EXPECT_EQ(Tally::of(copy).counts(), tally.counts());
  EXPECT_EQ(copy.warnings(), std::vector<std::string>{});
}

TEST_F(Live, ACopyNeedsItsRingBesideIt) {
  kill_when_ready(start(1, 100, 100));
  const TempFolder elsewhere;
  const std::string copy = elsewhere.write("copy.tell", read_file(path));
  EXPECT_FALSE(trace::Reader(copy).totals().complete);
  EXPECT_TRUE(warns_of(trace::Reader(copy), "tail is missing"));

  const std::string moved = elsewhere / list_folder(rings.path()).at(0);
  std::filesystem::rename(ring_path(), moved);
  EXPECT_TRUE(trace::Reader(copy).totals().complete);
  EXPECT_EQ(Tally::of(trace::Reader(copy)).counts(), std::tuple(100, 0, 0));

  const trace::Reader ring(moved);
  EXPECT_EQ(ring.processes()[0].ending, trace::Ending::excerpt);
  EXPECT_EQ(Tally::of(ring).counts(), std::tuple(100, 0, 0));
}

TEST_F(Live, ARunningProcessIsAlwaysReadWithoutAGap) {
  environment["TELLTALE_BUFFER"] = "1M";
  read_until_ready(start(2, 1'000'000, 3000), 2'000'000);
  EXPECT_THROW(trace::copy(trace::Reader(path), path), trace::Error);
}

TEST_F(Live, ThreadsThatBeginAndEndDuringAReadLeaveNoGap) {
  environment["TELLTALE_BUFFER"] = "128K";
  read_until_ready(start(2, 3000, 3000, 300), 1'800'000);
}

TEST_F(Live, FollowingThreadsThatBeginAndEndGivesEveryEvent) {
  environment["TELLTALE_BUFFER"] = "128K";
  trace::Follower follower({{path}});
  start(2, 3000, 3000, 150);
  Tally tally;
  tally.follow(follower, 900'000);
  EXPECT_EQ(tally.counts(), std::tuple(900'000, 0, 0));
  EXPECT_EQ(follower.reader().totals().lost, 0);
}

TEST_F(Live, FollowingGivesEachEventOnceAndAQuietThreadsAtOnce) {
  trace::Follower follower({{path}});
  Child& child = start(3, 30'000, 300);
  Tally tally;
  tally.follow(follower, 90'000);
  for (const char* label : {"second", "third"}) {
    child.send(std::string(label) + "\n");
    tally.follow(follower, tally.events + 1);
    EXPECT_EQ(tally.labels[label], 1);
  }
  EXPECT_EQ(child.wait().status, 0);
  tally.follow(follower);
  EXPECT_TRUE(follower.finished());
  EXPECT_EQ(tally.counts(), std::tuple(90'002, 0, 0));
  EXPECT_EQ(tally.labels["first"], 90'000);
  EXPECT_EQ(tally.open_spans, 0);
  EXPECT_EQ(follower.reader().warnings(), std::vector<std::string>{});
}

TEST_F(Live, FollowingEndsWhenTheWriterDies) {
  Child& child = start(1, 5000, 100);
  trace::Follower follower({{path}});
  Tally tally;
  tally.follow(follower, 1);
  kill_when_ready(child);
  tally.follow(follower);
  EXPECT_TRUE(follower.finished());
  EXPECT_EQ(tally.counts(), std::tuple(5000, 0, 0));
  EXPECT_EQ(tally.open_spans, 1);
  EXPECT_EQ(follower.reader().processes()[0].ending, trace::Ending::recovered);
}

TEST_F(Live, FollowingGoesOnThroughRotation) {
  environment["TELLTALE_ROTATE_SIZE"] = "16K";
  trace::Follower of_file({{path}});
  trace::Follower of_folder({{folder.path()}});
  Child& child = start(2, 60'000, 100);  // It rests for six ticks, and each tick may rotate.
  std::array<Tally, 2> tallies;
  for (std::uint64_t until = 20'000; until <= 120'000; until += 20'000) {
    tallies[0].follow(of_file, until);
    tallies[1].follow(of_folder, until);
  }
  EXPECT_EQ(child.wait().status, 0);
  tallies[0].follow(of_file);
  tallies[1].follow(of_folder);
  EXPECT_TRUE(of_file.finished() && of_folder.finished());
  EXPECT_GT(list_folder(folder.path()).size(), 2);
  for (const Tally& tally : {tallies[0], tallies[1], Tally::of(trace::Reader(folder.path()))}) {
    EXPECT_EQ(tally.counts(), std::tuple(120'000, 0, 0));
    EXPECT_EQ(tally.labels.at("first"), 120'000);
  }
  EXPECT_EQ(of_file.reader().warnings(), std::vector<std::string>{});
  EXPECT_EQ(of_folder.reader().warnings(), std::vector<std::string>{});
}

TEST_F(Live, RingModeCountsWhatItOverwroteAndCanBeFollowed) {
  environment["TELLTALE_MODE"] = "ring";
  environment["TELLTALE_BUFFER"] = "1M";
  Child& child = start(1, 300'000, 300'000);
  ASSERT_TRUE(child.await_output("ready"));
  const trace::Reader reader(path);
  const Tally held = Tally::of(reader);
  EXPECT_EQ(held.events + reader.totals().overwritten, 300'000);
  EXPECT_EQ(std::pair(reader.totals().lost, reader.totals().complete), std::pair(0UL, true));

  trace::Follower follower({{path}});
  Tally tally;
  tally.follow(follower, held.events);
  child.send("second\n");
  tally.follow(follower, held.events + 1);
  EXPECT_EQ(tally.labels["first"], held.events);
  EXPECT_EQ(tally.labels["second"], 1);
  child.wait();
  tally.follow(follower);
  EXPECT_TRUE(follower.finished());
  EXPECT_EQ(tally.events, held.events + 1);
}

}  // namespace
}  // namespace telltale::test
