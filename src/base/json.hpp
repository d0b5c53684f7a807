// Streams one JSON value, and a newline, to standard output.
//
//   Json json;
//   json.object([&] {
//     json.member("events", count);
//     json.array("pauses", [&] { for (Time pause : pauses) json.value(pause); });
//   });
#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>

namespace telltale::cli {

class Json {
 public:
  Json() = default;
  /// Appends to `text` instead, with no line breaks.
  explicit Json(std::string& text) : text_(&text) {}

  template <std::invocable Fill>
  void object(Fill&& fill) {
    open('{');
    fill();
    close('}');
  }
  template <std::invocable Fill>
  void array(Fill&& fill) {
    open('[');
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
  void open(char bracket);
  void close(char bracket);
  void begin_item();
  void end_item();

  std::string* text_ = nullptr;
  std::string pending_;
  std::size_t depth_ = 0;
  bool empty_ = true;  ///< The innermost open container has no item yet.
  bool after_key_ = false;
};

}  // namespace telltale::cli
