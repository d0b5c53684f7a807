#include <gmock/gmock.h>

#include "formats/imported.hpp"
#include "formats/samples.hpp"

namespace telltale::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

class JdkLog : public testing::Test {
 protected:
  [[nodiscard]] Imported read(std::string_view text) const {
    return Imported(folder_.write("one.log", text));
  }
  /// A young pause of 2 ms that ends at a whole second.
  static std::string young(int id, int second) {
    return fmt::format("[{}.000s][info][gc] GC({}) Pause Young (Normal) 9M->1M(34M) 2.000ms\n",
                       second, id);
  }

  const std::string start_ = "[0.005s][info][gc] Using G1\n";
  TempFolder folder_;
};

TEST_F(JdkLog, APauseEndsAtItsLineAndHoldsItsPhasesAndYield) {
  const Imported imported = read(
      "[0.005s][info][gc,init] Heap Region Size: 1M\n"
      "[0.005s][info][gc,init] Heap Max Capacity: 1G\n"
      "[0.997s][info][gc,start ] GC(0) Pause Young (Normal) (G1 Evacuation Pause)\n"
      "[1.000s][info][gc,phases] GC(0)   Evacuate Collection Set: 1.5ms\n"
      "[1.000s][debug][gc,phases] GC(0) Nested 1.4ms\n"
      "[1.000s][info][gc,phases] GC(0)   Post Evacuate Collection Set: 0.2ms\n"
      "[1.000s][info][gc,phases] GC(0)   Other: 0.3ms\n"
      "[1.000s][info][gc,heap  ] GC(0) Eden regions: 7->0(37)\n"
      "[1.000s][info][gc,heap  ] GC(0) Survivor regions: 1->1(1)\n"
      "[1.000s][info][gc,heap  ] GC(0) Old regions: 1->3\n"
      "[1.000s][info][gc       ] GC(0) Pause Young (Normal) (G1 Evacuation Pause) 9M->4M(64M) "
      "2.000ms\n");
  EXPECT_THAT(imported.events("gc.p"),
              ElementsAre("998000000+2000000 gc.pause scope=0 cause='Pause Young (Normal) (G1 "
                          "Evacuation Pause)' estimated=0",
                          "998000000+1500000 gc.phase name='Evacuate Collection Set'",
                          "999500000+200000 gc.phase name='Post Evacuate Collection Set'"));
  EXPECT_THAT(imported.events("gc.collection"),
              ElementsAre(HasSubstr("=0 condemned=8388608 surviving=3145728 promoted=2097152")));
  EXPECT_EQ(imported.events("gc.heap").back(),
            "1000000000 gc.heap space='' used=4194304 committed=67108864 limit=1073741824");
  EXPECT_EQ(imported.rows("gc.allocated").back()["total"], 9 << 20);
  EXPECT_EQ(imported.events("jvm.log").size(), 10U);
  EXPECT_TRUE(imported.totals.complete);
}

