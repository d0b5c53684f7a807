// Compares what was recorded with what the workload gave. Each check throws at a difference.
#pragma once

#include <charconv>

#include "telltale/reader.hpp"
#include "workload.hpp"

namespace telltale::bench {

inline void require(bool holds, const char* what) {
  if (!holds) throw std::runtime_error(std::string("read back: ") + what);
}

/// A sink that expects the workload's next event to be `event`.
struct ExpectedEvent {
  const trace::Event& event;
  std::string_view name;

  void alloc(std::uint64_t address, std::uint32_t size, std::uint32_t type) const {
    expect("vm.alloc", event.unsigned_at(0) == address && event.unsigned_at(1) == size &&
                           event.unsigned_at(2) == type);
  }
  void store(std::uint64_t source, std::uint64_t target) const {
    expect("vm.store", event.unsigned_at(0) == source && event.unsigned_at(1) == target);
  }
  void call(std::string_view function, std::int32_t depth) const {
    expect("vm.call", event.bytes_at(0) == function && event.signed_at(1) == depth);
  }
  void free(std::uint64_t address) const { expect("vm.free", event.unsigned_at(0) == address); }
  void load(double share, double bytes) const {
    expect("vm.load", event.real_at(0) == share && event.real_at(1) == bytes);
  }
  void roots(std::span<const std::uint64_t> roots) const {
    expect("vm.roots",
           event.bytes_at(0) ==
               std::string_view(reinterpret_cast<const char*>(roots.data()), roots.size_bytes()));
  }
  void expect(std::string_view expected_name, bool same_fields) const {
    require(name == expected_name && same_fields, "an event differs");
  }
};

struct IgnoredEvent {
  static void alloc(std::uint64_t /*address*/, std::uint32_t /*size*/, std::uint32_t /*type*/) {}
};

/// Expects the spans of `recurse`, as they end: each after its children, and around them.
class ExpectedSpans {
 public:
  void next(const ExpectedEvent& expected) {
    const trace::Event& event = expected.event;
    const bool is_parent =
        ended_.size() >= 2 && ended_.back().depth == ended_[ended_.size() - 2].depth;
    const std::uint32_t depth = is_parent ? ended_.back().depth - 1 : tree_depth;
    const Ended span{depth, event.time(), event.time() + event.duration()};
    expected.expect("vm.frame", event.unsigned_at(0) == depth);
    for (int child = 0; is_parent && child < 2; ++child, ended_.pop_back()) {
      require(span.start <= ended_.back().start && ended_.back().end <= span.end,
              "a span lies outside its parent");
    }
    if (depth != 1) ended_.push_back(span);
  }

 private:
  struct Ended {
    std::uint32_t depth;
    std::int64_t start;
    std::int64_t end;
  };
  std::vector<Ended> ended_;  ///< Those whose parent has not.
};

struct ReadBack {
  std::uint64_t events = 0;  ///< The workload's.
  std::uint64_t stalls = 0;
  double stall_seconds = 0;
  std::uint64_t bytes = 0;
};

/// Each stream must hold the workload from its start; in ring mode, any part of it.
inline ReadBack check_trace(const std::string& path, WorkloadShape shape) {
  const trace::Reader reader(path);
  const bool ring_mode = reader.processes().at(0).ring_mode;
  ReadBack found{.bytes = reader.totals().bytes};
  struct Place {
    Workload workload;
    ExpectedSpans spans;
    std::uint64_t sequence = 0;
  };
  std::vector<Place> places(reader.streams().size());
  const std::vector<trace::EventType>& types = reader.types();
  auto cursor = reader.events({}, trace::Order::stream);
  while (const trace::Event* event = cursor.next()) {
    Place& place = places[event->stream()];
    for (; ring_mode && place.sequence < event->sequence(); ++place.sequence) {
      place.workload.next_allocation(IgnoredEvent());
    }
    require(place.sequence++ == event->sequence(), "an event is missing");
    const ExpectedEvent expected{*event, types[event->type()].name};
    if (expected.name == "telltale.stall") {
      ++found.stalls;
      found.stall_seconds += 1e-9 * static_cast<double>(event->duration());
      continue;
    }
    if (shape == WorkloadShape::single) place.workload.next_allocation(expected);
    if (shape == WorkloadShape::spans) place.spans.next(expected);
    if (shape == WorkloadShape::mixed) place.workload.next_mixed(expected);
    if (shape == WorkloadShape::heavy) place.workload.next_heavy(expected);
    ++found.events;
  }
  require(reader.totals().complete && reader.totals().lost == 0 && reader.warnings().empty(),
          "the trace is not whole");
  return found;
}

/// Checks a printout, Telltale's or babeltrace2's, that has a line for each allocation.
class PrintoutCheck {
 public:
  void operator()(std::string_view line) {
    line_ = line;
    if (line.find("alloc") == std::string_view::npos) return;
    workload_.next_allocation(*this);
    ++events_;
  }
  void alloc(std::uint64_t address, std::uint32_t size, std::uint32_t type) {
    same_ = same_ && field("address") == address && field("size") == size && field("type") == type;
  }
  void finish(std::uint64_t events) const {
    require(same_ && events_ == events, "a printout differs");
  }

 private:
  std::optional<std::uint64_t> field(std::string_view name) {
    const std::size_t digits =
        line_.find_first_not_of(" =", std::min(line_.find(name), line_.size()) + name.size());
    if (digits == std::string_view::npos) return std::nullopt;
    line_.remove_prefix(digits);
    const bool hex = line_.starts_with("0x");
    std::uint64_t value = 0;
    std::from_chars(line_.data() + (hex ? 2 : 0), line_.data() + line_.size(), value,
                    hex ? 16 : 10);
    return value;
  }

  Workload workload_;
  std::string_view line_;
  std::uint64_t events_ = 0;
  bool same_ = true;
};

}  // namespace telltale::bench
