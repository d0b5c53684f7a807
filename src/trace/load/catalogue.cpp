#include "trace/load/catalogue.hpp"

#include <charconv>

#include "guest/format/label_change.hpp"

namespace telltale::trace {
namespace {

/// `in` is at the fields, which are known to be sound.
EventType read_event_type(const format::TypeEntry& entry, format::ByteReader in) {
  EventType type{std::string(entry.name),
                 {},
                 static_cast<Shape>(entry.shape),
                 std::string(entry.kind),
                 std::string(entry.description)};
  if (type.kind.empty()) type.kind = type.domain();
  for (std::uint64_t i = 0; i < entry.field_count; ++i) {
    const auto stored = format::get_record<format::FieldEntry>(in);
    Field field{std::string(stored.name), static_cast<FieldType>(stored.type % TELLTALE_ARRAY),
                std::string(stored.unit), stored.type >= TELLTALE_ARRAY};
    for (std::uint64_t j = 0; j < stored.enumerator_count; ++j) {
      const auto enumerator = format::get_record<format::EnumeratorEntry>(in);
      field.enumerators.emplace_back(enumerator.value, enumerator.name);
    }
    type.fields.push_back(std::move(field));
  }
  return type;
}

/// The same text for equal definitions, whatever their ids and whether or not they spell out the
/// default kind.
std::string definition_key(format::TypeEntry entry, format::Bytes fields) {
  entry.id = 0;
  if (entry.kind.empty()) entry.kind = entry.name.substr(0, entry.name.find('.'));
  std::vector<std::uint8_t> buffer(format::record_size_bound(entry) + fields.size());
  format::ByteWriter out(buffer);
  format::put_record(out, entry);
  out.raw(fields);
  return std::string(format::as_text(out.written()));
}

}  // namespace

std::optional<std::pair<std::uint64_t, TypeId>> SharedNames::add_type(format::Bytes payload) {
  format::ByteReader in(payload);
  const auto entry = format::get_record<format::TypeEntry>(in);
  const format::ByteReader fields = in;
  const format::Layout layout = format::get_layout(entry, in);
  if (!layout.defined || entry.id == format::label_type_id) return std::nullopt;
  const auto [found, is_new] = type_by_definition_.try_emplace(
      definition_key(entry, fields.rest().first(fields.rest().size() - in.rest().size())),
      static_cast<TypeId>(types_.size()));
  if (is_new) {
    types_.push_back(read_event_type(entry, fields));
    layouts_.push_back(layout);
  }
  return std::pair(entry.id, found->second);
}

std::string_view SharedNames::keep(std::string_view text) {
  constexpr std::size_t page_size = std::size_t{64} << 10;
  if (texts_.empty() || texts_.back().capacity() - texts_.back().size() < text.size()) {
    texts_.emplace_back().reserve(std::max(page_size, text.size()));
  }
  std::string& page = texts_.back();
  page.append(text);
  return std::string_view(page).substr(page.size() - text.size());
}

bool Catalogue::add_block(format::Bytes body, SharedNames& names, std::optional<FileScope>& scope) {
  bool sound = true;
  const bool whole = for_each_entry(body, [&](format::EntryTag tag, format::Bytes payload) {
    sound = add_entry(tag, payload, names) && sound;
    if (tag != format::EntryTag::process) return;
    if (const auto entry = format::parse_record<format::ProcessEntry>(payload)) {
      if (!scope) scope = {.covers_from = entry->covers_from};
      scope->flags |= entry->flags;
    }
  });
  return whole && sound;
}

bool Catalogue::add_entry(format::EntryTag tag, format::Bytes payload, SharedNames& names) {
  const auto take = [&]<class Entry>(Entry) {
    const auto entry = format::parse_record<Entry>(payload);
    if (entry) add(*entry, names);
    return entry.has_value();
  };
  switch (tag) {
    case format::EntryTag::type: {
      const auto ids = names.add_type(payload);
      if (ids && types.find(ids->first) == nullptr) types.add(ids->first, ids->second);
      return ids.has_value();
    }
    case format::EntryTag::process:
      return take(format::ProcessEntry{});
    case format::EntryTag::symbol:
      return take(format::SymbolEntry{});
    case format::EntryTag::stack:
      return take(format::StackEntry{});
    case format::EntryTag::module:
      return take(format::ModuleEntry{});
    case format::EntryTag::property:
      return take(format::PropertyEntry{});
    case format::EntryTag::sync:
      return take(format::SyncEntry{});
    case format::EntryTag::setting:
      return take(format::SettingEntry{});
    case format::EntryTag::warning:
      return take(format::WarningEntry{});
    default:
      return true;
  }
}

void Catalogue::add(const format::ProcessEntry& entry, SharedNames& names) {
  if (process) {
    process->covers_from = std::min(process->covers_from, entry.covers_from);
    return;
  }
  process = entry;
  for (std::string_view* text : {&process->library_version, &process->command, &process->host,
                                 &process->boot, &process->ring_path}) {
    *text = names.keep(*text);
  }
}

void Catalogue::add(const format::SymbolEntry& entry, SharedNames& names) {
  if (entry.id != 0 && symbols.find(entry.id) == nullptr) {
    symbols.add(entry.id, names.keep(entry.text));
  }
}

void Catalogue::add(const format::StackEntry& entry, SharedNames& names) {
  if (entry.id == 0 || stacks.find(entry.id) != nullptr) return;
  Stack stack{entry.native != 0, std::vector<std::uint64_t>(entry.frames.size() / 8)};
  for (std::size_t i = 0; i < stack.frames.size(); ++i) {
    stack.frames[i] = format::load<std::uint64_t>(entry.frames.data() + 8 * i);
  }
  stacks.add(entry.id, names.keep(std::move(stack)));
}

void Catalogue::add(const format::ModuleEntry& entry, SharedNames& /*names*/) {
  const Module module{entry.start, entry.end, entry.bias, std::string(entry.build_id),
                      std::string(entry.path)};
  modules.try_emplace({module.start, module.end, module.path}, module);
}

void Catalogue::add(const format::PropertyEntry& entry, SharedNames& /*names*/) {
  auto& [serial, value] = properties[std::string(entry.key)];
  if (entry.serial < serial) return;
  serial = entry.serial;
  value = entry.value;
}

void Catalogue::add(const format::SyncEntry& entry, SharedNames& /*names*/) {
  syncs.push_back(entry);
}

void Catalogue::add(const format::SettingEntry& entry, SharedNames& /*names*/) {
  settings[{entry.monotonic, entry.type}] = entry;
}

void Catalogue::add(const format::WarningEntry& entry, SharedNames& names) {
  if (warned_.contains(entry.text)) return;
  warnings.push_back({entry.incomplete, names.keep(entry.text)});
  warned_.insert(warnings.back().text);
}

std::string_view Catalogue::property(std::string_view key) const {
  const auto found = properties.find(key);
  return found != properties.end() ? found->second.second : std::string_view();
}

std::optional<std::int64_t> Catalogue::number(std::string_view key) const {
  const std::string_view text = property(key);
  std::int64_t value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc{} || end != text.data() + text.size()) return std::nullopt;
  return value;
}

void Catalogue::seal() {
  types.seal();
  symbols.seal();
  stacks.seal();
  std::sort(syncs.begin(), syncs.end(), [](const auto& a, const auto& b) {
    return std::pair(a.monotonic, a.ticks) < std::pair(b.monotonic, b.ticks);
  });
  const auto same_moment = [](const auto& a, const auto& b) { return a.monotonic == b.monotonic; };
  syncs.erase(std::unique(syncs.begin(), syncs.end(), same_moment), syncs.end());
}

}  // namespace telltale::trace
