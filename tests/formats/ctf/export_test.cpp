// The CTF export, as babeltrace2 reads it.
#include <gmock/gmock.h>

#include <iomanip>
#include <sstream>

#include "formats/exports.hpp"

namespace telltale::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

class CtfExport : public Exports {
 protected:
  [[nodiscard]] Outcome babeltrace(std::vector<std::string> options = {}) const {
    options.insert(options.begin(), {"export", "--to", "ctf", "-o", folder_ / "ctf", trace_});
    tool_output(options);
    Outcome outcome = run({"babeltrace2", "--clock-cycles", "--no-delta", folder_ / "ctf"});
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    return outcome;
  }
};

TEST_F(CtfExport, BabeltracePrintsEverySortOfField) {
  write_every_field();
  EXPECT_EQ(
      babeltrace().out,
      R"([00000000000000001000] odd.say "hi"\x1b: { process = 0, stream = 0, vpid = 7, vtid = 8 }, )"
      R"({ struct = 255, a_b = -2, a_b_2 = 18446744073709551615, _low = -9223372036854775808, 1st = 1.5, )"
      R"(real = -0.25, flag = 1, at = 0xABC0, at_label = "nursery", mood = ( "low" : container = -1 ), )"
      R"(who = "me", how_length = 2, how = [ [0] = "inner", [1] = "outer" ], text = "a\"\e��z", )"
      R"(raw_length = 2, raw = [ [0] = 0x1, [1] = 0xFE ], list_length = 2, list = [ [0] = -4, [1] = 5 ] })"
      "\n");
}

TEST_F(CtfExport, BabeltracePrintsTheSameEventsInOrderAndTheLoss) {
  write_sample(20'000);
  const Outcome printed = babeltrace();
  EXPECT_THAT(printed.err, HasSubstr("discarded 12 events"));
  std::istringstream lines(printed.out);
  std::string line;
  const trace::Reader reader(trace_);
  for (trace::EventCursor cursor = reader.events(); const trace::Event* event = cursor.next();) {
    const std::string& type = reader.types()[event->type()].name;
    std::ostringstream start;
    start << '[' << std::setw(20) << std::setfill('0') << event->time() << "] " << type
          << ": { process = " << event->process() << ", stream = " << event->stream() << ',';
    std::ostringstream values;
    if (type == "vm.alloc") {
      values << "size = " << event->unsigned_at(1) << ", type = " << event->unsigned_at(2) << " }";
    } else if (type == "vm.task") {
      values << "{ duration = " << event->duration() << ", open = 0 }, { name = \""
             << reader.symbol(event->process(), event->unsigned_at(0)).value_or("") << "\" }";
    }
    ASSERT_TRUE(std::getline(lines, line) && line.starts_with(start.str()) &&
                line.ends_with(values.str()))
        << line;
  }
  EXPECT_FALSE(std::getline(lines, line));
}

TEST_F(CtfExport, LeavesAFolderOfOtherFilesAlone) {
  write_every_field();
  const Outcome outcome = run_tool({"export", "--to", "ctf", "-o", folder_.path(), trace_});
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.err, HasSubstr("holds other files"));
  EXPECT_THAT(list_folder(folder_.path()), ElementsAre("run.tell"));
}

TEST_F(CtfExport, ARangeKeepsTheInstantsInItAndTheSpansThatOverlapIt) {
  write_around_a_range();
  EXPECT_EQ(std::ranges::count(babeltrace({"--from", "100ns", "--until", "200ns"}).out, '\n'), 3);
  EXPECT_EQ(babeltrace({"--from", "1s"}).out, "");
}

}  // namespace
}  // namespace telltale::test
