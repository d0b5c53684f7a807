// Runs reports for the front ends. No result leaves here without its coverage, and no report that
// does not ask for it is shown two runs at once.
#pragma once

#include <deque>
#include <memory>
#include <string>
#include <vector>

#include "report/report.hpp"

namespace telltale::report {

/// One report on some inputs. Must not outlive `request.reader`.
class Execution {
 public:
  /// With `aligned`, the clocks of each run that has to be opened anew are aligned.
  Execution(const Definition& definition, const Report& report, const Request& request,
            bool aligned);

  void text(Sink& out) const;
  /// One object. Of several runs that the report does not span, `runs` has each one's.
  void json(Json& json) const;
  [[nodiscard]] std::vector<std::string> warnings() const;
  /// Empty if there is none.
  [[nodiscard]] std::string failure() const;

 private:
  struct Part {
    trace::RunId run = 0;
    std::unique_ptr<Result> result;
  };

  void json_of_runs(Json& json) const;

  const Definition& definition_;
  const trace::Reader& reader_;
  Period window_;
  std::deque<trace::Reader> run_readers_;  ///< One for each part, if the runs are kept apart here.
  std::vector<Part> parts_;
};

/// The result has its coverage, and its findings in order.
std::unique_ptr<Result> run_on(const Definition& definition, const Report& report,
                               const Request& request);

struct Gathered {
  std::vector<model::Finding> findings;  ///< The costliest first.
  std::vector<model::Unseen> unseen;
};
/// From every report that applies, with its default options. One that fails is among the unseen.
Gathered gather_findings(const Request& request);

/// The report, with the question's options.
std::unique_ptr<Report> make_for(const Definition& definition, const PageQuestion& question,
                                 std::optional<trace::ProcessId> process);

}  // namespace telltale::report
