// Follows the heap's size, the resident size and the allocation total through a run.
#include <algorithm>
#include <functional>
#include <unordered_map>
#include <utility>

#include "analysis/gc/steps.hpp"
#include "domains/gc.hpp"
#include "domains/os.hpp"

namespace telltale::analysis::gc {
namespace {

constexpr Time floor_slices = 256;
/// Memory is slack if it is this many times what is in use, and this much more.
constexpr std::uint64_t slack_ratio = 4;
constexpr std::uint64_t least_slack = 16 << 20;

void add_size(HeapSize& total, const HeapSize& part) {
  total.used += part.used;
  total.committed += part.committed;
  total.limit += part.limit;
}

/// Gives each collection the value that one counter had after it: that of the sample nearest its
/// end, among those taken since it began and before the next began.
template <class Value>
class AfterCollections {
 public:
  /// `assign` gets the collection, the value, and whether it was sampled for that collection or
  /// merely stands from earlier.
  template <class Assign>
  void sample(std::span<Collection> collections, Time now, const Value& value, Assign&& assign) {
    for (; next_ < collections.size() && collections[next_].period.to <= now; ++next_) {
      const Period period = collections[next_].period;
      const bool in_time = now == period.to || next_ + 1 == collections.size() ||
                           now <= collections[next_ + 1].period.from;
      const bool previous_nearer =
          previous_ && time_ > period.from && period.to - time_ < now - period.to;
      if (in_time && !previous_nearer) {
        assign(collections[next_], value, true);
      } else {
        assign_previous(collections[next_], assign);
      }
    }
    previous_ = value;
    time_ = now;
  }

  template <class Assign>
  void finish(std::span<Collection> collections, Assign&& assign) {
    for (; next_ < collections.size(); ++next_) assign_previous(collections[next_], assign);
  }

  [[nodiscard]] const std::optional<Value>& latest() const { return previous_; }

 private:
  template <class Assign>
  void assign_previous(Collection& collection, Assign& assign) const {
    if (previous_) assign(collection, *previous_, time_ > collection.period.from);
  }

  std::size_t next_ = 0;
  std::optional<Value> previous_;
  Time time_ = 0;
};

/// Which of the counters a process has, known before it is followed.
struct Counters {
  bool whole_heap = false;
  bool own_resident = false;  ///< Otherwise a watcher's figure is used.
  bool resident = false;
};

class MemoryFollower {
 public:
  MemoryFollower(ProcessReport& report, Counters counters)
      : report_(report), counters_(counters), sampled_(report.collections.size()) {}

  void heap(Time now, std::string_view space, const HeapSize& size) {
    if (!space.empty()) {
      Space& entry = report_.spaces[space];
      entry = {size, std::max(entry.peak_used, size.used)};
      if (counters_.whole_heap) return;
    }
    Followed& followed = spaces_[space];
    // Spaces are sampled one by one. Their sum means something only when a round of samples is
    // over, which is known when a space comes up again.
    if (followed.round == round_) end_round();
    followed.round = round_;
    const HeapSize old = followed.after.latest().value_or(HeapSize{});
    add_size(total_,
             {size.used - old.used, size.committed - old.committed, size.limit - old.limit});
    total_time_ = now;
    followed.after.sample(report_.collections, now, size, AddSpace{this});
  }

  void resident(Time now, std::uint64_t size) {
    report_.peak_resident = std::max(report_.peak_resident, size);
    keep_in_slice(report_.resident_floor, {now, size}, std::less{});
    // What left memory is no longer the heap's, whoever maps as much again.
    high_water_ = std::max(total_.used, std::min(high_water_, size));
    if (!spaces_.empty()) held({now, total_.used, std::min(size, footprint())});
  }

  void allocated(Time now, std::uint64_t total) {
    if (!first_allocated_) first_allocated_ = Sample{now, total};
    last_allocated_ = {now, total};
    allocated_.sample(report_.collections, now, total, set_allocated);
  }

  /// `from_start` says that the trace reaches back to when the running total was 0.
  void finish(bool from_start) {
    if (!spaces_.empty()) end_round();
    for (auto& [name, space] : spaces_) space.after.finish(report_.collections, AddSpace{this});
    allocated_.finish(report_.collections, set_allocated);
    for (std::size_t i = 0; i < sampled_.size(); ++i) {
      if (!sampled_[i]) report_.collections[i].heap_after.reset();
    }
    if (!first_allocated_) return;
    const Sample base = from_start ? Sample{report_.bounds.from, 0} : *first_allocated_;
    report_.allocated = last_allocated_.bytes - std::min(base.bytes, last_allocated_.bytes);
    report_.allocated_over = {base.time, last_allocated_.time};
  }

 private:
  struct Followed {
    AfterCollections<HeapSize> after;
    std::uint64_t round = 0;
  };
  struct Holding {
    Time time = 0;
    std::uint64_t used = 0;
    std::uint64_t held = 0;
  };
  struct AddSpace {
    MemoryFollower* follower;
    void operator()(Collection& collection, const HeapSize& size, bool sampled) const {
      if (!collection.heap_after) collection.heap_after.emplace();
      add_size(*collection.heap_after, size);
      if (sampled) follower->sampled_[&collection - follower->report_.collections.data()] = true;
    }
  };

  static void set_allocated(Collection& collection, std::uint64_t total, bool sampled) {
    if (sampled) collection.allocated_by_end = total;
  }

