#include "guest/recorder/emit/keep.hpp"

#include "guest/recorder/emit/gates.hpp"

namespace telltale::recorder {
namespace {

constexpr std::uint64_t keep_allowance = 2048;
/// Events whose strings and arrays come to more than this are not kept.
constexpr std::size_t kept_parts_size = 200;

ring::KeepArea& head_of(format::Buffer area) {
  return *reinterpret_cast<ring::KeepArea*>(area.data());
}

// TypeInfo::keep_area is the recording's generation in the high half and the area in the low.
std::optional<format::Buffer> area_of(const Recording& recording, std::uint32_t id) {
  const std::uint64_t word = type_table().info(id).keep_area.load();
  if (word >> 32 != recording.generation) return std::nullopt;
  return recording.ring.keep_area(word & UINT32_MAX);
}

std::optional<format::Buffer> add_area(Recording& recording, const Row& row) {
  const ring::Shield shield;
  ring::Shared<std::uint64_t>& word = type_table().info(type_id_of(row.tag)).keep_area;
  const std::uint64_t stale = word.load();
  if (stale >> 32 > recording.generation) return std::nullopt;
  std::uint64_t index = 0;
  do {
    if (const auto added = area_of(recording, type_id_of(row.tag))) return added;
    index = recording.ring.keep_areas_used();
    if (index == recording.ring.geometry().keep_area_count ||
        !recording.storage.reserve(recording.ring.keep_area(index))) {
      return std::nullopt;
    }
  } while (!recording.header().keep_areas_used.replace(index, index + 1));

  const format::Layout& layout = row.layout();
  const std::size_t row_size = layout.fields_offset(format::row_given) + layout.fields_size +
                               (layout.variable_count != 0 ? kept_parts_size : 0);
  ring::KeepArea& head = head_of(recording.ring.keep_area(index));
  head.type.set(type_id_of(row.tag));
  head.place_size.store(format::round_up(sizeof(ring::KeptEvent) + row_size, 8));
  word.replace(stale, std::uint64_t{recording.generation} << 32 | index);
  return area_of(recording, type_id_of(row.tag));
}

/// Gates outlast recordings, so a thread that a stop has overtaken puts the gate right again.
void stop_keeping(const Recording& recording, std::uint32_t id) {
  type_table().gates[id].clear_bits(gate_kept);
  if (host.recording.load() == &recording) return;
  const ring::Shield shield;
  const NestedCalls nested;
  refresh_gate(id);
}

}  // namespace

void keep_copy(Recording& recording, const ring::Slot& slot, const Row& row) {
  auto area = area_of(recording, type_id_of(row.tag));
  if (!area) area = add_area(recording, row);
  if (!area) {
    stop_keeping(recording, type_id_of(row.tag));
    return;
  }
  ring::KeepArea& head = head_of(*area);
  const std::uint64_t period_start = head.period_start.load();
  const std::uint64_t ticket = head.next_ticket.add(1);
  if (ticket - period_start >= keep_allowance) {
    stop_keeping(recording, type_id_of(row.tag));
    head.unbroken_since.store(ring::KeepArea::flooding);
    return;
  }

  const std::size_t place_size = head.place_size.get();  // 0 if the recording has just ended.
  const std::size_t size = row.size();
  if (sizeof(ring::KeptEvent) + size > place_size) return;
  const format::Buffer places = area->subspan(sizeof head);
  const format::Buffer place = places.subspan(ticket % (places.size() / place_size) * place_size);
  auto& kept = *reinterpret_cast<ring::KeptEvent*>(place.data());
  // A writer from a lap ago may be stopped in this place; then it is not ours to use.
  const std::uint64_t version = kept.version.get();
  if (version % 2 != 0 || !kept.version.replace(version, version + 1)) return;
  ring::before_overwriting();
  kept.source.set({slot.stream.get(), slot.emitted() - 1, row.anchor(recording.clock()),
                   static_cast<std::uint32_t>(recording.ring.index_of(slot)),
                   static_cast<std::uint32_t>(slot.thread.get())});
  row.write(place.subspan(sizeof kept, size));
  kept.version.release(2 * (ticket + 1));  // Pairs with the acquire in write_kept_event.
}

}  // namespace telltale::recorder
