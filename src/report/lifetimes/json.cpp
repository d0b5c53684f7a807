#include "report/lifetimes/json.hpp"

#include "analysis/lifetimes/names.hpp"

namespace telltale::report {
namespace {

namespace lt = lifetimes;

class LifetimesJson {
 public:
  LifetimesJson(Json& json, const trace::Reader& reader, const lt::Survey& survey)
      : json_(json), reader_(reader), survey_(survey), names_(reader, survey.process) {}

  void report(const lt::Report& report) {
    basis(report.findings);
    json_.array("notes", [&] {
      for (const std::string& note : report.notes) json_.value(note);
    });
    json_.member("allocated_bytes", report.all.allocated.bytes + report.immortal.bytes);
    group(report.all);
    amount("immortal", report.immortal);
    amount("boot", report.boot);
    json_.object("peak", [&] { live_point(report.peak); });
    json_.points("live", report.live, [&](const lt::LivePoint& point) { live_point(point); });
    groups("types", report.types);
    json_.member("stack_interval_bytes", survey_.stack_interval);
    groups("sites", report.sites);
    curve("survival", "age_bytes", report.survival);
    curve("nurseries", "size", report.nurseries);
    json_.member("nursery_size", report.nursery_size);
    groups("pretenure", report.pretenure);
    distribution("waited_bytes", report.waited_bytes);
    distribution("waited_ns", report.waited_ns);
    amount("unreclaimed", report.unreclaimed);
    json_.member("complete_collections", report.findings.complete_collections);
    json_.member("kept_by_complete_collections", report.findings.kept_by_complete_collections);
    faults(report.findings);
  }

  void verification(const lt::Verification& verification) {
    json_.member("objects", verification.objects);
    json_.member("different", verification.different);
    json_.array("differences", [&] {
      for (const auto& difference : verification.differences) {
        json_.object([&] {
          object(difference.object);
          moment("merlin", difference.merlin);
          moment("brute_force", difference.brute_force);
        });
      }
    });
    faults(verification.findings);
  }

  void explanation(const lt::Explanation& explanation) {
    basis(explanation.findings);
    object(explanation.lifetime.birth);
    json_.member("label", names_.label(explanation.lifetime));
    moment("died", explanation.lifetime.died);
    moment("reclaimed", explanation.lifetime.reclaimed);
    json_.key("root");
    explanation.path.empty() ? json_.value(nullptr) : root(explanation.root);
    json_.array("path", [&] {
      for (const auto& step : explanation.path) {
        json_.object([&] {
          if (&step != explanation.path.data()) slot(step.slot);
          if (step.name != 0) json_.member("name", reader_.symbol(survey_.process, step.name));
          object(step.object);
        });
      }
    });
    json_.key("killed_by");
    explanation.killer ? event(*explanation.killer) : json_.value(nullptr);
  }

 private:
  void basis(const lt::Findings& findings) {
    const std::vector<std::string> doubts = doubts_about(survey_, findings);
    json_.member("process", survey_.process);
    json_.member("file", reader_.processes()[survey_.process].file);
    json_.member("basis", name_of(survey_.basis));
    json_.member("exact", survey_.basis == lt::Basis::exact && doubts.empty());
    json_.key("granularity_bytes");
    survey_.count<lt::op::Exact>() != 0 ? json_.value(findings.granularity) : json_.value(nullptr);
    json_.array("doubts", [&] {
      for (const std::string& doubt : doubts) json_.value(doubt);
    });
  }

  void time(trace::Time time) { json_.member(survey_.imported() ? "line" : "time_ns", time); }

  void amount(std::string_view name, const lt::Amount& amount) {
    json_.object(name, [&] {
      json_.member("objects", amount.objects);
      json_.member("bytes", amount.bytes);
    });
  }

  void distribution(std::string_view name, const lt::Distribution& values) {
    if (values.count() == 0) return json_.member(name, nullptr);
    json_.object(name, [&] {
      json_.member("count", values.count());
      json_.member("mean", values.mean());
      json_.member("p50", values.percentile(50));
      json_.member("p90", values.percentile(90));
      json_.member("p99", values.percentile(99));
      json_.member("max", values.max());
    });
  }

  void share(const lt::Share& share, double of_bytes, double of_objects) {
    json_.member("share_of_bytes", of_bytes);
    json_.member("share_of_objects", of_objects);
    amount("lasted", share.lasted);
    amount("judged", share.judged);
  }

