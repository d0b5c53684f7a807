#include "formats/tuningfork/catalogue.hpp"

#include <fmt/core.h>
#include <strings.h>

#include <algorithm>

#include "formats/common/input/words.hpp"

namespace telltale::import::tuningfork {
namespace {

/// SQL ignores case, and keeps some names for the columns that every table has.
bool is_taken(const trace::EventType& type, const std::string& name) {
  const auto same = [&](const std::string& other) {
    return strcasecmp(other.c_str(), name.c_str()) == 0;
  };
  return std::ranges::any_of(type.fields, same, &trace::Field::name) || same("_time") ||
         same("_process") || same("_stream") || same("_sequence") || same("_duration");
}

void add_field(trace::EventType& type, const std::string& wanted, trace::FieldType sort) {
  const std::string stem = wanted.empty() ? "value" : wanted;
  std::string name = stem;
  // Names are compared up to a NUL, so a number after one would never make a difference.
  for (int number = 2; is_taken(type, name); ++number) {
    name = fmt::format("{}_{}", stem.c_str(), number);
  }
  type.fields.push_back({name, sort});
}

}  // namespace

trace::EventType event_type_of(const TypeDefinition& definition, bool with_ticks) {
  trace::EventType type{
      .name = "tuningfork." + (definition.name.empty() ? "unnamed" : definition.name),
      .shape = definition.name.starts_with("Point: ") && !with_ticks ? trace::Shape::counter
                                                                     : trace::Shape::instant,
      .description = definition.description};
  for (const Attribute& attribute : definition.attributes) {
    add_field(type, attribute.name, attribute.type);
    if (attribute.description.empty() || attribute.description == attribute.name) continue;
    type.description += fmt::format("{}{}: {}", type.description.empty() ? "" : "; ",
                                    type.fields.back().name, attribute.description);
  }
  if (with_ticks) add_field(type, "ticks", trace::FieldType::i64);
  return type;
}

void write_properties(const Metadata& metadata, trace::Writer& writer,
                      trace::Writer::Process process) {
  const auto set = [&](const std::string& key, const auto& value) {
    writer.set_property(process, "tuningfork." + key, fmt::format("{}", value));
  };
  for (const auto& [key, value] : metadata.properties) writer.set_property(process, key, value);
  set("version", "1.4");
  for (const auto& [name, version] : metadata.type_spaces) set("type_space." + name, version);
  if (metadata.heap) {
    for (const auto& [id, name] : metadata.heap->spaces)
      set(fmt::format("heap.space.{}", id), name);
    set("heap.page_size", metadata.heap->page_size);
    set("heap.start", metadata.heap->start);
    set("heap.end", metadata.heap->end);
  }
  for (const auto& [id, feedlet] : metadata.feedlets) {
    for (const auto& [key, value] : feedlet.properties) {
      set(fmt::format("feedlet.{}.{}", id, key), value);
    }
    if (feedlet.retired) set(fmt::format("feedlet.{}.retired", id), true);
  }
}

trace::Writer::Stream add_feedlet(std::int32_t id, const Feedlet& feedlet, trace::Writer& writer,
                                  trace::Writer::Process process) {
  std::int64_t thread = 0;
  Words(property(feedlet.properties, "tid")).decimal(thread);
  const std::string name(property(feedlet.properties, "name"));
  return writer.add_stream(process, name.empty() ? fmt::format("feedlet {}", id) : name, thread);
}

std::string_view property(const Properties& properties, const std::string& key) {
  const auto found = properties.find(key);
  return found != properties.end() ? std::string_view(found->second) : std::string_view();
}

}  // namespace telltale::import::tuningfork
