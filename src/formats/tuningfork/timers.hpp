// A feed has only instants. By convention, a pair of types whose names end alike is a timer, and
// each start with the stop that follows it becomes a span of type `timer.NAME`.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "formats/common/output.hpp"
#include "formats/common/span_pairer.hpp"

namespace telltale::import::tuningfork {

class Timers {
 public:
  struct Edge {
    std::uint32_t timer = 0;
    bool start = false;
  };

  explicit Timers(trace::Writer& writer) : writer_(writer) {}

  /// Nothing, unless the type's name makes it a timer's start or stop.
  std::optional<Edge> edge_for(std::string_view type_name);
  void take(Edge edge, trace::Writer::Stream feedlet, trace::Time time);
  /// Emits the timers that belong to no one feedlet on `feed`, and those still running as open.
  void finish(trace::Writer::Stream feed, trace::Time end);

  [[nodiscard]] std::uint64_t stops_without_start() const { return stops_without_start_; }

 private:
  struct Timer {
    trace::Writer::Type type{};
    bool per_feedlet = false;
    SpanPairer<trace::Writer::Stream> running = {};
    // Feedlets come in no order of time, so edges that may pair across them are held to the end.
    std::vector<trace::Time> starts = {};
    std::vector<trace::Time> stops = {};
  };

  void stop(Timer& timer, trace::Writer::Stream stream, trace::Time time);
  void pair_across_feedlets(Timer& timer, trace::Writer::Stream feed);

  trace::Writer& writer_;
  std::vector<Timer> timers_;
  std::map<std::pair<std::string, bool>, std::uint32_t> numbers_;
  std::uint64_t stops_without_start_ = 0;
};

}  // namespace telltale::import::tuningfork