  void group(const lt::Group& group) {
    json_.member("objects", group.allocated.objects);
    json_.member("bytes", group.allocated.bytes);
    amount("survivors", group.survivors);
    distribution("lifetime_bytes", group.lifetime_bytes);
    distribution("lifetime_ns", group.lifetime_ns);
    json_.object("nursery", [&] {
      share(group.nursery, group.nursery.of_bytes(), group.nursery.of_objects());
    });
  }

  void groups(std::string_view name, const std::vector<lt::Group>& groups) {
    json_.array(name, [&] {
      for (const lt::Group& each : groups) {
        json_.object([&] {
          json_.member("name", each.name);
          if (each.type) json_.member("type", each.type);
          group(each);
        });
      }
    });
  }

  void curve(std::string_view name, std::string_view axis,
             const std::vector<lt::CurvePoint>& points) {
    json_.points(name, points, [&](const lt::CurvePoint& point) {
      json_.member(axis, point.bytes);
      share(point.share, point.of_bytes, point.of_objects);
    });
  }

  void live_point(const lt::LivePoint& point) {
    json_.member("live_bytes", point.live);
    json_.member("allocated_bytes", point.allocated);
    time(point.time);
  }

  void moment(std::string_view name, const std::optional<lt::Moment>& moment) {
    if (!moment) return json_.member(name, nullptr);
    json_.object(name, [&] {
      json_.member("allocated_bytes", moment->bytes);
      time(moment->time);
    });
  }

  void object(const lt::Birth& birth) {
    json_.member("id", id_of(birth, survey_));
    json_.member("size", birth.latest_size);
    json_.member("born", birth.bytes);
    json_.member("type", names_.type(birth));
    json_.member("site", names_.site(birth));
  }

  void root(const lt::Root& root) {
    constexpr std::array<const char*, 5> kinds{"added", "scanned", "static", "permanent", "new"};
    json_.object([&] {
      json_.member("kind", kinds[static_cast<std::size_t>(root.kind)]);
      if (root.kind == lt::Root::Kind::static_slot) json_.member("slot", root.slot);
    });
  }

  void slot(lt::Slot slot) {
    if (slot == lt::class_slot) return json_.member("class", true);
    json_.member(slot < lt::first_element ? "slot" : "element", slot % lt::first_element);
  }

  void event(const lt::HeapEvent& event) {
    json_.object([&] {
      const lt::Description description = lt::describe(event);
      json_.member("event", description.name);
      time(event.time);
      json_.member("stream", event.stream);
      for (const auto& [name, type, value] : description.fields) {
        json_.key(name);
        type == trace::FieldType::i64 ? json_.value(static_cast<std::int64_t>(value))
                                      : json_.value(value);
      }
    });
  }

  void faults(const lt::Findings& findings) {
    const auto events = events_of(reader_, survey_, findings.faults);
    const auto add_event = [&](std::string_view name, std::uint64_t position) {
      json_.key(name);
      events.contains(position) ? event(events.at(position)) : json_.value(nullptr);
    };
    json_.member("faulty_objects", findings.faulty_objects);
    json_.array("faults", [&] {
      for (const lt::Fault& fault : findings.faults) {
        const bool used = fault.kind == lt::Fault::Kind::used_after_death;
        json_.object([&] {
          json_.member("fault", used ? "used_after_death" : "freed_while_reachable");
          object(fault.object);
          add_event(used ? "death" : "free", fault.first);
          add_event(used ? "use" : "death", fault.second);
        });
      }
    });
  }

  Json& json_;
  const trace::Reader& reader_;
  const lt::Survey& survey_;
  lt::Names names_;
};

}  // namespace

void add_lifetimes(Json& json, const trace::Reader& reader, const lt::Report& report) {
  LifetimesJson(json, reader, report.survey).report(report);
}

void add_verification(Json& json, const trace::Reader& reader, const lt::Survey& survey,
                      const lt::Verification& verification) {
  json.object("verification",
              [&] { LifetimesJson(json, reader, survey).verification(verification); });
}

void add_explanation(Json& json, const trace::Reader& reader, const lt::Survey& survey,
                     const lt::Explanation& explanation) {
  LifetimesJson(json, reader, survey).explanation(explanation);
}

}  // namespace telltale::report
