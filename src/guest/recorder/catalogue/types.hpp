// The event types that the process has used, and the gate in front of each.
#pragma once

#include "guest/format/entries.hpp"
#include "guest/recorder/host.hpp"

namespace telltale::recorder {

using ring::gate_kept;
using ring::gate_monotonic;
using ring::gate_refused;
using ring::gate_sampled;
using ring::gate_threshold;
using ring::gate_triggers;
using ring::gate_unsettled;

constexpr std::uint16_t type_id_of(std::uint32_t gate) { return gate & format::row_type_mask; }

struct TypeInfo {
  format::Layout layout;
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
  ring::Gates short_span_ticks;  ///< See TELLTALE_GATE_TO_BOUND.
  ring::Shared<std::uint32_t> last_id;
  /// Few programs have more than these, and they are found at no cost.
  std::array<TypeInfo, 256> first_types;
  ring::GrowingArray<TypeInfo, 256, format::max_type_id + 1> later_types;

  /// For an id that has been registered.
  TypeInfo& info(std::uint32_t id) {
    return id < first_types.size() ? first_types[id] : later_types[id - first_types.size()];
  }

  format::Buffer gate_memory() { return {reinterpret_cast<std::uint8_t*>(&gates), sizeof gates}; }

  template <class Visit>
  void for_each(Visit visit) {
    for (std::uint32_t id = last_id.load(); id != 0; --id) {
      if (id >= first_types.size() && later_types.find(id - first_types.size()) == nullptr)
        continue;
      if (const auto definition = info(id).definition()) visit(id, *definition);
    }
  }
};

static_assert(offsetof(TypeTable, short_span_ticks) ==
              TELLTALE_GATE_TO_BOUND * sizeof(std::uint32_t));

/// False if its memory cannot be had. A recording or a registered type implies that it has been.
bool prepare_type_table();
extern ring::Shared<TypeTable*> mapped_type_table;
inline TypeTable& type_table() { return *mapped_type_table.get(); }

/// Registers the type and points it at its gate. 0 or an errno. Guest.
int bind_type(telltale_type& type);

}  // namespace telltale::recorder
