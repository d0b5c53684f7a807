// Turns the lines of a running JVM's log into events. A line with a duration is written when that
// ends, and a pause's lines come before that of the safepoint which holds it.
#pragma once

#include <array>

#include "guest/logs/jvm_messages.hpp"

namespace telltale::probe::java {

/// For one thread at a time.
class CollectorLog {
 public:
  /// `[123456ns] GC(7) message`
  void take(std::string_view line);
  /// Records the cycle that is under way, as far as it has gone.
  void end_cycle();

 private:
  using Summary = logs::jvm::Summary;

  struct Phase {
    std::uint32_t name = 0;
    std::int64_t duration = 0;
  };
  /// What the lines inside a pause have said, for its last line to use.
  struct Inside {
    std::int64_t id = -1;
    logs::jvm::Generations generations;
    std::size_t phase_count = 0;
    std::array<Phase, 16> phases;
  };
  /// A concurrent collection that has begun.
  struct Cycle {
    std::int64_t id = -1;
    std::int64_t start = 0;
    std::int64_t end = 0;
    std::uint32_t cause = 0;
  };

  void take_unnumbered(std::string_view message);
  void take_numbered(std::int64_t id, std::string_view message);
  void take_safepoint(const logs::jvm::Safepoint& safepoint);
  void take_pause(std::int64_t id, const Summary& summary, std::int64_t duration);
  void take_z_collection(std::int64_t id, const Summary& summary);
  void extend_cycle(std::int64_t id, std::int64_t start);
  void report_sizes(std::int64_t start, const Summary& summary);

  std::int64_t now_ = 0;
  logs::jvm::HeapSettings settings_;
  Inside inside_;
  std::uint32_t pause_cause_ = 0;  ///< Not 0 if the coming safepoint holds a pause.
  std::int64_t pause_start_ = 0;
  Cycle shenandoah_;
  Cycle z_minor_;
  Cycle z_major_;
  std::uint32_t trigger_ = 0;
  bool is_shenandoah_ = false;
  /// ZGC and Shenandoah free memory while the program allocates, so their sizes hide how much.
  bool counts_allocation_ = true;
  std::int64_t used_ = 0;
  std::uint64_t allocated_ = 0;
};

}  // namespace telltale::probe::java
