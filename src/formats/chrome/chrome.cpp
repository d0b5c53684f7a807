// Chrome's trace-event JSON, which Node, clang, PyTorch and many others write.
#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <map>
#include <optional>

#include "formats/chrome/spans.hpp"
#include "formats/chrome/splitter.hpp"
#include "formats/common/import.hpp"
#include "formats/common/input/lines.hpp"

namespace telltale::import::chrome {
namespace {

/// A process must be named before its first event, and most files name theirs last. Searching for
/// just those events is many times quicker than splitting the file twice.
std::map<Id, std::string> find_process_names(const File& file) {
  constexpr std::string_view wanted = "\"process_name\"";
  constexpr std::size_t reach = 1024;  // How far such an event may extend either side of that.
  std::map<Id, std::string> names;
  EventParser parser;
  const auto read_around = [&](std::string_view window, std::size_t place) {
    const std::size_t least = place - std::min(place, reach);
    for (int tries = 0; tries < 4 && place > least; ++tries) {
      const std::size_t found = window.substr(least, place - least).rfind('{');
      if (found == std::string_view::npos) return;
      place = least + found;
      const std::string_view rest = window.substr(place, 2 * reach);
      const Event* const event = parser.parse(rest.substr(0, ValueEnd().find(rest)));
      if (event == nullptr || event->phase != 'M' || event->name != "process_name") continue;
      names[event->process] = parser.text_argument("name");
      return;
    }
  };
  Source source(file);
  for (std::string_view window; !(window = source.peek(head_size)).empty();) {
    const char* const end = window.data() + window.size();
    for (const char* at = window.data();
         (at = static_cast<const char*>(memmem(at, end - at, wanted.data(), wanted.size())));
         ++at) {
      read_around(window, at - window.data());
    }
    source.consume(window.size() - (window.size() < head_size ? 0 : 2 * reach));
  }
  return names;
}

std::string text_of(const Id& id) { return id.name.empty() ? std::to_string(id.number) : id.name; }

class JsonImport {
 public:
  JsonImport(const File& file, trace::Writer& writer)
      : file_(file),
        splitter_(file),
        out_{writer},
        names_(find_process_names(file)),
        spans_(writer) {
    using enum trace::FieldType;
    instant_type_ = writer.define({"chrome.instant",
                                   {{"name", symbol},
                                    {"category", symbol},
                                    {"phase", string},
                                    {"id", string},
                                    {"args", string}}});
    counter_type_ = writer.define(
        {"chrome.counter", {{"name", symbol}, {"value", f64}}, trace::Shape::counter});
    flow_type_ = writer.define({"chrome.flow",
                                {{"name", symbol},
                                 {"category", symbol},
                                 {"id", string},
                                 {"arrives", boolean},
                                 {"leaves", boolean},
                                 {"binds_next", boolean}}});
  }

  void read() {
    while (const std::optional<std::string_view> text = splitter_.next()) {
      const Event* const event = parser_.parse(*text);
      // A writer may end its array with an empty object, to be rid of the last comma.
      if (event != nullptr && text->find('"') == std::string_view::npos) continue;
      if (event == nullptr) {
        unread_.add([&] { return splitter_.where() + ": skipped an event that is not JSON"; });
      } else if (event->phase == 'M') {
        take_metadata(*event);
      } else if (!event->time || event->phase == 0) {
        unread_.add([&] { return splitter_.where() + ": skipped an event with no ts or ph"; });
      } else {
        take(*event);
      }
    }
    finish();
  }

 private:
  struct Process {
    trace::Writer::Process id{};
    std::map<Id, trace::Writer::Stream> threads = {};
    std::optional<trace::Writer::Stream> async = {};
  };

  /// Times stay as the file has them, unless they count from 1970.
  trace::Time time_of(const Event& event) {
    constexpr trace::Time year_2000 = 946'684'800'000'000'000;
    if (!origin_) origin_ = *event.time > year_2000 ? *event.time : 0;
    const trace::Time time = *event.time - *origin_;
    end_ = std::max(end_, time + std::max<trace::Time>(event.duration.value_or(0), 0));
    return time;
  }

  Process& process_of(const Event& event) {
    const auto [entry, is_new] = processes_.try_emplace(event.process);
    if (!is_new) return entry->second;
    const auto named = names_.find(event.process);
    return entry->second = {out_.writer.add_process(
               {.command = named != names_.end() ? named->second : event.process.name,
                .pid = event.process.number,
                .wall_start = origin_.value_or(0)})};
  }

  trace::Writer::Stream stream_of(const Event& event) {
    Process& process = process_of(event);
    const auto [entry, is_new] = process.threads.try_emplace(event.thread);
    if (is_new) {
      entry->second = out_.writer.add_stream(process.id, "thread " + text_of(event.thread),
                                             event.thread.number);
    }
    return entry->second;
  }

  /// Such spans overlap freely, so they would spoil the nesting of a thread's own.
  trace::Writer::Stream async_stream_of(const Event& event) {
    Process& process = process_of(event);
    if (!process.async) process.async = out_.writer.add_stream(process.id, "async");
    return *process.async;
  }

  // Metadata often has no true time, so it waits until the events have given the origin.
  void take_metadata(const Event& event) {
    if (event.name == "thread_name") {
      thread_names_[{event.process, event.thread}] = parser_.text_argument("name");
    } else if (event.name != "process_name" && !event.name.starts_with("thread_")) {
      properties_[{event.process, "chrome." + std::string(event.name)}] = clipped(event.arguments);
    }
  }

