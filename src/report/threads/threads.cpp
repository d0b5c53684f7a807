// `telltale threads`: how each watched thread's time divides among its states.
#include <algorithm>
#include <span>

#include "analysis/threads/timelines.hpp"
#include "base/table.hpp"
#include "base/units.hpp"
#include "report/report.hpp"
#include "report/threads/tables.hpp"

namespace telltale::report {
namespace {

class ThreadTimes final : public Result {
 public:
  ThreadTimes(const Request& request, std::size_t most_shown)
      : reader_(request.reader), threads_(request.reader), most_shown_(most_shown) {
    if (request.purpose == Purpose::findings) return;
    const analysis::threads::Timelines timelines(reader_, threads_, request.window);
    for (model::ThreadId id = 0; id < threads_.all().size(); ++id) {
      const auto& slices = timelines.of(id).slices;
      if (slices.empty()) continue;
      const Period watched = analysis::threads::overlap(
          {slices.front().period.from, slices.back().period.to}, request.window);
      if (watched.length() > 0) rows_.push_back({&threads_[id], timelines.divide(id, watched)});
    }
    std::ranges::stable_sort(rows_, std::greater(),
                             [](const Row& row) { return row.times[State::running]; });
  }

  void text(Sink& out) const override {
    const std::span shown = std::span(rows_).first(std::min(rows_.size(), most_shown_));
    std::vector<Table::Column> columns{
        {"Process", Align::right}, {"Thread"}, {"Watched", Align::right}};
    std::vector<State> states;
    for (std::size_t each = 0; each < analysis::threads::state_count; ++each) {
      const auto state = static_cast<State>(each);
      if (std::ranges::none_of(shown, [&](const Row& row) { return row.times[state] != 0; })) {
        continue;
      }
      states.push_back(state);
      columns.push_back({std::string(name_of(state)), Align::right});
    }
    Table table(columns);
    for (const auto& [thread, times] : shown) {
      std::vector<std::string> cells{std::to_string(reader_.processes()[thread->process].pid),
                                     thread->label, format_duration(times.watched())};
      for (const State state : states) {
        cells.push_back(times[state] != 0 ? format_duration(times[state]) : "");
      }
      table.add(std::move(cells));
    }
    if (!shown.empty()) table.print(out);
    if (shown.size() < rows_.size()) {
      out.print("and {} that ran less\n", format_count(rows_.size() - shown.size(), "thread"));
    }
  }

  void json(Json& json) const override {
    json.objects("threads", rows_, [&](const Row& row) {
      json.member("process", row.thread->process);
      json.member("tid", row.thread->tid);
      json.member("name", row.thread->name);
      json.member("watched_ns", row.times.watched());
      json.object("states_ns", [&] {
        for (std::size_t each = 0; each < analysis::threads::state_count; ++each) {
          json.member(name_of(static_cast<State>(each)), row.times.by_state[each]);
        }
      });
    });
  }

 private:
  using State = analysis::threads::State;

  struct Row {
    const model::Thread* thread;
    analysis::threads::Times times;
  };

  const trace::Reader& reader_;
  model::Threads threads_;
  std::size_t most_shown_;
  std::vector<Row> rows_;  ///< Those that ran most come first.
};

class ThreadsReport final : public Report {
  void declare(Options& options) override {
    options.count("--top", top_, "How many threads the text lists; by default 30");
  }
  [[nodiscard]] std::unique_ptr<Result> run(const Request& request) const override {
    return std::make_unique<ThreadTimes>(request, top_);
  }

  std::uint64_t top_ = 30;
};

Definition define_threads() {
  return {.name = "threads",
          .summary = "Divide each thread's time into running, queued and blocked by cause",
          .details = "Reads the os domain, which record writes for any program.",
          .examples =
              "telltale threads run.tell\n"
              "telltale threads --json --from 2s --to 2.1s run.tell",
          .subjects = {"os.state"},
          .applies =
              [](const trace::Reader& reader) {
                return has_events(reader, [](const auto& type) { return type.name == "os.state"; });
              },
          .when_absent = "no thread was watched: use 'telltale record', without --no-watch",
          .make = make<ThreadsReport>,
          .tables = {thread_states_table(), samples_table()}};
}

const Registration threads_report(define_threads);

}  // namespace
}  // namespace telltale::report
