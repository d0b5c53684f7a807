#include "analysis/spans/survey.hpp"

#include <algorithm>
#include <cassert>
#include <cstdlib>
#include <deque>
#include <iterator>
#include <tuple>

#include "analysis/spans/durations.hpp"
#include "analysis/threads/timelines.hpp"
#include "model/spans/sweep.hpp"

namespace telltale::analysis::spans {
namespace {

using model::Span;
using model::SpanName;
using model::SpanSource;
using model::Sweep;
using threads::accumulate;

constexpr Time one_ms = 1'000'000;
constexpr std::size_t fewest_to_compare = 5;
constexpr std::size_t enough_to_be_usual = 20;
constexpr std::size_t most_kinds_examined = 64;
constexpr std::size_t most_slow_examined = 64'000;  ///< Over all kinds.
constexpr std::size_t most_typical_examined = 1'000;

bool reaches_into(const Span& span, Period window) {
  return span.start < window.to && (span.start >= window.from || span.end > window.from);
}

bool is_programs_own(std::string_view type) {
  const std::string_view domain = type.substr(0, type.find('.'));
  if (domain == "par") return type == "par.task" || type == "par.region";
  if (domain == "go") return type == "go.task" || type == "go.region";
  return domain != "gc" && domain != "heap" && domain != "os" && domain != "telltale" &&
         domain != "jdk" && domain != "jvm";
}

struct ByWindow {
  Durations inside;
  Durations outside;

  [[nodiscard]] std::size_t count() const { return inside.count() + outside.count(); }
  void take_over(ByWindow& other) {
    if (count() == 0) std::swap(*this, other);
    inside.add(other.inside);
    outside.add(other.outside);
    other = {};
  }
};

Time total_of(Time duration, std::uint64_t count) {
  return static_cast<Time>(
      std::min<__int128_t>(__int128_t{duration} * count, threads::farthest_time));
}

/// Twice the median, and far outside the spread of the rest. The median deviation is the spread
/// that up to half of the spans can be slow without disturbing.
Time slow_from(const Durations& durations, Time median) {
  constexpr Time deviations = 12;
  Durations distances;
  for (const auto [duration, count] : durations.values())
    distances.add(std::abs(duration - median), count);
  const Time spread =
      std::min(Ranking(distances).percentile(50), threads::farthest_time / deviations);
  return median + std::max({median, deviations * spread, one_ms});
}

Time recorders_threshold(const trace::Reader& reader, const std::string& type) {
  Time threshold = 0;
  for (const trace::Process& process : reader.processes()) {
    for (const trace::Setting& setting : process.settings) {
      if (reader.types()[setting.type].name == type) {
        threshold = std::max(threshold, setting.threshold);
      }
    }
  }
  return threshold;
}

/// Which of a kind's spans the second pass takes: all the slowest, and every so many of the rest.
struct Selection {
  bool wanted = false;
  Time excess = 0;
  Time slowest_from = 0;
  std::uint32_t slow_stride = 1;
  std::uint32_t typical_stride = 1;
  bool typical_from_anywhere = false;
  std::uint64_t slow_seen = 0;
  std::uint64_t typical_seen = 0;
};

/// For a Sweep. It is told of spans before their pieces, as both come latest first.
class ChildCounter {
 public:
  explicit ChildCounter(const std::vector<KindId>& kind_by_name) : kind_by_name_(kind_by_name) {}

  void expect(Specimen& specimen, KindId kind) { coming_.push_back({&specimen, kind}); }
  void begin_stream() {
    coming_.clear();
    open_.clear();
  }

  void span(const Span& /*span*/, Time /*exclusive*/, std::uint32_t /*depth*/) {}
  void piece(Time from, Time to, const Span* innermost, model::Activity /*activity*/) {
    if (open_.empty() && (coming_.empty() || coming_.front().specimen->period.to <= from)) return;
    std::erase_if(open_, [&](const Parent& each) { return each.specimen->period.from >= to; });
    for (; !coming_.empty() && coming_.front().specimen->period.to > from; coming_.pop_front()) {
      if (open_.size() < deepest) open_.push_back(coming_.front());
    }
    if (innermost == nullptr) return;
    const KindId kind = kind_by_name_[innermost->name];
    for (const auto& [specimen, own_kind] : open_) {
      const Period outer = specimen->period;
      if (kind != own_kind && outer.from <= innermost->start && innermost->end <= outer.to) {
        specimen->children[kind] += to - from;
      }
    }
  }

 private:
  /// More than this at once are concurrent rather than nested, and have no children to speak of.
  static constexpr std::size_t deepest = 32;
  struct Parent {
    Specimen* specimen;
    KindId kind;
  };

