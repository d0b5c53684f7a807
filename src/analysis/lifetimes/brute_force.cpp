#include "analysis/lifetimes/brute_force.hpp"

#include <algorithm>
#include <map>
#include <unordered_map>

#include "telltale/heap.h"

namespace telltale::lifetimes {
namespace {

class PlainHeap {
 public:
  explicit PlainHeap(const Survey& survey)
      : scans_(survey.basis == Basis::granular), imported_(survey.imported()) {}

  void apply(const HeapEvent& event) {
    now_ = {now_.position + 1, now_.bytes,
            now_.position == 0 ? event.time : std::max(now_.time, event.time)};
    apply_to_objects(event);
    apply_to_references(event);
    if (scans_ ? event.op == Op::exact : depth_ == 0) look_for_deaths();
  }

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
  using Edge = std::pair<std::uint64_t, Index>;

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
    std::optional<Moment> unreachable;
    std::optional<Moment> freed;
    bool gone = false;
    bool faulty = false;
  };

  void apply_to_objects(const HeapEvent& event) {
    if (event.op == Op::alloc || event.op == Op::permanent) {
      allocate(event);
    } else if (event.op == Op::free) {
      free(event.object, event.object);
    } else if (event.op == Op::reclaim && event.size != 0) {
      free(event.object, event.object + std::min(event.size - 1, ~event.object));
    } else if (event.op == Op::move) {
      if (const auto moved = addresses_.extract(event.target)) place(event.object, moved.mapped());
    }
  }

  void apply_to_references(const HeapEvent& event) {
    switch (event.op) {
      case Op::store:
      case Op::store_element:
      case Op::store_class:
        return store(use(event.object), slot_of(event), use(event.target));
      case Op::store_static:
        lost_ |= std::exchange(statics_[event.slot], rooted(use(event.target))) != 0;
        return;
      case Op::store_weak:
        return store_weak(use(event.object), event, use(event.target));
      case Op::copy:
        return copy(use(event.object), use(event.target), event);
      case Op::use:
        use(event.object);
        return;
      case Op::root_add:
        ++vertices_[rooted(use(event.target))].roots;
        return;
      case Op::root_remove:
        if (auto& roots = vertices_[use(event.target)].roots; roots != 0) lost_ |= --roots == 0;
        return;
      case Op::root:
        if (scans_) scanned_.push_back(use(event.target));
        return;
      case Op::atomic_begin:
        ++depth_;
        return;
      case Op::atomic_end:
        if (depth_ != 0) --depth_;
        return;
      default:
        return;
    }
  }

  void allocate(const HeapEvent& event) {
    const auto index = static_cast<Index>(nodes_.size());
    nodes_.emplace_back().birth = {.serial = index,
                                   .address = event.object,
                                   .size = event.size,
                                   .bytes = now_.bytes,
                                   .type = static_cast<std::uint32_t>(event.type)};
    Vertex& vertex = vertices_.emplace_back();
    vertex.permanent = event.op == Op::permanent;
    vertex.fresh = !scans_ && !vertex.permanent;
    candidates_.push_back(index);
    place(event.object, index);
    if (!vertex.permanent || event.detail != TELLTALE_HEAP_BOOT) now_.bytes += event.size;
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
    const auto found = addresses_.find(address);
    if (address == 0 || found == addresses_.end()) return 0;
    Node& node = nodes_[found->second];
    if (!node.gone) {
      // A use of what lingers may be its revival.
      lost_ |= vertices_[found->second].lingering;
      if (scans_ || depth_ != 0) revive(found->second);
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
      for (const auto& [slot, target] : vertices_[index].edges) stack_.push_back(target);
    }
  }

  Index rooted(Index index) {
    vertices_[index].fresh = false;
    return index;
  }

  static auto edge_from(std::vector<Edge>& edges, std::uint64_t slot) {
    return std::lower_bound(edges.begin(), edges.end(), Edge{slot, 0});
  }

  void store(Index holder, std::uint64_t slot, Index target) {
    if (target != holder) lost_ |= std::exchange(vertices_[target].fresh, false);
    if (holder == 0) return;
    std::vector<Edge>& edges = vertices_[holder].edges;
    const auto edge = edge_from(edges, slot);
    if (edge != edges.end() && edge->first == slot) {
      lost_ |= std::exchange(edge->second, target) != 0;
    } else if (target != 0) {
      edges.insert(edge, {slot, target});
    }
  }

  void store_weak(Index holder, const HeapEvent& event, Index target) {
    vertices_[target].weakly_held = true;
    if (holder == 0) return;
    store(holder, slot_of(event), target);
    store(holder, slot_of(event), 0);
  }

  void copy(Index holder, Index source, const HeapEvent& event) {
    if (event.size == 0) return;
    const std::uint64_t from = first_element + event.detail;
    const std::uint64_t to = slot_of(event);
    std::vector<Edge>& theirs = vertices_[source].edges;
    const std::vector<Edge> copied(edge_from(theirs, from), edge_from(theirs, from + event.size));
    if (holder == 0) return;
    std::vector<Edge>& ours = vertices_[holder].edges;
    ours.erase(edge_from(ours, to), edge_from(ours, to + event.size));
    lost_ = true;
    for (const auto& [slot, target] : copied) store(holder, slot - from + to, target);
  }

  void mark(Index start) {
    if (vertices_[start].seen >= pass_) return;
    vertices_[start].seen = mark_;
    stack_.push_back(start);
    while (!stack_.empty()) {
      const Vertex& vertex = vertices_[stack_.back()];
      stack_.pop_back();
      for (const auto& [slot, target] : vertex.edges) {
        if (vertices_[target].seen >= pass_) continue;
        vertices_[target].seen = mark_;
        stack_.push_back(target);
      }
    }
  }

  void look_for_deaths() {
    if (!std::exchange(lost_, false) && !scans_) return;
    // A pass has two marks: for the reachable, and for what a weak reference leads to.
    pass_ += 2;
    mark_ = pass_;
    for (const auto& [slot, index] : statics_) mark(index);
    for (const Index index : std::exchange(scanned_, {})) mark(index);
    std::vector<Index> weakly_held;
    for (const Index index : candidates_) {
      const Vertex& vertex = vertices_[index];
      if (vertex.roots != 0 || vertex.fresh || vertex.permanent) mark(index);
      if (vertex.weakly_held) weakly_held.push_back(index);
    }
    mark_ = pass_ + 1;
    for (const Index index : weakly_held) mark(index);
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
  Moment now_;
  std::vector<Vertex> vertices_{1};
  std::vector<Node> nodes_{1};
  std::vector<Index> candidates_;  ///< All that are not gone.
  std::map<std::uint64_t, Index> addresses_;
  std::unordered_map<std::uint64_t, Index> statics_;
  std::vector<Index> scanned_;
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
  HeapEvents events(reader, survey.process);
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
