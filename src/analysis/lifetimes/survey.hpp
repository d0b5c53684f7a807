// What kind of heap trace a process left, from a quick first pass.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "analysis/lifetimes/snapshots.hpp"

namespace telltale::lifetimes {

/// Bytes; a trace that allocates more is refused, so that no sum of sizes overflows.
inline constexpr std::uint64_t max_allocated = std::uint64_t{1} << 62;

/// Where deaths come from.
enum class Basis : std::uint8_t {
  exact,     ///< Every change of a root is recorded.
  granular,  ///< Roots are scanned at exact points.
  reported,  ///< The host or the file states them.
  frees,
};

struct Survey {
  trace::ProcessId process = 0;
  /// Events are replayed up to its end, and a report describes the objects born in it.
  Period window = all_time;
  std::vector<trace::StreamId> streams;  ///< That have heap events.
  std::vector<Snapshot> snapshots;
  /// The replay begins with this one, if what came before it is missing. The counts do too.
  std::optional<Snapshot> start;
  Basis basis = Basis::frees;
  std::array<std::uint64_t, std::variant_size_v<Operation>> counts{};
  std::uint64_t allocated = 0;       ///< In bytes, without boot objects.
  std::uint64_t latest_report = 0;   ///< The greatest `late` of a reported death.
  std::uint64_t stack_interval = 0;  ///< 0 unless stacks were sampled.

  bool has_interior = false;

  std::uint64_t lost = 0;   ///< Events of any type, lost or overwritten.
  bool sampled = false;     ///< The recorder was told to leave some heap events out.
  bool incomplete = false;  ///< Others are missing, in unknown number.

  /// The text format that it was imported from, if any. Addresses are then the file's ids, and
  /// times its line numbers.
  std::string format;
  std::uint64_t word_size = 8;

  template <class... Sorts>
  [[nodiscard]] std::uint64_t count() const {
    return (counts[Operation(Sorts{}).index()] + ...);
  }
  [[nodiscard]] std::uint64_t objects() const {
    return count<op::Alloc, op::Permanent>() + (start ? start->objects : 0);
  }
  [[nodiscard]] HeapEvents read(const trace::Reader& reader) const {
    return {reader, streams, window.to, start ? std::optional(start->begin) : std::nullopt};
  }
  [[nodiscard]] std::uint64_t events() const;
  [[nodiscard]] bool lacks_events() const { return lost != 0 || sampled || incomplete; }
  [[nodiscard]] bool imported() const { return !format.empty(); }
  [[nodiscard]] bool has_graph() const { return basis == Basis::exact || basis == Basis::granular; }
  /// Whether deaths have a time in nanoseconds.
  [[nodiscard]] bool timed() const { return !imported() && latest_report == 0; }
};

/// One for each process that has heap events.
std::vector<Survey> survey_heaps(const trace::Reader& reader, Period window = all_time);

/// That of `process` or, by default, of the one with most objects; `tell` then hears of any others.
/// Throws `trace::Error` if there is none.
Survey choose_heap(const trace::Reader& reader, std::optional<std::uint64_t> process,
                   const std::function<void(std::string_view)>& tell, Period window = all_time);

}  // namespace telltale::lifetimes
