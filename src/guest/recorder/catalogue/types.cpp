#include "guest/recorder/catalogue/types.hpp"

#include <cerrno>

#include "guest/format/label_change.hpp"
#include "guest/recorder/catalogue/catalogue.hpp"
#include "guest/recorder/emit/gates.hpp"
#include "guest/recorder/first_recorder.hpp"
#include "guest/recorder/settings.hpp"
#include "guest/recorder/warnings.hpp"

namespace telltale::recorder {

ring::Shared<TypeTable*> mapped_type_table;

namespace {

constexpr std::uint32_t refused_gate = TELLTALE_GATE_ON | gate_refused;

std::string_view or_empty(const char* text) { return text != nullptr ? text : ""; }

/// What is wrong with the definition, if anything.
const char* fault_in(const telltale_type& type) {
  if (or_empty(type.name).empty()) return "it has no name";
  if (type.shape < 0 || type.shape > TELLTALE_SHAPE_UNTIMED) return "its shape is unknown";
  if (type.field_count > TELLTALE_MAX_FIELDS) return "it has more than 64 fields";
  if (type.field_count != 0 && type.fields == nullptr) return "its fields are missing";
  for (std::size_t i = 0; i < type.field_count; ++i) {
    const telltale_field& field = type.fields[i];
    if (or_empty(field.name).empty()) return "a field has no name";
    if (field.type < 0 || field.type > UINT8_MAX ||
        format::field_size(static_cast<std::uint8_t>(field.type)) == 0) {
      return "a field's type is unknown";
    }
    if (field.enumerator_count != 0 && field.enumerators == nullptr) {
      return "a field's enumerators are missing";
    }
    for (std::size_t earlier = 0; earlier < i; ++earlier) {
      if (or_empty(type.fields[earlier].name) == field.name) return "two fields have one name";
    }
  }
  return nullptr;
}

/// With id 0, which takes one byte.
void put_definition(format::ByteWriter& out, const telltale_type& type) {
  const std::string_view name = type.name;
  const std::string_view kind =
      or_empty(type.kind).empty() ? ring::before(name, name.find('.')) : type.kind;
  format::put_record(out, format::TypeEntry{0, static_cast<std::uint64_t>(type.shape), name, kind,
                                            or_empty(type.description), type.field_count});
  for (const telltale_field& field : std::span(type.fields, type.field_count)) {
    format::put_record(out, format::FieldEntry{static_cast<std::uint64_t>(field.type), field.name,
                                               or_empty(field.unit), field.enumerator_count});
    for (const auto& [value, text] : std::span(field.enumerators, field.enumerator_count)) {
      format::put_record(out, format::EnumeratorEntry{value, or_empty(text)});
    }
  }
}

bool add_to_table(std::uint32_t id, format::Bytes payload) {
  TypeTable& table = type_table();
  if (id >= table.first_types.size() &&
      table.later_types.reach(id - table.first_types.size()) == nullptr) {
    return false;
  }
  format::ByteReader in(payload);
  const auto entry = format::get_record<format::TypeEntry>(in);
  TypeInfo& info = table.info(id);
  info.layout = format::get_layout(entry, in);
  info.entry_size = payload.size();
  info.entry.store(payload.data());
  table.last_id.raise_to(id);
  return true;
}

std::uint32_t register_type(const telltale_type& type) {
  // Nearly every definition fits the first size.
  for (const std::size_t size : {std::size_t{16} << 10, format::max_entry_size}) {
    const ring::Mapping buffer(size);
    format::ByteWriter definition(buffer.memory());
    put_definition(definition, type);
    if (definition.ok() && prepare_type_table()) {
      return intern({format::EntryTag::type, {}, definition.written().subspan(1)}, add_to_table);
    }
  }
  count_refusal();
  return 0;
}

}  // namespace

std::optional<format::TypeEntry> TypeInfo::definition() const {
  const std::uint8_t* const payload = entry.load();  // Pairs with the store in add_to_table.
  if (payload == nullptr) return std::nullopt;
  return format::parse_record<format::TypeEntry>({payload, entry_size});
}

bool prepare_type_table() {
  if (mapped_type_table.acquire() != nullptr) return true;  // Pairs with the exchange below.
  const ring::Shield shield;
  const format::Buffer memory = ring::map_private(sizeof(TypeTable));
  if (memory.empty()) return false;
  auto* const table = reinterpret_cast<TypeTable*>(memory.data());
  table->info(format::label_type_id).layout = format::label_layout();
  if (!mapped_type_table.replace(nullptr, table)) ring::unmap(memory);
  return true;
}

int bind_type(telltale_type& type) {
  const ring::Shield shield;
  const char* const fault = fault_in(type);
  if (fault != nullptr && intended_recording() != nullptr && first_time(Trouble::definition)) {
    warn(Message::of("events of type \"", or_empty(type.name), "\" are counted as lost: ", fault));
  }
  const std::uint32_t id = fault == nullptr ? register_type(type) : 0;
  const std::uint32_t* gate = &refused_gate;
  if (id != 0) {
    TypeInfo& info = type_table().info(id);
    info.default_sample_every.replace(0, type.sample_every);
    info.default_threshold.replace(0, type.threshold_ns);
    apply_settings(id);
    refresh_gate(id);
    gate = type_table().gates[id].address();
  }
  __atomic_store_n(&type.gate, gate, __ATOMIC_RELEASE);  // Pairs with telltale_load_gate.
  if (fault != nullptr) return EINVAL;
  return id != 0 ? 0 : ENOSPC;
}

}  // namespace telltale::recorder

int telltale_define(telltale_type* type) {
  TELLTALE_DEFER(define, type);
  return type != nullptr ? telltale::recorder::bind_type(*type) : EINVAL;
}
