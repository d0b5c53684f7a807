#include "guest/recorder/emit/emission.hpp"

#include "guest/drain/output.hpp"
#include "guest/recorder/drain/snapshots.hpp"
#include "guest/recorder/drain/upkeep.hpp"
#include "guest/recorder/emit/gates.hpp"
#include "guest/recorder/emit/keep.hpp"
#include "guest/recorder/first_recorder.hpp"
#include "guest/recorder/pool/chunks.hpp"
#include "guest/recorder/warnings.hpp"

namespace telltale::recorder {
namespace {

using ring::Stamp;
using ring::stamp_in;

constinit telltale_type stall_type = {
    &telltale_unregistered_gate,
    "telltale.stall",
    nullptr,
    "The thread did the recorder's own work, as the ring was full or there was no watcher",
    TELLTALE_SHAPE_SPAN,
    nullptr,
    0,
    0,
    0};

/// At random and not every nth, which could fall in step with a pattern in the events.
bool is_sampled(std::uint32_t every) {
  std::uint64_t& state = this_thread.random;
  if (state == 0) state = telltale_read_counter() ^ reinterpret_cast<std::uintptr_t>(&state);
  state = state * 6364136223846793005U + 1442695040888963407U;
  return ((state >> 32) * every) >> 32 == 0;
}

std::int64_t nanoseconds_of(const Recording& recording, const Row& row) {
  return recording.clock().nanoseconds(row.duration, row.tag & format::row_given);
}

}  // namespace

std::size_t Row::size() const {
  std::size_t size = fixed_size();
  for (const telltale_part& part : std::span(parts, layout().variable_count)) {
    size += std::min(part.size, format::max_row_size);
  }
  return size;
}

void Row::write(format::Buffer out) const {
  const format::Layout& shape = layout();
  const std::array<std::uint16_t, 2> header{
      tag, static_cast<std::uint16_t>(out.size() <= UINT16_MAX ? out.size() : 0)};
  unsigned char* at = telltale_put(out.data(), header.data(), sizeof header);
  if (shape.has_stamp(tag)) at = telltale_put(at, &stamp, sizeof stamp);
  if (shape.is_span()) at = telltale_put(at, &duration, sizeof duration);
  at = telltale_put(at, fields, shape.fields_size);
  for (const telltale_part& part : std::span(parts, shape.variable_count)) {
    at = telltale_put(at, part.data, part.size);
  }
}

Admission admit(telltale_type& type) {
  // A type that the host zeroed and did not define has no gate yet.
  if (__atomic_load_n(&type.gate, __ATOMIC_RELAXED) == nullptr ||
      (telltale_load_gate(&type.gate) & TELLTALE_GATE_UNREGISTERED) != 0) {
    bind_type(type);
  }
  Recording* recording = current_recording();
  std::uint32_t gate = telltale_load_gate(&type.gate);
  if ((gate & gate_unsettled) != 0) {
    gate = settled_gate(type_id_of(gate));
    recording = nullptr;  // That may have let go of it.
  }
  if ((gate & TELLTALE_GATE_ON) == 0 || this_thread.stream().off.get()) return {};
  if (recording == nullptr) recording = intended_recording();
  return {recording, gate};
}

Admission admit_one(telltale_type& type) {
  const Admission admission = admit(type);
  if (!admission) return {};
  if ((admission.gate & gate_refused) != 0) {
    Emission(*admission.recording, telltale_stack_pointer()).count_lost();
    return {};
  }
  if ((admission.gate & gate_sampled) != 0 &&
      !is_sampled(type_table().info(admission.id()).sample_every.get())) {
    return {};
  }
  return admission;
}

void Emission::write(const Row& row) {
  const std::size_t size = row.size();
  if (slot_ == nullptr || !(has_room(recording_, *slot_, size) || make_room(row, size))) {
    if (slot_ == nullptr || !write_directly(row, size)) count_lost();
    return;
  }
  const std::uint64_t position = __atomic_load_n(&slot_->cursor.position, __ATOMIC_RELAXED);
  if (position == 0) return;  // A stop has zeroed the ring since the check for room.
  row.write({reinterpret_cast<std::uint8_t*>(slot_) + (position & UINT32_MAX), size});
  // As in telltale_row_commit.
  __atomic_store_n(&slot_->cursor.position, position + size + (std::uint64_t{1} << 32),
                   __ATOMIC_RELEASE);
  if (lane_ == Lane::events && (type_table().gates[type_id_of(row.tag)].get() & gate_kept) != 0) {
    keep_copy(recording_, *slot_, row);
  }
}

void Emission::count_lost() {
  if (host.recording.load() != &recording_) return;  // It came after the end, and is no loss.
  ring::Header& header = recording_.header();
  if (lane_ == Lane::labels) {
    header.refused.add(1);
    return;
  }
  header.dropped.add(1);
  if (slot_ == nullptr) return;
  slot_->dropped.set(slot_->dropped.get() + 1);
  // A stream that gets no chunk must still find out, now and then, whether the watcher has died.
  constexpr std::uint64_t drops_between_looks = 1024;
  if (slot_->dropped.get() % drops_between_looks == 0) upkeep_is_due_ = true;
}

bool Emission::make_room(const Row& row, std::size_t size) {
  if (size > recording_.ring.geometry().chunk_size || is_starved(recording_, *slot_)) return false;
  const Stamp start = recording_.clock().now();
  const ChunkChange change = change_chunk(recording_, *slot_, size, row.anchor(recording_.clock()));
  upkeep_is_due_ = change.opened;
  if (change.stalled && !stalled_since_) stalled_since_ = start;
  return change.opened;
}

/// A row that no chunk can take goes straight to the output, as a block of its own.
bool Emission::write_directly(const Row& row, std::size_t size) {
  if (size > format::max_row_size || !recording_.writer_may_drain()) {
    const std::size_t limit = recording_.writer_may_drain() ? format::max_row_size
                                                            : recording_.ring.geometry().chunk_size;
    if (size > limit && first_time(Trouble::large_event)) {
      warn(Message::of("events of more than ", limit, " bytes are counted as lost"));
    }
    return false;
  }
  const Stamp start = recording_.clock().now();
  const ring::Shield shield;
  const std::size_t row_room = format::round_up(size, 64);
  const ring::Mapping memory(row_room + format::encoder_scratch_size(size));
  if (!memory.ok()) return false;
  row.write(memory.memory().first(size));
  const DrainTurn turn(recording_);
  if (!turn.ok()) return false;
  drain::Output out(turn.drainer());

  seal_chunk(recording_, *slot_);
  const auto name = slot_->name.get();
  const std::uint64_t sequence = slot_->first_sequence.get();
  const format::Encoded encoded = format::encode_events(
      recording_.ring.recording(),
      {slot_->stream.get(), slot_->flags.get(), slot_->thread.get(), sequence, slot_->dropped.get(),
       row.anchor(recording_.clock()), name.view()},
      memory.memory().first(size), out.blocks().layouts, memory.memory().subspan(row_room));
  if (encoded.count == 0 || !out.write_catalogue() || !out.write(encoded.block)) return false;
  slot_->first_sequence.release(sequence + 1);
  upkeep_is_due_ = true;
  if (!stalled_since_) stalled_since_ = start;
  return true;
}

/// What must wait until the slot is free again, since it emits.
void Emission::catch_up() {
  const Stamp upkeep_start = recording_.clock().now();
  constexpr std::int64_t noticeable = 100'000;
  if (do_upkeep(recording_, stalled_since_.has_value()) && !stalled_since_ &&
      recording_.clock().nanoseconds(stamp_in(upkeep_start.flag).value - upkeep_start.value,
                                     upkeep_start.flag) > noticeable) {
    stalled_since_ = upkeep_start;
  }
  if (!stalled_since_) return;
  const Stamp start = *stalled_since_;
  const ring::Shield shield;
  const NestedCalls nested;
  if (const Admission admission = admit_one(stall_type); admission.recording == &recording_) {
    const std::uint64_t end = std::max(stamp_in(start.flag).value, start.value);
    const Row row{static_cast<std::uint16_t>(admission.id() | start.flag), end, end - start.value,
                  nullptr, nullptr};
    if (is_long_enough(recording_, row)) Emission(recording_, stack_pointer_).write(row);
  }
}

bool is_long_enough(const Recording& recording, const Row& row) {
  const std::int64_t threshold = type_table().info(type_id_of(row.tag)).threshold.get();
  return threshold == 0 || nanoseconds_of(recording, row) >= threshold;
}

void pull_trigger(Recording& recording, const Row& row) {
  const std::int64_t trigger = type_table().info(type_id_of(row.tag)).trigger_plus_one.get() - 1;
  if (trigger == 0 || (trigger > 0 && nanoseconds_of(recording, row) > trigger)) {
    request_snapshot(recording);
  }
}

}  // namespace telltale::recorder

