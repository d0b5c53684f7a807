#include "analysis/par/division.hpp"

#include <map>
#include <mutex>

#include "analysis/par/circumstances.hpp"
#include "model/shares.hpp"

namespace telltale::analysis::par {
namespace {

/// For one thread.
class Divider {
 public:
  Divider(const Background& background, const Profile& profile)
      : known_(background),
        accountant_(background.reader, profile, accounts_),
        source_(background.reader, background.window.from, background.window.to) {}

  /// `paths` and `extents` are by stream.
  void divide(const std::vector<StreamId>& streams, const std::vector<std::vector<Segment>>& paths,
              std::span<std::optional<Period>> extents, const model::Progress& progress) {
    source_.restart(streams);
    spans_ = source_.next();
    for (const StreamId id : streams) extents[id] = divide_stream(id, paths[id], progress);
  }

  Accounts finish() {
    accounts_.spans.resize(source_.names().size());
    for (std::size_t i = 0; i < accounts_.spans.size(); ++i) {
      accounts_.spans[i].name = source_.names()[i];
    }
    return std::move(accounts_);
  }

 private:
  [[nodiscard]] Time within(Time time) const {
    return std::clamp(time, known_.window.from, known_.window.to);
  }

  /// Null unless the next spans are this stream's.
  [[nodiscard]] const std::span<const Span>* spans_of(StreamId id) const {
    return spans_ && source_.stream() == id ? &*spans_ : nullptr;
  }

  std::optional<Period> divide_stream(StreamId id, std::span<const Segment> path,
                                      const model::Progress& progress) {
    while (spans_of(id) != nullptr && spans_of(id)->empty()) spans_ = source_.next();
    const StreamTraffic& stream = known_.traffic.streams[id];
    const auto [from, to] = known_.window;
    const bool takes_part = stream.takes_part() && stream.first < to && stream.last >= from;
    if (!takes_part && spans_of(id) == nullptr) return std::nullopt;

    const Time end = std::max(takes_part ? within(stream.last) : from,
                              spans_of(id) != nullptr ? spans_of(id)->back().end : from);
    const Activity inside = stream.has_tasks ? Activity::other : Activity::busy;
    const auto sweep_with = [&](auto& sweep) {
      sweep.begin(end, stream.takes_part() ? inside : Activity::other, inside);
      for (; spans_of(id) != nullptr; spans_ = source_.next()) {
        accounts_.spans.resize(source_.names().size());
        sweep.add(*spans_of(id));
        progress(source_.progress());
      }
      return sweep.finish(takes_part ? within(stream.first) : end);
    };
    const Periods holes = holes_in(id);
    const std::vector<threads::Slice>& slices = known_.timelines.of(known_.threads.of(id)).slices;
    accountant_.begin_stream(id, known_.waits[id], path);
    circumstances_.begin_stream(holes.parts(), slices);
    const bool is_plain = holes.parts().empty() && slices.empty();
    return Period{is_plain ? sweep_with(plain_sweep_) : sweep_with(careful_sweep_), end};
  }

  /// A limit with no period says that something is missing, and not that everything is.
  [[nodiscard]] Periods holes_in(StreamId stream) const {
    if (known_.coverage.exact()) return {};
    std::vector<Period> holes;
    const model::Coverage own = known_.coverage.of_stream(stream);
    for (const model::Limit* limit : own.limits()) {
      const bool is_hole = limit->sort == model::Lack::skipped && limit->period != all_time;
      if (is_hole || (limit->sort == model::Lack::unseen && limit->subject.starts_with("par"))) {
        holes.push_back({within(limit->period.from), within(limit->period.to)});
      }
    }
    return Periods(std::move(holes));
  }

  const Background& known_;
  Accounts accounts_;
  Accountant accountant_;
  Circumstances circumstances_{accountant_};
  model::Sweep<Accountant> plain_sweep_{accountant_};
  model::Sweep<Circumstances> careful_sweep_{circumstances_};
  model::SpanSource source_;
  std::optional<std::span<const Span>> spans_;
};

void add_span_totals(SpanTotals& sum, const SpanTotals& more) {
  sum.name.type_id = std::min(sum.name.type_id, more.name.type_id);
  sum.count += more.count;
  sum.open += more.open;
  sum.longest = std::max(sum.longest, more.longest);
  for (const auto time :
       {&SpanTotals::inclusive, &SpanTotals::exclusive, &SpanTotals::waiting, &SpanTotals::blocked,
        &SpanTotals::on_path, &SpanTotals::on_path_before}) {
    add_time(sum.*time, more.*time);
  }
}

void add_rank_totals(RankTotals& sum, const RankTotals& more) {
  sum.activities.add(more.activities);
  sum.waited.add(more.waited);
  for (const auto time : {&RankTotals::caused, &RankTotals::on_path, &RankTotals::run_queue}) {
    add_time(sum.*time, more.*time);
  }
}

void add_accounts(const Accounts& accounts, Profile& profile,
                  std::map<model::SpanName, SpanTotals>& spans) {
  for (const SpanTotals& totals : accounts.spans) {
    const auto [known, is_new] = spans.try_emplace(totals.name, totals);
    if (!is_new) add_span_totals(known->second, totals);
  }
  for (std::size_t i = 0; i < profile.ranks.size(); ++i) {
    add_rank_totals(profile.ranks[i], accounts.ranks[i]);
  }
  for (std::size_t i = 0; i < profile.timeline.size(); ++i) {
    profile.timeline[i].add(accounts.timeline[i]);
  }
  profile.path.activities.add(accounts.on_path);
  add_time(profile.path.after_last_span, accounts.on_path_after_last_span);
}

}  // namespace

std::vector<std::optional<Period>> divide_time(const Background& background, Profile& profile,
                                               const model::Progress& progress, Cores cores) {
  std::vector<std::optional<Period>> extents(background.reader.streams().size());
  std::vector<std::vector<Segment>> paths(extents.size());
  for (const Segment& segment : profile.path.segments) paths[segment.stream].push_back(segment);

  const std::vector<std::vector<StreamId>> shares = model::share_by_stream(background.reader);
  std::map<model::SpanName, SpanTotals> spans;
  std::mutex adding;
  cores.share_out(shares.size(), [&](Tasks& tasks) {
    Divider divider(background, profile);
    while (const auto share = tasks.take()) {
      divider.divide(shares[*share], paths, extents, [&](double done) {
        if (!tasks.is_first_thread()) return;
        progress((static_cast<double>(*share) + done) / static_cast<double>(shares.size()));
      });
    }
    const std::lock_guard lock(adding);
    add_accounts(divider.finish(), profile, spans);
  });
  for (auto& [name, totals] : spans) profile.spans.push_back(std::move(totals));
  return extents;
}

}  // namespace telltale::analysis::par
