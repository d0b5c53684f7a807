// What each of a trace's event types means to the division of time and to messages.
#pragma once

#include <algorithm>
#include <cstdint>
#include <initializer_list>
#include <limits>
#include <optional>
#include <vector>

#include "base/periods.hpp"
#include "telltale/reader.hpp"

namespace telltale::model {

using trace::ProcessId;
using trace::StreamId;

using Rank = std::int32_t;
constexpr Rank nobody = -1;
constexpr StreamId no_stream = ~StreamId{0};

/// Times are brought within this of 0, so that no difference overflows. It is 73 years.
constexpr Time time_limit = Time{1} << 61;
constexpr Time bounded(Time time) { return std::clamp(time, -time_limit, time_limit); }
/// A reader's spans end within the range of a Time.
constexpr Time end_of(Time start, Time duration) { return bounded(start + duration); }
/// A sum over many streams, which only a senseless trace can make wrap.
constexpr void add_time(Time& sum, Time more) {
  sum = static_cast<Time>(static_cast<std::uint64_t>(sum) + static_cast<std::uint64_t>(more));
}

/// Those after `span` are the types of par.h. Spans come first, up to `collective`.
enum class Role : std::uint8_t {
  none,
  span,
  overhead,
  untraced,
  task,
  idle,
  wait,
  call,
  collective,
  spawn,
  send,
  request,
  sent,
  post,
  receive,
  join,
  await,
};

class Roles {
 public:
  explicit Roles(const trace::Reader& reader);

  Role operator[](trace::TypeId type) const { return roles_[type]; }
  /// The types with one of these roles that have events.
  [[nodiscard]] std::vector<trace::TypeId> types(std::initializer_list<Role> wanted) const;
  /// The program's own: a watcher's spans say how a thread fared, and not what it was doing.
  [[nodiscard]] std::vector<trace::TypeId> span_types() const {
    return types({Role::span, Role::overhead, Role::untraced, Role::task, Role::idle, Role::wait,
                  Role::call, Role::collective});
  }
  /// Those that make a stream a part of the parallel job.
  [[nodiscard]] std::vector<trace::TypeId> par_types() const {
    return types({Role::task, Role::idle, Role::call, Role::collective, Role::spawn, Role::send,
                  Role::request, Role::sent, Role::post, Role::receive, Role::join, Role::await});
  }

 private:
  template <class Fields>
  void assign(Role role);

  const trace::Reader& reader_;
  std::vector<Role> roles_;
};

/// A rank as an event or a process gives it.
constexpr Rank as_rank(std::optional<std::int64_t> rank) {
  return rank && *rank >= 0 && *rank <= std::numeric_limits<Rank>::max() ? static_cast<Rank>(*rank)
                                                                         : nobody;
}

}  // namespace telltale::model
