#include "cli/command.hpp"

#include <algorithm>
#include <utility>

#include "cli/analysis_command.hpp"

namespace telltale::cli {
namespace {

const Registration* last_registration = nullptr;

}  // namespace

Registration::Registration(const Description& what, Factory how) noexcept
    : description(what), factory(how), next(std::exchange(last_registration, this)) {}

std::vector<KnownCommand> known_commands() {
  std::vector<KnownCommand> all;
  for (const Registration* each = last_registration; each != nullptr; each = each->next) {
    all.push_back({each->description, each->factory});
  }
  for (const report::Definition& each : report::definitions()) {
    all.push_back({{each.name, Group::analysis, each.summary, each.details, each.examples},
                   [&each] { return make_analysis_command(each); }});
  }
  std::ranges::sort(all, {}, [](const KnownCommand& command) {
    return std::pair(command.description.group, command.description.name);
  });
  return all;
}

}  // namespace telltale::cli
