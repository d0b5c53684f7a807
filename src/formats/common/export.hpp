// Writes a trace in another system's format. Everything here throws `trace::Error`.
#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "telltale/reader.hpp"

namespace telltale::exports {

struct Options {
  std::vector<std::string> omit = {};  ///< Some of the format's `omittable`.
  std::optional<std::uint64_t> process = {};
  std::string duckdb = {};  ///< The library's path, for the formats that SQL writes.
  std::function<std::string()> scratch_folder = {};
  /// A window, as in `trace::Filter`.
  trace::Time from = std::numeric_limits<trace::Time>::min();
  trace::Time to = std::numeric_limits<trace::Time>::max();
  std::function<void(double fraction)> progress = [](double) {};
  /// Told, a line at a time, what the format could not hold.
  std::function<void(std::string_view)> warn = [](std::string_view) {};
};

struct Format {
  std::string_view name;
  std::string_view description;
  /// `path` is a file or a folder, as the format needs. A failure leaves it as it was.
  void (*write)(const trace::Reader& reader, const std::string& path, const Options& options);
  std::span<const std::string_view> omittable = {};
  bool one_process = false;  ///< It heeds `Options::process`.
  bool takes_range = false;  ///< It heeds `Options::from` and `Options::to`.
};

std::span<const Format> formats();

}  // namespace telltale::exports
