// Options and operands, declared apart from the library that parses them.
#pragma once

#include <functional>
#include <stdexcept>
#include <string>
#include <vector>

#include "base/periods.hpp"
#include "base/units.hpp"

namespace telltale {
inline namespace base {

/// A mistake in the command line.
class UsageError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// An option or operand as declared.
struct Option {
  std::string names;        ///< "-o,--output", or an operand's name in capitals.
  std::string placeholder;  ///< Empty for a flag or an operand.
  std::string help;
  /// Called with each value, in order. May throw std::invalid_argument or UsageError.
  std::function<void(const std::string&)> take;
  bool is_flag = false;
  bool is_required = false;
  bool is_repeatable = false;

  Option& required() {
    is_required = true;
    return *this;
  }
  Option& repeatable() {
    is_repeatable = true;
    return *this;
  }
};

/// Each typed function stores into a plain variable, a std::optional, or a std::vector, which makes
/// the option repeatable. The result is valid until the next declaration.
class Options {
 public:
  Option& custom(std::string names, std::string placeholder, std::string help,
                 std::function<void(const std::string&)> take);
  Option& flag(std::string names, bool& target, std::string help);
  Option& choice(std::string names, std::string& target, std::vector<std::string> choices,
                 std::string help);

  template <class Target>
  Option& text(const char* names, const char* placeholder, Target& target, const char* help) {
    return parsed(names, placeholder, target, help, [](const std::string& text) { return text; });
  }
  /// A whole number, 0 or more.
  template <class Target>
  Option& count(const char* names, Target& target, const char* help) {
    return parsed(names, "N", target, help, parse_count);
  }
  /// Nanoseconds.
  template <class Target>
  Option& duration(const char* names, Target& target, const char* help) {
    return parsed(names, "TIME", target, help, parse_duration);
  }
  /// Bytes.
  template <class Target>
  Option& size(const char* names, Target& target, const char* help) {
    return parsed(names, "SIZE", target, help, parse_size);
  }

  /// --from, and `end`: --to, unless that means something else to the command.
  void window(Period& target, const std::string& end = "--to");

  /// Everything from the first operand on is an operand, as for `env` or `time`.
  void stop_at_first_operand() { stops_at_first_operand_ = true; }

  [[nodiscard]] const std::vector<Option>& all() const { return options_; }
  [[nodiscard]] bool stops_at_first_operand() const { return stops_at_first_operand_; }

 private:
  template <class Target, class Parse>
  Option& parsed(const char* names, const char* placeholder, Target& target, const char* help,
                 Parse parse) {
    return custom(names, placeholder, help,
                  [&target, parse](const std::string& text) { target = parse(text); });
  }
  template <class Element, class Parse>
  Option& parsed(const char* names, const char* placeholder, std::vector<Element>& target,
                 const char* help, Parse parse) {
    return custom(names, placeholder, help,
                  [&target, parse](const std::string& text) { target.push_back(parse(text)); })
        .repeatable();
  }

  std::vector<Option> options_;
  bool stops_at_first_operand_ = false;
};

}  // namespace base
}  // namespace telltale
