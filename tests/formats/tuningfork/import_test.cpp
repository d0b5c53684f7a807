#include <gmock/gmock.h>

#include "formats/imported.hpp"
#include "formats/tuningfork/feed_maker.hpp"
#include "support/tool.hpp"

namespace telltale::test::feed {
namespace {

using namespace std::string_literals;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

class TuningFork : public testing::Test {
 protected:
  Imported read(const std::string& chunks) { return Imported(path_of(header() + chunks)); }
  std::string path_of(const std::string& bytes) { return folder_.write("run.trace", bytes); }

  const std::string counted_ = type(0, "N", {1, 0, 0, 0}, {"n"});
  static std::string count(int n) { return event(n, 0, i32(n)); }

  TempFolder folder_;
};

TEST_F(TuningFork, ValuesKeepTheirSignsAndDefinitionsMayComeLate) {
  const Imported feed =
      read(events(2, 0, event(-5, 7, i32(-1) + i64(INT64_MIN) + f64(0.25) + str("é"))) +
           type(7, "A.b c", {1, 1, 1, 1}, {"i", "l", "d", "s"}) + feedlet(2, "main"));
  EXPECT_THAT(feed.events(),
              ElementsAre("-5 tuningfork.A.b c i=-1 l=-9223372036854775808 d=0.25 s='é'"));
  EXPECT_EQ(feed.streams.at(0).name, "main");
  EXPECT_THAT(feed.warnings, IsEmpty());
}

TEST_F(TuningFork, StringsAreCesu8) {
  const auto text = [&](const std::string& bytes) {
    return read(type(0, "T", {0, 0, 0, 1}, {"s"}) + events(0, 0, event(0, 0, str(bytes))))
        .events()
        .at(0)
        .substr(17);
  };
  EXPECT_EQ(text("a\xed\xa0\xbd\xed\xb8\x80z"), "'a😀z'");
  EXPECT_EQ(text("\xed\xb8\x80\xed\xa0\xbd"), "'\ufffd\ufffd'");
  EXPECT_EQ(text("한\0글"s), "'한\0글'"s);
}

TEST_F(TuningFork, AttributeNamesAreMadeFitForColumns) {
  const std::string path =
      path_of(header() + type(0, "T\"; --", {4, 0, 0, 0}, {"n", "N", "", "_time"}) +
              events(0, 0, event(9, 0, i32(1) + i32(2) + i32(3) + i32(4))));
  EXPECT_EQ(query(path, R"(SELECT _time, n, N_2, value, _time_2 FROM tuningfork."T""; --")"),
            Json::parse(R"([{"_time": 9, "n": 1, "N_2": 2, "value": 3, "_time_2": 4}])"));
}

TEST_F(TuningFork, TheEnvironmentIsNeverCopied) {
  const std::string path =
      path_of(header() + property("environment.TOKEN", "hunter2") + property("os.name", "Linux"));
  tool_output({"convert", "-o", folder_ / "run.tell", path});
  const std::string trace = read_file(folder_ / "run.tell");
  EXPECT_THAT(trace, HasSubstr("Linux"));
  EXPECT_THAT(trace, testing::Not(testing::AnyOf(HasSubstr("hunter2"), HasSubstr("TOKEN"))));
}

TEST_F(TuningFork, TicksAreKeptWhereTimesWouldLoseThem) {
  const std::string chunks = type(0, "T") + events(0, 0, event(3'000'000'001, 0));
  EXPECT_THAT(read(chunks + property("Tick Frequency", "1000")).events(),
              ElementsAre("3000000001000000 tuningfork.T"));
  EXPECT_THAT(read(chunks + property("Tick Frequency", "3000000000")).events(),
              ElementsAre("1000000000 tuningfork.T ticks=3000000001"));
  EXPECT_THAT(read(chunks + property("Tick Frequency", "0")).warnings,
              ElementsAre(HasSubstr("Tick Frequency")));
  EXPECT_THAT(
      read(type(0, "T") + events(0, 0, event(INT64_MIN, 0) + event(INT64_MIN + 7, 0))).events(),
      ElementsAre(HasSubstr("0 tuningfork.T ticks=-9"), HasSubstr("7 tuningfork.T ticks=-9")));
}

TEST_F(TuningFork, TimersPairAcrossFeedletsOrWithinOne) {
  const std::string types = type(0, "Interval Start: A") + type(1, "Interval Stop: A") +
                            type(2, "Feedlet Interval Start: B") +
                            type(3, "Feedlet Interval Stop: B");
  // The stops' chunk comes first. At 20 one interval ends as the next begins; at 40 one is empty.
  const Imported feed =
      read(types + events(1, 0, event(12, 2) + event(20, 1) + event(30, 1) + event(40, 1)) +
           events(0, 0,
                  event(10, 0) + event(11, 2) + event(15, 3) + event(20, 0) + event(40, 0) +
                      event(50, 0)));
  EXPECT_THAT(feed.events("timer."), ElementsAre("11+4 timer.B", "12+38? timer.B", "10+10 timer.A",
                                                 "20+10 timer.A", "40+0 timer.A", "50+0? timer.A"));
  EXPECT_THAT(feed.warnings, IsEmpty());
}

TEST_F(TuningFork, JikesEventsBecomeCollectionsAndHeapSizes) {
  const std::string types = type(0, "GC Start", {1, 0, 0, 0}, {"Reason"}) + type(1, "GC Stop") +
                            type(2, "Page Action", {4, 0, 0, 0}, {"a", "b", "c", "d"}) +
                            type(3, "Heapsize", {1, 0, 0, 0}, {"Heapsize"});
  const std::string layout =
      chunk(0x10064, i32(1) + i32(8) + str("nursery") + i32(100) + i32(0) + i32(0));
  const auto pages = [](int time, int number, int released) {
    return event(time, 2, i32(8) + i32(0) + i32(number) + i32(released));
  };
  const Imported feed =
      read(types + layout +
           events(0, 0, event(10, 0, i32(3)) + pages(12, 2, 1) + event(15, 1) + event(16, 1)) +
           events(1, 0, event(1, 3, i32(0xc0000000)) + pages(2, 5, 0)));
  EXPECT_THAT(feed.events("gc.pause"),
              ElementsAre("10+5 gc.pause scope=0 cause='memory short' estimated=0"));
  EXPECT_EQ(feed.events("gc.collection").size(), 1);
  EXPECT_THAT(feed.events("gc.heap"),
              testing::IsSupersetOf({"2 gc.heap space='nursery' used=500 committed=0 limit=0",
                                     "15 gc.heap space='' used=300 committed=0 limit=3221225472"}));
  EXPECT_THAT(feed.warnings, ElementsAre(HasSubstr("lack a partner")));
}

TEST_F(TuningFork, MissingChunksAreLostEvents) {
  const Imported feed = read(counted_ + events(0, 0, count(1)) + events(0, 3, count(2)));
  EXPECT_EQ(feed.events().size(), 2);
  EXPECT_EQ(feed.totals.lost, 2);
  EXPECT_THAT(feed.warnings, ElementsAre(HasSubstr("feedlet 0 lacks its chunks 1 to 2")));
}

TEST_F(TuningFork, AFeedCutAnywhereGivesItsWholeEvents) {
  const std::string last = events(0, 0, count(1) + count(2) + count(3));
  for (std::size_t size = 1; size < last.size(); ++size) {
    const Imported feed = read(counted_ + last.substr(0, size));
    ASSERT_EQ(feed.events().size(), size < 24 ? 0 : (size - 24) / 16) << size;
    ASSERT_THAT(feed.warnings, ElementsAre(HasSubstr("cut short"))) << size;
    ASSERT_FALSE(feed.totals.complete);
  }
}

TEST_F(TuningFork, DamageIsPlacedAndReadingGoesOn) {
  const std::string where = "run.trace: offset " + std::to_string(20 + counted_.size());
  const std::string after = events(1, 0, count(9));
  const auto expect_recovery = [&](const std::string& damaged, std::size_t kept,
                                   const std::string& warning) {
    const Imported feed = read(counted_ + damaged + after);
    EXPECT_EQ(feed.events().size(), kept + 1);
    EXPECT_THAT(feed.warnings, ElementsAre(HasSubstr(warning)));
  };
  const std::string sound = events(0, 0, count(1));
  expect_recovery("X" + sound.substr(1), 0, where);
  expect_recovery(std::string(sound).replace(8, 4, i32(50)), 1, where);
  expect_recovery(std::string(sound).replace(8, 4, i32(-1)), 0, "limit of 64 MiB");
  expect_recovery(events(0, 0, count(1) + event(2, 5) + count(3)), 1, "undefined type 5");
  expect_recovery(chunk(1, i32(INT32_MAX) + str("key")), 0, "corrupt");
  expect_recovery(chunk(99, "later"), 0, "unknown kind 99");
}

TEST_F(TuningFork, TheChunkMagicMayOccurInData) {
  const Imported feed = read(type(0, "L", {0, 1, 0, 0}, {"l"}) +
                             events(0, 0, event(1, 0, i32(0xdeadbeef) + i32(0xcafebabe))));
  EXPECT_EQ(feed.events().size(), 1);
  EXPECT_THAT(feed.warnings, IsEmpty());
}

TEST_F(TuningFork, WhatCannotBeReadIsRefusedByName) {
  EXPECT_THAT(refusal_of(path_of(header(2, 0))), HasSubstr("version 2.0 is not supported"));
  EXPECT_THAT(refusal_of(path_of(header().substr(0, 15))), HasSubstr("cut short"));
  const std::string wide =
      chunk(4, i32(1) + i32(0) + str("T") + str("") + i32(64) + std::string(12 + 64 * 8, '\0'));
  EXPECT_THAT(refusal_of(path_of(header() + wide)), HasSubstr("limit of 63 attributes"));
}

}  // namespace
}  // namespace telltale::test::feed
