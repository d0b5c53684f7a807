// Writes one processor's TraceCore logs, links and all, for tests and benchmarks.
#pragma once

#include <fmt/core.h>

#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string>
#include <vector>

namespace telltale::test {

class TraceCoreMaker {
 public:
  /// Languages are numbered from 1, in this order.
  TraceCoreMaker(int processor, const std::vector<std::string>& languages) {
    for (const std::string& name : languages) {
      logs_.push_back(fmt::format("PROJECTOR-RECORD: {}.{}\n", processor, name));
    }
  }

  TraceCoreMaker& add(std::size_t language, int event, std::int64_t microseconds,
                      std::initializer_list<std::int64_t> ints = {},
                      const std::optional<std::string>& text = {}) {
    std::string previous = "0";
    if (held_language_ != 0) {
      const bool switches = language != held_language_;
      if (switches) previous = link_to(held_language_);
      write_held(switches ? link_to(language) : "0");
    }
    held_language_ = language;
    held_start_ = fmt::format("{} {}.{:06} {}", event, microseconds / 1'000'000,
                              microseconds % 1'000'000, previous);
    held_end_ = fmt::format("0 {}", ints.size());
    for (const std::int64_t value : ints) held_end_ += fmt::format(" {}", value);
    if (text) held_end_ += ' ' + *text;
    return *this;
  }

  /// Each language's file.
  const std::vector<std::string>& finish() {
    if (held_language_ != 0) write_held("0");
    held_language_ = 0;
    return logs_;
  }

 private:
  [[nodiscard]] std::string link_to(std::size_t language) const {
    return fmt::format("{} {}", language, logs_[language - 1].size());
  }
  void write_held(const std::string& next) {
    const bool unlinked = next == "0" && held_start_.ends_with(" 0");
    logs_[held_language_ - 1] +=
        fmt::format("{} {} {}{}\n", held_start_, next, unlinked ? " " : "", held_end_);
  }

  std::vector<std::string> logs_;
  // A record waits for its successor, which it must link to.
  std::size_t held_language_ = 0;
  std::string held_start_;
  std::string held_end_;
};

}  // namespace telltale::test
