// Traces for tests, from text. Link with telltale_test_text or telltale_test_tool.
//
//   TextTrace trace(R"(
//     process pid=42 command="vm main.js" rank=0      # Other keys become properties.
//     stream main tid=42                              # Begins a stream, or goes back to one.
//     0     heap.alloc address=0x1000 size=64K type=pair stack=make;main
//     10ms  gc.pause 5ms scope=world cause="heap full"     # A span: its start, then its length.
//     20ms  app.request 3ms open id=7
//     21ms  [worker/43] gc.arrival                    # On another stream, whose tid is 43.
//     lost 5                                          # Dropped here.
//     label 1ms 0x1000 nursery
//     declare sampled heap.alloc.stack "1 stack in 64 was kept" advice="Use --stacks 1"
//     end 1s                                          # A last event, so that the process lasts
//     until then.
//   )");
//   trace.add("{}ms gc.pause {}us", start, length);
//   const trace::Reader reader = trace.read();        // Or trace.path(), for the tool.
//
// Standard types are known, and a field that is left out is 0. Another type is defined by its first
// event, or before that by `type NAME [span|counter] [kind=K] FIELD:TYPE[:UNIT]...`, where TYPE is
// one of u8 ... f64 bool address symbol stack string bytes, or enum(a,b,...).
//
// A number may have a unit of time or size. A stack lists its frames from the innermost, by name or
// all by address, or is an id from `writer()`. `process` also takes host, boot, wall and monotonic,
// and `declare` events, from and to. `warn TEXT [incomplete]` stores a warning, and `flush` ends
// each stream's block. Without `process` or `stream` there is one of each. Without `wall` a process
// starts at its first event.
#pragma once

#include <fmt/core.h>

#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "support/files.hpp"
#include "telltale/reader.hpp"
#include "telltale/writer.hpp"

namespace telltale::test {

/// A line that makes no sense throws std::invalid_argument, which quotes it.
class TextTrace {
 public:
  /// Without a `path`, the file lasts as long as this does.
  explicit TextTrace(std::string_view text = {}, std::string path = {});

  TextTrace& add_lines(std::string_view text);
  template <class... Arguments>
  TextTrace& add(fmt::format_string<Arguments...> text, Arguments&&... arguments) {
    return add_lines(fmt::format(text, std::forward<Arguments>(arguments)...));
  }

  /// These two close the trace.
  const std::string& path();
  trace::Reader read(const trace::ReaderOptions& options = {}) {
    return trace::Reader(path(), options);
  }

  /// For what the text cannot say.
  trace::Writer& writer() { return writer_; }
  trace::Writer::Process process();
  trace::Writer::Stream stream();

 private:
  struct Line;
  struct Type {
    trace::EventType definition;
    trace::Writer::Type id;
  };

  void add_line(const Line& line);
  void add_process(const Line& line);
  void add_declaration(const Line& line);
  void add_event(const Line& line, trace::Writer::Stream on);
  void end_process();
  trace::Writer::Stream stream_named(const std::string& name, std::int64_t tid);
  const Type& define(const trace::EventType& type);
  const Type& type_of_event(const Line& line);
  trace::Value value_of(const trace::Field& field, std::string_view text);

  std::optional<TempFolder> folder_;
  std::string path_;
  trace::Writer writer_;
  std::optional<trace::Writer::Process> process_;
  std::optional<trace::Writer::Stream> stream_;
  std::map<std::pair<std::string, std::int64_t>, trace::Writer::Stream>
      streams_;                                                      ///< The process's.
  std::vector<std::pair<trace::Writer::Stream, std::string>> ends_;  ///< Not yet written.
  std::map<std::string, Type, std::less<>> types_;
};

/// Writes a whole trace, and returns `path`.
std::string write_trace(const std::string& path, std::string_view text);

}  // namespace telltale::test
