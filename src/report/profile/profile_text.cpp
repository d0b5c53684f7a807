#include "report/profile/profile_text.hpp"

#include <fmt/format.h>

#include <cmath>

#include "base/drawing.hpp"
#include "base/table.hpp"
#include "base/units.hpp"
#include "report/profile/path_items.hpp"

namespace telltale::report {
namespace {

class ProfilePrinter {
  using Activity = model::Activity;
  using Delay = analysis::par::Delay;
  using RankTotals = analysis::par::RankTotals;
  using Time = trace::Time;

 public:
  ProfilePrinter(Sink& out, const trace::Reader& reader, const analysis::par::Profile& profile,
                 std::size_t top)
      : out_(out), reader_(reader), profile_(profile), top_(top) {}

  void print_all() const {
    if (profile_.ranks.empty()) return threads();
    overview();
    spans();
    ranks();
    threads();
    timeline();
    messages();
    waiting();
    critical_path();
    clocks();
  }

 private:
  static constexpr std::size_t indent = 2;
  static constexpr std::size_t bar_width = 20;
  static constexpr model::Rank max_grid_ranks = 8;

  static double fraction(Time part, Time whole) {
    return whole > 0 ? static_cast<double>(part) / static_cast<double>(whole) : 0;
  }
  static std::string share(Time part, Time whole) { return format_share(fraction(part, whole)); }
  static std::string time_or_dash(Time time) { return time == 0 ? "-" : format_duration(time); }
  static Table::Column right(const char* heading) { return {heading, Align::right}; }
  static Time load(const RankTotals& rank) { return rank.load(); }

  [[nodiscard]] std::string name_of(trace::ProcessId process) const {
    const std::optional<std::int64_t>& rank = reader_.processes()[process].rank;
    return rank ? fmt::format("rank {}", *rank) : fmt::format("process {}", process);
  }

  template <class Item>
  [[nodiscard]] std::span<const Item> first_of(const std::vector<Item>& items) const {
    return std::span(items).first(std::min(top_, items.size()));
  }

  void finish(Table& table, std::size_t total) const {
    const std::size_t shown = table.size();
    table.print(out_);
    if (total > shown) out_.print("  and {} more; --top shows them\n", format_count(total - shown));
  }

  /// Blocked time needs a watcher, and unseen time a hole.
  [[nodiscard]] std::vector<std::pair<Activity, const char*>> activities() const {
    std::vector<std::pair<Activity, const char*>> all{{Activity::busy, "busy"}};
    if (!profile_.threads.empty()) all.emplace_back(Activity::blocked, "blocked");
    all.emplace_back(Activity::idle, "idle");
    all.emplace_back(Activity::communicating, "communicating");
    all.emplace_back(Activity::other, "other");
    if (profile_.activities[Activity::unseen] != 0) all.emplace_back(Activity::unseen, "unseen");
    return all;
  }

  [[nodiscard]] std::string shares(const analysis::par::Activities& times) const {
    std::vector<std::string> parts;
    for (const auto& [activity, label] : activities()) {
      parts.push_back(share(times[activity], times.total()) + ' ' + label);
    }
    return fmt::to_string(fmt::join(parts, ", "));
  }

  void overview() const {
    const bool ranked = profile_.ranks.front().rank != model::nobody;
    const std::size_t count = profile_.imbalance.compared;
    out_.print("{} {} over {}: {}\n", format_count(count),
               ranked ? (count == 1 ? "rank" : "ranks") : (count == 1 ? "process" : "processes"),
               format_duration(profile_.end - profile_.start), shares(profile_.activities));
    if (count >= 2) imbalance();
  }

  void imbalance() const {
    const analysis::par::Imbalance& found = profile_.imbalance;
    const RankTotals& busiest = profile_.ranks[found.busiest];
    if (found.mean == 0) return;
    print_paragraph(
        out_, "",
        fmt::format(
            "The busiest is {}, at {:.2f} times the mean; it holds {} of the critical path.",
            name_of(busiest.process), static_cast<double>(load(busiest)) / found.mean,
            share(busiest.on_path, profile_.path.length())));
    for (const std::size_t place : first_of(found.outliers)) {
      const RankTotals& rank = profile_.ranks[place];
      const bool slow = static_cast<double>(load(rank)) > found.median;
      print_paragraph(out_, "",
                      fmt::format("Outlier: {} is {}, working for {} against a median of {}.",
                                  name_of(rank.process), slow ? "slow" : "underused",
                                  format_duration(load(rank)), format_duration(found.median)));
    }
    if (found.outliers.size() > top_)
      out_.print("There are {} outliers in all.\n", format_count(found.outliers.size()));
  }

