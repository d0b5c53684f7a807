#include "analysis/gc/settings.hpp"

#include <algorithm>
#include <array>

namespace telltale::analysis::gc {
namespace {

struct RuntimeSetting {
  std::string_view runtime;
  std::string_view finding;
  std::string_view advice;
};

constexpr auto runtime_settings = std::to_array<RuntimeSetting>({
    {"python", "long_pause",
     "In Python, call gc.freeze() once long-lived data is loaded, or raise gc.set_threshold()."},
    {"node", "long_pause", "In Node, a larger --max-old-space-size makes full collections rarer."},
    {"node", "low_yield", "In Node, raise --max-old-space-size."},
    {"java", "long_pause", "In Java, lower G1's -XX:MaxGCPauseMillis, or try -XX:+UseZGC."},
    {"java", "low_yield", "In Java, raise -Xmx."},
    {"java", "premature_promotion", "In Java, raise -Xmn or -XX:MaxTenuringThreshold."},
    {"java", "straggler",
     "In Java, -XX:+SafepointTimeout with -XX:SafepointTimeoutDelay names the thread."},
    {"ruby", "long_pause",
     "In Ruby, a larger RUBY_GC_HEAP_OLDOBJECT_LIMIT_FACTOR makes major collections rarer."},
    {"ruby", "fragmentation", "In Ruby, call GC.compact."},
    {"go", "long_pause", "In Go, a larger GOGC makes collections rarer."},
    {"go", "low_yield", "In Go, raise GOGC or GOMEMLIMIT."},
});

/// A pause for which the machine or a late thread is to blame is not mended by tuning.
bool is_collectors_own(const model::Finding& finding) {
  return std::ranges::none_of(finding.members, [](const model::Fact& fact) {
    return fact.name == "cause" && std::get<std::string>(fact.value) != "work";
  });
}

}  // namespace

bool is_sound_for_runtime(const trace::Reader& reader, const model::Finding& finding) {
  if (finding.kind != "fragmentation" || !finding.process) return true;
  const auto& properties = reader.processes()[*finding.process].properties;
  const auto runtime = properties.find("runtime");
  return runtime == properties.end() || (runtime->second != "java" && runtime->second != "node");
}

void name_setting(const trace::Reader& reader, model::Finding& finding) {
  if (!finding.process || !is_collectors_own(finding)) return;
  const auto& properties = reader.processes()[*finding.process].properties;
  const auto runtime = properties.find("runtime");
  for (const RuntimeSetting& setting : runtime_settings) {
    if (runtime == properties.end() || setting.runtime != runtime->second ||
        setting.finding != finding.kind)
      continue;
    finding.advice.append(" ").append(setting.advice);
  }
}

}  // namespace telltale::analysis::gc
