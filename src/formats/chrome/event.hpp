// One trace event, parsed. Only event.cpp sees simdjson, whose header is slow to compile.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "telltale/model.hpp"

namespace telltale::import::chrome {

/// Of a process or a thread. Some writers give a name in place of a number.
struct Id {
  std::int64_t number = 0;
  std::string name = {};

  bool operator==(const Id&) const = default;
  bool operator<(const Id& other) const {
    return number != other.number ? number < other.number : name < other.name;
  }
};

struct Event {
  char phase = 0;
  Id process;
  Id thread;
  std::optional<trace::Time> time;
  std::optional<trace::Time> duration;
  std::string_view name;
  std::string_view category;
  std::string id;             ///< Or `id2`, or `bind_id`.
  bool id_is_global = false;  ///< It is the same in every process.
  bool flows_in = false;
  bool flows_out = false;
  bool binds_enclosing = false;
  std::string arguments;  ///< As JSON; empty if there are none.
};

class EventParser {
 public:
  EventParser();
  ~EventParser();

  /// Null if the text is not a JSON object. What it gives lasts until the next call.
  const Event* parse(std::string_view text);

  // Of that event's arguments:
  [[nodiscard]] std::string_view text_argument(std::string_view key) const;
  [[nodiscard]] std::vector<std::pair<std::string_view, double>> numeric_arguments() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace telltale::import::chrome
