#include "base/options.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

namespace telltale {
inline namespace base {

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

void Options::window(Period& target, const std::string& end) {
  const auto bound = [&target, &end](Time& moment) {
    return [&target, &moment, end](const std::string& text) {
      moment = parse_duration(text);
      if (target.from >= target.to) throw UsageError("--from must be earlier than " + end);
    };
  };
  custom("--from", "TIME", "Leave out what ended before this time, such as 1.5s",
         bound(target.from));
  custom(end, "TIME", "Leave out what began at or after this time", bound(target.to));
}

}  // namespace base
}  // namespace telltale
