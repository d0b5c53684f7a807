// One line of what Go prints under GODEBUG=gctrace=1, and the events that it becomes.
#pragma once

#include <string>

#include "formats/common/gc_output.hpp"
#include "guest/logs/scanner.hpp"

namespace telltale::import::go {

/// `gc 1 @0.002s 31%: 0.012+3.8+0.007 ms clock, 0.025+4.1/0.12/0+0.014 ms cpu, 3->4->3 MB, 4 MB
/// goal, ... 2 P (forced)`
struct Cycle {
  std::int64_t number = 0;
  trace::Time start = 0;
  trace::Time first_pause = 0;
  trace::Time marking = 0;
  trace::Time second_pause = 0;
  trace::Time assist_cpu = 0;
  trace::Time background_cpu = 0;
  trace::Time idle_cpu = 0;
  std::int64_t heap_at_start = 0;
  std::int64_t heap_at_end = 0;
  std::int64_t live = 0;
  std::int64_t goal = 0;
  bool forced = false;
};

/// Leaves `in` after the start's time. The line may begin inside one of the program's.
bool find_cycle(logs::Scanner& in, Cycle& cycle);
/// The rest of the line.
bool parse_cycle(logs::Scanner in, Cycle& cycle);

/// One process's.
class Cycles {
 public:
  Cycles(trace::Writer& writer, const trace::ProcessOptions& options);

  void add(const Cycle& cycle);
  void finish();

  [[nodiscard]] trace::Writer::Process process() const { return gc_.process; }
  [[nodiscard]] trace::Time last_start() const { return last_.from; }
  [[nodiscard]] Warnings& warnings() { return gc_.warnings; }

 private:
  GcOutput gc_;
  trace::Writer::Type type_;
  trace::Time began_;
  std::int64_t number_ = 0;
  Period last_;
  trace::Time assisting_ = 0;
};

}  // namespace telltale::import::go
