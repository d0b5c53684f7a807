// The findings about time for which a program was held. docs/gc.md states their thresholds.
#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "analysis/gc/steps.hpp"
#include "base/units.hpp"
#include "domains/reader.hpp"

namespace telltale::analysis::gc {
namespace {

using model::Finding;

using threads::State;

/// One such pause is worth a finding however long the run.
constexpr Time costly_pause = 50 * millisecond;

/// Time in which a thread had work to do and was not let run.
struct Starvation {
  State state;
  std::string_view text;
  std::string_view advice;
};
constexpr std::array<Starvation, 3> starvations{
    {{State::run_queue, "waiting for a processor",
      "Look for what else ran on its processors, and at their number, the program's affinity and "
      "its priority."},
     {State::throttled, "throttled by its cgroup's CPU quota",
      "Raise the quota, or use fewer threads."},
     {State::stopped, "stopped by a signal, a debugger or a freezer",
      "Find what stopped the process."}}};

/// How a thread spent some periods.
struct Spent {
  Time total = 0;
  threads::Times times = {};
  std::map<std::uint32_t, Time> blocked_by_stack = {};

  [[nodiscard]] bool known() const { return times.watched() > total / 2; }
  /// Null unless that took half of the time.
  [[nodiscard]] const Starvation* starvation() const {
    if (!known() || times.without_processor() < total / 2) return nullptr;
    return &*std::ranges::max_element(starvations, {},
                                      [&](const Starvation& one) { return times[one.state]; });
  }
};

class TimeJudge {
 public:
  TimeJudge(const Source& source, const ProcessReport& process, Evidence& evidence, Report& report)
      : source_(source), process_(process), evidence_(evidence), report_(report) {}

  void judge(const ExplainedPause* longest) {
    const bool straggled = straggler();
    if (longest != nullptr && !(straggled && mostly_waiting(*longest))) long_pause(*longest);
    long_finalizers();
    recorder_stalls();
  }

 private:
  static bool mostly_waiting(const ExplainedPause& pause) {
    return pause.waiting && 2 * pause.waiting->length() >= pause.pause.duration;
  }

  void add(Finding finding, Time cost) {
    finding.process = process_.id;
    finding.cost = {.time = cost, .share = share_of(cost, process_.bounds.length())};
    report_.findings.push_back(std::move(finding));
  }

  /// Tells the report if it is not known. `kind` is that of the finding that wanted to know.
  Spent spent_by(std::optional<model::ThreadId> thread, const std::vector<Period>& periods,
                 const char* kind) {
    const threads::Timelines& timelines = evidence_.timelines();
    Spent spent;
    for (const Period period : periods) {
      threads::accumulate(spent.total, period.length());
      if (!thread || period.length() <= 0) continue;
      const threads::Times times = timelines.divide(*thread, period);
      for (std::size_t state = 0; state < threads::state_count; ++state) {
        threads::accumulate(spent.times.by_state[state], times.by_state[state]);
      }
      for (const threads::Slice& slice : threads::during(timelines.of(*thread).slices, period)) {
        threads::accumulate(spent.blocked_by_stack[timelines.wait(slice).stack],
                            slice.likely(slice.blocked(), overlap(slice.period, period)));
      }
    }
    if (!spent.known()) {
      report_.unseen.push_back(
          {kind, "The thread's states were not recorded, so it may only have lacked a processor.",
           "Run the program under `telltale record`, without --no-watch.", "os.state",
           process_.id});
    }
    return spent;
  }

  /// Adds a sentence if the thread was mostly blocked, and says whether it was.
  bool describe_blocking(const Spent& spent, Finding& finding) {
    const Time blocked = spent.times.blocked();
    if (!spent.known() || blocked < spent.total / 2) return false;
    finding.text += fmt::format(" The thread was blocked for {} of that",
                                format_share(share_of(blocked, spent.total)));
    finding.evidence.emplace_back("blocked_ns", blocked);
    const auto most = std::ranges::max_element(spent.blocked_by_stack, {}, [](const auto& entry) {
      return entry.first != 0 ? entry.second : 0;
    });
    if (const model::Frame* frame = evidence_.symbolizer.caller(process_.id, most->first)) {
      finding.text += fmt::format(", chiefly in {}", frame->text());
      finding.evidence.emplace_back("blocked_in", frame->text());
    }
    finding.text += '.';
    return true;
  }

