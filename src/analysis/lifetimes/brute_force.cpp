#include "analysis/lifetimes/brute_force.hpp"

#include <algorithm>
#include <map>
#include <unordered_map>

namespace telltale::lifetimes {
namespace {

class PlainHeap {
 public:
  explicit PlainHeap(const Survey& survey)
      : scans_(survey.basis == Basis::granular),
        imported_(survey.imported()),
        has_interior_(survey.has_interior),
        has_heaps_(scans_ && survey.count<op::Enter>() != 0),
        has_weak_(survey.start || survey.count<op::StoreWeak, op::StoreEphemeron>() != 0) {}

  void apply(const HeapEvent& event) {
    now_ = {now_.position + 1, now_.bytes,
            now_.position == 0 ? event.time : std::max(now_.time, event.time)};
    stream_ = event.stream;
    event.pass_to(*this);
    const bool ends_scan = event.is<op::Exact, op::SnapshotEnd>();
    if (scans_ && ends_scan) end_scan();
    if (scans_ ? ends_scan : depth_ == 0) look_for_deaths();
  }

  void on(const op::Alloc& alloc) { allocate(birth_of(alloc)); }
  void on(const op::Permanent& birth) { allocate(birth_of(birth)); }
  void on(const op::Free& one) { free(one.address, one.address); }
  void on(const op::Reclaim& range) {
    if (range.size != 0) free(range.start, range.start + std::min(range.size - 1, ~range.start));
  }
  void on(const op::Move& move) {
    if (const auto moved = addresses_.extract(move.source)) place(move.address, moved.mapped());
  }
  void on(const op::Store& set) { store(use(set.object), field_slot(set.slot), use(set.target)); }
  void on(const op::StoreElement& set) {
    store(use(set.object), element_slot(set.element), use(set.target));
  }
  void on(const op::StoreClass& set) { store(use(set.object), class_slot, use(set.target)); }
  void on(const op::StoreStatic& set) {
    lose(std::exchange(statics_[set.slot], rooted(use(set.target))));
  }
  void on(const op::StoreWeak& set) { store_weak(use(set.object), set.slot, use(set.target)); }
  void on(const op::Copy& range) { copy(use(range.object), use(range.source), range); }
  void on(const op::Use& mention) { use(mention.object); }
  void on(const op::RootAdd& root) { ++vertices_[rooted(use(root.target))].roots; }
  void on(const op::RootRemove& root) {
    const Index index = use(root.target);
    if (vertices_[index].roots == 0) return;
    --vertices_[index].roots;
    lose(index);
  }
  void on(const op::Root& root) {
    if (scans_) heap().scanned.push_back(use(root.target));
  }
  void on(const op::AtomicBegin& /*begin*/) { ++depth_; }
  void on(const op::AtomicEnd& /*end*/) { depth_ -= depth_ != 0 ? 1 : 0; }
  void on(const op::Resize& resize) {
    now_.bytes += resize.size - std::min(resize.size, resize.source_size);
    on(op::Move{resize.source, resize.address});
    nodes_[use(resize.address)].birth.latest_size = resize.size;
  }
  void on(const op::StoreEphemeron& set) {
    store_ephemeron(use(set.object), set.slot, use(set.key), set.target);
  }
  void on(const op::Clear& range) {
    erase(use(range.object), range.slot, slots_from(range.slot, range.count));
  }
  void on(const op::Enter& enter) { entered_[stream_] = enter.heap; }
  void on(const op::SnapshotBegin& /*begin*/) { ++depth_; }
  void on(const op::SnapshotObject& object) { allocate(birth_of(object)); }
  void on(const op::SnapshotReference& set) {
    set.key != 0 ? store_ephemeron(use(set.object), set.slot, use(set.key), set.target)
                 : store(use(set.object), set.slot, use(set.target));
  }
  void on(const op::SnapshotRoot& root) {
    if (root.sort == TELLTALE_HEAP_STATIC) return on(op::StoreStatic{root.slot, root.target});
    scans_&& root.sort == TELLTALE_HEAP_SCANNED ? on(op::Root{root.target})
                                                : on(op::RootAdd{root.target});
  }
  void on(const op::SnapshotEnd& /*end*/) {
    for (Vertex& vertex : vertices_) vertex.fresh = false;
    lost_ = true;
    on(op::AtomicEnd{});
  }
  /// The rest have no bearing on what is reachable.
  void on(const auto& /*other*/) {}

