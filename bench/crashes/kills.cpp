// Kills a recording host, its watcher or both at random instants, from their start-up on, and
// checks that every event whose emit returned reads back once, in order, with its name. The watcher
// is the host's helper or `record`, in turn. Every fourth recovery is killed too.
//
// Usage: kills HOST TOOL COUNT

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include <csignal>
#include <cstdio>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <random>
#include <string>
#include <thread>
#include <vector>

#include "progress.hpp"
#include "telltale/reader.hpp"

namespace {

namespace fs = std::filesystem;
namespace trace = telltale::trace;
using std::chrono::microseconds;

using Command = std::vector<std::string>;

pid_t start(Command command) {
  std::vector<char*> arguments;
  for (std::string& word : command) arguments.push_back(word.data());
  arguments.push_back(nullptr);
  const pid_t pid = fork();
  if (pid != 0) return pid;
  const int log = open("log", O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
  dup2(log, STDOUT_FILENO);
  dup2(log, STDERR_FILENO);
  execv(arguments[0], arguments.data());
  _exit(127);
}

std::vector<pid_t> children_of(pid_t parent) {
  const std::string id = std::to_string(parent);
  std::ifstream list("/proc/" + id + "/task/" + id + "/children");
  return {std::istream_iterator<pid_t>(list), {}};
}

void kill_each(const std::vector<pid_t>& processes) {
  for (const pid_t pid : processes) kill(pid, SIGKILL);
}

/// Orphans come to this process, so that none is left and no id is used again meanwhile.
void reap_all() {
  while (waitpid(-1, nullptr, __WALL) > 0) {
  }
}

void kill_all() {
  do {
    kill_each(children_of(getpid()));
  } while (waitpid(-1, nullptr, __WALL) > 0);
}

enum class Victim : std::uint8_t { host, watcher_then_host, host_then_watcher };

void run_and_kill(const Command& command, bool under_record, Victim victim, std::mt19937& random) {
  const auto pause = [&](unsigned longest) {
    std::this_thread::sleep_for(microseconds(random() % longest));
  };
  const pid_t first = start(command);
  pause(under_record ? 24000 : 12000);
  const std::vector<pid_t> hosts = under_record ? children_of(first) : std::vector{first};
  const std::vector<pid_t> watchers = under_record ? std::vector{first} : children_of(first);
  kill_each(victim == Victim::watcher_then_host ? watchers : hosts);
  if (victim == Victim::host && !hosts.empty()) return reap_all();
  pause(6000);
  kill_all();
}

struct Tally {
  std::uint64_t checked = 0;
  std::uint64_t missing = 0;
  std::uint64_t wrong = 0;
};

void check_trace(const AllProgress& progress, Tally& tally) {
  std::array<std::uint64_t, writer_count> next{};
  std::array<std::uint64_t, writer_count> open_spans{};
  if (fs::exists("k.tell") && fs::file_size("k.tell") != 0) {
    const trace::Reader reader("k.tell");
    auto steps = reader.events({.types = reader.find_types("soak.step")}, trace::Order::stream);
    while (const trace::Event* event = steps.next()) {
      const std::uint64_t n = event->unsigned_at(1);
      const bool in_order = n == next.at(event->unsigned_at(0))++;
      const bool named = reader.symbol(0, event->unsigned_at(2)) == std::to_string(n / 100);
      tally.wrong += in_order && named ? 0 : 1;
    }
    auto spans = reader.events({.types = reader.find_types("soak.life")});
    while (const trace::Event* event = spans.next()) {
      open_spans.at(event->unsigned_at(0)) += event->open() ? 1 : 2;
    }
    tally.wrong += reader.totals().lost + (reader.totals().complete ? 0 : 1);
  }
  for (std::uint32_t writer = 0; writer < writer_count; ++writer) {
    const std::uint64_t returned = progress[writer].returned;
    tally.checked += returned;
    tally.missing += returned - std::min(returned, next[writer]);
    tally.wrong +=
        next[writer] > returned + 1 || (returned != 0 && open_spans[writer] != 1) ? 1 : 0;
  }
}

}  // namespace

int main(int count, char** words) {
  if (count != 4) return std::fputs("usage: kills HOST TOOL COUNT\n", stderr), 2;
  const std::string host = fs::absolute(words[1]);
  const std::string tool = fs::absolute(words[2]);
  const std::string folder = fs::absolute("kills-" + std::to_string(getpid()));
  const std::string rings = "/dev/shm/telltale-kills-" + std::to_string(getpid());
  fs::create_directory(folder);
  fs::current_path(folder);
  setenv("TELLTALE_FILE", "k.tell", 1);
  setenv("TELLTALE_RING_DIR", rings.c_str(), 1);
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  const auto start_recovery = [&] {
    return start(fs::exists("k.tell.parts") ? Command{tool, "recover", "k.tell"}
                                            : Command{tool, "recover"});
  };

  AllProgress& progress = map_progress();
  std::mt19937 random(1);
  Tally tally;
  const int kills = std::stoi(words[3]);
  for (int round = 0; round < kills; ++round) {
    for (Progress& writer : progress) writer.returned = 0;
    setenv("TELLTALE_BUFFER", std::array{"16K", "256K", "8M"}[round % 3], 1);
    const bool under_record = round % 2 == 1;
    run_and_kill(under_record ? Command{tool, "record", "--no-watch", "-o", "k.tell", "--", host}
                              : Command{host},
                 under_record, static_cast<Victim>(random() % 3), random);

    if (random() % 4 == 0) {
      start_recovery();
      std::this_thread::sleep_for(microseconds(random() % 12000));
      kill_all();
    }
    start_recovery();
    reap_all();
    const Tally before = tally;
    check_trace(progress, tally);
    if (tally.missing != before.missing || tally.wrong != before.wrong) {
      std::printf("kill %d left a faulty trace in %s\n", round, folder.c_str());
      break;
    }
    for (const char* path : {"k.tell", "k.tell.parts", "log"}) fs::remove_all(path);
  }
  fs::remove_all(rings);
  std::printf("%d kills, %lu events checked: %lu missing, %lu wrong (target: 0 and 0)\n", kills,
              tally.checked, tally.missing, tally.wrong);
  if (tally.missing + tally.wrong != 0) return 1;
  fs::remove_all(folder);
}
