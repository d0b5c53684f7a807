// What the tests of gc, heap and compare share.
#pragma once

#include <gmock/gmock.h>

#include "support/text_trace.hpp"
#include "support/tool.hpp"

namespace telltale::test {

using trace::Time;

constexpr Time ms = 1'000'000;
constexpr std::uint64_t mib = 1 << 20;

/// Begins the text of a process that runs from 0 to `length`.
inline std::string lasting(Time length) {
  return fmt::format("stream main tid=100 \n 0 test.start \n end {}", length);
}

/// What `telltale COMMAND --json` says of the trace.
inline Json report_on(TextTrace& text, const std::string& command,
                      std::vector<std::string> options = {}) {
  options.insert(options.begin(), {command, "--json", text.path()});
  return tool_json(options);
}

inline std::vector<std::string> kinds_in(const Json& report) {
  std::vector<std::string> kinds;
  for (const Json& finding : report["findings"]) kinds.push_back(finding["kind"]);
  return kinds;
}

}  // namespace telltale::test
