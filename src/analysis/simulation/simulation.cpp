#include "analysis/simulation/simulation.hpp"

#include <algorithm>
#include <cmath>
#include <deque>
#include <set>

#include "analysis/lifetimes/names.hpp"
#include "domains/gc.hpp"
#include "domains/reader.hpp"

namespace telltale::analysis::simulation {
namespace {

using lifetimes::Birth;
using lifetimes::Moment;

/// Deaths are found late. So this holds events back until every death before them is known, and
/// gives the collector all of them in order. It holds about as many as there are live objects.
class InOrder final : public lifetimes::Observer {
 public:
  InOrder(Collector& collector, bool wants_stores, std::function<bool(const Birth&)> is_pretenured)
      : collector_(collector),
        wants_stores_(wants_stores),
        is_pretenured_(std::move(is_pretenured)) {}

  [[nodiscard]] bool wants_stores() const override { return wants_stores_; }
  [[nodiscard]] std::uint64_t least_heap() const { return least_heap_; }

  void born(const Birth& birth) override {
    // A boot object is outside the heap, and takes no room in it.
    const std::uint64_t size = birth.space == lifetimes::Space::boot ? 0 : birth.size;
    changes_.push_back(
        {{birth.serial, size, birth.handle, birth.is_permanent() || is_pretenured_(birth),
          !birth.counts_as_allocated()},
         birth.bytes,
         {},
         stores_told_});
    allocated_ = birth.bytes + (birth.counts_as_allocated() ? size : 0);
  }
  void resized(const Birth& birth, std::uint64_t old_size, const Moment& moment) override {
    if (birth.space == lifetimes::Space::boot) return;
    changes_.push_back(
        {{birth.serial, birth.latest_size, birth.handle}, moment.bytes, old_size, stores_told_});
    allocated_ = moment.bytes + birth.latest_size - std::min(birth.latest_size, old_size);
  }
  void stored(std::uint64_t holder, lifetimes::Slot slot, std::uint64_t target) override {
    stores_.push_back({holder, slot, target});
    ++stores_told_;
  }
  void died(const Birth& birth, const Moment& moment) override {
    const std::uint64_t size = birth.space == lifetimes::Space::boot ? 0 : birth.latest_size;
    const std::uint64_t born_by = birth.bytes + (birth.counts_as_allocated() ? birth.size : 0);
    deaths_.push_back({{birth.serial, size, birth.handle},
                       std::max(born_by, std::min(moment.bytes, allocated_))});
  }

  void caught_up(std::uint64_t bytes) override {
    if (changes_.empty() || changes_.front().bytes >= bytes) return;
    const auto earlier = [](const Death& a, const Death& b) {
      return std::pair(a.bytes, a.object.serial) < std::pair(b.bytes, b.object.serial);
    };
    std::stable_sort(deaths_.begin(), deaths_.end(), earlier);
    auto death = deaths_.begin();
    for (; !changes_.empty() && changes_.front().bytes < bytes; changes_.pop_front()) {
      const Change& change = changes_.front();
      for (; stores_told_ - stores_.size() < change.stores_before; stores_.pop_front()) {
        collector_.store(stores_.front().holder, stores_.front().slot, stores_.front().target);
      }
      // Bytes cannot order events that allocate nothing, but a resized object is alive.
      const auto is_before = [&](const Death& each) {
        return each.bytes < change.bytes ||
               (each.bytes == change.bytes && each.object.serial <= last_serial_ &&
                (!change.old_size || each.object.serial != change.object.serial));
      };
      for (; death != deaths_.end() && is_before(*death); ++death) {
        collector_.die(death->object);
        live_ -= death->object.size;
      }
      apply(change);
    }
    deaths_.erase(deaths_.begin(), death);
  }

 private:
  struct Change {
    Object object;
    std::uint64_t bytes;                    ///< Allocated before it.
    std::optional<std::uint64_t> old_size;  ///< Nothing for a birth.
    std::uint64_t stores_before;
  };
  struct Store {
    std::uint64_t holder;
    lifetimes::Slot slot;
    std::uint64_t target;
  };
  struct Death {
    Object object;
    std::uint64_t bytes;
  };

  void apply(const Change& change) {
    const std::uint64_t old_size = change.old_size.value_or(0);
    change.old_size ? collector_.resize(change.object, old_size, live_)
                    : collector_.allocate(change.object, live_);
    if (change.object.size > old_size)
      least_heap_ = std::max(least_heap_, live_ + change.object.size);
    live_ += change.object.size - old_size;
    last_serial_ = std::max(last_serial_, change.object.serial);
  }

  Collector& collector_;
  bool wants_stores_;
  std::function<bool(const Birth&)> is_pretenured_;
  std::deque<Change> changes_;
  std::deque<Store> stores_;
  std::vector<Death> deaths_;
  std::uint64_t stores_told_ = 0;
  std::uint64_t allocated_ = 0;