  const std::vector<KindId>& kind_by_name_;
  std::deque<Parent> coming_;  ///< By falling end.
  std::vector<Parent> open_;
};

class Surveyor {
 public:
  Surveyor(const trace::Reader& reader, const Request& request)
      : reader_(reader), request_(request) {}

  std::vector<Kind> run() {
    std::vector<ByWindow> durations = read_durations();
    selections_.resize(kinds_.size());
    for (KindId id = 0; id < kinds_.size(); ++id) {
      if (kinds_[id].is_subject && durations[id].inside.count() != 0) measure(id, durations[id]);
    }
    const std::size_t examined = keep_costliest();
    if (examined == 0) return std::move(kinds_);
    for (KindId id = 0; id < kinds_.size(); ++id) {
      if (selections_[id].wanted) plan(id, durations[id].inside, most_slow_examined / examined);
    }
    durations.clear();
    pick_specimens();
    return std::move(kinds_);
  }

 private:
  std::vector<ByWindow> read_durations() {
    std::vector<ByWindow> by_name;
    SpanSource source(reader_);
    while (const auto spans = source.next()) {
      by_name.resize(source.names().size());
      for (const Span& span : *spans) {
        ByWindow& own = by_name[span.name];
        (reaches_into(span, request_.window) ? own.inside : own.outside)
            .add(std::min(span.end - span.start, threads::farthest_time));
      }
      request_.progress(source.progress() / 2);
    }
    return sort_into_kinds(source.names(), by_name);
  }

  /// Names that seldom repeat, or are very many, identify spans and do not sort them.
  std::vector<ByWindow> sort_into_kinds(const std::vector<SpanName>& names,
                                        std::vector<ByWindow>& by_name) {
    constexpr std::size_t most_names = 4096;
    struct Variety {
      std::size_t names = 0;
      std::size_t spans = 0;
    };
    std::map<std::string_view, Variety> varieties;
    for (std::size_t i = 0; i < by_name.size(); ++i) {
      ++varieties[names[i].type].names;
      varieties[names[i].type].spans += by_name[i].count();
    }
    std::vector<ByWindow> by_kind;
    std::map<std::pair<std::string_view, std::string_view>, KindId> ids;
    for (std::size_t i = 0; i < by_name.size(); ++i) {
      const std::string& type = names[i].type;
      const std::string& name = names[i].name;
      const Variety& variety = varieties[type];
      const bool are_ids = variety.names > most_names || (variety.names > enough_to_be_usual &&
                                                          variety.names > variety.spans / 2);
      const std::string_view sort = are_ids || name == type ? std::string_view() : name;
      const auto [entry, is_new] = ids.try_emplace({type, sort}, kinds_.size());
      if (is_new) {
        kinds_.push_back({type, std::string(sort),
                          request_.type.empty() ? is_programs_own(type) : type == request_.type});
        by_kind.emplace_back();
      }
      kind_by_name_.push_back(entry->second);
      by_kind[entry->second].take_over(by_name[i]);
    }
    return by_kind;
  }

  void measure(KindId id, ByWindow& durations) {
    Kind& kind = kinds_[id];
    Selection& selection = selections_[id];
    const Durations& inside = durations.inside;
    const Ranking ranking(inside);
    kind.count = inside.count();
    for (const auto [duration, count] : inside.values())
      accumulate(kind.total, total_of(duration, count));
    kind.p50 = ranking.percentile(50);
    kind.p90 = ranking.percentile(90);
    kind.p99 = ranking.percentile(99);
    kind.max = ranking.percentile(100);

    // A window drawn around a few slow spans does not make them the usual ones.
    selection.typical_from_anywhere = inside.count() < enough_to_be_usual;
    if (selection.typical_from_anywhere) durations.outside.add(inside);
    const Durations& peers = selection.typical_from_anywhere ? durations.outside : inside;
    kind.usual = selection.typical_from_anywhere ? Ranking(peers).percentile(50) : kind.p50;
    kind.slow_from = peers.count() < fewest_to_compare ? all_time.to : slow_from(peers, kind.usual);
    selection.typical_stride = peers.count() / most_typical_examined + 1;

    const Time threshold = recorders_threshold(reader_, kind.type);
    if (threshold >= one_ms && (peers.count() < fewest_to_compare || kind.usual / 2 >= threshold)) {
      kind.usual = 0;
      kind.slow_from = kind.unrecorded_below = threshold;
    }
    for (const auto [duration, count] : inside.values()) {
      if (duration < kind.slow_from) continue;
      kind.slow_count += count;
      accumulate(selection.excess, total_of(duration - kind.usual, count));
    }
    kind.is_even = kind.slow_count == 0 && !request_.type.empty();
    if (kind.is_even) kind.slow_from = kind.p99;
    selection.wanted = selection.excess >= 20 * one_ms || !request_.type.empty();
  }

