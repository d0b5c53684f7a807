// Catalogue entries. The body of a catalogue block is a series of (number tag, text payload).
//
// An entry may be repeated, and may come after the events that use it. A reader skips unknown tags
// and whatever follows the members it knows. Each entry lists its members once, in `members`, and
// that list both writes and reads it. Decoded text points into the payload.
#pragma once

#include <concepts>
#include <optional>

#include "guest/format/bytes.hpp"
#include "guest/format/row.hpp"

namespace telltale::format {

enum class EntryTag : std::uint8_t {
  process = 1,
  type = 2,
  symbol = 3,
  stack = 4,
  module = 5,
  property = 6,
  sync = 7,
  setting = 8,
  warning = 9,
};

constexpr std::size_t max_entry_size = std::size_t{1} << 20;

/// Gaps in a stream's sequence are events that were overwritten, not lost.
constexpr std::uint64_t process_ring_mode = 1;
/// This file holds part of the recording on purpose, so gaps are not losses.
constexpr std::uint64_t process_excerpt = 2;

/// The first entry of a file.
struct ProcessEntry {
  static constexpr EntryTag tag = EntryTag::process;
  std::uint64_t flags = 0;
  std::int64_t pid = 0;
  std::int64_t monotonic_start = 0;  ///< The clocks, in nanoseconds, when the recording began.
  std::int64_t wall_start = 0;       ///< 0 if unknown.
  std::int64_t covers_from = 0;      ///< Monotonic; later than the start in a cut or rotated file.
  std::string_view library_version = {};
  std::string_view command = {};
  std::string_view host = {};
  std::string_view boot = {};  ///< Processes with the same text share a monotonic clock.
  std::string_view ring_path = {};

  void members(auto&& visit) {
    visit(flags, pid, monotonic_start, wall_start, covers_from, library_version, command, host,
          boot, ring_path);
  }
};

/// Followed in its payload by `field_count` FieldEntry, each followed by its EnumeratorEntry.
struct TypeEntry {
  static constexpr EntryTag tag = EntryTag::type;
  std::uint64_t id = 0;
  std::uint64_t shape = 0;
  std::string_view name = {};
  std::string_view kind = {};
  std::string_view description = {};
  std::uint64_t field_count = 0;

  void members(auto&& visit) { visit(id, shape, name, kind, description, field_count); }
};

struct FieldEntry {
  std::uint64_t type = 0;
  std::string_view name = {};
  std::string_view unit = {};
  std::uint64_t enumerator_count = 0;

  void members(auto&& visit) { visit(type, name, unit, enumerator_count); }
};

struct EnumeratorEntry {
  std::int64_t value = 0;
  std::string_view name = {};

  void members(auto&& visit) { visit(value, name); }
};

struct SymbolEntry {
  static constexpr EntryTag tag = EntryTag::symbol;
  std::uint64_t id = 0;
  std::string_view text = {};

  void members(auto&& visit) { visit(id, text); }
};

struct StackEntry {
  static constexpr EntryTag tag = EntryTag::stack;
  std::uint64_t id = 0;
  std::uint64_t native = 0;      ///< 1: return addresses. 0: symbol ids.
  std::string_view frames = {};  ///< u64 each, innermost first.

  void members(auto&& visit) { visit(id, native, frames); }
};

struct ModuleEntry {
  static constexpr EntryTag tag = EntryTag::module;
  std::uint64_t start = 0;
  std::uint64_t end = 0;
  std::uint64_t bias = 0;
  std::string_view build_id = {};
  std::string_view path = {};

  void members(auto&& visit) { visit(start, end, bias, build_id, path); }
};

/// Of the entries with one key, the highest serial holds.
struct PropertyEntry {
  static constexpr EntryTag tag = EntryTag::property;
  std::uint64_t serial = 0;
  std::string_view key = {};
  std::string_view value = {};

  void members(auto&& visit) { visit(serial, key, value); }
};

/// In place of the ticks of a sync point other than the first: the counter had jumped, and no stamp
/// in ticks is from after this moment.
constexpr std::uint64_t counter_given_up = 0;

/// The three clocks at one moment. Ticks between two sync points are interpolated.
struct SyncEntry {
  static constexpr EntryTag tag = EntryTag::sync;
  std::uint64_t ticks = 0;
  std::int64_t monotonic = 0;
  std::int64_t wall = 0;

  void members(auto&& visit) { visit(ticks, monotonic, wall); }
};

struct SettingEntry {
  static constexpr EntryTag tag = EntryTag::setting;
  std::uint64_t type = 0;
  std::int64_t monotonic = 0;
  std::uint64_t sample_every = 1;
  std::int64_t threshold_ns = 0;

  void members(auto&& visit) { visit(type, monotonic, sample_every, threshold_ns); }
};

struct WarningEntry {
  static constexpr EntryTag tag = EntryTag::warning;
  std::uint64_t incomplete = 0;  ///< 1 if it tells of missing data.
  std::string_view text = {};

  void members(auto&& visit) { visit(incomplete, text); }
};

inline void put(ByteWriter& out, std::uint64_t value) { out.number(value); }
inline void put(ByteWriter& out, std::int64_t value) { out.signed_number(value); }
inline void put(ByteWriter& out, std::string_view value) { out.text(value); }
inline void get(ByteReader& in, std::uint64_t& value) { value = in.number(); }
inline void get(ByteReader& in, std::int64_t& value) { value = in.signed_number(); }
inline void get(ByteReader& in, std::string_view& value) { value = in.text(); }

template <class Record>
void put_record(ByteWriter& out, Record record) {
  record.members([&](const auto&... member) { (put(out, member), ...); });
}

template <class Record>
Record get_record(ByteReader& in) {
  Record record;
  record.members([&](auto&... member) { (get(in, member), ...); });
  return record;
}

template <class Record>
std::optional<Record> parse_record(Bytes payload) {
  ByteReader in(payload);
  const auto record = get_record<Record>(in);
  return in.ok() ? std::optional(record) : std::nullopt;
}

/// At least the bytes that `put_record` writes.
template <class Record>
std::size_t record_size_bound(Record record) {
  std::size_t size = 0;
  const auto add = [&]<class Member>(const Member& member) {
    size += max_number_size;
    if constexpr (std::same_as<Member, std::string_view>) size += member.size();
  };
  record.members([&](const auto&... member) { (add(member), ...); });
  return size;
}

/// The layout of `type`, from the field entries that follow it; not `defined` if they are unsound.
inline Layout get_layout(const TypeEntry& type, ByteReader& in) {
  if (type.id == 0 || type.id > max_type_id || type.shape > TELLTALE_SHAPE_UNTIMED) return {};
  Layout layout{true, static_cast<std::uint8_t>(type.shape), 0, 0, 0, {}};
  for (std::uint64_t i = 0; i < type.field_count; ++i) {
    const auto field = get_record<FieldEntry>(in);
    if (field.type > UINT8_MAX || !layout.add_field(static_cast<std::uint8_t>(field.type))) {
      return {};
    }
    for (std::uint64_t j = 0; j < field.enumerator_count && in.ok(); ++j) {
      get_record<EnumeratorEntry>(in);
    }
  }
  return in.ok() ? layout : Layout{};
}

}  // namespace telltale::format
