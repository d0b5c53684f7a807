#include "formats/charm/ptc.hpp"

#include <algorithm>

#include "formats/common/input/lines.hpp"
#include "formats/common/input/words.hpp"

namespace telltale::import::charm {
namespace {

bool read_processors(Ptc& ptc, Words words) {
  std::int32_t count = 0;
  if (!words.decimal(count) || count < 1 || !words.empty()) return false;
  ptc.processors = count;
  return true;
}

bool read_languages(Ptc& ptc, Words words) {
  std::int32_t largest = 0;
  std::size_t count = 0;
  if (!words.decimal(largest) || !words.decimal(count)) return false;
  for (; count > 0; --count) {
    std::int32_t number = 0;
    if (!words.decimal(number) || words.empty()) return false;
    ptc.languages[std::string(words.word())].number = number;
  }
  return words.empty();
}

bool read_registrations(Ptc& ptc, Words words) {
  std::int32_t number = 0;
  std::int32_t largest = 0;
  std::size_t count = 0;
  if (!words.decimal(number) || !words.decimal(largest) || !words.decimal(count)) return false;
  const auto language = std::ranges::find(ptc.languages, number,
                                          [](const auto& entry) { return entry.second.number; });
  if (language == ptc.languages.end()) return false;
  for (; count > 0; --count) {
    if (!words.decimal(number) || words.word().empty()) return false;
    language->second.events.insert(number);
  }
  return true;
}

}  // namespace

Ptc read_ptc(const File& file) {
  Ptc ptc;
  Lines lines(file);
  std::size_t parts = 0;
  while (lines.next() && parts < 2 + ptc.languages.size()) {
    const Words words(lines.text());
    if (words.empty()) continue;
    const auto read = parts == 0   ? read_processors
                      : parts == 1 ? read_languages
                                   : read_registrations;
    if (!read(ptc, words)) {
      ptc.problem = lines.where() + ": corrupt or cut short";
      // Part of a name would be taken for a language whose logs are missing.
      if (parts == 1) ptc.languages.clear();
      return ptc;
    }
    ++parts;
  }
  if (parts < 2 + ptc.languages.size()) {
    ptc.problem = file.name + ": cut short, as a run that crashed leaves it";
  }
  return ptc;
}

bool looks_like_ptc(std::string_view head) {
  Ptc ptc;
  head = without_mark(head);
  return read_processors(ptc, Words(take_line(head))) &&
         read_languages(ptc, Words(take_line(head))) && !ptc.languages.empty() &&
         read_registrations(ptc, Words(take_line(head)));
}

}  // namespace telltale::import::charm