  void take(const Event& event) {
    const trace::Time time = time_of(event);
    const std::uint32_t name = out_.symbol(event.name);
    const std::uint32_t category = out_.symbol(event.category);
    const auto flow = [&](bool arrives, bool leaves, bool binds_next) {
      out_.on(stream_of(event))
          .instant(flow_type_, time, {name, category, event.id, arrives, leaves, binds_next});
    };
    switch (event.phase) {
      case 'X':
        if (is_clang_total(event)) return take_total(event, time, name);
        spans_.emit({stream_of(event), name, category, event.arguments}, time,
                    time + event.duration.value_or(0), !event.duration || *event.duration < 0);
        break;
      case 'B':
      case 'E':
        spans_.add_edge(time, event.phase == 'B',
                        {stream_of(event), name, category, event.arguments});
        break;
      case 'b':
      case 'S':
      case 'e':
      case 'F':
        return spans_.add_edge(time, event.phase == 'b' || event.phase == 'S',
                               {async_stream_of(event), name, category, event.arguments, event.id,
                                true, event.id_is_global});
      case 'C':
        return take_counter(event, time);
      case 's':
      case 't':
      case 'f':
        return flow(event.phase != 's', event.phase != 'f',
                    event.phase == 'f' && !event.binds_enclosing);
      default:
        out_.on(stream_of(event))
            .instant(
                instant_type_, time,
                {name, category, std::string_view(&event.phase, 1), event.id, event.arguments});
    }
    if (event.flows_in || event.flows_out) flow(event.flows_in, event.flows_out, false);
    marks_incrementally_ = marks_incrementally_ || event.name == "V8.GCIncrementalMarking";
  }

  /// clang sums up each name in a span at time 0 on a thread that it makes up.
  static bool is_clang_total(const Event& event) {
    return event.time == 0 && event.name.starts_with("Total ") &&
           event.arguments.find("\"avg ms\":") != std::string::npos;
  }

  void take_total(const Event& event, trace::Time time, std::uint32_t name) {
    using enum trace::FieldType;
    const auto type = out_.writer.define(
        {"chrome.total", {{"name", symbol}, {"total", i64, "ns"}, {"args", string}}});
    out_.on(async_stream_of(event))
        .instant(type, time, {name, event.duration.value_or(0), event.arguments});
  }

  void take_counter(const Event& event, trace::Time time) {
    const auto numbers = parser_.numeric_arguments();
    if (numbers.empty()) {
      unread_.add([&] { return splitter_.where() + ": skipped a counter with no number"; });
    }
    const bool has_id = !event.id.empty() && event.id != "0x0" && event.id != "0";
    for (const auto& [key, value] : numbers) {
      const std::string name = has_id ? fmt::format("{}[{}].{}", event.name, event.id, key)
                                      : fmt::format("{}.{}", event.name, key);
      out_.on(stream_of(event)).instant(counter_type_, time, {out_.symbol(name), value});
    }
  }

  void apply_metadata() {
    Event subject;
    for (const auto& [ids, name] : thread_names_) {
      std::tie(subject.process, subject.thread) = ids;
      if (processes_.contains(subject.process)) out_.writer.rename(stream_of(subject), name);
    }
    for (const auto& [key, value] : properties_) {
      const auto process = processes_.find(key.first);
      if (process == processes_.end()) continue;
      out_.writer.set_property(process->second.id, key.second, value);
    }
  }

  void finish() {
    const std::string fault =
        splitter_.fault().empty() ? "" : splitter_.where() + ": " + std::string(splitter_.fault());
    if (processes_.empty()) {
      throw trace::Error(unread_.count != 0 ? unread_.first + ", and none can be read"
                         : fault.empty()    ? file_.name + ": it has no trace events"
                                            : fault);
    }
    apply_metadata();
    Warnings warnings(out_.writer, processes_.begin()->second.id);
    spans_.finish(end_, file_.name, warnings);
    warnings.skipped(unread_);
    if (!fault.empty()) warnings.missing(fault);
    for (const std::string& key : splitter_.unread_keys()) {
      warnings.missing(fmt::format("{}: the events under {} are not read", file_.name, key));
    }
    warnings.finish(splitter_.source());
    if (!marks_incrementally_) return;
    warnings.declare({trace::Lack::lower_bound, "gc.pause",
                      "Steps of incremental marking are not counted as pauses",
                      "They are the spans named V8.GCIncrementalMarking"});
  }

  const File& file_;
  Splitter splitter_;
  EventParser parser_;
  Output out_;
  std::map<Id, std::string> names_;
  Spans spans_;
  trace::Writer::Type instant_type_{};
  trace::Writer::Type counter_type_{};
  trace::Writer::Type flow_type_{};
  std::map<Id, Process> processes_;
  std::map<std::pair<Id, Id>, std::string> thread_names_;
  std::map<std::pair<Id, std::string>, std::string> properties_;
  std::optional<trace::Time> origin_;
  trace::Time end_ = -max_time;
  bool marks_incrementally_ = false;
  Tally unread_;
};

bool is_json_trace(const File& /*file*/, std::string_view head) {
  head = without_mark(head);
  const auto take_first = [&] {
    head.remove_prefix(std::min(head.find_first_not_of(" \t\r\n"), head.size()));
    const std::string_view first = head.substr(0, 1);
    head.remove_prefix(first.size());
    return first;
  };
  const std::string_view first = take_first();
  if (first == "{") return head.find("\"traceEvents\"") != head.npos;
  return first == "[" && take_first() == "{" && head.find("\"ph\"") != head.npos;
}

}  // namespace

extern const Format json_format{"chrome-json", "Chrome's trace-event JSON", is_json_trace,
                                [](const File& file, const Options&, trace::Writer& writer) {
                                  JsonImport(file, writer).read();
                                }};

}  // namespace telltale::import::chrome
