#include <gmock/gmock.h>

#include "formats/go/trace_maker.hpp"
#include "formats/imported.hpp"
#include "formats/samples.hpp"

namespace telltale::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

class GoTrace : public testing::Test {
 protected:
  using Record = GoTraceMaker::Record;
  static constexpr std::uint64_t stack = GoTraceMaker::stack;

  /// Goroutine 1 is running on thread 7.
  GoTrace() { made_.add(7, 0, Record::status, {1, 7, 2}); }
  [[nodiscard]] Imported read(std::string_view bytes) const {
    return Imported(folder_.write("trace.out", bytes));
  }
  Imported read() { return read(made_.end_generation(1).bytes()); }

  GoTraceMaker made_;
  TempFolder folder_;
};

TEST_F(GoTrace, ARegionFollowsItsGoroutineAcrossThreadsAndHoldsItsWaits) {
  const std::uint64_t name = made_.string("request");
  made_.add(7, 5, Record::task_begin, {3, 0, made_.string("job"), 0})
      .add(7, 10, Record::region_begin, {3, name, stack})
      .add(7, 20, Record::block, {made_.string("chan receive"), stack})
      .add(8, 50, Record::unblock, {1, 1, 0})
      .add(8, 60, Record::start, {1, 2})
      .add(8, 70, Record::call_begin, {1, 0})
      .add(8, 75, Record::call_end)
      .add(8, 90, Record::region_end, {3, name, stack});
  const Imported imported = read();
  const Json region = imported.rows("go.region").at(0);
  EXPECT_EQ(region["_time"], 10);
  EXPECT_EQ(region["_duration"], 80);
  EXPECT_EQ(region["_stream"], "G1 main.main");
  EXPECT_EQ(region["stack"], Json::array({"main.inner", "main.main"}));
  EXPECT_THAT(imported.events("os.state"),
              ElementsAre(HasSubstr("0+20 os.state running=20 "),
                          HasSubstr("20+30 os.state running=0 run_queue=0 throttled=0 wait=3 "
                                    "stack=1 call='chan receive'"),
                          HasSubstr("50+10 os.state running=0 run_queue=10 "),
                          HasSubstr("60+10 os.state running=10 "),
                          HasSubstr("70+5 os.state running=0 run_queue=0 throttled=0 wait=11 "),
                          HasSubstr("75+15 os.state running=15 ")));
  EXPECT_THAT(imported.events("go.task"), ElementsAre(HasSubstr("5+85? go.task name='job'")));
  EXPECT_TRUE(imported.totals.complete);
}

TEST_F(GoTrace, AStartThatTiesWithAnotherThreadsStopLeavesItRunning) {
  made_.add(2, 10, Record::start, {1, 1})
      .add(7, 10, Record::stop, {0, 0})
      .add(2, 90, Record::destroy);
  EXPECT_THAT(read().events("os.state"),
              ElementsAre(HasSubstr("running=10 "), HasSubstr("running=80 ")));
}

TEST_F(GoTrace, OnlyTheCollectorsStopsAndAssistsArePausesEvenAcrossGenerations) {
  made_.add(7, 1, Record::stop_world, {made_.string("read mem stats"), 0})
      .add(7, 3, Record::start_world)
      .add(7, 4, Record::heap_alloc, {900})
      .add(7, 5, Record::gc_begin, {1, 0})
      .add(7, 20, Record::assist_begin, {stack})
      .end_generation(1);
  made_.add(7, 0, Record::status, {1, 7, 2})
      .add(7, 1, Record::gc_active, {1})
      .add(7, 2, Record::assist_active, {1})
      .add(7, 10, Record::assist_end)
      .add(7, 20, Record::stop_world, {made_.string("GC mark termination"), 0})
      .add(7, 22, Record::heap_alloc, {300})
      .add(7, 23, Record::gc_end, {2})
      .add(7, 25, Record::start_world);
  const Imported imported = read(made_.end_generation(2, 100).bytes());
  EXPECT_THAT(imported.events("gc.pause"),
              ElementsAre("20+90 gc.pause scope=1 cause='GC mark assist' estimated=0",
                          "120+5 gc.pause scope=0 cause='GC mark termination' estimated=0"));
  EXPECT_THAT(imported.events("go.stop"), ElementsAre(HasSubstr("1+2 go.stop reason='read mem")));
  EXPECT_THAT(imported.events("gc.collection"),
              ElementsAre(HasSubstr("5+118 gc.collection cause='' generation=-1 condemned=900 "
                                    "surviving=300")));
  EXPECT_EQ(imported.events("gc.caller").size(), 1U);
}

