// The JSON of `explain`, beside its findings.
#include <algorithm>
#include <functional>
#include <span>

#include "report/explain/explanation.hpp"

namespace telltale::report::explain {
namespace {

constexpr std::size_t most_listed = 10;

using NamedTimes = std::vector<std::pair<std::string, Time>>;

template <class Times>
void write_greatest(Json& json, std::string_view name, const Times& times) {
  NamedTimes ranked(times.begin(), times.end());
  std::ranges::stable_sort(ranked, std::greater(), [](const auto& each) { return each.second; });
  ranked.resize(std::min(ranked.size(), most_listed));
  json.objects(name, ranked, [&](const auto& each) {
    json.member("name", each.first);
    json.member("time_ns", each.second);
  });
}

void write_states(Json& json, const threads::Times& times) {
  json.object("states_ns", [&] {
    for (std::size_t i = 0; i < threads::state_count; ++i) {
      json.member(name_of(static_cast<threads::State>(i)), times.by_state[i]);
    }
  });
}

void write_breakdown(Json& json, const threads::Evidence& evidence,
                     const threads::Breakdown& breakdown) {
  json.member("examined", breakdown.count);
  json.member("total_ns", breakdown.total);
  json.object("causes_ns", [&] {
    for (std::size_t i = 0; i < threads::cause_count; ++i) {
      const auto cause = static_cast<threads::Cause>(i);
      json.member(name_of(cause), breakdown.time_of(cause));
    }
  });
  write_states(json, breakdown.states);
  write_greatest(json, "functions", time_by_function(evidence, breakdown));
}

void write_set(Json& json, const Explanation& explanation, std::string_view name,
               const spans::Set& set) {
  json.object(name, [&] {
    write_breakdown(json, explanation.evidence, set.breakdown);
    NamedTimes children;
    for (const auto& [kind, time] : set.children) {
      children.emplace_back(explanation.spans.kinds[kind].label(), time);
    }
    write_greatest(json, "children", children);
  });
}

void write_kind(Json& json, const Explanation& explanation, spans::KindId id) {
  const spans::Kind& kind = explanation.spans.kinds[id];
  json.member("type", kind.type);
  json.member("name", kind.name);
  json.member("count", kind.count);
  json.member("total_ns", kind.total);
  json.member("p50_ns", kind.p50);
  json.member("p90_ns", kind.p90);
  json.member("p99_ns", kind.p99);
  json.member("max_ns", kind.max);
  json.member("slow_count", kind.slow_count);
  json.objects("slowest", std::span(kind.slow).first(std::min(kind.slow.size(), most_listed)),
               [&](const spans::Specimen& specimen) {
                 json.member("time_ns", specimen.period.from);
                 json.member("duration_ns", specimen.period.length());
                 json.member("stream", specimen.stream);
                 json.member("open", specimen.open);
               });
  const auto comparison = explanation.spans.comparisons.find(id);
  if (comparison == explanation.spans.comparisons.end()) return;
  write_set(json, explanation, "slow", comparison->second.slow);
  write_set(json, explanation, "typical", comparison->second.typical);
}

void write_thread_time(Json& json, const threads::Evidence& evidence,
                       const threads::ThreadTime& each) {
  const auto function = [](const threads::Place& place) {
    return place.empty() ? std::nullopt : std::optional(place.front()->function);
  };
  const model::Thread& thread = evidence.threads()[each.thread];
  json.member("name", thread.label);
  json.member("process", thread.process);
  json.member("tid", thread.tid);
  json.member("watched_ns", each.times.watched());
  write_states(json, each.times);
  json.member("running_in", function(each.running_in));
  json.member("waiting_in", each.waiting ? function(each.waiting->place) : std::nullopt);
}

}  // namespace

void write_explanation(Json& json, const Explanation& explanation) {
  if (const auto& look = explanation.close_look) {
    return json.object("breakdown", [&] {
      json.member("text", describe(explanation.evidence, *look));
      json.member("cause", name_of(look->diagnosis.main.cause));
      write_breakdown(json, explanation.evidence, look->breakdown);
      write_greatest(json, "children", look->children);
    });
  }
  json.objects("spans", kinds_by_time(explanation.spans),
               [&](spans::KindId id) { write_kind(json, explanation, id); });
  json.objects("threads", explanation.threads, [&](const threads::ThreadTime& each) {
    write_thread_time(json, explanation.evidence, each);
  });
}

}  // namespace telltale::report::explain
