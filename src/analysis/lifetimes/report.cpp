#include "analysis/lifetimes/report.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <map>
#include <unordered_map>

#include "analysis/heap/stack_sampling.hpp"
#include "analysis/lifetimes/names.hpp"
#include "base/units.hpp"

namespace telltale::lifetimes {
namespace {

constexpr std::uint64_t live_points = 200;
constexpr std::uint64_t smallest_age = 16;
constexpr int smallest_nursery_bits = 8;
constexpr std::uint64_t usual_nursery = std::uint64_t{4} << 20;

// A site is worth pretenuring if so much of it survives, in so many objects, and if that is so
// large a part of all that survives.
constexpr double pretenure_survival = 0.8;
constexpr std::uint64_t pretenure_objects = 10;
constexpr double pretenure_weight = 0.01;

/// A curve over the powers of two. An object counts at each 2^k with k below its height.
class Steps {
 public:
  void add(int lasted_height, int judged_height, const Amount& object) {
    lasted_[std::min(lasted_height, judged_height)] += object;
    judged_[judged_height] += object;
  }

  [[nodiscard]] std::vector<CurvePoint> curve(int first_bits) const {
    std::vector<CurvePoint> points;
    Share share;
    for (int bits = 63; bits >= first_bits; --bits) {
      share.lasted += lasted_[bits + 1];
      share.judged += judged_[bits + 1];
      if (share.judged.objects != 0) {
        points.push_back({std::uint64_t{1} << bits, share, share.of_bytes(), share.of_objects()});
      }
    }
    std::reverse(points.begin(), points.end());
    return points;
  }

 private:
  std::array<Amount, 65> lasted_{};
  std::array<Amount, 65> judged_{};
};

/// From the share that lasted each step to the share that lasted all so far.
std::vector<CurvePoint> compounded(std::vector<CurvePoint> steps) {
  for (std::size_t i = 1; i < steps.size(); ++i) {
    steps[i].of_bytes *= steps[i - 1].of_bytes;
    steps[i].of_objects *= steps[i - 1].of_objects;
  }
  std::erase_if(steps, [](const CurvePoint& point) { return point.bytes < smallest_age; });
  return steps;
}

/// `age` is above 2^k for every k below this.
int height_of_age(std::uint64_t age) {
  return age == 0 ? 0 : static_cast<int>(std::bit_width(age - 1));
}

/// For every k below this, a multiple of 2^k lies in [from, to).
int height_of_crossing(std::uint64_t from, std::uint64_t to) {
  return to <= from ? 0 : static_cast<int>(std::bit_width((from - 1) ^ (to - 1)));
}

std::uint64_t time_between(trace::Time from, trace::Time to) {
  return to <= from ? 0 : static_cast<std::uint64_t>(to) - static_cast<std::uint64_t>(from);
}

using Name = std::optional<std::string_view>;

/// `origins` are by site and type, since one line of source may allocate several things.
std::vector<Group> worth_pretenuring(const std::map<std::pair<Name, Name>, Group>& origins,
                                     const Group& all) {
  std::vector<Group> chosen;
  for (const auto& [origin, group] : origins) {
    const Amount& lasted = group.nursery.lasted;
    if (origin.first && group.nursery.of_bytes() >= pretenure_survival &&
        lasted.objects >= pretenure_objects &&
        Share::ratio(lasted.bytes, all.nursery.lasted.bytes) >= pretenure_weight) {
      Group& site = chosen.emplace_back(group);
      site.name = origin.first;
      site.type = origin.second;
    }
  }
  std::stable_sort(chosen.begin(), chosen.end(), [](const Group& a, const Group& b) {
    return a.nursery.lasted.bytes > b.nursery.lasted.bytes;
  });
  return chosen;
}

class Statistics final : public Observer {
 public:
  explicit Statistics(Report& report)
      : report_(report),
        total_(report.survey.allocated),
        timed_(report.survey.timed()),
        live_(total_, live_points, report.survey.window.from) {}

