#include "control/replacing.hpp"

#include <algorithm>

#include "formats/common/import.hpp"
#include "telltale/reader.hpp"

namespace telltale::control {
namespace {

constexpr std::string_view own_format = "Telltale";

/// Empty unless it is a plain file that a reading command would take.
std::string_view format_of_trace(const std::string& path) {
  std::error_code absent;
  if (path == "-" || !std::filesystem::is_regular_file(path, absent)) return {};
  const import::File file = import::open_file(path);
  if (trace::looks_like_trace(import::Source(file).peek(import::head_size))) return own_format;
  const import::Format* format = import::recognise(file);
  return format != nullptr ? format->name : std::string_view();
}

bool is_copy(const std::string& path, const std::vector<std::string>& inputs) {
  const auto is_foreign = [](const std::string& input) {
    const std::string_view format = format_of_trace(input);
    return input == "-" || (!format.empty() && format != own_format);
  };
  if (std::ranges::all_of(inputs, is_foreign)) {
    // Only a live recording knows its boot.
    return std::ranges::all_of(trace::Reader(path).processes(), &std::string::empty,
                               &trace::Process::boot);
  }
  // A reader takes each event once, however many files hold it.
  std::vector<trace::Input> traces;
  traces.reserve(inputs.size() + 1);
  for (const std::string& input : inputs) traces.push_back({input});
  const std::uint64_t without = trace::Reader(traces).totals().events;
  traces.push_back({path});
  return trace::Reader(traces).totals().events == without;
}

bool is_snapshot(const std::string& path, std::int64_t pid) {
  return std::ranges::all_of(trace::Reader(path).processes(), [pid](const trace::Process& process) {
    return process.pid == pid && process.ending == trace::Ending::excerpt;
  });
}

bool is_earlier_output(const std::string& path, std::string_view format,
                       const std::vector<std::string>& inputs, const EarlierOutput& earlier) {
  if (format != own_format) {
    // Beside inputs of its own format, it may be the first name that a wildcard gave.
    return format == earlier.format && std::ranges::count(inputs, format, format_of_trace) == 0;
  }
  try {
    return (earlier.copy && is_copy(path, inputs)) ||
           (earlier.snapshot_of && is_snapshot(path, *earlier.snapshot_of));
  } catch (const trace::Error&) {
    return false;
  }
}

}  // namespace

bool is_read_through(const std::string& input, const std::filesystem::path& output) {
  std::error_code absent;
  if (std::filesystem::equivalent(input, output, absent)) return true;
  for (const auto& entry : std::filesystem::directory_iterator(input, absent)) {
    if (entry.path().extension() == ".tell" && equivalent(entry.path(), output, absent))
      return true;
  }
  return false;
}

bool would_lose_a_trace(const std::string& output, const std::vector<std::string>& inputs,
                        const EarlierOutput& earlier) {
  const std::string_view format = format_of_trace(output);
  return !format.empty() && !is_earlier_output(output, format, inputs, earlier);
}

}  // namespace telltale::control
