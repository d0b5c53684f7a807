// Follows the heap's size, the resident size and the allocation total through a run.
#include <algorithm>
#include <unordered_map>
#include <utility>

#include "analysis/gc/steps.hpp"
#include "domains/binding.hpp"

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
    if (!spaces_.empty()) held({now, total_.used, size});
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
    report_.allocated_over = last_allocated_.time - base.time;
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

  void end_round() {
    ++round_;
    HeapSize& peak = report_.peak;
    peak = {std::max(peak.used, total_.used), std::max(peak.committed, total_.committed),
            std::max(peak.limit, total_.limit)};
    const Time slice = report_.bounds.length() / floor_slices + 1;
    std::vector<Sample>& floor = report_.used_floor;
    if (floor.empty() || floor.back().time / slice != total_time_ / slice) {
      floor.push_back({total_time_, total_.used});
    } else if (total_.used < floor.back().bytes) {
      floor.back() = {total_time_, total_.used};
    }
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
    slack.total += period.length();
    if (period.length() > slack.longest.length()) {
      slack = {slack.total, period, std::min(before->used, now.used), before->held,
               counters_.resident};
    }
  }

  ProcessReport& report_;
  Counters counters_;
  std::vector<bool> sampled_;  ///< By collection: some space was sampled for it.
  std::unordered_map<std::string_view, Followed> spaces_;
  std::uint64_t round_ = 1;
  HeapSize total_;
  Time total_time_ = 0;
  std::optional<Holding> holding_;
  AfterCollections<std::uint64_t> allocated_;
  std::optional<Sample> first_allocated_;
  Sample last_allocated_;
};

/// A snapshot or a wrapped ring may start in mid-run.
bool totals_start_in_trace(const trace::Reader& reader, trace::ProcessId id) {
  const trace::Process& process = reader.processes()[id];
  return process.ending != trace::Ending::excerpt &&
         std::none_of(reader.gaps().begin(), reader.gaps().end(), [&](const trace::Gap& gap) {
           return gap.process == id && gap.overwritten();
         });
}

}  // namespace

void read_memory(const trace::Reader& reader, std::span<ProcessReport> processes) {
  const Binding heap(reader, "gc.heap", {"space", "used", "committed", "limit"});
  const Binding resident(reader, "gc.resident", {"size"});
  const Binding allocated(reader, "gc.allocated", {"total"});
  const auto space_of = [&](const trace::Event& event) {
    return symbol_text(reader, event.process(), heap.value(event, 0));
  };

  std::vector<Counters> counters(processes.size());
  for_each_event(reader, heap, [&](const trace::Event& event) {
    bool& whole = counters[event.process()].whole_heap;
    whole = whole || space_of(event).empty();
  });
  for_each_event(reader, resident,
                 [&](const trace::Event& event) { counters[event.process()].resident = true; });

  std::vector<MemoryFollower> followers;
  followers.reserve(processes.size());
  for (ProcessReport& process : processes) followers.emplace_back(process, counters[process.id]);
  trace::EventCursor cursor = reader.events(filter_of({&heap, &resident, &allocated}));
  while (const trace::Event* event = cursor.next()) {
    MemoryFollower& follower = followers[event->process()];
    if (heap.matches(event->type())) {
      follower.heap(event->time(), space_of(*event),
                    {heap.value(*event, 1), heap.value(*event, 2), heap.value(*event, 3)});
    } else if (resident.matches(event->type())) {
      follower.resident(event->time(), resident.value(*event, 0));
    } else {
      follower.allocated(event->time(), allocated.value(*event, 0));
    }
  }
  for (const ProcessReport& process : processes) {
    followers[process.id].finish(totals_start_in_trace(reader, process.id));
  }
}

}  // namespace telltale::analysis::gc
