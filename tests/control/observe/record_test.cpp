// `record` on real programs, with no privilege. Each cause lasts hundreds of milliseconds, and is
// checked against the host's own accounts or only from below, so a busy machine changes nothing.
#include <sys/stat.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>
#include <fstream>

#include "control/observe/kernel/quota.hpp"
#include "control/observe/watched.hpp"

namespace telltale::test {
namespace {

using testing::Contains;
using testing::HasSubstr;
using testing::Not;

class Watching : public testing::Test {
 protected:
  using Words = std::vector<std::string>;

  [[nodiscard]] Words recorder(const Words& rest, const char* limit = "plain") const {
    Words command{watched_host("confine"), limit, tool_path(), "record", "-o", trace};
    command.insert(command.end(), rest.begin(), rest.end());
    return command;
  }
  Outcome record(const Words& rest, const char* limit = "plain") {
    Outcome outcome = run(recorder(rest, limit), options);
    EXPECT_EQ(outcome.status, 0) << outcome;
    EXPECT_EQ(run_tool({"check", trace}).status, 0);
    return outcome;
  }
  [[nodiscard]] RunOptions with_open_input() const {
    RunOptions result = options;
    result.keep_input_open = true;
    return result;
  }
  /// Until `record` has its thread for looking.
  static bool await_observer(const Child& recording) {
    const std::string threads = "/proc/" + std::to_string(recording.pid()) + "/task/";
    return eventually([&] {
      return std::ranges::any_of(list_folder(threads), [&](const std::string& thread) {
        return control::observe::read_file(threads + thread + "/comm") == "observer\n";
      });
    });
  }