  void born(const Birth& birth) override { live_.born(birth); }
  void died(const Birth& birth, const Moment& moment) override { live_.died(birth, moment); }
  void resized(const Birth& birth, std::uint64_t old_size, const Moment& moment) override {
    live_.resized(birth, old_size, moment);
  }
  void caught_up(std::uint64_t bytes) override { live_.caught_up(bytes); }

  [[gnu::flatten]] void finished(const Lifetime& lifetime) override {
    const Birth& birth = lifetime.birth;
    const Amount object{1, birth.latest_size};
    if (birth.time < report_.survey.window.from) return;
    if (birth.is_permanent()) {
      (birth.space == Space::boot ? report_.boot : report_.immortal) += object;
      return;
    }
    Tallies& tallies = tallies_of(birth);
    if (birth.space == Space::existing) {
      // Its age is not known, so it can only survive.
      if (!lifetime.died) tallies.recorded.survivors += object;
      return;
    }
    add_to_group(lifetime, object, tallies.recorded);
    if (birth.site == 0 && birth.stack != 0 && report_.survey.stack_interval != 0) {
      add_to_group(lifetime, stands_for(birth, tallies.fraction), tallies.estimated);
    }
    add_to_curves(birth, end_of(lifetime));
    if (lifetime.died) add_wait(object, *lifetime.died, lifetime.reclaimed);
  }

  void fill(Names& names) {
    std::map<Name, Group> types;
    std::map<Name, Group> sites;
    std::map<std::pair<Name, Name>, Group> origins;
    for (const auto& [origin, tallies] : tallies_) {
      const Birth birth{.type = origin.type, .site = origin.site, .stack = origin.stack};
      report_.all.merge(tallies.recorded);
      types[names.type(birth)].merge(tallies.recorded);
      const bool sampled = report_.survey.stack_interval != 0 && origin.site == 0;
      const Group& at_site = sampled ? tallies.estimated : tallies.recorded;
      if (at_site.allocated.objects + at_site.survivors.objects == 0) continue;
      sites[names.site(birth)].merge(at_site);
      origins[{names.site(birth), names.type(birth)}].merge(at_site);
    }
    report_.types = by_bytes(types);
    report_.sites = by_bytes(sites);
    report_.pretenure = worth_pretenuring(origins, report_.all);
    report_.survival = compounded(survival_.curve(0));
    report_.nurseries = nurseries_.curve(smallest_nursery_bits);
    report_.live = live_.curve();
    report_.peak = live_.peak();
  }

 private:
  struct Origin {
    std::uint32_t type;
    std::uint32_t site;
    std::uint32_t stack;
    bool operator==(const Origin&) const = default;
  };
  struct OriginHash {
    std::size_t operator()(const Origin& origin) const {
      return (origin.type * std::size_t{0x9e3779b1} + origin.site) * 0x85ebca6b + origin.stack;
    }
  };

  struct Tallies {
    Group recorded;
    Group estimated;      ///< What those with a sampled stack stand for.
    double fraction = 0;  ///< Of an object, that `estimated` has yet to count.
  };

  Tallies& tallies_of(const Birth& birth) {
    const Origin origin{birth.type, birth.site, birth.site == 0 ? birth.stack : 0};
    auto*& recent = recent_[OriginHash{}(origin) % recent_.size()];
    if (recent == nullptr || recent->first != origin) recent = &*tallies_.try_emplace(origin).first;
    return recent->second;
  }

  Amount stands_for(const Birth& birth, double& fraction) const {
    const analysis::heap::Amount estimate = analysis::heap::stands_for(
        {birth.size, 1}, birth.site, birth.stack, report_.survey.stack_interval);
    double whole = 0;
    fraction = std::modf(fraction + std::min(estimate.objects, 0x1p62), &whole);
    return {static_cast<std::uint64_t>(whole), estimate.bytes};
  }

