// A foreign file's events as lines of text, so that a test can say what it expects at a glance.
#pragma once

#include <string>
#include <vector>

#include "formats/common/import.hpp"
#include "telltale/reader.hpp"

namespace telltale::test {

using Texts = std::vector<std::string>;

class Imported {
 public:
  explicit Imported(const std::string& path, const import::Options& options = {},
                    std::string_view format = {});

  /// Those whose type starts with `prefix`, in their streams' order, as
  /// `TIME[+DURATION[?]] TYPE FIELD=VALUE...`. `?` marks an open span. MPS's `ticks` are left out.
  [[nodiscard]] Texts events(std::string_view prefix = {}) const;

  Texts warnings;
  trace::Totals totals;
  std::vector<trace::Process> processes;
  std::vector<trace::Stream> streams;

 private:
  std::vector<std::pair<std::string, std::string>> events_;  ///< With their types.
};

/// The message with which importing fails; empty if it does not.
std::string refusal_of(const std::string& path, std::string_view format = {});

std::string with_crlf(std::string_view text);

}  // namespace telltale::test
