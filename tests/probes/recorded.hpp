// Real programs, recorded by the tool so as to be checked against what they say of themselves.
#pragma once

#include <gtest/gtest.h>

#include <string>
#include <vector>

#include "support/tool.hpp"

namespace telltale::test {

using Words = std::vector<std::string>;

class Recorded {
 public:
  Recorded(Words options, const Words& command, const RunOptions& how = {}) {
    options.insert(options.begin(), {"record", "-q", "--no-watch", "-o", path});
    options.emplace_back("--");
    options.insert(options.end(), command.begin(), command.end());
    outcome = run_tool(options, how);
    EXPECT_EQ(outcome.status, 0) << outcome;
  }

  [[nodiscard]] Json own_figures() const { return Json::parse(outcome.out); }
  [[nodiscard]] Json gc() const { return tool_json({"gc", "--json", path}); }
  [[nodiscard]] Json heap(std::size_t process = 0) const {
    return tool_json({"heap", "--json", "--top", "100", path})["processes"].at(process);
  }

  /// The one value that a query gives; 0 for null.
  [[nodiscard]] double figure(const std::string& sql) const {
    const Json value = query(path, sql).at(0).front();
    return value.is_null() ? 0 : value.get<double>();
  }

  /// Null if there is none of this kind.
  [[nodiscard]] Json finding(const std::string& kind) const {
    const Json report = gc();
    for (const Json& found : report["findings"]) {
      if (found["kind"] == kind) return found;
    }
    return nullptr;
  }

  const TempFolder folder;
  const std::string path = folder / "run.tell";
  Outcome outcome;
};

/// A folder in which a test builds programs.
class Workshop {
 public:
  void build(const Words& command) const {
    const Outcome outcome = run(command, {.folder = folder.path()});
    EXPECT_EQ(outcome.status, 0) << outcome;
  }
  [[nodiscard]] Recorded record(const Words& command) const {
    return {{"--probe", "malloc", "--stacks", "all"}, command, {.folder = folder.path()}};
  }

  const TempFolder folder;
};

/// The sum of one figure over the sites or types whose names contain `name`.
inline double total_of(const Json& groups, const std::string& name, const char* moment,
                       const char* figure) {
  double total = 0;
  for (const Json& group : groups) {
    if (group["name"].get<std::string>().find(name) != std::string::npos)
      total += group[moment][figure].get<double>();
  }
  return total;
}

#ifdef PROGRAMS
inline Recorded boehm(const char* mode) {
  return {{"--probe", "boehm"}, {PROGRAMS "boehm_host", mode}};
}

inline Recorded with_malloc(const char* mode, const char* stacks = "all") {
  return {{"--probe", "malloc", "--stacks", stacks}, {PROGRAMS "malloc_host", mode}};
}
#endif

}  // namespace telltale::test
