#include "formats/otf2/vocabulary.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "formats/common/input/words.hpp"
#include "telltale/schema.h"

namespace telltale::import::otf2 {
namespace {

constexpr std::size_t max_frames = 1024;  // Contexts may form a cycle.

trace::EventType instant(const char* name, const char* description, trace::Field field) {
  return {.name = name, .fields = {std::move(field)}, .description = description};
}

}  // namespace

Vocabulary::Vocabulary(const Definitions& definitions, trace::Writer& writer)
    : program(writer.define(
          instant("otf2.program", "The program began", {"name", trace::FieldType::symbol}))),
      measurement(writer.define(instant("otf2.measurement", "Recording was switched",
                                        {"enabled", trace::FieldType::boolean}))),
      flush(writer.define(instant("otf2.flush", "The recorder stopped to write its buffer",
                                  {"duration", trace::FieldType::i64, "ns"}))),
      sample(writer.define({.name = "otf2.sample",
                            .fields = {{"function", trace::FieldType::symbol},
                                       {"stack", trace::FieldType::stack},
                                       {"generator", trace::FieldType::symbol}},
                            .description = "Where a timer or a counter interrupted the thread"})),
      definitions_(definitions),
      writer_(writer),
      activities_(definitions) {}

const Vocabulary::Region& Vocabulary::region(OTF2_RegionRef reference) {
  const auto [entry, is_new] = regions_.try_emplace(reference);
  if (!is_new) return entry->second;
  const Definitions::Region& given = defined(definitions_.regions, reference);
  const std::string_view name = definitions_.text(given.name);
  return entry->second = {
             activities_.of(given),
             writer_.symbol(name.empty() ? fmt::format("region {}", reference) : std::string(name)),
             starts_or_ends_mpi(name)};
}

const Vocabulary::Group& Vocabulary::group(OTF2_GroupRef reference) {
  const auto [entry, is_new] = groups_.try_emplace(reference);
  Group& made = entry->second;
  if (!is_new) return made;
  const Definitions::Group& given = defined(definitions_.groups, reference);
  made.self = given.type == OTF2_GROUP_TYPE_COMM_SELF;
  made.global = given.global || given.members.empty();
  const auto world = definitions_.worlds.find(given.paradigm);
  // A communicator's members are places in the list of its paradigm's locations.
  const bool indirect =
      given.type == OTF2_GROUP_TYPE_COMM_GROUP && world != definitions_.worlds.end();
  for (const std::uint64_t member : given.members) {
    if (indirect && member >= world->second.size()) {
      made.ranks.push_back(-1);
    } else {
      made.ranks.push_back(definitions_.rank_at(indirect ? world->second[member] : member));
    }
  }
  return made;
}

bool Vocabulary::is_inter(OTF2_CommRef communicator) const {
  return defined(definitions_.communicators, communicator).other_group != OTF2_UNDEFINED_GROUP;
}

const Vocabulary::Group& Vocabulary::peers(OTF2_CommRef communicator, std::int32_t own) {
  const Definitions::Communicator& given = defined(definitions_.communicators, communicator);
  const Group& first = group(given.group);
  const bool remote = is_inter(communicator) && std::ranges::count(first.ranks, own) != 0;
  return remote ? group(given.other_group) : first;
}

const std::vector<Vocabulary::Counter>& Vocabulary::counters(OTF2_MetricRef reference,
                                                             std::span<const OTF2_Type> types) {
  const auto [entry, is_new] = metrics_.try_emplace({reference, {types.begin(), types.end()}});
  const std::vector<OTF2_MetricMemberRef>& members = defined(definitions_.metrics, reference);
  for (std::size_t i = 0; is_new && i < types.size();) {
    Counter& counter = entry->second.emplace_back(Counter{.first = i});
    trace::EventType type{
        .name = "otf2.metric", .shape = trace::Shape::counter, .description = "Counters' values"};
    for (; i < types.size() && type.fields.size() < TELLTALE_MAX_FIELDS; ++i) {
      const Definitions::MetricMember& member =
          defined(definitions_.metric_members,
                  i < members.size() ? members[i] : OTF2_UNDEFINED_METRIC_MEMBER);
      std::string name(definitions_.text(member.name));
      while (name.empty() || type.find_field(name)) name += fmt::format("value{}", i);
      const bool real = types[i] == OTF2_TYPE_DOUBLE || member.exponent != 0;
      const auto integer =
          types[i] == OTF2_TYPE_INT64 ? trace::FieldType::i64 : trace::FieldType::u64;
      type.fields.push_back({name, real ? trace::FieldType::f64 : integer,
                             std::string(definitions_.text(member.unit))});
      counter.members.push_back(&member);
    }
    counter.type = writer_.define(type);
  }
  return entry->second;
}

std::uint32_t Vocabulary::stack(OTF2_CallingContextRef context) {
  const auto [entry, is_new] = stacks_.try_emplace(context);
  if (!is_new) return entry->second;
  trace::Stack stack{.native = false, .frames = {}};
  const auto& contexts = definitions_.calling_contexts;
  for (auto frame = contexts.find(context);
       frame != contexts.end() && stack.frames.size() < max_frames;
       frame = contexts.find(frame->second.parent)) {
    stack.frames.push_back(region(frame->second.region).name);
  }
  return entry->second = stack.frames.empty() ? 0 : writer_.stack(stack);
}

Vocabulary::Type Vocabulary::plain_record(const char* layout,
                                          std::span<const trace::FieldType> types) {
  const auto [entry, is_new] = plain_records_.try_emplace(layout);
  if (!is_new) return entry->second;
  Words names(layout);
  trace::EventType type{.name = fmt::format("otf2.{}", names.word())};
  for (const trace::FieldType field : types)
    type.fields.push_back({std::string(names.word()), field});
  return entry->second = writer_.define(type);
}

}  // namespace telltale::import::otf2
