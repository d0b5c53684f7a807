#include "formats/mps/table.hpp"

#include <algorithm>
#include <charconv>

#include "formats/common/input/words.hpp"

namespace telltale::import::mps {
namespace {

Parameter parse_parameter(std::string_view word) {
  const std::size_t colon = word.rfind(':');
  Parameter parameter{.name = word.substr(2, colon - 2), .sort = static_cast<Sort>(word[0])};
  const char* const end = word.data() + word.size();
  const char* const dot = std::from_chars(word.data() + colon + 1, end, parameter.offset).ptr;
  if (dot != end) std::from_chars(dot + 1, end, parameter.bit);
  return parameter;
}

}  // namespace

Table::Table(std::string_view version, std::string_view rows) : version_(version) {
  while (!rows.empty()) {
    Words words(take_line(rows));
    std::uint64_t code = 0;
    if (!words.hex(code)) continue;
    Definition& definition = definitions_.at(code);
    definition.code = static_cast<std::uint16_t>(code);
    definition.name = words.word();
    definition.kind = words.word();
    words.decimal(definition.size);
    while (!words.empty()) definition.parameters.push_back(parse_parameter(words.word()));
  }
}

const Definition& Table::find(std::string_view name) const {
  const auto* const found = std::ranges::find(definitions_, name, &Definition::name);
  return found != definitions_.end() ? *found : definitions_[0];
}

const std::array<Table, 2>& tables() {
  static const std::array<Table, 2> all{Table("2.0.0", rows_2_0_0), Table("1.6.1", rows_1_6_1)};
  return all;
}

}  // namespace telltale::import::mps
