// A copying nursery before an old space. A minor collection keeps what is live, and also whatever a
// remembered old object leads to, even a dead one. A full collection takes its place when the old
// space might not hold its survivors, and leaves everything old.
//
// In every run the young objects are the latest ones, so all runs share one window of those, and
// the references that lead into it.
#include <algorithm>
#include <deque>
#include <unordered_map>
#include <unordered_set>

#include "analysis/simulation/collector.hpp"

namespace telltale::analysis::simulation {
namespace {

using lifetimes::Slot;
using lifetimes::Slots;

class Window {
 public:
  struct Entry {
    std::uint64_t size = 0;
    std::uint64_t birth_size = 0;  ///< Greater than any nursery, if it was born old.
    std::uint32_t mark = 0;
    bool is_dead = false;
    Slots slots = {};
  };

  [[nodiscard]] std::uint64_t end() const { return first_ + entries_.size(); }
  [[nodiscard]] std::size_t size() const { return entries_.size(); }
  [[nodiscard]] bool has(std::uint64_t serial) const { return serial - first_ < entries_.size(); }
  Entry& operator[](std::uint64_t serial) { return entries_[serial - first_]; }
  std::span<Entry> between(std::uint64_t from, std::uint64_t to) {
    return std::span(entries_).subspan(from - first_, to - from);
  }

  void add(const Object& object) {
    entries_.push_back(
        {object.size, object.is_pretenured || object.was_there ? UINT64_MAX : object.size});
  }

  void store(std::uint64_t holder, Slot slot, std::uint64_t target) {
    const lifetimes::Handle kept = has(target) ? shortened(target) : 0;
    if (has(holder)) {
      (*this)[holder].slots.exchange(slot, kept);
    } else if (kept != 0 || older_.contains(holder)) {
      older_[holder].exchange(slot, kept);
    }
  }

  /// Calls `visit` with the serial of each object in the window that it refers to.
  template <class Visit>
  void each_target(std::uint64_t holder, const Visit& visit) {
    const auto old = has(holder) ? older_.end() : older_.find(holder);
    const Slots* const slots = has(holder)           ? &(*this)[holder].slots
                               : old != older_.end() ? &old->second
                                                     : nullptr;
    if (slots == nullptr) return;
    slots->each([&](Slot /*slot*/, lifetimes::Handle target) {
      if (has(lengthened(target))) visit(lengthened(target));
    });
  }

  /// No run has a young object before `serial` any more.
  void slide_to(std::uint64_t serial) {
    std::unordered_map<std::uint64_t, Slots> kept;
    const auto keep = [&](std::uint64_t holder, const Slots& slots) {
      slots.each([&](Slot slot, lifetimes::Handle target) {
        if (lengthened(target) >= serial) kept[holder].exchange(slot, target);
      });
    };
    for (const auto& [holder, slots] : older_) keep(holder, slots);
    for (std::uint64_t holder = first_; holder < serial; ++holder)
      keep(holder, (*this)[holder].slots);
    older_ = std::move(kept);
    entries_.erase(entries_.begin(),
                   entries_.begin() + static_cast<std::ptrdiff_t>(serial - first_));
    first_ = serial;
  }

 private:
  // A slot has room for the low 31 bits of a serial, which is never that far behind the latest.
  static constexpr std::uint64_t low_bits = (std::uint64_t{1} << 31) - 1;
  static lifetimes::Handle shortened(std::uint64_t serial) {
    return static_cast<lifetimes::Handle>((serial & low_bits) + 1);
  }
  [[nodiscard]] std::uint64_t lengthened(lifetimes::Handle kept) const {
    return end() - ((end() - (kept - 1)) & low_bits);
  }

  std::uint64_t first_ = 1;
  std::vector<Entry> entries_;
  std::unordered_map<std::uint64_t, Slots> older_;
};

/// One run's.
class TwoSpaces {
 public:
  TwoSpaces(Run& run, const Policy& policy, Window& window, std::uint32_t& mark)
      : run_(run), tenure_(policy.tenure), window_(window), mark_(mark) {
    set_old_limit(0);
  }

  [[nodiscard]] std::uint64_t first_young() const {
    return run_.out_of_memory ? window_.end() : cohorts_.front();
  }
  [[nodiscard]] bool is_young(std::uint64_t serial) const {
    return serial >= first_young() && window_.has(serial) &&
           window_[serial].birth_size <= run_.nursery_bytes;
  }

  /// Before the object is in the window.
  void allocate(std::uint64_t size, bool is_old, std::uint64_t live) {
    if (run_.out_of_memory) return;
    if (is_old || size > run_.nursery_bytes) return allocate_old(size, live);
    if (nursery_used_ + size > run_.nursery_bytes) {
      old_used_ + aging_ + nursery_used_ > old_limit_ ? collect_all(live) : collect_young();
    }
    nursery_used_ += size;
  }

  void add_existing(std::uint64_t size) {
    set_old_limit(old_used_ += size);
    run_.out_of_memory = old_used_ > old_limit_;
  }

  void store(std::uint64_t holder, std::uint64_t target) {
    if (!is_young(target) || is_young(holder)) return;
    ++run_.remembered_stores;
    remembered_.insert(holder);
  }

 private:
  /// A heap with no size has room for as much again as is live, and for four nurseries.
  void set_old_limit(std::uint64_t live) {
    const std::uint64_t nursery = run_.nursery_bytes;
    old_limit_ = run_.heap_bytes ? *run_.heap_bytes - std::min(*run_.heap_bytes, nursery)
                                 : 2 * live + 4 * nursery;
  }