  void spans() const {
    if (profile_.spans.empty()) return;
    print_heading(out_, "Spans and tasks");
    const bool watched = !profile_.threads.empty();
    std::vector<Table::Column> columns{
        right("exclusive"), right("share"), right("inclusive"), right("count"), right("longest"),
        {"name"},           {"type"}};
    if (watched) columns.insert(columns.begin() + 2, right("blocked"));
    Table table(std::move(columns), indent);
    for (const analysis::par::SpanTotals& span : first_of(profile_.spans)) {
      const std::string open = span.open == 0 ? "" : fmt::format(" ({} open)", span.open);
      std::vector<std::string> row{format_duration(span.exclusive),
                                   share(span.exclusive, profile_.activities.total()),
                                   format_duration(span.inclusive),
                                   format_count(span.count),
                                   format_duration(span.longest),
                                   span.name.name + open,
                                   span.name.type == span.name.name ? "" : span.name.type};
      if (watched) row.insert(row.begin() + 2, time_or_dash(span.blocked));
      table.add(std::move(row));
    }
    finish(table, profile_.spans.size());
  }

  void ranks() const {
    if (profile_.ranks.size() < 2) return;
    std::vector<RankTotals> shown = profile_.ranks;
    if (shown.size() > top_) std::ranges::stable_sort(shown, std::greater(), load);
    print_heading(out_, shown.size() > top_ ? "Ranks, the busiest first" : "Ranks");
    std::vector<Table::Column> columns{{""}};
    for (const auto& [activity, label] : activities()) columns.push_back(right(label));
    columns.push_back({""});
    Table table(std::move(columns), indent);
    const Time most = load(*std::ranges::max_element(shown, {}, load));
    for (const RankTotals& rank : first_of(shown)) {
      std::vector<std::string> row{name_of(rank.process)};
      for (const auto& [activity, label] : activities()) {
        row.push_back(time_or_dash(rank.activities[activity]));
      }
      row.push_back(draw_bar(fraction(load(rank), most), bar_width));
      table.add(std::move(row));
    }
    finish(table, shown.size());
  }

  void threads() const {
    using analysis::threads::State;
    if (profile_.threads.empty()) return;
    print_heading(out_, "Threads, as the kernel saw them");
    Table table({right("running"), right("no processor"), right("blocked"), {"mostly on"}, {""}},
                indent);
    for (const auto& [process, label, tid, times] : first_of(profile_.threads)) {
      const auto waits =
          std::span(times.by_state).subspan(static_cast<std::size_t>(State::blocked));
      const auto longest =
          static_cast<State>(&*std::ranges::max_element(waits) - times.by_state.data());
      table.add({time_or_dash(times[State::running]),
                 time_or_dash(times[State::run_queue] + times[State::throttled]),
                 time_or_dash(times.blocked()),
                 std::string(longest == State::blocked ? "" : analysis::threads::name_of(longest)),
                 reader_.processes().size() == 1 ? label : name_of(process) + ", " + label});
    }
    finish(table, profile_.threads.size());
  }