  bool straggler() {
    const auto worst = std::ranges::max_element(
        process_.lateness, {}, [](const auto& entry) { return entry.second.spans.total; });
    if (worst == process_.lateness.end()) return false;
    const auto& [arriver, lateness] = *worst;
    const SpanTotal& late = lateness.spans;
    Time paused = 0;
    Time longest = 0;
    for (const Pause& pause : process_.pauses) {
      paused += pause.duration;
      longest = std::max(longest, pause.duration);
    }
    const bool habitual = late.longest >= millisecond && late.total >= paused / 4;
    const bool made_the_worst = late.longest >= 20 * millisecond && late.longest >= longest / 2;
    if (!habitual && !made_the_worst) return false;
    if (lateness.has_namesakes) {
      report_.unseen.push_back(
          {"straggler",
           fmt::format("Threads named \"{}\" were often the last to stop, but the trace does not "
                       "say whether it was always the same one.",
                       arriver.label),
           "Have each thread record its own arrival, or give each a name of its own.", "gc.arrival",
           process_.id});
      return false;
    }
    const Spent spent = spent_by(arriver.thread, lateness.periods, "straggler");
    if (spent.starvation() != nullptr) return false;
    Finding finding{
        .kind = "straggler",
        .text = fmt::format(
            "Thread \"{}\" was the last to stop at {} of {} safepoints. It kept the "
            "others waiting for {} of the {} spent paused, at worst {} at {}.",
            arriver.label, format_count(late.count), format_count(process_.safepoints.count),
            format_duration(late.total), format_duration(paused), format_duration(late.longest),
            format_time(late.longest_at)),
        .advice =
            "Look in that thread for a long loop with no safepoint poll, a long native call "
            "or blocked signals.",
        .evidence = {{"thread", arriver.label},
                     {"times_last", late.count},
                     {"safepoints", process_.safepoints.count},
                     {"late_ns", late.total},
                     {"latest_ns", late.longest},
                     {"paused_ns", paused}},
        .time = late.longest_at};
    if (describe_blocking(spent, finding)) {
      finding.advice =
          "It waited without answering the request to stop. Look in that thread for code that "
          "blocks the "
          "collector's suspend signal, or that waits in a native call without telling the runtime.";
    }
    add(std::move(finding), late.total);
    return true;
  }

  /// Among a few pauses none is typical.
  [[nodiscard]] std::optional<Time> typical_pause() const {
    if (process_.pauses.size() < 10) return {};
    std::vector<Time> durations;
    durations.reserve(process_.pauses.size());
    for (const Pause& pause : process_.pauses) durations.push_back(pause.duration);
    const auto median = durations.begin() + (std::ssize(durations) - 1) / 2;
    std::ranges::nth_element(durations, median);
    return *median;
  }

  void long_pause(const ExplainedPause& longest) {
    const Pause& worst = longest.pause;
    if (worst.duration < least_long_pause) return;
    const std::optional<Time> typical = typical_pause();
    const Time limit = std::clamp(5 * typical.value_or(0), least_long_pause, 200 * millisecond);
    std::vector<Period> periods;
    for (const Pause& pause : process_.pauses) {
      if (pause.duration >= limit) periods.push_back(overlap(pause.period(), process_.bounds));
    }
    const Time cost = Periods(periods).total();
    const bool costly = worst.duration >= costly_pause || (worst.duration >= costly_pause / 2 &&
                                                           cost >= process_.bounds.length() / 10);
    if (periods.empty() || !costly) return;

    Finding finding{
        .kind = "long_pause",
        .text = fmt::format("A pause at {} took {}{}", format_time(worst.time),
                            worst.open        ? "at least "
                            : worst.estimated ? "about "
                                              : "",
                            format_duration(worst.duration)),
        .evidence = {{"max_ns", worst.duration}, {"count", periods.size()}, {"total_ns", cost}},
        .time = worst.time};
    if (typical) {
      finding.text += fmt::format(", against a median of {}", format_duration(*typical));
      finding.evidence.emplace_back("median_ns", *typical);
    }
    if (periods.size() > 1) {
      finding.text += fmt::format("; {} of {} took over {}", format_count(periods.size()),
                                  format_count(process_.pauses.size()), format_duration(limit));
    }
    finding.text += ". ";
    describe_work(longest, finding);
    describe_delay(longest, finding);
    add(std::move(finding), cost);
  }

