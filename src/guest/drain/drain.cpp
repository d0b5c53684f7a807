#include "guest/drain/drain.hpp"

#include "guest/ring/chunk_reading.hpp"

namespace telltale::drain {
namespace {

using ring::ChunkReading;
using ring::ChunkState;
using ring::Phase;

/// A full chunk that is being written out.
class Departure {
 public:
  Departure() = default;

  /// Nothing unless the chunk is full.
  static std::optional<Departure> of(const Drainer& drainer, std::uint64_t index) {
    if (!is_full(drainer.ring, index)) return std::nullopt;
    const auto reading = ring::read_chunk(drainer.ring, index);
    if (!reading || reading->state.phase() != Phase::full) return std::nullopt;
    Departure departure;
    departure.reading_ = *reading;
    // A home chunk is never held: its stream must be able to take it back from a stopped drainer.
    if (drainer.is_host && index < drainer.ring.pool_size()) {
      const ChunkState held = reading->state.with(Phase::draining);
      if (!drainer.ring.chunk(index).state.replace(reading->state.word(), held.word())) {
        return std::nullopt;
      }
      drainer.header().backlog.subtract(1);
      departure.reading_.state = held;
    }
    return departure;
  }

  /// Those that no flush has written. A chunk that is not held may be reused meanwhile; it is then
  /// empty here, as someone else has written it.
  [[nodiscard]] format::Bytes rows(const Drainer& drainer) const {
    if (is_held()) return rows_in_place(drainer.ring);
    return ring::copy_rows(drainer.ring, reading_, reading_.flushed, drainer.workspace.rows())
        .value_or(format::Bytes());
  }
  [[nodiscard]] format::StreamState stream_state() const {
    return reading_.stream_state(reading_.flushed);
  }

  /// Empty if there is nothing to write, or it cannot be encoded. From outside, rows are encoded
  /// where they lie, which the encoder survives, and the block is kept if they stayed the same.
  [[nodiscard]] format::Bytes encode(Output& out) const {
    const Drainer& drainer = out.drainer();
    const format::Bytes unwritten = drainer.is_host ? rows(drainer) : rows_in_place(drainer.ring);
    if (unwritten.empty()) return {};
    const format::Bytes block = out.blocks().encode(stream_state(), unwritten);
    return drainer.is_host || ring::still_holds(drainer.ring, reading_) ? block : format::Bytes();
  }

  bool write(Output& out) const {
    const format::Bytes unwritten = rows(out.drainer());
    return unwritten.empty() || out.write_rows(stream_state(), unwritten);
  }

  void finish(const ring::Ring& ring, bool written) const {
    ring::Header& header = ring.header();
    const std::int64_t freed = reading_.index < ring.pool_size() ? 1 : 0;
    header.free_chunks.add(freed);
    const ChunkState drained = reading_.state.with(Phase::drained);
    if (!ring.chunk(reading_.index).state.replace(reading_.state.word(), drained.word())) {
      header.free_chunks.subtract(freed);
      return;
    }
    if (!is_held()) header.backlog.subtract(freed);
    const std::uint64_t count = reading_.filled.count - reading_.flushed.count;
    if (!written) (reading_.owner.flags == 0 ? header.unwritten : header.refused).add(count);
  }

 private:
  [[nodiscard]] bool is_held() const { return reading_.state.phase() == Phase::draining; }
  [[nodiscard]] format::Bytes rows_in_place(const ring::Ring& ring) const {
    return ring.rows(reading_.index).first(reading_.filled.bytes).subspan(reading_.flushed.bytes);
  }

  ChunkReading reading_{};
};

/// Chunks whose blocks go out in one write.
class Batch {
 public:
  static constexpr std::size_t most_chunks = 16;

  Batch(Output& out, format::Buffer memory) : out_(out), blocks_(memory) {}

  /// An eighth of the pool at most, so that writers soon get some of it back.
  [[nodiscard]] bool is_full() const {
    return count_ >= std::clamp<std::size_t>(out_.ring().pool_size() / 8, 1, most_chunks) ||
           blocks_.room() < format::max_chunk_size;
  }

  bool add(std::uint64_t index) {
    const auto departure = Departure::of(out_.drainer(), index);
    if (!departure) return false;
    const format::Bytes block = departure->encode(out_);
    if (block.empty() || block.size() > blocks_.room()) {
      departure->finish(out_.ring(), departure->write(out_));
    } else {
      blocks_.raw(block);
      departures_[count_++] = *departure;
    }
    return true;
  }

