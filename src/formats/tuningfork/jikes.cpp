#include "formats/tuningfork/jikes.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

namespace telltale::import::tuningfork {
namespace {

constexpr std::array<std::string_view, 5> gc_reasons{"unknown", "concurrent phase", "requested",
                                                     "memory short", "internal"};

/// A machine word that the VM cut to 32 bits.
std::uint64_t word_of(const trace::Value& value) { return value.bits() & UINT32_MAX; }

}  // namespace

Jikes::Role Jikes::role_of(const TypeDefinition& type) {
  const auto integers =
      std::ranges::count(type.attributes, trace::FieldType::i32, &Attribute::type);
  if (type.name == "GC Start" && integers >= 1) return Role::gc_start;
  if (type.name == "GC Stop") return Role::gc_stop;
  if (type.name == "Page Action" && integers >= 4) return Role::page_action;
  if (type.name == "Heapsize" && integers >= 1) return Role::heap_size;
  return Role::none;
}

void Jikes::take(Role role, trace::Writer::Stream feedlet, trace::Time time,
                 std::span<const trace::Value> values) {
  if (role == Role::gc_start) {
    if (!started_.insert_or_assign(feedlet, Start{time, word_of(values[0])}).second) ++unpaired_;
  } else if (role == Role::gc_stop) {
    const auto start = started_.extract(feedlet);
    if (start.empty()) {
      ++unpaired_;
      return;
    }
    emit_collection(feedlet, start.mapped(), time, false);
    changes_.push_back({.time = time, .role = role});
  } else if (role == Role::page_action) {
    const std::uint64_t bytes = word_of(values[2]) * heap_.page_size;
    const bool released = values[3].bits() != 0;
    changes_.push_back(
        {time, released ? -bytes : bytes, static_cast<std::int32_t>(values[0].bits()), role});
  } else if (role == Role::heap_size) {
    changes_.push_back({.time = time, .bytes = word_of(values[0]), .role = role});
  }
}

void Jikes::finish(trace::Writer::Stream feed, trace::Time end) {
  for (const auto& [feedlet, start] : started_) emit_collection(feedlet, start, end, true);
  emit_sizes({writer_, feed});
}

const GcTypes& Jikes::types() { return types_ ? *types_ : types_.emplace(writer_); }

void Jikes::emit_collection(trace::Writer::Stream feedlet, Start start, trace::Time end,
                            bool open) {
  const Output output{writer_, feedlet};
  const std::string_view cause = gc_reasons[start.reason < gc_reasons.size() ? start.reason : 0];
  output.span(types().collection, start.time, end, {cause, int{TELLTALE_GC_FULL}, 0, 0, 0}, open);
  output.span(types().pause, start.time, end, {int{TELLTALE_GC_WORLD}, cause, false}, open);
}

void Jikes::emit_sizes(const Output& feed) {
  std::ranges::stable_sort(changes_, {}, &Change::time);
  std::map<std::int32_t, std::uint64_t> held;
  std::uint64_t total = 0;
  std::uint64_t limit = 0;
  for (const Change& change : changes_) {
    if (change.role == Role::heap_size) limit = change.bytes;
    if (change.role == Role::page_action) {
      std::string& name = heap_.spaces[change.space];
      if (name.empty()) name = fmt::format("space {}", change.space);
      // A space may give back pages that it took before the feed began.
      std::uint64_t& bytes = held[change.space];
      total -= bytes;
      bytes = not_negative(bytes + change.bytes);
      total += bytes;
      feed.instant(types().heap, change.time, {name, bytes, 0, 0});
    }
    if (!held.empty() || limit != 0) feed.instant(types().heap, change.time, {0, total, 0, limit});
  }
}

}  // namespace telltale::import::tuningfork