  [[nodiscard]] const Collection* collection_in(const Pause& pause) const {
    const auto shared = [&](const Collection& one) {
      return overlap(one.period, pause.period()).length();
    };
    const auto most = std::ranges::max_element(process_.collections, {}, shared);
    return most != process_.collections.end() && shared(*most) > 0 ? &*most : nullptr;
  }

  /// What the pause was for, and who asked.
  void describe_work(const ExplainedPause& longest, Finding& finding) {
    const Collection* collection = collection_in(longest.pause);
    std::string_view cause = domains::symbol_text(source_.reader, process_.id, longest.pause.cause);
    if (collection != nullptr) {
      const bool generational = !std::ranges::all_of(process_.collections, &Collection::full);
      const bool major = generational && collection->full();
      if (cause.empty())
        cause = domains::symbol_text(source_.reader, process_.id, collection->cause);
      finding.text += fmt::format(
          "It was {}{}", collection->period.length() > 2 * longest.pause.duration ? "part of " : "",
          major ? "a major (full) collection of a generational heap"
          : collection->full()
              ? "a full collection"
              : fmt::format("a collection of generation {}", collection->generation));
      if (!cause.empty() && cause != "full" && cause != "major")
        finding.text += fmt::format(" ({})", cause);
      finding.advice = major ? "A major collection visits the whole old generation at once. Keep "
                               "less there, or use an incremental or concurrent mode."
                             : "A collection lasts as long as the live data that it visits. Keep "
                               "less, collect incrementally, or move explicit collections away "
                               "from urgent work.";
    } else {
      finding.text +=
          fmt::format("It was spent in {}", cause.empty() ? "the memory manager" : cause);
      finding.advice =
          "An allocator may put off the work of many frees until one later call, or "
          "give memory back all at once. Free in smaller batches, tune it (glibc: "
          "M_MXFAST, M_TRIM_THRESHOLD), or try another.";
    }
    if (!cause.empty()) finding.evidence.emplace_back("pause_cause", cause);

    if (longest.caller) {
      finding.text += fmt::format(", called from {}", *longest.caller);
      finding.evidence.emplace_back("caller", *longest.caller);
    } else {
      report_.unseen.push_back({"long_pause", "The pause's caller was not recorded.",
                                "Record gc.caller inside the pause.", "gc.caller", process_.id});
    }
    if (const ExplainedPause::Phase* phase = chief_phase(longest)) {
      const std::string path = fmt::to_string(fmt::join(phase->path, "/"));
      finding.text +=
          fmt::format(", with {} in the phase {}",
                      format_share(share_of(phase->duration, longest.pause.duration)), path);
      finding.evidence.insert(finding.evidence.end(),
                              {{"phase", path}, {"phase_ns", phase->duration}});
    }
    finding.text += '.';
  }

  /// The deepest that took half of the pause, or else the longest.
  static const ExplainedPause::Phase* chief_phase(const ExplainedPause& pause) {
    const auto chief = std::ranges::max_element(pause.phases, {}, [&](const auto& phase) {
      return std::pair(2 * phase.duration >= pause.pause.duration ? phase.path.size() : 0,
                       phase.duration);
    });
    return chief == pause.phases.end() ? nullptr : &*chief;
  }

