#include "guest/recorder/pool/streams.hpp"

#include <sys/prctl.h>

#include "guest/recorder/first_recorder.hpp"
#include "guest/recorder/pool/chunks.hpp"
#include "guest/recorder/pool/slots.hpp"
#include "guest/recorder/warnings.hpp"
#include "telltale/events.hpp"

__thread telltale_cursor* telltale_cursor_v1 __attribute__((used, tls_model("initial-exec")));
extern "C" TELLTALE_PUBLIC __thread telltale_cursor* telltale_span_list_v1
    __attribute__((alias("telltale_cursor_v1"), used));

namespace telltale::recorder {

__thread ThreadState this_thread __attribute__((tls_model("initial-exec")));

namespace {

using ring::Slot;
using StreamName = ring::Text<ring::stream_name_size>;

/// The other slots are kept for threads, which also take the events of a fiber that has none.
constexpr std::size_t max_fibers = 4096;
static_assert(max_fibers < ring::max_slots);

ring::GrowingArray<telltale_stream, 64, max_fibers> fibers;
ring::Shared<std::size_t> next_fiber;  ///< A hint.
ring::Shared<std::size_t> open_fibers;
ring::Shared<pthread_key_t> exit_key_plus_one;

constinit Event<std::uint32_t> enter_event{
    "telltale.enter",
    {"thread"},
    {.description = "The thread that runs this fiber from now on, or 0"}};

/// One of the stream's slots, if it has that one in this recording.
Slot* slot_in(const Recording& recording, const telltale_stream& stream,
              const ring::Shared<Slot*>& place) {
  // Pairs with the store in claim_for, which comes after the earlier slots are forgotten.
  return stream.generation.load() == recording.generation ? place.load() : nullptr;
}

/// Another thread may be switching the stream too. Each looks again after its store, so the last
/// word in the cursor is the stream's latest.
void copy_switch(const telltale_stream& stream, Slot& slot) {
  bool off = false;
  do {
    off = stream.off.load();
    __atomic_store_n(&slot.cursor.off, off, __ATOMIC_SEQ_CST);
  } while (stream.off.load() != off);
}

void forget_slots(telltale_stream& stream) {
  for (auto& slot : stream.event_slots) slot.set(nullptr);
  for (auto& slot : stream.label_slots) slot.set(nullptr);
}

StreamName name_of(const telltale_stream& stream, std::size_t depth) {
  StreamName name = stream.name.get();
  std::array<char, 17> thread_name{};
  if (name.empty() && !stream.is_fiber && prctl(PR_GET_NAME, thread_name.data()) == 0) {
    name.add(thread_name.data());
  }
  if (depth != 0) name.add(" (signal)");
  return name;
}

template <class Visit>
void for_each_slot(telltale_stream& stream, Visit visit) {
  Recording* const recording = current_recording();
  for (auto* slots : {&stream.event_slots, &stream.label_slots}) {
    for (std::size_t depth = 0; recording != nullptr && depth < slots->size(); ++depth) {
      if (Slot* const slot = slot_in(*recording, stream, (*slots)[depth]))
        visit(*recording, *slot, depth);
    }
  }
}

/// Other destructors, and the C library's own frees, may still emit after this. So the stream only
/// gives back its chunk here, and is ended once the thread is seen to be gone.
void on_thread_exit(void* /*value*/) {
  const ring::Shield shield;
  this_thread.exiting = true;
  for_each_slot(this_thread.own, [](Recording& recording, Slot& slot, std::size_t depth) {
    slot.name.set(name_of(this_thread.own, depth).view());
    __atomic_store_n(&slot.cursor.busy, telltale_stack_pointer(), __ATOMIC_RELAXED);
    if (slot.chunk_index.get() < recording.ring.pool_size()) seal_chunk(recording, slot);
    __atomic_store_n(&slot.cursor.busy, 0, __ATOMIC_RELEASE);  // As in telltale_row_commit.
    slot.phase.replace(ring::SlotPhase::live, ring::SlotPhase::exiting);
  });
}

bool exit_is_watched() {
  // glibc keeps the first keys in the thread itself; setting a later one would allocate.
  constexpr pthread_key_t keys_in_thread = 32;
  const pthread_key_t key = exit_key_plus_one.load() - 1;
  if (!this_thread.exit_watched && key < keys_in_thread) {
    this_thread.exit_watched = pthread_setspecific(key, &this_thread) == 0;
  }
  return this_thread.exit_watched && !this_thread.exiting;
}

Slot* claim_for(Recording& recording, telltale_stream& stream, Lane lane, std::size_t depth) {
  // Past the limit a claim searches every slot, so only now and then does an event try again.
  constexpr unsigned retry_period = 1024;
  const bool is_new = stream.generation.get() != recording.generation;
  if (!is_new && stream.failed_claims % retry_period != 0) {
    ++stream.failed_claims;
    return nullptr;
  }
  const ring::Shield shield;
  auto& place = (lane == Lane::events ? stream.event_slots : stream.label_slots)[depth];
  if (Slot* const slot = slot_in(recording, stream, place)) return slot;  // A handler was first.
  if (stream.generation.get() != recording.generation) {
    forget_slots(stream);
    stream.failed_claims = 0;
    stream.generation.store(recording.generation);
  }
  const std::uint64_t for_fiber = stream.is_fiber ? 1 : 0;
  Slot* slot = nullptr;
  if (recording.pool.fiber_slots.add(for_fiber) + for_fiber <= max_fibers || !stream.is_fiber) {
    slot = claim_slot(recording,
                      {lane == Lane::events ? 0 : format::stream_labels,
                       stream.is_fiber ? 0 : static_cast<std::uint64_t>(ring::thread_id()),
                       name_of(stream, depth).view(), !stream.is_fiber && !exit_is_watched()});
  }
  if (slot == nullptr) {
    recording.pool.fiber_slots.subtract(for_fiber);
    ++stream.failed_claims;
    if (!stream.is_fiber && recording.ring.slots_used() == ring::max_slots &&
        first_time(Trouble::streams)) {
      warn(Message::of("more than ", ring::max_slots,
                       " streams are live; the events of the rest are counted as lost"));
    }
    return nullptr;
  }
  place.store(slot);  // Then `off`, as telltale_stream_switch does the reverse.
  copy_switch(stream, *slot);
  return slot;
}

/// Whether the emit that left `busy` can never go on, because a signal handler jumped out of it. A
/// handler that is still running lies at least a signal frame deeper, or on the alternate stack.
/// When in doubt this says no, which only costs a second stream.
bool is_abandoned(std::uintptr_t busy, std::uintptr_t stack_pointer) {
  stack_t alternate{};
  sigaltstack(nullptr, &alternate);
  const auto is_on_alternate = [&](std::uintptr_t address) {
    return (alternate.ss_flags & SS_DISABLE) == 0 &&
           address - reinterpret_cast<std::uintptr_t>(alternate.ss_sp) < alternate.ss_size;
  };
  if (is_on_alternate(busy) != is_on_alternate(stack_pointer)) return is_on_alternate(busy);
  constexpr std::uintptr_t least_signal_frame = 896;
  return stack_pointer + least_signal_frame > busy;
}

void clear_from(telltale_stream::Slots& slots, std::size_t depth) {
  for (; depth < slots.size(); ++depth) {
    if (Slot* const slot = slots[depth].get())
      __atomic_store_n(&slot->cursor.busy, 0, __ATOMIC_RELAXED);
  }
}

Slot* enter_slot_of(telltale_stream& stream, Recording& recording, Lane lane,
                    std::uintptr_t stack_pointer) {
  auto& slots = lane == Lane::events ? stream.event_slots : stream.label_slots;
  for (std::size_t depth = 0; depth < slots.size(); ++depth) {
    Slot* slot = slot_in(recording, stream, slots[depth]);
    if (slot == nullptr) slot = claim_for(recording, stream, lane, depth);
    if (slot == nullptr) return nullptr;
    if (const std::uintptr_t busy = __atomic_load_n(&slot->cursor.busy, __ATOMIC_RELAXED)) {
      if (!is_abandoned(busy, stack_pointer)) continue;
      clear_from(slots, depth + 1);
    }
    __atomic_store_n(&slot->cursor.busy, stack_pointer, __ATOMIC_RELAXED);
    __atomic_signal_fence(__ATOMIC_SEQ_CST);  // As in telltale_row_open.
    if (lane == Lane::events && depth == 0 && this_thread.forking_from == 0 &&
        &stream == &this_thread.stream()) {
      set_thread_cursor(&slot->cursor);
    }
    return slot;
  }
  return nullptr;
}

/// So that a fiber's spans can be explained by what was seen of its threads.
void note_thread_of_fiber(const Recording* recording, bool enters) {
  if (this_thread.entered == nullptr || recording == nullptr || !recording->link.exists() ||
      recording->link.address().observes == 0 || !this_thread.entered->is_fiber ||
      (this_thread.entered->is_task && !enters)) {
    return;
  }
  // A thread has its id at hand for as long as it holds a recording.
  const pid_t thread = this_thread.hold != nullptr ? this_thread.hold->get() : ring::thread_id();
  enter_event(enters ? static_cast<std::uint32_t>(thread) : 0);
}

}  // namespace

Slot* enter_slot(Recording& recording, Lane lane, std::uintptr_t stack_pointer) {
  Slot* const slot = enter_slot_of(this_thread.stream(), recording, lane, stack_pointer);
  if (slot != nullptr || this_thread.entered == nullptr) return slot;
  return enter_slot_of(this_thread.own, recording, lane, stack_pointer);
}

void leave_slot(const Recording& recording, Slot& slot) {
  // If the recording ended meanwhile, a chunk may have been opened in what is left of its ring.
  if (host.recording.load() != &recording) set_thread_cursor(nullptr);
  __atomic_store_n(&slot.cursor.busy, 0, __ATOMIC_RELEASE);  // As in telltale_row_commit.
}

Slot* main_slot(const Recording* recording, const telltale_stream& stream) {
  return recording != nullptr ? slot_in(*recording, stream, stream.event_slots[0]) : nullptr;
}

void watch_thread_exits() {
  pthread_key_t key = 0;
  if (exit_key_plus_one.load() == 0 && pthread_key_create(&key, on_thread_exit) == 0) {
    exit_key_plus_one.store(key + 1);
  }
}

void stop_watching_thread_exits() {
  if (const pthread_key_t key = exit_key_plus_one.exchange(0)) pthread_key_delete(key - 1);
}

}  // namespace telltale::recorder

