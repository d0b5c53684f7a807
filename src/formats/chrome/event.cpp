#include "formats/chrome/event.hpp"

#include <simdjson.h>

#include <charconv>
#include <cmath>

#include "formats/common/output.hpp"

namespace telltale::import::chrome {
namespace {

using JsonValue = simdjson::dom::element;

std::string_view text_of(JsonValue value) {
  std::string_view text;
  return value.get(text) == simdjson::SUCCESS ? clipped(text) : std::string_view();
}

/// Some writers put their numbers in quotes.
template <class Number>
std::optional<Number> number_of(JsonValue value) {
  Number number{};
  if (value.get(number) == simdjson::SUCCESS) return number;
  const std::string_view text = text_of(value);
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc{} || end != text.data() + text.size()) return std::nullopt;
  return number;
}

std::optional<trace::Time> nanoseconds_of(JsonValue microseconds) {
  const std::optional<double> real = number_of<double>(microseconds);
  if (!real || !(std::abs(*real) * 2000 < static_cast<double>(max_time))) return std::nullopt;
  // Times since 1970 are past a double's precision in nanoseconds.
  const auto whole = static_cast<trace::Time>(*real);
  return whole * 1000 + std::llround((*real - static_cast<double>(whole)) * 1000);
}

std::string name_of(JsonValue value) {
  return std::string(value.is_string() ? text_of(value) : clipped(simdjson::minify(value)));
}

Id id_of(JsonValue value) {
  const auto number = number_of<std::int64_t>(value);
  return number ? Id{*number} : Id{0, name_of(value)};
}

bool is_true(JsonValue value) {
  bool flag = false;
  return value.get(flag) == simdjson::SUCCESS && flag;
}

void read_rare_member(std::string_view key, JsonValue value, Event& event) {
  if (key == "id" || key == "bind_id") {
    event.id = name_of(value);
  } else if (key == "id2") {
    JsonValue inner;
    event.id_is_global = value["global"].get(inner) == simdjson::SUCCESS;
    if (event.id_is_global || value["local"].get(inner) == simdjson::SUCCESS) {
      event.id = name_of(inner);
    }
  } else if (key == "flow_in") {
    event.flows_in = is_true(value);
  } else if (key == "flow_out") {
    event.flows_out = is_true(value);
  } else if (key == "bp") {
    event.binds_enclosing = text_of(value) == "e";
  }
}

}  // namespace

struct EventParser::State {
  simdjson::dom::parser parser;
  std::optional<simdjson::dom::object> arguments;
  Event event;
};

EventParser::EventParser() : state_(std::make_unique<State>()) {}
EventParser::~EventParser() = default;

const Event* EventParser::parse(std::string_view text) {
  simdjson::dom::object members;
  if (state_->parser.parse(text.data(), text.size()).get(members) != simdjson::SUCCESS) {
    return nullptr;
  }
  Event& event = state_->event = {};
  state_->arguments.reset();
  for (const auto& [key, value] : members) {
    if (key == "ph") {
      event.phase = text_of(value).size() == 1 ? text_of(value)[0] : '\0';
    } else if (key == "ts") {
      event.time = nanoseconds_of(value);
    } else if (key == "pid") {
      event.process = id_of(value);
    } else if (key == "tid") {
      event.thread = id_of(value);
    } else if (key == "dur") {
      event.duration = nanoseconds_of(value);
    } else if (key == "cat") {
      event.category = text_of(value);
    } else if (key == "name") {
      event.name = text_of(value);
    } else if (key != "args") {
      read_rare_member(key, value, event);
    } else if (simdjson::dom::object arguments;
               value.get(arguments) == simdjson::SUCCESS && arguments.size() != 0) {
      state_->arguments = arguments;
      event.arguments = simdjson::minify(arguments);
    }
  }
  return &event;
}

std::string_view EventParser::text_argument(std::string_view key) const {
  JsonValue value;
  const bool found = state_->arguments && (*state_->arguments)[key].get(value) == simdjson::SUCCESS;
  return found ? text_of(value) : std::string_view();
}

std::vector<std::pair<std::string_view, double>> EventParser::numeric_arguments() const {
  std::vector<std::pair<std::string_view, double>> numbers;
  if (!state_->arguments) return numbers;
  for (const auto& [key, value] : *state_->arguments) {
    if (const auto number = number_of<double>(value)) numbers.emplace_back(key, *number);
  }
  return numbers;
}

}  // namespace telltale::import::chrome
