#include "formats/common/import.hpp"

#include <fmt/core.h>

#include <set>

#include "formats/common/input/lines.hpp"

namespace telltale::import {
namespace {

std::string format_names() {
  std::string names;
  for (const Format& format : formats()) {
    names += fmt::format("{}{}", names.empty() ? "" : ", ", format.name);
  }
  return names;
}

const Format& recognised_format(const File& file) {
  if (const Format* format = recognise(file)) return *format;
  Source source(file);
  const std::string_view head = source.peek(head_size);
  if (!source.fault().empty()) throw trace::Error(source.fault());
  if (head.empty()) throw trace::Error(fmt::format("{}: the file is empty", file.name));
  if (head.find('\0') == std::string_view::npos) refuse_bare_returns(file.name, head);
  throw trace::Error(fmt::format("{}: not a trace, nor in a format that can be imported ({})",
                                 file.name, format_names()));
}

}  // namespace

const Format& named_format(std::string_view name) {
  for (const Format& format : formats()) {
    if (format.name == name) return format;
  }
  throw trace::Error(fmt::format("there is no format '{}'; there are {}", name, format_names()));
}

const Format* recognise(const File& file) {
  Source source(file);
  const std::string_view head = source.peek(head_size);
  for (const Format& format : formats()) {
    if (format.recognise(file, head)) return &format;
  }
  return nullptr;
}

std::vector<Job> plan(std::span<const File> files, std::string_view format_name) {
  std::vector<Job> jobs;
  std::set<std::string> sets;
  for (const File& file : files) {
    const Format& format =
        format_name.empty() ? recognised_format(file) : named_format(format_name);
    if (format.set_of == nullptr || sets.insert(format.set_of(file)).second) {
      jobs.push_back({file, &format});
    }
  }
  return jobs;
}

}  // namespace telltale::import