  // As of what the collector has been told.
  std::uint64_t live_ = 0;
  std::uint64_t last_serial_ = 0;
  std::uint64_t least_heap_ = 0;
};

std::vector<std::uint64_t> spread_between(double least, double greatest) {
  constexpr int count = 16;
  std::vector<std::uint64_t> sizes;
  for (int i = 0; i < count; ++i) {
    const double size =
        std::clamp(least * std::pow(greatest / least, i / (count - 1.0)), 1024.0, 0x1p62);
    // Rounded up to five bits, so that it can be typed.
    const std::uint64_t step = std::bit_floor(static_cast<std::uint64_t>(size)) / 16;
    sizes.push_back((static_cast<std::uint64_t>(size) + step - 1) / step * step);
  }
  sizes.erase(std::unique(sizes.begin(), sizes.end()), sizes.end());
  return sizes;
}

std::vector<Run> runs_of(const trace::Reader& reader, const lifetimes::Survey& survey,
                         Sweep& sweep) {
  const bool has_nursery = sweep.collector->has_nursery;
  if (sweep.heaps.empty() && !has_nursery) {
    const auto least = static_cast<double>(std::max<std::uint64_t>(
        simulate(reader, survey, {&semispace, {lifetimes::max_allocated}}).least_heap, 1));
    sweep.heaps = spread_between(1.1 * least, 16 * least);
  } else if (sweep.heaps.empty() && sweep.nurseries.empty()) {
    const double greatest = std::clamp(static_cast<double>(survey.allocated) / 8, 4096.0, 0x1p26);
    sweep.nurseries = spread_between(greatest / 256, greatest);
  }
  std::vector<std::optional<std::uint64_t>> heaps(sweep.heaps.begin(), sweep.heaps.end());
  if (heaps.empty()) heaps.emplace_back();
  std::vector<Run> runs;
  for (const std::optional<std::uint64_t>& heap : heaps) {
    for (const std::uint64_t nursery : sweep.nurseries) runs.push_back({heap, nursery});
    if (sweep.nurseries.empty())
      runs.push_back({heap, has_nursery ? std::max<std::uint64_t>(*heap / 8, 1) : 0});
  }
  return runs;
}

/// By least squares. Nothing unless there are ten collections with a yield, which explains most of
/// how their durations vary, to within half of their mean.
std::optional<TimeFit> fit_times(const trace::Reader& reader, const lifetimes::Survey& survey) {
  std::vector<std::pair<double, double>> points;
  domains::Reader<domains::gc::Collection>(reader).each(
      {.to = survey.window.to}, [&](const trace::Event& event, const auto& collection) {
        if (event.process() == survey.process && collection.condemned != 0 && !event.open())
          points.emplace_back(collection.surviving, event.duration());
      });
  const auto count = static_cast<double>(points.size());
  double mean_bytes = 0, mean_time = 0, bytes_squared = 0, time_squared = 0, product = 0;
  for (const auto& [bytes, time] : points) {
    mean_bytes += bytes / count;
    mean_time += time / count;
  }
  for (const auto& [bytes, time] : points) {
    bytes_squared += (bytes - mean_bytes) * (bytes - mean_bytes);
    time_squared += (time - mean_time) * (time - mean_time);
    product += (bytes - mean_bytes) * (time - mean_time);
  }
  if (points.size() < 10 || product <= 0 || product * product < bytes_squared * time_squared / 2)
    return std::nullopt;
  const double per_byte = product / bytes_squared;
  const double error =
      std::sqrt(std::max(time_squared - per_byte * product, 0.0) / count) / mean_time;
  if (error > 0.5) return std::nullopt;
  return TimeFit{points.size(), std::max(mean_time - per_byte * mean_bytes, 0.0), per_byte, error};
}

}  // namespace

Simulation simulate(const trace::Reader& reader, const lifetimes::Survey& survey, Sweep sweep,
                    const lifetimes::ProgressReport& progress) {
  Simulation simulation;
  simulation.runs = runs_of(reader, survey, sweep);
  lifetimes::Names names(reader, survey.process);
  std::set<std::string_view> unmatched(sweep.pretenured_sites.begin(),
                                       sweep.pretenured_sites.end());
  const auto is_pretenured = [&](const Birth& birth) {
    bool matches = false;
    for (const std::string& site : sweep.pretenured_sites) {
      if (!names.is_from(birth, site)) continue;
      unmatched.erase(site);
      matches = true;
    }
    return matches;
  };
  const std::unique_ptr<Collector> collector = sweep.collector->make(simulation.runs, sweep.policy);
  InOrder in_order(*collector, sweep.collector->has_nursery, is_pretenured);
  simulation.findings = find_lifetimes(reader, survey, in_order, {}, progress);
  if (!unmatched.empty())
    throw trace::Error("no object has the site " + std::string(*unmatched.begin()) +
                       "; `lifetimes` lists them");
  simulation.least_heap = in_order.least_heap();
  simulation.fit = fit_times(reader, survey);
  return simulation;
}

std::uint64_t varied_size(const Run& run, std::span<const Run> sweep) {
  const bool varies_nursery =
      run.nursery_bytes != 0 && std::ranges::all_of(sweep, [&](const Run& other) {
        return other.heap_bytes == run.heap_bytes;
      });
  return varies_nursery ? run.nursery_bytes : *run.heap_bytes;
}

// With both axes scaled from 0 to 1, it is the point that lies furthest below the diagonal.
const Run* knee_of(std::span<const Run> runs) {
  std::vector<const Run*> completed;
  for (const Run& run : runs) {
    if (!run.out_of_memory) completed.push_back(&run);
  }
  if (completed.size() < 3) return nullptr;
  const auto size = [&](const Run* run) { return static_cast<double>(varied_size(*run, runs)); };
  const auto cost = [](const Run* run) { return static_cast<double>(run->traced_bytes); };
  const auto range = [&](const auto& measure) {
    const auto [least, greatest] = std::ranges::minmax(completed, {}, measure);
    return std::max(measure(greatest) - measure(least), 1.0);
  };
  const double sizes = range(size);
  const double costs = range(cost);
  return std::ranges::min(completed, {},
                          [&](const Run* run) { return size(run) / sizes + cost(run) / costs; });
}

}  // namespace telltale::analysis::simulation
