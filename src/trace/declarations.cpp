#include "trace/declarations.hpp"

#include <algorithm>
#include <charconv>

namespace telltale::trace {
namespace {

/// Removes from `text`, and returns, what comes before the first `separator`.
std::string_view take_until(std::string_view& text, char separator) {
  const std::string_view taken = text.substr(0, text.find(separator));
  text.remove_prefix(std::min(text.size(), taken.size() + 1));
  return taken;
}

std::string as_one_line(std::string text) {
  std::ranges::replace(text, '\n', ' ');
  return text;
}

}  // namespace

std::pair<std::string, std::string> as_property(const Declaration& declaration,
                                                std::string_view tag) {
  std::string key(declaration_prefix);
  key.append(lack_names.at(static_cast<std::size_t>(declaration.sort)));
  key.append(".").append(declaration.subject).append(":").append(tag);
  std::string value = as_one_line(declaration.reason);
  if (!declaration.advice.empty()) value += "\nadvice=" + as_one_line(declaration.advice);
  if (declaration.events != 0) value += "\nevents=" + std::to_string(declaration.events);
  if (declaration.from != Declaration{}.from) value += "\nfrom=" + std::to_string(declaration.from);
  if (declaration.to != Declaration{}.to) value += "\nto=" + std::to_string(declaration.to);
  return {key, value};
}

std::optional<Declaration> parse_declaration(std::string_view key, std::string_view value) {
  if (!key.starts_with(declaration_prefix)) return std::nullopt;
  key.remove_prefix(declaration_prefix.size());
  key = take_until(key, ':');
  const auto* const sort = std::ranges::find(lack_names, take_until(key, '.'));
  // A sort from a later release still says that the subject is not exact.
  Declaration declaration{
      sort != lack_names.end() ? static_cast<Lack>(sort - lack_names.begin()) : Lack::estimated,
      std::string(key), std::string(take_until(value, '\n'))};
  while (!value.empty()) {
    std::string_view line = take_until(value, '\n');
    const std::string_view name = take_until(line, '=');
    const auto read = [&](auto& number) {
      std::from_chars(line.data(), line.data() + line.size(), number);
    };
    if (name == "advice") declaration.advice = line;
    if (name == "events") read(declaration.events);
    if (name == "from") read(declaration.from);
    if (name == "to") read(declaration.to);
  }
  if (declaration.from > declaration.to) std::swap(declaration.from, declaration.to);
  return declaration;
}

}  // namespace telltale::trace
