// One processor's TraceCore records, in the order in which it logged them.
//
// The processor's one sequence is dealt out to a file for each language. Times cannot restore it,
// since they are often equal and sometimes the caller's own. But where the sequence changes files,
// the two records name each other's language and offset.
#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "formats/common/input/lines.hpp"
#include "formats/common/input/words.hpp"
#include "formats/common/warnings.hpp"

namespace telltale::import::charm {

constexpr std::string_view tracecore_header = "PROJECTOR-RECORD:";

struct CoreRecord {
  /// With language 0, the neighbouring line of the same file.
  struct Link {
    std::int32_t language = 0;
    std::uint64_t offset = 0;
  };

  std::int32_t event = 0;
  trace::Time time = 0;
  Link previous;
  Link next;
  std::vector<std::int32_t> entities;
  std::vector<std::int32_t> ints;
  std::optional<std::string_view> text;
};

/// Where a record starts: as the file is, and as it was before its line ends were changed.
struct Place {
  std::uint64_t actual = 0;
  std::uint64_t original = 0;

  [[nodiscard]] bool is(std::uint64_t offset) const {
    return offset == actual || offset == original;
  }
};

/// One language's file, read one record ahead.
class LanguageLog {
 public:
  /// `number` is 0 if the language's is not known.
  LanguageLog(const File& file, std::int32_t number, Warnings& warnings);

  void advance();
  [[nodiscard]] bool ended() const { return ended_; }
  [[nodiscard]] const CoreRecord& record() const { return record_; }
  [[nodiscard]] Place place() const { return place_; }
  /// Whether a link with this language can mean this file.
  [[nodiscard]] bool may_be(std::int32_t language) const {
    return language != 0 && (number_ == 0 || number_ == language);
  }
  [[nodiscard]] const Lines& lines() const { return lines_; }

 private:
  bool parse(std::string_view line);

  Lines lines_;
  std::int32_t number_;
  Warnings& warnings_;
  CoreRecord record_;
  Place place_;
  std::uint64_t next_original_ = 0;
  bool carriage_returns_ = false;
  bool ended_ = false;
};

class Walk {
 public:
  explicit Walk(std::deque<LanguageLog>& logs) : logs_(logs) {}

  /// The log whose record comes next, which stays valid until the next call; nothing at the end.
  std::optional<std::size_t> next();
  /// Where a link first led nowhere, if one did. The earliest record left is taken at such a place.
  [[nodiscard]] const std::string& first_break() const { return first_break_; }

 private:
  [[nodiscard]] std::optional<std::size_t> first_record() const;
  [[nodiscard]] std::optional<std::size_t> follow(std::size_t from, CoreRecord::Link link,
                                                  Place place) const;
  [[nodiscard]] std::optional<std::size_t> earliest(CoreRecord::Link hint) const;

  std::deque<LanguageLog>& logs_;
  std::optional<std::size_t> current_;
  std::string first_break_;
};

}  // namespace telltale::import::charm
