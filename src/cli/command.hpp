// How a command joins the tool, unless it is a report (see report/report.hpp). Each has one file in
// commands/, with a class and a registration:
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
#include <string_view>
#include <vector>

#include "base/options.hpp"

namespace telltale::cli {

class Command {
 public:
  virtual ~Command() = default;
  virtual void declare(Options& options) = 0;
  /// Returns the exit status.
  virtual int run() = 0;
};

/// The headings of `telltale --help`, in order.
enum class Group : std::uint8_t { recording, reading, analysis, files, unlisted };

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
};

struct KnownCommand {
  Description description;
  std::function<std::unique_ptr<Command>()> make;
};
/// Those that are registered and one for each report, in the order of `telltale --help`.
std::vector<KnownCommand> known_commands();

template <std::derived_from<Command> Concrete>
std::unique_ptr<Command> make() {
  return std::make_unique<Concrete>();
}

}  // namespace telltale::cli
