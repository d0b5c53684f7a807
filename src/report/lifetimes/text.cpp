#include "report/lifetimes/text.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "analysis/lifetimes/names.hpp"
#include "base/drawing.hpp"
#include "base/table.hpp"
#include "base/text.hpp"
#include "base/units.hpp"

namespace telltale::report {
namespace {

namespace lt = lifetimes;

class LifetimesText {
 public:
  LifetimesText(Sink& out, const trace::Reader& reader, const lt::Survey& survey)
      : out_(out), reader_(reader), survey_(survey), names_(reader, survey.process) {}

  void report(const lt::Report& report, std::size_t top) {
    basis(report.findings);
    for (const std::string& note : report.notes) print_paragraph(out_, "", note);
    totals(report);
    groups("type", report.types, top);
    groups("site", report.sites, top);
    curves(report);
    live_size(report);
    pretenure(report, top);
    faults(report.findings);
  }

  void verification(const lt::Verification& verification) {
    if (verification.different == 0) {
      out_.print("\nVerified: brute force gives the same lifetime for each of {}.\n",
                 format_count(verification.objects, "object"));
      return;
    }
    print_heading(
        out_, fmt::format("Brute force differs for {} of {}", format_count(verification.different),
                          format_count(verification.objects, "object")));
    Table table({{"object"}, {"Merlin"}, {"brute force"}}, 2);
    for (const auto& [birth, merlin, brute_force] : verification.differences) {
      table.add({object(birth), fate(merlin), fate(brute_force)});
    }
    table.print(out_);
    faults(verification.findings);
  }

  void explanation(const lt::Explanation& explanation) {
    const lt::Lifetime& lifetime = explanation.lifetime;
    basis(explanation.findings);
    print_heading(out_, "Object " + object(lifetime.birth));
    Table table({{}, {}}, 2);
    if (const auto label = names_.label(lifetime)) table.add({"label", std::string(*label)});
    table.add({"born", moment({0, lifetime.birth.bytes, lifetime.birth.time})});
    table.add({"died", lifetime.died ? moment(*lifetime.died) : "never: it is a survivor"});
    if (lifetime.reclaimed) table.add({"reclaimed", moment(*lifetime.reclaimed)});
    table.print(out_);
    if (!survey_.has_graph())
      out_.print("\nThe trace has no roots, so there is no path to show.\n");
    if (!explanation.path.empty()) path(explanation);
    if (explanation.killer) {
      print_heading(out_, "Killed by");
      out_.print("  {}\n", printable(event(*explanation.killer)));
      if (explanation.killer->is<lt::op::Exact>())
        out_.print("  This scan found no root that led to it.\n");
    }
  }

 private:
  [[nodiscard]] std::string claim(const lt::Findings& findings) const {
    switch (survey_.basis) {
      case lt::Basis::exact:
        return "exact";
      case lt::Basis::granular:
        return fmt::format("exact to a granularity of {} (the longest gap between root scans)",
                           format_size(findings.granularity));
      case lt::Basis::reported:
        return survey_.count<lt::op::Exact>() == 0
                   ? "as the trace reports them"
                   : fmt::format("as the trace reports them, to a granularity of {}",
                                 format_size(findings.granularity));
      default:
        return "only frees: an object may have been unreachable long before";
    }
  }

  void basis(const lt::Findings& findings) const {
    const std::vector<std::string> doubts = doubts_about(survey_, findings);
    if (doubts.empty()) return out_.print("Deaths are {}.\n", claim(findings));
    if (!survey_.has_graph()) out_.print("Deaths are {}.\n", claim(findings));
    out_.print(
        "{}: {}.\n",
        out_.styled(survey_.has_graph() ? "Deaths are not exact" : "They may be wrong", Style::red),
        fmt::to_string(fmt::join(doubts, "; ")));
  }

  static std::string amount(const lt::Amount& amount) {
    return fmt::format("{} in {}", format_size(amount.bytes),
                       format_count(amount.objects, "object"));
  }

  static std::string spread(const lt::Distribution& bytes, const lt::Distribution& times) {
    const auto both = [&](std::uint64_t size, std::uint64_t time) {
      return times.count() == 0 ? format_size(size)
                                : fmt::format("{} ({})", format_size(size),
                                              format_duration(static_cast<double>(time)));
    };
    return fmt::format(
        "median {}, 99% {}, longest {}", both(bytes.percentile(50), times.percentile(50)),
        both(bytes.percentile(99), times.percentile(99)), both(bytes.max(), times.max()));
  }

