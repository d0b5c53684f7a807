#include "report/print/selection.hpp"

#include <fnmatch.h>

#include <algorithm>

#include "base/name_list.hpp"
#include "base/output.hpp"
#include "guest/ring/access.hpp"

namespace telltale::cli {

void Selection::declare(Options& options) {
  options
      .custom("-t,--type", "NAMES", "Only these types, kinds, domains or globs; -name leaves out",
              [this](const std::string& list) {
                for (std::string& name : split_names(list))
                  type_patterns_.push_back({std::move(name)});
              })
      .repeatable();
  options
      .custom("-s,--stream", "STREAM", "Only this stream, by number, name or glob",
              [this](const std::string& name) { stream_patterns_.push_back({name}); })
      .repeatable();
}

bool Selection::has_type(const trace::Reader& reader, trace::TypeId id) {
  while (types_.size() <= id) types_.push_back(match_type(reader.types()[types_.size()]));
  return types_[id];
}

bool Selection::has_stream(const trace::Reader& reader, trace::StreamId id) {
  for (auto next = static_cast<trace::StreamId>(streams_.size()); next <= id; ++next) {
    streams_.push_back(match_stream(reader.streams()[next], next));
  }
  return streams_[id];
}

void Selection::apply(const trace::Reader& reader, trace::Filter& filter) {
  filter.types.emplace();
  for (trace::TypeId id = 0; id < reader.types().size(); ++id) {
    if (has_type(reader, id)) filter.types->push_back(id);
  }
  filter.streams.emplace();
  for (trace::StreamId id = 0; id < reader.streams().size(); ++id) {
    if (has_stream(reader, id)) filter.streams->push_back(id);
  }
}

void Selection::warn_of_unmatched() const {
  for (const Pattern& pattern : type_patterns_) {
    if (!pattern.matched) warn(fmt::format("no event type matches '{}'", pattern.text));
  }
  for (const Pattern& pattern : stream_patterns_) {
    if (!pattern.matched) warn(fmt::format("no stream matches '{}'", pattern.text));
  }
}

// The last pattern that matches decides. A list that begins by leaving out starts from everything.
bool Selection::match_type(const trace::EventType& type) {
  bool selected = type_patterns_.empty() || type_patterns_.front().text.starts_with('-');
  for (Pattern& pattern : type_patterns_) {
    const bool leaves_out = pattern.text.starts_with('-');
    const std::string_view name = ring::from(pattern.text, leaves_out ? 1 : 0);
    if (name != type.name && !ring::pattern_matches(name, {.name = type.name, .kind = type.kind}))
      continue;
    pattern.matched = true;
    selected = !leaves_out;
  }
  return selected;
}

bool Selection::match_stream(const trace::Stream& stream, trace::StreamId id) {
  bool selected = stream_patterns_.empty();
  for (Pattern& pattern : stream_patterns_) {
    if (pattern.text == std::to_string(id) || pattern.text == stream.name ||
        fnmatch(pattern.text.c_str(), stream.name.c_str(), 0) == 0) {
      selected = pattern.matched = true;
    }
  }
  return selected;
}

}  // namespace telltale::cli
