#include "analysis/lifetimes/brute_force.hpp"

#include <algorithm>
#include <map>
#include <unordered_map>

namespace telltale::lifetimes {
namespace {

class PlainHeap {
 public:
  explicit PlainHeap(const Survey& survey)
      : scans_(survey.basis == Basis::granular), imported_(survey.imported()) {}

  void apply(const HeapEvent& event) {
    now_ = {now_.position + 1, now_.bytes,
            now_.position == 0 ? event.time : std::max(now_.time, event.time)};
    event.pass_to(*this);
    if (scans_ ? event.is<op::Exact>() : depth_ == 0) look_for_deaths();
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
    lost_ |= std::exchange(statics_[set.slot], rooted(use(set.target))) != 0;
  }
  void on(const op::StoreWeak& set) { store_weak(use(set.object), set.slot, use(set.target)); }
  void on(const op::Copy& range) { copy(use(range.object), use(range.source), range); }
  void on(const op::Use& mention) { use(mention.object); }
  void on(const op::RootAdd& root) { ++vertices_[rooted(use(root.target))].roots; }
  void on(const op::RootRemove& root) {
    if (auto& roots = vertices_[use(root.target)].roots; roots != 0) lost_ |= --roots == 0;
  }
  void on(const op::Root& root) {
    if (scans_) scanned_.push_back(use(root.target));
  }
  void on(const op::AtomicBegin& /*begin*/) { ++depth_; }
  void on(const op::AtomicEnd& /*end*/) { depth_ -= depth_ != 0 ? 1 : 0; }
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

  void allocate(const Birth& birth) {
    const auto index = static_cast<Index>(nodes_.size());
    Birth& kept = nodes_.emplace_back().birth = birth;
    kept.serial = index;
    kept.bytes = now_.bytes;
    Vertex& vertex = vertices_.emplace_back();
    vertex.permanent = birth.space != Space::ordinary;
    vertex.fresh = !scans_ && !vertex.permanent;
    candidates_.push_back(index);
    place(birth.address, index);
    if (birth.space != Space::boot) now_.bytes += birth.size;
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

  void store_weak(Index holder, std::uint32_t field, Index target) {
    vertices_[target].weakly_held = true;
    if (holder == 0) return;
    store(holder, field_slot(field), target);
    store(holder, field_slot(field), 0);
  }

  void copy(Index holder, Index source, const op::Copy& range) {
    if (range.count == 0) return;
    const std::uint64_t from = std::uint64_t{first_element} + range.source_element;
    const std::uint64_t to = element_slot(range.element);
    std::vector<Edge>& theirs = vertices_[source].edges;
    const std::vector<Edge> copied(edge_from(theirs, from), edge_from(theirs, from + range.count));
    if (holder == 0) return;
    std::vector<Edge>& ours = vertices_[holder].edges;
    ours.erase(edge_from(ours, to), edge_from(ours, to + range.count));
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
