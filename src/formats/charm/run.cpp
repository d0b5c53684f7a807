#include "formats/charm/run.hpp"

#include <fmt/core.h>

#include <utility>

namespace telltale::import::charm {
namespace {

std::string name_in(const Sts::Names& names, std::int64_t id, std::string_view what) {
  const auto found = names.find(id);
  return found != names.end() && !found->second.empty() ? found->second
                                                        : fmt::format("{} {}", what, id);
}

/// Such as "processors 1, 4 to 7". Empty if none is absent.
std::string absent_processors(const FileSet& set, std::int64_t count) {
  constexpr std::size_t max_size = 200;
  std::string list;
  std::int64_t absent = 0;
  std::int64_t next = 0;
  const auto add_up_to = [&](std::int64_t present) {
    if (present > next && list.size() < max_size) {
      list += fmt::format("{}{}", list.empty() ? "" : ", ", next);
      if (present > next + 1) list += fmt::format(" to {}", present - 1);
      if (list.size() >= max_size) list += " and perhaps more";
    }
    absent += std::max<std::int64_t>(present - next, 0);
    next = present + 1;
  };
  for (const auto& [processor, logs] : set.logs) add_up_to(processor);
  add_up_to(count);
  return absent == 0 ? "" : fmt::format("processor{} {}", absent == 1 ? "" : "s", list);
}

}  // namespace

Run::Run(FileSet set, trace::Writer& writer)
    : writer_(writer), set_(std::move(set)), sts_(set_.sts ? read_sts(*set_.sts) : Sts{}) {
  if (set_.logs.empty()) {
    throw trace::Error(fmt::format("{0}: there are no logs named {0}.*.log", set_.base));
  }
  for (auto& [processor, logs] : set_.logs) {
    std::erase_if(logs, [](const auto& log) { return Source(log.second).peek(1).empty(); });
  }
  std::erase_if(set_.logs, [](const auto& logs) { return logs.second.empty(); });
  if (set_.logs.empty()) {
    throw trace::Error(fmt::format(
        "{}: every log is empty, as after a crash or with TraceCore's binary switch", set_.base));
  }
}

std::uint32_t Run::intern_name(Named what, std::int64_t id) const {
  std::string text;
  if (what == Named::entry) text = sts_.entry_name(id);
  if (what == Named::event) text = name_in(sts_.events, id, "user event");
  if (what == Named::stat) text = name_in(sts_.stats, id, "statistic");
  if (what == Named::function) text = name_in(sts_.functions, id, "function");
  return writer_.symbol(text);
}

trace::Writer::Process Run::add_processor(std::int32_t processor) {
  const std::string command = setting("commandline");
  const auto process = writer_.add_process({.command = command.empty() ? set_.base : command});
  writer_.set_property(process, "rank", std::to_string(processor));
  writer_.set_property(process, "job", set_.base);
  if (processor == set_.logs.begin()->first) first_process_ = process;
  return process;
}

void Run::set_property(std::string_view key, std::string_view value) const {
  writer_.set_property(first_process_, fmt::format("charm.{}", key), value);
}

void Run::finish(std::optional<std::int32_t> processors) {
  for (const auto& [key, value] : sts_.settings) set_property(key, value);
  if (processors) set_property("processors", std::to_string(*processors));
  for (const std::string& problem : sts_.problems) warnings().missing(problem);
  const std::string absent = absent_processors(set_, processors.value_or(0));
  if (!absent.empty()) {
    warnings().missing(fmt::format("{}: the logs of {} are missing or empty", set_.base, absent));
  }
  if (set_.sts) {
    emit_tables(sts_, {writer_, writer_.add_stream(first_process_, "sts")},
                first_time_ == max_time ? 0 : first_time_);
  }
}

std::string Run::setting(const std::string& key) const {
  const auto found = sts_.settings.find(key);
  return found != sts_.settings.end() ? found->second : "";
}

}  // namespace telltale::import::charm
