// Looking at a ring, and steering it, from outside.

#include "guest/ring/access.hpp"
#include "guest/ring/layout.hpp"
#include "guest/ring/trace_search.hpp"

namespace telltale::ring {
namespace {

const Header& header_of(const View& view) {
  return *reinterpret_cast<const Header*>(view.memory().data());
}

template <class Visit>
void walk_types(const Ring& ring, Visit visit) {
  std::array<bool, format::max_type_id + 1> seen{};
  ring.catalogue().walk(0, [&](const EntryLog::Entry& entry) {
    const auto type = entry.tag == format::EntryTag::type
                          ? format::parse_record<format::TypeEntry>(entry.payload)
                          : std::nullopt;
    if (type && type->id < seen.size() && !std::exchange(seen[type->id], true)) {
      visit(*type, ring.gates()[type->id]);
    }
    return true;
  });
}

}  // namespace

std::optional<View> View::of(format::Buffer memory) {
  return Ring::attach(memory) ? std::optional(View(memory)) : std::nullopt;
}

std::uint64_t View::recording() const { return header_of(*this).constants.recording; }

std::int64_t View::pid() const { return header_of(*this).constants.pid; }

bool View::ring_mode() const {
  return (header_of(*this).constants.process_flags & format::process_ring_mode) != 0;
}

std::uint64_t View::buffer_size() const {
  const Geometry& geometry = header_of(*this).constants.geometry;
  return geometry.chunk_size * geometry.chunk_count;
}

std::optional<format::ProcessEntry> View::process() const {
  const auto ring = Ring::attach(memory_);
  return ring ? ring->process() : std::nullopt;
}

Path View::trace_path() const { return header_of(*this).trace.path.get(); }

bool View::drains_into(const char* path) const {
  const auto file = identity_of(path);
  // By name too, since a volume's device number may change when its container restarts.
  return file &&
         (file == header_of(*this).trace.identity() || file == identity_of(trace_path().c_str()));
}

bool View::has_trace_in_place() const {
  const auto ring = Ring::attach(memory_);
  return ring && trace_is_in_place(*ring);
}

void ask_for_heap_snapshot(const View& view) {
  if (const auto ring = Ring::attach(view.memory())) ring->header().heap_snapshot_wanted.set(1);
}

bool switch_kinds(const View& view, std::string_view rules) {
  const auto ring = Ring::attach(view.memory());
  if (!ring || !ring->header().rules.apply(rules)) return false;
  // Whoever sets a gate checks afterwards that the rules are still those it went by, so the last
  // word on each gate is from the latest rules. The host's refresh_gates does likewise.
  KindRules::List list;
  for (std::uint64_t version = 0; version != ring->header().rules.version();) {
    version = ring->header().rules.read(list);
    walk_types(*ring, [&](const format::TypeEntry& type, Shared<std::uint32_t>& gate) {
      if (KindRules::allow(list.view(), type)) {
        gate.set_bits(TELLTALE_GATE_ON);
      } else {
        gate.clear_bits(TELLTALE_GATE_ON);
      }
    });
  }
  return true;
}

void for_each_type(const View& view,
                   void (*visit)(const format::TypeEntry& type, bool on, void* context),
                   void* context) {
  const auto ring = Ring::attach(view.memory());
  if (!ring) return;
  walk_types(*ring, [&](const format::TypeEntry& type, const Shared<std::uint32_t>& gate) {
    visit(type, (gate.get() & TELLTALE_GATE_ON) != 0, context);
  });
}

}  // namespace telltale::ring
