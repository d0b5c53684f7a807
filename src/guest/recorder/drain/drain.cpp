#include "guest/recorder/drain/drain.hpp"

#include "guest/recorder/drain/rotation.hpp"
#include "guest/ring/chunk_reading.hpp"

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

format::Bytes unflushed_rows(const Recording& recording, const ChunkReading& reading) {
  return recording.ring.rows(reading.index)
      .first(reading.filled.bytes)
      .subspan(reading.flushed.bytes);
}

bool write_in_place(const Recording& recording, OutputLease& out, const ChunkReading& reading) {
  const format::Bytes rows = unflushed_rows(recording, reading);
  return rows.empty() || out.write_rows(reading.stream_state(reading.flushed), rows);
}

std::optional<ChunkReading> read_full_chunk(const Recording& recording, std::uint64_t index) {
  if (ChunkState::of(recording.ring.chunk(index).state.get()).phase() != Phase::full)
    return std::nullopt;
  const auto reading = ring::read_chunk(recording.ring, index);
  return reading && reading->state.phase() == Phase::full ? reading : std::nullopt;
}

/// Takes a full chunk of the pool, so that its rows stay as they are.
bool hold(Recording& recording, const ChunkReading& reading) {
  const ChunkState held = reading.state.with(Phase::draining);
  if (!recording.ring.chunk(reading.index).state.replace(reading.state.word(), held.word()))
    return false;
  recording.pool.backlog.subtract(1);
  return true;
}

void mark_drained(Recording& recording, const ChunkReading& reading, bool written) {
  const bool in_pool = reading.index < recording.ring.pool_size();
  const ChunkState before = in_pool ? reading.state.with(Phase::draining) : reading.state;
  if (!recording.ring.chunk(reading.index)
           .state.replace(before.word(), before.with(Phase::drained).word())) {
    return;
  }
  ring::Header& header = recording.ring.header();
  const std::uint64_t count = reading.filled.count - reading.flushed.count;
  if (!written) (reading.owner.flags == 0 ? header.unwritten : header.refused).add(count);
  if (in_pool) recording.pool.free.add(1);
}

/// Chunks that are held until their blocks go out in one write.
class Batch {
 public:
  static constexpr std::size_t most_chunks = 16;

  Batch(Recording& recording, format::Buffer memory)
      : recording_(recording), out_(recording), blocks_(memory) {}

  [[nodiscard]] bool ok() const { return out_.ok(); }
  /// An eighth of the pool at most, so that writers have the rest if this thread is stopped.
  [[nodiscard]] bool is_full() const {
    return count_ >= std::clamp<std::size_t>(recording_.ring.pool_size() / 8, 1, most_chunks) ||
           blocks_.room() < format::max_chunk_size;
  }

  void add(std::uint64_t index) {
    const auto reading = read_full_chunk(recording_, index);
    if (!reading || !hold(recording_, *reading)) return;
    const format::Bytes rows = unflushed_rows(recording_, *reading);
    const format::Bytes block =
        rows.empty() ? rows : out_.blocks().encode(reading->stream_state(reading->flushed), rows);
    if (block.empty() || block.size() > blocks_.room()) {
      mark_drained(recording_, *reading, write_in_place(recording_, out_, *reading));
      return;
    }
    blocks_.raw(block);
    held_[count_++] = *reading;
  }

  void write() {
    if (count_ == 0) return;
    out_.part().has_new_events.set(true);
    const bool all_written = out_.write_catalogue() && out_.write(blocks_.written());
    for (const ChunkReading& reading : std::span(held_).first(count_)) {
      // A disk that has no room for all of them may have room for some.
      mark_drained(recording_, reading,
                   all_written || (count_ > 1 && write_in_place(recording_, out_, reading)));
    }
  }

 private:
  Recording& recording_;
  OutputLease out_;
  format::ByteWriter blocks_;
  std::array<ChunkReading, most_chunks> held_{};
  std::size_t count_ = 0;
};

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
  const auto reading = read_full_chunk(recording, index);
  if (!reading) return false;
  OutputLease out(recording);
  // A home chunk is never held: its stream must be able to take it back from a stopped drainer.
  const bool in_pool = index < recording.ring.pool_size();
  if (!out.ok() || (in_pool && !hold(recording, *reading))) return false;
  mark_drained(
      recording, *reading,
      in_pool ? write_in_place(recording, out, *reading) : write_copy(recording, out, *reading));
  return true;
}

void drain_backlog(Recording& recording, format::Buffer memory) {
  // Callbacks are promised one block at a time, and a small file must not overshoot its size.
  const std::uint64_t rotate_size = recording.config.rotate_size;
  const bool batches = !recording.config.has_callbacks() && !memory.empty() &&
                       (rotate_size == 0 || rotate_size >= 16 * memory.size());
  const std::uint64_t size = recording.ring.pool_size();
  const std::uint64_t hand = recording.ring.header().hand.get();
  std::uint64_t seen = 0;
  const auto any_left = [&] { return seen < size && recording.pool.backlog.get() > 0; };
  while (any_left()) {
    if (batches) {
      Batch batch(recording, memory);
      if (!batch.ok()) return;
      while (any_left() && !batch.is_full()) batch.add((hand + seen++) % size);
      batch.write();
    } else if (!drain_chunk(recording, (hand + seen++) % size)) {
      continue;
    }
    if (is_too_large(recording)) return;
  }
}

bool flush_chunks(Recording& recording, std::uint64_t flags) {
  bool ok = true;
  recording.ring.for_each_chunk(
      [&](std::uint64_t index) { ok = flush_chunk(recording, index, flags) && ok; });
  return ok;
}

bool flush_chunks(Recording& recording) {
  // Labels last, so that the file has every label that its events could need.
  const bool events_written = flush_chunks(recording, 0);
  return flush_chunks(recording, format::stream_labels) && events_written;
}

void copy_label_changes(const Recording& recording, OutputLease& out) {
  recording.ring.for_each_chunk([&](std::uint64_t index) {
    const auto reading = ring::read_chunk(recording.ring, index);
    if (reading && reading->owner.flags == format::stream_labels &&
        reading->state.phase() != Phase::drained) {
      write_copy(recording, out, *reading);
    }
  });
}

}  // namespace telltale::recorder
