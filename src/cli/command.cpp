#include "cli/command.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

namespace telltale::cli {

const Registration* Registration::first = nullptr;

Registration::Registration(const Description& what, Factory how) noexcept
    : description(what), factory(how), next(std::exchange(first, this)) {}

Option& Options::custom(std::string names, std::string placeholder, std::string help,
                        std::function<void(const std::string&)> take) {
  options_.push_back({std::move(names), std::move(placeholder), std::move(help), std::move(take)});
  return options_.back();
}

Option& Options::flag(std::string names, bool& target, std::string help) {
  Option& option = custom(std::move(names), "", std::move(help),
                          [&target](const std::string&) { target = true; });
  option.is_flag = true;
  return option;
}

Option& Options::choice(std::string names, std::string& target, std::vector<std::string> choices,
                        std::string help) {
  std::string placeholder = fmt::format("{}", fmt::join(choices, "|"));
  auto take = [&target, choices = std::move(choices)](const std::string& text) {
    if (std::find(choices.begin(), choices.end(), text) == choices.end()) {
      throw UsageError(fmt::format("'{}' is not one of {}", text, fmt::join(choices, ", ")));
    }
    target = text;
  };
  return custom(std::move(names), std::move(placeholder), std::move(help), std::move(take));
}

}  // namespace telltale::cli
