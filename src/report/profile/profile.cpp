#include "analysis/par/findings.hpp"
#include "report/profile/folded.hpp"
#include "report/profile/profile_json.hpp"
#include "report/profile/profile_text.hpp"
#include "report/profile/tables.hpp"

namespace telltale::report {
namespace {

/// Every type of span, with or without events, and all that tells of messages.
std::vector<std::string> profiled_subjects(const trace::Reader& reader) {
  std::vector<std::string> subjects{"par"};
  for (const trace::EventType& type : reader.types()) {
    if (type.shape == trace::Shape::span && type.domain() != "par") subjects.push_back(type.name);
  }
  return subjects;
}

bool path_rests_on_later_holes(const Request& request) {
  const Period later{request.window.to, all_time.to};
  return later.from < later.to &&
         !model::Coverage(request.reader).about({"par"}).during(later).complete();
}

/// For a trace in which no rule could find anything.
class NoProfile final : public Result {
  void text(Sink&) const override {}
  void json(Json&) const override {}
};

bool has_several_ranks(const trace::Reader& reader) {
  const auto has_rank = [](const trace::Process& process) { return process.rank.has_value(); };
  return std::ranges::count_if(reader.processes(), has_rank) > 1;
}

class ProfileResult final : public Result {
 public:
  ProfileResult(const Request& request, const analysis::par::ProfileOptions& options,
                std::size_t top)
      : reader_(request.reader),
        profile_(request.unaligned != nullptr
                     ? analysis::par::align_and_profile(*request.unaligned, options)
                     : analysis::par::profile(reader_, options)),
        top_(top) {
    // A hole before the window is what leaves the messages in it unmatched; `diagnose` says so.
    analysis::par::Diagnosis diagnosis =
        analysis::par::diagnose(profile_, model::Coverage(reader_).during(request.window));
    findings = std::move(diagnosis.findings);
    unseen = std::move(diagnosis.unseen);
    if (request.purpose != Purpose::findings && path_rests_on_later_holes(request)) {
      unseen.push_back({.kind = "critical_path",
                        .text = "The critical path is traced back from the end of the run, and "
                                "events are missing after this window, so it may be another.",
                        .subject = "par"});
    }
    coverage = model::Coverage(reader_).about(profiled_subjects(reader_)).during(request.window);
  }

  void text(Sink& out) const override { print_profile(out, reader_, profile_, top_); }
  void json(Json& json) const override { add_profile(json, reader_, profile_); }

  [[nodiscard]] std::vector<std::string> warnings() const override {
    std::vector<std::string> all;
    if (!profile_.contested_ranks.empty()) {
      all.push_back(fmt::format(
          "several processes claim rank {}, so its messages are left unmatched ({} "
          "like it in all); give one job's traces at a time",
          profile_.contested_ranks.front(), format_count(profile_.contested_ranks.size(), "rank")));
    }
    if (profile_.interrupted != 0) {
      all.push_back(
          fmt::format("events are missing from {}; later messages that cannot be counted off are "
                      "left unmatched",
                      format_count(profile_.interrupted, "rank")));
    }
    return all;
  }

 private:
  const trace::Reader& reader_;
  analysis::par::Profile profile_;
  std::size_t top_;
};

class ProfileReport final : public Report {
  static constexpr std::uint64_t max_bins = 100'000;

  void declare(Options& options) override {
    options.count("--top", top_,
                  "The most rows in each list of the text; by default 10, and 0 is all");
    options.count("--bins", bins_,
                  "How many periods to divide the time into; by default 60, or 100 in JSON");
    options.count("--routes", routes_, "Group ranks until the matrix has at most this many cells");
    options.flag("--folded", folded_, "Print running and blocked time by stack, for a flame graph");
    options.choice("--only", only_, {"running", "blocked"}, "With --folded, just one of the two");
  }
  void check() const override {
    if (bins_ && (*bins_ == 0 || *bins_ > max_bins)) {
      throw UsageError(fmt::format("--bins must be from 1 to {}", max_bins));
    }
    if (routes_ < 16) throw UsageError("--routes must be at least 16");
    if (!only_.empty() && !folded_) throw UsageError("--only goes with --folded");
  }
  [[nodiscard]] std::unique_ptr<Result> run(const Request& request) const override {
    if (folded_) return fold_thread_time(request, {only_ != "blocked", only_ != "running"});
    if (request.purpose == Purpose::findings && !has_several_ranks(request.reader)) {
      return std::make_unique<NoProfile>();
    }
    const analysis::par::ProfileOptions options{
        .bins = bins_.value_or(request.purpose == Purpose::text ? 60 : 100),
        .from = request.window.from,
        .to = request.window.to,
        .routes = routes_,
        .progress = request.progress};
    return std::make_unique<ProfileResult>(request, options, top_ == 0 ? SIZE_MAX : top_);
  }

  std::uint64_t routes_ = analysis::par::Tally::default_max_routes;
  std::uint64_t top_ = 10;
  std::optional<std::uint64_t> bins_;
  bool folded_ = false;
  std::string only_;
};

bool is_profiled(const trace::EventType& type) {
  constexpr std::array<std::string_view, 4> not_the_programs{"gc", "jvm", "os", "telltale"};
  return type.domain() == "par" || (type.shape == trace::Shape::span &&
                                    std::ranges::count(not_the_programs, type.domain()) == 0);
}

Definition define_profile() {
  return {.name = "profile",
          .summary = "Show where a process's or a parallel job's time went",
          .details =
              "Time by span and task; busy, blocked, idle and communicating time by rank and\n"
              "over time; imbalance; messages; time lost waiting; and the critical path.",
          .examples =
              "telltale profile job.tell\n"
              "telltale profile --from 2s --json ranks/\n"
              "telltale profile --folded --only blocked app.tell | flamegraph.pl > blocked.svg\n"
              "telltale profile scorep-run/traces.otf2",
          .applies = [](const trace::Reader& reader) { return has_events(reader, is_profiled); },
          .aligns_clocks = true,
          .make = make<ProfileReport>,
          .questions = {{"profile", {{"--routes", "8192"}}}},
          .tables = {messages_table(), spans_table()}};
}

const Registration profile_report(define_profile);

}  // namespace
}  // namespace telltale::report