  void timeline() const {
    print_heading(out_, fmt::format("Over time, {} a column", format_duration(profile_.bin)));
    Time full = 0;
    for (const auto& bin : profile_.timeline) full = std::max(full, bin.total());
    for (const auto& [activity, label] : activities()) {
      if (activity == Activity::other || profile_.activities[activity] == 0) continue;
      constexpr std::array levels{" ", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
      std::string line;
      for (const auto& bin : profile_.timeline) {
        line += levels.at(std::lround(8 * std::clamp(fraction(bin[activity], full), 0.0, 1.0)));
      }
      out_.print("  {:<13} |{}|\n", label, line);
    }
  }

  void messages() const {
    const analysis::par::MessageCounts& counts = profile_.messages;
    if (counts.sent.messages + counts.unmatched_receives == 0) return;
    print_heading(out_, "Messages");
    std::string text =
        fmt::format("{} sent, {} in all; {} matched", format_count(counts.sent.messages),
                    format_size(counts.sent.bytes), format_count(counts.matched));
    if (counts.uncertain != 0)
      text += fmt::format(" ({} not for certain)", format_count(counts.uncertain));
    text += fmt::format(", with {} and {} unmatched.", format_count(counts.unmatched_sends, "send"),
                        format_count(counts.unmatched_receives, "receive"));
    if (counts.early != 0)
      text += fmt::format(" Received before they were sent: {}.", format_count(counts.early));
    print_paragraph(out_, "  ", text);
    if (counts.sent.messages != 0) sizes();
    if (!counts.matrix.empty()) matrix();
  }

  void sizes() const {
    const analysis::par::MessageCounts& counts = profile_.messages;
    Table table({right("size from"), right("messages"), right("bytes"), {""}}, indent);
    for (std::size_t bits = 0; bits < counts.sizes.size(); ++bits) {
      const auto [count, bytes] = counts.sizes[bits];
      if (count == 0) continue;
      table.add({format_size(bits == 0 ? 0 : std::uint64_t{1} << (bits - 1)), format_count(count),
                 format_size(bytes),
                 draw_bar(static_cast<double>(count) / static_cast<double>(counts.sent.messages),
                          bar_width)});
    }
    out_.print("\n");
    table.print(out_);
  }

  void matrix() const {
    std::vector<analysis::par::Route> routes = profile_.messages.matrix;
    model::Rank last = 0;
    for (const auto& route : routes) last = std::max({last, route.sender, route.receiver});
    out_.print("\n");
    if (last < max_grid_ranks) return grid(static_cast<std::size_t>(last) + 1);
    const auto group = [size = profile_.messages.ranks_per_route](model::Rank first) {
      return size == 1 ? fmt::to_string(first) : fmt::format("{}-{}", first, first + (size - 1));
    };
    std::ranges::stable_sort(routes, std::greater(),
                             [](const auto& route) { return route.volume.bytes; });
    Table table({right("sender"), right("receiver"), right("messages"), right("bytes")}, indent);
    for (const auto& route : first_of(routes)) {
      table.add({group(route.sender), group(route.receiver), format_count(route.volume.messages),
                 format_size(route.volume.bytes)});
    }
    finish(table, routes.size());
  }

  void grid(std::size_t size) const {
    std::vector<Table::Column> columns{right("from")};
    std::vector<std::vector<std::string>> rows(size, std::vector<std::string>(size + 1, "-"));
    for (std::size_t rank = 0; rank < size; ++rank) {
      columns.push_back({fmt::format("to {}", rank), Align::right});
      rows[rank][0] = fmt::to_string(rank);
    }
    for (const auto& route : profile_.messages.matrix) {
      rows[route.sender][route.receiver + 1] = format_size(route.volume.bytes);
    }
    Table table(std::move(columns), indent);
    for (std::vector<std::string>& row : rows) table.add(std::move(row));
    table.print(out_);
  }

  void waiting() const {
    if (profile_.waited.total() == 0) return;
    print_heading(out_, "Time lost waiting");
    Table causes({{""}, right(""), right("")}, indent);
    for (const auto& [delay, label] : {std::pair(Delay::late_sender, "for late senders"),
                                       std::pair(Delay::late_receiver, "for late receivers"),
                                       std::pair(Delay::collective, "in collectives")}) {
      causes.add({label, time_or_dash(profile_.waited[delay]),
                  share(profile_.waited[delay], profile_.activities.total())});
    }
    causes.print(out_);
    out_.print("\n");
    const auto blamed = ranks_by(profile_, &RankTotals::caused);
    Table table({{"waiting for"}, right("time"), right("share")}, indent);
    for (const RankTotals* rank : first_of(blamed)) {
      table.add({name_of(rank->process), format_duration(rank->caused),
                 share(rank->caused, profile_.waited.total())});
    }
    finish(table, blamed.size());
  }

  void critical_path() const {
    const Time length = profile_.path.length();
    if (length == 0) return;
    print_heading(out_, "Critical path");
    print_paragraph(out_, "  ",
                    fmt::format("{} in {}: {}", format_duration(length),
                                format_count(profile_.path.segments.size(), "segment"),
                                shares(profile_.path.activities)));
    out_.print("\n");
    const auto holders = ranks_by(profile_, &RankTotals::on_path);
    Table by_rank({right("time"), right("share"), {"on"}}, indent);
    for (const RankTotals* rank : first_of(holders)) {
      by_rank.add(
          {format_duration(rank->on_path), share(rank->on_path, length), name_of(rank->process)});
    }
    finish(by_rank, holders.size());
    out_.print("\n");
    const std::vector<PathItem> items = path_items(profile_);
    Table by_span({right("time"), right("share"), {"in"}}, indent);
    for (const PathItem& item : first_of(items)) {
      const std::string place = item.span == nullptr ? "(no span)"
                                : item.before        ? "(no span, before " + item.span->name + ")"
                                                     : item.span->name;
      by_span.add({format_duration(item.time), share(item.time, length), place});
    }
    finish(by_span, items.size());
  }

  void clocks() const {
    Table table({{""}, right("offset"), right("drift"), right("steps")}, indent);
    std::size_t corrected = 0;
    for (const RankTotals& rank : profile_.ranks) {
      const trace::Correction& correction = reader_.processes()[rank.process].correction;
      if (correction.none() || ++corrected > top_) continue;
      const auto offset = static_cast<double>(correction.offset);
      table.add({name_of(rank.process),
                 (offset < 0 ? "-" : "+") + format_duration(std::abs(offset)),
                 fmt::format("{:+.1f} ppm", correction.drift * 1e6),
                 format_count(correction.steps.size())});
    }
    if (corrected == 0) return;
    print_heading(out_, "Clock corrections");
    finish(table, corrected);
  }

  Sink& out_;
  const trace::Reader& reader_;
  const analysis::par::Profile& profile_;
  std::size_t top_;
};

}  // namespace

void print_profile(Sink& out, const trace::Reader& reader, const analysis::par::Profile& profile,
                   std::size_t top) {
  if (profile.ranks.empty()) out.print("There are no spans or messages to profile.\n");
  ProfilePrinter(out, reader, profile, top).print_all();
}

}  // namespace telltale::report
