#include "guest/recorder/config.hpp"

#include <unistd.h>

#include <cerrno>

#include "guest/recorder/warnings.hpp"
#include "guest/ring/access.hpp"

namespace telltale::recorder {
namespace {

constexpr std::uint64_t kibibyte = 1024;
constexpr std::uint64_t mebibyte = kibibyte * kibibyte;
constexpr std::uint64_t default_buffer = 8 * mebibyte;
constexpr std::uint64_t default_catalogue = 16 * mebibyte;
constexpr std::uint64_t min_chunk_size = 4 * kibibyte;
constexpr std::uint64_t min_buffer = 4 * min_chunk_size;

ring::Shared<std::uint64_t> given_rank_plus_one;

struct Unit {
  std::string_view names;
  std::uint64_t scale;
};

std::optional<std::uint64_t> scale_of(std::string_view name, std::initializer_list<Unit> units) {
  for (auto [names, scale] : units) {
    if (name.empty() && names.starts_with(' ')) return scale;
    for (auto word = ring::next_word(names); !word.empty(); word = ring::next_word(names)) {
      if (ring::equal_ignoring_case(word, name)) return scale;
    }
  }
  return std::nullopt;
}

/// A decimal number and a unit. A unit whose names begin with a space may be left out.
std::optional<std::uint64_t> parse_quantity(std::string_view text,
                                            std::initializer_list<Unit> units) {
  text = trimmed(text);
  const std::string_view number = ring::before(text, text.find_first_not_of("0123456789."));
  const auto scale = scale_of(trimmed(ring::from(text, number.size())), units);
  if (!scale || number.find_first_not_of('.') == std::string_view::npos ||
      number.find('.') != number.rfind('.')) {
    return std::nullopt;
  }
  double digits = 0;
  double divisor = 1;
  for (std::size_t i = 0; i < number.size(); ++i) {
    if (number[i] != '.') digits = digits * 10 + (number[i] - '0');
    if (i > number.find('.')) divisor *= 10;
  }
  const double value = digits * static_cast<double>(*scale) / divisor;
  return value < 0x1p62 ? std::optional(static_cast<std::uint64_t>(value)) : std::nullopt;
}

std::optional<std::uint64_t> parse_mode(std::string_view text) {
  return scale_of(trimmed(text), {{"stream", TELLTALE_STREAM}, {"ring", TELLTALE_RING}});
}

std::optional<std::uint64_t> parse_when_full(std::string_view text) {
  return scale_of(trimmed(text), {{"drain", TELLTALE_DRAIN}, {"drop", TELLTALE_DROP}});
}

std::optional<std::uint64_t> parse_helper(std::string_view text) {
  return scale_of(trimmed(text),
                  {{"on yes 1", TELLTALE_HELPER}, {"off no none 0", TELLTALE_NO_HELPER}});
}

std::optional<std::uint64_t> parse_buffer(std::string_view text) {
  const auto size = parse_size(text);
  return size <= ring::max_pool_bytes ? size : std::nullopt;
}

template <class T>
T chosen(T option, const char* variable, Parser parse, const char* example) {
  return option != 0 ? option : static_cast<T>(read_variable(variable, parse, example));
}

const char* first_given(std::initializer_list<const char*> choices) {
  for (const char* choice : choices) {
    if (choice != nullptr && *choice != '\0') return choice;
  }
  return "";
}

/// A list that begins by naming something means that alone.
void add_kinds(ring::KindRules::List& kinds, std::string_view list) {
  std::string_view rest = list;
  const std::string_view first = ring::next_word(rest);
  if (!first.empty()) kinds.add(ring::pattern_of(first) == first ? " -all " : " ", list);
}

}  // namespace

std::string_view trimmed(std::string_view text) {
  constexpr std::string_view blanks = " \t\r\n";
  text = ring::from(text, text.find_first_not_of(blanks));
  return ring::before(text, text.find_last_not_of(blanks) + 1);
}

std::optional<std::uint64_t> parse_size(std::string_view text) {
  return parse_quantity(text, {{" b", 1},
                               {"k kb kib", kibibyte},
                               {"m mb mib", mebibyte},
                               {"g gb gib", kibibyte * mebibyte},
                               {"t tb tib", mebibyte * mebibyte}});
}

std::optional<std::uint64_t> parse_duration(std::string_view text) {
  if (trimmed(text) == "0") return 0;
  constexpr std::uint64_t second = ring::second;
  return parse_quantity(text, {{"ns", 1},
                               {"us µs", 1000},
                               {"ms", ring::millisecond},
                               {"s", second},
                               {"m min", 60 * second},
                               {"h", 3600 * second},
                               {"d", 86400 * second}});
}

std::optional<std::uint64_t> parse_count(std::string_view text) {
  if (text.find('.') != std::string_view::npos) return std::nullopt;
  return parse_quantity(text, {{" ", 1}});
}

void warn_unreadable(const char* name, std::string_view value, const char* example) {
  print_warning(Message::of(name, ": ignoring \"", value, "\"; expected ", example));
}

std::uint64_t read_variable(const char* name, Parser parse, const char* example) {
  const char* const text = ring::environment(name);
  if (text == nullptr) return 0;
  const auto value = parse(text);
  if (!value) warn_unreadable(name, text, example);
  return value.value_or(0);
}

std::uint64_t rank() {
  if (const std::uint64_t given = given_rank_plus_one.get()) return given - 1;
  for (const char* name : {"OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK", "SLURM_PROCID"}) {
    if (const char* const value = ring::environment(name)) return parse_count(value).value_or(0);
  }
  return 0;
}

void set_rank(std::string_view rank) {
  if (const auto number = parse_count(rank)) given_rank_plus_one.set(*number + 1);
}

bool wants_counter() {
  const char* const chosen = ring::environment("TELLTALE_CLOCK");
  if (chosen == nullptr) return ring::counter_is_trusted();
  if (ring::equal_ignoring_case(trimmed(chosen), "monotonic")) return false;
  if (ring::equal_ignoring_case(trimmed(chosen), "counter")) return true;
  warn_unreadable("TELLTALE_CLOCK", chosen, "counter or monotonic");
  return ring::counter_is_trusted();
}

std::uint64_t catalogue_limit() {
  static ring::Shared<std::uint64_t> limit;
  if (limit.get() == 0) {
    const std::uint64_t asked = read_variable("TELLTALE_CATALOGUE", parse_size, "a size, as 64M");
    limit.replace(0, format::round_up(std::clamp(asked != 0 ? asked : default_catalogue,
                                                 64 * kibibyte, ring::max_catalogue_size / 2),
                                      8));
  }
  return limit.get();
}

int Config::read(const telltale_options& options) {
  if (options.mode < 0 || options.mode > TELLTALE_RING || options.when_full < 0 ||
      options.when_full > TELLTALE_DROP || options.buffer > ring::max_pool_bytes ||
      options.rotate_age_ns < 0 || options.helper < 0 || options.helper > TELLTALE_NO_HELPER) {
    return EINVAL;
  }
  name.file.add(
      first_given({options.file, ring::environment("TELLTALE_FILE"), "telltale.%p.tell"}));
  std::array<char, sizeof name.directory> working{};
  if (getcwd(working.data(), working.size()) != nullptr) name.directory.add(working.data());
  ring_folder.add(first_given({options.ring_dir, ring::default_folder().c_str()}));
  if (name.file.overflowed() || ring_folder.overflowed()) return ENAMETOOLONG;

  add_kinds(kinds, first_given({options.kinds}));
  add_kinds(kinds, first_given({ring::environment("TELLTALE_KINDS")}));
  if (kinds.overflowed()) return E2BIG;

  output = options.output;
  ring_mode = chosen(options.mode, "TELLTALE_MODE", parse_mode, "stream or ring") == TELLTALE_RING;
  drop_when_full = chosen(options.when_full, "TELLTALE_WHEN_FULL", parse_when_full,
                          "drain or drop") == TELLTALE_DROP;
  wants_watcher =
      chosen(options.helper, "TELLTALE_HELPER", parse_helper, "on or off") != TELLTALE_NO_HELPER;
  buffer = chosen(options.buffer, "TELLTALE_BUFFER", parse_buffer, "a size up to 3G, as 4M");
  buffer = buffer == 0 ? default_buffer : std::max(buffer, min_buffer);
  if (!ring_mode && !has_callbacks()) {
    rotation.size =
        chosen(options.rotate_size, "TELLTALE_ROTATE_SIZE", parse_size, "a size, as 1G");
    rotation.age =
        chosen(options.rotate_age_ns, "TELLTALE_ROTATE_AGE", parse_duration, "a duration, as 1h");
    rotation.keep = chosen(options.rotate_keep, "TELLTALE_ROTATE_KEEP", parse_count, "a number");
    if (!rotation.is_on()) rotation.keep = 0;
  }
  return 0;
}

ring::Geometry Config::geometry() const {
  // Small rings get small chunks, so that there are enough to share among threads.
  constexpr std::uint64_t wanted_chunks = 32;
  const std::uint64_t chunk_size =
      std::clamp(std::bit_floor(buffer / wanted_chunks), min_chunk_size, format::max_chunk_size);
  // The ring's catalogue also holds this recording's own entries, and a few repeated ones.
  const std::uint64_t catalogue_size = catalogue_limit() + mebibyte;
  constexpr std::uint64_t keep_areas = 128;
  const std::uint64_t keep_area_size =
      std::clamp(std::bit_floor(buffer / keep_areas), 16 * kibibyte, 256 * kibibyte);
  return {chunk_size,     buffer / chunk_size,       ring::max_slots,
          catalogue_size, ring::max_meter_cells,     ring::LabelTable::max_levels,
          keep_area_size, ring_mode ? keep_areas : 0};
}

}  // namespace telltale::recorder
