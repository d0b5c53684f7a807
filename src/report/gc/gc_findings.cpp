#include <fmt/core.h>

#include <algorithm>

#include "base/units.hpp"
#include "report/gc/gc.hpp"

namespace telltale::report {
namespace {

model::Finding in_words(const analysis::gc::Finding& finding) {
  const auto number = [&](const char* key) {
    return static_cast<double>(finding.evidence.at(key));
  };
  const auto count = [&](const char* key) { return format_count(finding.evidence.at(key)); };
  const auto time = [&](const char* key) { return format_duration(number(key)); };
  const auto size = [&](const char* key) { return format_size(number(key)); };
  const auto share = [&](const char* part, const char* whole) {
    return format_share(number(part) / std::max(1.0, number(whole)));
  };
  const std::string when = format_time(finding.time);

  using enum analysis::gc::Finding::Kind;
  switch (finding.kind) {
    case straggler:
      return {"straggler",
              fmt::format("Thread \"{}\" was the last to stop at {} of {} safepoints. It kept the "
                          "others waiting for {} of the {} spent paused, at worst {} at {}.",
                          finding.thread, count("times_last"), count("safepoints"), time("late_ns"),
                          time("paused_ns"), time("latest_ns"), when),
              "Look in that thread for a long loop with no safepoint poll, a long native call or "
              "blocked signals, and check that it is not short of a processor."};
    case low_yield:
      return {"low_yield",
              fmt::format("{} of {} collections each freed less than a tenth of what they "
                          "condemned: {} of {} in all, for {} of work.",
                          count("collections"), count("of_collections"), size("freed_bytes"),
                          size("condemned_bytes"), time("spent_ns")),
              "Start with a larger heap or raise its limit, and remove any explicit calls to "
              "collect."};
    case heap_growth:
      return {"heap_growth",
              fmt::format("The live heap grew steadily from {} to {} in {}, or {} a second.",
                          size("from_bytes"), size("to_bytes"), time("over_ns"),
                          format_size((number("to_bytes") - number("from_bytes")) * 1e9 /
                                      std::max(1.0, number("over_ns")))),
              "If the program should have reached a steady state, this is a leak or an unbounded "
              "cache; where allocations were recorded, `telltale heap` names the sites."};
    case fragmentation: {
      const bool resident = finding.evidence.contains("resident_bytes");
      return {
          "fragmentation",
          fmt::format("At {}, {} was {} but only {} was live, and memory stayed far above the "
                      "live heap for {}. That points to fragmentation, not a leak.",
                      when, size(resident ? "resident_bytes" : "committed_bytes"),
                      resident ? "resident" : "committed", size("live_bytes"), time("for_ns")),
          "Give free memory back after a burst (malloc_trim, or a compacting collection), or "
          "put objects that die together in an arena. Rule out memory mapped outside the heap."};
    }
    case premature_promotion:
      return {"premature_promotion",
              fmt::format("Nursery collections promoted {}, {} of what they condemned, and at "
                          "least {} of that then died in an older generation.",
                          size("promoted_bytes"), share("promoted_bytes", "condemned_bytes"),
                          share("died_old_bytes", "promoted_bytes")),
              "Enlarge the nursery, or keep objects there for more than one collection."};
    case long_finalizers:
      return {"long_finalizers",
              fmt::format("Finalizers held one thread for {} at {}, and took {} in all. This time "
                          "is not among the pauses.",
                          time("max_ns"), when, time("total_ns")),
              "Release resources explicitly, or run finalizers on a thread of their own."};
    case recorder_stalls:
      return {"recorder_stalls",
              fmt::format("The recorder itself held the program {}, for {} in all and at worst {} "
                          "at {}, because its ring was full. Other times may include this.",
                          format_count(finding.evidence.at("count"), "time"), time("total_ns"),
                          time("max_ns"), when),
              "Raise TELLTALE_BUFFER, record fewer kinds, or set TELLTALE_WHEN_FULL=drop."};
  }
  return {};
}

}  // namespace

model::Finding describe(const analysis::gc::Finding& finding) {
  model::Finding described = in_words(finding);
  described.process = finding.process;
  described.time = finding.time;
  if (!finding.thread.empty()) described.evidence.emplace_back("thread", finding.thread);
  for (const auto& [key, number] : finding.evidence) described.evidence.emplace_back(key, number);
  return described;
}

}  // namespace telltale::report
