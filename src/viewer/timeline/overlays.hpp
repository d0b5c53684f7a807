// What is drawn across rows: pauses and messages. Both come from the analyses and are held whole.
#pragma once

#include <map>

#include "analysis/gc/report.hpp"
#include "viewer/timeline/grid.hpp"

namespace telltale::view {

class Pauses {
 public:
  Pauses() = default;
  explicit Pauses(const trace::Reader& reader);

  /// A mark is the longest pause that starts in its cell, and its name is that pause's stream.
  struct Marks {
    std::vector<Mark> all;
    std::map<trace::ProcessId, std::vector<Mark>> whole_world;
  };
  [[nodiscard]] Marks draw(Window window, unsigned shift,
                           std::span<const trace::ProcessId> processes) const;

 private:
  static Window bounds(const analysis::gc::Pause& pause) {
    return window_of(pause.time, pause.duration);
  }

  Intervals<analysis::gc::Pause, bounds> pauses_;
};

struct Arrow {
  Time sent = 0;
  Time received = 0;
  trace::StreamId sender = 0;
  trace::StreamId receiver = 0;
};

class Arrows {
 public:
  /// Of more messages than this, an even sample is kept.
  static constexpr std::size_t most_held = std::size_t{8} << 20;

  Arrows() = default;
  explicit Arrows(const trace::Reader& reader);

  /// Those under way in the window with either end in `streams`, which is sorted. Returns how many
  /// there are, and leaves `found` empty if that is more than `most`.
  std::uint64_t find(Window window, std::span<const trace::StreamId> streams, std::size_t most,
                     std::vector<Arrow>& found) const;
  /// One that begins or ends there.
  [[nodiscard]] std::optional<Arrow> at(trace::StreamId stream, Time time) const;
  [[nodiscard]] std::uint64_t sample_every() const { return sample_every_; }

 private:
  static Window bounds(const Arrow& arrow) {
    Window window = window_of(arrow.sent, 0);
    window.cover(window_of(arrow.received, 0));
    return window;
  }

  Intervals<Arrow, bounds> arrows_;
  std::uint64_t sample_every_ = 1;
};

}  // namespace telltale::view
