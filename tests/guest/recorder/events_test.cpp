// What can be recorded, and that it reads back as it was given.

#include <algorithm>
#include <cmath>
#include <set>

#include "guest/recorder/driver.hpp"

namespace telltale::test {
namespace {

using namespace std::string_literals;
constexpr trace::Time ms = 1'000'000;

TEST_F(Recorder, EveryFieldTypeReadsBackFromBothPaths) {
  const std::string dump = play({"every_field"});
  const auto reader = read();
  EXPECT_TRUE(is_whole(reader));
  const Variables expected{{"u8", "255"},
                           {"text", "zo\xc3\xab"},
                           {"u16", "65535"},
                           {"u32", "4000000000"},
                           {"u64", "18446744073709551615"},
                           {"i8", "-128"},
                           {"i16", "-32768"},
                           {"i32", "-2147483648"},
                           {"i64", "-9223372036854775808"},
                           {"flag", "1"},
                           {"f32", "1.5"},
                           {"f64", "-2.25"},
                           {"raw", "\0\xff\1"s},
                           {"address", "ffff800000000001"},
                           {"colour", "red"},
                           {"symbol", "name"},
                           {"shorts", "\xfe\xff\x2c\x01"},
                           {"reals", "\0\0\0\0\0\0\xd0\x3f"s}};
  const auto events = events_of(reader, "test.every");
  ASSERT_EQ(events.size(), 2U);
  for (const Seen& event : events) EXPECT_EQ(event.fields, expected);

  const trace::EventType& type = reader.types()[reader.find_types("test.every").at(0)];
  EXPECT_EQ(type.kind, "sample");
  EXPECT_EQ(type.description, "One of each");
  EXPECT_EQ(type.fields[3].unit, "bytes");
  EXPECT_EQ(dump.substr(dump.find("test.every")),
            "test.every u8=255 text=\"zo\xc3\xab\" u16=65535 u32=4000000000 "
            "u64=18446744073709551615 i8=-128 i16=-32768 i32=-2147483648 i64=-9223372036854775808 "
            "flag=true f32=1.500000 f64=-2.250000 raw=[0,255,1] address=0xffff800000000001 "
            "colour=red symbol=\"name\" shorts=[-2,300] reals=[0.250000]\n");
}

TEST_F(Recorder, CHasTheSameAbilities) {
  play({}, {{"TELLTALE_FILE", ""}}, "c_host");
  const auto reader = read();
  EXPECT_TRUE(is_whole(reader));
  const Variables expected{{"u8", "255"},
                           {"text", "text"},
                           {"u32", "4000000000"},
                           {"u64", "18446744073709551615"},
                           {"i8", "-128"},
                           {"i64", "-9223372036854775808"},
                           {"flag", "1"},
                           {"f32", "1.5"},
                           {"f64", "-2.25"},
                           {"raw", "\0\xff"s},
                           {"address", "10:nursery"},
                           {"colour", "red"},
                           {"symbol", "name"},
                           {"shorts", "\xfe\xff\x2c\x01"},
                           {"sized", "sized"},
                           {"wide", "ffff800000000001"}};
  const auto events = events_of(reader, "test.every");
  ASSERT_EQ(events.size(), 2U);
  for (const Seen& event : events) EXPECT_EQ(event.fields, expected);
  EXPECT_EQ(values_of(reader, "test.work", "what"), (Texts{"filled in", "given"}));
  EXPECT_EQ(events_of(reader, "test.work").at(1).duration, 777);
  EXPECT_EQ(values_of(reader, "test.level", "value"), (Texts{"3", "4"}));
  EXPECT_EQ(count_of(reader, "test.bare"), 2U);
}

class EitherClock : public Recorder, public testing::WithParamInterface<const char*> {};
INSTANTIATE_TEST_SUITE_P(Recorder, EitherClock, testing::Values("counter", "monotonic"));

TEST_P(EitherClock, SpansCountersAndUntimedEventsHaveTheirTimes) {
  play({"shapes"}, {{"TELLTALE_CLOCK", GetParam()}});
  const auto reader = read();
  EXPECT_TRUE(is_whole(reader));
  const auto spans = events_of(reader, "test.work");
  ASSERT_EQ(values_of(reader, "test.work", "what"), (Texts{"inner", "outer", "ended", "given"}));
  EXPECT_GE(spans[0].time, spans[1].time + 19 * ms);
  EXPECT_LE(spans[0].time + spans[0].duration, spans[1].time + spans[1].duration);
  EXPECT_EQ(spans[3].duration, 777);

  const auto levels = events_of(reader, "test.level");
  ASSERT_EQ(levels.size(), 4U);
  EXPECT_EQ(spans[3].time - levels[1].time, 1000);
  EXPECT_EQ(levels[2].time - levels[1].time, -5000);
  // The counter and the monotonic clock are one timeline.
  const auto notes = events_of(reader, "test.note");
  const trace::Time slack = hosts_are_emulated() ? 50'000 : 5000;
  EXPECT_LE(notes.at(0).time, levels[3].time + slack);
  EXPECT_GE(notes.at(1).time, levels[3].time - slack);

  ASSERT_EQ(values_of(reader, "test.store", "n"), (Texts{"1", "2"}));
  for (const Seen& store : events_of(reader, "test.store")) {
    EXPECT_GE(store.time, events_of(reader, "test.bare").at(0).time);
    EXPECT_LE(store.time, spans[1].time);
  }
}

TEST_P(EitherClock, LabelsResolveAsOfEachEvent) {
  play({"labels"}, {{"TELLTALE_CLOCK", GetParam()}});
  const auto reader = read();
  EXPECT_EQ(values_of(reader, "test.peek", "address"),
            (Texts{"1000", "1000:young", "1000:old", "1000", "1000"}));
  EXPECT_EQ(values_of(reader, "test.touch", "address"),
            (Texts{"2000", "2000", "2000", "2000:old", "2000"}));
  EXPECT_EQ(hosts_events_in(reader), 10U);
}

std::string kinds_recorded(const trace::Reader& reader) {
  std::string counts;
  for (const char* type : {"vm.alloc", "vm.call", "gc.start", "gc.sweep"}) {
    counts += std::to_string(count_of(reader, type));
  }
  return counts;
}

TEST_F(Recorder, KindsAreChosenByTheEnvironment) {
  for (const auto& [kinds, expected] : Variables{{"", "1111"},
                                                 {"ALL", "1111"},
                                                 {"none", "0000"},
                                                 {"-all", "0000"},
                                                 {"object", "1000"},
                                                 {"vm", "1100"},
                                                 {"GC.Start", "0010"},
                                                 {"phase,vm.call", "0101"},
                                                 {" gc  object, ", "1011"},
                                                 {"*.s*", "0011"},
                                                 {"v?.*,-object", "0100"},
                                                 {"-gc", "1100"},
                                                 {"all -gc gc.sweep", "1101"}}) {
    play({"each_kind"}, {{"TELLTALE_KINDS", kinds}});
    EXPECT_EQ(kinds_recorded(read()), expected) << kinds;
  }
}

TEST_F(Recorder, AKindThatNeverMatchedIsNamed) {
  const Outcome outcome = run(command({"each_kind"}), options({{"TELLTALE_KINDS", "gc,objcet"}}));
  EXPECT_EQ(count_lines(outcome.err), 1U) << outcome;
  EXPECT_NE(outcome.err.find("\"objcet\""), std::string::npos);
  EXPECT_EQ(kinds_recorded(read()), "0011");
}

TEST_F(Recorder, KindsAreGotSetAndResetAtRunTime) {
  play({"change_kinds"});
  EXPECT_EQ(kinds_recorded(read()), "1022");
}

TEST_F(Recorder, MismatchedCallsOfRunTimeTypesAreRefusedAndCounted) {
  const Outcome outcome = run(command({"run_time_types"}), options());
  ASSERT_EQ(outcome.status, 0) << outcome;
  EXPECT_NE(outcome.err.find("two fields have one name"), std::string::npos);
  const auto reader = read();
  EXPECT_EQ(events_of(reader, "script.call").at(0).fields,
            (Variables{{"depth", "255"}, {"callee", "main"}, {"cost", "-3"}}));
  EXPECT_EQ(count_of(reader, "script.phase"), 1U);
  EXPECT_EQ(hosts_events_in(reader), 2U);
  EXPECT_EQ(reader.totals().lost, 8U);
}

TEST_F(Recorder, RunTimeNumbersAreTakenToTheEndsOfTheirRangesAndNoFurther) {
  play({"run_time_limits"});
  const auto reader = read();
  const auto events = events_of(reader, "script.limits");
  ASSERT_EQ(events.size(), 3U);
  EXPECT_EQ(events[1].fields, events[0].fields);
  EXPECT_EQ(events[1]["i8"] + events[1]["i32"] + events[1]["real"], "-128-2147483648-0.5");
  EXPECT_EQ(events[2]["u16"] + ' ' + events[2]["i16"] + ' ' + events[2]["u32"],
            "65535 32767 4294967295");
  EXPECT_EQ(reader.totals().lost, 21U);
}

TEST_F(Recorder, RacingThreadsGetOneIdForOneText) {
  play({"symbols"});
  const auto events = events_of(read(), "test.named");
  ASSERT_EQ(events.size(), 20000U);
  for (const Seen& event : events) ASSERT_EQ(event["as"], "name " + event["n"]);
}

TEST_F(Recorder, MetersAreStableAndWrittenPeriodicallyAndAtTheEnd) {
  play({"meters", "1500"});
  std::map<std::string, Seen> last;
  Texts depth_counts;
  auto events = events_of(read(), "telltale.meter");
  std::ranges::stable_sort(events, {}, &Seen::time);
  for (const Seen& event : events) {
    last.insert_or_assign(event["meter"], event);
    if (event["name"] == "depth") depth_counts.push_back(event["count"]);
  }
  ASSERT_EQ(last.size(), 3U);
  const Seen& shared = last.at("1");
  EXPECT_EQ(shared["count"], "120000");
  EXPECT_EQ(shared["unit"], "bytes");
  EXPECT_DOUBLE_EQ(std::stod(shared["total"]), 120000 * (1e12 + 1));
  EXPECT_EQ(std::stod(shared["minimum"]), 1e12);
  EXPECT_EQ(std::stod(shared["maximum"]), 1e12 + 2);
  EXPECT_DOUBLE_EQ(std::stod(shared["mean"]), 1e12 + 1);
  EXPECT_NEAR(std::stod(shared["variance"]), 2.0 / 3, 1e-9);
  EXPECT_EQ(last.at("2")["name"], "size");
  EXPECT_NE(last.at("2")["owner"], shared["owner"]);
  EXPECT_EQ(last.at("2")["maximum"], "-4");
  // Only a helper writes them while the host sleeps.
  EXPECT_EQ(depth_counts, hosts_are_emulated() ? Texts{"2"} : (Texts{"1", "2"}));
}

TEST_F(Recorder, SamplingAndThresholdsThinEventsAndAreRecorded) {
  play({"thinning"},
       {{"TELLTALE_SAMPLE", "test.tick=100"}, {"TELLTALE_THRESHOLD", "test.work = 200 ms"}});
  const auto reader = read();
  EXPECT_TRUE(is_whole(reader));
  auto ticks = ticks_of(reader);
  // Six standard deviations.
  EXPECT_NEAR(count_of(reader, "test.rare"), 10000, 570);
  EXPECT_NEAR(ticks[0].size(), 1000, 190);
  EXPECT_TRUE(is_run(ticks[1], 0, 1000));
  EXPECT_EQ(values_of(reader, "test.work", "id"), (Texts{"1", "2", "4"}));

  Texts settings;
  for (const trace::Setting& setting : reader.processes()[0].settings) {
    settings.push_back(reader.types()[setting.type].name + " " +
                       std::to_string(setting.sample_every) + " " +
                       std::to_string(setting.threshold / ms));
  }
  EXPECT_EQ(settings,
            (Texts{"test.rare 10 0", "test.tick 100 0", "test.tick 1 0", "test.work 1 200"}));
}

TEST_F(Recorder, EventsLargerThanAChunkKeepTheirPlaceUpToTheLimit) {
  for (const auto& [mode, kept] : std::map<std::string, std::size_t>{{"stream", 5}, {"ring", 3}}) {
    const Outcome outcome = run(command({"large_events"}), options({{"TELLTALE_MODE", mode}}));
    EXPECT_EQ(count_lines(outcome.err), 1U) << outcome;
    const auto reader = read();
    const Numbers sizes = ticks_of(reader)[0];
    const Texts notes = values_of(reader, "test.note", "text");
    ASSERT_EQ(sizes.size(), 6U);
    ASSERT_EQ(notes.size(), kept);
    for (std::size_t i = 0; i < kept; ++i) {
      EXPECT_TRUE(notes[i] == std::string(sizes[i], static_cast<char>('a' + sizes[i] % 26)));
    }
    EXPECT_EQ(reader.totals().lost, 6 - kept);
  }
}

TEST_F(Recorder, AFullCatalogueRefusesAndCountsNamesButStillTakesTypes) {
  const Outcome outcome =
      run(command({"growing_catalogue"}), options({{"TELLTALE_CATALOGUE", "1M"}}));
  EXPECT_EQ(count_lines(outcome.err), 1U) << outcome;
  const auto reader = read();
  EXPECT_GT(reader.totals().refused, 150000U);
  EXPECT_EQ(reader.totals().refused, std::stoull(outcome.out));
  EXPECT_TRUE(is_run(ticks_of(reader)[0], 0, 10));
}

TEST_F(Recorder, LabelsComeAndGoInBoundedMemory) {
  const std::uint64_t count = hosts_are_plain() ? 1'000'000 : 20'000;
  const std::string peak = play({"label_churn", std::to_string(count)});
  if (hosts_are_plain()) {
    EXPECT_LT(std::stoull(peak), 16U << 10);
  }
  const Texts touched = values_of(read(), "test.touch", "address");
  ASSERT_EQ(touched.size(), count / 500);
  for (std::size_t i = 0; i < touched.size(); ++i) {
    ASSERT_TRUE(touched[i].ends_with(i % 2 == 0 ? ":odd" : ":even")) << touched[i];
  }
}

class FaultyCounter : public Recorder, public testing::WithParamInterface<std::string> {};
INSTANTIATE_TEST_SUITE_P(Recorder, FaultyCounter,
                         testing::Values("uptime", "cores", "back", "forwards"));

TEST_P(FaultyCounter, OrderHoldsAndNoDurationIsNegative) {
  const bool jumps = GetParam() == "back" || GetParam() == "forwards";
  if (jumps && hosts_are_emulated()) GTEST_SKIP() << "only a helper sees a jump in time";
  const Outcome outcome =
      run(command({GetParam()}, "counter_host"), options({{"TELLTALE_CLOCK", "counter"}}));
  ASSERT_EQ(outcome.status, 0) << outcome;
  EXPECT_EQ(count_lines(outcome.err), jumps ? 1U : 0U) << outcome;

  const auto reader = read();
  Numbers in_time_order;
  auto cursor = reader.events({.types = reader.find_types("test.tick")});
  while (const trace::Event* event = cursor.next()) in_time_order.push_back(event->unsigned_at(1));
  EXPECT_TRUE(is_run(in_time_order, 0, 400));

  const auto spans = events_of(reader, "test.work");
  ASSERT_EQ(spans.size(), 400U);
  const auto true_start = [&](std::size_t i) { return std::stoll(spans[i]["true_start"]); };
  std::vector<trace::Time> errors;
  for (std::size_t i = 0; i < spans.size(); ++i) {
    EXPECT_GE(spans[i].duration, 0);
    EXPECT_LE(spans[i].duration, true_start(399) - true_start(0));
    errors.push_back(spans[i].time - true_start(i));
  }
  // Most times are true to well within a millisecond, on both sides of the fault.
  const auto median = [&](std::ptrdiff_t from) {
    std::sort(errors.begin() + from, errors.begin() + from + 50);
    return errors[from + 25];
  };
  EXPECT_LT(std::abs(median(0) - median(350)), ms / 2);
}

}  // namespace
}  // namespace telltale::test
