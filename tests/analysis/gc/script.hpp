// Writes a trace of one process in the gc, heap and os domains, event by event.
#pragma once

#include <gmock/gmock.h>

#include "support/tool.hpp"
#include "telltale/definition.hpp"
#include "telltale/gc.h"
#include "telltale/heap.h"
#include "telltale/os.h"
#include "telltale/writer.hpp"

namespace telltale::test {

using trace::Time;

constexpr Time ms = 1'000'000;
constexpr std::uint64_t mib = 1 << 20;

/// The rest of its period is spent in `wait`, called from `function`.
struct ThreadState {
  Time running = 0;
  Time run_queue = 0;
  Time throttled = 0;
  int wait = TELLTALE_OS_NONE;
  const char* function = nullptr;
};

inline std::vector<std::string> kinds_in(const Json& report) {
  std::vector<std::string> kinds;
  for (const Json& finding : report["findings"]) kinds.push_back(finding["kind"]);
  return kinds;
}

class Script {
 public:
  using Values = std::initializer_list<trace::Value>;

  /// The process runs from 0 to `length`.
  explicit Script(Time length, const std::string& path = {})
      : path_(path.empty() ? folder_ / "run.tell" : path), length_(length) {
    writer.emit(main, mark_, 0);
  }

  trace::Writer::Stream thread(const char* name) { return writer.add_stream(process, name); }

  void at(Time time, const telltale_type& type, Values values) { at(main, time, type, values); }
  void at(trace::Writer::Stream stream, Time time, const telltale_type& type, Values values) {
    writer.emit(stream, id_of(type), time, values);
  }
  void span(Time time, Time duration, const telltale_type& type, Values values) {
    span(main, time, duration, type, values);
  }
  void span(trace::Writer::Stream stream, Time time, Time duration, const telltale_type& type,
            Values values) {
    writer.emit_span(stream, id_of(type), time, duration, values);
  }
  void pause(Time time, Time duration) {
    span(time, duration, telltale_gc_pause_type, {TELLTALE_GC_WORLD, 0, false});
  }

  /// Innermost first.
  std::uint32_t stack(std::initializer_list<const char*> functions) {
    trace::Stack frames{false, {}};
    for (const char* function : functions) frames.frames.push_back(writer.symbol(function));
    return writer.stack(frames);
  }
  void state(trace::Writer::Stream stream, Time time, Time duration, const ThreadState& how) {
    span(stream, time, duration, telltale_os_state_type,
         {how.running, how.run_queue, how.throttled, how.wait,
          how.function != nullptr ? stack({how.function}) : 0, 0, 0, 0, 1});
  }

  /// What `telltale COMMAND --json` says of the finished trace.
  Json report(const std::string& command, std::vector<std::string> options = {}) {
    options.insert(options.begin(), {command, "--json", finish()});
    return tool_json(options);
  }

  const std::string& finish() {
    if (!std::exchange(finished_, true)) {
      writer.emit(main, mark_, length_);
      writer.close();
    }
    return path_;
  }

 private:
  trace::Writer::Type id_of(const telltale_type& type) {
    if (!ids_.contains(&type)) ids_[&type] = writer.define(trace::event_type(type));
    return ids_[&type];
  }

  TempFolder folder_;
  std::string path_;
  Time length_;
  bool finished_ = false;
  std::map<const telltale_type*, trace::Writer::Type> ids_;

 public:
  trace::Writer writer{path_};
  const trace::Writer::Process process = writer.add_process();
  const trace::Writer::Stream main = writer.add_stream(process, "main", 100);

 private:
  trace::Writer::Type mark_ = writer.define({"test.mark"});
};

}  // namespace telltale::test
