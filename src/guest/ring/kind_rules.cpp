#include "guest/ring/kind_rules.hpp"

#include "guest/ring/access.hpp"

namespace telltale::ring {
namespace {

char lower(char character) {
  return character >= 'A' && character <= 'Z' ? static_cast<char>(character - 'A' + 'a')
                                              : character;
}

/// `*` and `?`, in any case. Not fnmatch, which may allocate.
bool glob_matches(std::string_view pattern, std::string_view text) {
  std::size_t at = 0;
  std::size_t after_star = std::string_view::npos;
  std::size_t star_end = 0;
  for (std::size_t in_text = 0; in_text < text.size();) {
    if (at < pattern.size() && pattern[at] == '*') {
      after_star = ++at;
      star_end = in_text;
    } else if (at < pattern.size() &&
               (pattern[at] == '?' || lower(pattern[at]) == lower(text[in_text]))) {
      ++at;
      ++in_text;
    } else if (after_star != std::string_view::npos) {
      at = after_star;
      in_text = ++star_end;
    } else {
      return false;
    }
  }
  return pattern.find_first_not_of('*', at) == std::string_view::npos;
}

bool is_none(std::string_view pattern) { return equal_ignoring_case(pattern, "none"); }
bool is_all(std::string_view pattern) { return equal_ignoring_case(pattern, "all"); }

/// Whether a later word makes an earlier rule for `pattern` pointless.
bool superseded(std::string_view pattern, std::string_view later_words) {
  for (auto word = next_word(later_words); !word.empty(); word = next_word(later_words)) {
    const std::string_view later = pattern_of(word);
    if (is_all(later) || is_none(later) || equal_ignoring_case(later, pattern)) return true;
  }
  return false;
}

/// Leaves out superseded rules, so that switching a kind to and fro does not grow the list.
void add_rules(KindRules::List& list, std::string_view words, std::string_view later_words,
               bool reverse) {
  for (auto word = next_word(words); !word.empty(); word = next_word(words)) {
    const std::string_view pattern = pattern_of(word);
    if (pattern.empty() || superseded(pattern, words) || superseded(pattern, later_words)) continue;
    const bool off = (word[0] == '-') != (reverse != is_none(pattern));
    list.add(list.empty() ? "" : " ", off ? "-" : "", is_none(pattern) ? "all" : pattern);
  }
}

}  // namespace

std::string_view next_word(std::string_view& list) {
  constexpr std::string_view separators = ", \t\r\n";
  list = from(list, list.find_first_not_of(separators));
  const std::string_view word = before(list, list.find_first_of(separators));
  list.remove_prefix(word.size());
  return word;
}

std::string_view pattern_of(std::string_view word) {
  return word.starts_with('-') || word.starts_with('+') ? from(word, 1) : word;
}

bool equal_ignoring_case(std::string_view a, std::string_view b) {
  return std::equal(a.begin(), a.end(), b.begin(), b.end(),
                    [](char x, char y) { return lower(x) == lower(y); });
}

bool pattern_matches(std::string_view pattern, const format::TypeEntry& type) {
  return is_all(pattern) || is_none(pattern) || glob_matches(pattern, type.name) ||
         glob_matches(pattern, type.kind) ||
         glob_matches(pattern, before(type.name, type.name.find('.')));
}

bool KindRules::apply(std::string_view words, bool reverse) {
  for (;;) {
    List old_list;
    const std::uint64_t old_version = read(old_list);
    List list;
    add_rules(list, old_list.empty() ? "all" : old_list.view(), words, false);
    add_rules(list, words, {}, reverse);
    if (list.overflowed()) return false;

    const std::uint64_t claimed = last_claimed_.add(1) + 1;
    if (claimed % list_count == version_.load() % list_count) continue;
    before_overwriting();
    lists_[claimed % list_count].set(list.view());
    if (version_.replace(old_version, claimed)) return true;
  }
}

std::uint64_t KindRules::read(List& list) const {
  for (;;) {
    const std::uint64_t seen = version_.load();  // Pairs with the exchange in `apply`.
    lists_[seen % list_count].read(list);
    before_validating();
    if (version_.get() == seen) return seen;
  }
}

bool KindRules::allow(std::string_view list, const format::TypeEntry& type) {
  bool on = true;
  for (auto word = next_word(list); !word.empty(); word = next_word(list)) {
    if (pattern_matches(pattern_of(word), type)) on = word[0] != '-';
  }
  return on;
}

}  // namespace telltale::ring