  /// In bytes allocated: its death, or else the end of the trace.
  [[nodiscard]] std::uint64_t end_of(const Lifetime& lifetime) const {
    return lifetime.died ? lifetime.died->bytes : total_;
  }
  /// In bytes allocated, with itself.
  static std::uint64_t born_by(const Birth& birth) {
    return std::max<std::uint64_t>(birth.bytes + birth.size, 1);
  }

  /// A nursery is collected each time the bytes allocated would pass a multiple of its size.
  void add_to_group(const Lifetime& lifetime, const Amount& weight, Group& group) const {
    const Birth& birth = lifetime.birth;
    group.allocated += weight;
    const std::uint64_t collected =
        ((born_by(birth) - 1) / report_.nursery_size + 1) * report_.nursery_size;
    if (collected < total_) {
      group.nursery.judged += weight;
      if (collected < end_of(lifetime)) group.nursery.lasted += weight;
    }
    if (!lifetime.died) {
      group.survivors += weight;
      return;
    }
    group.lifetime_bytes.add(lifetime.died->bytes - birth.bytes, weight.objects);
    if (timed_)
      group.lifetime_ns.add(time_between(birth.time, lifetime.died->time), weight.objects);
  }

  void add_to_curves(const Birth& birth, std::uint64_t until) {
    const Amount object{1, birth.size};
    const int age = height_of_age(until - birth.bytes);
    survival_.add(age, std::min(age + 1, height_of_age(total_ - birth.bytes)), object);
    nurseries_.add(height_of_crossing(born_by(birth), until),
                   height_of_crossing(born_by(birth), total_), object);
  }

  void add_wait(const Amount& object, const Moment& died, const std::optional<Moment>& reclaimed) {
    if (!reclaimed) {
      report_.unreclaimed += object;
    } else if (report_.survey.basis != Basis::frees) {
      report_.waited_bytes.add(reclaimed->bytes - std::min(died.bytes, reclaimed->bytes));
      if (timed_) report_.waited_ns.add(time_between(died.time, reclaimed->time));
    }
  }

  static std::vector<Group> by_bytes(std::map<Name, Group>& named) {
    std::vector<Group> groups;
    for (auto& [name, group] : named) {
      group.name = name;
      groups.push_back(std::move(group));
    }
    std::stable_sort(groups.begin(), groups.end(), [](const Group& a, const Group& b) {
      return std::max(a.allocated.bytes, a.survivors.bytes) >
             std::max(b.allocated.bytes, b.survivors.bytes);
    });
    return groups;
  }

