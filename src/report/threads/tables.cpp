#include "report/threads/tables.hpp"

#include <algorithm>
#include <map>

#include "analysis/threads/timelines.hpp"
#include "model/symbols/symbolizer.hpp"
#include "report/report.hpp"

namespace telltale::report {
namespace {

/// A stack as two cells: the program's own innermost function, and all as flame graphs take it.
class StackCells {
 public:
  struct Cells {
    std::optional<std::string> function;
    std::optional<std::string> stack;
  };

  explicit StackCells(const trace::Reader& reader) : symbolizer_(reader) {}

  const Cells& of(trace::ProcessId process, std::uint32_t stack) {
    const auto [entry, is_new] = known_.try_emplace({process, stack});
    const model::Frame* caller = is_new ? symbolizer_.caller(process, stack) : nullptr;
    if (caller == nullptr) return entry->second;
    std::string text;
    for (const model::Frame* frame : symbolizer_.frames(process, stack)) {
      text.insert(0, text.empty() ? frame->function : frame->function + ";");
    }
    return entry->second = {caller->function, std::move(text)};
  }

 private:
  model::Symbolizer symbolizer_;
  std::map<std::pair<trace::ProcessId, std::uint32_t>, Cells> known_;
};

/// The one with the program's own events, if there is such, so that rows join with its spans.
trace::StreamId stream_to_join(const trace::Reader& reader, const model::Thread& thread) {
  return *std::ranges::min_element(thread.streams, {}, [&](trace::StreamId stream) {
    return reader.streams()[stream].observed;
  });
}

void fill_thread_states(const Request& request, Rows& rows) {
  using analysis::threads::State;
  const trace::Reader& reader = request.reader;
  const model::Threads threads(reader);
  const analysis::threads::Timelines timelines(reader, threads, request.window);
  StackCells stacks(reader);
  for (model::ThreadId id = 0; id < threads.all().size(); ++id) {
    const model::Thread& thread = threads[id];
    const trace::StreamId stream = stream_to_join(reader, thread);
    for (const analysis::threads::Slice& slice : timelines.of(id).slices) {
      const auto add = [&](Time time, const analysis::threads::Wait& state) {
        if (time == 0) return;
        const StackCells::Cells& place = stacks.of(thread.process, state.stack);
        rows.add({slice.period.from, slice.period.length(), thread.process, stream, thread.tid,
                  thread.name, name_of(state.state), time, place.function, place.stack,
                  reader.symbol(thread.process, state.call),
                  reader.symbol(thread.process, state.file),
                  state.holder != 0 ? Cell(state.holder) : Cell(std::nullopt)});
      };
      add(slice.running, {.state = State::running});
      add(slice.run_queue, {.state = State::run_queue});
      add(slice.throttled, {.state = State::throttled});
      add(slice.blocked(), timelines.wait(slice));
    }
  }
}

void fill_samples(const Request& request, Rows& rows) {
  const trace::Reader& reader = request.reader;
  const model::Threads threads(reader);
  const analysis::threads::Timelines timelines(reader, threads, request.window);
  StackCells stacks(reader);
  for (model::ThreadId id = 0; id < threads.all().size(); ++id) {
    const model::Thread& thread = threads[id];
    const trace::StreamId stream = stream_to_join(reader, thread);
    const auto add = [&](const char* kind, const std::vector<analysis::threads::Sample>& samples) {
      for (const analysis::threads::Sample& sample : samples) {
        const StackCells::Cells& place = stacks.of(thread.process, sample.stack);
        rows.add({sample.time, thread.process, stream, thread.tid, thread.name, kind, sample.weight,
                  place.function, place.stack});
      }
    };
    add("running", timelines.of(id).samples);
    add("page_fault", timelines.of(id).faults);
  }
}

}  // namespace

TableDefinition thread_states_table() {
  return {"thread_states",
          "One row for each state that a watched thread was in during a period",
          {{"_time", ColumnType::i64},
           {"_duration", ColumnType::i64},
           {"_process", ColumnType::i64},
           {"_stream", ColumnType::i64},
           {"thread", ColumnType::i64},
           {"name", ColumnType::text},
           {"state", ColumnType::text},
           {"spent", ColumnType::i64},
           {"function", ColumnType::text},
           {"stack", ColumnType::text},
           {"call", ColumnType::text},
           {"file", ColumnType::text},
           {"holder", ColumnType::i64}},
          fill_thread_states};
}

TableDefinition samples_table() {
  return {"samples",
          "One row for each sampled stack of a running thread or of a page fault",
          {{"_time", ColumnType::i64},
           {"_process", ColumnType::i64},
           {"_stream", ColumnType::i64},
           {"thread", ColumnType::i64},
           {"name", ColumnType::text},
           {"kind", ColumnType::text},
           {"weight", ColumnType::i64},
           {"function", ColumnType::text},
           {"stack", ColumnType::text}},
          fill_samples};
}

}  // namespace telltale::report
