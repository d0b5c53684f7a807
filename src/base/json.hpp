// Streams one JSON value to a sink.
//
//   Json json(out);
//   json.object([&] {
//     json.member("count", pauses.size());
//     json.objects("pauses", pauses, [&](const Pause& pause) { json.member("ns", pause.length); });
//   });
#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/sink.hpp"

namespace telltale {
inline namespace base {

class Json {
 public:
  /// For a reader with little room. Beside an array `NAME` that lost items, `NAME_left_out` says
  /// how many. Arrays of numbers and text lose none.
  struct Limits {
    std::size_t items = SIZE_MAX;  ///< Objects and arrays in any one array.
    std::size_t text = SIZE_MAX;   ///< Bytes of one string.
    std::size_t total = SIZE_MAX;  ///< Bytes after which arrays take no more objects or arrays.
  };

  /// Indented, and ended by a newline.
  explicit Json(Sink& out = standard_output()) : out_(&out), text_(pending_) {}
  /// Appends to `text`, with no line breaks.
  explicit Json(std::string& text) : text_(text) {}
  Json(std::string& text, Limits limits) : text_(text), limits_(limits) {}
  Json(const Json&) = delete;
  Json& operator=(const Json&) = delete;

  template <std::invocable Fill>
  void object(Fill&& fill) {
    if (!open('{')) return;
    fill();
    close('}');
  }
  template <std::invocable Fill>
  void array(Fill&& fill) {
    if (!open('[')) return;
    fill();
    close(']');
  }
  template <std::invocable Fill>
  void object(std::string_view name, Fill&& fill) {
    key(name).object(fill);
  }
  template <std::invocable Fill>
  void array(std::string_view name, Fill&& fill) {
    key(name).array(fill);
  }
  /// An array with an object for each item, whose members `fill` gives.
  template <class Items, class Fill>
  void objects(std::string_view name, const Items& items, Fill&& fill) {
    array(name, [&] {
      for (const auto& item : items) object([&] { fill(item); });
    });
  }
  /// The same for the few points of a chart, which limits leave whole: a part would mislead.
  template <class Items, class Fill>
  void points(std::string_view name, const Items& items, Fill&& fill) {
    array(name, [&] {
      open_.back().is_limited = false;
      for (const auto& item : items) object([&] { fill(item); });
    });
  }
  template <class Items>
  void values(std::string_view name, const Items& items) {
    array(name, [&] {
      for (const auto& item : items) value(item);
    });
  }
  template <class Value>
  void member(std::string_view name, const Value& content) {
    key(name).value(content);
  }

  Json& key(std::string_view name);

  void value(std::nullptr_t) { literal("null"); }
  void value(bool truth) { literal(truth ? "true" : "false"); }
  /// JSON has no NaN or infinity: they become null.
  void value(double number);
  void value(std::string_view text);
  void value(const char* text) { value(std::string_view(text)); }
  template <std::integral Integer>
  void value(Integer number) {
    literal(std::to_string(number));
  }
  template <class Value>
  void value(const std::optional<Value>& content) {
    content ? value(*content) : value(nullptr);
  }
  /// Text that is JSON already.
  void literal(std::string_view text);

 private:
  struct Container {
    bool is_array = false;
    bool is_limited = true;
    bool empty = true;
    std::size_t nested = 0;    ///< Objects and arrays that an array has taken.
    std::size_t left_out = 0;  ///< And those that it has not.
    std::string last_key = {};
  };

  /// False if the limits leave it out.
  bool open(char bracket);
  void close(char bracket);
  bool admits_nested();
  void begin_item();
  void end_item();
  void new_line();

  Sink* out_ = nullptr;
  std::string pending_;
  std::string& text_;  ///< The caller's string or, with a sink, `pending_`.
  std::optional<Limits> limits_;
  std::vector<Container> open_;
  bool after_key_ = false;
};

}  // namespace base
}  // namespace telltale
