#include "report/profile/profile_json.hpp"

#include "report/profile/path_items.hpp"

namespace telltale::report {
namespace {

class ProfileWriter {
  using Activity = model::Activity;
  using Delay = analysis::par::Delay;
  using RankTotals = analysis::par::RankTotals;

 public:
  ProfileWriter(Json& json, const trace::Reader& reader, const analysis::par::Profile& profile)
      : json_(json), reader_(reader), profile_(profile) {}

  void write() {
    json_.member("start_ns", profile_.start);
    json_.member("end_ns", profile_.end);
    activities(profile_.activities);
    list("spans", profile_.spans, [&](const auto& totals) { span(totals); });
    list("ranks", profile_.ranks, [&](const auto& totals) { rank(totals); });
    json_.member("watched", !profile_.threads.empty());
    list("threads", profile_.threads, [&](const auto& totals) { thread(totals); });
    json_.object("timeline", [&] { timeline(); });
    imbalance();
    json_.object("messages", [&] { messages(); });
    json_.object("waiting", [&] { delays(profile_.waited); });
    json_.object("critical_path", [&] { critical_path(); });
    json_.object("clocks", [&] { clocks(); });
  }

 private:
  static constexpr std::size_t max_segments = 1000;
  static constexpr std::array<std::pair<Activity, const char*>, model::activity_count>
      activity_keys{{{Activity::busy, "busy_ns"},
                     {Activity::idle, "idle_ns"},
                     {Activity::communicating, "communicating_ns"},
                     {Activity::other, "other_ns"},
                     {Activity::blocked, "blocked_ns"},
                     {Activity::unseen, "unseen_ns"}}};

  void list(std::string_view key, const auto& items, auto members) {
    json_.array(key, [&] {
      for (const auto& item : items) json_.object([&] { members(item); });
    });
  }

  void identify(trace::ProcessId process) {
    json_.member("rank", reader_.processes()[process].rank);
    json_.member("process", process);
  }

  void activities(const analysis::par::Activities& times) {
    for (const auto& [activity, key] : activity_keys) json_.member(key, times[activity]);
  }

  void delays(const analysis::par::Delays& times) {
    json_.member("late_sender_ns", times[Delay::late_sender]);
    json_.member("late_receiver_ns", times[Delay::late_receiver]);
    json_.member("collective_wait_ns", times[Delay::collective]);
  }

  void volume(const analysis::par::Volume& counted) {
    json_.member("messages", counted.messages);
    json_.member("bytes", counted.bytes);
  }

  void span(const analysis::par::SpanTotals& totals) {
    json_.member("name", totals.name.name);
    json_.member("type", totals.name.type);
    json_.member("count", totals.count);
    json_.member("open", totals.open);
    json_.member("inclusive_ns", totals.inclusive);
    json_.member("exclusive_ns", totals.exclusive);
    json_.member("max_ns", totals.longest);
    json_.member("waiting_ns", totals.waiting);
    json_.member("blocked_ns", totals.blocked);
  }

  void thread(const analysis::par::ThreadTotals& totals) {
    using analysis::threads::State;
    identify(totals.process);
    json_.member("name", totals.label);
    json_.member("tid", totals.tid);
    json_.member("running_ns", totals.times[State::running]);
    json_.member("run_queue_ns", totals.times[State::run_queue]);
    json_.member("throttled_ns", totals.times[State::throttled]);
    json_.member("blocked_ns", totals.times.blocked());
  }

  void rank(const RankTotals& totals) {
    identify(totals.process);
    json_.member("host", reader_.processes()[totals.process].host);
    json_.member("start_ns", totals.start);
    json_.member("end_ns", totals.end);
    activities(totals.activities);
    delays(totals.waited);
    json_.member("run_queue_ns", totals.run_queue);
    json_.member("caused_ns", totals.caused);
    json_.member("critical_path_ns", totals.on_path);
  }

  void timeline() {
    json_.member("bin_ns", profile_.bin);
    for (const auto& activity : activity_keys) {
      json_.array(activity.second, [&] {
        for (const auto& bin : profile_.timeline) json_.value(bin[activity.first]);
      });
    }
  }

