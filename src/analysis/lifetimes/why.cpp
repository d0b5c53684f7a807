// One replay dates the death. A second stops just short of it, takes the path, and watches for the
// event that cuts it.
#include "analysis/lifetimes/why.hpp"

#include <algorithm>

namespace telltale::lifetimes {
namespace {

class Search final : public Observer {
 public:
  Search(const Survey& survey, std::uint64_t id) : survey_(survey), id_(id) {}

  void finished(const Lifetime& lifetime) override {
    if (id_of(lifetime.birth, survey_) != id_) return;
    if (!found || lifetime.birth.serial < found->birth.serial) found = lifetime;
  }

  std::optional<Lifetime> found;

 private:
  const Survey& survey_;
  std::uint64_t id_;
};

/// The position of the last checkpoint before `limit`, or of the object's birth if that is later.
std::uint64_t last_seen_alive(const trace::Reader& reader, const Survey& survey,
                              std::uint64_t serial, std::uint64_t limit) {
  std::uint64_t position = 0;
  std::uint64_t objects = 0;
  std::uint64_t depth = 0;
  std::uint64_t last = 0;
  survey.read(reader).each([&](const HeapEvent& event) {
    if (++position >= limit) return;
    if (event.is<op::AtomicBegin, op::SnapshotBegin>()) ++depth;
    if (event.is<op::AtomicEnd, op::SnapshotEnd>() && depth != 0) --depth;
    const bool is_birth =
        event.is<op::Alloc, op::Permanent, op::SnapshotObject>() && ++objects == serial;
    const bool is_checkpoint =
        survey.basis == Basis::exact ? depth == 0 : event.is<op::Exact, op::SnapshotEnd>();
    if (is_birth || is_checkpoint) last = position;
  });
  return last;
}

class Watch final : public Observer {
 public:
  Watch(const Survey& survey, std::uint64_t path_at, Explanation& explanation)
      : heap_(survey, *this), path_at_(path_at), explanation_(explanation) {}

  /// False once there is no more to see.
  bool apply(const HeapEvent& event) {
    const Lifetime& lifetime = explanation_.lifetime;
    if (lifetime.died && heap_.now().position + 1 == lifetime.died->position) {
      explanation_.killer = event;
      return false;
    }
    heap_.apply(event);
    if (object_ == 0 && is_born_) object_ = heap_.find(event.subject);
    if (heap_.now().position == path_at_) {
      take_path();
      return lifetime.died.has_value();
    }
    if (path_.steps.empty() || !cuts_path(event)) return true;
    explanation_.killer = event;
    return false;
  }

  void born(const Birth& birth) override {
    is_born_ = is_born_ || birth.serial == explanation_.lifetime.birth.serial;
  }

 private:
  void take_path() {
    path_ = heap_.path_to(object_);
    explanation_.root = path_.root;
    for (std::uint32_t i = 0; i < path_.steps.size(); ++i) {
      explanation_.path.push_back(
          {path_.steps[i].slot, heap_.birth(path_.steps[i].object),
           i != 0 ? heap_.name_of(path_.steps[i - 1].object, path_.steps[i].slot) : 0});
      if (i != 0) step_after_.exchange(path_.steps[i - 1].object, i);
    }
  }

  [[nodiscard]] bool cuts_path(const HeapEvent& event) const {
    if (!heap_.holds(path_.root, path_.steps[0].object)) return true;
    const Handle holder = heap_.find(event.subject);
    const std::uint32_t step = step_after_.find(holder);
    return step != 0 && heap_.target(holder, path_.steps[step].slot) != path_.steps[step].object;
  }

  ShadowHeap heap_;
  std::uint64_t path_at_;
  Explanation& explanation_;
  bool is_born_ = false;
  Handle object_ = 0;
  Path path_;
  IntegerMap<Handle> step_after_;
};

}  // namespace

std::optional<Explanation> explain(const trace::Reader& reader, const Survey& survey,
                                   std::uint64_t id, const ProgressReport& progress) {
  Search search(survey, id);
  Explanation explanation;
  explanation.findings = find_lifetimes(reader, survey, search, {}, progress);
  if (!search.found) return std::nullopt;
  explanation.lifetime = *search.found;

  const std::optional<Moment>& died = explanation.lifetime.died;
  const std::uint64_t limit = died ? died->position : ~std::uint64_t{0};
  const std::uint64_t serial = explanation.lifetime.birth.serial;
  Watch watch(survey, survey.has_graph() ? last_seen_alive(reader, survey, serial, limit) : 0,
              explanation);
  HeapEvents events = survey.read(reader);
  for (auto some = events.next(); !some.empty(); some = events.next()) {
    for (const HeapEvent& event : some) {
      if (!watch.apply(event)) return explanation;
    }
  }
  return explanation;
}

std::optional<std::uint64_t> example_of(const trace::Reader& reader, const Survey& survey,
                                        const std::function<bool(const Birth&)>& matches) {
  struct Longest final : Observer {
    explicit Longest(const std::function<bool(const Birth&)>& wanted) : matches(wanted) {}
    void finished(const Lifetime& lifetime) override {
      const Birth& birth = lifetime.birth;
      const std::pair length(lifetime.died ? lifetime.died->bytes - birth.bytes : UINT64_MAX,
                             ~birth.serial);
      if ((found && length <= longest) || !matches(birth)) return;
      found = birth;
      longest = length;
    }

    const std::function<bool(const Birth&)>& matches;
    std::optional<Birth> found;
    std::pair<std::uint64_t, std::uint64_t> longest;
  } search(matches);
  find_lifetimes(reader, survey, search);
  return search.found ? std::optional(id_of(*search.found, survey)) : std::nullopt;
}

std::map<std::uint64_t, HeapEvent> events_of(const trace::Reader& reader, const Survey& survey,
                                             const std::vector<Fault>& faults) {
  std::vector<std::uint64_t> positions;
  for (const Fault& fault : faults) positions.insert(positions.end(), {fault.first, fault.second});
  std::sort(positions.begin(), positions.end());
  std::map<std::uint64_t, HeapEvent> found;
  HeapEvents events = survey.read(reader);
  std::span<const HeapEvent> some;
  std::uint64_t before = 0;
  for (const std::uint64_t position : positions) {
    while (position > before + some.size()) {
      before += some.size();
      some = events.next();
      if (some.empty()) return found;
    }
    if (position > before) found[position] = some[position - before - 1];
  }
  return found;
}

}  // namespace telltale::lifetimes
