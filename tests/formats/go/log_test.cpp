#include <gmock/gmock.h>

#include "formats/imported.hpp"
#include "formats/samples.hpp"

namespace telltale::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

class GoLog : public testing::Test {
 protected:
  [[nodiscard]] Imported read(std::string_view text) const {
    return Imported(folder_.write("err.txt", text));
  }
  static std::string cycle(int number, int second) {
    return fmt::format(
        "gc {} @{}.000s 3%: 0.012+38+0.007 ms clock, 0.025+0/0.12/0+0.014 ms cpu, 3->4->2 MB, 4 MB "
        "goal, 0 MB stacks, 0 MB globals, 2 P (forced)\n",
        number, second);
  }

  TempFolder folder_;
};

TEST_F(GoLog, ALineIsACollectionWithTwoPauses) {
  const Imported imported = read("gc 1 is mine\nworking " + cycle(1, 1) + cycle(2, 2));
  EXPECT_THAT(imported.events("gc.p"),
              testing::IsSupersetOf(
                  {"1000000000+12000 gc.pause scope=0 cause='sweep termination' estimated=0",
                   "1000012000+38000000 gc.phase name='concurrent mark'",
                   "1038012000+7000 gc.pause scope=0 cause='mark termination' estimated=0"}));
  EXPECT_EQ(imported.events("gc.collection")[0],
            "1000000000+38019000 gc.collection cause='forced' generation=-1 condemned=4194304 "
            "surviving=2097152 promoted=0");
  EXPECT_EQ(imported.rows("gc.allocated").back()["total"], 6 << 20);
  EXPECT_THAT(imported.warnings, ElementsAre(HasSubstr("line 1: skipped a line")));
  EXPECT_TRUE(imported.totals.complete);
}

TEST_F(GoLog, AbsentNumbersAndBrokenLinesAreHoles) {
  EXPECT_THAT(read(cycle(7, 1)).declarations(), ElementsAre(HasSubstr("begins at gc 7")));
  EXPECT_EQ(read(cycle(1, 1) + cycle(4, 2)).totals.lost, 2U);
  EXPECT_EQ(read(cycle(1, 1) + "gc 2hello\n" + cycle(2, 2).substr(4)).totals.lost, 1U);
  EXPECT_EQ(read(cycle(1, 1) + cycle(2, 2).substr(0, 90)).totals.lost, 1U);
}

TEST_F(GoLog, ProgramsThatShareALogAreToldApart) {
  const Imported in_turn = read(cycle(1, 1) + cycle(2, 5) + cycle(1, 1) + cycle(2, 2));
  EXPECT_EQ(in_turn.processes.size(), 2U);
  EXPECT_THAT(in_turn.declarations(), testing::IsEmpty());
  const Imported at_once = read(cycle(1, 1) + cycle(2, 5) + cycle(1, 1) + cycle(3, 6));
  EXPECT_EQ(at_once.processes.size(), 2U);
  EXPECT_THAT(at_once.declarations(), testing::Contains(HasSubstr("Several programs")));
}

TEST_F(GoLog, TheNameOfMmtksFormatIsExplained) {
  EXPECT_THAT(refusal_of(folder_.write("err.txt", cycle(1, 1)), "gctrace"),
              HasSubstr("'go-gctrace'"));
}

TEST(GoLogSamples, GiveTheExpectedFigures) {
  TELLTALE_REQUIRE_SAMPLES();
  for (const std::string name : {"gctrace-1.19.log", "gctrace-1.26.log"}) {
    const Json expected = expected_figures("go")["files"][name];
    const Json report = tool_json({"gc", "--json", sample_path("go/" + name)});
    EXPECT_EQ(report["collections"], expected["collections"]);
    EXPECT_EQ(report["pauses"]["count"], expected["pauses"]);
    EXPECT_EQ(report["pauses"]["total_ns"], expected["pause_total_ns"]);
    EXPECT_EQ(report["pauses"]["max_ns"], expected["pause_longest_ns"]);
    EXPECT_EQ(last_heap_after(report), expected["heap_after_last_bytes"]);
    const Imported imported(sample_path("go/" + name));
    EXPECT_EQ(totals_of(imported.rows("gc.phase"))["total_ns"],
              expected["concurrent_mark_total_ns"]);
    EXPECT_EQ(totals_by(imported.rows("gc.collection"), "cause")["forced"]["count"],
              expected["forced"]);
    EXPECT_THAT(imported.warnings, ElementsAre(HasSubstr("(15 in all)")));
  }
}

}  // namespace
}  // namespace telltale::test
