#include "formats/go/scheduler.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <vector>

namespace telltale::import::go {
namespace {

/// The runtime's profiler has one rate.
constexpr std::uint64_t sample_period = 10 * one_millisecond;

trace::EventType span_type(const char* name, const char* description,
                           std::vector<trace::Field> fields) {
  fields.push_back({"stack", trace::FieldType::stack});
  return {name, std::move(fields), trace::Shape::span, {}, description};
}

bool mentions(std::string_view name, std::initializer_list<std::string_view> parts) {
  return std::ranges::any_of(parts, [&](auto part) { return name.find(part) != name.npos; });
}

/// Go gives one reason to mutexes and wait groups, so the function tells them apart.
telltale_os_wait wait_of_block(const Event& event) {
  if (event.text == "network") return TELLTALE_OS_IO;
  if (event.text == "sleep") return TELLTALE_OS_SLEEP;
  return event.text == "sync" && mentions(event.innermost, {"Mutex"}) ? TELLTALE_OS_LOCK
                                                                      : TELLTALE_OS_CONDITION;
}

telltale_os_wait wait_of_call(const Event& event) {
  return mentions(event.innermost,
                  {"read", "Read", "write", "Write", "sync", "send", "recv", "open"})
             ? TELLTALE_OS_IO
             : TELLTALE_OS_KERNEL;
}

}  // namespace

Scheduler::Scheduler(GcOutput& gc) : gc_(gc), out_{gc.output.writer} {
  using enum trace::FieldType;
  trace::Writer& writer = out_.writer;
  region_type_ =
      writer.define(span_type("go.region", "trace.StartRegion", {{"name", symbol}, {"task"}}));
  task_type_ = writer.define(
      span_type("go.task", "trace.NewTask", {{"name", symbol}, {"task"}, {"parent"}}));
  stop_type_ = writer.define(span_type("go.stop", "The world was stopped, but not by the collector",
                                       {{"reason", symbol}}));
  sweep_type_ = writer.define(span_type("go.sweep", "Sweeping before an allocation", {}));
}

Scheduler::Goroutine& Scheduler::goroutine(std::uint64_t id) {
  const auto [entry, is_new] = goroutines_.try_emplace(id);
  if (is_new) entry->second = {id, out_.writer.add_stream(gc_.process, fmt::format("G{}", id))};
  return entry->second;
}

void Scheduler::name(Goroutine& named, std::string_view function) const {
  if (function.empty() || std::exchange(named.named, true)) return;
  out_.writer.rename(named.stream, fmt::format("G{} {}", named.id, clipped(function)));
}

void Scheduler::change(Goroutine& changed, std::optional<State> next) {
  const std::optional<State> was = std::exchange(changed.state, next);
  if (!was || was->since >= now_) return;
  const auto length = static_cast<std::uint64_t>(now_ - was->since);
  domains::os::State state;
  if (was->status == Status::running) {
    state.running = length;
    state.switches = 1;
  } else if (was->status == Status::runnable) {
    state.run_queue = length;
  } else {
    state.wait = was->wait;
    state.stack = static_cast<std::uint32_t>(was->stack);
    state.call = static_cast<std::uint32_t>(was->reason);
  }
  out_.on(changed.stream).span(was->since, now_, state);
}

void Scheduler::run(Goroutine& runner, std::uint64_t thread) {
  change(runner, State{Status::running, now_});
  runner.thread = thread;
  threads_[thread].goroutine = runner.id;
}

void Scheduler::destroy(Goroutine& ended, bool open) {
  change(ended, std::nullopt);
  for (const Ranges::Span& span : ended.ranges.end_all()) {
    // A goroutine's end ends its regions.
    emit(span, open || span.key.first != Range::region);
  }
}

Scheduler::Stream Scheduler::take(const Event& event) {
  now_ = event.time;
  Thread& thread = threads_[event.thread];
  const bool switches =
      event.record == Record::switch_to || event.record == Record::switch_and_destroy;
  if (!switches) take_any(event);
  const auto own = goroutines_.find(thread.goroutine);
  std::optional<Stream> stream;
  if (own != goroutines_.end()) {
    stream = own->second.stream;
    take_range(event, own->second);
    take_own(event, own->second);
  }
  if (switches) run(goroutine(event.arguments[0]), event.thread);
  if (!stream && !thread.stream) {
    const auto id = static_cast<std::int64_t>(event.thread);
    thread.stream = id < 0 ? gc_.output.stream
                           : out_.writer.add_stream(gc_.process, fmt::format("M{}", id), id);
  }
  if (!stream) stream = thread.stream;
  if (event.record == Record::sweep_begin) sweeps_.begin(event.thread, now_, event.arguments[0]);
  if (const auto sweep =
          event.record == Record::sweep_end ? sweeps_.end(event.thread) : std::nullopt) {
    out_.on(*stream).span(sweep_type_, sweep->start, now_, {sweep->detail});
  }
  return *stream;
}

/// What needs no goroutine on the thread.
void Scheduler::take_any(const Event& event) {
  const std::uint64_t first = event.arguments[0];
  switch (event.record) {
    case Record::create:
    case Record::create_blocked:
      name(goroutine(first), event.outermost);
      if (goroutine(first).thread) return;
      return change(
          goroutine(first),
          State{event.record == Record::create ? Status::runnable : Status::blocked, now_});
    case Record::create_in_call:
      run(goroutine(first), event.thread);
      return change(goroutine(first), State{Status::in_call, now_});
    case Record::start:
      return run(goroutine(first), event.thread);
    case Record::unblock:
      if (const auto found = goroutines_.find(first);
          found != goroutines_.end() && found->second.state &&
          found->second.state->status == Status::blocked) {
        change(found->second, State{Status::runnable, now_});
      }
      return;
    case Record::status:
    case Record::status_with_stack:
      return take_status(event);
    case Record::assist_active:
      if (Goroutine& assistant = goroutine(first); !assistant.ranges.find({Range::assist, 0})) {
        assistant.ranges.begin({Range::assist, 0}, began_, {0, 0, 0, assistant.stream, false});
      }
      return;
    case Record::gc_active:
    case Record::gc_begin:
      if (collecting_since_) return;
      saw_collection_begin_ = event.record == Record::gc_begin;
      collecting_since_ = saw_collection_begin_ ? now_ : began_;
      heap_peak_ = heap_;
      return;
    case Record::gc_end:
      return end_collection(false);
    case Record::heap_alloc:
      heap_peak_ = std::max(heap_peak_, heap_ = first);
      return gc_.heap(now_, heap_);
    default:
      return;
  }
}

// Each generation states every goroutine's status again, some only at its end. Just the first
// tells anything, and it has held since the trace began.
void Scheduler::take_status(const Event& event) {
  const auto [id, thread, status, stack] = event.arguments;
  const bool is_known = goroutines_.contains(id);
  Goroutine& stated = goroutine(id);
  name(stated, event.outermost);
  if (is_known && (stated.thread || stated.state)) return;
  const auto state = static_cast<Status>(std::min<std::uint64_t>(status, 4));
  if (state == Status::running) run(stated, event.thread);
  if (state == Status::in_call) run(stated, thread);
  if (status != 0) stated.state = State{state, began_, stack};
}

void Scheduler::take_own(const Event& event, Goroutine& own) {
  const auto leave = [&](const State& next) {
    threads_[event.thread].goroutine = 0;
    if (own.thread != event.thread) return;
    own.thread.reset();
    change(own, next);
  };
  const auto [first, second, third, fourth] = event.arguments;
  switch (event.record) {
    case Record::stop:
      name(own, event.outermost);
      return leave({Status::runnable, now_});
    case Record::block:
      name(own, event.outermost);
      return leave({Status::blocked, now_, second, wait_of_block(event), first});
    case Record::switch_to:
      return leave({Status::blocked, now_});
    case Record::call_begin:
      return change(own, State{Status::in_call, now_, second, wait_of_call(event),
                               out_.symbol(event.innermost)});
    case Record::call_end:
      return change(own, State{Status::running, now_});
    case Record::call_end_blocked:
      return leave({Status::runnable, now_});
    case Record::destroy:
    case Record::destroy_in_call:
    case Record::switch_and_destroy:
      destroy(own, false);
      goroutines_.erase(std::exchange(threads_[event.thread].goroutine, 0));
      return;
    default:
      return;
  }
}

void Scheduler::take_range(const Event& event, Goroutine& own) {
  const auto [first, second, third, fourth] = event.arguments;
  switch (event.record) {
    case Record::stop_world:
      return own.ranges.begin({event.text.starts_with("GC ") ? Range::pause : Range::stop, 0}, now_,
                              {first, second, 0, own.stream});
    case Record::start_world:
      end_range(own, Range::pause);
      return end_range(own, Range::stop);
    case Record::assist_begin:
      return own.ranges.begin({Range::assist, 0}, now_, {0, first, 0, own.stream});
    case Record::assist_end:
      return end_range(own, Range::assist);
    case Record::region_begin:
      return own.ranges.begin({Range::region, second}, now_, {second, third, first, own.stream});
    case Record::region_end:
      if (own.ranges.find({Range::region, second})) return end_range(own, Range::region, second);
      return emit({{Range::region, second}, began_, {second, third, first, own.stream}}, true);
    case Record::task_begin:
      return tasks_.begin(first, now_, {third, fourth, second, own.stream});
    case Record::task_end:
      if (const auto task = tasks_.end(first)) {
        const Begun& begun = task->detail;
        out_.on(begun.stream)
            .span(task_type_, task->start, now_, {begun.name, first, begun.task, begun.stack});
      }
      return;
    default:
      return;
  }
}

void Scheduler::end_range(Goroutine& own, Range range, std::uint64_t name) {
  if (const auto span = own.ranges.end({range, name})) emit(*span, !span->detail.whole);
}

void Scheduler::emit(const Ranges::Span& span, bool open) {
  const Begun& begun = span.detail;
  const Output& out = out_.on(begun.stream);
  switch (span.key.first) {
    case Range::region:
      return out.span(region_type_, span.start, now_, {begun.name, begun.task, begun.stack}, open);
    case Range::stop:
      return out.span(stop_type_, span.start, now_, {begun.name, begun.stack}, open);
    case Range::assist:
      out.span(span.start, now_,
               domains::gc::Pause{TELLTALE_GC_THREAD, out.symbol("GC mark assist")}, open);
      break;
    case Range::pause:
      out.span(span.start, now_,
               domains::gc::Pause{TELLTALE_GC_WORLD, static_cast<std::uint32_t>(begun.name)}, open);
      break;
  }
  if (begun.stack != 0) {
    out.instant(span.start, domains::gc::Caller{static_cast<std::uint32_t>(begun.stack)});
  }
}

// Mark termination has just set the heap's size to what was marked.
void Scheduler::end_collection(bool open) {
  const std::optional<trace::Time> since = std::exchange(collecting_since_, std::nullopt);
  if (!since) return;
  gc_.output.span(*since, now_,
                  domains::gc::Collection{.generation = TELLTALE_GC_FULL,
                                          .condemned = open ? 0 : heap_peak_,
                                          .surviving = open ? 0 : heap_},
                  open || !saw_collection_begin_);
}

void Scheduler::sample(trace::Time time, std::uint64_t id, std::uint32_t stack) {
  out_.on(id == 0 ? gc_.output.stream : goroutine(id).stream)
      .instant(time, domains::os::Sample{stack, sample_period});
}

void Scheduler::end_all() {
  end_collection(true);
  sweeps_ = {};
  for (const auto& [task, start, begun] : tasks_.end_all()) {
    out_.on(begun.stream)
        .span(task_type_, start, now_, {begun.name, task, begun.task, begun.stack}, true);
  }
  for (auto& [id, each] : goroutines_) {
    destroy(each, true);
    each.thread.reset();
  }
  for (auto& [id, thread] : threads_) thread.goroutine = 0;
}

}  // namespace telltale::import::go