using telltale::recorder::this_thread;
namespace recorder = telltale::recorder;
namespace ring = telltale::ring;

telltale_stream* telltale_stream_open(const char* name) {
  TELLTALE_DEFER(stream_open, name);
  // Past the limit it would search them all.
  for (std::size_t tried = 0, first = recorder::next_fiber.get();
       recorder::open_fibers.get() < recorder::max_fibers && tried < recorder::max_fibers;
       ++tried) {
    const std::size_t index = (first + tried) % recorder::max_fibers;
    telltale_stream* const fiber = recorder::fibers.reach(index);
    if (fiber == nullptr) break;
    telltale_stream& stream = *fiber;
    // Pairs with the store in telltale_stream_close.
    if (stream.taken.get() || stream.taken.exchange(true)) continue;
    recorder::open_fibers.add(1);
    recorder::next_fiber.set(index + 1);
    stream.index = static_cast<std::uint16_t>(index);
    stream.is_fiber = true;
    stream.is_task = false;
    stream.failed_claims = 0;
    stream.off.set(false);
    stream.name.set(name != nullptr ? name : "fiber");
    return &stream;
  }
  return nullptr;
}

telltale_stream* telltale_stream_open_task(const char* name) {
  telltale_stream* const stream = telltale_stream_open(name);
  if (stream != nullptr) stream->is_task = true;
  return stream;
}

