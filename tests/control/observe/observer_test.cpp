// The observer as `record` uses it: snapshots, rotation, ring mode, and what it costs a host.
#include "control/observe/observer.hpp"

#include <unistd.h>

#include <csignal>
#include <filesystem>

#include "control/observe/output/journal.hpp"
#include "control/observe/watched.hpp"
#include "telltale/writer.hpp"

namespace telltale::test {
namespace {

class Observing : public testing::Test {
 protected:
  void start(std::vector<std::string> steps) {
    steps.insert(steps.begin(), watched_host());
    steps.emplace_back("listen");
    host.emplace(steps, RunOptions{.keep_input_open = true});
    ASSERT_TRUE(host->await_output("listening"));
  }
  static void expect_sound(const std::string& path) {
    for (const trace::Fault& fault : trace::check(path)) ADD_FAILURE() << fault.what;
    const trace::Reader reader(path);
    EXPECT_THAT(reader.warnings(), testing::IsEmpty());
    EXPECT_EQ(reader.totals().lost, 0U);
  }

  TempFolder folder;
  std::optional<Child> host;
};

TEST_F(Observing, AnIdleHostIsNeverWoken) {
  start({"waits"});
  const auto schedules = [&] {
    const std::string threads = "/proc/" + std::to_string(host->pid()) + "/task/";
    std::string all;
    for (const std::string& thread : list_folder(threads)) {
      all += control::observe::read_file(threads + thread + "/schedstat");
    }
    return all;
  };
  ASSERT_TRUE(eventually([&] {
    return control::observe::read_file("/proc/" + std::to_string(host->pid()) + "/stat")
               .find(") S ") != std::string::npos;
  }));
  usleep(20'000);
  const std::string before = schedules();
  control::Observer observer({.root = host->pid()});
  usleep(1'200'000);
  observer.finish(folder / "idle.tell");
  EXPECT_EQ(schedules(), before);
  const Seen seen(folder / "idle.tell");
  EXPECT_GT(seen.thread("mutex").blocked[TELLTALE_OS_LOCK], 1100 * one_ms);
  EXPECT_LT(seen.reader.totals().events, 200U) << "and it takes little room";
}

TEST_F(Observing, ASnapshotHoldsAStallThatIsStillGoingOn) {
  start({"waits"});
  control::Observer observer({.root = host->pid()});
  usleep(100'000);
  observer.snapshot(folder / "first.tell", host->pid());
  usleep(100'000);
  observer.snapshot(folder / "second.tell");
  observer.snapshot(folder / "nobody.tell", 1);
  expect_sound(folder / "first.tell");
  const Seen first(folder / "first.tell");
  EXPECT_EQ(first.reader.processes().at(0).ending, trace::Ending::excerpt);
  EXPECT_GE(first.thread("mutex").blocked[TELLTALE_OS_LOCK], 100 * one_ms);
  EXPECT_EQ(first.thread("mutex").last.holder, host->pid());
  EXPECT_EQ(trace::Reader(folder.path()).totals().events,
            trace::Reader(folder / "second.tell").totals().events)
      << "an event that is in both counts once";
  EXPECT_FALSE(std::filesystem::exists(folder / "nobody.tell"));
}

TEST_F(Observing, ASleepThatWasStoppedGoesOnAsASleep) {
  start({"waits"});
  control::Observer observer({.root = host->pid()});
  int snapshots = 0;
  const auto comes_to = [&](telltale_os_wait kind) {
    return eventually([&] {
      const std::string path = folder / (std::to_string(++snapshots) + ".tell");
      observer.snapshot(path);
      return Seen(path).thread("sleep").last.kind == kind;
    });
  };
  ASSERT_TRUE(comes_to(TELLTALE_OS_SLEEP));
  host->kill(SIGSTOP);
  EXPECT_TRUE(comes_to(TELLTALE_OS_STOPPED));
  host->kill(SIGCONT);
  EXPECT_TRUE(comes_to(TELLTALE_OS_SLEEP));
}

TEST_F(Observing, RotatedFilesStandAloneAndJoinUp) {
  start({"waits", "churn", "1"});
  TempFolder work;
  control::Observer observer({.root = host->pid(), .file = work / "open.tell"});
  for (const char* name : {"0.tell", "1.tell"}) {
    usleep(50'000);
    observer.rotate(folder / name);
  }
  usleep(50'000);
  observer.finish(folder / "2.tell");
  EXPECT_THAT(list_folder(work.path()), testing::IsEmpty());
  for (const char* name : {"0.tell", "1.tell", "2.tell"}) {
    expect_sound(folder / name);
    EXPECT_TRUE(
        called_from(Seen(folder / name).thread("pipe").last.functions, "on_pipe", "run_waiter"));
  }
  const Seen all(folder.path());
  EXPECT_EQ(all.reader.processes().size(), 1U);
  EXPECT_TRUE(all.reader.totals().complete);
  EXPECT_GE(all.thread("pipe").blocked[TELLTALE_OS_IO], 150 * one_ms);
}

TEST_F(Observing, IsAddedToATraceThatStaysWhole) {
  start({});
  trace::Writer writer(folder / "run.tell");
  writer.emit(writer.add_stream(writer.add_process(), "main"), writer.define({"app.note"}), 5);
  writer.close();
  control::Observer observer({.root = host->pid(), .file = folder / "observed.tell"});
  EXPECT_THROW(observer.snapshot(folder / "absent/run.tell"), std::system_error);
  observer.finish(folder / "run.tell");
  expect_sound(folder / "run.tell");
  const Seen seen(folder / "run.tell");
  EXPECT_EQ(seen.reader.totals().events_by_type[seen.reader.find_types("app.note").at(0)], 1U);
  EXPECT_EQ(seen.thread("watched").last.kind, TELLTALE_OS_IO);
}

TEST_F(Observing, SlowsDownForManyBusyThreadsAndSaysSo) {
  start({"churn", "60"});
  control::Observer observer({.root = host->pid()});
  int snapshots = 0;
  EXPECT_TRUE(eventually([&] {
    if (observer.remarks().empty()) return false;
    usleep(200'000);
    const std::string path = folder / (std::to_string(++snapshots) + ".tell");
    observer.snapshot(path);
    return Seen(path).declared(trace::Lack::estimated, "os.state.wait") != nullptr;
  }));
  EXPECT_THAT(observer.remarks(), testing::ElementsAre(testing::HasSubstr("5% of a core")));
}

TEST(ObservedJournal, RingModeKeepsTheLatestWithTheirNames) {
  namespace observe = control::observe;
  constexpr std::size_t memory = std::size_t{128} << 10;
  constexpr trace::Time events = 50'000;
  observe::Journal journal("", memory, "");
  observe::Recording& recording = journal.begin(7, 7, 1);
  observe::Recording::Stream& stream = recording.add_stream(7);
  for (trace::Time time = 1; time <= events; ++time) {
    const std::uint32_t recurring = recording.symbol("read");
    const std::uint32_t unique = recording.stack({static_cast<std::uint64_t>(time)});
    recording.emit_span(stream, time, time + 1,
                        domains::os::State{.stack = unique, .call = recurring});
    if (time % 100 != 0) continue;
    journal.end(journal.begin(8, 8, time), time + 1);
    journal.flush(time + 1);
  }
  journal.end(recording, events + 1);
  const TempFolder folder;
  journal.finish(folder / "ring.tell", events + 1);
  EXPECT_LT(std::filesystem::file_size(folder / "ring.tell"), 2 * memory);

  const trace::Reader reader(folder / "ring.tell");
  EXPECT_TRUE(reader.processes().at(0).ring_mode);
  EXPECT_EQ(reader.totals().lost, 0U);
  EXPECT_GT(reader.totals().events, 1000U);
  EXPECT_EQ(reader.totals().events + reader.totals().overwritten, std::uint64_t{events});
  domains::Reader<domains::os::State>(reader).each(
      [&](const trace::Event& event, const domains::os::State& state) {
        ASSERT_EQ(reader.symbol(event.process(), state.call), "read");
        ASSERT_NE(reader.stack(event.process(), state.stack), nullptr);
        ASSERT_EQ(reader.stack(event.process(), state.stack)->frames.at(0), event.sequence() + 1);
      });
}

}  // namespace
}  // namespace telltale::test