namespace recorder = telltale::recorder;
namespace format = telltale::format;

void telltale_packed_emit(telltale_type* type, const void* fields, const telltale_part* parts) {
  TELLTALE_DEFER(packed_emit, type, fields, parts);
  const recorder::Admission admission = recorder::admit_one(*type);
  if (!admission) return;
  recorder::Recording& recording = *admission.recording;
  recorder::Row row{admission.id(), 0, 0, fields, parts};
  {
    recorder::Emission emission(recording, telltale_stack_pointer());
    // With no counter there are no ticks to anchor an untimed event, so it too reads the clock.
    if (row.layout().has_stamp(row.tag) || recording.clock().is_monotonic()) {
      const telltale::ring::Stamp stamp = recording.clock().now();
      row.tag |= stamp.flag;
      row.stamp = stamp.value;
    }
    emission.write(row);
  }
  recorder::pull_trigger(recording, row);
}

void telltale_packed_emit_at(telltale_type* type, int64_t time, int64_t duration,
                             const void* fields, const telltale_part* parts) {
  TELLTALE_DEFER(packed_emit_at, type, time, duration, fields, parts);
  const recorder::Admission admission = recorder::admit_one(*type);
  if (!admission) return;
  recorder::Recording& recording = *admission.recording;
  const auto length = static_cast<uint64_t>(std::max<int64_t>(duration, 0));
  const recorder::Row row{static_cast<uint16_t>(admission.id() | format::row_given),
                          static_cast<uint64_t>(time) + length, length, fields, parts};
  if (recorder::is_long_enough(recording, row)) {
    recorder::Emission(recording, telltale_stack_pointer()).write(row);
  }
  recorder::pull_trigger(recording, row);
}

bool telltale_enabled(telltale_type* type) {
  TELLTALE_DEFER(enabled, type);
  return type != nullptr && static_cast<bool>(recorder::admit(*type));
}

int64_t telltale_now(void) { return telltale::ring::monotonic_now(); }
