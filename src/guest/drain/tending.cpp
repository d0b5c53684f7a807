#include "guest/drain/tending.hpp"

#include "guest/drain/drain.hpp"
#include "guest/drain/rotation.hpp"
#include "guest/drain/trace_names.hpp"
#include "guest/ring/hints.hpp"
#include "guest/ring/notices.hpp"

namespace telltale::drain {
namespace {

using ring::SlotPhase;

/// The first ticks each keep a sync point, so that a short run has a good rate too.
constexpr std::uint64_t early_ticks = 6;
/// Whoever closes a file reads back the heads of no more than this.
constexpr std::uint64_t index_stride = std::uint64_t{32} << 20;

void renew_keep_allowances(const ring::Ring& ring) {
  for (std::uint64_t i = 0; i < ring.keep_areas_used(); ++i) {
    auto& area = *reinterpret_cast<ring::KeepArea*>(ring.keep_area(i).data());
    area.period_start.store(area.next_ticket.load());
    if (area.unbroken_since.load() != ring::KeepArea::flooding) continue;
    ring.gates()[area.type.get() & format::row_type_mask].set_bits(ring::gate_kept);
    area.unbroken_since.replace(ring::KeepArea::flooding, area.next_ticket.load());
  }
}

/// An ended stream's open spans may yet end on other threads, so it keeps its slot until they have.
void tend_slots(Output& out) {
  const ring::Ring& ring = out.ring();
  for (std::uint64_t i = 0; i < ring.slots_used(); ++i) {
    ring::Slot& slot = ring.slot(i);
    drain_chunk(out, ring.home_of(slot));
    if (slot.phase.get() == SlotPhase::ended && !ring::has_open_spans(slot) &&
        slot.phase.replace(SlotPhase::ended, SlotPhase::ending)) {
      write_last_blocks(out, slot);
      slot.phase.store(SlotPhase::free);  // Pairs with the exchange in take_free.
    }
  }
}

void write_new_sync_points(Output& out) {
  ring::Header& header = out.ring().header();
  // An idle recording's file does not grow.
  if (header.trace.has_new_events.exchange(0) == 0) return;
  ring::Shared<std::int64_t>& written_until = header.tending.sync_written_until;
  out.write_sync_points(std::max(written_until.get(), out.drainer().now() - 3 * ring::second));
  written_until.set(header.clock.last_alive().monotonic);
}

void tend_file(const Drainer& drainer, bool early, bool each_second) {
  Output out(drainer);
  tend_slots(out);
  if (each_second) {
    flush_chunks(out);
    if (drainer.ring.meter_cells_used() != 0 && out.write_catalogue()) {
      ring::write_meters(out.blocks(), drainer.ring, ring::Meters::changed, true);
    }
  }
  if (early || each_second) write_new_sync_points(out);

  ring::Shared<std::uint64_t>& last_index = drainer.header().trace.last_index;
  if (out.status() && out.status()->size >= index_stride) {
    last_index.set(
        out.file().extend_index(last_index.get(), indexing_for(drainer.ring), index_stride));
  }
}

}  // namespace

void tick(const Drainer& drainer) {
  ring::Tending& tending = drainer.header().tending;
  const std::int64_t now = drainer.now();
  const std::uint64_t ticks = tending.ticks.add(1) + 1;
  const bool early = ticks - 1 < early_ticks;
  tending.next_tick.set(now + (early ? ring::millisecond << ticks : tick_period));
  const bool each_second = now >= tending.next_second.get();
  // A little short, so that a watcher which looks once a second does not miss it by a hair.
  if (each_second) tending.next_second.set(now + ring::second - tick_period / 2);

  // The very first tick may come too soon after the start to improve on its sync points.
  check_clock(drainer, (early && ticks > 1) || each_second);
  check_trace_file(drainer);
  if (drainer.header().hints_in_doubt.load() != 0) ring::recount_hints(drainer.ring);
  if (drainer.ring.ring_mode()) {
    renew_keep_allowances(drainer.ring);
  } else {
    tend_file(drainer, early, each_second);
  }
}

void check_clock(const Drainer& drainer, bool keep) {
  format::SyncEntry point = ring::take_sync_point();
  point.monotonic += drainer.clock_skew;
  if (drainer.header().clock.check(point, keep)) return;
  // The host's set_gates looks at the clock again after it has set a gate.
  for (ring::Shared<std::uint32_t>& gate : drainer.ring.gates())
    gate.set_bits(ring::gate_monotonic);
  ring::raise_notice(drainer.ring, ring::Notice::clock);
}

std::uint64_t note_activity(const ring::Ring& ring) {
  std::uint64_t sum = ring.header().last_stream.get();
  for (std::uint64_t i = 0; i < ring.slots_used(); ++i) {
    ring::Slot& slot = ring.slot(i);
    const std::uint64_t emitted = slot.emitted();
    if (slot.idle_at.get() != emitted) slot.idle_at.set(emitted);
    sum += emitted;
  }
  return sum;
}

void check_ring_file(const ring::Ring& ring, int descriptor) {
  const auto status = ring::status_of(descriptor);
  if (status && status->is_deleted) ring::raise_notice(ring, ring::Notice::ring_removed);
}

void check_trace_file(const Drainer& drainer) {
  if (drainer.callbacks != nullptr) return;
  const Output out(drainer);
  if (out.status() && out.status()->is_regular && out.status()->is_deleted) {
    replace_deleted_file(out);
  }
}

ring::Path next_snapshot_path(const ring::Ring& ring, std::string_view trace) {
  ring::Shared<std::uint64_t>& made = ring.header().trace.snapshots_made;
  for (std::uint64_t number = made.add(1) + 1;; ++number) {
    const ring::Path path = numbered_path(trace, "snapshot", number);
    if (path.overflowed() || !ring::identity_of(path.c_str())) return path;
    made.add(1);
  }
}

void take_wanted_snapshot(const Drainer& drainer) {
  ring::Shared<std::uint32_t>& wanted = drainer.header().tending.snapshot_wanted;
  if (wanted.load() == 0) return;
  wanted.store(0);  // Before the ring is read: a later trigger gets a snapshot of its own.
  const ring::Path path = next_snapshot_path(drainer.ring, drainer.trace_path.view());
  const int error =
      ring::write_excerpt(drainer.ring, path.c_str(), format::Ending::excerpt, &drainer.access);
  if (error != 0) ring::raise_notice(drainer.ring, ring::Notice::snapshot, error);
}

}  // namespace telltale::drain