  TempFolder folder;
  TempFolder rings;
  std::string trace = folder / "run.tell";
  RunOptions options{.environment = {{"TELLTALE_RING_DIR", rings.path()},
                                     {"WATCHED_SECRET", "swordfish-for-no-trace"}}};
};

class WatchingWaits : public Watching,
                      public testing::WithParamInterface<std::pair<const char*, const char*>> {};

TEST_P(WatchingWaits, NamesEachWithItsFunctionAndHolder) {
  const auto [host, limit] = GetParam();
  record({watched_host(host), "waits", "nap"}, limit);
  const Seen seen(trace);
  const std::int64_t main = seen.reader.processes().at(0).pid;
  // A lock that keeps no owner is known only by the library that it is in.
  const bool is_static = std::string_view(host) == "watched_static";
  const auto ownerless = is_static ? TELLTALE_OS_CONDITION : TELLTALE_OS_LOCK;
  const std::tuple<std::string, telltale_os_wait, std::int64_t> expected[] = {
      {"mutex", TELLTALE_OS_LOCK, main},
      {"pi_mutex", TELLTALE_OS_LOCK, main},
      {"robust", TELLTALE_OS_LOCK, main},
      {"read_lock", TELLTALE_OS_LOCK, main},
      {"write_lock", TELLTALE_OS_LOCK, main},
      {"readers", ownerless, 0},
      {"stdio", ownerless, 0},
      {"file_lock", TELLTALE_OS_LOCK, 0},
      {"condition", TELLTALE_OS_CONDITION, 0},
      {"semaphore", TELLTALE_OS_CONDITION, 0},
      {"pipe", TELLTALE_OS_IO, 0},
      {"poll", TELLTALE_OS_POLL, 0},
      {"empty_poll", TELLTALE_OS_SLEEP, 0},
      {"sleep", TELLTALE_OS_SLEEP, 0},
      {"signal", TELLTALE_OS_SIGNAL, 0},
      {"handler", TELLTALE_OS_SLEEP, 0}};
  for (const auto& [name, kind, holder] : expected) {
    const SeenWait wait = seen.thread(name).last;
    SCOPED_TRACE(name + ": " + testing::PrintToString(wait.functions));
    EXPECT_EQ(wait.kind, kind);
    EXPECT_EQ(wait.holder, holder);
    EXPECT_TRUE(called_from(wait.functions, "on_" + name, "run_waiter"));
    EXPECT_THAT(wait.functions, Not(Contains("litter")));
  }
  EXPECT_EQ(seen.thread("pipe").last.call, "read");
  EXPECT_EQ(seen.thread("pipe").last.file, "pipe");
  EXPECT_THAT(seen.thread("file_lock").last.file, HasSubstr("ledger"));
  EXPECT_TRUE(called_from(seen.main_thread().longest.functions, "nap", "main"));
  EXPECT_THAT(read_file(trace), Not(HasSubstr("swordfish")));
}

INSTANTIATE_TEST_SUITE_P(Builds, WatchingWaits,
                         testing::Values(std::pair("watched", "plain"),
                                         std::pair("watched", "no-perf"),
                                         std::pair("watched_static", "plain"),
                                         std::pair("watched_debug_frame", "plain")));

TEST_F(Watching, RunningTimeAndFaultsAgreeWithTheHostsOwn) {
  const Json own = Json::parse(record({watched_host(), "burn", "touch", "usage", "nap"}).out);
  const SeenThread main = Seen(trace).main_thread();
  EXPECT_GE(main.running, own["running"].get<trace::Time>() - 5 * one_ms);
  EXPECT_LE(main.running, own["running"].get<trace::Time>() + 50 * one_ms);
  EXPECT_NEAR(static_cast<double>(main.faults), own["faults"].get<double>(), 50);
}

TEST_F(Watching, SamplesRunningThreadsOrSaysWhyNot) {
  record({watched_host(), "burn", "burn", "touch", "nap"});
  const Seen seen(trace);
  SeenThread main = seen.main_thread();
  if (const trace::Declaration* unseen = seen.declared(trace::Lack::unseen, "os.sample")) {
    EXPECT_TRUE(main.sampled.empty());
    GTEST_SKIP() << unseen->reason;
  }
  EXPECT_GT(main.sampled["burn"], 100U * one_ms);
  EXPECT_GE(main.sampled["main"], main.sampled["burn"]);
  EXPECT_GT(main.faulted["touch"], 2000U);
  EXPECT_LT(main.faulted["touch"], 20'000U);
  const Json rows = query(trace,
                          "SELECT function, stack FROM samples WHERE kind = 'running' "
                          "GROUP BY ALL ORDER BY sum(weight) DESC LIMIT 1");
  EXPECT_EQ(rows.at(0)["function"], "burn");
  EXPECT_THAT(rows.at(0)["stack"].get<std::string>(), testing::EndsWith(";main;burn"));
}

TEST_F(Watching, WithPerfForbiddenSaysSoAndStillTimesThreads) {
  record({watched_host(), "burn", "nap"}, "no-perf");
  const Seen seen(trace);
  const trace::Declaration* unseen = seen.declared(trace::Lack::unseen, "os.sample");
  ASSERT_NE(unseen, nullptr);
  EXPECT_THAT(unseen->reason, HasSubstr("perf_event_open"));
  EXPECT_THAT(unseen->advice, HasSubstr("seccomp"));
  EXPECT_TRUE(seen.main_thread().sampled.empty());
  EXPECT_GT(seen.main_thread().running, 290 * one_ms);
}

TEST_F(Watching, AThreadWithNoProcessorIsQueuedAndNotBlocked) {
  record({watched_host(), "crowd", "burn"});
  const SeenThread main = Seen(trace).main_thread();
  EXPECT_GT(main.run_queue, main.running);
  trace::Time blocked = 0;
  for (const auto& [kind, time] : main.blocked) blocked += time;
  EXPECT_LT(blocked, main.run_queue / 4);
}

TEST_F(Watching, ABriefWakingIsSeenBesideBusyThreads) {
  record({watched_host(), "waits", "churn", "2", "doze", "nap", "nap"});
  SeenThread dozer = Seen(trace).thread("dozer");
  EXPECT_GT(dozer.blocked[TELLTALE_OS_SLEEP], 200 * one_ms);
  EXPECT_GT(dozer.blocked[TELLTALE_OS_SIGNAL], 100 * one_ms);
  EXPECT_THAT(dozer.last.functions, Contains("dozed"));
}

TEST_F(Watching, AQuotaShowsAsThrottling) {
  const std::vector<std::string> groups =
      control::observe::cgroup_folders(control::observe::read_file("/proc/self/cgroup"),
                                       control::observe::read_file("/proc/self/mountinfo"));
  if (groups.empty()) GTEST_SKIP() << "there is no cgroup";
  const std::string group = groups.front() + "/telltale-test-" + std::to_string(getpid());
  if (mkdir(group.c_str(), 0755) != 0) GTEST_SKIP() << "cannot make " << group;
  const bool limited = (std::ofstream(group + "/cpu.cfs_quota_us") << "10000" << std::flush) ||
                       (std::ofstream(group + "/cpu.max") << "10000" << std::flush);
  if (limited) {
    record({"sh", "-c", R"(echo $$ > "$0/cgroup.procs" && exec "$1" burn)", group, watched_host()});
  }
  rmdir(group.c_str());
  if (!limited) GTEST_SKIP() << "cannot give " << group << " a quota";
  const SeenThread thread = Seen(trace).thread("watched");
  EXPECT_GT(thread.throttled, 2 * thread.running);
}

TEST_F(Watching, AStopIsNoSleep) {
  Child host({watched_host("confine"), "plain", watched_host(), "listen"}, with_open_input());
  ASSERT_TRUE(host.await_output("listening"));
  Child recording(recorder({"--pid", std::to_string(host.pid())}), options);
  ASSERT_TRUE(await_observer(recording));
  host.kill(SIGSTOP);
  ASSERT_TRUE(eventually([&] {
    return control::observe::read_file("/proc/" + std::to_string(host.pid()) + "/stat")
               .find(") T ") != std::string::npos;
  }));
  usleep(100'000);
  recording.kill(SIGINT);
  EXPECT_EQ(recording.wait().status, 0);
  const SeenWait wait = Seen(trace).main_thread().last;
  EXPECT_EQ(wait.kind, TELLTALE_OS_STOPPED);
  EXPECT_THAT(wait.functions, Contains("listen_to_input"));
  EXPECT_EQ(list_folder(folder.path()), Words{"run.tell"});
}

TEST_F(Watching, ARunningProcessIsWatchedUntilItEnds) {
  Child host({watched_host("confine"), "plain", watched_host(), "burn", "waits", "listen", "nap"},
             with_open_input());
  ASSERT_TRUE(host.await_output("listening"));
  Child recording(recorder({"--mode", "ring", "--pid", std::to_string(host.pid())}), options);
  ASSERT_TRUE(await_observer(recording));
  EXPECT_EQ(host.wait().status, 0);
  EXPECT_EQ(recording.wait().status, 0);
  const Seen seen(trace);
  EXPECT_EQ(seen.thread("mutex").longest.holder, seen.reader.processes().at(0).pid);
  EXPECT_LT(seen.main_thread().running, 100 * one_ms) << "what came before is not counted";
  EXPECT_THAT(seen.reader.processes().at(0).command, testing::EndsWith("burn waits listen nap"));
}

TEST_F(Watching, APidThatCannotBeWatchedIsRefusedAndCostsNoTrace) {
  write_file(trace, "earlier");
  const Outcome absent = run(recorder({"--pid", "2147483647"}), options);
  EXPECT_EQ(absent.status, 1);
  EXPECT_THAT(absent.err, HasSubstr("no process 2147483647"));
  EXPECT_EQ(run(recorder({"--pid", "1", "true"}), options).status, 2);
  EXPECT_EQ(list_folder(folder.path()), Words{"run.tell"});
  EXPECT_EQ(read_file(trace), "earlier");
}

TEST_F(Watching, AProcessThatMayNotBeReadIsStillTimed) {
  record({watched_host(), "hide", "burn", "nap"});
  const Seen seen(trace);
  EXPECT_NE(seen.declared(trace::Lack::unseen, "os.state.stack"), nullptr);
  EXPECT_GT(seen.main_thread().running, 290 * one_ms);
  EXPECT_GT(seen.main_thread().longest.time, 100 * one_ms);
  EXPECT_THAT(seen.main_thread().longest.functions, testing::IsEmpty());
}

TEST_F(Watching, FollowsOrphansAndExecs) {
  record({"--wait", watched_host(), "orphan", "nap", "exec", "nap"});
  const Seen seen(trace);
  const SeenThread orphan = seen.thread("orphan");
  EXPECT_TRUE(called_from(orphan.longest.functions, "nap", "main"));
  const auto after_exec = std::ranges::find_if(seen.threads, [&](const auto& each) {
    return each.second.tid == orphan.tid && each.second.process != orphan.process;
  });
  ASSERT_NE(after_exec, seen.threads.end());
  EXPECT_TRUE(called_from(after_exec->second.longest.functions, "nap", "main"));
  EXPECT_EQ(seen.reader.processes()[after_exec->second.process].command, watched_host() + " nap");
}

TEST_F(Watching, AProcessOutlivesItsFirstThread) {
  for (const Words& steps :
       {Words{watched_host(), "leave"}, Words{"--wait", watched_host(), "orphan", "leave"}}) {
    record(steps);
    const Seen seen(trace);
    const SeenThread survivor = seen.thread("survivor");
    EXPECT_TRUE(called_from(survivor.longest.functions, "nap", "nap_and_exit"));
    EXPECT_THAT(seen.reader.processes()[survivor.process].command, testing::EndsWith("leave"));
  }
}

TEST_F(Watching, ALinkedProgramAndWhatWasSeenOfItAreOneProcess) {
  record({"--probe", "malloc", watched_host(), "waits", "nap"});
  const Seen seen(trace);
  ASSERT_EQ(seen.reader.processes().size(), 1U);
  EXPECT_THAT(seen.reader.find_types("heap.alloc"), Not(testing::IsEmpty()));
  EXPECT_TRUE(called_from(seen.thread("mutex").last.functions, "on_mutex", "run_waiter"));
}

TEST_F(Watching, IdsAreThoseThatTheProcessSees) {
  const Words unshare{"unshare", "--user", "--map-current-user", "--pid", "--fork", "--mount-proc"};
  Words trial{watched_host("confine"), "plain"};
  trial.insert(trial.end(), unshare.begin(), unshare.end());
  trial.emplace_back("true");
  const bool unprivileged = run(trial).status == 0;
  Words command = unprivileged ? unshare : Words{"unshare", "--pid", "--fork", "--mount-proc"};
  if (!unprivileged && run({"unshare", "--pid", "--fork", "--mount-proc", "true"}).status != 0) {
    GTEST_SKIP() << "cannot make a namespace";
  }
  command.insert(command.end(), {watched_host(), "waits", "nap"});
  command.insert(command.begin(), {"record", "-o", trace, "--"});
  tool_output(command, options);
  const Seen seen(trace);
  EXPECT_EQ(seen.thread("mutex").tid, 2);
  EXPECT_EQ(seen.thread("mutex").last.holder, 1);
  EXPECT_EQ(seen.reader.processes()[seen.thread("mutex").process].pid, 1);
}

TEST_F(Watching, NamesJitFramesFromAMapThatIsWrittenAtTheEnd) {
  const std::string map = record({watched_host("watched_debug_frame"), "jit"}).out;
  std::filesystem::remove(map.substr(0, map.find('\n')));
  const std::vector<std::string> functions = Seen(trace).main_thread().longest.functions;
  EXPECT_TRUE(called_from(functions, "nap", "JS:*render app.js:7"))
      << testing::PrintToString(functions);
  EXPECT_TRUE(called_from(functions, "JS:*render app.js:7", "run_jit"));
}

TEST_F(Watching, DividesMemoryByKindOfMapping) {
  Child recording(recorder({watched_host(), "touch", "listen"}), with_open_input());
  ASSERT_TRUE(recording.await_output("listening"));
  usleep(1'500'000);
  EXPECT_EQ(recording.wait().status, 0);
  const Json last = query(trace,
                          "SELECT kind, arg_max(resident, _time) >> 20 AS megabytes "
                          "FROM os.mappings WHERE kind IN ('anonymous', 'stack') "
                          "GROUP BY kind ORDER BY kind");
  EXPECT_NEAR(last.at(0)["megabytes"].get<double>(), 64, 2) << last;
  EXPECT_NEAR(last.at(1)["megabytes"].get<double>(), 6, 1) << last;
  EXPECT_NEAR(query(trace, "SELECT max(anonymous) >> 20 AS n FROM os.memory")[0]["n"].get<double>(),
              70, 3);
}

TEST_F(Watching, ReportAndTableAgreeWithTheEvents) {
  record({watched_host(), "waits", "burn"});
  const Seen seen(trace);
  const SeenThread mutex = seen.thread("mutex");
  const Json rows =
      query(trace,
            "SELECT sum(spent)::BIGINT AS spent, any_value(function) AS function, max(holder) AS "
            "holder FROM thread_states WHERE name = 'mutex' AND state = 'lock'");
  EXPECT_EQ(rows[0], (Json{{"spent", mutex.blocked.at(TELLTALE_OS_LOCK)},
                           {"function", "on_mutex"},
                           {"holder", seen.main_thread().tid}}));
  const Json threads = tool_json({"threads", "--json", trace})["threads"];
  EXPECT_EQ(threads.size(), 17U);
  EXPECT_EQ(threads.at(0)["states_ns"]["running"], seen.main_thread().running);
  EXPECT_THAT(tool_output({"threads", "--top", "3", trace}), HasSubstr("14 threads that ran less"));
}

TEST_F(Watching, CanBeTurnedOff) {
  record({"--no-watch", watched_host()});
  EXPECT_EQ(trace::Reader(trace).totals().events, 0U);
}

}  // namespace
}  // namespace telltale::test
