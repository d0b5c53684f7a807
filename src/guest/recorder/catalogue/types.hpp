// The event types that the process has used, and the gate in front of each.
#pragma once

#include "guest/format/entries.hpp"
#include "guest/recorder/host.hpp"

namespace telltale::recorder {

// Reasons, beside those in emit.h, for an event to go through the library.
constexpr std::uint32_t gate_unsettled = 1U << 18;  ///< A recording is about to begin.
constexpr std::uint32_t gate_refused = 1U << 19;    ///< The type could not be registered.
constexpr std::uint32_t gate_sampled = 1U << 20;
constexpr std::uint32_t gate_kept = 1U << 21;       ///< Rare, so ring mode keeps copies.
constexpr std::uint32_t gate_monotonic = 1U << 22;  ///< The counter is not to be trusted.
constexpr std::uint32_t gate_triggers = 1U << 23;

constexpr std::uint16_t type_id_of(std::uint32_t gate) { return gate & format::row_type_mask; }

struct TypeInfo {
  /// Its catalogue entry; null for an id that is not in use. Set after `entry_size` and the layout.
  ring::Shared<const std::uint8_t*> entry;
  std::size_t entry_size;
  ring::Shared<std::uint32_t> default_sample_every;
  ring::Shared<std::int64_t> default_threshold;

  ring::Shared<std::uint32_t> sample_every;  ///< 0 keeps all.
  ring::Shared<std::int64_t> threshold;
  ring::Shared<std::int64_t> trigger_plus_one;  ///< 0 if it triggers no snapshot.
  ring::Shared<std::uint64_t> keep_area;        ///< See keep.cpp.

  [[nodiscard]] std::optional<format::TypeEntry> definition() const;
};

struct TypeTable {
  /// First, so that it is page-aligned. Its address never changes; while there is a recording the
  /// ring's gates are mapped over it.
  ring::Gates gates;
  format::Layouts layouts;
  std::array<TypeInfo, format::max_type_id + 1> info;
  ring::Shared<std::uint32_t> last_id;

  format::Buffer gate_memory() { return {reinterpret_cast<std::uint8_t*>(&gates), sizeof gates}; }

  template <class Visit>
  void for_each(Visit visit) {
    for (std::uint32_t id = last_id.load(); id != 0; --id) {
      if (const auto definition = info[id].definition()) visit(id, *definition);
    }
  }
};

/// False if its memory cannot be had. A recording or a registered type implies that it has been.
bool prepare_type_table();
extern ring::Shared<TypeTable*> mapped_type_table;
inline TypeTable& type_table() { return *mapped_type_table.get(); }

/// Registers the type and points it at its gate. 0 or an errno. Guest.
int bind_type(telltale_type& type);

}  // namespace telltale::recorder
