// Where streams were held up by each other, and the chain of work that this leaves.
#pragma once

#include "analysis/par/words.hpp"
#include "model/messages/traffic.hpp"

namespace telltale::analysis::par {

enum class Delay : std::uint8_t { late_sender, late_receiver, collective };
constexpr std::size_t delay_count = 3;

/// A stream could not go on before `cause` reached the time `until`.
struct Wait {
  Time from = 0;
  Time until = 0;
  StreamId cause = 0;
  Delay delay = Delay::late_sender;
};

/// For each stream, in order and not overlapping.
using Waits = std::vector<std::vector<Wait>>;

/// Uses up the arrivals and attendances.
Waits find_waits(Traffic& traffic, Cores cores);

struct Segment {
  Time from = 0;
  Time to = 0;
  StreamId stream = 0;
};

/// Goes back from `end` on `stream`, and at each wait over to its cause, as far as `start`. The
/// segments are in order of time, and each begins where the one before it ends.
std::vector<Segment> find_critical_path(const Waits& waits, StreamId stream, Time start, Time end);

}  // namespace telltale::analysis::par
