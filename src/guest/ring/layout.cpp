#include "guest/ring/layout.hpp"

namespace telltale::ring {
namespace {

bool is_sound(const Geometry& geometry) {
  constexpr std::uint64_t max_keep_area_size = std::uint64_t{1} << 20;
  return geometry.chunk_size >= 1024 && geometry.chunk_size <= format::max_chunk_size &&
         geometry.chunk_count != 0 &&
         geometry.chunk_count <= max_pool_bytes / geometry.chunk_size &&
         geometry.slot_count <= max_slots && geometry.catalogue_size <= max_catalogue_size &&
         geometry.meter_cell_count <= max_meter_cells &&
         geometry.label_levels <= LabelTable::max_levels &&
         geometry.keep_area_size >= sizeof(KeepArea) && geometry.keep_area_size % 64 == 0 &&
         geometry.keep_area_size <= max_keep_area_size &&
         geometry.keep_area_count <= format::max_type_id;
}

}  // namespace

std::optional<Ring> Ring::attach(format::Buffer memory) {
  if (memory.size() < sizeof(Header)) return std::nullopt;
  const auto& header = *reinterpret_cast<const Header*>(memory.data());
  // Pairs with the release in Recording::create.
  if (header.magic.acquire() != ring_magic || header.version != layout_version) return std::nullopt;
  const Constants constants = header.constants;
  if (!is_sound(constants.geometry) || size_for(constants.geometry) > memory.size()) {
    return std::nullopt;
  }
  return Ring(memory, constants);
}

Ring::Ring(format::Buffer memory, const Constants& constants)
    : memory_(memory), constants_(constants) {
  const Geometry& geometry = constants.geometry;
  const auto after = [](std::size_t start, std::size_t size) {
    return format::round_up(start + size, part_alignment);
  };
  slots_ = after(descriptors_offset, geometry.chunk_count * sizeof(Chunk));
  pool_ = after(slots_, geometry.slot_count * slot_size);
  catalogue_ = after(pool_, geometry.chunk_count * geometry.chunk_size);
  meters_ = after(catalogue_, geometry.catalogue_size);
  labels_ = after(meters_, geometry.meter_cell_count * sizeof(MeterCell));
  keep_ = after(labels_, LabelTable::size_for(geometry.label_levels));
  size_ = after(keep_, geometry.keep_area_count * geometry.keep_area_size);
}

std::optional<format::ProcessEntry> Ring::process() const {
  std::optional<format::ProcessEntry> found;
  catalogue().walk(0, [&](const EntryLog::Entry& first) {
    if (first.tag == format::EntryTag::process) {
      found = format::parse_record<format::ProcessEntry>(first.payload);
    }
    return false;
  });
  return found;
}

}  // namespace telltale::ring
