// Writes the trace of a made-up job. Times are given as true, and stored as each rank's clock shows
// them.
#pragma once

#include <functional>
#include <random>

#include "support/files.hpp"
#include "telltale/definition.hpp"
#include "telltale/par.h"
#include "telltale/reader.hpp"
#include "telltale/writer.hpp"

namespace telltale::test {

using trace::Time;
using SkewedClock = std::function<Time(int rank, Time time)>;

class Job {
 public:
  explicit Job(
      int ranks, SkewedClock clock = [](int, Time time) { return time; })
      : clock_(std::move(clock)) {
    for (int rank = 0; rank < ranks; ++rank) {
      writers_.emplace_back(file(rank));
      processes_.push_back(writers_.back().add_process({.pid = 100 + rank}));
      streams_.push_back(writers_.back().add_stream(processes_.back(), "main"));
      set(rank, "rank", std::to_string(rank));
    }
  }

  [[nodiscard]] const std::string& path() const { return folder_.path(); }
  [[nodiscard]] std::string file(int rank) const {
    return folder_ / (std::to_string(rank) + ".tell");
  }
  [[nodiscard]] int size() const { return static_cast<int>(writers_.size()); }

  void set(int rank, const char* key, const std::string& value) {
    writers_[rank].set_property(processes_[rank], key, value);
  }
  void span(int rank, const telltale_type& type, Time start, Time end,
            std::initializer_list<trace::Value> values = {}) {
    trace::Writer& writer = writers_[rank];
    writer.emit_span(streams_[rank], writer.define(trace::event_type(type)), clock_(rank, start),
                     clock_(rank, end) - clock_(rank, start), values);
  }
  void instant(int rank, const telltale_type& type, Time time,
               std::initializer_list<trace::Value> values) {
    writers_[rank].emit(streams_[rank], writers_[rank].define(trace::event_type(type)),
                        clock_(rank, time), values);
  }
  void label(int rank, Time time, std::uint64_t address, const char* text) {
    writers_[rank].label(processes_[rank], clock_(rank, time), address, text);
  }
  void lose(int rank) { writers_[rank].add_lost(streams_[rank], 1); }

  void work(int rank, Time start, Time end, const char* name = "work") {
    span(rank, telltale_par_region_type, start, end, {name});
  }
  void call(int rank, Time start, Time end, const char* name) {
    span(rank, telltale_par_call_type, start, end, {name});
  }
  void send(int from, int to, Time start, Time end, std::uint64_t size = 8, int tag = 0) {
    instant(from, telltale_par_send_type, start, {to, 0, tag, size});
    call(from, start, end, "send");
  }
  void receive(int from, int to, Time start, Time end, std::uint64_t size = 8, int tag = 0,
               std::uint64_t posted = 0) {
    instant(to, telltale_par_receive_type, end, {from, 0, tag, size, posted});
    call(to, start, end, "receive");
  }
  void collective(int rank, Time start, Time end, std::int64_t operation, int number,
                  int root = -1) {
    span(rank, telltale_par_collective_type, start, end,
         {"collective", operation, 0, number, root, 8, 8});
  }

  trace::Reader read() {
    close();
    return trace::Reader(path());
  }
  const std::string& close() {
    if (!std::exchange(closed_, true)) {
      for (trace::Writer& writer : writers_) writer.close();
    }
    return path();
  }

 private:
  TempFolder folder_;
  SkewedClock clock_;
  std::vector<trace::Writer> writers_;
  std::vector<trace::Writer::Process> processes_;
  std::vector<trace::Writer::Stream> streams_;
  bool closed_ = false;
};

struct TrueMessage {
  Time sent = 0;
  Time received = 0;
};

/// In each round of 20 ms every rank sends to those at the given distances round a ring. A message
/// takes 2 to 12 us, and its size is its place in the result.
inline std::vector<TrueMessage> play_ring(Job& job, const std::vector<int>& distances, int rounds) {
  std::mt19937 random(7);
  std::vector<TrueMessage> truth;
  for (int round = 0; round < rounds; ++round) {
    Time now = Time{20'000'000} * (round + 1);
    for (const int distance : distances) {
      const std::size_t first = truth.size();
      for (int rank = 0; rank < job.size(); ++rank) {
        const Time sent = now + static_cast<Time>(random() % 500);
        job.send(rank, (rank + distance) % job.size(), sent, sent + 100, truth.size());
        truth.push_back({sent, sent + 2000 + static_cast<Time>(random() % 10'000)});
      }
      for (int rank = 0; rank < job.size(); ++rank) {
        job.receive(rank, (rank + distance) % job.size(), now + 1000, truth[first + rank].received,
                    first + rank);
      }
      now += 50'000;
    }
  }
  return truth;
}

/// Seconds ahead, and 100 ppm fast or slow, except on rank 0.
inline Time skewed(int rank, Time time) {
  const Time direction = rank == 0 ? 0 : (rank % 2 == 0 ? 1 : -1);
  return time + rank * Time{1'700'000'123} + direction * time / 10'000;
}

}  // namespace telltale::test
