#include "analysis/par/findings.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <optional>
#include <span>
#include <string>

#include "base/units.hpp"

namespace telltale::analysis::par {
namespace {

// The least that is worth a finding, as shares of the job's time.
constexpr double least_imbalance = 0.1;
constexpr double least_waiting = 0.2;
constexpr double least_communication = 0.4;
/// Beyond this share of their work, ranks are slow for want of processors.
constexpr double starved_share = 0.25;

double ratio_of(Time part, Time whole) {
  return whole > 0 ? static_cast<double>(part) / static_cast<double>(whole) : 0;
}

bool is_call(const SpanTotals& span) {
  return span.name.type == "par.call" || span.name.type == "par.collective";
}

class JobDoctor {
 public:
  explicit JobDoctor(const Profile& profile)
      : profile_(profile), ranks_(std::span(profile.ranks).first(profile.imbalance.compared)) {
    Period bounds{time_limit, -time_limit};
    for (const RankTotals& rank : ranks_) {
      bounds = {std::min(bounds.from, rank.start), std::max(bounds.to, rank.end)};
      add_time(rank_time_, rank.activities.total());
      add_time(load_, rank.load());
      add_time(run_queue_, rank.run_queue);
    }
    elapsed_ = bounds.length();
  }

  [[nodiscard]] std::optional<model::Finding> imbalance() const {
    const RankTotals& busiest = ranks_[profile_.imbalance.busiest];
    const Time waited = profile_.waited.total();
    if (ratio_of(excess(), elapsed_) < least_imbalance ||
        ratio_of(waited, rank_time_) < least_imbalance || busiest.caused <= 0) {
      return std::nullopt;
    }
    const double over_mean = static_cast<double>(busiest.load()) / profile_.imbalance.mean;
    std::string text = fmt::format(
        "Rank {} worked for {}, {:.2f} times the mean, and others waited {} for it", busiest.rank,
        format_duration(busiest.load()), over_mean, format_duration(busiest.caused));
    std::string advice = fmt::format("With the work spread evenly, the job could end {} sooner.",
                                     format_duration(excess()));
    const double blocked = ratio_of(busiest.activities[Activity::blocked], busiest.load());
    const double starved = ratio_of(busiest.run_queue, busiest.load());
    if (blocked > 0.5) {
      text += fmt::format("; it was blocked for {} of that work", format_share(blocked));
      advice = "`telltale profile --folded --only blocked` shows where.";
    } else if (starved > starved_share) {
      text += fmt::format("; it had no processor for {} of that work", format_share(starved));
      advice = "Give each rank a processor of its own before moving any work.";
    }
    return model::Finding{.kind = "imbalance",
                          .text = text + '.' + where_the_path_works(),
                          .advice = advice,
                          .evidence = {{"rank", busiest.rank},
                                       {"load_ns", busiest.load()},
                                       {"mean_load_ns", profile_.imbalance.mean},
                                       {"caused_ns", busiest.caused},
                                       {"critical_path_ns", busiest.on_path}},
                          .cost = cost_of(ratio_of(excess(), elapsed_)),
                          .process = busiest.process};
  }

  /// Beyond what the busiest rank's excess explains.
  [[nodiscard]] std::optional<model::Finding> waiting() const {
    const auto [time, worst] =
        in_repeated_spans([](const SpanTotals& span) { return span.waiting; });
    const double share = ratio_of(time, rank_time_);
    const double unexplained = share - ratio_of(excess(), elapsed_);
    if (worst == nullptr || unexplained < least_waiting) return std::nullopt;
    return model::Finding{
        .kind = "waiting",
        .text = fmt::format("Ranks waited for each other for {} of their time, most of all in {}, "
                            "which is more than their totals of work explain.",
                            format_share(share), worst->name.name),
        .advice = unless_starved("They take turns, or the busiest changes from step to step: even "
                                 "out each step, or send sooner and wait later."),
        .evidence = {{"waiting_ns", time},
                     {"span", worst->name.name},
                     {"span_waiting_ns", worst->waiting}},
        .cost = cost_of(unexplained)};
  }

