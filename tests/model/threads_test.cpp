#include "model/threads.hpp"

#include <gmock/gmock.h>

#include "model/coverage.hpp"
#include "support/text_trace.hpp"

namespace telltale::test {
namespace {

using testing::ElementsAre;

std::vector<std::string> thread_labels(const model::Threads& threads) {
  std::vector<std::string> labels;
  for (const model::Thread& thread : threads.all()) labels.push_back(thread.label);
  return labels;
}

TEST(Threads, NamesakesAreToldApartAndATidMayBeUsedAgain) {
  TextTrace text(R"(
    stream worker tid=7
    0 app.tick
    stream worker tid=8
    0 app.tick
    stream destructor tid=8
    1us app.tick
    stream later tid=7
    5s app.tick
  )");
  const trace::Reader reader = text.read();
  const model::Threads threads(reader);
  EXPECT_THAT(thread_labels(threads), ElementsAre("worker (stream 0)", "later", "worker (tid 8)"));
  EXPECT_EQ(threads.of(1), threads.of(2));
  EXPECT_EQ(threads.find(0, 7, 1'000'000), threads.of(0));
  EXPECT_EQ(threads.find(0, 7, 6'000'000'000), threads.of(3));
  EXPECT_EQ(threads.find(0, 9, 0), std::nullopt);
}

constexpr const char* watched_run = R"(
  process observed=1 run=x boot=b pid=7 wall=1s monotonic=1000
  stream python3 tid=7
  1000 os.state 900 running=900 stack=read;main
  declare unseen os.sample "perf is forbidden"
  process observed=1 run=x boot=b pid=6 wall=1s monotonic=1000 command=sh
  1000 os.memory anonymous=1M
  process run=x boot=b pid=7 wall=1s monotonic=1100 command=python3
  stream main tid=7
  1500 gc.pause 100
)";

void expect_watcher_is_part_of_its_process(const trace::Reader& reader) {
  ASSERT_EQ(reader.processes().size(), 2);
  EXPECT_EQ(reader.runs().size(), 1);
  const trace::Process& python = reader.processes()[0];
  EXPECT_EQ(std::tuple(python.command, python.start, python.end), std::tuple("python3", 100, 600));
  EXPECT_EQ(reader.totals().end, 900);
  EXPECT_EQ(reader.processes()[1].command, "sh");
  EXPECT_TRUE(model::Coverage(reader).of(0).about({"os"}).has(trace::Lack::unseen));
  EXPECT_TRUE(model::Coverage(reader).of(0).about({"gc"}).exact());

  const model::Threads threads(reader);
  EXPECT_EQ(threads[0].label, "main");
  EXPECT_EQ(threads[0].streams.size(), 2);
  trace::EventCursor states = reader.events({.types = reader.find_types("os.state")});
  const trace::Event* state = states.next();
  ASSERT_NE(state, nullptr);
  EXPECT_TRUE(reader.streams()[state->stream()].observed);
  const std::size_t field = reader.types()[state->type()].find_field("stack").value();
  const trace::Stack* stack = reader.stack(state->process(), state->unsigned_at(field));
  ASSERT_NE(stack, nullptr);
  EXPECT_EQ(reader.symbol(0, stack->frames.at(0)), "read");
}

TEST(Threads, AWatchersRecordingIsPartOfTheProcessThatItWatched) {
  TextTrace text(watched_run);
  expect_watcher_is_part_of_its_process(text.read());
  expect_watcher_is_part_of_its_process(text.read().only(0));
  const TempFolder folder;
  trace::copy(text.read(), folder / "copy");
  expect_watcher_is_part_of_its_process(trace::Reader(folder / "copy"));
}

TEST(Threads, AWatcherOfAnotherRunIsAStranger) {
  TextTrace text("process observed=1 run=x boot=b pid=7 \n process run=y boot=b pid=7");
  EXPECT_EQ(text.read().processes().size(), 2);
}

}  // namespace
}  // namespace telltale::test
