#include "formats/mps/version.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <optional>
#include <span>
#include <vector>

#include "formats/common/input/lines.hpp"
#include "formats/common/input/words.hpp"

namespace telltale::import::mps {
namespace {

/// What can be seen of a record without a table.
struct Outline {
  std::uint64_t code = 0;
  std::size_t extent = 0;                  ///< Bytes or, in text, parameters.
  std::array<std::uint64_t, 6> leading{};  ///< The first parameters, were it an EventInit.
};

constexpr std::size_t records_to_convince = 4;

std::array<std::uint64_t, 6> leading_numbers(std::string_view parameters) {
  std::array<std::uint64_t, 6> numbers{};
  if (parameters.size() < numbers.size() * 4) return numbers;
  for (std::size_t i = 0; i < numbers.size(); ++i) {
    numbers[i] = format::load<std::uint32_t>(parameters.data() + i * 4);
  }
  return numbers;
}

std::vector<Outline> binary_outlines(std::string_view head) {
  std::vector<Outline> outlines;
  while (head.size() >= header_size) {
    const std::size_t size = Record{.bytes = head.data()}.size();
    if (size < header_size || size > max_record_size || size % 8 != 0) break;
    outlines.push_back({Record{.bytes = head.data()}.code(), size,
                        leading_numbers(head.substr(header_size, size - header_size))});
    head.remove_prefix(std::min(size, head.size()));
  }
  return outlines;
}

std::optional<Outline> line_outline(std::string_view line) {
  Words words(line);
  Outline outline;
  std::uint64_t number = 0;
  if (!words.hex(number) || !words.hex(outline.code)) return std::nullopt;
  // The code is right-aligned in four columns, which few other kinds of text have.
  const bool aligned = line.find("   ") == line.find(' ');
  if (!aligned && line.find_first_of(" \t") != 16) return std::nullopt;
  for (; !words.empty(); ++outline.extent) {
    if (outline.extent < outline.leading.size() && words.hex(number)) {
      outline.leading[outline.extent] = number;
    } else if (words.word().starts_with('"')) {
      ++outline.extent;
      break;
    }
  }
  return outline;
}

std::vector<Outline> text_outlines(std::string_view head) {
  std::vector<Outline> outlines;
  while (!head.empty()) {
    const std::string_view line = trimmed(take_line(head));
    if (!line.empty()) outlines.push_back(line_outline(line).value_or(Outline{}));
  }
  return outlines;
}

/// EventInit has changed its code from version to version, but never its parameters.
bool is_version_record(const Outline& outline) {
  const auto [major, median, minor, max_code, max_name_size, word_width] = outline.leading;
  return major > 0 && major < 100 && median < 100 && minor < 100 && outline.code > 0 &&
         outline.code <= max_code && max_code < 0x1000 && max_name_size < 100 &&
         (word_width == 32 || word_width == 64);
}

Identity stated_identity(Form form, const Outline& record) {
  const std::string version =
      fmt::format("{}.{}.{}", record.leading[0], record.leading[1], record.leading[2]);
  Identity identity{.stated = true, .convincing = true};
  const auto* const table = std::ranges::find(tables(), version, &Table::version);
  if (table == tables().end() || table->find("EventInit").code != record.code) {
    identity.refusal = fmt::format(
        "MPS event version {}{} is not supported; 2.0.0 (release 1.118) and 1.6.1 (releases 1.116 "
        "and 1.117) are",
        version, table == tables().end() ? "" : " with a development snapshot's codes");
  } else if (form == Form::binary && record.leading[5] != 64) {
    identity.refusal =
        "binary logs of a 32-bit MPS are not supported; give the text that its mpseventcnv writes";
  } else {
    identity.table = table;
  }
  return identity;
}

Identity inferred_identity(Form form, std::span<const Outline> outlines, bool whole_file) {
  Identity identity;
  std::size_t best = 0;
  for (const Table& table : tables()) {
    const auto fits = static_cast<std::size_t>(std::ranges::count_if(outlines, [&](auto& outline) {
      const Definition& definition = table[outline.code];
      return definition.known() &&
             (form == Form::binary ? definition.allows(outline.extent)
                                   : definition.parameters.size() == outline.extent);
    }));
    if (fits > best) identity.table = &table;
    best = std::max(best, fits);
  }
  // Tables share sizes by chance, so a version that is not listed fits in part.
  identity.convincing =
      best * 10 >= outlines.size() * 7 && best > 0 && (best >= records_to_convince || whole_file);
  return identity;
}

bool is_mpseventtxt(std::string_view head) {
  Words words(take_line(head));
  std::uint64_t code = 0;
  if (!words.hex(code) || !words.hex(code)) return false;
  const std::string_view name = words.word();
  return !name.empty() && std::ranges::any_of(tables(), [&](const Table& table) {
    return table[code].name == name;
  });
}

}  // namespace

Identity identify(Form form, std::string_view head) {
  std::vector<Outline> outlines;
  bool whole_file = true;
  if (form == Form::text) {
    if (is_mpseventtxt(without_mark(head))) {
      return {.refusal =
                  "mpseventtxt has rounded this text's numbers; give the binary log, or the text "
                  "that mpseventcnv writes",
              .convincing = true};
    }
    outlines = text_outlines(without_mark(head));
  } else {
    // The header has no padding on i386.
    constexpr std::size_t packed_header_size = 12;
    if (head.size() > header_size) {
      const Outline packed{Record{.bytes = head.data()}.code(), 0,
                           leading_numbers(head.substr(packed_header_size))};
      if (is_version_record(packed) && packed.leading[5] == 32)
        return stated_identity(form, packed);
    }
    outlines = binary_outlines(head);
    std::size_t covered = 0;
    for (const Outline& outline : outlines) covered += outline.extent;
    whole_file = covered + header_size > head.size();
  }
  // Only the banner can come before it, and only in sorted text.
  const auto first = std::span(outlines).first(std::min(outlines.size(), records_to_convince));
  const auto stated = std::ranges::find_if(first, is_version_record);
  return stated != first.end() ? stated_identity(form, *stated)
                               : inferred_identity(form, outlines, whole_file);
}

}  // namespace telltale::import::mps
