#include "trace/write/writer_catalogue.hpp"

#include <algorithm>
#include <random>

#include "guest/format/label_change.hpp"

namespace telltale::trace {
namespace {

std::uint64_t random_recording() {
  std::random_device source;
  // Below 2^63 and not 0, so that counting on from it never gives 0.
  return std::uniform_int_distribution<std::uint64_t>(1, INT64_MAX)(source);
}

std::uint8_t stored_field_type(const Field& field) {
  return static_cast<std::uint8_t>(static_cast<int>(field.type) +
                                   (field.array ? TELLTALE_ARRAY : 0));
}

format::Layout layout_of_definition(const EventType& type) {
  const auto refuse = [&](const std::string& why) {
    throw std::invalid_argument("event type '" + type.name + "' " + why);
  };
  if (type.domain().empty() || type.domain() == type.name) refuse("is not named domain.name");
  if (type.shape > Shape::untimed) refuse("has an unknown shape");
  if (type.fields.size() > TELLTALE_MAX_FIELDS) {
    refuse("has more than " + std::to_string(TELLTALE_MAX_FIELDS) + " fields");
  }
  format::Layout layout{true, static_cast<std::uint8_t>(type.shape), 0, 0, 0, {}};
  for (const Field& field : type.fields) {
    if (field.type > FieldType::bytes || !layout.add_field(stored_field_type(field))) {
      refuse("has a field '" + field.name + "' of no known type; arrays hold only numbers");
    }
  }
  return layout;
}

}  // namespace

WriterCatalogue::WriterCatalogue(format::BlockSink& sink)
    : sink_(sink),
      block_memory_(format::CatalogueBuilder::buffer_size),
      first_recording_(random_recording()),
      layouts_(std::make_unique<format::Layouts>()),
      types_{format::EntryTag::type, "event type", format::label_type_id + 1, format::max_type_id},
      symbols_{format::EntryTag::symbol, "symbol", 1, UINT32_MAX},
      stacks_{format::EntryTag::stack, "stack", 1, UINT32_MAX} {
  (*layouts_)[format::label_type_id] = format::label_layout();
}

std::uint32_t WriterCatalogue::add_process(const format::ProcessEntry& entry) {
  check_size(format::record_size_bound(entry));
  const auto process = static_cast<std::uint32_t>(recordings_.size());
  recordings_.push_back(first_recording_ + process);
  add(process, entry);
  return process;
}

// An entry's content is made with the id 0, which is one byte, and that byte is dropped.
std::uint32_t WriterCatalogue::define(const EventType& type) {
  const format::Layout layout = layout_of_definition(type);
  std::string payload = payload_of(format::TypeEntry{0, layout.shape, type.name,
                                                     type.kind.empty() ? type.domain() : type.kind,
                                                     type.description, type.fields.size()});
  for (const Field& field : type.fields) {
    payload += payload_of(format::FieldEntry{stored_field_type(field), field.name, field.unit,
                                             field.enumerators.size()});
    for (const auto& [value, name] : field.enumerators) {
      payload += payload_of(format::EnumeratorEntry{value, name});
    }
  }
  const std::uint32_t id = intern_in(types_, std::string_view(payload).substr(1));
  (*layouts_)[id] = layout;
  const bool plain = std::ranges::all_of(type.fields, [](const Field& field) {
    return !field.array && field.type < FieldType::symbol && field.type != FieldType::boolean;
  });
  packed_sizes_.resize(types_.first_id + types_.entries.size());
  packed_sizes_[id] = plain && !layout.is_span() ? layout.fields_size : SIZE_MAX;
  return id;
}

// A symbol's content is its bare text, so that looking one up copies nothing.
std::uint32_t WriterCatalogue::intern(std::string_view text) { return intern_in(symbols_, text); }

std::uint32_t WriterCatalogue::intern(const Stack& stack) {
  const auto unknown = [&](std::uint64_t symbol) { return symbol > symbols_.entries.size(); };
  if (!stack.native && std::ranges::any_of(stack.frames, unknown)) {
    throw std::invalid_argument("a stack names an unknown symbol");
  }
  const std::string_view frames(reinterpret_cast<const char*>(stack.frames.data()),
                                stack.frames.size() * sizeof(std::uint64_t));
  const std::string payload = payload_of(format::StackEntry{0, stack.native ? 1U : 0U, frames});
  return intern_in(stacks_, std::string_view(payload).substr(1));
}

std::string_view WriterCatalogue::type_name(std::uint32_t id) const {
  format::ByteReader in(format::as_bytes(types_.entries[id - types_.first_id].content));
  in.number();  // The shape.
  return in.text();
}

void WriterCatalogue::check_size(std::size_t entry_size) {
  if (entry_size > format::max_entry_size) {
    throw std::invalid_argument("a name, definition or property is larger than 1 MB");
  }
}

std::uint32_t WriterCatalogue::intern_in(Table& table, std::string_view content) {
  if (const auto found = table.ids.find(content); found != table.ids.end()) return found->second;
  check_size(content.size() + 2 * format::max_number_size);
  const std::uint64_t id = table.first_id + table.entries.size();
  if (id > table.last_id) {
    throw std::invalid_argument("more than " + std::to_string(table.entries.size()) + " " +
                                table.noun + "s");
  }
  table.entries.push_back({std::string(content)});
  table.latest_users.push_back(nobody);
  table.ids.emplace(table.entries.back().content, id);
  return static_cast<std::uint32_t>(id);
}

void WriterCatalogue::use_anew(Table& table, std::uint32_t process, std::uint64_t id) {
  if (id - table.first_id >= table.entries.size()) {
    throw std::invalid_argument(std::string("unknown ") + table.noun + " " + std::to_string(id));
  }
  table.latest_users[id - table.first_id] = process;
  if (!note_user(table, process, id)) return;
  queue_shared(table, process, id);
  if (&table != &stacks_) return;
  format::ByteReader stack(format::as_bytes(table.entries[id - table.first_id].content));
  if (stack.number() != 0) return;
  const std::string_view frames = stack.text();
  for (std::size_t at = 0; at < frames.size(); at += sizeof(std::uint64_t)) {
    const auto symbol = format::load<std::uint64_t>(&frames[at]);
    if (symbol != 0 && note_user(symbols_, process, symbol))
      queue_shared(symbols_, process, symbol);
  }
}

// False if the process is known to have the entry.
bool WriterCatalogue::note_user(Table& table, std::uint32_t process, std::uint64_t id) {
  constexpr std::size_t most_remembered = std::size_t{1} << 19;
  std::uint32_t& first_user = table.entries[id - table.first_id].first_user;
  if (first_user == process) return false;
  if (first_user == nobody) {
    first_user = process;
    return true;
  }
  if (table.other_users.size() == most_remembered) table.other_users.clear();
  return table.other_users.insert(std::uint64_t{process} << 32 | id).second;
}

void WriterCatalogue::queue_shared(const Table& table, std::uint32_t process, std::uint64_t id) {
  const std::string& content = table.entries[id - table.first_id].content;
  if (&table == &symbols_)
    return queue(process, table.tag, payload_of(format::SymbolEntry{id, content}));
  std::array<std::uint8_t, format::max_number_size> digits{};
  format::ByteWriter number(digits);
  number.number(id);
  queue(process, table.tag, std::string(format::as_text(number.written())) + content);
}

void WriterCatalogue::place_unused() {
  if (recordings_.empty()) return;
  for (Table* table : {&types_, &stacks_, &symbols_}) {
    for (; table->placed < table->entries.size(); ++table->placed) {
      if (table->entries[table->placed].first_user != nobody) continue;
      use_anew(*table, 0, table->first_id + table->placed);
    }
  }
}

void WriterCatalogue::queue(std::uint32_t process, format::EntryTag tag, std::string payload) {
  constexpr std::size_t most_waiting = std::size_t{4} << 20;
  waiting_size_ += sizeof(Waiting) + payload.size();
  waiting_.push_back({process, tag, std::move(payload)});
  if (waiting_size_ > most_waiting) flush();
}

void WriterCatalogue::flush() {
  std::ranges::stable_sort(waiting_, {}, &Waiting::process);
  for (auto next = waiting_.begin(); next != waiting_.end();) {
    const std::uint32_t process = next->process;
    format::CatalogueBuilder builder(block_memory_, recordings_[process], sink_);
    for (; next != waiting_.end() && next->process == process; ++next) {
      builder.add(next->tag, format::as_bytes(next->payload));
    }
    builder.flush();
  }
  waiting_.clear();
  waiting_size_ = 0;
}

}  // namespace telltale::trace
