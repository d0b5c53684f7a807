#include "model/limits.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>
#include <tuple>

#include "base/units.hpp"
#include "trace/declarations.hpp"
#include "trace/load/clock.hpp"

namespace telltale::model {
namespace {

using Cause = Limit::Cause;

/// Of at least one moment.
Period period_between(Time from, Time to) {
  from = std::min(from, all_time.to - 1);
  return {from, std::max(to, from + 1)};
}

void add_gap_limits(const trace::Reader& reader, std::vector<Limit>& limits) {
  constexpr std::array causes{Cause::missing,     Cause::dropped,  Cause::damaged,
                              Cause::overwritten, Cause::declared, Cause::between_files};
  for (const trace::Gap& gap : reader.gaps()) {
    if (gap.cause == trace::Gap::Cause::skipped) continue;  // Its declaration says more.
    const trace::Process& process = reader.processes()[gap.process];
    const bool anywhere = gap.from <= process.start && gap.to >= process.end;
    const bool observed = gap.stream && reader.streams()[*gap.stream].observed;
    limits.push_back({.cause = causes.at(static_cast<std::size_t>(gap.cause)),
                      .process = gap.process,
                      .stream = gap.stream,
                      .subject = observed ? "os" : "",
                      .period = anywhere ? all_time : period_between(gap.from, gap.to),
                      .events = gap.events});
    // Only a recorder gives its process a boot; an importer's losses were another tool's.
    if (gap.cause == trace::Gap::Cause::dropped && !process.boot.empty())
      limits.back().advice = "Record with a larger --buffer";
  }
}

void add_end_limits(trace::ProcessId id, const trace::Process& process,
                    std::vector<Limit>& limits) {
  if (!process.from_start) {
    limits.push_back({.cause = Cause::before_start,
                      .process = id,
                      .period = period_between(process.began, process.covered_from)});
  }
  if (process.ending == trace::Ending::excerpt) {
    limits.push_back({.cause = Cause::after_end,
                      .process = id,
                      .period = period_between(process.covered_to, all_time.to)});
  }
  // A quiet stream's events stay long in the ring, so they may be from any time.
  if (process.ending == trace::Ending::missing)
    limits.push_back({.cause = Cause::tail_missing, .process = id});
}

/// A setting holds until the next for its type.
void add_setting_limits(const trace::Reader& reader, trace::ProcessId id,
                        std::vector<Limit>& limits) {
  const std::vector<trace::Setting>& settings = reader.processes()[id].settings;
  std::map<trace::TypeId, Time> next;
  for (auto setting = settings.rbegin(); setting != settings.rend(); ++setting) {
    Time& next_of_type = next.try_emplace(setting->type, all_time.to).first->second;
    const Time until = std::exchange(next_of_type, setting->time);
    if (!setting->off && setting->sample_every == 1 && setting->threshold <= 0) continue;
    limits.push_back({.sort = setting->off ? Lack::unseen : Lack::sampled,
                      .cause = Cause::setting,
                      .process = id,
                      .subject = reader.types()[setting->type].name,
                      .period = period_between(setting->time, until),
                      .sample_every = setting->sample_every,
                      .threshold = setting->threshold});
  }
}

/// The watcher may have looked before a probe was loaded, and cannot know what a host links.
bool is_disproved(const trace::Declaration& declared, const trace::Reader& reader,
                  const trace::Process& process) {
  return declared.sort == Lack::unseen && declared.subject == "gc.collection" &&
         std::ranges::any_of(process.events_by_type, [&](const auto& entry) {
           return reader.types()[entry.first].name == declared.subject;
         });
}

std::string as_sentence(std::string text) {
  if (!text.empty() && !text.ends_with('.')) text += '.';
  return text;
}

std::string setting_text(const Limit& limit) {
  if (limit.sort == Lack::unseen) return fmt::format("{} was turned off", limit.subject);
  const std::string share =
      limit.sample_every > 1 ? fmt::format(" 1 in {}", format_count(limit.sample_every)) : "";
  const std::string length =
      limit.threshold > 0 ? " spans of at least " + format_duration(limit.threshold) : "";
  return fmt::format("Of {}, only{}{} were kept", limit.subject, share, length);
}

/// For limits that differ only in where they are and in their numbers of events.
Unseen describe_alike(const std::vector<const Limit*>& alike, Period bounds) {
  const Limit& first = *alike.front();
  Unseen unseen{.kind = std::string(first.cause == Cause::declared ? name_of(first.sort)
                                                                   : name_of(first.cause)),
                .subject = first.subject,
                .process = first.process};
  std::uint64_t count = 0;
  std::vector<Period> parts;
  for (const Limit* limit : alike) {
    if (limit->process != first.process) unseen.process.reset();
    trace::count_up(count, limit->events);
    const Period part{std::max(limit->period.from, bounds.from),
                      std::min(limit->period.to, bounds.to)};
    if (limit->period != all_time && part.from < part.to) parts.push_back(part);
  }
  const Time length = Periods(std::move(parts)).total();
  const std::string events = format_count(count, "event") + (count == 1 ? " was" : " were");
  const std::string over = length > 1 ? " (" + format_duration(length) + " is affected)" : "";
  const auto say = [&](std::string text, std::string advice = {}) {
    unseen.text = as_sentence(std::move(text));
    unseen.advice = as_sentence(std::move(advice));
    return unseen;
  };
  switch (first.cause) {
    case Cause::dropped:
      return say(events + " lost while recording" + over, first.advice);
    case Cause::missing:
      return say(events + " lost, unwritten or in a file that is not here" + over);
    case Cause::damaged:
      return say(events + " lost to damage" + over, "`telltale check` says where it is");
    case Cause::overwritten:
      return say(events + " overwritten in ring mode" + over, "A larger --buffer keeps more");
    case Cause::between_files:
      return say("Part of the recording is in none of the files given" + over);
    case Cause::before_start:
      return say(
          "The recording began before this trace does, which is a cut, a snapshot or a part");
    case Cause::after_end:
      return say("This trace is an excerpt: whatever came after it is not here");
    case Cause::tail_missing:
      return say("The trace was not closed, so its tail is missing");
    case Cause::refused:
      return say(format_count(count, "name") + " did not fit in the recorder's tables");
    case Cause::setting:
      return say(setting_text(first));
    case Cause::declared:
    case Cause::warning:
      break;
  }
  return say(first.reason + over, first.advice);
}

}  // namespace

std::vector<Limit> find_limits(const trace::Reader& reader) {
  std::vector<Limit> limits;
  add_gap_limits(reader, limits);
  for (trace::ProcessId id = 0; id < reader.processes().size(); ++id) {
    const trace::Process& process = reader.processes()[id];
    add_end_limits(id, process, limits);
    add_setting_limits(reader, id, limits);
    for (const trace::Declaration& declared : process.declarations) {
      if (is_disproved(declared, reader, process)) continue;
      limits.push_back({.sort = declared.sort,
                        .cause = Cause::declared,
                        .process = id,
                        .subject = declared.subject,
                        .period = period_between(declared.from, declared.to),
                        .events = declared.events,
                        .reason = declared.reason,
                        .advice = declared.advice});
    }
  }
  for (const trace::Shortfall& shortfall : reader.shortfalls()) {
    if (shortfall.in_gaps) continue;
    limits.push_back(
        {.cause = Cause::warning, .process = shortfall.process, .reason = shortfall.text});
  }
  if (const std::uint64_t refused = reader.totals().refused; refused != 0) {
    limits.push_back(
        {.sort = Lack::unseen, .cause = Cause::refused, .subject = "names", .events = refused});
  }
  return limits;
}

std::vector<Unseen> describe_limits(const std::vector<const Limit*>& limits, Period bounds) {
  using Kind = std::tuple<Lack, Cause, std::string_view, std::uint32_t, Time, std::string_view>;
  std::map<Kind, std::vector<const Limit*>> kinds;
  for (const Limit* limit : limits) {
    kinds[{limit->sort, limit->cause, limit->subject, limit->sample_every, limit->threshold,
           limit->reason}]
        .push_back(limit);
  }
  std::vector<Unseen> all;
  all.reserve(kinds.size());
  for (const auto& [kind, alike] : kinds) all.push_back(describe_alike(alike, bounds));
  return all;
}

std::string_view name_of(Lack sort) { return trace::lack_names.at(static_cast<std::size_t>(sort)); }

std::string_view name_of(Limit::Cause cause) {
  constexpr std::array<std::string_view, 12> names{
      "dropped",   "missing",      "damaged", "overwritten", "between_files", "before_start",
      "after_end", "tail_missing", "refused", "setting",     "declared",      "warning"};
  return names.at(static_cast<std::size_t>(cause));
}

}  // namespace telltale::model
