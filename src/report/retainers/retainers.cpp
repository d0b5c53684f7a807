#include "analysis/retention/retainers.hpp"

#include <fmt/format.h>

#include <queue>

#include "analysis/retention/moments.hpp"
#include "base/drawing.hpp"
#include "base/table.hpp"
#include "base/units.hpp"
#include "report/lifetimes/heap_replay.hpp"
#include "report/retainers/tables.hpp"

namespace telltale::report {
namespace {

namespace retention = analysis::retention;
using retention::Node;

struct RetainersOptions {
  std::string at;
  std::string site;
  std::string type;
  std::optional<std::uint64_t> process;
  std::uint64_t top = 10;
};

class RetainersResult final : public HeapReplay {
 public:
  RetainersResult(const Request& request, const RetainersOptions& options)
      : HeapReplay(request, options.process) {
    using At = retention::Question::At;
    if (!retention::has_graph(survey_)) {
      if (request.purpose == Purpose::page) return;
      throw trace::Error(
          "retainers need references: a host's stores and roots, or a whole snapshot of its heap");
    }
    const bool has_since = request.window.from != all_time.from;
    is_filtered_ = !options.site.empty() || !options.type.empty();
    if (has_since && is_filtered_) throw UsageError("give --from, or --site and --type, not both");
    const bool at_end =
        options.at == "end" || (options.at.empty() && request.window.to != all_time.to);
    found_.emplace(
        reader_, survey_,
        retention::Question{at_end                 ? At::end
                            : options.at == "peak" ? At::peak
                                                   : At::end_unless_emptied,
                            has_since ? std::optional(request.window.from) : std::nullopt,
                            options.site, options.type});
    largest_ = found_->largest();
    largest_.resize(std::min<std::size_t>(largest_.size(), options.top));
    if (found_->graph.is_snapshot) {
      coverage = model::Coverage(reader_)
                     .of(survey_.process)
                     .about({"heap.snapshot_object"})
                     .during({found_->graph.time + 1, found_->graph.time + 2});
    }
  }

  void text(Sink& out) const override {
    print_paragraph(out, "", headline());
    if (!found_->doubts.empty())
      print_paragraph(out, "",
                      fmt::format("This may be wrong: {}.", fmt::join(found_->doubts, "; ")));
    if (largest_.empty()) return;
    const bool has_weight = found_->since || is_filtered_;
    std::vector<Table::Column> columns{
        {"retains", Align::right}, {"objects", Align::right}, {"type"}, {"path"}, {"site"}};
    if (has_weight)
      columns.insert(columns.begin(), {found_->since ? "grew by" : "matching", Align::right});
    out.print("\n");
    Table table(columns, 2);
    for (const Node node : largest_) {
      const lifetimes::Birth birth = found_->graph.objects[node].birth();
      std::vector<std::string> cells{
          format_size(found_->retained[node]), format_count(found_->counts[node]),
          std::string(found_->names.type(birth).value_or("")), found_->path(node),
          std::string(found_->names.site(birth).value_or(""))};
      if (has_weight) cells.insert(cells.begin(), format_size(found_->weights[node]));
      table.add(cells);
    }
    table.print(out);
  }

  void json(Json& json) const override {
    json.member("process", survey_.process);
    json.member("summary", found_ ? std::optional(headline()) : std::nullopt);
    if (!found_) return;
    json.member("at", found_->is_at_peak ? "peak" : "end");
    json.member("source", found_->graph.is_snapshot ? "snapshot" : "stores");
    json.member("time_ns", found_->graph.time);
    json.member("since_ns", found_->since);
    json.member("bytes", found_->retained[0]);
    json.member("objects", found_->counts[0]);
    json.values("doubts", found_->doubts);
    json.objects("retainers", largest_, [&](Node node) { describe(json, node); });
    json.points("tree", heaviest_part_of_tree(), [&](Node node) {
      describe(json, node);
      json.member("node", node);
      json.member("parent", found_->dominators.of[node]);
      json.member("children", found_->children(node).size());
    });
  }

