// The only file that includes CLI11, which takes longer to compile than the rest of the tool.
#include "cli/parser.hpp"

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <algorithm>
#include <array>
#include <optional>
#include <utility>

#include "base/output.hpp"
#include "telltale/schema.h"

namespace telltale::cli {
namespace {

KnownCommand find_command(std::string_view name) {
  for (const KnownCommand& command : known_commands()) {
    if (command.description.name == name) return command;
  }
  throw UsageError(fmt::format("there is no command '{}'; see 'telltale --help'", name));
}

void print_overview() {
  constexpr std::array headings{"Record and steer", "Read", "Explain", "Manage traces"};
  print(
      "Telltale is a flight recorder for language runtimes, memory managers and\n"
      "parallel runtimes.\n\n{} telltale COMMAND [OPTIONS] ...\n",
      styled("Usage:", Style::bold));
  std::optional<Group> group;
  for (const KnownCommand& command : known_commands()) {
    const Description& description = command.description;
    if (description.group == Group::unlisted) continue;
    if (std::exchange(group, description.group) != description.group) {
      print("\n{}\n",
            styled(headings.at(static_cast<std::size_t>(description.group)), Style::bold));
    }
    print("  {:<11}{}\n", description.name, description.summary);
  }
  print(
      "\n{}\n"
      "  telltale record -o run.tell --probe boehm -- guile program.scm\n"
      "  telltale summary run.tell\n"
      "  telltale sql -c 'SELECT type, count(*) FROM events GROUP BY type' run.tell\n\n"
      "'telltale COMMAND --help' describes a command; 'telltale --version' gives the version.\n",
      styled("Examples", Style::bold));
}

std::string examples_text(std::string_view examples) {
  if (examples.empty()) return {};
  std::string text = "Examples:";
  for (const std::string& line : CLI::detail::split(std::string(examples), '\n')) {
    text += "\n  " + line;
  }
  return text;
}

// CLI11 would take an operand such as [a,b] for a list. A NUL, which no argument can hold, hides
// the closing bracket until the value is taken.
std::vector<std::string> as_cli11_wants(std::span<const std::string> arguments) {
  std::vector<std::string> reversed(arguments.rbegin(), arguments.rend());
  for (std::string& argument : reversed) {
    if (argument.starts_with('[') && argument.ends_with(']')) argument += '\0';
  }
  return reversed;
}

void add_option(CLI::App& app, const Option& option) {
  if (option.is_flag) {
    app.add_flag_callback(
        option.names, [&option] { option.take({}); }, option.help);
    return;
  }
  const auto take_all = [&option](const CLI::results_t& values) {
    try {
      for (const std::string& value : values) option.take(value.substr(0, value.find('\0')));
    } catch (const std::invalid_argument& error) {
      throw UsageError(option.names.substr(option.names.rfind(',') + 1) + ": " + error.what());
    }
    return true;
  };
  CLI::Option* added = app.add_option(option.names, take_all, option.help);
  added->required(option.is_required)->type_name(option.placeholder);
  if (!option.is_repeatable) return;
  added->take_all();
  if (added->get_positional()) {
    added->expected(1, -1)->allow_extra_args();
  } else {
    added->trigger_on_parse();  // In the order typed, also between one option and another.
  }
}

}  // namespace

std::unique_ptr<Command> parse_command_line(std::span<const std::string> arguments) {
  if (arguments.empty()) throw UsageError("no command given; see 'telltale --help'");
  const std::string& first = arguments.front();
  if (first == "--version" || first == "-V") {
    print("telltale {}\n", TELLTALE_VERSION);
    return nullptr;
  }
  if (first == "help" && arguments.size() > 1) {
    return parse_command_line(std::array<std::string, 2>{arguments[1], "--help"});
  }
  if (first == "--help" || first == "-h" || first == "help") {
    print_overview();
    return nullptr;
  }

  const KnownCommand known = find_command(first);
  const Description& description = known.description;
  std::unique_ptr<Command> command = known.make();
  Options options;
  command->declare(options);

  CLI::App app(
      fmt::format("{}.\n{}{}{}", description.summary, description.details.empty() ? "" : "\n",
                  description.details, description.details.empty() ? "" : "\n"),
      "telltale " + first);
  app.set_help_flag("-h,--help", "Show this help");
  app.footer(examples_text(description.examples));
  app.positionals_at_end(options.stops_at_first_operand());
  app.get_formatter()->label("REQUIRED", "(required)");
  app.get_formatter()->label("Positionals", "Operands");
  for (const Option& option : options.all()) add_option(app, option);
  try {
    app.parse(as_cli11_wants(arguments.subspan(1)));
  } catch (const CLI::CallForHelp&) {
    print("{}", app.help());
    return nullptr;
  } catch (const CLI::ParseError& error) {
    throw UsageError(fmt::format("{}; see 'telltale {} --help'", error.what(), first));
  }
  return command;
}

}  // namespace telltale::cli
