#include "report/heap/output.hpp"

#include <algorithm>
#include <cmath>
#include <set>
#include <sstream>

#include "base/drawing.hpp"
#include "base/json.hpp"
#include "base/table.hpp"
#include "base/units.hpp"
#include "model/runs.hpp"

namespace telltale::report {
namespace {

namespace heap = analysis::heap;
using Moment = heap::Amount heap::Usage::*;

std::uint64_t objects_in(const heap::Amount& amount) {
  return static_cast<std::uint64_t>(std::llround(std::max(0.0, amount.objects)));
}

std::vector<const heap::Group*> ranked(const std::vector<heap::Group>& groups, Moment moment,
                                       std::size_t top) {
  std::vector<const heap::Group*> order;
  for (const heap::Group& group : groups) {
    if ((group.usage.*moment).bytes != 0) order.push_back(&group);
  }
  std::stable_sort(order.begin(), order.end(), [&](const heap::Group* a, const heap::Group* b) {
    return (a->usage.*moment).bytes > (b->usage.*moment).bytes;
  });
  order.resize(std::min(top, order.size()));
  return order;
}

/// Those that are in any of the three rankings, in their own order.
std::set<const heap::Group*> notable(const std::vector<heap::Group>& groups, std::size_t top) {
  std::set<const heap::Group*> chosen;
  for (const Moment moment :
       {&heap::Usage::at_peak, &heap::Usage::at_end, &heap::Usage::allocated}) {
    for (const heap::Group* group : ranked(groups, moment, top)) chosen.insert(group);
  }
  return chosen;
}

std::string amount_text(const heap::Amount& amount) {
  return format_size(amount.bytes) + " in " + format_count(objects_in(amount), "object");
}

void print_heap_totals(Sink& out, const heap::Profile& profile) {
  std::vector<std::uint64_t> heights;
  heights.reserve(profile.timeline.size());
  for (const heap::Slice& slice : profile.timeline) heights.push_back(slice.highest);
  Table table(std::vector<Table::Column>(2));
  table.add({"Allocated", amount_text(profile.total.allocated)});
  table.add(
      {"Peak", amount_text(profile.total.at_peak) + ", at " + format_time(profile.peak_time)});
  table.add({"At the end", amount_text(profile.total.at_end)});
  table.add({"Live bytes",
             draw_sparkline(heights, 60) + " over " + format_duration(profile.bounds.length())});
  if (profile.unknown_frees != 0) {
    table.add({"Unknown frees", format_count(profile.unknown_frees) +
                                    ", of blocks whose allocation is not in the trace"});
  }
  table.print(out);
  if (profile.missing_events) {
    print_paragraph(out, "! ",
                    "Events are missing, so objects may be absent or may seem never to be freed.");
  }
}

std::string callers_text(const HeapContents& report, trace::ProcessId process,
                         const heap::Group& site) {
  constexpr std::size_t shown = 2;
  const model::Frame* own = report.symbolizer.site(process, site.stack);
  const std::vector<const model::Frame*> frames = report.symbolizer.frames(process, site.stack);
  auto frame = std::find(frames.begin(), frames.end(), own);
  if (frame != frames.end() && own->text() == site.name) ++frame;
  std::string text;
  for (std::size_t count = 0; frame != frames.end() && count < shown; ++frame) {
    const bool recursive = frame != frames.begin() && frame[-1]->function == (*frame)->function;
    if ((*frame)->is_library || recursive) continue;
    text += (count++ == 0 ? "  from " : " from ") + (*frame)->function;
  }
  return text;
}

void print_ranking(Sink& out, const HeapContents& report, trace::ProcessId process,
                   const std::string& heading, const std::vector<heap::Group>& sites, Moment moment,
                   const char* noun = "object") {
  const std::vector<const heap::Group*> order = ranked(sites, moment, report.top);
  if (order.empty()) return;
  print_heading(out, heading);
  Table table({{"", Align::right}, {"", Align::right}, {}}, 2);
  for (const heap::Group* site : order) {
    const heap::Amount& amount = site->usage.*moment;
    table.add({format_size(amount.bytes), format_count(objects_in(amount), noun), site->name});
    std::string callers = callers_text(report, process, *site);
    if (!callers.empty()) table.add({"", "", std::move(callers)});
  }
  table.print(out);
}

std::span<const heap::GrowingSite> fastest(const HeapContents& report, const ProcessHeap& one) {
  return std::span(one.growing).first(std::min(report.top, one.growing.size()));
}

void print_growth(Sink& out, const HeapContents& report, const ProcessHeap& one) {
  if (fastest(report, one).empty()) return;
  print_heading(out, "Sites that grew in the steady state");
  Table table({{"", Align::right}, {"", Align::right}, {}}, 2);
  for (const heap::GrowingSite& site : fastest(report, one)) {
    table.add({format_size(site.growth.rate()) + " a second", "to " + format_size(site.highest),
               site.name});
    std::string callers = callers_text(report, one.objects.process, {site.name, {}, site.stack});
    if (!callers.empty()) table.add({"", "", std::move(callers)});
  }
  table.print(out);
}

void print_sites(Sink& out, const HeapContents& report, const heap::Profile& profile) {
  const std::vector<heap::Group> sites = heap::by_site(report.reader, profile, report.symbolizer);
  print_ranking(out, report, profile.process, "Sites that held most at the peak", sites,
                &heap::Usage::at_peak);
  print_ranking(out, report, profile.process, "Sites that held most at the end", sites,
                &heap::Usage::at_end);
  print_ranking(out, report, profile.process, "Sites that allocated most", sites,
                &heap::Usage::allocated);
  if (profile.stack_interval != 0) {
    out.print(
        "\nSites are estimates from a stack every {} or so; `record --stacks all` is exact.\n",
        format_size(profile.stack_interval));
  }
}

void print_mappings(Sink& out, const HeapContents& report, const heap::Profile& mapped) {
  print_ranking(out, report, mapped.process,
                fmt::format("Mapped outside the allocator: {} at the most, not all of it resident",
                            format_size(mapped.total.at_peak.bytes)),
                heap::by_site(report.reader, mapped, report.symbolizer), &heap::Usage::at_peak,
                "mapping");
}

void print_processes(Sink& out, const HeapContents& report) {
  const bool many_runs = report.reader.runs().size() > 1;
  out.print("The heap with the highest peak, of {}, is described below; --pid chooses another.\n",
            report.heaps.size());
  Table table(
      {{"pid", Align::right}, {"peak", Align::right}, {many_runs ? "run: command" : "command"}}, 2);
  for (const ProcessHeap& one : report.heaps.first(std::min(report.top, report.heaps.size()))) {
    const trace::Process& process = report.reader.processes()[one.objects.process];
    table.add({std::to_string(process.pid), format_size(one.objects.total.at_peak.bytes),
               (many_runs ? model::run_name(report.reader, process.run) + ": " : "") +
                   process.command.substr(0, 70)});
  }
  table.print(out);
  out.print("\n");
}

void print_types(Sink& out, const HeapContents& report, const heap::Profile& profile) {
  const std::vector<heap::Group> types = heap::by_type(report.reader, profile);
  if (types.empty() || report.top == 0) return;
  print_heading(out, "Types");
  Table table({{},
               {"at the peak", Align::right},
               {"at the end", Align::right},
               {"allocated", Align::right},
               {"objects", Align::right}},
              2);
  for (const heap::Group* type : notable(types, report.top)) {
    const heap::Usage& usage = type->usage;
    table.add({type->name, format_size(usage.at_peak.bytes), format_size(usage.at_end.bytes),
               format_size(usage.allocated.bytes), format_count(objects_in(usage.allocated))});
  }
  table.print(out);
}

void usage_json(Json& json, const heap::Usage& usage) {
  const auto amount = [&](const char* name, const heap::Amount& content) {
    json.object(name, [&] {
      json.member("bytes", content.bytes);
      json.member("objects", objects_in(content));
    });
  };
  amount("allocated", usage.allocated);
  amount("at_peak", usage.at_peak);
  amount("at_end", usage.at_end);
}

void stack_json(Json& json, const HeapContents& report, trace::ProcessId process,
                std::uint32_t stack) {
  if (stack == 0) return;
  json.array("stack", [&] {
    for (const auto* frame : report.symbolizer.frames(process, stack)) json.value(frame->text());
  });
}

void groups_json(Json& json, const HeapContents& report, trace::ProcessId process, const char* name,
                 const std::vector<heap::Group>& groups) {
  json.objects(name, notable(groups, report.top), [&](const heap::Group* group) {
    json.member("name", group->name);
    usage_json(json, group->usage);
    stack_json(json, report, process, group->stack);
  });
}

void process_json(Json& json, const HeapContents& report, const ProcessHeap& one) {
  const heap::Profile& profile = one.objects;
  const trace::Process& process = report.reader.processes()[profile.process];
  json.member("run", process.run);
  json.member("file", process.file);
  json.member("process", profile.process);
  json.member("pid", process.pid);
  json.member("command", process.command);
  usage_json(json, profile.total);
  json.member("peak_time_ns", profile.peak_time);
  json.member("frees", profile.frees);
  json.member("unknown_frees", profile.unknown_frees);
  json.member("lost_events", profile.missing_events);
  json.member("stack_interval_bytes", profile.stack_interval);
  groups_json(json, report, profile.process, "sites",
              heap::by_site(report.reader, profile, report.symbolizer));
  groups_json(json, report, profile.process, "types", heap::by_type(report.reader, profile));
  json.objects("growing", fastest(report, one), [&](const heap::GrowingSite& site) {
    json.member("name", site.name);
    json.member("bytes_per_second", site.growth.rate());
    json.member("from_bytes", site.growth.from.bytes);
    json.member("to_bytes", site.growth.to.bytes);
    json.member("highest_bytes", site.highest);
    stack_json(json, report, profile.process, site.stack);
  });
  if (one.mapped) {
    json.object("mapped", [&] {
      usage_json(json, one.mapped->total);
      groups_json(json, report, profile.process, "sites",
                  heap::by_site(report.reader, *one.mapped, report.symbolizer));
    });
  }
  json.points("timeline", profile.timeline, [&](const heap::Slice& slice) {
    json.member("time_ns", slice.time);
    json.member("live_bytes", slice.live);
    json.member("highest_bytes", slice.highest);
  });
}

}  // namespace

void print_heap_text(Sink& out, const HeapContents& report) {
  if (report.heaps.empty()) return;
  if (report.heaps.size() > 1 || report.reader.runs().size() > 1) print_processes(out, report);
  const ProcessHeap& first = report.heaps.front();
  print_heap_totals(out, first.objects);
  if (report.reader.totals().refused != 0) {
    print_paragraph(
        out, "! ", "The catalogue was full, so some stacks are missing; raise TELLTALE_CATALOGUE.");
  }
  print_growth(out, report, first);
  print_types(out, report, first.objects);
  print_sites(out, report, first.objects);
  if (first.mapped) print_mappings(out, report, *first.mapped);
}

void add_heap(Json& json, const HeapContents& report) {
  json.objects("processes", report.heaps,
               [&](const ProcessHeap& one) { process_json(json, report, one); });
}

void add_stacks(Json& json, const std::map<std::string, std::uint64_t>& stacks, bool split) {
  std::vector<std::pair<std::string_view, std::uint64_t>> order(stacks.begin(), stacks.end());
  std::stable_sort(order.begin(), order.end(),
                   [](const auto& a, const auto& b) { return a.second > b.second; });
  json.objects("stacks", order, [&](const auto& stack) {
    json.member("weight", stack.second);
    if (!split) return json.member("stack", stack.first);
    json.array("frames", [&] {
      std::istringstream frames{std::string(stack.first)};
      for (std::string frame; std::getline(frames, frame, ';');) json.value(frame);
    });
  });
  std::uint64_t total = 0;
  for (const auto& stack : order) total += stack.second;
  json.member("total", total);
}

}  // namespace telltale::report