  BruteForce finish() {
    if (!scans_) look_for_deaths();
    BruteForce result{.deaths = {}, .findings = findings_};
    for (std::size_t i = 1; i < nodes_.size(); ++i) {
      const std::optional<Moment>& unreachable = nodes_[i].unreachable;
      const std::optional<Moment>& freed = nodes_[i].freed;
      const bool freed_first = freed && (!unreachable || freed->position < unreachable->position);
      result.deaths.push_back(freed_first ? freed : unreachable);
    }
    return result;
  }

 private:
  using Index = std::uint32_t;  // The serial; 0 is null.
  /// What a slot or a root holds. With a key it counts only if that is reachable too.
  struct Held {
    Index target = 0;
    Index key = 0;
    auto operator<=>(const Held&) const = default;
  };
  using Edge = std::pair<std::uint64_t, Held>;

  /// One of the host's heaps. Its roots are known only at its own exact points: until the next,
  /// whatever was allocated in it or lost a reference may be in one.
  struct Heap {
    std::vector<Index> scanned;
    std::vector<Held> held;
  };

  /// What a pass reads.
  struct Vertex {
    std::vector<Edge> edges;  ///< Sorted by slot.
    std::uint64_t seen = 0;   ///< In which pass.
    std::uint32_t roots = 0;
    bool fresh = false;
    bool permanent = false;
    bool weakly_held = false;
    bool lingering = false;  ///< Unreachable, but a weak reference may bring it back.
  };
  struct Node {
    Birth birth;
    std::uint64_t heap = 0;
    std::optional<Moment> unreachable;
    std::optional<Moment> freed;
    bool gone = false;
    bool faulty = false;
  };

  std::uint64_t heap_number() { return has_heaps_ ? entered_[stream_] : 0; }
  Heap& heap() { return heaps_[heap_number()]; }

  void end_scan() {
    heap().held.clear();
    for (const Index index : std::exchange(heap().scanned, {})) heap().held.push_back({index});
  }

  void lose(Index index) { lose({index}, index); }
  void lose(Held held, Index in_heap_of) {
    lost_ |= held.target != 0;
    if (has_heaps_ && held.target != 0) heaps_[nodes_[in_heap_of].heap].held.push_back(held);
  }

  void allocate(const Birth& birth) {
    const auto index = static_cast<Index>(nodes_.size());
    Birth& kept = nodes_.emplace_back().birth = birth;
    kept.serial = index;
    kept.bytes = now_.bytes;
    kept.latest_size = birth.size;
    nodes_.back().heap = heap_number();
    if (has_heaps_) heap().held.push_back({index});
    Vertex& vertex = vertices_.emplace_back();
    vertex.permanent = birth.is_permanent();
    vertex.fresh = !scans_ && !vertex.permanent;
    candidates_.push_back(index);
    place(birth.address, index);
    if (birth.counts_as_allocated()) now_.bytes += birth.size;
  }

  void place(std::uint64_t address, Index index) {
    if (!imported_) free(address, address);
    addresses_[address] = index;
  }

  void free(std::uint64_t first, std::uint64_t last) {
    auto next = addresses_.lower_bound(first);
    while (next != addresses_.end() && next->first <= last) {
      nodes_[next->second].freed = now_;
      vertices_[next->second].weakly_held = false;
      next = addresses_.erase(next);
    }
  }

