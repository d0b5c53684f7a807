#include "guest/recorder/settings.hpp"

#include <cerrno>

#include "guest/recorder/catalogue/catalogue.hpp"
#include "guest/recorder/config.hpp"
#include "guest/recorder/emit/gates.hpp"
#include "guest/recorder/first_recorder.hpp"
#include "guest/ring/access.hpp"

namespace telltale::recorder {
namespace {

enum class Setting : std::uint8_t { none, sampling, threshold, trigger };

constexpr std::size_t pattern_size = 128;

struct Rule {
  ring::Shared<Setting> setting;  ///< Set last; then it and the pattern never change.
  ring::Shared<std::int64_t> value;
  ring::Shared<std::uint64_t> serial;  ///< Of the rules that match a type, the latest holds.
  ring::SharedText<pattern_size> pattern;
};

std::array<Rule, 256> setting_rules;
ring::Shared<std::size_t> setting_rules_used;
ring::Shared<std::uint64_t> last_setting_serial;
ring::Shared<std::int64_t> trigger_interval_plus_one;

std::span<Rule> rules_in_use() {
  return std::span(setting_rules).first(std::min(setting_rules_used.load(), setting_rules.size()));
}

std::int64_t value_for(Setting setting, const format::TypeEntry& type, std::int64_t value) {
  std::uint64_t latest = 0;
  for (const Rule& rule : rules_in_use()) {
    // Pairs with the store in set_rule.
    if (rule.setting.load() == setting && rule.serial.load() > latest &&
        ring::pattern_matches(rule.pattern.get().view(), type)) {
      latest = rule.serial.load();
      value = rule.value.load();
    }
  }
  return value;
}

Rule* rule_for(Setting setting, std::string_view pattern) {
  for (Rule& rule : rules_in_use()) {
    if (rule.setting.load() == setting && rule.pattern.get().view() == pattern) return &rule;
  }
  const std::size_t index = setting_rules_used.add(1);
  if (index >= setting_rules.size()) return nullptr;
  setting_rules[index].pattern.set(pattern);
  return &setting_rules[index];
}

int set_rule(Setting setting, std::string_view pattern, std::int64_t value) {
  if (pattern.empty() || pattern.size() >= pattern_size) return EINVAL;
  Rule* const rule = rule_for(setting, pattern);
  if (rule == nullptr) return ENOSPC;
  rule->value.store(value);
  rule->serial.store(last_setting_serial.add(1) + 1);
  rule->setting.store(setting);

  if (!prepare_type_table()) return ENOMEM;
  type_table().for_each([](std::uint32_t id, const format::TypeEntry&) { apply_settings(id); });
  refresh_gates();
  return 0;
}

/// A list, split by commas, of a pattern, `separator` and a value. A trigger needs no value.
void read_rules(const char* variable, Setting setting, char separator, Parser parse,
                const char* example) {
  const char* const text = ring::environment(variable);
  for (std::string_view list = text != nullptr ? text : ""; !list.empty();) {
    const std::string_view item = ring::before(list, list.find(','));
    list = ring::from(list, item.size() + 1);
    if (trimmed(item).empty()) continue;
    const std::string_view pattern = trimmed(ring::before(item, item.find(separator)));
    std::optional<std::uint64_t> value;
    if (item.find(separator) != std::string_view::npos) {
      value = parse(ring::from(item, item.find(separator) + 1));
    } else if (setting == Setting::trigger) {
      value = 0;
    }
    if (!value || pattern.find_first_of(" =<>") != std::string_view::npos ||
        set_rule(setting, pattern, static_cast<std::int64_t>(*value)) != 0) {
      warn_unreadable(variable, item, example);
    }
  }
}

int set_by_host(Setting setting, const char* pattern, std::int64_t value) {
  if (host.intent.load() == Intent::read_environment) intended_recording();
  return pattern != nullptr ? set_rule(setting, pattern, value) : EINVAL;
}

}  // namespace

void apply_settings(std::uint32_t id) {
  TypeInfo& info = type_table().info(id);
  const auto type = info.definition();
  if (!type) return;
  const bool is_span = type->shape == TELLTALE_SHAPE_SPAN;
  std::uint64_t serial = 0;
  do {  // As with gates: go again if a rule changed meanwhile.
    serial = last_setting_serial.load();
    const std::int64_t every = value_for(Setting::sampling, *type, info.default_sample_every.get());
    const auto sample_every =
        static_cast<std::uint32_t>(every > 1 ? std::min<std::int64_t>(every, UINT32_MAX) : 0);
    const std::int64_t threshold =
        is_span ? value_for(Setting::threshold, *type, info.default_threshold.get()) : 0;
    const std::int64_t trigger = value_for(Setting::trigger, *type, -1);
    info.trigger_plus_one.store(is_span || trigger == 0 ? trigger + 1 : 0);

    const bool sampling_changed = info.sample_every.exchange(sample_every) != sample_every;
    if (info.threshold.exchange(threshold) != threshold || sampling_changed) {
      add_entry(
          format::SettingEntry{id, ring::monotonic_now(), std::max(sample_every, 1U), threshold});
    }
  } while (last_setting_serial.load() != serial);
}

void read_setting_variables() {
  read_rules("TELLTALE_SAMPLE", Setting::sampling, '=', parse_count, "a list like vm.alloc=100");
  read_rules("TELLTALE_THRESHOLD", Setting::threshold, '=', parse_duration,
             "a list like vm.call=1ms");
  read_rules("TELLTALE_TRIGGER", Setting::trigger, '>', parse_duration,
             "a list like gc.pause>100ms");
  const char* const interval = ring::environment("TELLTALE_TRIGGER_INTERVAL");
  if (interval == nullptr) return;
  if (const auto value = parse_duration(interval)) {
    telltale_set_trigger_interval(static_cast<std::int64_t>(*value));
  } else {
    warn_unreadable("TELLTALE_TRIGGER_INTERVAL", interval, "a duration, as 10s");
  }
}

std::int64_t trigger_interval() {
  const std::int64_t chosen = trigger_interval_plus_one.get();
  return chosen != 0 ? chosen - 1 : 10 * ring::second;
}

}  // namespace telltale::recorder

using telltale::recorder::set_by_host;
using telltale::recorder::Setting;

int telltale_set_sampling(const char* pattern, uint32_t every) {
  TELLTALE_DEFER(set_sampling, pattern, every);
  return set_by_host(Setting::sampling, pattern, every);
}

int telltale_set_threshold(const char* pattern, int64_t duration_ns) {
  TELLTALE_DEFER(set_threshold, pattern, duration_ns);
  return duration_ns >= 0 ? set_by_host(Setting::threshold, pattern, duration_ns) : EINVAL;
}

int telltale_set_trigger(const char* pattern, int64_t duration_ns) {
  TELLTALE_DEFER(set_trigger, pattern, duration_ns);
  return set_by_host(Setting::trigger, pattern,
                     std::clamp<int64_t>(duration_ns, -1, INT64_MAX / 2));
}

void telltale_set_trigger_interval(int64_t interval_ns) {
  TELLTALE_DEFER(set_trigger_interval, interval_ns);
  telltale::recorder::trigger_interval_plus_one.set(
      std::clamp<int64_t>(interval_ns, 0, INT64_MAX / 2) + 1);
}
