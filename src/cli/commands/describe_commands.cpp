// The manual page and the shells' completions, which the build makes from the commands themselves.
#include <fmt/format.h>

#include <map>

#include "base/name_list.hpp"
#include "base/output.hpp"
#include "cli/command.hpp"
#include "telltale/schema.h"

namespace telltale::cli {
namespace {

struct Listed {
  Description description;
  std::vector<Option> options;  ///< And operands. Their `take` must not be called.
};
using Listing = std::vector<Listed>;

Listing listed_commands() {
  Listing all;
  for (const KnownCommand& known : known_commands()) {
    if (known.description.group == Group::unlisted) continue;
    Options options;
    known.make()->declare(options);
    all.push_back({known.description, {options.all().begin(), options.all().end()}});
  }
  return all;
}

std::vector<std::string> switches_of(const Option& option) {
  return option.names.starts_with('-') ? split_names(option.names) : std::vector<std::string>{};
}

std::string with_escapes(std::string_view text, const std::map<char, const char*>& escapes) {
  std::string result;
  for (const char c : text) escapes.contains(c) ? result += escapes.at(c) : result += c;
  return result;
}

std::string as_roff(std::string_view text) {
  return "\\&" +
         with_escapes(text, {{'\\', "\\e"}, {'-', "\\-"}, {'\'', "\\(aq"}, {'\n', "\n\\&"}});
}

void print_manual(const Listing& commands) {
  print(
      ".TH TELLTALE 1 \"\" \"telltale {}\"\n.SH NAME\n"
      "telltale \\- record a program, and explain its pauses, memory and parallel time\n"
      ".SH SYNOPSIS\n.B telltale\n.I COMMAND\n[\\fIOPTIONS\\fR] ...\n.SH COMMANDS\n",
      TELLTALE_VERSION);
  for (const auto& [description, options] : commands) {
    print(".SS {}\n{}.\n", description.name, as_roff(description.summary));
    if (!description.details.empty()) print("{}\n", as_roff(description.details));
    for (const Option& option : options) {
      print(".TP\n\\fB{}\\fR {}\n{}\n", as_roff(with_escapes(option.names, {{',', ", "}})),
            as_roff(option.placeholder), as_roff(option.help));
    }
    if (!description.examples.empty()) print(".PP\n.nf\n{}\n.fi\n", as_roff(description.examples));
  }
  print(".SH SEE ALSO\nThe guides and the reference, in \\fIshare/doc/telltale\\fR.\n");
}

void print_bash(const Listing& commands) {
  print("_telltale() {{\n  local words= word=${{COMP_WORDS[COMP_CWORD]}}\n");
  print("  case $COMP_CWORD:${{COMP_WORDS[1]}}:$word in\n");
  std::vector<std::string_view> names;
  for (const Listed& command : commands) names.push_back(command.description.name);
  base::print("    1:* | 2:help:*) words='{}' ;;\n", fmt::join(names, " "));
  for (const auto& [description, options] : commands) {
    print("    *:{}:-*) words='--help", description.name);
    for (const Option& option : options) {
      for (const std::string& name : switches_of(option)) print(" {}", name);
    }
    print("' ;;\n");
  }
  print(
      "  esac\n  COMPREPLY=($(compgen -W \"$words\" -- \"$word\"))\n}}\n"
      "complete -o default -F _telltale telltale\n");
}

void print_zsh(const Listing& commands) {
  const auto quoted = [](std::string_view text) {
    return with_escapes(text, {{'\'', "'\\''"}, {'[', "\\["}, {']', "\\]"}, {':', "\\:"}});
  };
  print("#compdef telltale\nif (( CURRENT == 2 )); then\n  local -a names=(\n");
  for (const Listed& command : commands)
    print("    '{}:{}'\n", command.description.name, quoted(command.description.summary));
  print("  )\n  _describe command names\n  return\nfi\n");
  print("shift words\n(( CURRENT-- ))\ncase $words[1] in\n");
  for (const auto& [description, options] : commands) {
    print("  {}) _arguments", description.name);
    for (const Option& option : options) {
      for (const std::string& name : switches_of(option))
        print(" '*{}[{}]{}'", name, quoted(option.help), option.is_flag ? "" : ":value:_files");
    }
    print(" '*:file:_files' ;;\n");
  }
  print("esac\n");
}

void print_fish(const Listing& commands) {
  const auto quoted = [](std::string_view text) {
    return with_escapes(text, {{'\'', "\\'"}, {'\\', "\\\\"}});
  };
  for (const auto& [description, options] : commands) {
    print("complete -c telltale -n __fish_use_subcommand -f -a {} -d '{}'\n", description.name,
          quoted(description.summary));
    for (const Option& option : options) {
      for (const std::string& name : switches_of(option)) {
        const bool is_long = name.starts_with("--");
        print("complete -c telltale -n '__fish_seen_subcommand_from {}' -{} {}{} -d '{}'\n",
              description.name, is_long ? 'l' : 's', name.substr(is_long ? 2 : 1),
              option.is_flag ? "" : " -r", quoted(option.help));
      }
    }
  }
}

class DescribeCommands final : public Command {
  void declare(Options& options) override {
    options.choice("FORM", form_, {"man", "bash", "zsh", "fish"}, "What to print").required();
  }
  int run() override {
    const std::map<std::string, void (*)(const Listing&)> printers{
        {"man", print_manual}, {"bash", print_bash}, {"zsh", print_zsh}, {"fish", print_fish}};
    printers.at(form_)(listed_commands());
    return 0;
  }

  std::string form_;
};

const Registration describe_commands{{.name = "describe-commands",
                                      .group = Group::unlisted,
                                      .summary = "Print the manual page, or a shell's completions"},
                                     make<DescribeCommands>};

}  // namespace
}  // namespace telltale::cli
