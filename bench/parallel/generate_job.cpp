// Usage: generate_job FOLDER RANKS EVENTS [skewed|tasks]
// Writes RANK.tell for each rank of a made-up job, with about EVENTS events in all. In each step a
// rank computes for a random time and then swaps messages with four others; rank 1 is slow.
//   skewed: each clock is up to 5 s and 100 ppm out.
//   tasks:  the messages start tasks, and are not received by calls.
#include <array>
#include <cstdio>
#include <cstdlib>
#include <filesystem>

#include "telltale/definition.hpp"
#include "telltale/gc.h"
#include "telltale/par.h"
#include "telltale/writer.hpp"

namespace {

using namespace telltale::trace;

constexpr Time period = 1'000'000;
constexpr std::array<int, 4> distances{1, -1, 7, -7};
constexpr int events_in_step = 15;

std::uint64_t random_at(std::uint64_t a, std::uint64_t b) {
  std::uint64_t x = (a + 1) * 0x9e3779b97f4a7c15 + b * 0xd6e8feb86659fd93;
  x = (x ^ x >> 31) * 0xbf58476d1ce4e5b9;
  return (x ^ x >> 29) >> 8;
}

class RankWriter {
 public:
  RankWriter(const std::string& path, int rank, int ranks, bool skewed)
      : writer_(path), rank_(rank), ranks_(ranks) {
    const auto process = writer_.add_process(
        {.command = "generate_job", .host = "node" + std::to_string(rank / 64), .pid = rank + 1});
    writer_.set_property(process, "rank", std::to_string(rank));
    stream_ = writer_.add_stream(process, "main");
    if (!skewed) return;
    offset_ = static_cast<Time>(random_at(rank, 1) % 5'000'000'000);
    drift_ = static_cast<double>(random_at(rank, 2) % 2001) * 1e-7 - 1e-4;
  }

  void step_with_calls(int step) {
    const Time start = step * period;
    span(region_, start + 100, computed(rank_, step), {compute_});
    for (std::size_t side = 0; side < distances.size(); ++side) {
      const Time time = sent(rank_, step, side);
      writer_.emit(stream_, send_, clock(time),
                   {peer(distances[side]), 0, side, size(rank_, step, side)});
      span(call_, time - 50, time + 200, {send_name_});
    }
    Time now = sent(rank_, step, distances.size());
    for (std::size_t side = 0; side < distances.size(); ++side) {
      const int sender = peer(-distances[side]);
      now = std::max(now + 100, arrived(sender, step, side));
      writer_.emit(stream_, receive_, clock(now),
                   {sender, 0, side, size(sender, step, side), ++posted_});
    }
    span(call_, sent(rank_, step, distances.size()), now + 50, {wait_name_});
    if (step % 10 == 9) {
      span(collective_, now + 500, start + period,
           {reduce_name_, TELLTALE_PAR_ALLREDUCE + 0, 0, step / 10, -1, 8, 8});
    } else {
      span(region_, now + 500, start + period, {update_});
    }
  }

  void step_with_tasks(int step) {
    const auto id = [&](std::size_t side) { return step * distances.size() + side; };
    for (std::size_t side = 0; side < distances.size(); ++side) {
      writer_.emit(stream_, spawn_, clock(sent(rank_, step, side)),
                   {-1, 0, id(side), size(rank_, step, side), 1});
    }
    Time now = sent(rank_, step, distances.size());
    span(task_, step * period, now, {compute_, 1, -1, 0, 0});
    for (std::size_t side = 0; side < distances.size(); ++side) {
      const int sender = peer(-distances[side]);
      const Time start = std::max(now, arrived(sender, step, side));
      span(idle_, now, start, {});
      now = start + 5000;
      span(task_, start, now, {update_, 0, sender, id(side), size(sender, step, side)});
    }
  }

  void pause(int step) {
    const Time start = step * period + 1000;
    span(pause_, start, start + static_cast<Time>(random_at(step, rank_) % 90'000), {0, 0, false});
  }
  void close() { writer_.close(); }

 private:
  static Time computed(int rank, int step) {
    return step * period + (rank == 1 ? 800'000 : 100'000) +
           static_cast<Time>(random_at(rank, step + 3) % 100'000);
  }
  static Time sent(int rank, int step, std::size_t side) {
    return computed(rank, step) + 100 + 400 * static_cast<Time>(side);
  }
  static Time arrived(int sender, int step, std::size_t side) {
    return sent(sender, step, side) + 1500 +
           static_cast<Time>(random_at(step, sender + side) % 3000);
  }
  static std::uint64_t size(int sender, int step, std::size_t side) {
    return 8 + random_at(sender + side, step) % 65'536;
  }

  [[nodiscard]] int peer(int distance) const {
    return ((rank_ + distance) % ranks_ + ranks_) % ranks_;
  }
  [[nodiscard]] Time clock(Time time) const {
    return time + offset_ + static_cast<Time>(drift_ * static_cast<double>(time));
  }
  void span(Writer::Type type, Time start, Time end, std::initializer_list<Value> values) {
    writer_.emit_span(stream_, type, clock(start), clock(end) - clock(start), values);
  }

  Writer writer_;
  int rank_;
  int ranks_;
  Time offset_ = 0;
  double drift_ = 0;
  std::uint64_t posted_ = 0;
  Writer::Stream stream_ = {};
  const Writer::Type region_ = writer_.define(event_type(telltale_par_region_type));
  const Writer::Type call_ = writer_.define(event_type(telltale_par_call_type));
  const Writer::Type send_ = writer_.define(event_type(telltale_par_send_type));
  const Writer::Type receive_ = writer_.define(event_type(telltale_par_receive_type));
  const Writer::Type collective_ = writer_.define(event_type(telltale_par_collective_type));
  const Writer::Type spawn_ = writer_.define(event_type(telltale_par_spawn_type));
  const Writer::Type task_ = writer_.define(event_type(telltale_par_task_type));
  const Writer::Type idle_ = writer_.define(event_type(telltale_par_idle_type));
  const Writer::Type pause_ = writer_.define(event_type(telltale_gc_pause_type));
  const std::uint32_t compute_ = writer_.symbol("compute");
  const std::uint32_t update_ = writer_.symbol("update");
  const std::uint32_t send_name_ = writer_.symbol("MPI_Send");
  const std::uint32_t wait_name_ = writer_.symbol("MPI_Waitall");
  const std::uint32_t reduce_name_ = writer_.symbol("MPI_Allreduce");
};

}  // namespace

int main(int count, char** arguments) {
  const int ranks = count >= 4 ? std::atoi(arguments[2]) : 0;
  if (ranks <= 0) {
    std::fputs("usage: generate_job FOLDER RANKS EVENTS [skewed|tasks]\n", stderr);
    return 2;
  }
  const std::filesystem::path folder = arguments[1];
  const long long steps = std::atoll(arguments[3]) / ranks / events_in_step + 1;
  const std::string_view variant = count > 4 ? arguments[4] : "";
  create_directories(folder);
  for (int rank = 0; rank < ranks; ++rank) {
    RankWriter writer(folder / (std::to_string(rank) + ".tell"), rank, ranks, variant == "skewed");
    for (int step = 0; step < steps; ++step) {
      if (random_at(rank, step) % 50 == 0) writer.pause(step);
      variant == "tasks" ? writer.step_with_tasks(step) : writer.step_with_calls(step);
    }
    writer.close();
  }
}