  [[nodiscard]] std::optional<model::Finding> communication() const {
    const auto [time, worst] = in_repeated_spans(
        [](const SpanTotals& span) { return is_call(span) ? span.exclusive - span.waiting : 0; });
    const double share = ratio_of(time, rank_time_);
    if (worst == nullptr || share < least_communication) return std::nullopt;
    const Time own = worst->exclusive - worst->waiting;
    return model::Finding{
        .kind = "communication",
        .text =
            fmt::format("Ranks spent {} of their time in calls, beyond any wait for a late rank "
                        "that was seen; most of all in {}, with {} of {} on average.",
                        format_share(share), worst->name.name, format_count(worst->count, "call"),
                        format_duration(own / static_cast<Time>(worst->count))),
        .advice = unless_starved("Use fewer and larger messages, or give each rank more work."),
        .evidence = {{"communicating_ns", time},
                     {"span", worst->name.name},
                     {"span_ns", own},
                     {"count", worst->count}},
        .cost = cost_of(share)};
  }

 private:
  /// How much longer the busiest worked than it would if all worked alike.
  [[nodiscard]] Time excess() const {
    return ranks_[profile_.imbalance.busiest].load() - load_ / static_cast<Time>(ranks_.size());
  }

  [[nodiscard]] model::Cost cost_of(double share) const {
    share = std::min(share, 1.0);
    return {.time = static_cast<Time>(share * static_cast<double>(elapsed_)), .share = share};
  }

  [[nodiscard]] std::string unless_starved(const char* advice) const {
    const double starved = ratio_of(run_queue_, load_);
    if (starved <= starved_share) return advice;
    return fmt::format("They had no processor for {} of their work: give each one of its own.",
                       format_share(starved));
  }

  /// The sum of `time(span)`, and the span with the most. What each rank does only once, such as
  /// starting up, is left out: it would make a finding of every short run.
  [[nodiscard]] std::pair<Time, const SpanTotals*> in_repeated_spans(auto time) const {
    Time sum = 0;
    const SpanTotals* most = nullptr;
    for (const SpanTotals& span : profile_.spans) {
      if (span.count <= ranks_.size()) continue;
      add_time(sum, time(span));
      if (most == nullptr || time(span) > time(*most)) most = &span;
    }
    return {sum, most};
  }

  [[nodiscard]] std::string where_the_path_works() const {
    const auto own_time = [](const SpanTotals& span) { return is_call(span) ? 0 : span.on_path; };
    const auto most = std::ranges::max_element(profile_.spans, {}, [&](const SpanTotals& span) {
      return std::max(own_time(span), span.on_path_before);
    });
    if (most == profile_.spans.end()) return {};
    const Time time = std::max(own_time(*most), most->on_path_before);
    if (time == 0) return {};
    return fmt::format(" {} of the critical path is the work {} {}.",
                       format_share(ratio_of(time, profile_.path.length())),
                       time == most->on_path_before ? "before" : "in", most->name.name);
  }

  const Profile& profile_;
  std::span<const RankTotals> ranks_;
  Time elapsed_ = 0;
  // Sums over the ranks.
  Time rank_time_ = 0;
  Time load_ = 0;
  Time run_queue_ = 0;
};

/// A trace that merely ends early has all of each rank's time up to then.
bool divides_time_soundly(const model::Coverage& coverage) {
  const model::Coverage spans = coverage.about(activity_subjects());
  return std::ranges::all_of(spans.limits(), [](const model::Limit* limit) {
    return limit->cause == model::Limit::Cause::after_end ||
           limit->cause == model::Limit::Cause::tail_missing;
  });
}

}  // namespace

Diagnosis diagnose(const Profile& profile, const model::Coverage& coverage) {
  Diagnosis diagnosis;
  if (profile.imbalance.compared < 2 || profile.ranks.front().rank == nobody) return diagnosis;
  if (!divides_time_soundly(coverage)) {
    diagnosis.unseen.push_back(
        {.kind = "imbalance",
         .text = "Some of the ranks' calls or tasks may be missing, so the ranks cannot be "
                 "compared.",
         .advice =
             "Choose a whole period with --from and --to, or record without loss or sampling.",
         .subject = "par"});
    return diagnosis;
  }
  if (profile.interrupted != 0 || !profile.contested_ranks.empty() ||
      coverage.about({"par.send", "par.receive"}).has(model::Lack::unseen)) {
    diagnosis.unseen.push_back(
        {.kind = "waiting",
         .text = "Messages could not be matched, so not all waiting is blamed on a rank.",
         .advice = "Record one job from its start, without loss or sampling.",
         .subject = "par"});
  }
  const JobDoctor doctor(profile);
  const auto add = [&](std::optional<model::Finding> finding) {
    if (finding) diagnosis.findings.push_back(std::move(*finding));
  };
  add(doctor.imbalance());
  add(doctor.waiting());
  if (diagnosis.unseen.empty()) add(doctor.communication());
  return diagnosis;
}

}  // namespace telltale::analysis::par
