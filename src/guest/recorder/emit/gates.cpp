#include "guest/recorder/emit/gates.hpp"

#include <cerrno>

#include "guest/format/label_change.hpp"
#include "guest/recorder/first_recorder.hpp"
#include "guest/recorder/recording.hpp"
#include "guest/recorder/warnings.hpp"
#include "guest/ring/access.hpp"

namespace telltale::recorder {
namespace {

ring::Shared<std::uint64_t> refreshes;

ring::KindRules& rules_of(Recording* recording) {
  return recording != nullptr ? recording->header().rules : host.idle_rules;
}

std::uint32_t gate_for(std::uint32_t id, const format::TypeEntry& type, const Recording* recording,
                       std::string_view rules) {
  if (recording == nullptr) {
    return host.intent.load() == Intent::nothing ? id : id | TELLTALE_GATE_ON | gate_unsettled;
  }
  if (!recording->takes_events.load()) return id;
  const TypeInfo& info = type_table().info(id);
  return id | (ring::KindRules::allow(rules, type) ? TELLTALE_GATE_ON : 0) |
         (info.sample_every.load() > 1 ? gate_sampled : 0) |
         (recording->config.ring_mode ? gate_kept : 0) |
         (recording->clock().is_monotonic() ? gate_monotonic : 0) |
         (info.trigger_plus_one.load() != 0 ? gate_triggers : 0) |
         (info.threshold.load() != 0 ? gate_threshold : 0);
}

/// A sixteenth less than the threshold or the trigger, as the counter's rate is still being
/// refined.
std::uint32_t short_span_ticks(const TypeInfo& info, const Recording& recording) {
  const std::int64_t threshold = info.threshold.load();
  const std::int64_t trigger_plus_one = info.trigger_plus_one.load();
  const std::int64_t least = std::min(threshold != 0 ? threshold : INT64_MAX,
                                      trigger_plus_one != 0 ? trigger_plus_one - 1 : INT64_MAX);
  const std::int64_t longest = recording.clock().nanoseconds(UINT32_MAX, 0);
  if (longest <= 0) return 0;
  const double share = static_cast<double>(least) / static_cast<double>(longest) * 15 / 16;
  return static_cast<std::uint32_t>(std::min(share, 1.0) * UINT32_MAX);
}

/// Gates have many writers and no lock. Each checks afterwards that what it went by still holds,
/// and else goes again, so the last word on a gate is from the latest state.
template <class Set>
void set_gates(Set set) {
  const ring::Shield shield;
  ring::KindRules::List list;
  for (;;) {
    const std::uint64_t refresh = refreshes.load();
    Recording* const recording = current_recording();
    const std::uint64_t version = rules_of(recording).read(list);
    const auto is_monotonic = [&] {
      return recording != nullptr && recording->clock().is_monotonic();
    };
    const bool was_monotonic = is_monotonic();
    set([&](std::uint32_t id, const format::TypeEntry& type) {
      const TypeInfo& info = type_table().info(id);
      if (recording != nullptr && info.layout.is_span()) {
        type_table().short_span_ticks[id].store(short_span_ticks(info, *recording));
      }
      type_table().gates[id].store(gate_for(id, type, recording, list.view()));
    });
    if (refreshes.load() == refresh && rules_of(recording).version() == version &&
        is_monotonic() == was_monotonic)
      return;
  }
}

int change_kinds(const char* rules, bool reverse) {
  if (rules == nullptr) return EINVAL;
  // The environment's rules come first, so that they cannot undo these.
  if (host.intent.load() == Intent::read_environment) intended_recording();
  for (;;) {
    Recording* const recording = current_recording();
    if (!rules_of(recording).apply(rules, reverse)) return E2BIG;
    if (current_recording() == recording) break;
  }
  refresh_gates();
  return 0;
}

}  // namespace

void refresh_gate(std::uint32_t id) {
  const auto type = type_table().info(id).definition();
  if (type) set_gates([&](auto set_gate) { set_gate(id, *type); });
}

void refresh_gates() {
  refreshes.add(1);
  if (mapped_type_table.load() != nullptr) {
    set_gates([](auto set_gate) { type_table().for_each(set_gate); });
  }
}

void unsettle_gates(ring::Gates& gates) {
  for (std::uint32_t id = 0; id < gates.size(); ++id) {
    gates[id].set(id | TELLTALE_GATE_ON | gate_unsettled);
  }
}

std::uint32_t settled_gate(std::uint32_t id) {
  Recording* const recording = intended_recording();
  const auto type = type_table().info(id).definition();
  if (recording == nullptr || !type) return 0;
  ring::KindRules::List list;
  rules_of(recording).read(list);
  return gate_for(id, *type, recording, list.view());
}

void warn_of_unmatched(std::string_view rules) {
  // A shell or other helper that emitted nothing has nothing to say about the names.
  if (type_table().last_id.load() <= format::label_type_id) return;
  for (auto word = ring::next_word(rules); !word.empty(); word = ring::next_word(rules)) {
    const std::string_view pattern = ring::pattern_of(word);
    bool matched = false;
    for (const char* own : {"telltale.stall", "telltale.meter", "telltale.enter"}) {
      matched = matched || ring::pattern_matches(pattern, {.name = own});
    }
    type_table().for_each([&](std::uint32_t /*id*/, const format::TypeEntry& type) {
      matched = matched || ring::pattern_matches(pattern, type);
    });
    if (!matched) {
      print_warning(Message::of("TELLTALE_KINDS: \"", pattern,
                                "\" matched no kind, domain or event type that the program used"));
    }
  }
}

}  // namespace telltale::recorder

int telltale_set_kinds(const char* rules) {
  TELLTALE_DEFER(set_kinds, rules);
  return telltale::recorder::change_kinds(rules, false);
}

int telltale_reset_kinds(const char* rules) {
  TELLTALE_DEFER(reset_kinds, rules);
  return telltale::recorder::change_kinds(rules, true);
}

size_t telltale_get_kinds(char* rules, size_t size) {
  TELLTALE_DEFER(get_kinds, rules, size);
  namespace recorder = telltale::recorder;
  telltale::ring::KindRules::List list;
  recorder::rules_of(recorder::current_recording()).read(list);
  if (list.empty()) list.add("all");
  if (size != 0) {
    const std::string_view fitting = telltale::ring::before(list.view(), size - 1);
    *std::copy(fitting.begin(), fitting.end(), rules) = '\0';
  }
  return list.view().size();
}