  std::size_t keep_costliest() {
    std::vector<Selection*> wanted;
    for (Selection& selection : selections_) {
      if (selection.wanted) wanted.push_back(&selection);
    }
    std::ranges::stable_sort(wanted, std::greater(), &Selection::excess);
    for (; wanted.size() > most_kinds_examined; wanted.pop_back()) wanted.back()->wanted = false;
    return wanted.size();
  }

  void plan(KindId id, const Durations& inside, std::size_t room) {
    std::uint64_t slow = 0;
    for (const auto [duration, count] : inside.values())
      slow += duration >= kinds_[id].slow_from ? count : 0;
    if (slow <= room) return;
    selections_[id].slowest_from = Ranking(inside).at(inside.count() - room / 2) + 1;
    selections_[id].slow_stride = slow / (room / 2) + 1;
  }

  void pick_specimens() {
    // A deque leaves its items where they are, and the counter points at them.
    struct Picked {
      std::deque<Specimen> slow;
      std::deque<Specimen> typical;
    };
    std::map<KindId, Picked> picked;
    ChildCounter counter(kind_by_name_);
    const auto consider = [&](trace::StreamId stream, const Span& span) {
      const KindId id = kind_by_name_[span.name];
      Selection& selection = selections_[id];
      if (!selection.wanted) return;
      const Time duration = span.end - span.start;
      const bool is_inside = reaches_into(span, request_.window);
      Specimen specimen{stream, {span.start, span.end}, span.open};
      if (duration < kinds_[id].slow_from) {
        if (span.open || !(is_inside || selection.typical_from_anywhere)) return;
        if (selection.typical_seen++ % selection.typical_stride != 0) return;
        counter.expect(picked[id].typical.emplace_back(std::move(specimen)), id);
      } else if (is_inside) {
        if (duration < selection.slowest_from) {
          if (selection.slow_seen++ % selection.slow_stride != 0) return;
          specimen.weight = selection.slow_stride;
        }
        counter.expect(picked[id].slow.emplace_back(std::move(specimen)), id);
      }
    };

    SpanSource source(reader_);
    Sweep sweep(counter);
    for (auto spans = source.next(); spans;) {
      const trace::StreamId stream = source.stream();
      counter.begin_stream();
      sweep.begin(threads::farthest_time, {}, {});
      for (; spans && source.stream() == stream; spans = source.next()) {
        assert(source.names().size() <= kind_by_name_.size());
        for (std::size_t i = spans->size(); i-- > 0;) consider(stream, (*spans)[i]);
        sweep.add(*spans);
        request_.progress((1 + source.progress()) / 2);
      }
      sweep.finish(threads::farthest_time);
    }
    for (auto& [id, own] : picked) {
      std::ranges::move(own.slow, std::back_inserter(kinds_[id].slow));
      std::ranges::move(own.typical, std::back_inserter(kinds_[id].typical));
      std::ranges::sort(kinds_[id].slow, {}, [](const Specimen& each) {
        return std::tuple(-each.period.length(), each.period.from, each.stream);
      });
    }
  }

  const trace::Reader& reader_;
  const Request& request_;
  std::vector<Kind> kinds_;
  std::vector<Selection> selections_;
  std::vector<KindId> kind_by_name_;  ///< Every SpanSource of a reader numbers names alike.
};

struct InnermostTotals {
  void span(const Span& /*span*/, Time /*exclusive*/, std::uint32_t /*depth*/) {}
  void piece(Time from, Time to, const Span* innermost, model::Activity /*activity*/) {
    if (innermost == nullptr || Period{innermost->start, innermost->end} == period) return;
    totals[source.names()[innermost->name].name] += to - from;
  }

  const SpanSource& source;
  Period period;
  std::map<std::string, Time> totals = {};
};

}  // namespace

std::vector<Kind> survey(const trace::Reader& reader, const Request& request) {
  return Surveyor(reader, request).run();
}

std::map<std::string, Time> children_in(const trace::Reader& reader, trace::StreamId stream,
                                        Period period) {
  SpanSource source(reader, period.from, period.to);
  InnermostTotals sink{source, period};
  Sweep sweep(sink);
  sweep.begin(period.to, {}, {});
  while (const auto spans = source.next()) {
    if (source.stream() == stream) sweep.add(*spans);
  }
  sweep.finish(period.from);
  return std::move(sink.totals);
}

}  // namespace telltale::analysis::spans
