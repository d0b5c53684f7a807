// Numbers for what marks are called. They outlast a reader, so that the summaries of a growing
// trace stay good when it is opened again. Any thread may use them.
#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include "model/appearance.hpp"

namespace telltale::view {

struct Name {
  std::string type;
  std::string subject;
  std::string title;
  bool open = false;  ///< Of spans that never ended.
};

/// One line of a process's counters.
struct Series {
  std::uint32_t name = 0;
  std::string field;
  std::string unit;

  bool operator==(const Series&) const = default;
};

class Names {
 public:
  /// Past this many, spans go by their type alone.
  static constexpr std::size_t most_names = 200'000;
  static constexpr std::size_t most_series = 256;  ///< In one process.

  std::uint32_t number(const trace::EventType& type, std::string_view subject, bool open);
  /// Valid for as long as this object.
  [[nodiscard]] const Name& name(std::uint32_t number) const;

  /// `recording` is a process's own id. Nothing past the limit.
  std::optional<std::uint32_t> lane(std::uint64_t recording, const Series& series);
  /// By lane.
  [[nodiscard]] std::vector<Series> series(std::uint64_t recording) const;

 private:
  using Key = std::tuple<std::string_view, std::string_view, bool>;  ///< Views `names_`.

  mutable std::mutex mutex_;
  std::deque<Name> names_;
  std::map<Key, std::uint32_t> numbers_;
  std::map<std::uint64_t, std::vector<Series>> series_;
};

/// One thread's quick way from an event to its name's number.
class Namer {
 public:
  Namer(const trace::Reader& reader, Names& names);

  [[nodiscard]] const analysis::Appearance& appearance(trace::TypeId type) const {
    return appearances_[type];
  }
  std::uint32_t number(const trace::Event& event) {
    const analysis::Appearance& look = appearances_[event.type()];
    const std::optional<std::size_t> field = look.subject_field();
    if (field && !look.subject_is_symbol()) return look_up(event);
    const Key key{field ? event.unsigned_at(*field) : 0, event.type(), event.process(),
                  event.open()};
    Recent& recent = recent_[(key.symbol + key.type * 61) % remembered];
    if (recent.key != key) recent = {key, look_up(event)};
    return recent.number;
  }
  /// Of an instant with that name: rarer types are heavier. It changes as a trace grows.
  std::int64_t weight(std::uint32_t name) {
    return name < weights_.size() && weights_[name] != 0 ? weights_[name] : weigh(name);
  }

 private:
  static constexpr std::size_t remembered = 4096;

  struct Key {
    std::uint64_t symbol = 0;
    trace::TypeId type = ~trace::TypeId{0};
    trace::ProcessId process = 0;
    bool open = false;

    bool operator==(const Key&) const = default;
  };
  struct Recent {
    Key key;
    std::uint32_t number = 0;
  };

  std::uint32_t look_up(const trace::Event& event);
  std::int64_t weigh(std::uint32_t name);

  const trace::Reader& reader_;
  Names& names_;
  std::vector<analysis::Appearance> appearances_;
  std::vector<std::int64_t> weights_;  ///< By name; 0 if not yet known.
  std::vector<Recent> recent_ = std::vector<Recent>(remembered);
};

}  // namespace telltale::view
