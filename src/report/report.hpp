// What a report is. Each has a folder here, and one Registration in it: that gives it a command, a
// place in the viewer and in `report`, its SQL tables, and its metrics in `compare`.
//
// The front ends know no report by name. They walk `definitions()` and run each through an
// Execution, which adds what all reports share: the window, runs, findings and coverage.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "analysis/compare/compare.hpp"
#include "base/json.hpp"
#include "base/options.hpp"
#include "model/coverage.hpp"
#include "model/finding.hpp"
#include "report/table.hpp"

namespace telltale::report {

/// What will be asked of a result, so that a report can spare itself the rest.
enum class Purpose : std::uint8_t {
  text,
  json,
  page,      ///< JSON for the viewer, which has no use for a list of every event.
  findings,  ///< Only findings and unseen.
};

/// The reader outlives the result. The request does not.
struct Request {
  const trace::Reader& reader;
  Period window = all_time;
  Purpose purpose = Purpose::findings;
  std::function<void(double fraction)> progress = [](double) {};
  /// The same reader, if the report has `aligns_clocks` and the clocks are still to be aligned.
  trace::Reader* unaligned = nullptr;
};

class Result {
 public:
  virtual ~Result() = default;
  /// What follows the findings and the coverage.
  virtual void text(Sink& out) const = 0;
  /// Adds members to an open object, beside `findings`, `unseen` and those of the coverage.
  virtual void json(Json& json) const = 0;
  /// For standard error, once the text or the JSON has been written.
  [[nodiscard]] virtual std::vector<std::string> warnings() const { return {}; }

  std::vector<model::Finding> findings;
  /// Evidence that a rule lacked. What `coverage` says is not repeated here.
  std::vector<model::Unseen> unseen;
  /// What the figures rest on. By default the definition's subjects, during the window.
  std::optional<model::Coverage> coverage;
  std::string failure;  ///< If there is one, the command ends with it and status 1.

  enum class Layout : std::uint8_t {
    framed,  ///< The findings and the coverage come before `text`, and what is unseen after it.
    own,     ///< `text` gives those itself.
    data,    ///< `text` is for another program. The coverage goes to standard error.
  };
  Layout layout = Layout::framed;
};

/// A report's options.
class Report {
 public:
  virtual ~Report() = default;
  /// Every report also has --json, --from, --to and the inputs.
  virtual void declare(Options& /*options*/) {}
  /// Throws UsageError, before any input is read.
  virtual void check() const {}
  /// May be called for several runs, and again if it meets damage.
  [[nodiscard]] virtual std::unique_ptr<Result> run(const Request& request) const = 0;
};

/// JSON that the viewer's pages can ask for by name.
struct PageQuestion {
  std::string_view name;
  std::vector<std::pair<std::string_view, std::string>> options = {};  ///< Each with its value.
  /// It is asked of one process at a time, which the report takes as `--process N`.
  bool by_process = false;
  /// It is asked of a period of one stream: the window, and `--stream N`. Only `view` can answer.
  bool by_stream = false;
};

struct Definition {
  std::string_view name;
  std::string_view summary;        ///< One line, with no full stop.
  std::string_view details = {};   ///< Paragraphs, wrapped at 80 columns.
  std::string_view examples = {};  ///< One a line.
  /// The domains or types that it reads, as for `Coverage::about`. Empty for all.
  std::vector<std::string> subjects = {};
  /// Whether the trace has anything for it. If not, only its own command runs it.
  bool (*applies)(const trace::Reader& reader) = nullptr;
  /// Whether it may have findings all the same.
  bool (*may_find)(const trace::Reader& reader) = nullptr;
  /// Its command's warning if it does not apply: what is missing, and how to record it.
  std::string_view when_absent = {};
  /// It is given all runs at once, and itself keeps them apart and names their files. Otherwise it
  /// is run on each alone.
  bool spans_runs = false;
  /// It aligns `Request::unaligned` as it goes, which saves reading the messages twice.
  bool aligns_clocks = false;
  /// Its findings are those of the others, so it is not among them.
  bool gathers_findings = false;
  std::unique_ptr<Report> (*make)() = nullptr;
  std::vector<PageQuestion> questions = {};
  std::vector<TableDefinition> tables = {};
  /// Adds one run's metrics for `compare`, if it applies. Reports are asked in order of name.
  void (*measure)(const Request& request, analysis::compare::Run& metrics) = nullptr;
};

template <std::derived_from<Report> Concrete>
std::unique_ptr<Report> make() {
  return std::make_unique<Concrete>();
}

/// Define one at namespace scope. `define` is called when the registry is first walked.
struct Registration {
  explicit Registration(Definition (*function)()) noexcept;

  Definition (*define)();
  const Registration* next;
};

/// In order of name.
const std::vector<Definition>& definitions();

/// For `Definition::applies`: whether there is an event of a type that is `wanted`.
bool has_events(const trace::Reader& reader,
                const std::function<bool(const trace::EventType&)>& wanted);

}  // namespace telltale::report
