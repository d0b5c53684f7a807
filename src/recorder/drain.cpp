#include "recorder/drain.hpp"

#include "ring/chunk_reading.hpp"

namespace telltale::recorder {
namespace {

using ring::ChunkReading;
using ring::ChunkState;
using ring::Phase;

/// Writes from a copy, since the chunk is not ours and may be reused meanwhile. If it is, someone
/// else has written it.
bool write_copy(const Recording& recording, OutputLease& out, const ChunkReading& reading) {
  const auto rows =
      ring::copy_rows(recording.ring, reading, reading.flushed, out.workspace().rows());
  return !rows || rows->empty() || out.write_rows(reading.stream_state(reading.flushed), *rows);
}

bool write_in_place(const Recording& recording, OutputLease& out, const ChunkReading& reading) {
  const format::Bytes rows =
      recording.ring.rows(reading.index).first(reading.filled.bytes).subspan(reading.flushed.bytes);
  return rows.empty() || out.write_rows(reading.stream_state(reading.flushed), rows);
}

void count_unwritten(const Recording& recording, const ChunkReading& reading) {
  ring::Header& header = recording.ring.header();
  const std::uint64_t count = reading.filled.count - reading.flushed.count;
  (reading.owner.flags == 0 ? header.unwritten : header.refused).add(count);
}

bool flush_chunk(Recording& recording, std::uint64_t index, std::uint64_t flags) {
  const auto reading = ring::read_chunk(recording.ring, index);
  if (!reading || reading->owner.flags != flags || reading->state.phase() == Phase::drained) {
    return true;
  }
  const std::uint64_t unwritten = recording.ring.header().unwritten.get();
  if (drain_chunk(recording, index)) return recording.ring.header().unwritten.get() == unwritten;
  if (reading->flushed.bytes == reading->filled.bytes) return true;

  // Open, or in the hands of a thread that may be stopped.
  OutputLease out(recording);
  if (!out.ok() || !write_copy(recording, out, *reading)) return false;
  ChunkState flushed = reading->state;
  flushed.sealed = reading->filled;
  recording.ring.chunk(index).flushed.replace(reading->flushed_word, flushed.word());
  return true;
}

}  // namespace

bool drain_chunk(Recording& recording, std::uint64_t index) {
  ring::Shared<std::uint64_t>& state = recording.ring.chunk(index).state;
  if (ChunkState::of(state.get()).phase() != Phase::full) return false;
  const auto reading = ring::read_chunk(recording.ring, index);
  if (!reading || reading->state.phase() != Phase::full) return false;
  OutputLease out(recording);
  if (!out.ok()) return false;

  // A home chunk is never held: its stream must be able to take it back from a stopped drainer.
  const bool in_pool = index < recording.ring.pool_size();
  const ChunkState held = in_pool ? reading->state.with(Phase::draining) : reading->state;
  if (in_pool) {
    if (!state.replace(reading->state.word(), held.word())) return false;
    recording.pool.backlog.subtract(1);
  }
  const bool written =
      in_pool ? write_in_place(recording, out, *reading) : write_copy(recording, out, *reading);
  if (state.replace(held.word(), held.with(Phase::drained).word())) {
    if (!written) count_unwritten(recording, *reading);
    if (in_pool) recording.pool.free.add(1);
  }
  return true;
}

bool flush_chunks(Recording& recording) {
  // Labels last, so that the file has every label that its events could need.
  bool ok = true;
  for (const std::uint64_t flags : {std::uint64_t{0}, format::stream_labels}) {
    recording.ring.for_each_chunk(
        [&](std::uint64_t index) { ok = flush_chunk(recording, index, flags) && ok; });
  }
  return ok;
}

}  // namespace telltale::recorder