TEST_F(JdkLog, EveryClockAndLocaleGivesTheSameInterval) {
  for (const auto& [first, second] : std::vector<std::pair<std::string, std::string>>{
           {"[1,000s]", "[2,500s]"},
           {"[1000ms][host][7][8]", "[2500ms][host][7][8]"},
           {"[1798543357000ms]", "[1798543358500ms]"},
           {"[9001000000000ns][1000000000ns][gc]", "[9002500000000ns][2500000000ns][gc   ]"},
           {"pod-7 [2026-10-25T02:59:59.000+0200]", "pod-7 [2026-10-25T02:00:00.500+0100]"}}) {
    std::string log =
        "\xef\xbb\xbf" + first + " GC(0) Pause Full (System.gc()) 9M->1M(9M) 1,250ms\n\n";
    log += second + " GC(1) Pause Young 9M->1M(9M) 1.250ms";
    const Json pauses = read(with_crlf(log)).rows("gc.pause");
    ASSERT_EQ(totals_of(pauses)["total_ns"], 2'500'000) << first;
    EXPECT_EQ(pauses[1]["_time"].get<trace::Time>() - pauses[0]["_time"].get<trace::Time>(),
              1'500'000'000)
        << first;
  }
}

TEST_F(JdkLog, TheProgramsOutputIsCountedAndABrokenPauseIsAHole) {
  const std::string mixed = start_ + "[0][info][app] Pause 5ms\nworking... " + young(0, 1);
  EXPECT_EQ(read(mixed).events("gc.pause").size(), 1U);
  EXPECT_THAT(read(mixed).warnings, ElementsAre(HasSubstr("line 2: skipped a line that is not")));
  EXPECT_TRUE(read(mixed).totals.complete);
  EXPECT_EQ(read(mixed + young(1, 2).substr(30)).totals.lost, 1U);
  for (const char* rest : {"9M->1M(34M) 2.0oops\n", "9M->1M(34M) 2.0", "9"}) {
    EXPECT_THAT(read(mixed + "[2.000s][info][gc] GC(1) Pause Young " + rest).declarations(),
                ElementsAre(HasSubstr("line 4: a line is cut short")));
  }
}

TEST_F(JdkLog, IdsThatAreAbsentAreHoles) {
  const Imported imported = read(young(4, 5) + young(5, 6) + young(9, 20));
  EXPECT_THAT(imported.declarations(),
              testing::UnorderedElementsAre(HasSubstr("begins at GC(4)"), HasSubstr("skip some")));
  EXPECT_FALSE(imported.totals.complete);
  EXPECT_EQ(imported.totals.lost, 3U);
}

TEST_F(JdkLog, AYoungPauseAroundAFullOneIsNotCountedTwice) {
  const Imported imported =
      read(start_ + young(0, 1) +
           "[2.000s][info][gc] GC(2) Pause Full (Allocation Failure) 9M->5M(9M) 30.000ms\n"
           "[2.000s][info][gc] GC(1) Pause Young (Allocation Failure) 9M->5M(9M) 31.000ms\n");
  EXPECT_EQ(totals_of(imported.rows("gc.pause"))["total_ns"], 33'000'000);
  EXPECT_THAT(imported.declarations(), IsEmpty());
}

TEST_F(JdkLog, ARotatedSetIsOrderedByContentAndLeavesOutAnEarlierRun) {
  folder_.write("gc.log.0", start_ + young(0, 1) + young(1, 2));
  folder_.write("gc.log.3", start_ + young(0, 1) + young(1, 3));
  folder_.write("gc.log.1", young(2, 4) + young(3, 5));
  const std::string current = folder_.write("gc.log", young(4, 6));
  const Imported imported(current);
  std::vector<trace::Time> seconds;
  for (const Json& pause : imported.rows("gc.pause")) {
    seconds.push_back(pause["_time"].get<trace::Time>() / 1'000'000'000 + 1);
  }
  EXPECT_THAT(seconds, ElementsAre(1, 3, 4, 5, 6));
  EXPECT_TRUE(imported.totals.complete);
  std::vector<import::File> all;
  for (const std::string& name : list_folder(folder_.path())) {
    all.push_back(import::open_file(folder_ / name));
  }
  EXPECT_EQ(import::plan(all).size(), 2U);
}

TEST_F(JdkLog, ARestartIsAnotherProcess) {
  EXPECT_EQ(read(start_ + young(0, 1) + start_ + young(0, 1)).processes.size(), 2U);
  EXPECT_EQ(read(young(0, 1) + young(1, 9) + young(0, 1)).processes.size(), 2U);
}

TEST_F(JdkLog, WhatALogCannotTellIsDeclared) {
  EXPECT_THAT(read("[0.3s] GC(0) Garbage Collection (Warmup) 18M(14%)->22M(17%)\n"
                   "[0.9s] GC(1) Garbage Collection (Warmup) 48M(38%)->22M(17%)\n")
                  .declarations(),
              testing::UnorderedElementsAre(HasSubstr("unseen gc.pause"),
                                            HasSubstr("lower_bound gc.collection")));
  EXPECT_THAT(
      read("[0.3s] GC(0) Garbage Collection (Warmup) 18M(14%)->22M(17%)\n").events("gc.allocated"),
      IsEmpty());
  EXPECT_THAT(read("GC(0) Pause Young (Normal) 9M->1M(34M) 2.000ms\n").declarations(),
              ElementsAre(HasSubstr("estimated : The log has no times")));
  EXPECT_THAT(refusal_of(folder_.write(
                  "old.log", "0.1: [GC (Allocation Failure)  9K->1K(99K), 0.003 secs]\n")),
              HasSubstr("JDK 8"));
}

TEST(JdkLogSamples, GiveTheExpectedFigures) {
  TELLTALE_REQUIRE_SAMPLES();
  const Json files = expected_figures("jdk-log")["files"];
  for (const auto& [name, expected] : files.items()) {
    SCOPED_TRACE(name);
    const std::string path = sample_path("jdk-log/" + name);
    const Imported imported(path);
    const Json pauses = imported.rows("gc.pause");
    EXPECT_EQ(totals_by(pauses,
                        [](const Json& pause) {
                          const std::string cause = pause["cause"];
                          return pause["scope"] == 0 ? cause.substr(0, cause.find(" (")) : "";
                        }),
              expected["pauses_by_name"]);
    EXPECT_EQ(totals_by(pauses, "cause")["Allocation Stall"],
              expected.value("allocation_stalls", Json()));
    EXPECT_EQ(totals_by(imported.rows("jvm.safepoint"), "operation"),
              expected.value("/safepoints/by_operation"_json_pointer, Json::object()));
    const Json cycles = totals_by(imported.rows("gc.phase"), [](const Json& phase) {
      return phase["name"].get<std::string>().ends_with(" Cycle") ? "all" : "";
    });
    EXPECT_EQ(cycles.value("/all/count"_json_pointer, 0), expected.value("concurrent_cycles", 0));
    const Json report = tool_json({"gc", "--json", path});
    EXPECT_EQ(report["collections"], expected["collections"]);
    EXPECT_EQ(last_heap_after(report), expected["heap_after_last_bytes"]);
    EXPECT_EQ(report["complete"], expected["first_gc_id"] == 0);
  }
}

}  // namespace
}  // namespace telltale::test
