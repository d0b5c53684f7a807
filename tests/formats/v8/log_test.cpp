#include <gmock/gmock.h>

#include "formats/imported.hpp"
#include "formats/samples.hpp"

namespace telltale::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

class V8Log : public testing::Test {
 protected:
  [[nodiscard]] Imported read(std::string_view text) const {
    return Imported(folder_.write("out.txt", text));
  }
  static std::string scavenge(const char* isolate, int time) {
    return fmt::format(
        "[7:{}] {:8} ms: Scavenge 4.0 (5.0) -> 1.5 (6.0) MB, 2.25 / 0.00 ms  (average mu = 1.000, "
        "current mu = 1.000) allocation failure; \n",
        isolate, time);
  }

  TempFolder folder_;
};

TEST_F(V8Log, ALineIsAPauseThatEndsAtItsTime) {
  const Imported imported =
      read("hello\nprogress..." + scavenge("0x1", 10) +
           "[7:0x1] 90 ms: Mark-Compact (reduce) 8.0 (9.0) -> 2.0 (9.0) MB, pooled: 4 MB, 11.00 / "
           "0.25 ms  (+ 6.8 ms in 138 steps since start of marking, biggest step 0.5 ms) (average "
           "mu = 0.9, current mu = 0.9) last resort; GC in old space requested\n");
  EXPECT_THAT(imported.events("gc.collection"),
              ElementsAre("7750000+2250000 gc.collection cause='Scavenge (allocation failure)' "
                          "generation=0 condemned=0 surviving=0 promoted=0",
                          "79000000+11000000 gc.collection cause='Mark-Compact (reduce) (last "
                          "resort)' generation=-1 condemned=8388608 surviving=2097152 promoted=0"));
  EXPECT_EQ(imported.rows("gc.allocated").back()["total"], 10.5 * (1 << 20));
  EXPECT_THAT(imported.declarations(), ElementsAre(HasSubstr("lower_bound gc.pause")));
  EXPECT_THAT(imported.warnings, ElementsAre(HasSubstr("line 1: skipped a line")));
}

TEST_F(V8Log, NamesAndValuesGivePhasesAndYields) {
  const Imported imported = read(
      "[7:0x1:0] 20 ms: pause=2.0 gc=s scavenge=1.50 scavenge.roots=0.08 start_object_size=900 "
      "end_object_size=300 promoted=50 new_space_survived=100\n");
  EXPECT_THAT(imported.events("gc.phase"),
              ElementsAre("18000000+1500000 gc.phase name='scavenge'"));
  EXPECT_THAT(imported.events("gc.collection"),
              ElementsAre(HasSubstr("condemned=750 surviving=150 promoted=50")));
}

TEST_F(V8Log, EachIsolateIsAProcessEvenAtAnAddressUsedBefore) {
  EXPECT_EQ(
      read(scavenge("0x1", 10) + scavenge("0x2", 50) + scavenge("0x1", 99) + scavenge("0x2", 20))
          .processes.size(),
      3U);
}

TEST_F(V8Log, TheLinesRepeatedInACrashAreNotCountedTwice) {
  const std::string crash =
      "<--- Last few GCs --->\n\n" + scavenge("0x1", 10) + scavenge("0x1", 30);
  EXPECT_EQ(read(scavenge("0x1", 10) + scavenge("0x1", 30) + crash).events("gc.pause").size(), 2U);
  EXPECT_THAT(read(crash).declarations(), ElementsAre(HasSubstr("begins after")));
}

TEST_F(V8Log, ALineFromATerminalOrAWebPageReadsTheSame) {
  std::string pasted = "\x1b[1;36mweb |\x1b[0m ";
  for (const char letter : scavenge("0x1", 10)) {
    pasted += letter == ' ' ? "\xc2\xa0" : std::string(1, letter);
  }
  EXPECT_EQ(read(pasted).events(), read(scavenge("0x1", 10)).events());
}

TEST_F(V8Log, ALineThatIsCutIsAHole) {
  EXPECT_EQ(read(scavenge("0x1", 10) + scavenge("0x1", 30).substr(9)).totals.lost, 1U);
  const Imported imported = read(scavenge("0x1", 10) + scavenge("0x1", 30).substr(0, 59));
  EXPECT_EQ(imported.events("gc.pause").size(), 1U);
  EXPECT_EQ(imported.totals.lost, 1U);
  EXPECT_FALSE(imported.totals.complete);
}

TEST(V8LogSamples, GiveTheExpectedFigures) {
  TELLTALE_REQUIRE_SAMPLES();
  const Json files = expected_figures("v8-log")["files"];
  for (const auto& [name, file] : files.items()) {
    SCOPED_TRACE(name);
    const Imported imported(sample_path("v8-log/" + name));
    const Json report = tool_json({"gc", "--json", sample_path("v8-log/" + name)});
    ASSERT_EQ(imported.processes.size(), file["isolates"].size());
    for (std::size_t process = 0; const Json& expected : file["isolates"]) {
      const Json pauses = totals_by(imported.rows("gc.pause"), [&](const Json& pause) {
        return pause["_process"] == process ? "own" : "";
      })["own"];
      EXPECT_EQ(pauses["count"], expected["pauses"]);
      EXPECT_EQ(pauses["total_ns"], expected["pause_total_ns"]);
      EXPECT_EQ(pauses["longest_ns"], expected["pause_longest_ns"]);
      EXPECT_EQ(imported.processes[process].end / 1'000'000, expected["last_line_ms"]);
      EXPECT_EQ(last_heap_after(report, process++), expected["heap_after_last_bytes"]);
    }
    EXPECT_EQ(imported.warnings.empty(), file["other_lines"] == 0);
    for (const std::string& warning : imported.warnings) {
      EXPECT_THAT(warning, HasSubstr(fmt::format("({} in all)", file["other_lines"].dump())));
    }
  }
}

}  // namespace
}  // namespace telltale::test
