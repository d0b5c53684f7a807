// What each of a trace's event types means to a profile.
#pragma once

#include <algorithm>
#include <cstdint>
#include <initializer_list>
#include <limits>
#include <optional>
#include <vector>

#include "telltale/reader.hpp"

namespace telltale::analysis::par {

using trace::ProcessId;
using trace::StreamId;
using trace::Time;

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

/// Those after `span` are the types of par.h.
enum class Role : std::uint8_t {
  none,
  span,
  overhead,
  untraced,
  task,
  idle,
  call,
  collective,
  spawn,
  send,
  receive,
};

// The places of their fields. A later version of a type may have more after these.
namespace field {
namespace task {
enum : std::uint8_t { name, tag, sender, message, size };
}
namespace spawn {
enum : std::uint8_t { receiver, tag, message, size };
}
namespace transfer {
enum : std::uint8_t { peer, communicator, tag, size, posted };
}
namespace collective {
enum : std::uint8_t { name, operation, communicator, number, root, sent, received };
}
}  // namespace field

/// Where a span keeps its name.
struct NameField {
  std::size_t place = 0;
  bool is_symbol = false;

  static std::optional<NameField> of(const trace::EventType& type);
  [[nodiscard]] std::string_view text(const trace::Reader& reader,
                                      const trace::Event& event) const {
    return is_symbol ? reader.symbol(event.process(), event.unsigned_at(place)).value_or("")
                     : event.bytes_at(place);
  }
};

class Roles {
 public:
  explicit Roles(const trace::Reader& reader);

  Role operator[](trace::TypeId type) const { return roles_[type]; }
  /// The types with one of these roles that have events.
  [[nodiscard]] std::vector<trace::TypeId> types(std::initializer_list<Role> wanted) const;
  [[nodiscard]] std::vector<trace::TypeId> span_types() const {
    return types({Role::span, Role::overhead, Role::untraced, Role::task, Role::idle, Role::call,
                  Role::collective});
  }
  /// Those that make a stream a part of the parallel job.
  [[nodiscard]] std::vector<trace::TypeId> par_types() const {
    return types({Role::task, Role::idle, Role::call, Role::collective, Role::spawn, Role::send,
                  Role::receive});
  }

 private:
  const trace::Reader& reader_;
  std::vector<Role> roles_;
};

/// A rank as an event or a process gives it.
constexpr Rank as_rank(std::optional<std::int64_t> rank) {
  return rank && *rank >= 0 && *rank <= std::numeric_limits<Rank>::max() ? static_cast<Rank>(*rank)
                                                                         : nobody;
}

}  // namespace telltale::analysis::par
