#include "model/coverage.hpp"

#include <gmock/gmock.h>

#include "model/census.hpp"
#include "support/text_trace.hpp"

namespace telltale::test {
namespace {

using model::Coverage;
using testing::ElementsAre;
using testing::HasSubstr;
using trace::Lack;

std::vector<std::string> kinds_unseen(const Coverage& coverage) {
  std::vector<std::string> kinds;
  for (const model::Unseen& each : coverage.unseen()) kinds.push_back(each.kind);
  return kinds;
}

TEST(Coverage, AWholeTraceIsExactButVouchesOnlyForWhatItRecorded) {
  TextTrace text("0 gc.pause 10 \n end 100");
  const trace::Reader reader = text.read();
  const Coverage coverage(reader);
  EXPECT_TRUE(coverage.exact());
  EXPECT_THAT(coverage.whole().parts(), ElementsAre(Period{0, 100}));
  EXPECT_TRUE(coverage.about({"gc"}).recorded());
  EXPECT_FALSE(coverage.about({"heap"}).recorded());
}

TEST(Coverage, ALossBearsOnItsProcessStreamAndPeriod) {
  TextTrace text(R"(
    stream lossy
    0 app.tick
    10 app.tick
    lost 5
    40 app.tick
    stream sound
    end 100
    process
    end 100
  )");
  const trace::Reader reader = text.read();
  const Coverage coverage(reader);
  EXPECT_FALSE(coverage.complete());
  EXPECT_EQ(coverage.lost(), 5);
  EXPECT_THAT(coverage.of(0).whole().parts(), ElementsAre(Period{0, 10}, Period{40, 100}));
  EXPECT_TRUE(coverage.of(1).complete());
  EXPECT_FALSE(coverage.of_stream(0).complete());
  EXPECT_TRUE(coverage.of_stream(1).complete());
  EXPECT_TRUE(coverage.during({41, 100}).complete());
  EXPECT_THAT(coverage.sentences(), ElementsAre(HasSubstr("5 events were lost")));
}

TEST(Coverage, ASpanThatBeganBeforeAHoleDoesNotHideIt) {
  TextTrace text("10 app.tick \n lost 5 \n 80 app.tick \n 0 app.main 100");
  const trace::Reader reader = text.read();
  EXPECT_THAT(Coverage(reader).periods(Lack::skipped).parts(), ElementsAre(Period{10, 80}));
}

TEST(Coverage, ADeclarationBearsOnItsSubjectAndWhatContainsIt) {
  TextTrace text(R"(
    0 heap.alloc size=8
    declare sampled heap.alloc.stack "1 stack in 64 was kept" advice="Keep them all"
  )");
  const trace::Reader reader = text.read();
  const Coverage coverage(reader);
  EXPECT_TRUE(coverage.complete());
  EXPECT_TRUE(coverage.about({"heap"}).has(Lack::sampled));
  EXPECT_TRUE(coverage.about({"heap.free", "heap.allocated", "gc"}).exact());
  EXPECT_THAT(coverage.sentences(), ElementsAre("1 stack in 64 was kept. Keep them all."));
}

TEST(Coverage, SkippedRecordsAreLostButDoNotEmptyADenominator) {
  TextTrace text(
      "0 app.tick \n end 100 \n declare skipped \"\" \"3 lines were not understood\" events=3");
  const trace::Reader reader = text.read();
  EXPECT_EQ(std::pair(reader.totals().lost, reader.totals().complete), std::pair(3UL, false));
  const Coverage coverage(reader);
  EXPECT_EQ(coverage.lost(), 3);
  EXPECT_FALSE(coverage.during({50, 60}).complete());
  EXPECT_EQ(coverage.whole().total(), 100);
  EXPECT_THAT(kinds_unseen(coverage), ElementsAre("skipped"));
}

TEST(Coverage, AProcessThatWasNotReachedMakesATraceIncomplete) {
  TextTrace text("process coverage.unreached.:77=\"Process 77 is linked statically\" \n end 9");
  const trace::Reader reader = text.read();
  EXPECT_FALSE(reader.totals().complete);
  EXPECT_FALSE(Coverage(reader).about({"gc"}).complete());
  EXPECT_THAT(reader.warnings(), ElementsAre(HasSubstr("Process 77")));
}

TEST(Coverage, ACutVouchesOnlyForItsWindowAndKeepsThePlacesOfItsHoles) {
  TextTrace text(R"(
    process wall=1 monotonic=1000
    1010 app.tick
    1050 app.tick
    lost 2
    1060 app.tick
    1020 app.main 70
    end 1100
  )");
  const TempFolder folder;
  trace::copy(text.read(), folder / "cut", {.from = 40, .to = 80});
  const trace::Reader cut(folder / "cut");
  const Coverage coverage(cut);
  EXPECT_THAT(kinds_unseen(coverage), ElementsAre("dropped", "before_start", "after_end"));
  EXPECT_THAT(coverage.whole().parts(), ElementsAre(Period{40, 50}, Period{60, 80}));
  EXPECT_TRUE(coverage.during({61, 80}).complete());
  EXPECT_FALSE(coverage.during({all_time.from, 45}).complete());
}

TEST(Coverage, AnExcerptThatOnlyEndsEarlyIsCompleteUntilThen) {
  TextTrace text("process wall=1 monotonic=1000 \n 1010 app.tick \n end 1100");
  const TempFolder folder;
  trace::copy(text.read(), folder / "cut", {.to = 80});
  const trace::Reader cut(folder / "cut");
  EXPECT_TRUE(Coverage(cut).complete());
  EXPECT_FALSE(Coverage(cut).exact());
  EXPECT_FALSE(Coverage(cut).during({0, 90}).complete());
}

TEST(Coverage, GoesStaleWhenAScanMeetsDamage) {
  TextTrace text("0 app.tick \n 10 app.tick");
  const trace::Reader reader = text.read();
  const Coverage before(reader);
  write_file(text.path(), "");
  EXPECT_FALSE(before.stale());
  EXPECT_EQ(reader.events().next(), nullptr);
  EXPECT_TRUE(before.stale());
  EXPECT_EQ(Coverage(reader).lost(), 2);
  const trace::Stream stream = model::streams_as_read(reader).at(0);
  EXPECT_EQ(std::pair(stream.events, stream.lost), std::pair(0UL, 2UL));
}

TEST(Coverage, DamageInOneFileLeavesAnotherRunComplete) {
  const TempFolder folder;
  write_trace(folder / "a.tell", "end 100");
  const std::string bytes = read_file(write_trace(folder / "b.tell", "end 100"));
  folder.write("b.tell", bytes + "garbage");
  const trace::Reader reader(folder.path());
  EXPECT_TRUE(Coverage(reader).of_run(0).complete());
  EXPECT_FALSE(Coverage(reader).of_run(1).complete());
}

}  // namespace
}  // namespace telltale::test