  Index use(std::uint64_t address) {
    auto found = addresses_.find(address);
    if (found == addresses_.end() && has_interior_) {
      found = std::ranges::find_if(addresses_, [&](const auto& object) {
        return address - object.first < nodes_[object.second].birth.latest_size;
      });
    }
    if (address == 0 || found == addresses_.end()) return 0;
    Node& node = nodes_[found->second];
    if (!node.gone) {
      // A use of what lingers may be its revival.
      lost_ |= vertices_[found->second].lingering;
      if (scans_ || depth_ != 0) revive(found->second);
      if (has_heaps_ && has_weak_) lose(found->second);
      return found->second;
    }
    if (node.unreachable && !std::exchange(node.faulty, true)) {
      findings_.add(
          {Fault::Kind::used_after_death, node.birth, node.unreachable->position, now_.position});
    }
    return 0;
  }

  /// It was in the program's hands after the last pass, and so was all that it holds.
  void revive(Index start) {
    stack_.push_back(start);
    while (!stack_.empty()) {
      const Index index = stack_.back();
      stack_.pop_back();
      if (!std::exchange(vertices_[index].lingering, false)) continue;
      nodes_[index].unreachable.reset();
      for (const auto& [slot, held] : vertices_[index].edges) {
        if (held.key == 0) stack_.push_back(held.target);
      }
    }
  }

  Index rooted(Index index) {
    vertices_[index].fresh = false;
    return index;
  }

  static auto edge_from(std::vector<Edge>& edges, std::uint64_t slot) {
    return std::lower_bound(edges.begin(), edges.end(), Edge{slot, {}});
  }

  void erase(Index holder, std::uint64_t slot, std::uint64_t count) {
    std::vector<Edge>& edges = vertices_[holder].edges;
    const auto first = edge_from(edges, slot);
    const auto last = edge_from(edges, slot + count);
    for (const auto& [each, held] : std::span(first, last))
      lose(held, held.key != 0 ? holder : held.target);
    edges.erase(first, last);
  }

  void store(Index holder, std::uint64_t slot, Index target, Index key = 0) {
    if (target != holder) lost_ |= std::exchange(vertices_[target].fresh, false);
    if (holder == 0) return;
    std::vector<Edge>& edges = vertices_[holder].edges;
    erase(holder, slot, 1);
    if (target != 0) edges.insert(edge_from(edges, slot), {slot, {target, key}});
  }

  void store_ephemeron(Index holder, Slot slot, Index key, std::uint64_t target) {
    if (holder == 0) return;
    const Index value = key != 0 ? use(target) : 0;
    vertices_[key].weakly_held = vertices_[value].weakly_held = true;
    if (key != holder) vertices_[key].fresh = false;
    lost_ = true;
    store(holder, slot, value, key);
  }

  void store_weak(Index holder, std::uint32_t field, Index target) {
    vertices_[target].weakly_held = true;
    if (holder == 0) return;
    if (target != holder) lost_ |= std::exchange(vertices_[target].fresh, false);
    erase(holder, field_slot(field), 1);
  }

  void copy(Index holder, Index source, const op::Copy& range) {
    if (range.count == 0) return;
    const std::uint64_t from = std::uint64_t{first_element} + range.source_element;
    const std::uint64_t to = element_slot(range.element);
    std::vector<Edge>& theirs = vertices_[source].edges;
    const std::vector<Edge> copied(edge_from(theirs, from), edge_from(theirs, from + range.count));
    if (holder == 0) return;
    erase(holder, to, range.count);
    for (const auto& [slot, held] : copied) store(holder, slot - from + to, held.target, held.key);
  }

  void mark(Index start) {
    if (vertices_[start].seen >= pass_) return;
    vertices_[start].seen = mark_;
    stack_.push_back(start);
    while (!stack_.empty()) {
      const Vertex& vertex = vertices_[stack_.back()];
      stack_.pop_back();
      for (const auto& [slot, held] : vertex.edges) {
        if (held.key != 0) ephemerons_.push_back(held);
        if (held.key != 0 || vertices_[held.target].seen >= pass_) continue;
        vertices_[held.target].seen = mark_;
        stack_.push_back(held.target);
      }
    }
  }

  void mark_ephemerons() {
    for (bool again = true; std::exchange(again, false);) {
      // By index, as marking adds to them.
      for (std::size_t i = 0; i < ephemerons_.size(); ++i) {
        const Held held = ephemerons_[i];
        if (vertices_[held.key].seen < pass_ || vertices_[held.target].seen >= pass_) continue;
        mark(held.target);
        again = true;
      }
    }
  }

