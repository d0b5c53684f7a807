#include <gmock/gmock.h>

#include <algorithm>
#include <fstream>
#include <random>
#include <sstream>

#include "formats/imported.hpp"
#include "formats/mps/clock.hpp"
#include "formats/mps/mps_maker.hpp"
#include "support/tool.hpp"

namespace telltale::test {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

class Mps : public testing::Test {
 protected:
  /// A tick is a nanosecond.
  Imported read(std::string_view content) {
    return Imported(folder_.write("mpsio.log", content), {.clock_rate = 1e9});
  }
  std::string refusal(std::string_view content) {
    return refusal_of(folder_.write("mpsio.log", content));
  }

  /// One collection in one poll, and a label.
  static MpsMaker small_log() {
    MpsMaker log;
    log.init(0).add(1, "ArenaCreateVM", {9}).sync(1000);
    log.add(1001, "Intern", {1}, "say \"hi\" \\ there").add(1002, "Label", {9, 1});
    log.add(1010, "ArenaPollBegin", {9}).add(1020, "TraceCreate", {7, 9, 0});
    log.add(1030, "TraceStart", {9, 7, std::bit_cast<std::uint64_t>(0.85), 0, 500}).sync(2000);
    log.add(2010, "SegSetSummary", {9, 1, 2, 0, UINT64_MAX}).add(2020, "TraceDestroy", {9, 7});
    log.add(2030, "ArenaPollEnd", {9, 1}).add(2040, "ArenaDestroy", {9}).sync(3000);
    return log;
  }

  static std::string sorted_lines(const std::string& text) {
    Texts lines;
    std::istringstream in(text);
    for (std::string line; std::getline(in, line);) lines.push_back(line + '\n');
    std::ranges::sort(lines);
    std::string sorted;
    for (const std::string& line : lines) sorted += line;
    return sorted;
  }

