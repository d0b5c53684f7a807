// For reproducing, through the tool, the figures that come with the third-party samples.
#pragma once

#include <fmt/format.h>
#include <gtest/gtest.h>

#include <map>

#include "support/tool.hpp"

namespace telltale::test {

inline Json expected_figures(const std::string& folder) {
  return Json::parse(read_file(sample_path(folder + "/expected.json")));
}

/// Starting the tool is what takes the time, so the queries run as one. Gives each one's rows.
inline Json query_all(const std::string& input, const std::map<std::string, std::string>& queries) {
  std::vector<std::string> columns;
  columns.reserve(queries.size());
  for (const auto& [name, sql] : queries) {
    columns.push_back(
        fmt::format("(SELECT coalesce(list(r), []) FROM ({}) r) AS \"{}\"", sql, name));
  }
  const std::string all = fmt::format("SELECT {}", fmt::join(columns, ", "));
  return tool_json({"sql", "--json", "--no-align", "-c", all, input}).at(0);
}

/// From rows of `key` and `value`.
inline Json as_object(const Json& rows) {
  Json object = Json::object();
  for (const Json& row : rows) {
    object[row["key"].is_string() ? row["key"].get<std::string>() : row["key"].dump()] =
        row["value"];
  }
  return object;
}

/// The heap after the last collection, as `gc` reports it.
inline Json last_heap_after(const Json& report, std::size_t process = 0) {
  Json last;
  for (const Json& each : report["processes"][process]["collections"]) {
    if (last.is_null() ||
        each["time_ns"].get<std::int64_t>() + each["duration_ns"].get<std::int64_t>() >=
            last["time_ns"].get<std::int64_t>() + last["duration_ns"].get<std::int64_t>()) {
      last = each;
    }
  }
  return last["heap_after"]["used_bytes"];
}

inline Json whole_summary(const std::string& input) {
  Json summary = tool_json({"summary", "--json", input});
  EXPECT_EQ(summary["complete"], true);
  EXPECT_EQ(summary["lost"], 0);
  EXPECT_EQ(summary["warnings"], Json::array());
  return summary;
}

/// The counts of the types that start with `prefix`, by the rest of their names.
inline Json counts_in(const Json& summary, const std::string& prefix) {
  Json counts = Json::object();
  for (const auto& [name, count] : summary["types"].items()) {
    if (name.starts_with(prefix) && count != 0) counts[name.substr(prefix.size())] = count;
  }
  return counts;
}

inline std::int64_t sum_of(const Json& counts) {
  std::int64_t sum = 0;
  for (const Json& count : counts) sum += count.get<std::int64_t>();
  return sum;
}

}  // namespace telltale::test