  void allocate_old(std::uint64_t size, std::uint64_t live) {
    if (old_used_ + aging_ + size > old_limit_) collect_all(live);
    old_used_ += size;
    if (run_.heap_bytes && old_used_ > old_limit_) run_.out_of_memory = true;
  }

  void collect_all(std::uint64_t live) {
    run_.add_collection(live, true, true);
    set_old_limit(live);
    run_.out_of_memory = live > old_limit_;
    old_used_ = live;
    nursery_used_ = aging_ = 0;
    cohorts_ = {window_.end()};
    remembered_.clear();
  }

  /// Marks the dead young objects that old ones lead to. A live object leads only to live ones.
  void mark_dead_but_held() {
    ++mark_;
    std::vector<std::uint64_t> waiting(remembered_.begin(), remembered_.end());
    while (!waiting.empty()) {
      const std::uint64_t holder = waiting.back();
      waiting.pop_back();
      window_.each_target(holder, [&](std::uint64_t target) {
        if (is_young(target) && window_[target].is_dead &&
            std::exchange(window_[target].mark, mark_) != mark_)
          waiting.push_back(target);
      });
    }
  }

  [[nodiscard]] bool survives(const Window::Entry& entry) const {
    return entry.birth_size <= run_.nursery_bytes && (!entry.is_dead || entry.mark == mark_);
  }
  [[nodiscard]] std::uint64_t surviving_between(std::uint64_t from, std::uint64_t to) const {
    std::uint64_t bytes = 0;
    for (const Window::Entry& entry : window_.between(from, to))
      bytes += survives(entry) ? entry.size : 0;
    return bytes;
  }

  void collect_young() {
    run_.remembered_objects += remembered_.size();
    mark_dead_but_held();
    const std::uint64_t oldest = cohorts_.front();
    cohorts_.push_back(window_.end());
    if (cohorts_.size() > tenure_) cohorts_.pop_front();
    const std::uint64_t promoted = surviving_between(oldest, cohorts_.front());
    aging_ = surviving_between(cohorts_.front(), window_.end());
    run_.add_collection(promoted + aging_, true, false);
    run_.promoted_bytes += promoted;
    old_used_ += promoted;
    nursery_used_ = 0;

    const auto holds_young = [&](std::uint64_t holder) {
      bool holds = false;
      window_.each_target(holder, [&](std::uint64_t target) { holds = holds || is_young(target); });
      return holds;
    };
    std::erase_if(remembered_,
                  [&](std::uint64_t holder) { return tenure_ == 1 || !holds_young(holder); });
    for (std::uint64_t serial = oldest; tenure_ > 1 && serial < cohorts_.front(); ++serial) {
      if (survives(window_[serial]) && holds_young(serial)) remembered_.insert(serial);
    }
  }

  Run& run_;
  std::uint32_t tenure_;
  Window& window_;
  std::uint32_t& mark_;
  std::deque<std::uint64_t> cohorts_{1};  ///< The first serial of each age, the oldest first.
  std::unordered_set<std::uint64_t> remembered_;
  std::uint64_t nursery_used_ = 0;
  std::uint64_t aging_ = 0;  ///< Young survivors, which take room from the old space.
  std::uint64_t old_used_ = 0;
  std::uint64_t old_limit_ = 0;
};

class Generational final : public Collector {
 public:
  Generational(std::span<Run> runs, const Policy& policy)
      : least_nursery_(std::ranges::min(runs, {}, &Run::nursery_bytes).nursery_bytes) {
    for (Run& run : runs) spaces_.emplace_back(run, policy, window_, mark_);
  }

  void allocate(const Object& object, std::uint64_t live) override {
    for (TwoSpaces& spaces : spaces_) {
      object.was_there ? spaces.add_existing(object.size)
                       : spaces.allocate(object.size, object.is_pretenured, live);
    }
    if (window_.size() >= next_slide_) {
      window_.slide_to(
          std::ranges::min_element(spaces_, {}, &TwoSpaces::first_young)->first_young());
      next_slide_ = window_.size() * 3 / 2 + 256;
    }
    window_.add(object);
  }
  void resize(const Object& object, std::uint64_t old_size, std::uint64_t live) override {
    for (TwoSpaces& spaces : spaces_) {
      if (object.size > old_size)
        spaces.allocate(object.size, !spaces.is_young(object.serial), live);
    }
    if (window_.has(object.serial)) window_[object.serial].size = object.size;
  }
  void die(const Object& object) override {
    if (window_.has(object.serial)) window_[object.serial].is_dead = true;
  }
  void store(std::uint64_t holder, Slot slot, std::uint64_t target) override {
    window_.store(holder, slot, target);
    // An object that refers to an older one is no older itself, unless it was born old.
    const bool is_usual =
        target <= holder && window_.has(holder) && window_[holder].birth_size <= least_nursery_;
    if (is_usual || !window_.has(target)) return;
    for (TwoSpaces& spaces : spaces_) spaces.store(holder, target);
  }

 private:
  std::uint64_t least_nursery_;
  Window window_;
  std::uint32_t mark_ = 0;
  std::vector<TwoSpaces> spaces_;
  std::size_t next_slide_ = 0;
};

}  // namespace

const CollectorKind generational{
    "generational", true,
    [](std::span<Run> runs, const Policy& policy) -> std::unique_ptr<Collector> {
      return std::make_unique<Generational>(runs, policy);
    }};

}  // namespace telltale::analysis::simulation