  Report& report_;
  std::uint64_t total_;
  bool timed_;
  LiveSize live_;
  Steps survival_;
  Steps nurseries_;
  std::unordered_map<Origin, Tallies, OriginHash> tallies_;
  std::array<std::pair<const Origin, Tallies>*, 1021> recent_{};
};

std::string counted(std::uint64_t count, std::string_view one, std::string_view many) {
  return fmt::format("{} {}", count, count == 1 ? one : many);
}

std::vector<std::string> notes_on(const Survey& survey, const Findings& findings) {
  std::vector<std::string> notes;
  if (survey.start) {
    notes.push_back(fmt::format(
        "The replay begins with the snapshot at {}. Its {} can be survivors, but are in no other "
        "figure.",
        format_time(survey.start->begin), format_count(survey.start->objects, "object")));
  }
  if (survey.format == "gctrace") {
    notes.emplace_back(
        "MMTk's own files do not mark survivors: whatever is left at exit gets a death too, so "
        "the last lifetimes are lower bounds.");
  }
  if (!survey.has_graph() && survey.count<op::Death, op::Free, op::Reclaim>() == 0) {
    notes.emplace_back("No death or free was recorded.");
  }
  if (survey.stack_interval != 0) {
    notes.push_back(fmt::format(
        "Sites are estimates from a stack every {} or so; `record --stacks all` is exact.",
        format_size(survey.stack_interval)));
  }
  if (survey.format == "et3") notes.emplace_back("Elephant Tracks 3 only estimates its deaths.");
  if (findings.never_referenced != 0) {
    notes.push_back(counted(findings.never_referenced, "object survives", "objects survive") +
                    " only because no reference to it was ever recorded.");
  }
  if (survey.basis == Basis::granular && findings.after_last_exact_point != 0) {
    notes.push_back(fmt::format(
        "The last {} bytes came after the last exact point; what died then counts as surviving.",
        findings.after_last_exact_point));
  }
  if (!survey.has_graph() && findings.unknown_objects != 0) {
    notes.push_back(
        counted(findings.unknown_objects, "mention of an object", "mentions of objects") +
        " with no allocation had no effect.");
  }
  if (findings.shared_ids != 0) {
    notes.push_back(counted(findings.shared_ids, "id was", "ids were") +
                    " given out while still in use; later records go to the newer object.");
  }
  if (survey.has_graph() && !survey.imported() && survey.streams.size() > 1 &&
      survey.count<op::Sync>() == 0) {
    notes.emplace_back(
        "Several streams recorded no heap.sync, so only their clocks order them. That is not "
        "enough if they share objects.");
  }
  return notes;
}

}  // namespace

void Group::merge(const Group& other) {
  allocated += other.allocated;
  survivors += other.survivors;
  lifetime_bytes.merge(other.lifetime_bytes);
  lifetime_ns.merge(other.lifetime_ns);
  nursery.lasted += other.nursery.lasted;
  nursery.judged += other.nursery.judged;
}

std::vector<std::string> doubts_about(const Survey& survey, const Findings& findings) {
  std::vector<std::string> doubts;
  if (survey.lost != 0) {
    doubts.push_back(counted(survey.lost, "event was", "events were") +
                     " lost, overwritten or skipped");
  }
  if (survey.sampled) doubts.emplace_back("heap events were sampled or switched off");
  if (survey.incomplete) doubts.emplace_back("the trace is incomplete");
  if (survey.has_graph() && findings.unknown_objects != 0) {
    doubts.push_back(
        counted(findings.unknown_objects, "mention is", "mentions are") +
        " of objects that were reclaimed, " +
        (findings.forgot_dead ? "long dead or never allocated" : "or never allocated"));
  }
  if (findings.unmatched_removals != 0) {
    doubts.push_back(counted(findings.unmatched_removals, "root was", "roots were") +
                     " removed without being added");
  }
  if (findings.faulty_objects != 0) {
    doubts.push_back(counted(findings.faulty_objects, "object was", "objects were") +
                     " used after death or freed while reachable");
  }
  if (survey.basis != Basis::frees && findings.kept_by_complete_collections != 0) {
    doubts.push_back(counted(findings.kept_by_complete_collections, "object that seems dead was",
                             "objects that seem dead were") +
                     " kept by a complete collection, so a store or a root may not be recorded");
  }
  return doubts;
}

std::string_view name_of(Basis basis) {
  constexpr std::array<std::string_view, 4> names{"exact", "granular", "reported", "frees"};
  return names[static_cast<std::size_t>(basis)];
}

Report make_report(const trace::Reader& reader, const Survey& survey,
                   const ReportOptions& options) {
  Report report;
  report.survey = survey;
  report.nursery_size = options.nursery_size != 0
                            ? std::min(options.nursery_size, max_allocated)
                            : std::clamp(std::bit_floor(survey.allocated / 16),
                                         std::uint64_t{1} << smallest_nursery_bits, usual_nursery);
  Statistics statistics(report);
  report.findings = find_lifetimes(reader, survey, statistics, options.tuning, options.progress);
  Names names(reader, survey.process);
  statistics.fill(names);
  report.doubts = doubts_about(survey, report.findings);
  report.notes = notes_on(survey, report.findings);
  return report;
}

}  // namespace telltale::lifetimes
