// What catalogue blocks say. Entries may repeat and come in any order.
#pragma once

#include <algorithm>
#include <deque>
#include <map>
#include <set>
#include <unordered_map>

#include "guest/format/entries.hpp"
#include "telltale/reader.hpp"

namespace telltale::trace {

/// Values by the ids that a process gave them. Memory follows their number, not the largest id.
template <class Value>
class IdTable {
 public:
  using Item = std::pair<std::uint64_t, Value>;

  /// Of several values for one id, the first holds. Found at the latest after `seal`.
  void add(std::uint64_t id, Value value) {
    const bool in_order = sorted_ == items_.size() && (sorted_ == 0 || items_.back().first < id);
    items_.emplace_back(id, value);
    if (in_order) ++sorted_;
  }
  void seal() {
    if (sorted_ == items_.size()) return;
    const auto by_id = [](const Item& a, const Item& b) { return a.first < b.first; };
    const auto same_id = [](const Item& a, const Item& b) { return a.first == b.first; };
    std::stable_sort(items_.begin(), items_.end(), by_id);
    items_.erase(std::unique(items_.begin(), items_.end(), same_id), items_.end());
    sorted_ = items_.size();
  }
  [[nodiscard]] const Value* find(std::uint64_t id) const {
    if (sorted_ == 0) return nullptr;
    const std::uint64_t if_dense = id - items_.front().first;
    if (if_dense < sorted_ && items_[if_dense].first == id) return &items_[if_dense].second;
    const Item* end = items_.data() + sorted_;
    const Item* found =
        std::partition_point(items_.data(), end, [&](const Item& item) { return item.first < id; });
    return found != end && found->first == id ? &found->second : nullptr;
  }
  [[nodiscard]] std::span<const Item> items() const { return std::span(items_).first(sorted_); }

 private:
  std::vector<Item> items_;
  std::size_t sorted_ = 0;  ///< So many items at the front have rising ids.
};

/// What all processes share. Nothing handed out moves, except `types`.
class SharedNames {
 public:
  /// `payload` is that of a type entry. Gives the process's id for it and ours, if it is sound.
  std::optional<std::pair<std::uint64_t, TypeId>> add_type(format::Bytes payload);
  std::string_view keep(std::string_view text);
  const Stack* keep(Stack stack) { return &stacks_.emplace_back(std::move(stack)); }

  [[nodiscard]] const std::vector<EventType>& types() const { return types_; }
  [[nodiscard]] const format::Layout& layout(TypeId type) const { return layouts_[type]; }

 private:
  std::vector<EventType> types_;
  std::vector<format::Layout> layouts_;
  std::unordered_map<std::string, TypeId> type_by_definition_;
  std::deque<std::string> texts_;
  std::deque<Stack> stacks_;
};

/// What one file's process entries say of that file.
struct FileScope {
  std::uint64_t flags = 0;
  std::int64_t covers_from = 0;
};

/// One recording's entries. Its text lives in the SharedNames.
struct Catalogue {
  std::optional<format::ProcessEntry> process;  ///< With the earliest `covers_from` of any file.
  IdTable<TypeId> types;
  IdTable<std::string_view> symbols;
  IdTable<const Stack*> stacks;
  std::vector<format::SyncEntry> syncs;  ///< After `seal`, by monotonic time, each once.
  std::map<std::string, std::pair<std::uint64_t, std::string>, std::less<>> properties;
  std::map<std::tuple<std::uint64_t, std::uint64_t, std::string>, Module> modules;
  std::map<std::pair<std::int64_t, std::uint64_t>, format::SettingEntry> settings;
  std::vector<format::WarningEntry> warnings;

  /// False if some entry is unsound; the others are taken. A process entry adds to `scope`.
  bool add_block(format::Bytes body, SharedNames& names, std::optional<FileScope>& scope);
  void seal();
  /// Empty if there is no such property.
  [[nodiscard]] std::string_view property(std::string_view key) const;
  [[nodiscard]] std::optional<std::int64_t> number(std::string_view key) const;

 private:
  bool add_entry(format::EntryTag tag, format::Bytes payload, SharedNames& names);
  void add(const format::ProcessEntry& entry, SharedNames& names);
  void add(const format::SymbolEntry& entry, SharedNames& names);
  void add(const format::StackEntry& entry, SharedNames& names);
  void add(const format::ModuleEntry& entry, SharedNames& names);
  void add(const format::PropertyEntry& entry, SharedNames& names);
  void add(const format::SyncEntry& entry, SharedNames& names);
  void add(const format::SettingEntry& entry, SharedNames& names);
  void add(const format::WarningEntry& entry, SharedNames& names);

  std::set<std::string_view> warned_;
};

/// Calls `visit(tag, payload)` for each entry of a catalogue block. False if they do not fill it.
bool for_each_entry(format::Bytes body, auto&& visit) {
  format::ByteReader in(body);
  while (!in.rest().empty()) {
    const std::uint64_t tag = in.number();
    const std::string_view payload = in.text();
    if (in.ok() && tag <= UINT8_MAX && payload.size() <= format::max_entry_size) {
      visit(static_cast<format::EntryTag>(tag), format::as_bytes(payload));
    }
  }
  return in.ok();
}

}  // namespace telltale::trace