  /// Takes the blame from the memory manager if a thread was late or could not run.
  void describe_delay(const ExplainedPause& longest, Finding& finding) {
    const bool waited = mostly_waiting(longest);
    const model::ThreadId own = source_.threads.of(longest.pause.stream);
    const Arriver who = waited ? longest.last_to_arrive : Arriver{own, source_.threads[own].label};
    const Period period = waited ? *longest.waiting : longest.pause.period();
    if (waited) {
      finding.text += fmt::format(" It waited {} for thread \"{}\" to stop.",
                                  format_duration(period.length()), who.label);
      finding.advice = "Look at what that thread was doing.";
    }
    std::string_view cause = waited ? "waiting" : "work";
    const Spent spent = spent_by(who.thread, {period}, "long_pause");
    if (const Starvation* starved = spent.starvation()) {
      cause = threads::name_of(starved->state);
      const Time work = longest.pause.duration - spent.times.without_processor();
      finding.text += fmt::format(" Thread \"{}\" spent {} of it {}, ", who.label,
                                  format_duration(spent.times[starved->state]), starved->text);
      finding.text += work < costly_pause ? "so the memory manager is not to blame."
                                          : fmt::format("and only {} is the memory manager's own.",
                                                        format_duration(work));
      finding.advice =
          std::string(starved->advice) + (work < costly_pause ? "" : " " + finding.advice);
      finding.evidence.emplace_back("starved_ns", spent.times.without_processor());
    } else if (waited) {
      describe_blocking(spent, finding);
    }
    finding.members.emplace_back("cause", cause);
  }

  static bool too_long(const SpanTotal& spans, Time total_allowed) {
    return spans.longest >= least_long_pause || spans.total >= total_allowed;
  }
  static Finding spans_finding(std::string kind, const SpanTotal& spans) {
    return {
        .kind = std::move(kind),
        .evidence = {{"count", spans.count}, {"total_ns", spans.total}, {"max_ns", spans.longest}},
        .time = spans.longest_at};
  }

  void long_finalizers() {
    const SpanTotal& spans = process_.finalizers;
    if (!too_long(spans, std::max(least_long_pause, process_.bounds.length() / 10))) return;
    Finding finding = spans_finding("long_finalizers", spans);
    finding.text = fmt::format("Finalizers took {} in all", format_duration(spans.total));
    if (process_.finalized != 0) {
      finding.text += fmt::format(", or {} for each of {}",
                                  format_duration(static_cast<double>(spans.total) /
                                                  static_cast<double>(process_.finalized)),
                                  format_count(process_.finalized));
      finding.evidence.emplace_back("finalizers", process_.finalized);
    }
    finding.text +=
        fmt::format(", and held one thread for {} at {}. This time is not among the pauses.",
                    format_duration(spans.longest), format_time(spans.longest_at));
    finding.advice = "Release resources explicitly, or run finalizers on a thread of their own.";
    const auto busiest = std::ranges::max_element(process_.finalizing, {}, [](const auto& entry) {
      return std::pair(entry.second.size(), entry.second.front().length());
    });
    if (busiest != process_.finalizing.end()) {
      const Spent spent =
          spent_by(source_.threads.of(busiest->first), busiest->second, "long_finalizers");
      if (spent.starvation() != nullptr && spent.total >= spans.total / 2) return;
      describe_blocking(spent, finding);
    }
    add(std::move(finding), spans.total);
  }

  void recorder_stalls() {
    const SpanTotal& spans = process_.recorder_stalls;
    if (!too_long(spans, std::max(millisecond, process_.bounds.length() / 100))) return;
    Finding finding = spans_finding("recorder_stalls", spans);
    finding.text = fmt::format(
        "The recorder itself held the program {}, for {} in all and at worst {} "
        "at {}, because its ring was full. Other times may include this.",
        format_count(spans.count, "time"), format_duration(spans.total),
        format_duration(spans.longest), format_time(spans.longest_at));
    finding.advice = "Raise TELLTALE_BUFFER, record fewer kinds, or set TELLTALE_WHEN_FULL=drop.";
    add(std::move(finding), spans.total);
  }

  const Source& source_;
  const ProcessReport& process_;
  Evidence& evidence_;
  Report& report_;
};

}  // namespace

void judge_time(const Source& source, const ProcessReport& process, const ExplainedPause* longest,
                Evidence& evidence, Report& report) {
  TimeJudge(source, process, evidence, report).judge(longest);
}

}  // namespace telltale::analysis::gc
