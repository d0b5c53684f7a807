#include "model/runs.hpp"

#include <gmock/gmock.h>

#include "support/text_trace.hpp"

namespace telltale::test {
namespace {

using testing::ElementsAre;

class Runs : public testing::Test {
 protected:
  using Ids = std::vector<trace::RunId>;

  /// A file for each text, in order.
  trace::Reader open(const std::vector<std::string>& texts,
                     const trace::ReaderOptions& options = {}) {
    for (char name = 'a'; const std::string& text : texts) {
      write_trace(folder / (std::string(1, name++) + ".tell"), text);
    }
    return trace::Reader({{folder.path(), "."}}, options);
  }
  static Ids runs_of(const trace::Reader& reader) {
    Ids runs;
    for (const trace::Process& process : reader.processes()) runs.push_back(process.run);
    return runs;
  }
  static std::vector<trace::Time> times_in(const trace::Reader& reader) {
    std::vector<trace::Time> times;
    trace::EventCursor events = reader.events({}, trace::Order::stream);
    while (const trace::Event* event = events.next()) times.push_back(event->time());
    return times;
  }

  TempFolder folder;
};

TEST_F(Runs, ProcessesThatNameOneRunAreOne) {
  const trace::Reader reader = open({"process run=x", "process run=y", "process run=x", "process"});
  EXPECT_EQ(runs_of(reader), (Ids{0, 1, 0, 2}));
  EXPECT_EQ(model::run_name(reader, 0), "./a.tell and 1 more file");
  EXPECT_EQ(runs_of(trace::Reader(folder.path(), {.one_run = true})), Ids(4));
}

TEST_F(Runs, ARankThatComesAgainBeginsAnotherJob) {
  EXPECT_EQ(runs_of(open({"process rank=0 run=p wall=10", "process rank=0 run=q wall=90",
                          "process rank=1 run=r wall=11", "process rank=1 run=s wall=89"})),
            (Ids{0, 1, 0, 1}));
}

TEST_F(Runs, EachMayHaveItsOwnAxisAndBeReadAlone) {
  const trace::Reader reader =
      open({"process wall=1s \n end 5", "process wall=9s \n end 7"}, {.axis_per_run = true});
  EXPECT_THAT(times_in(reader), ElementsAre(5, 7));
  EXPECT_THAT(times_in(reader.only(1)), ElementsAre(7));
  EXPECT_THAT(times_in(trace::Reader(folder.path())), ElementsAre(5, 8'000'000'007));
}

TEST_F(Runs, StayApartInACopy) {
  trace::copy(open({"process wall=1s \n end 5 \n process wall=2s", "process wall=9s \n end 7"}),
              folder / "copy");
  const trace::Reader copy(folder / "copy");
  EXPECT_EQ(runs_of(copy), (Ids{0, 0, 1}));
  EXPECT_THAT(times_in(copy.only(1)), ElementsAre(7));
}

TEST_F(Runs, ATimeNamespaceDoesNotMoveAProcess) {
  EXPECT_THAT(
      times_in(open({"process run=x boot=b wall=1s monotonic=100 \n end 150",
                     "process run=x boot=b wall=1s monotonic=9120 clock.offset=9000 \n end 9150"})),
      ElementsAre(50, 50));
}

}  // namespace
}  // namespace telltale::test
