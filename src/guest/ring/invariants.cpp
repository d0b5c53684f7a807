#include "guest/ring/invariants.hpp"

#include "guest/ring/chunk_reading.hpp"

namespace telltale::ring {
namespace {

const char* broken_in_header(const Ring& ring) {
  const Header& header = ring.header();
  const Geometry& geometry = ring.geometry();
  if (header.magic.get() != ring_magic || header.version != layout_version ||
      std::memcmp(&header.constants, &ring.constants(), sizeof(Constants)) != 0) {
    return "the constants do not change";
  }
  if (header.slots_used.get() > geometry.slot_count ||
      header.keep_areas_used.get() > geometry.keep_area_count ||
      header.meter_cells_used.get() > geometry.meter_cell_count ||
      header.label_levels_used.get() > geometry.label_levels ||
      header.catalogue.reserved.get() > geometry.catalogue_size ||
      header.catalogue.tail.get() > header.catalogue.reserved.get()) {
    return "no part is used beyond its size";
  }
  if (header.tending.tender.get() > Tender::watcher) return "every state is a known one";
  return ring.process() ? nullptr : "the catalogue begins with the process";
}

bool free_places_are_linked(const Slot& slot) {
  std::uint64_t offset = slot.spans.first_free;
  for (std::size_t links = 0; offset != 0 && links < slot.spans.places.size(); ++links) {
    const std::uint64_t within = offset - offsetof(telltale_span_list, places);
    if (within >= sizeof slot.spans.places || within % sizeof(SpanPlace) != 0) return false;
    offset = slot.spans.places[within / sizeof(SpanPlace)].state.get();
  }
  return offset == 0;
}

const char* broken_in_slot(const Ring& ring, const Slot& slot) {
  if (slot.phase.get() > SlotPhase::ended) return "every state is a known one";
  if (!slot.in_use()) return nullptr;
  if (slot.stream.get() == 0 || slot.stream.get() > ring.header().last_stream.get()) {
    return "a stream's number has been given out";
  }
  if (!free_places_are_linked(slot)) return "the list of free places holds only free places";
  const std::uint64_t index = slot.chunk_index.get();
  if (slot.chunk_state.get() != 0 && index >= ring.pool_size() && index != ring.home_of(slot)) {
    return "a stream writes to the pool or to its own home chunk";
  }
  return nullptr;
}

bool rows_fill(format::Bytes rows, std::uint64_t count) {
  for (; count != 0 && rows.size() >= format::row_header_size; --count) {
    const std::size_t size = format::load<std::uint16_t>(rows.data() + 2);
    // A row that fills the largest chunk gives its size as 0.
    const std::size_t taken = size == 0 && rows.size() > UINT16_MAX ? rows.size() : size;
    if (taken < format::row_header_size || taken > rows.size()) return false;
    rows = rows.subspan(taken);
  }
  return count == 0 && rows.empty();
}

const char* broken_in_chunk(const Ring& ring, std::uint64_t index) {
  const auto state = ChunkState::of(ring.chunk(index).state.get());
  if (state.phase() > Phase::drained) return "every state is a known one";
  if (state.phase() < Phase::open) return nullptr;
  const auto reading = read_chunk(ring, index);
  if (!reading) return "a chunk's owner is a slot in use, and an open one holds that slot's cursor";
  if (reading->owner.stream == 0 || reading->owner.stream > ring.header().last_stream.get()) {
    return "a stream's number has been given out";
  }
  if (ring.ring_mode() && state.phase() > Phase::full) return "ring mode drains nothing";
  const bool whole =
      rows_fill(ring.rows(index).first(reading->filled.bytes), reading->filled.count);
  return whole ? nullptr : "a chunk's extent is exactly its whole rows";
}

}  // namespace

const char* broken_invariant(const Ring& ring) {
  const char* broken = broken_in_header(ring);
  for (std::uint64_t i = 0; broken == nullptr && i < ring.slots_used(); ++i) {
    broken = broken_in_slot(ring, ring.slot(i));
  }
  ring.for_each_chunk([&](std::uint64_t index) {
    if (broken == nullptr) broken = broken_in_chunk(ring, index);
  });
  return broken;
}

}  // namespace telltale::ring