  void write() {
    if (count_ == 0) return;
    out_.ring().header().trace.has_new_events.set(1);
    const bool all_written = out_.write_catalogue() && out_.write(blocks_.written());
    for (const Departure& departure : std::span(departures_).first(count_)) {
      // A disk that has no room for all of them may have room for some.
      departure.finish(out_.ring(), all_written || (count_ > 1 && departure.write(out_)));
    }
  }

 private:
  Output& out_;
  format::ByteWriter blocks_;
  std::array<Departure, most_chunks> departures_{};
  std::size_t count_ = 0;
};

/// For a chunk that is open, or in the hands of a thread that may be stopped.
bool write_copy(Output& out, const ChunkReading& reading) {
  const auto rows =
      ring::copy_rows(out.ring(), reading, reading.flushed, out.drainer().workspace.rows());
  return !rows || rows->empty() || out.write_rows(reading.stream_state(reading.flushed), *rows);
}

bool flush_chunk(Output& out, std::uint64_t index, std::uint64_t flags) {
  const ring::Ring& ring = out.ring();
  if (ChunkState::of(ring.chunk(index).state.get()).phase() == Phase::drained) return true;
  const auto reading = ring::read_chunk(ring, index);
  if (!reading || reading->owner.flags != flags || reading->state.phase() == Phase::drained) {
    return true;
  }
  const std::uint64_t unwritten = ring.header().unwritten.get();
  if (drain_chunk(out, index)) return ring.header().unwritten.get() == unwritten;
  if (reading->flushed.bytes == reading->filled.bytes) return true;

  if (!write_copy(out, *reading)) return false;
  ChunkState flushed = reading->state;
  flushed.sealed = reading->filled;
  ring.chunk(index).flushed.replace(reading->flushed_word, flushed.word());
  return true;
}

}  // namespace

bool is_full(const ring::Ring& ring, std::uint64_t index) {
  return ChunkState::of(ring.chunk(index).state.get()).phase() == Phase::full;
}

bool drain_chunk(Output& out, std::uint64_t index) {
  const auto departure = Departure::of(out.drainer(), index);
  if (departure) departure->finish(out.ring(), departure->write(out));
  return departure.has_value();
}

bool drain_backlog(const Drainer& drainer, format::Buffer memory) {
  // Callbacks are promised one block at a time, and a small file must not overshoot its size.
  const std::uint64_t rotate_size = drainer.ring.constants().rotation.size;
  const bool batches = drainer.callbacks == nullptr && !memory.empty() &&
                       (rotate_size == 0 || rotate_size >= 16 * memory.size());
  const std::uint64_t size = drainer.ring.pool_size();
  const std::uint64_t hand = drainer.header().hand.get();
  std::uint64_t seen = 0;
  const auto skip_to_full = [&] {
    while (seen < size && !is_full(drainer.ring, (hand + seen) % size)) ++seen;
    return seen < size;
  };
  bool drained = false;
  while (!drainer.ring.ring_mode() && drainer.header().backlog.get() > 0 && skip_to_full()) {
    Output out(drainer);
    if (batches) {
      Batch batch(out, memory);
      while (!batch.is_full() && skip_to_full()) drained |= batch.add((hand + seen++) % size);
      batch.write();
    } else {
      drained |= drain_chunk(out, (hand + seen++) % size);
    }
    if (out.is_too_large()) break;
  }
  return drained;
}

bool flush_chunks(Output& out, std::uint64_t flags) {
  bool ok = true;
  out.ring().for_each_chunk(
      [&](std::uint64_t index) { ok = flush_chunk(out, index, flags) && ok; });
  return ok;
}

bool flush_chunks(Output& out) {
  // Labels last, so that the file has every label that its events could need.
  const bool events_written = flush_chunks(out, 0);
  return flush_chunks(out, format::stream_labels) && events_written;
}

void copy_label_changes(Output& out) {
  out.ring().for_each_chunk([&](std::uint64_t index) {
    const auto reading = ring::read_chunk(out.ring(), index);
    if (reading && reading->owner.flags == format::stream_labels &&
        reading->state.phase() != Phase::drained) {
      write_copy(out, *reading);
    }
  });
}

void write_last_blocks(Output& out, const ring::Slot& slot) {
  drain_chunk(out, out.ring().home_of(slot));
  // If this fails the totals in the close block still count what the stream lost.
  ring::write_stream_state(out.blocks(), out.ring(), slot, slot.emitted(),
                           out.ring().header().clock.last_alive());
}

}  // namespace telltale::drain