  void look_for_deaths() {
    if (!std::exchange(lost_, false) && !scans_) return;
    // A pass has two marks: for the reachable, and for what a weak reference leads to.
    pass_ += 2;
    mark_ = pass_;
    ephemerons_.clear();
    for (const auto& [slot, index] : statics_) mark(index);
    for (const auto& [number, each] : heaps_) {
      for (const Index index : each.scanned) mark(index);
      for (const Held held : each.held)
        held.key != 0 ? ephemerons_.push_back(held) : mark(held.target);
    }
    std::vector<Index> weakly_held;
    for (const Index index : candidates_) {
      const Vertex& vertex = vertices_[index];
      if (vertex.roots != 0 || vertex.fresh || vertex.permanent) mark(index);
      if (vertex.weakly_held) weakly_held.push_back(index);
    }
    mark_ephemerons();
    mark_ = pass_ + 1;
    for (const Index index : weakly_held) mark(index);
    mark_ephemerons();
    std::erase_if(candidates_, [this](Index index) { return judge(index); });
  }

  /// True if the object can never come back.
  bool judge(Index index) {
    Vertex& vertex = vertices_[index];
    if (vertex.seen == pass_) {
      if (std::exchange(vertex.lingering, false)) nodes_[index].unreachable.reset();
      return false;
    }
    if (!std::exchange(vertex.lingering, true)) nodes_[index].unreachable = now_;
    if (vertex.seen > pass_) return false;
    vertex.edges = {};
    nodes_[index].gone = true;
    return true;
  }

  bool scans_;
  bool imported_;
  bool has_interior_;
  bool has_heaps_;
  bool has_weak_;
  trace::StreamId stream_ = 0;
  Moment now_;
  std::vector<Vertex> vertices_{1};
  std::vector<Node> nodes_{1};
  std::vector<Index> candidates_;  ///< All that are not gone.
  std::map<std::uint64_t, Index> addresses_;
  std::unordered_map<std::uint64_t, Index> statics_;
  std::map<std::uint64_t, Heap> heaps_;
  std::map<trace::StreamId, std::uint64_t> entered_;
  std::vector<Held> ephemerons_;  ///< Whose holders this pass has marked.
  std::vector<Index> stack_;
  std::uint64_t depth_ = 0;
  std::uint64_t pass_ = 0;
  std::uint64_t mark_ = 0;
  bool lost_ = false;  ///< Reachability may have changed since the last pass.
  Findings findings_;
};

class Comparison final : public Observer {
 public:
  Comparison(const BruteForce& expected, Verification& result)
      : expected_(expected), result_(result) {}

  void finished(const Lifetime& lifetime) override {
    ++result_.objects;
    const std::optional<Moment>& ours = lifetime.died;
    const std::optional<Moment>& theirs = expected_.deaths.at(lifetime.birth.serial - 1);
    if (ours && theirs ? ours->position == theirs->position && ours->bytes == theirs->bytes
                       : !ours && !theirs) {
      return;
    }
    if (++result_.different <= Verification::differences_kept) {
      result_.differences.push_back({lifetime.birth, ours, theirs});
    }
  }

 private:
  const BruteForce& expected_;
  Verification& result_;
};

}  // namespace

BruteForce brute_force(const trace::Reader& reader, const Survey& survey,
                       const ProgressReport& progress) {
  PlainHeap heap(survey);
  HeapEvents events = survey.read(reader);
  for (auto some = events.next(); !some.empty(); some = events.next()) {
    for (const HeapEvent& event : some) heap.apply(event);
    if (progress) progress(events.progress());
  }
  return heap.finish();
}

Verification verify(const trace::Reader& reader, const Survey& survey, const Tuning& tuning,
                    const ProgressReport& progress) {
  const BruteForce expected = brute_force(reader, survey, progress);
  Verification result;
  result.findings = expected.findings;
  Comparison comparison(expected, result);
  find_lifetimes(reader, survey, comparison, tuning);
  return result;
}

}  // namespace telltale::lifetimes
