// Who depended on whom, and when: all that clock alignment and the critical path need of a trace.
// Each time is by the clock of the stream where it was taken.
#pragma once

#include <functional>
#include <utility>
#include <vector>

#include "base/cores.hpp"
#include "model/messages/messages.hpp"

namespace telltale::model {

/// A receive, or the start of a task that a message caused.
struct Arrival {
  Time time = 0;
  Time since = 0;  ///< When the receiver began to wait for it; `time` if it is not known to have.
  // The rest is set when it is matched.
  Time sent = 0;
  StreamId sender = no_stream;
  /// How long the sending call went on after `sent`, in `blocked_unit`s. A call that is too long
  /// for this has a Hold instead.
  std::uint32_t blocked : 31 = 0;
  std::uint32_t trusted : 1 = 0;  ///< Sure enough to set clocks by.

  static constexpr Time blocked_unit = 64;
  static constexpr std::uint32_t max_blocked = (1U << 31) - 1;
};
static_assert(sizeof(Arrival) == 32, "docs/profile.md says so");

/// A stream waited for a send to be over.
struct Hold {
  Time from = 0;
  Time until = 0;
  StreamId stream = 0;
  StreamId receiver = no_stream;  ///< None if the send is unmatched.
  std::uint32_t arrival = 0;      ///< Among the receiver's.
};

/// One stream's part in a collective. If that does not block, its join and its await are one each.
struct Attendance {
  Time begin = 0;
  Time end = 0;
  std::uint32_t collective = 0;  ///< Below `Traffic::collectives`.
  bool waits = false;            ///< For the last of those that are awaited.
  bool awaited = false;
  bool returning = false;  ///< It had joined before, and now comes back to finish.
  bool strict = false;     ///< It cannot have ended before any other strict one began.
};

struct StreamTraffic {
  std::vector<Arrival> arrivals;
  /// Empty, or for each arrival when its receive was posted; -time_limit if that is not known.
  std::vector<Time> postings;
  std::vector<Attendance> attendances;
  Time first = time_limit;  ///< The bounds of its events.
  Time last = -time_limit;
  Time last_work = -time_limit;  ///< As `last`, without idle time.
  bool has_tasks = false;

  [[nodiscard]] bool takes_part() const { return first <= last; }
};

struct Traffic {
  std::vector<StreamTraffic> streams;
  std::vector<Hold> holds;
  std::vector<std::pair<StreamId, Time>> cancelled_sends;  ///< They are no messages.
  std::uint32_t collectives = 0;
  std::vector<Rank> contested_ranks;
  /// Processes with sends or receives that follow a loss of events, and are left unmatched.
  std::size_t interrupted = 0;
};

/// Told how far a scan has come, from 0 to 1.
using Progress = std::function<void(double)>;

/// One scan of the `par` events. Processes are read side by side and matched in order, so `visit`
/// is called on several threads, one at a time. `progress` is called on this one.
Traffic read_traffic(const trace::Reader& reader, const MessageVisitor& visit = {},
                     const Progress& progress = {}, Cores cores = {});

/// Matched messages that were received before they were sent.
std::uint64_t count_early(const Traffic& traffic);

}  // namespace telltale::model