  void totals(const lt::Report& report) const {
    const lt::Findings& findings = report.findings;
    Table table({{}, {}}, 0);
    table.add({"Allocated", amount(report.all.allocated)});
    if (report.immortal.objects != 0) table.add({"Immortal", amount(report.immortal)});
    if (report.boot.objects != 0) table.add({"Boot", amount(report.boot)});
    table.add({"Survivors", amount(report.all.survivors)});
    table.add({survey_.basis == lt::Basis::frees ? "Peak in use" : "Smallest heap",
               fmt::format("{}, the peak live size, {}", format_size(report.peak.live),
                           moment({0, report.peak.allocated, report.peak.time}))});
    if (report.all.lifetime_bytes.count() != 0) {
      table.add({"Lifetimes", spread(report.all.lifetime_bytes, report.all.lifetime_ns)});
    }
    if (report.waited_bytes.count() != 0) {
      table.add({"Dead, waiting", spread(report.waited_bytes, report.waited_ns)});
      table.add({"Not reclaimed", amount(report.unreclaimed)});
    }
    if (findings.complete_collections != 0 && survey_.basis != lt::Basis::frees) {
      table.add(
          {"Collections",
           fmt::format("{} complete, which kept {}", format_count(findings.complete_collections),
                       format_count(findings.kept_by_complete_collections, "dead object"))});
    }
    out_.print("\n");
    table.print(out_);
  }

  void groups(const std::string& noun, const std::vector<lt::Group>& groups,
              std::size_t top) const {
    if (std::ranges::none_of(groups, [](const lt::Group& each) { return each.name.has_value(); })) {
      return;
    }
    print_heading(out_, "By " + noun);
    std::vector<Table::Column> columns{{noun}};
    for (const char* name : {"objects", "bytes", "survivors", "median life", "mean life"}) {
      columns.push_back({name, Align::right});
    }
    if (survey_.timed()) columns.push_back({"median time", Align::right});
    Table table(columns, 2);
    for (const lt::Group& group : std::span(groups).first(std::min(top, groups.size()))) {
      std::vector<std::string> cells{
          group.name.value_or("(none)"), format_count(group.allocated.objects),
          format_size(group.allocated.bytes), format_count(group.survivors.objects)};
      if (group.lifetime_bytes.count() != 0) {
        cells.push_back(format_size(group.lifetime_bytes.percentile(50)));
        cells.push_back(format_size(group.lifetime_bytes.mean()));
      }
      if (group.lifetime_ns.count() != 0) {
        cells.push_back(format_duration(static_cast<double>(group.lifetime_ns.percentile(50))));
      }
      table.add(cells);
    }
    table.print(out_);
    if (groups.size() > top) out_.print("  and {} more\n", format_count(groups.size() - top));
  }

  void curves(const lt::Report& report) const {
    constexpr std::size_t most_rows = 10;
    const auto& nurseries = report.nurseries;
    const auto& ages = report.survival;
    if (ages.empty()) return;
    print_heading(out_, "Survival, as a share of bytes");
    Table table({{"size", Align::right},
                 {"alive at this age", Align::right},
                 {"survive a nursery of this size", Align::right}},
                2);
    const std::size_t stride = (ages.size() + most_rows - 1) / most_rows;
    for (std::size_t i = (ages.size() - 1) % stride; i < ages.size(); i += stride) {
      const auto nursery = std::ranges::find(nurseries, ages[i].bytes, &lt::CurvePoint::bytes);
      table.add({format_size(ages[i].bytes), format_share(ages[i].of_bytes),
                 nursery == nurseries.end() ? "" : format_share(nursery->of_bytes)});
    }
    table.print(out_);
  }

  void live_size(const lt::Report& report) const {
    constexpr std::size_t most_rows = 10;
    constexpr std::size_t bar_width = 40;
    if (report.live.size() < 2) return;
    print_heading(out_, "Live size, at its highest in each part of the run");
    Table table({{"allocated", Align::right}, {"at", Align::right}, {"live", Align::right}, {}}, 2);
    const std::size_t stride = (report.live.size() + most_rows - 1) / most_rows;
    for (auto rest = std::span(report.live); !rest.empty();) {
      const auto part = rest.first(std::min(stride, rest.size()));
      rest = rest.subspan(part.size());
      const lt::LivePoint& point = *std::ranges::max_element(part, {}, &lt::LivePoint::live);
      const double height = lt::Share::ratio(point.live, report.peak.live);
      table.add({format_size(point.allocated), time(point.time), format_size(point.live),
                 draw_bar(height, bar_width)});
    }
    table.print(out_);
  }

  void pretenure(const lt::Report& report, std::size_t top) const {
    const auto& sites = report.pretenure;
    if (sites.empty()) return;
    print_heading(out_, "Worth pretenuring, with a nursery of " + format_size(report.nursery_size));
    Table table({{"site"}, {"type"}, {"survives", Align::right}, {"copying saved", Align::right}},
                2);
    for (const lt::Group& site : std::span(sites).first(std::min(top, sites.size()))) {
      table.add({site.name.value_or(""), site.type.value_or(""),
                 format_share(site.nursery.of_bytes()), format_size(site.nursery.lasted.bytes)});
    }
    table.print(out_);
  }

