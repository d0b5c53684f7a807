// Which event types are on: a list of patterns, each perhaps negated, of which the last that
// matches a type decides. With no match the type is on. The host and other processes may all change
// them.
#pragma once

#include "guest/format/entries.hpp"
#include "guest/ring/shared.hpp"

namespace telltale::ring {

/// Takes the next word from a list that is split by commas or spaces. Empty at the end.
std::string_view next_word(std::string_view& list);
/// `word` without its sign.
std::string_view pattern_of(std::string_view word);
bool equal_ignoring_case(std::string_view a, std::string_view b);

class KindRules {
 public:
  static constexpr std::size_t capacity = 2048;
  using List = Text<capacity>;

  /// Adds `words`, each reversed if `reverse`. False, with no change, if the list grew too long.
  bool apply(std::string_view words, bool reverse = false);
  /// Returns the version that `list` belongs to.
  std::uint64_t read(List& list) const;
  [[nodiscard]] std::uint64_t version() const { return version_.load(); }

  static bool allow(std::string_view list, const format::TypeEntry& type);

 private:
  // A writer fills a list that is not in use and then names it in `version_`, so none waits.
  static constexpr std::size_t list_count = 8;
  Shared<std::uint64_t> version_;
  Shared<std::uint64_t> last_claimed_;
  std::array<SharedText<capacity>, list_count> lists_;
};

}  // namespace telltale::ring
