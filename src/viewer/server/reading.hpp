// The inputs as they were at one moment, and all that the viewer works out from each of their runs.
#pragma once

#include <functional>
#include <future>
#include <map>
#include <mutex>

#include "model/symbols/symbolizer.hpp"
#include "report/compare/comparison.hpp"
#include "report/execution.hpp"
#include "viewer/timeline/timeline.hpp"

namespace telltale::view {

/// What is to be viewed.
struct Subject {
  std::vector<std::string> paths;  ///< As the user gave them.
  /// The traces that they stand for now. Foreign files are imported anew each time.
  std::function<std::vector<trace::Input>()> resolve;
  trace::ReaderOptions options;
  bool aligned = true;
  /// The arguments, before the run and the traces, with which this tool answers a query.
  std::vector<std::string> query_command = {};
  Period window = all_time;  ///< Of each run. The timeline and SQL do not heed it.
};

/// What successive openings of a growing trace share.
struct Summaries {
  Summaries();

  Names names;
  SummaryStore store;
};

/// One run. Every page shows one, so that no chart or figure mixes two.
class Reading {
 public:
  /// What a report offers to the page.
  struct Analysis {
    const report::Definition& definition;
    const report::PageQuestion& question;
    std::optional<trace::ProcessId> process = {};  ///< If the question is `by_process`.

    /// As the page asks for it.
    [[nodiscard]] std::string address() const;
  };

  /// The arguments must outlive this.
  Reading(const trace::Reader& reader, Period window, Summaries& summaries);

  [[nodiscard]] const trace::Reader& reader() const { return reader_; }
  [[nodiscard]] Period window() const { return window_; }
  /// The part of the window from the run's first moment to its last. Both are included.
  [[nodiscard]] Period extent() const;
  [[nodiscard]] Timeline& timeline() { return timeline_; }
  [[nodiscard]] Names& names() const { return names_; }
  [[nodiscard]] model::Symbolizer& symbolizer() const { return symbolizer_; }

  /// The page counts time from here, because its numbers have only 53 bits. Mostly it is 0.
  [[nodiscard]] trace::Time origin() const;
  [[nodiscard]] trace::Time to_page(trace::Time time) const { return trace::minus(time, origin()); }
  [[nodiscard]] trace::Time from_page(trace::Time time) const {
    return trace::plus(time, origin());
  }

  /// Of the reports that apply.
  [[nodiscard]] std::vector<Analysis> analyses() const;
  [[nodiscard]] report::Execution execute(const Analysis& analysis) const;
  /// As JSON. It runs once, however many ask.
  std::string result_of(const Analysis& analysis);
  /// What `compare` would say of this run and `other`.
  [[nodiscard]] report::Comparison compared_with(const Reading& other) const;

 private:
  const trace::Reader& reader_;
  Period window_;
  mutable model::Symbolizer symbolizer_{reader_};
  Names& names_;
  Timeline timeline_;
  std::mutex results_mutex_;
  std::map<std::string, std::shared_future<std::string>> results_;
  std::shared_future<analysis::compare::MeasuredRun> measures_;
};

/// Any thread may use it.
class Opening {
 public:
  /// `subject` and `summaries` must outlive this.
  Opening(const Subject& subject, Summaries& summaries, std::uint64_t generation);

  /// Of all the runs.
  [[nodiscard]] const trace::Reader& reader() const { return reader_; }
  [[nodiscard]] std::uint64_t generation() const { return generation_; }
  [[nodiscard]] bool running() const;
  /// At least 1: a trace with no process has an empty run.
  [[nodiscard]] std::size_t runs() const { return std::max<std::size_t>(1, reader_.runs().size()); }

  /// Opens the run if nobody has. Throws if there is none such.
  Reading& reading(trace::RunId run);
  [[nodiscard]] std::vector<trace::RunId> opened() const;
  [[nodiscard]] std::string query(trace::RunId run, const std::string& statements,
                                  std::string_view form, const std::stop_token& stop) const;

 private:
  /// Removes the traces that importers made.
  struct Files {
    explicit Files(std::vector<trace::Input> resolved) : all(std::move(resolved)) {}
    Files(const Files&) = delete;
    Files& operator=(const Files&) = delete;
    ~Files();

    std::vector<trace::Input> all;
  };

  const Subject& subject_;
  Summaries& summaries_;
  std::uint64_t generation_;
  Files files_;
  trace::Reader reader_;
  mutable std::mutex mutex_;  ///< Guards the next two.
  std::deque<trace::Reader> run_readers_;
  std::map<trace::RunId, Reading> readings_;
};

}  // namespace telltale::view