  void imbalance() {
    const analysis::par::Imbalance& found = profile_.imbalance;
    if (found.compared < 2) return json_.member("imbalance", nullptr);
    const auto load = [&](std::size_t place) { return profile_.ranks[place].load(); };
    const auto one = [&](std::size_t place) {
      identify(profile_.ranks[place].process);
      json_.member("busy_ns", load(place));
    };
    json_.object("imbalance", [&] {
      json_.member("mean_busy_ns", found.mean);
      json_.member("median_busy_ns", found.median);
      json_.member("max_over_mean", static_cast<double>(load(found.busiest)) / found.mean);
      json_.object("busiest", [&] { one(found.busiest); });
      json_.object("least_busy", [&] { one(found.least_busy); });
      list("outliers", found.outliers, one);
    });
  }

  void messages() {
    const analysis::par::MessageCounts& counts = profile_.messages;
    json_.member("matched", counts.matched);
    json_.member("uncertain", counts.uncertain);
    json_.member("unmatched_sends", counts.unmatched_sends);
    json_.member("unmatched_receives", counts.unmatched_receives);
    json_.member("received_before_sent", counts.early);
    json_.member("bytes", counts.sent.bytes);
    json_.array("sizes", [&] {
      for (std::size_t bits = 0; bits < counts.sizes.size(); ++bits) {
        if (counts.sizes[bits].messages == 0) continue;
        const std::uint64_t least = bits == 0 ? 0 : std::uint64_t{1} << (bits - 1);
        json_.object([&] {
          json_.member("min_bytes", least);
          json_.member("max_bytes", bits == 0 ? 0 : least + (least - 1));
          volume(counts.sizes[bits]);
        });
      }
    });
    json_.member("ranks_per_cell", counts.ranks_per_route);
    list("matrix", counts.matrix, [&](const analysis::par::Route& route) {
      json_.member("sender", route.sender);
      json_.member("receiver", route.receiver);
      volume(route.volume);
    });
  }

  /// In order of time.
  [[nodiscard]] std::vector<analysis::par::Segment> longest_segments() const {
    using analysis::par::Segment;
    const std::vector<Segment>& all = profile_.path.segments;
    std::vector<Segment> longest(std::min(all.size(), max_segments));
    const auto longer = [](const Segment& a, const Segment& b) {
      return a.to - a.from > b.to - b.from;
    };
    std::partial_sort_copy(all.begin(), all.end(), longest.begin(), longest.end(), longer);
    std::ranges::sort(longest, {}, &Segment::from);
    return longest;
  }

  void critical_path() {
    json_.member("length_ns", profile_.path.length());
    activities(profile_.path.activities);
    list("ranks", ranks_by(profile_, &RankTotals::on_path), [&](const RankTotals* totals) {
      identify(totals->process);
      json_.member("time_ns", totals->on_path);
    });
    list("spans", path_items(profile_), [&](const PathItem& item) {
      using Text = std::optional<std::string_view>;
      const bool inside = item.span != nullptr && !item.before;
      json_.member("name", inside ? Text(item.span->name) : std::nullopt);
      json_.member("type", inside ? Text(item.span->type) : std::nullopt);
      json_.member("before", item.before ? Text(item.span->name) : std::nullopt);
      json_.member("time_ns", item.time);
    });
    json_.member("segment_count", profile_.path.segments.size());
    list("segments", longest_segments(), [&](const analysis::par::Segment& segment) {
      identify(reader_.streams()[segment.stream].process);
      json_.member("stream", segment.stream);
      json_.member("start_ns", segment.from);
      json_.member("end_ns", segment.to);
    });
  }

  void clocks() {
    std::vector<trace::ProcessId> corrected;
    for (trace::ProcessId process = 0; process < reader_.processes().size(); ++process) {
      if (!reader_.processes()[process].correction.none()) corrected.push_back(process);
    }
    json_.member("corrected", !corrected.empty());
    list("corrections", corrected, [&](trace::ProcessId process) {
      const trace::Correction& correction = reader_.processes()[process].correction;
      identify(process);
      json_.member("offset_ns", correction.offset);
      json_.member("drift_ppm", correction.drift * 1e6);
      json_.member("steps", correction.steps.size());
      json_.member("stepped_ns", correction.steps.empty() ? 0 : correction.steps.back().extra);
    });
  }

  Json& json_;
  const trace::Reader& reader_;
  const analysis::par::Profile& profile_;
};

}  // namespace

void add_profile(Json& json, const trace::Reader& reader, const analysis::par::Profile& profile) {
  ProfileWriter(json, reader, profile).write();
}

}  // namespace telltale::report