  TempFolder folder_;
};

TEST_F(Mps, EveryRecordIsOneEventInTimeOrder) {
  const Imported log = read(small_log().binary());
  EXPECT_THAT(log.warnings, IsEmpty());
  EXPECT_THAT(log.events("mps.Intern"),
              ElementsAre(R"(1001 mps.Intern stringId=1 string='say "hi" \ there')"));
  EXPECT_THAT(log.events("mps.Seg"), ElementsAre(HasSubstr("newSummary=18446744073709551615")));
  std::vector<int> times;
  for (const std::string& event : log.events("mps.")) times.push_back(std::stoi(event));
  EXPECT_THAT(times, ElementsAre(0, 1, 1000, 1001, 1002, 1010, 1020, 1030, 2000, 2010, 2020, 2030,
                                 2040, 3000));
}

TEST_F(Mps, TextGivesTheSameHoweverItWasSaved) {
  const Texts expected = read(small_log().binary()).events();
  const std::string text = small_log().text();
  std::string lower = text;
  std::ranges::transform(lower, lower.begin(), [](char letter) { return std::tolower(letter); });
  std::string utf16 = "\xff\xfe";
  for (const char letter : with_crlf(text)) utf16 += {letter, '\0'};
  for (const std::string& form :
       {text, sorted_lines(text), with_crlf(text), "\xef\xbb\xbf" + text,
        text.substr(0, text.size() - 1), "\n" + text + "\n \n", lower, utf16}) {
    const Imported log = read(form);
    EXPECT_EQ(log.events(), expected);
    EXPECT_THAT(log.warnings, IsEmpty());
  }
}

TEST_F(Mps, AStringInTextMayHoldNewlines) {
  MpsMaker log;
  log.init(0)
      .add(1, "Intern", {1}, "two\n\nlines")
      .add(2, "Intern", {2}, std::string(255, 'x'))
      .sync(9);
  EXPECT_EQ(read(log.text()).events(), read(log.binary()).events());
  EXPECT_EQ(read(with_crlf(log.text())).events(), read(log.binary()).events());
  // Sorting tears the string apart, which must not cost the records that then follow it.
  EXPECT_THAT(read(sorted_lines(log.text())).events("mps.Intern"),
              ElementsAre(HasSubstr("string='two'"), HasSubstr("xxx")));
}

TEST_F(Mps, DecimalTimestampsMayBeSortedAsText) {
  std::string text;
  for (int ticks = 900; ticks < 1100; ++ticks) {
    text += fmt::format("{} {:4X} {:X}\n", ticks, ticks % 10 == 9 ? 0x1c : 0x4a, ticks);
  }
  const Imported log = read(text);
  EXPECT_EQ(log.events().at(1), "1 mps.TraceFixSeg seg=901");
  EXPECT_EQ(read(sorted_lines(text)).events(), log.events());
}

TEST_F(Mps, AnyBatchesComeOutAsAStableSortWould) {
  std::mt19937 random(7);
  MpsMaker log;
  log.init(0);
  std::map<std::string, Texts> expected;
  std::uint64_t ticks = 0;
  for (std::uint64_t serial = 0; serial < 3000; ++serial) {
    ticks += random() % 3 == 0 ? 1 : 0;  // A coarse clock: most timestamps are tied.
    const auto [event, field] = std::array<std::pair<const char*, const char*>, 3>{
        {{"TraceFixSeg", "seg"}, {"BufferFinish", "buffer"}, {"VMFinish", "vm"}}}[random() % 3];
    log.add(ticks, event, {serial});
    expected[event].push_back(fmt::format("{} mps.{} {}={}", ticks, event, field, serial));
    if (random() % 40 == 0) log.sync(ticks);
  }
  log.sync(ticks);
  for (const std::string& form : {log.binary(), log.text()}) {
    const Imported imported = read(form);
    for (const auto& [event, lines] : expected) EXPECT_EQ(imported.events("mps." + event), lines);
    EXPECT_TRUE(
        std::ranges::is_sorted(imported.events(), {}, [](auto& line) { return std::stoi(line); }));
  }
}

TEST_F(Mps, AKindSwitchedOnLateIsPutInItsPlace) {
  MpsMaker log;
  log.init(0).add(20, "ArenaPollBegin", {9}).sync(30);
  log.add(5, "Intern", {1}, "early").add(6, "Label", {9, 1}).sync(40);
  EXPECT_THAT(read(log.binary()).events("mps."),
              ElementsAre(HasSubstr("EventInit"), HasSubstr("Intern"), HasSubstr("Label"),
                          "20 mps.ArenaPollBegin arena=9:early", HasSubstr("30"), HasSubstr("40")));
}

TEST_F(Mps, ADeadPoolsNameDoesNotPassOn) {
  MpsMaker log;
  log.init(0).add(1, "Intern", {1}, "first").add(2, "Intern", {2}, "second");
  log.add(10, "PoolInit", {5})
      .add(11, "Label", {5, 1})
      .add(12, "PoolAlloc", {5})
      .add(13, "PoolFinish", {5});
  log.add(20, "PoolInit", {5}).add(21, "PoolAlloc", {5}).add(22, "Label", {5, 1}).sync(23);
  // Within one tick the pool dies again, and its successor is named.
  log.add(30, "PoolFinish", {5}).add(30, "Label", {5, 2}).add(31, "PoolAlloc", {5});
  log.add(32, "LabelPointer", {5, 0xAB}).add(33, "PoolAlloc", {5}).sync(40);
  const Imported imported = read(log.binary());
  EXPECT_THAT(imported.events("mps.PoolAlloc"),
              ElementsAre(HasSubstr("pool=5:first "), HasSubstr("pool=5 "),
                          HasSubstr("pool=5:second "), HasSubstr("pool=5:unknown label AB ")));
  EXPECT_THAT(imported.events("mps.PoolInit"), testing::Each(HasSubstr("pool=5 ")));
  EXPECT_THAT(imported.events("mps.PoolFinish").at(0), HasSubstr("pool=5:first "));
}

TEST_F(Mps, MetersHaveTheirDeviation) {
  MpsMaker log;
  const auto real = [](double number) { return std::bit_cast<std::uint64_t>(number); };
  // 2, 4, 4, 4, 5, 5, 7 and 9.
  log.init(0).add(1, "MeterValues", {1, real(40), real(29), 8, 9, 2});
  log.add(2, "MeterValues", {2, 0, 0, 0, 0, UINT64_MAX}).sync(3);
  EXPECT_THAT(read(log.binary()).events("mps.Meter"),
              ElementsAre(HasSubstr("mean=5 deviation=2"), HasSubstr("mean=0 deviation=0")));
}

TEST_F(Mps, AnIncrementalCollectionHasPhasesOnlyInsideItsPauses) {
  constexpr std::uint64_t arena = 0x10000;
  constexpr std::uint64_t chain = 0x50000;
  MpsMaker log;
  log.init(0).add(1, "GenInit", {arena, arena + 0x610});
  log.add(2, "GenInit", {arena, chain + 0x30}).add(3, "GenInit", {arena, chain + 0xa8});
  log.add(4, "TraceCreate", {7, arena, 5}).add(5, "TraceDestroy", {arena, 7});  // A heap walk.
  log.add(10, "ArenaPollBegin", {arena}).add(11, "TraceCreate", {7, arena, 0});
  log.add(12, "ChainCondemnAuto", {arena, chain, 7, 1, 2})
      .add(13, "TraceStart", {arena, 7, 0, 0, 900});
  log.add(14, "TraceFlipBegin", {7, arena})
      .add(16, "TraceFlipEnd", {7, arena})
      .add(20, "ArenaPollEnd", {arena});
  log.add(30, "ArenaAccessBegin", {arena}).add(33, "ArenaAccessEnd", {arena});
  log.add(40, "ArenaPollBegin", {arena}).add(44, "TraceReclaim", {7, arena});
  log.add(45, "TraceEndGen", {arena, 7, chain + 0xa8, 300, 20, 5});
  log.add(46, "TraceEndGen", {arena, 7, arena + 0x610, 600, 100, 0});
  log.add(48, "TraceDestroy", {arena, 7}).sync(50);
  EXPECT_THAT(
      read(log.binary()).events("gc."),
      ElementsAre("11+2 gc.phase name='condemn'", "14+2 gc.phase name='flip'",
                  "16+4 gc.phase name='scan'", "10+10 gc.pause scope=0 cause='poll' estimated=0",
                  "30+3 gc.phase name='scan'", "30+3 gc.pause scope=0 cause='barrier' estimated=0",
                  "40+4 gc.phase name='scan'",
                  "45 gc.generation generation=1 condemned=300 surviving=25",
                  "46 gc.generation generation=2 condemned=600 surviving=100",
                  "44+4 gc.phase name='reclaim'",
                  "11+37 gc.collection cause='generation 0 full' generation=1 condemned=900 "
                  "surviving=125 promoted=20",
                  "40+10? gc.pause scope=0 cause='poll' estimated=0"));
}

TEST_F(Mps, AHostThatRecordsItsEventsItselfGetsTheSameReport) {
  constexpr std::uint64_t arena = 0x10000;
  MpsMaker log;
  log.init(0)
      .add(0, "ArenaCreateVM", {arena})
      .add(1, "Intern", {1}, "cells")
      .add(2, "Label", {5, 1});
  log.add(3, "PoolInit", {5, arena, 3, 4})
      .add(4, "VMMap", {0, 1000, 90'000})
      .add(5, "BufferInit", {8, 5, 1});
  for (std::uint64_t round = 1; round <= 20; ++round) {
    const std::uint64_t at = round * 1'000'000;
    log.add(at, "ArenaAlloc", {arena, 0, 1000, 100 * round, 5})
        .add(at + 1, "BufferFill", {8, 16, 0, 4096});
    log.add(at + 10, "ArenaPollBegin", {arena}).add(at + 11, "TraceCreate", {7, arena, 0});
    log.add(at + 13, "TraceStart", {arena, 7, 0, 0, 900})
        .add(at + 14, "TraceFlipBegin", {7, arena});
    log.add(at + 900, "TraceFlipEnd", {7, arena}).add(at + 1000 * round, "ArenaPollEnd", {arena});
    log.add(at + 30'000, "ArenaAccessBegin", {arena}).add(at + 31'000, "TraceReclaim", {7, arena});
    log.add(at + 32'000, "TraceEndGen", {arena, 7, arena + 0x610, 600, round, 0});
    log.add(at + 33'000, "TraceDestroy", {arena, 7}).add(at + 34'000, "ArenaAccessEnd", {arena});
  }
  log.sync(30'000'000);
  const std::string imported = folder_ / "imported.tell";
  tool_output({"convert", "--clock-rate", "1GHz", "-o", imported,
               folder_.write("mpsio.log", log.binary())});

  // The same events as docs/mps.md maps them: each pair is a span, and labels are the recorder's.
  const trace::Reader reader(imported);
  const std::string native = folder_ / "native.tell";
  trace::Writer writer(native);
  const auto process = writer.add_process();
  const auto stream = writer.add_stream(process, "client");
  writer.label(process, 2, 5, "cells");
  std::map<std::string, trace::Time> begun;
  for (auto events = reader.events(); const trace::Event* event = events.next();) {
    trace::EventType type = reader.types()[event->type()];
    if (type.domain() != "mps" || type.name == "mps.Intern" || type.name == "mps.Label") continue;
    std::vector<trace::Value> values;
    for (std::size_t i = 0; i < type.fields.size(); ++i) {
      values.push_back(type.fields[i].type == trace::FieldType::f64 ? trace::Value(0.0)
                                                                    : event->unsigned_at(i));
    }
    if (type.name.ends_with("Begin")) {
      begun[type.name.substr(0, type.name.size() - 5)] = event->time();
    } else if (type.name.ends_with("End")) {
      type.name.resize(type.name.size() - 3);
      type.shape = trace::Shape::span;
      writer.emit_span(stream, writer.define(type), begun[type.name],
                       event->time() - begun[type.name], values);
    } else {
      writer.emit(stream, writer.define(type), event->time(), values);
    }
  }
  writer.close();
  tool_output({"convert", "-o", folder_ / "copy.tell", native});

  const Json expected = tool_json({"gc", "--json", imported});
  ASSERT_EQ(expected["collections"], 20);
  for (const std::string& path : {native, folder_ / "copy.tell"}) {
    const Json report = tool_json({"gc", "--json", path});
    for (const char* key : {"collections", "pauses", "causes", "phases", "allocated_bytes"}) {
      EXPECT_EQ(report[key], expected[key]) << key;
    }
    EXPECT_NEAR(report["paused_share"].get<double>(), expected["paused_share"].get<double>(), 1e-6);
    EXPECT_EQ(report["processes"][0]["spaces"], expected["processes"][0]["spaces"]);
    EXPECT_EQ(report["processes"][0]["generations"], expected["processes"][0]["generations"]);
  }
}

TEST_F(Mps, WorkThatTheClientWaitsForIsAPause) {
  constexpr std::uint64_t arena = 0x10000;
  MpsMaker log;
  log.init(0);
  const auto start = [&](std::uint64_t time, std::uint64_t why) {
    log.add(time, "TraceCreate", {7, arena, why}).add(time + 1, "TraceStart", {arena, 7});
    log.add(time + 2, "TraceFlipBegin", {7, arena}).add(time + 5, "TraceFlipEnd", {7, arena});
  };
  start(100, 4);  // mps_arena_collect, which polls once on the way.
  log.add(110, "ArenaPollBegin", {arena}).add(120, "ArenaPollEnd", {arena});
  log.add(150, "TraceReclaim", {7, arena}).add(160, "TraceDestroy", {arena, 7});
  start(200, 3);  // mps_arena_start_collect, and later mps_arena_park.
  log.add(210, "ArenaPollBegin", {arena}).add(220, "ArenaPollEnd", {arena});
  log.add(250, "TraceReclaim", {7, arena}).add(260, "TraceDestroy", {arena, 7}).sync(300);
  const Imported imported = read(log.binary());
  EXPECT_THAT(imported.events("gc.pause"),
              ElementsAre("100+60 gc.pause scope=0 cause='requested (blocking)' estimated=0",
                          "200+5 gc.pause scope=0 cause='requested (incremental)' estimated=0",
                          "210+10 gc.pause scope=0 cause='poll' estimated=0",
                          "250+10 gc.pause scope=0 cause='finishing' estimated=1"));
  EXPECT_THAT(imported.declarations(), ElementsAre(HasSubstr("lower_bound gc.pause")));
  EXPECT_THAT(imported.events("gc.phase"), Not(Contains(HasSubstr("220+30"))));
}

TEST_F(Mps, MemoryKeepsEveryPeakForTheHeapAndEachPool) {
  MpsMaker log;
  log.init(0)
      .add(1, "Intern", {1}, "AMCPool")
      .add(2, "LabelPointer", {3, 1})
      .add(3, "PoolInit", {5, 9, 3, 4});
  log.add(10, "VMMap", {0, 1000, 1800}).add(11, "ArenaAlloc", {9, 0, 1000, 100, 5});
  log.add(12, "ArenaAlloc", {9, 0, 1100, 200, 5}).add(13, "ArenaFree", {9, 1000, 100, 5});
  log.add(14, "Intern", {2}, "cells")
      .add(15, "Label", {5, 2})
      .add(16, "CommitLimitSet", {9, 4000, 0})
      .sync(20);
  const Texts samples = read(log.binary()).events("gc.heap");
  EXPECT_THAT(samples,
              testing::IsSupersetOf({"12 gc.heap space='' used=300 committed=800 limit=0",
                                     "12 gc.heap space='AMCPool 4' used=300 committed=0 limit=0",
                                     "15 gc.heap space='AMCPool 4' used=0 committed=0 limit=0",
                                     "15 gc.heap space='cells' used=200 committed=0 limit=0",
                                     "16 gc.heap space='' used=200 committed=800 limit=4000"}));
}

TEST_F(Mps, TheOldVersionHasBitsPairedPollsAndFreesWithNoPool) {
  MpsMaker log(true);
  log.init(0).add(1, "PoolInitMVFF", {1, 2, 3, 4, 5, 1, 0, 1});
  log.add(10, "ArenaPoll", {9, 77})
      .add(11, "TraceCreate", {7, 9, 5})
      .add(12, "TraceStart", {7, 0, 0, 64});
  log.add(13, "TraceDestroy", {7}).add(14, "ArenaPoll", {9, 77, 1});
  log.add(20, "ArenaAccess", {9, 1}).add(25, "ArenaAccess", {9, 1});
  log.add(30, "ArenaAlloc", {9, 0, 1000, 100, 5}).add(31, "ArenaAlloc", {9, 0, 1100, 100, 6});
  log.add(32, "ArenaFree", {9, 1060, 50}).sync(40);
  for (const std::string& form : {log.binary(), log.text()}) {
    const Imported imported = read(form);
    EXPECT_THAT(imported.events("mps.PoolInit"),
                ElementsAre(HasSubstr("slotHigh=1 arenaHigh=0 firstFit=1")));
    EXPECT_THAT(imported.events("gc.pause"), ElementsAre(HasSubstr("10+4"), HasSubstr("20+5")));
    EXPECT_THAT(imported.events("gc.collection"),
                ElementsAre(HasSubstr("cause='requested (blocking)'")));
    EXPECT_THAT(imported.events("gc.heap"),
                testing::IsSupersetOf({HasSubstr("32 gc.heap space='pool 0x5' used=60 "),
                                       HasSubstr("32 gc.heap space='pool 0x6' used=90 ")}));
  }
}

TEST_F(Mps, TheVersionIsInferredWithoutItsRecord) {
  for (const bool old_version : {false, true}) {
    MpsMaker log(old_version);
    log.add(1, "Intern", {1}, "x").add(2, "Label", {4, 1}).sync(3);
    for (const std::string& form : {log.binary(), log.text()}) {
      const Imported imported = read(form);
      EXPECT_EQ(imported.processes.at(0).properties.at("mps.event_version"),
                old_version ? "1.6.1" : "2.0.0");
      EXPECT_THAT(imported.events("mps.Label"), ElementsAre("1 mps.Label address=4:x stringId=1"));
    }
  }
}

TEST_F(Mps, OtherVersionsAreRefusedByName) {
  MpsMaker older(true);
  older.add(0, "EventInit", {1, 4, 0, 0x86, 19, 64, 1'000'000}).sync(1);
  EXPECT_THAT(refusal(older.binary()), HasSubstr("version 1.4.0 is not supported"));
  EXPECT_THAT(refusal(older.text()), HasSubstr("version 1.4.0 is not supported"));
  MpsMaker snapshot(true);
  snapshot.add(0, "EventInit", {2, 0, 0, 0x8f, 19, 64, 1'000'000}).sync(1);
  EXPECT_THAT(refusal(snapshot.binary()), HasSubstr("2.0.0 with a development snapshot's codes"));
  MpsMaker narrow;
  narrow.add(0, "EventInit", {2, 0, 0, 0x5c, 19, 32, 1'000'000}).sync(1);
  EXPECT_THAT(refusal(narrow.binary()), HasSubstr("32-bit"));
  EXPECT_THAT(refusal(std::string(narrow.binary()).erase(4, 4)), HasSubstr("32-bit"));
  EXPECT_EQ(refusal(narrow.text()), "");
  EXPECT_THAT(refusal("0000027D959DBFF6 000A ArenaDestroy        arena:00007F8B089EF000 \n"),
              HasSubstr("mpseventtxt"));
}

TEST_F(Mps, TheClockRateIgnoresASleep) {
  MpsMaker log;
  log.init(0).sync(0, 0).sync(2'000'000, 1000).sync(2'000'100, 1000).sync(4'000'000, 2000);
  log.sync(900'000'000, 3000);
  Texts notes;
  const Imported imported(folder_.write("log", log.binary()),
                          {.note = [&](std::string_view note) { notes.emplace_back(note); }});
  EXPECT_THAT(notes, ElementsAre(HasSubstr("2 GHz")));
  EXPECT_THAT(imported.declarations(), ElementsAre(HasSubstr("estimated : Every time")));
  EXPECT_EQ(imported.totals.end, 450'000'000);
}

TEST_F(Mps, TheClockRateIsTakenFromWhenTheCollectorRanAlone) {
  for (const double busy_threads : {0.01, 4.0}) {
    MpsMaker log;
    log.init(0);
    std::uint64_t ticks = 0;
    std::uint64_t clock = 0;
    const auto run_for_a_millisecond = [&](double threads) {
      log.sync(ticks += 2'000'000, clock += static_cast<std::uint64_t>(1000 * threads));
    };
    for (int i = 0; i < 20; ++i) run_for_a_millisecond(busy_threads);
    log.add(ticks + 1, "ArenaPollBegin", {1});
    for (int i = 0; i < 3; ++i) run_for_a_millisecond(1);
    log.add(ticks + 1, "ArenaPollEnd", {1});
    for (int i = 0; i < 20; ++i) run_for_a_millisecond(busy_threads);
    EXPECT_EQ(Imported(folder_.write("log", log.binary())).totals.end, 43'000'000) << busy_threads;
  }
}

TEST_F(Mps, ARateThatCannotBeEstimatedIsAskedFor) {
  const Imported imported(folder_.write("log", MpsMaker().init(0).sync(5).binary()));
  EXPECT_THAT(imported.warnings, ElementsAre(HasSubstr("--clock-rate")));
}

TEST_F(Mps, RatesAreTakenAsPeopleTypeThem) {
  for (const char* text : {"2600000000", "2.6e9", "2.6GHz", " 2600 mhz", "2600000kHz"}) {
    EXPECT_DOUBLE_EQ(import::mps::parse_rate(text), 2.6e9) << text;
  }
  for (const char* text : {"", "2.6", "0", "-3GHz", "nan", "2,6GHz", "fast"}) {
    EXPECT_THROW(import::mps::parse_rate(text), std::invalid_argument) << text;
  }
}

TEST_F(Mps, ALogCutAnywhereGivesWhatIsWholeAndAWarning) {
  const std::string whole = small_log().binary();
  std::size_t records = 1;
  for (std::size_t size = 72, boundary = 72; size < whole.size(); size += 8) {
    if (size == boundary + import::mps::Record{.bytes = &whole[boundary]}.size()) {
      boundary = size;
      ++records;
    }
    const Imported log = read(whole.substr(0, size));
    ASSERT_EQ(log.events("mps.").size(), records) << size;
    ASSERT_EQ(log.warnings.size(), 1) << size;
    if (size != boundary) {
      ASSERT_THAT(log.warnings[0],
                  HasSubstr(fmt::format("offset {}: the log is cut short", boundary)));
      ASSERT_FALSE(log.totals.complete);
    }
  }
}

TEST_F(Mps, CorruptionIsPlaced) {
  std::string binary = small_log().binary();
  binary[146] = 40;  // The size of the fourth record.
  const Imported log = read(binary);
  EXPECT_EQ(log.events("mps.").size(), 3);
  EXPECT_THAT(log.warnings, ElementsAre(HasSubstr("mpsio.log: offset 144: corrupt")));

  std::string text = small_log().text();
  text.replace(text.find("    D 9"), 7, "    D 9 9");
  const Imported lines = read(text);
  EXPECT_EQ(lines.events("mps.").size(), 13);
  EXPECT_THAT(lines.warnings,
              ElementsAre(AllOf(HasSubstr("mpsio.log: line 4"), HasSubstr("ArenaPollBegin"))));
  EXPECT_FALSE(lines.totals.complete);
}

TEST_F(Mps, AnUnknownCodeIsKept) {
  std::string binary = small_log().binary();
  binary[144] = '\xf0';
  const Imported log = read(binary);
  EXPECT_THAT(log.events("mps.Unknown"), ElementsAre("1010 mps.Unknown code=240 data=(8 bytes)"));
  EXPECT_EQ(log.events("mps.").size(), 14);
}

TEST_F(Mps, SeveralLogsOfBothVersionsAreOneTrace) {
  MpsMaker older(true);
  older.init(0).add(5, "TraceDestroy", {3}).add(6, "vmArenaExtendDone", {1}).sync(1000).sync(2000);
  const Json rows = tool_json(
      {"sql", "--json", "-c", "SELECT _process, trace, arena FROM mps.TraceDestroy ORDER BY 1",
       folder_.write("new.log", small_log().binary()), folder_.write("old.txt", older.text())});
  EXPECT_EQ(
      rows,
      Json::parse(
          R"([{"_process": 0, "trace": 7, "arena": 9}, {"_process": 1, "trace": 3, "arena": null}])"));
}

TEST_F(Mps, AGrowingLogIsFollowedToItsArenasEnd) {
  const std::string whole = small_log().binary();
  const std::size_t middle = whole.size() - 50;
  const std::string path = folder_.write("mpsio.log", whole.substr(0, middle));
  Child follower({tool_path(), "print", "--follow", path});
  ASSERT_TRUE(follower.await_output("mps.TraceStart"));
  EXPECT_THAT(follower.output(), testing::Not(HasSubstr("mps.ArenaDestroy")));
  std::ofstream(path, std::ios::app) << whole.substr(middle);
  const Outcome outcome = follower.wait();
  EXPECT_EQ(outcome.status, 0) << outcome;
  EXPECT_EQ(sorted_lines(outcome.out), sorted_lines(tool_output({"print", path})));
  EXPECT_THAT(outcome.err, testing::Not(HasSubstr("warning")));
}

}  // namespace
}  // namespace telltale::test
