#include "formats/tuningfork/jikes.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <map>

#include "domains/gc.hpp"

namespace telltale::import::tuningfork {
namespace {

namespace gc = domains::gc;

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
    if (started_.end(feedlet)) ++unpaired_;
    started_.begin(feedlet, time, word_of(values[0]));
  } else if (role == Role::gc_stop) {
    const auto start = started_.end(feedlet);
    if (!start) {
      ++unpaired_;
      return;
    }
    emit_collection(*start, time, false);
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
  for (const Started::Span& span : started_.end_all()) emit_collection(span, end, true);
  output_.stream = feed;
  emit_sizes();
}

void Jikes::emit_collection(const Started::Span& span, trace::Time end, bool open) {
  const std::uint32_t cause =
      output_.writer.symbol(gc_reasons[span.detail < gc_reasons.size() ? span.detail : 0]);
  output_.stream = span.key;
  output_.span(span.start, end, gc::Collection{.cause = cause, .generation = TELLTALE_GC_FULL},
               open);
  output_.span(span.start, end, gc::Pause{.scope = TELLTALE_GC_WORLD, .cause = cause}, open);
}

void Jikes::emit_sizes() {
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
      output_.instant(change.time, gc::Heap{.space = output_.writer.symbol(name), .used = bytes});
    }
    if (!held.empty() || limit != 0) {
      output_.instant(change.time, gc::Heap{.used = total, .limit = limit});
    }
  }
}

}  // namespace telltale::import::tuningfork