TEST_F(GoTrace, CutsGapsAndUnknownRecordsMakeItIncomplete) {
  const std::size_t first = made_.end_generation(1).bytes().size();
  GoTraceMaker skipping = made_;
  EXPECT_THAT(read(skipping.add(7, 0, Record::status, {1, 7, 2}).end_generation(3, 99).bytes())
                  .declarations(),
              ElementsAre(HasSubstr("generations are missing")));
  const std::string bytes = made_.add(7, 1, Record{99}).end_generation(2, 99).bytes();
  EXPECT_THAT(read(bytes).warnings, ElementsAre(HasSubstr("unknown kind 99")));
  for (std::size_t size = first + 1; size < bytes.size(); size += 9) {
    EXPECT_FALSE(read(bytes.substr(0, size)).totals.complete) << size;
  }
}

TEST_F(GoTrace, OtherVersionsAreRefusedByName) {
  for (const std::string version : {"1.19", "1.30"}) {
    EXPECT_THAT(
        refusal_of(folder_.write("old.out", "go " + version + " trace" + std::string(9, '\0'))),
        HasSubstr("Go " + version + " are not supported"));
  }
}

TEST(GoTraceSamples, GiveTheExpectedFigures) {
  TELLTALE_REQUIRE_SAMPLES();
  for (const std::string version : {"22", "23", "25", "26"}) {
    const std::string name = "trace-1." + version + ".trace";
    SCOPED_TRACE(name);
    const Json expected = expected_figures("go")["files"][name];
    const Json counts = counts_in(whole_summary(sample_path("go/" + name)), "go.");
    for (const auto& [type, count] : counts.items()) {
      if (std::isupper(type[0]) == 0) continue;
      EXPECT_EQ(count, expected["wire_events"][type]) << type;
    }
    // Go's own reader moves events that tie a nanosecond apart.
    const auto expect_near = [](const Json& found, const Json& wanted) {
      ASSERT_EQ(found["count"], wanted["count"]);
      EXPECT_NEAR(found["total_ns"], wanted["total_ns"], 3 * wanted["count"].get<double>());
      EXPECT_NEAR(found["longest_ns"], wanted["longest_ns"], 3);
    };
    const Imported imported(sample_path("go/" + name));
    const Json& ranges = expected["ranges"];
    const Json pauses = totals_by(imported.rows("gc.pause"), "cause");
    expect_near(pauses["GC mark assist"], ranges["GC mark assist"]);
    for (const std::string cause : {"GC mark termination", "GC sweep termination"}) {
      expect_near(pauses[cause], ranges["stop-the-world (" + cause + ")"]);
    }
    EXPECT_EQ(pauses.size(), 3U);
    expect_near(totals_of(imported.rows("gc.collection")), ranges["GC concurrent mark phase"]);
    expect_near(totals_of(imported.rows("go.sweep")), ranges["GC incremental sweep"]);
    expect_near(totals_of(imported.rows("go.region")), expected["regions"]["churn"]);
    expect_near(totals_of(imported.rows("go.task")), expected["tasks"]["job"]);
    EXPECT_EQ(last_heap_after(tool_json({"gc", "--json", sample_path("go/" + name)})),
              expected["heap_after_last_bytes"]);
  }
}

}  // namespace
}  // namespace telltale::test