 private:
  [[nodiscard]] std::string headline() const {
    const retention::Graph& graph = found_->graph;
    const std::string when =
        survey_.imported() ? fmt::format("line {}", graph.time) : format_time(graph.time);
    std::string text = fmt::format("{} ({}), {} in {} could be reached.",
                                   found_->is_at_peak  ? "At the peak"
                                   : graph.is_snapshot ? "In the last snapshot"
                                                       : "At the end",
                                   when, format_size(found_->retained[0]),
                                   format_count(found_->counts[0], "object"));
    if (found_->is_at_peak)
      text += fmt::format(" At the end it was {}.", format_size(found_->bytes_at_end));
    if (found_->since)
      text += fmt::format(" That is {} more than at {}.", format_size(found_->weights[0]),
                          format_time(*found_->since));
    if (is_filtered_) text += fmt::format(" Of that, {} matches.", format_size(found_->weights[0]));
    return text;
  }

  void describe(Json& json, Node node) const {
    const retention::Object& object = found_->graph.objects[node];
    json.member("id", object.id);
    json.member("path", found_->path(node));
    json.member("type", found_->names.type(object.birth()));
    json.member("site", found_->names.site(object.birth()));
    json.member("size", object.size);
    json.member("retained", found_->retained[node]);
    json.member("objects", found_->counts[node]);
    json.member("weight", found_->weights[node]);
  }

  /// Each node comes after its parent. One long list or wide array must not take all the room.
  [[nodiscard]] std::vector<Node> heaviest_part_of_tree() const {
    constexpr std::size_t most_nodes = 600, most_children = 20, deepest = 16;
    std::vector<Node> chosen;
    std::priority_queue<std::tuple<std::uint64_t, Node, std::size_t>> waiting;
    for (waiting.emplace(0, 0, 0); !waiting.empty() && chosen.size() < most_nodes;) {
      const auto [weight, node, depth] = waiting.top();
      waiting.pop();
      const std::span<const Node> children = found_->children(node);
      for (const Node child : children.first(std::min(children.size(), most_children))) {
        chosen.push_back(child);
        if (depth + 1 < deepest) waiting.emplace(found_->weights[child], child, depth + 1);
      }
    }
    return chosen;
  }

  mutable std::optional<retention::Retention>
      found_;  ///< Its names are looked up as they are shown.
  std::vector<Node> largest_;
  bool is_filtered_ = false;
};

class RetainersReport final : public Report {
  void declare(Options& options) override {
    options.choice("--at", options_.at, {"end", "peak"},
                   "By default the end, unless under half of the peak is left then");
    options.text("--site", "NAME", options_.site, "Who retains the objects of this site");
    options.text("--type", "NAME", options_.type, "Who retains the objects of this type");
    options.count("--top", options_.top, "Retainers to show; 10 by default");
    options.count("--process", options_.process, "Which process, by its _process number");
  }
  [[nodiscard]] std::unique_ptr<Result> run(const Request& request) const override {
    if (request.purpose == Purpose::findings) return std::make_unique<NoReplay>();
    return std::make_unique<RetainersResult>(request, options_);
  }

  RetainersOptions options_;
};

Definition define_retainers() {
  return {.name = "retainers",
          .summary = "Show what keeps memory alive, with the path to it",
          .details =
              "An object retains all that would die with it. This needs the references of the\n"
              "`heap` domain, or a snapshot of the heap. --to chooses the moment, and --from\n"
              "ranks by what has grown since.",
          .examples =
              "telltale retainers run.tell\n"
              "telltale retainers --from 10s --to 60s run.tell\n"
              "telltale retainers --type string run.tell",
          .subjects = {"heap"},
          .applies =
              [](const trace::Reader& reader) {
                return has_events(reader, [](const auto& type) {
                  return type.name.starts_with("heap.store") || type.name == "heap.root_add" ||
                         type.name == "heap.root" || type.name == "heap.snapshot_end";
                });
              },
          .spans_runs = true,
          .make = make<RetainersReport>,
          .questions = {{"retainers", {}, true}},
          .tables = {retained_table(), references_table()}};
}

const Registration retainers_report(define_retainers);

}  // namespace
}  // namespace telltale::report
