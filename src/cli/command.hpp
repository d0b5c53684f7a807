// How a command joins the tool. Each has one file in commands/, with a class and a registration:
//
//   class Count final : public Command {
//     void declare(Options& options) override { inputs_.declare(options); }
//     int run() override { print("{}\n", inputs_.open().totals().events); return 0; }
//     Inputs inputs_;
//   };
//   const Registration count_command{{.name = "count", .summary = "Count events"}, make<Count>};
//
// `run` reports failure by throwing: UsageError exits with 2, any other exception with 1.
#pragma once

#include <concepts>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "base/units.hpp"

namespace telltale::cli {

class UsageError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// An option or operand as declared; parser.cpp hands these to the parsing library.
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

class Command {
 public:
  virtual ~Command() = default;
  virtual void declare(Options& options) = 0;
  /// Returns the exit status.
  virtual int run() = 0;
};

/// The headings of `telltale --help`, in order.
enum class Group : std::uint8_t { recording, reading, analysis, files };

struct Description {
  std::string_view name;
  Group group = Group::analysis;
  std::string_view summary = {};   ///< One line, with no full stop.
  std::string_view details = {};   ///< Paragraphs, wrapped at 80 columns.
  std::string_view examples = {};  ///< One a line.
};

/// Define one at namespace scope.
struct Registration {
  using Factory = std::unique_ptr<Command> (*)();
  Registration(const Description& what, Factory how) noexcept;

  Description description;
  Factory factory;
  const Registration* next;
  static const Registration* first;
};

template <std::derived_from<Command> Concrete>
std::unique_ptr<Command> make() {
  return std::make_unique<Concrete>();
}

}  // namespace telltale::cli