  void faults(const lt::Findings& findings) {
    if (findings.faults.empty()) return;
    print_heading(out_, survey_.has_graph() ? "Faults: a barrier or a root is missing"
                                            : "Faults: a death was reported too early");
    const auto events = events_of(reader_, survey_, findings.faults);
    const auto describe = [&](std::uint64_t position) {
      return events.contains(position) ? event(events.at(position)) : "not yet: it is still held";
    };
    for (const lt::Fault& fault : findings.faults) {
      const bool used = fault.kind == lt::Fault::Kind::used_after_death;
      out_.print("  Object {} was {}\n", printable(object(fault.object)),
                 used ? "used after its death" : "freed while reachable");
      Table table({{}, {}}, 4);
      table.add({used ? "died" : "freed", describe(fault.first)});
      table.add({used ? "used" : "died", describe(fault.second)});
      table.print(out_);
    }
    if (findings.faulty_objects > findings.faults.size()) {
      out_.print("  and {} more\n", format_count(findings.faulty_objects - findings.faults.size()));
    }
  }

  void path(const lt::Explanation& explanation) {
    constexpr std::size_t shown_at_each_end = 8;
    const auto& steps = explanation.path;
    print_heading(out_, explanation.lifetime.died ? "Last kept alive by" : "Kept alive by");
    Table table({{}, {}}, 2);
    for (std::size_t i = 0; i < steps.size(); ++i) {
      if (i == shown_at_each_end && steps.size() > 2 * shown_at_each_end + 1) {
        table.add({"...", format_count(steps.size() - 2 * shown_at_each_end, "more object")});
        i = steps.size() - shown_at_each_end;
      }
      table.add({i == 0               ? root(explanation.root)
                 : steps[i].name != 0 ? "-> " + names_.step(steps[i].slot, steps[i].name)
                                      : slot(steps[i].slot),
                 object(steps[i].object)});
    }
    table.print(out_);
  }

  [[nodiscard]] std::string root(const lt::Root& root) const {
    constexpr std::array<const char*, 5> kinds{"a root", "a scanned root", "static",
                                               "being permanent", "being new"};
    std::string text = kinds[static_cast<std::size_t>(root.kind)];
    if (root.kind != lt::Root::Kind::static_slot) return text;
    const auto label = reader_.label(survey_.process, root.slot, reader_.totals().end);
    return label ? fmt::format("static {}", *label) : fmt::format("static {:#x}", root.slot);
  }

  static std::string slot(lt::Slot slot) {
    if (slot == lt::class_slot) return "-> type pointer";
    return fmt::format("-> {} {}", slot < lt::first_element ? "slot" : "element",
                       slot % lt::first_element);
  }

  std::string object(const lt::Birth& birth) {
    std::string text = fmt::format("{} (", id_of(birth, survey_));
    if (const auto type = names_.type(birth)) text += fmt::format("{}, ", *type);
    text += format_size(birth.latest_size);
    if (const auto site = names_.site(birth)) text += fmt::format(", from {}", *site);
    return text + ")";
  }

  [[nodiscard]] std::string time(trace::Time time) const {
    return survey_.imported() ? fmt::format("line {}", time) : format_time(time);
  }

  [[nodiscard]] std::string moment(const lt::Moment& moment) const {
    return fmt::format("at {} ({} bytes allocated)", time(moment.time), format_count(moment.bytes));
  }

  [[nodiscard]] std::string fate(const std::optional<lt::Moment>& died) const {
    return died ? "died " + moment(*died) : "survived";
  }

  [[nodiscard]] std::string event(const lt::HeapEvent& event) const {
    const lt::Description description = lt::describe(event);
    std::string text = fmt::format("{}, {}: {}", time(event.time),
                                   reader_.streams()[event.stream].name, description.name);
    for (const auto& [name, type, value] : description.fields) {
      if (type == trace::FieldType::symbol || type == trace::FieldType::stack) continue;
      const bool is_address = type == trace::FieldType::address && !survey_.imported();
      text += is_address || (name == "slot" && event.is<lt::op::StoreStatic>())
                  ? fmt::format(" {}={:#x}", name, value)
                  : fmt::format(" {}={}", name, static_cast<std::int64_t>(value));
    }
    return text;
  }

  Sink& out_;
  const trace::Reader& reader_;
  const lt::Survey& survey_;
  lt::Names names_;
};

}  // namespace

void print_lifetimes(Sink& out, const trace::Reader& reader, const lt::Report& report,
                     std::size_t top) {
  LifetimesText(out, reader, report.survey).report(report, top);
}

void print_verification(Sink& out, const trace::Reader& reader, const lt::Survey& survey,
                        const lt::Verification& verification) {
  LifetimesText(out, reader, survey).verification(verification);
}

void print_explanation(Sink& out, const trace::Reader& reader, const lt::Survey& survey,
                       const lt::Explanation& explanation) {
  LifetimesText(out, reader, survey).explanation(explanation);
}

}  // namespace telltale::report
