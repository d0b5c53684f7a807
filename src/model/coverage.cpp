#include "model/coverage.hpp"

#include <algorithm>
#include <utility>

#include "model/limits.hpp"
#include "trace/load/clock.hpp"

namespace telltale::model {
namespace {

/// Whether `name` is `subject` or a part of it, as `gc.pause` is of `gc`.
bool lies_within(std::string_view name, std::string_view subject) {
  return subject.empty() || name == subject ||
         (name.starts_with(subject) && name[subject.size()] == '.');
}

bool bears_on(std::string_view subject, const std::vector<std::string>& subjects) {
  return subjects.empty() || std::ranges::any_of(subjects, [&](const std::string& each) {
           return lies_within(subject, each) || lies_within(each, subject);
         });
}

std::pair<std::uint64_t, bool> damage_met_by(const trace::Reader& reader) {
  return {reader.totals().lost, reader.totals().complete};
}

Period common_part(Period a, Period b) {
  const Time from = std::max(a.from, b.from);
  return {from, std::max(from, std::min(a.to, b.to))};
}

}  // namespace

struct Coverage::Shared {
  const trace::Reader& reader;
  std::pair<std::uint64_t, bool> damage_known;
  std::vector<Limit> limits;
};

Coverage::Coverage(const trace::Reader& reader)
    : shared_(
          std::make_shared<Shared>(Shared{reader, damage_met_by(reader), find_limits(reader)})) {
  limits_.reserve(shared_->limits.size());
  for (const Limit& limit : shared_->limits) limits_.push_back(&limit);
  std::ranges::stable_sort(limits_, {}, &Limit::process);
}

Coverage::Coverage(std::shared_ptr<const Shared> shared, Scope scope)
    : shared_(std::move(shared)), scope_(std::move(scope)) {}

template <class Keeps>
Coverage Coverage::narrowed(Scope scope, Keeps keeps) const {
  Coverage narrow(shared_, std::move(scope));
  for (const Limit* limit : limits_) {
    if (keeps(*limit)) narrow.limits_.push_back(limit);
  }
  return narrow;
}

Coverage Coverage::of(trace::ProcessId process) const {
  Coverage narrow(shared_, scope_);
  narrow.scope_.process = process;
  for (const auto& owner : {std::optional<trace::ProcessId>(), std::optional(process)}) {
    narrow.limits_.insert(narrow.limits_.end(),
                          std::ranges::lower_bound(limits_, owner, {}, &Limit::process),
                          std::ranges::upper_bound(limits_, owner, {}, &Limit::process));
  }
  return narrow;
}

Coverage Coverage::of_run(trace::RunId run) const {
  Scope scope = scope_;
  scope.run = run;
  return narrowed(std::move(scope), [&](const Limit& limit) {
    return !limit.process || shared_->reader.processes()[*limit.process].run == run;
  });
}

Coverage Coverage::of_stream(trace::StreamId stream) const {
  Coverage narrow = of(shared_->reader.streams()[stream].process);
  std::erase_if(narrow.limits_,
                [&](const Limit* limit) { return limit->stream.value_or(stream) != stream; });
  return narrow;
}

Coverage Coverage::about(std::vector<std::string> subjects) const {
  Scope scope = scope_;
  scope.subjects = std::move(subjects);
  return narrowed(scope,
                  [&](const Limit& limit) { return bears_on(limit.subject, scope.subjects); });
}

Coverage Coverage::during(Period window) const {
  Scope scope = scope_;
  scope.window = common_part(scope.window, window);
  return narrowed(scope, [&](const Limit& limit) {
    return limit.period.from < scope.window.to && limit.period.to > scope.window.from;
  });
}

// A snapshot that holds everything up to its moment lacks nothing, unless more was asked for.
bool Coverage::complete() const {
  return std::ranges::none_of(limits_, [&](const Limit* limit) {
    const bool just_ends =
        limit->cause == Limit::Cause::after_end && scope_.window.to == all_time.to;
    return limit->is_hole() && !just_ends;
  });
}

bool Coverage::has(Lack sort) const {
  return std::ranges::find(limits_, sort, &Limit::sort) != limits_.end();
}

std::uint64_t Coverage::lost() const {
  std::uint64_t events = 0;
  for (const Limit* limit : limits_) {
    if (limit->is_hole() && limit->cause != Limit::Cause::overwritten) {
      trace::count_up(events, limit->events);
    }
  }
  return events;
}

std::uint64_t Coverage::overwritten() const {
  std::uint64_t events = 0;
  for (const Limit* limit : limits_) {
    if (limit->cause == Limit::Cause::overwritten) trace::count_up(events, limit->events);
  }
  return events;
}

std::vector<trace::ProcessId> Coverage::processes() const {
  if (scope_.process) return {*scope_.process};
  if (scope_.run) return shared_->reader.runs()[*scope_.run].processes;
  std::vector<trace::ProcessId> all(shared_->reader.processes().size());
  for (trace::ProcessId id = 0; id < all.size(); ++id) all[id] = id;
  return all;
}

bool Coverage::recorded() const {
  const trace::Reader& reader = shared_->reader;
  for (const trace::ProcessId id : processes()) {
    for (const auto& [type, events] : reader.processes()[id].events_by_type) {
      if (events != 0 && bears_on(reader.types()[type].name, scope_.subjects)) return true;
    }
  }
  return false;
}

Period Coverage::bounds() const {
  std::optional<Period> lived;
  for (const trace::ProcessId id : processes()) {
    const trace::Process& process = shared_->reader.processes()[id];
    const Period so_far = lived.value_or(Period{process.start, process.end});
    lived = {std::min(so_far.from, process.start), std::max(so_far.to, process.end)};
  }
  Period within = common_part(lived.value_or(Period{}), scope_.window);
  // A file may hold any times at all, and a period's length has to fit.
  within.to = std::min(within.to, trace::plus(within.from, trace::latest_time));
  return within;
}

Periods Coverage::periods(Lack sort) const {
  const Period within = bounds();
  std::vector<Period> parts;
  for (const Limit* limit : limits_) {
    if (limit->sort == sort) parts.push_back(common_part(limit->period, within));
  }
  return Periods(std::move(parts));
}

Periods Coverage::whole() const {
  const Period within = bounds();
  std::vector<Period> holes;
  for (const Limit* limit : limits_) {
    if (limit->sort == Lack::skipped && limit->period != all_time) {
      holes.push_back(common_part(limit->period, within));
    }
  }
  const Periods absent(std::move(holes));
  std::vector<Period> parts;
  Time from = within.from;
  for (const Period hole : absent.parts())
    parts.push_back({std::exchange(from, hole.to), hole.from});
  parts.push_back({from, within.to});
  return Periods(std::move(parts));
}

std::vector<Unseen> Coverage::unseen() const { return describe_limits(limits_, bounds()); }

std::vector<std::string> Coverage::sentences() const {
  std::vector<std::string> all;
  for (const Unseen& each : unseen()) {
    all.push_back(each.advice.empty() ? each.text : each.text + " " + each.advice);
  }
  return all;
}

void Coverage::write(Json& json) const {
  json.member("complete", complete());
  json.member("lost", lost());
  json.member("overwritten", overwritten());
  json.array("coverage", [&] {
    for (const Unseen& each : unseen()) model::write(json, each);
  });
}

bool Coverage::stale() const { return shared_->damage_known != damage_met_by(shared_->reader); }

}  // namespace telltale::model