void telltale_stream_close(telltale_stream* stream) {
  TELLTALE_DEFER(stream_close, stream);
  if (stream == nullptr || !stream->is_fiber) return;
  const ring::Shield shield;
  if (this_thread.entered == stream) telltale_stream_enter(nullptr);
  recorder::for_each_slot(
      *stream, [](recorder::Recording& recording, ring::Slot& slot, std::size_t /*depth*/) {
        end_slot(recording, slot);
        recording.pool.fiber_slots.subtract(1);
      });
  recorder::forget_slots(*stream);
  recorder::next_fiber.set(std::min<std::size_t>(recorder::next_fiber.get(), stream->index));
  recorder::open_fibers.subtract(1);
  stream->taken.store(false);
}

telltale_stream* telltale_stream_enter(telltale_stream* stream) {
  TELLTALE_DEFER(stream_enter, stream);
  recorder::note_thread_of_fiber(recorder::current_recording(), false);
  // Again, as that may have emitted to a later one.
  const recorder::Recording* const recording = recorder::current_recording();
  recorder::set_thread_cursor(nullptr);
  telltale_stream* const left = this_thread.entered;
  this_thread.entered = stream == &this_thread.own ? nullptr : stream;
  ring::Slot* const slot = main_slot(recording, this_thread.stream());
  recorder::set_thread_cursor(slot != nullptr && this_thread.forking_from == 0 ? &slot->cursor
                                                                               : nullptr);
  recorder::note_thread_of_fiber(recording, true);
  return left;
}

telltale_stream* telltale_stream_current(void) {
  TELLTALE_DEFER(stream_current);
  return &this_thread.stream();
}

void telltale_stream_switch(telltale_stream* stream, bool on) {
  TELLTALE_DEFER(stream_switch, stream, on);
  telltale_stream& switched = stream != nullptr ? *stream : this_thread.stream();
  switched.off.store(!on);
  if (ring::Slot* const slot = main_slot(recorder::current_recording(), switched)) {
    recorder::copy_switch(switched, *slot);
  }
}

void telltale_stream_name(const char* name) {
  TELLTALE_DEFER(stream_name, name);
  const ring::Shield shield;
  telltale_stream& stream = this_thread.stream();
  stream.name.set(name != nullptr ? name : "");
  recorder::for_each_slot(stream, [&](recorder::Recording&, ring::Slot& slot, std::size_t depth) {
    slot.name.set(recorder::name_of(stream, depth).view());
  });
}
