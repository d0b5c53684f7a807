// The inputs as they were at one moment, with all that the viewer works out from them.
#pragma once

#include <future>
#include <map>
#include <mutex>

#include "cli/inputs.hpp"
#include "model/symbols/symbolizer.hpp"
#include "viewer/timeline/timeline.hpp"

namespace telltale::cli {

/// What successive readings of a growing trace share.
struct Summaries {
  Summaries();

  view::Names names;
  view::SummaryStore store;
};

class Reading {
 public:
  /// The commands that the page draws, if the trace has anything for them.
  struct Analysis {
    std::string name;
    std::vector<std::string> arguments;
  };

  /// `summaries` must outlive this.
  Reading(Inputs& inputs, Summaries& summaries, std::uint64_t generation);

  [[nodiscard]] const trace::Reader& reader() const { return reader_; }
  [[nodiscard]] view::Timeline& timeline() { return timeline_; }
  [[nodiscard]] view::Names& names() const { return names_; }
  [[nodiscard]] model::Symbolizer& symbolizer() const { return symbolizer_; }
  [[nodiscard]] std::uint64_t generation() const { return generation_; }
  [[nodiscard]] bool running() const;

  /// The page counts time from here, because its numbers have only 53 bits. Mostly it is 0.
  [[nodiscard]] trace::Time origin() const;
  [[nodiscard]] trace::Time to_page(trace::Time time) const { return trace::minus(time, origin()); }
  [[nodiscard]] trace::Time from_page(trace::Time time) const {
    return trace::plus(time, origin());
  }

  [[nodiscard]] std::vector<Analysis> analyses() const;
  /// A command's JSON. It runs once, however many ask.
  std::string result_of(const std::vector<std::string>& arguments);
  /// As a table; see `tabulate`.
  [[nodiscard]] std::string query(const std::string& statements, const std::stop_token& stop) const;

 private:
  /// Removes the traces that importers made.
  struct Files {
    explicit Files(std::vector<trace::Input> resolved) : all(std::move(resolved)) {}
    Files(const Files&) = delete;
    Files& operator=(const Files&) = delete;
    ~Files();

    std::vector<trace::Input> all;
  };

  [[nodiscard]] std::vector<std::string> with_inputs(std::vector<std::string> arguments) const;

  Files files_;
  bool aligned_;
  trace::Reader reader_;
  mutable model::Symbolizer symbolizer_{reader_};
  view::Names& names_;
  view::Timeline timeline_;
  std::uint64_t generation_;
  std::mutex results_mutex_;
  std::map<std::vector<std::string>, std::shared_future<std::string>> results_;
};

}  // namespace telltale::cli
