// Kills a recording host at random instants, from its start-up on, and checks that every event
// whose emit returned reads back once, in order, with its name. Every fourth recovery is killed
// too.
//
// Usage: kills HOST COUNT

#include <spawn.h>
#include <sys/wait.h>

#include <csignal>
#include <cstdio>
#include <filesystem>
#include <random>
#include <string>
#include <thread>

#include "guest/ring/folder.hpp"
#include "progress.hpp"
#include "telltale/reader.hpp"

namespace {

namespace fs = std::filesystem;
namespace trace = telltale::trace;
using std::chrono::microseconds;

void kill_after(pid_t pid, microseconds delay) {
  std::this_thread::sleep_for(delay);
  kill(pid, SIGKILL);
  waitpid(pid, nullptr, 0);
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
  if (count != 3) return std::fputs("usage: kills HOST COUNT\n", stderr), 2;
  const std::string host = fs::absolute(words[1]);
  const std::string folder = fs::absolute("kills-" + std::to_string(getpid()));
  const std::string rings = "/dev/shm/telltale-kills-" + std::to_string(getpid());
  fs::create_directory(folder);
  fs::current_path(folder);
  setenv("TELLTALE_FILE", "k.tell", 1);
  setenv("TELLTALE_RING_DIR", rings.c_str(), 1);
  const auto recover = [&] { telltale::ring::fold_dead_rings(rings.c_str(), INT32_MAX); };

  AllProgress& progress = map_progress();
  std::mt19937 random(1);
  Tally tally;
  const int kills = std::stoi(words[2]);
  for (int round = 0; round < kills; ++round) {
    for (Progress& writer : progress) writer.returned = 0;
    setenv("TELLTALE_BUFFER", std::array{"16K", "256K", "8M"}[round % 3], 1);
    pid_t pid = 0;
    const std::array<char*, 2> arguments{const_cast<char*>(host.c_str()), nullptr};
    if (posix_spawn(&pid, host.c_str(), nullptr, nullptr, arguments.data(), environ) != 0) return 1;
    kill_after(pid, microseconds(random() % 12000));

    if (round % 4 == 0) {
      if (pid = fork(); pid == 0) recover(), _exit(0);
      kill_after(pid, microseconds(random() % 3000));
    }
    recover();
    const Tally before = tally;
    check_trace(progress, tally);
    if (tally.missing != before.missing || tally.wrong != before.wrong) {
      std::printf("kill %d left a faulty trace in %s\n", round, folder.c_str());
      break;
    }
    fs::remove("k.tell");
  }
  fs::remove_all(rings);
  std::printf("%d kills, %lu events checked: %lu missing, %lu wrong (target: 0 and 0)\n", kills,
              tally.checked, tally.missing, tally.wrong);
  if (tally.missing + tally.wrong != 0) return 1;
  fs::remove_all(folder);
}
