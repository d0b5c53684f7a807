#include "analysis/threads/evidence.hpp"

#include <algorithm>

#include "domains/gc.hpp"
#include "domains/reader.hpp"

namespace telltale::analysis::threads {
namespace {

/// Walks a period: `in(item, part)` where one of the items holds, and `between(part)` elsewhere.
template <class Item, class In, class Between>
void walk_period(const std::vector<Item>& items, Period period, In in, Between between) {
  Time now = period.from;
  for (const Item& item : during(items, period)) {
    const Period inside = overlap(item.period, period);
    if (now < inside.from) between(Period{now, inside.from});
    in(item, inside);
    now = inside.to;
  }
  if (now < period.to) between(Period{now, period.to});
}

/// Where items overlap, the one that began first keeps the time.
template <class Item>
void trim_overlaps(std::vector<Item>& items) {
  std::ranges::stable_sort(items, {}, [](const Item& item) { return item.period.from; });
  Time taken_until = -farthest_time;
  for (Item& item : items) {
    item.period.from = std::max(item.period.from, taken_until);
    taken_until = std::max(taken_until, item.period.to);
  }
  std::erase_if(items, [](const Item& item) { return item.period.to <= item.period.from; });
}

/// Linux gives kernel time in steps of 10 ms, but counts faults and bytes exactly. So the counts
/// say what the kernel was doing, and bound how long that can have taken.
void add_kernel_work(Breakdown& sum, const Timeline& timeline, Period period, Time running) {
  constexpr double half_a_step = 5e6;
  constexpr double quickest_fault = 400, usual_fault = 2'000, slowest_fault = 10'000;
  constexpr double quickest_byte = 0.1, usual_byte = 1, slowest_byte = 5;

  double kernel = 0, faults = 0, read = 0, written = 0;
  for (const Usage& usage : during(timeline.usages, period)) {
    const double share = static_cast<double>(overlap(usage.period, period).length()) /
                         static_cast<double>(usage.period.length());
    kernel += share * static_cast<double>(usage.kernel);
    faults += share * (static_cast<double>(usage.minor_faults) + usage.major_faults);
    read += share * static_cast<double>(usage.read);
    written += share * static_cast<double>(usage.written);
  }
  sum.faults += faults;
  sum.read += read;
  sum.written += written;

  const double bytes = read + written;
  const auto available = static_cast<double>(running);
  const double work = std::min(
      available, std::clamp(kernel + half_a_step, faults * quickest_fault + bytes * quickest_byte,
                            faults * slowest_fault + bytes * slowest_byte));
  if (work > 0) {
    const double of_faults = faults * usual_fault / (faults * usual_fault + bytes * usual_byte);
    sum.faulting += static_cast<Time>(work * of_faults);
    sum.copying += static_cast<Time>(work * (1 - of_faults));
  }
  sum.in_kernel += static_cast<Time>(std::max(0.0, std::min(available, kernel) - work));
}

}  // namespace

Evidence::Evidence(const trace::Reader& reader, Period window)
    : reader_(reader),
      threads_(reader),
      timelines_(reader, threads_, window),
      symbolizer_(reader),
      world_pauses_(reader.processes().size()),
      own_pauses_(threads_.all().size()) {
  read_pauses(window);
  read_rides(window);
}

void Evidence::read_pauses(Period window) {
  domains::Reader<domains::gc::Pause>(reader_).each(
      {.from = window.from, .to = window.to, .sequences = false},
      [&](const trace::Event& event, const domains::gc::Pause& pause) {
        const ThreadId thread = threads_.of(event.stream());
        (pause.scope == TELLTALE_GC_WORLD ? world_pauses_[event.process()] : own_pauses_[thread])
            .push_back({bounded_period(event), thread, static_cast<std::uint32_t>(pause.cause)});
      });
  for (std::vector<Pause>& pauses : world_pauses_) trim_overlaps(pauses);
  for (std::vector<Pause>& pauses : own_pauses_) trim_overlaps(pauses);
}

/// The recorder marks a fiber's stream with the id of each thread that enters it, and with 0 when
/// that thread leaves.
void Evidence::read_rides(Period window) {
  std::vector<trace::TypeId> types = reader_.find_types("telltale.enter");
  std::erase_if(types, [&](trace::TypeId type) {
    const std::vector<trace::Field>& fields = reader_.types()[type].fields;
    return fields.empty() || fields[0].type != trace::FieldType::u32 || fields[0].array;
  });
  if (types.empty()) return;
  trace::BatchCursor cursor =
      reader_.batches({.types = types, .to = window.to, .sequences = false});
  while (const trace::Batch* batch = cursor.next()) {
    if (reader_.streams()[batch->stream].thread != 0) continue;
    std::vector<Stretch>& rides = rides_[threads_.of(batch->stream)];
    for (trace::Event event{batch, 0}; event.row < batch->size; ++event.row) {
      const Time time = bounded_period(event).from;
      if (!rides.empty() && rides.back().period.to == farthest_time) rides.back().period.to = time;
      if (const auto carrier = threads_.find(batch->process, event.signed_at(0), time)) {
        rides.push_back({*carrier, {time, farthest_time}});
      }
    }
  }
  for (auto& [fiber, rides] : rides_) trim_overlaps(rides);
}

Breakdown Evidence::examine(const Stretch& stretch) const {
  Breakdown sum;
  sum.count = 1;
  sum.total = stretch.period.length();
  walk_period(
      world_pauses_[threads_[stretch.thread].process], stretch.period,
      [&](const Pause& pause, Period inside) { add_pause(sum, pause, inside); },
      [&](Period rest) {
        add_outside_world_pauses(sum, {stretch.thread, rest});
      });
  return sum;
}

/// A pause is not to blame for the time in which its own thread had no processor.
void Evidence::add_pause(Breakdown& sum, const Pause& pause, Period inside) const {
  Time paused = inside.length();
  for (const Slice& slice : during(timelines_.of(pause.thread).slices, inside)) {
    const Period part = overlap(slice.period, inside);
    const bool stopped = timelines_.wait(slice).state == State::stopped;
    for (const auto& [state, time] : {std::pair(State::run_queue, slice.run_queue),
                                      std::pair(State::throttled, slice.throttled),
                                      std::pair(State::stopped, stopped ? slice.blocked() : 0)}) {
      sum.states[state] += slice.certain(time, part);
      paused -= slice.certain(time, part);
    }
    if (slice.run_queue > slice.period.length() / 2) add_stretch(sum.starved, {pause.thread, part});
  }
  sum.paused += paused;
  sum.pauses[domains::symbol_text(reader_, threads_[pause.thread].process, pause.cause)] += paused;
}

void Evidence::add_outside_world_pauses(Breakdown& sum, const Stretch& stretch) const {
  const auto rides = rides_.find(stretch.thread);
  walk_period(
      own_pauses_[stretch.thread], stretch.period,
      [&](const Pause& pause, Period inside) { add_pause(sum, pause, inside); },
      [&](Period rest) {
        rides == rides_.end() ? add_thread(sum, {stretch.thread, rest})
                              : add_fiber(sum, rides->second, rest);
      });
}

void Evidence::add_fiber(Breakdown& sum, const std::vector<Stretch>& rides, Period period) const {
  walk_period(
      rides, period,
      [&](const Stretch& ride, Period inside) {
        add_outside_world_pauses(sum, {ride.thread, inside});
      },
      [&](Period rest) {
        if (rides.empty() || rest.to <= rides.front().period.from) {
          sum.states.unwatched += rest.length();  // Its earlier marks may have been overwritten.
          return;
        }
        sum.suspended += rest.length();
        const auto next = during(rides, {rest.to, farthest_time});
        if (!next.empty()) add_stretch(sum.carriers, {next.front().thread, rest});
      });
}

void Evidence::add_thread(Breakdown& sum, const Stretch& stretch) const {
  const Timeline& timeline = timelines_.of(stretch.thread);
  const Time running_before = sum.states[State::running];
  walk_period(
      timeline.slices, stretch.period,
      [&](const Slice& slice, Period /*inside*/) {
        const Slice* before = &slice == timeline.slices.data() ? nullptr : &slice - 1;
        if (before != nullptr && before->period.to != slice.period.from) before = nullptr;
        add_slice(sum, stretch.thread, slice, before, stretch.period);
      },
      [&](Period rest) { sum.states.unwatched += rest.length(); });
  add_kernel_work(sum, timeline, stretch.period, sum.states[State::running] - running_before);

  const trace::ProcessId process = threads_[stretch.thread].process;
  Time sampled = 0;
  for (const Sample& sample : during(timeline.samples, stretch.period)) {
    sum.samples[{process, sample.stack}] += sample.weight;
    sampled += sample.weight;
  }
  // A profiler's file may have samples and no states.
  if (timeline.slices.empty()) {
    sampled = std::min(sampled, stretch.period.length());
    sum.states[State::running] += sampled;
    sum.states.unwatched -= sampled;
  }
  for (const Sample& sample : during(timeline.faults, stretch.period)) {
    sum.fault_samples[{process, sample.stack}] += sample.weight;
  }
}

// A slice's wait is the one that the watcher saw at its end or, failing that, at its start. A
// period that holds only a part of a slice is charged with that wait if it holds the look that
// first saw it, or as far as the wait is too long to lie outside. A server's short requests would
// otherwise be blamed on its idle time.
void Evidence::add_slice(Breakdown& sum, ThreadId thread, const Slice& slice, const Slice* before,
                         Period period) const {
  const Period inside = overlap(slice.period, period);
  const bool holds_start = inside.from == slice.period.from;
  const bool holds_end = inside.to == slice.period.to;
  const auto saw_wait = [&](const Slice* seen) {
    return seen != nullptr && seen->blocked() > 0 && timelines_.wait(*seen).state != State::blocked;
  };
  const bool began_waiting = saw_wait(before);
  const bool has_new_wait = saw_wait(&slice) && (!began_waiting || before->wait != slice.wait);
  const bool ended_one_wait = began_waiting && !has_new_wait && slice.switches == 1;

  const Time active = slice.period.length() - slice.blocked();
  Time blocked = slice.certain(slice.blocked(), inside);
  Time ready = slice.certain(active, inside);
  if ((holds_end && has_new_wait) || (holds_start && ended_one_wait)) {
    blocked = std::min(slice.blocked(), inside.length());
    ready = inside.length() - blocked;
  } else if ((holds_start && !began_waiting) || (holds_end && !saw_wait(&slice))) {
    ready = std::min(active, inside.length());
  }

  const bool is_earlier_wait = began_waiting && holds_start && !holds_end;
  add_wait(sum, is_earlier_wait ? before->wait : slice.wait, blocked, inside);
  sum.blurred += inside.length() - blocked - ready;
  if (ready == 0) return;
  const auto part_of_ready = [&](Time part) {
    return static_cast<Time>(__int128_t{part} * ready / active);
  };
  const Time run_queue = part_of_ready(slice.run_queue);
  const Time throttled = part_of_ready(slice.throttled);
  sum.states[State::run_queue] += run_queue;
  sum.states[State::throttled] += throttled;
  sum.states[State::running] += ready - run_queue - throttled;
  if (run_queue > inside.length() / 2) add_stretch(sum.starved, {thread, inside});
}

void Evidence::add_wait(Breakdown& sum, WaitId id, Time time, Period when) const {
  if (time == 0) return;
  const Wait& wait = timelines_.wait(id);
  sum.states[wait.state] += time;
  sum.waits[id] += time;
  if (const auto holder = threads_.find(wait.process, wait.holder, when.from)) {
    add_stretch(sum.holders[id], {*holder, when});
  }
}

}  // namespace telltale::analysis::threads
