#include <fmt/format.h>

#include "base/output.hpp"
#include "cli/inputs.hpp"
#include "report/profile/clocks.hpp"
#include "report/profile/profile_json.hpp"
#include "report/profile/profile_text.hpp"

namespace telltale::cli {
namespace {

class ProfileCommand final : public Command {
  static constexpr std::uint64_t max_bins = 100'000;

  void declare(Options& options) override {
    options.flag("--json", json_, "Print JSON, with every span and rank");
    options.count("--top", top_,
                  "The most rows in each list of the text; by default 10, and 0 is all");
    options.count("--bins", bins_,
                  "How many periods to divide the time into; by default 60, or 100 in JSON");
    options.count("--routes", routes_, "Group ranks until the matrix has at most this many cells");
    range_.declare(options);
    inputs_.declare(options);
  }

  int run() override {
    if (bins_ && (*bins_ == 0 || *bins_ > max_bins)) {
      throw UsageError(fmt::format("--bins must be from 1 to {}", max_bins));
    }
    if (routes_ < 16) throw UsageError("--routes must be at least 16");
    trace::Reader& reader = inputs_.open_unaligned();
    const analysis::par::Profile profile = analyse(reader);
    if (const auto correction = describe_correction(reader)) note(*correction);
    warn_of_unmatched(profile);
    if (json_) {
      Json json;
      write_profile(json, reader, profile);
    } else {
      print_profile(standard_output(), reader, profile, top_ == 0 ? SIZE_MAX : top_);
    }
    return 0;
  }

  analysis::par::Profile analyse(trace::Reader& reader) const {
    Progress progress("Profiling");
    const analysis::par::ProfileOptions options{
        .bins = bins_.value_or(json_ ? 100 : 60),
        .from = range_.from,
        .to = range_.to,
        .routes = routes_,
        .progress = [&](double fraction) { progress.update(fraction); }};
    return inputs_.aligns() ? analysis::par::align_and_profile(reader, options)
                            : analysis::par::profile(reader, options);
  }

  static void warn_of_unmatched(const analysis::par::Profile& profile) {
    if (!profile.contested_ranks.empty()) {
      warn(fmt::format(
          "several processes claim rank {}, so its messages are left unmatched ({} "
          "like it in all); give one job's traces at a time",
          profile.contested_ranks.front(), format_count(profile.contested_ranks.size(), "rank")));
    }
    if (profile.interrupted != 0) {
      warn(
          fmt::format("events are missing from {}, whose later messages cannot be counted off and "
                      "are left unmatched",
                      format_count(profile.interrupted, "rank")));
    }
  }

  Inputs inputs_;
  std::uint64_t routes_ = analysis::par::Tally::default_max_routes;
  TimeRange range_;
  bool json_ = false;
  std::uint64_t top_ = 10;
  std::optional<std::uint64_t> bins_;
};

const Registration profile_command{
    {.name = "profile",
     .summary = "Show where a process's or a parallel job's time went",
     .details = "Time by span and task; busy, idle and communicating time by rank and over time;\n"
                "imbalance; messages; time lost waiting; and the critical path.",
     .examples = "telltale profile job.tell\n"
                 "telltale profile --from 2s --json ranks/\n"
                 "telltale profile scorep-run/traces.otf2"},
    make<ProfileCommand>};

}  // namespace
}  // namespace telltale::cli