  /// Resident memory beyond this may be anyone's, and so is no sign of fragmentation.
  [[nodiscard]] std::uint64_t footprint() const { return std::max(high_water_, total_.committed); }

  void keep_in_slice(std::vector<Sample>& series, Sample sample, const auto& replaces) const {
    const Time slice = report_.bounds.length() / floor_slices + 1;
    if (series.empty() || series.back().time / slice != sample.time / slice) {
      series.push_back(sample);
    } else if (replaces(sample.bytes, series.back().bytes)) {
      series.back() = sample;
    }
  }

  void end_round() {
    ++round_;
    HeapSize& peak = report_.peak;
    peak = {std::max(peak.used, total_.used), std::max(peak.committed, total_.committed),
            std::max(peak.limit, total_.limit)};
    high_water_ = std::max(high_water_, total_.used);
    keep_in_slice(report_.used_floor, {total_time_, total_.used}, std::less{});
    keep_in_slice(report_.footprint, {total_time_, footprint()}, std::greater_equal{});
    if (!counters_.resident) held({total_time_, total_.used, total_.committed});
  }

  /// A collected heap needs room for all that it condemns, not only for what survives.
  [[nodiscard]] std::uint64_t condemned_around(Time now) const {
    const std::vector<Collection>& all = report_.collections;
    const auto next = std::partition_point(
        all.begin(), all.end(), [&](const Collection& one) { return one.period.to <= now; });
    return std::max(next == all.end() ? 0 : next->condemned,
                    next == all.begin() ? 0 : std::prev(next)->condemned);
  }

  void held(const Holding& now) {
    const std::optional<Holding> before = std::exchange(holding_, now);
    if (!before || before->held < least_slack || before->used > before->held / slack_ratio) return;
    const std::uint64_t needed = std::max({before->used, now.used, condemned_around(before->time)});
    if (needed > before->held / slack_ratio || before->held - needed < least_slack) return;
    // A program that is freeing everything, as on its way out, is not fragmented.
    const Period period{before->time, now.time};
    const double fall = static_cast<double>(before->used) - static_cast<double>(now.used);
    if (2 * fall * static_cast<double>(report_.bounds.length()) >
        static_cast<double>(before->held) * static_cast<double>(period.length())) {
      return;
    }
    Slack& slack = report_.slack;
    // Nor is one that is held in a pause, perhaps to tidy up, or about which nothing is known.
    if (!paused_) paused_ = periods_of(report_.pauses);
    if (!report_.is_whole(period)) return;
    slack.total += period.length() - paused_->covered(period);
    const std::uint64_t live = std::min(before->used, now.used);
    if (before->held - live > slack.held - slack.live) {
      slack = {slack.total, period, live, before->held, counters_.resident};
    }
  }

  ProcessReport& report_;
  Counters counters_;
  std::vector<bool> sampled_;  ///< By collection: some space was sampled for it.
  std::unordered_map<std::string_view, Followed> spaces_;
  std::uint64_t round_ = 1;
  HeapSize total_;
  Time total_time_ = 0;
  std::uint64_t high_water_ = 0;  ///< Of use, as far as it is still resident.
  std::optional<Holding> holding_;
  std::optional<Periods> paused_;
  AfterCollections<std::uint64_t> allocated_;
  std::optional<Sample> first_allocated_;
  Sample last_allocated_;
};

}  // namespace

void read_memory(const Source& source) {
  const std::span<ProcessReport> processes = source.processes;
  const trace::Reader& reader = source.reader;
  const domains::Reader<domains::gc::Heap> heap(reader);
  const domains::Reader<domains::gc::Allocated> allocated(reader);
  const domains::Reader<domains::gc::Resident> resident(reader);
  const domains::Reader<domains::os::Memory> watched(reader);

  std::vector<Counters> counters(processes.size());
  heap.each(source.window, [&](const trace::Event& event, const domains::gc::Heap& size) {
    bool& whole = counters[source.place_of(event.process())].whole_heap;
    whole = whole || domains::symbol_text(reader, event.process(), size.space).empty();
  });
  resident.each(source.window, [&](const trace::Event& event, const auto& /*size*/) {
    Counters& own = counters[source.place_of(event.process())];
    own.resident = own.own_resident = true;
  });
  watched.each(source.window, [&](const trace::Event& event, const auto& /*sizes*/) {
    counters[source.place_of(event.process())].resident = true;
  });

  std::vector<MemoryFollower> followers;
  followers.reserve(processes.size());
  for (ProcessReport& process : processes)
    followers.emplace_back(process, counters[source.place_of(process.id)]);
  trace::EventCursor cursor =
      reader.events(source.only(types_of(heap, allocated, resident, watched)));
  while (const trace::Event* event = cursor.next()) {
    MemoryFollower& follower = followers[source.place_of(event->process())];
    const Time now = bounded(event->time());
    if (heap.matches(event->type())) {
      const domains::gc::Heap size = heap(*event);
      follower.heap(now, domains::symbol_text(reader, event->process(), size.space),
                    {size.used, size.committed, size.limit});
    } else if (allocated.matches(event->type())) {
      follower.allocated(now, allocated(*event).total);
    } else if (resident.matches(event->type())) {
      follower.resident(now, resident(*event).size);
    } else if (!counters[source.place_of(event->process())].own_resident) {
      follower.resident(now, watched(*event).anonymous);
    }
  }
  for (const ProcessReport& process : processes) {
    followers[source.place_of(process.id)].finish(process.bounds.from <=
                                                  reader.processes()[process.id].began);
  }
}

}  // namespace telltale::analysis::gc
