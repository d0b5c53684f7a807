// Finds a standard event type in a trace. Fields are matched by name, so a trace made with an
// older or newer definition still reads; a field that is absent or is no integer reads as 0.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <string_view>
#include <vector>

#include "telltale/reader.hpp"

namespace telltale::analysis {

class Binding {
 public:
  /// `value` numbers the fields in the order of `fields`.
  Binding(const trace::Reader& reader, std::string_view name,
          std::initializer_list<std::string_view> fields = {})
      : types_(reader.find_types(name)), columns_(reader.types().size()) {
    for (const trace::TypeId id : types_) {
      const trace::EventType& type = reader.types()[id];
      for (const std::string_view field : fields) {
        const auto index = type.find_field(field);
        columns_[id].push_back(index && is_integer(type.fields[*index]) ? *index : absent);
      }
      columns_[id].push_back(absent);
    }
  }

  [[nodiscard]] bool matches(trace::TypeId type) const { return !columns_[type].empty(); }
  [[nodiscard]] const std::vector<trace::TypeId>& types() const { return types_; }

  [[nodiscard]] std::uint64_t value(const trace::Event& event, std::size_t field) const {
    const std::size_t column = columns_[event.type()][field];
    return column == absent ? 0 : event.unsigned_at(column);
  }

 private:
  static constexpr std::size_t absent = ~std::size_t{0};

  static bool is_integer(const trace::Field& field) {
    using enum trace::FieldType;
    return !field.array && field.type != f32 && field.type != f64 && field.type != string &&
           field.type != bytes;
  }

  std::vector<trace::TypeId> types_;
  std::vector<std::vector<std::size_t>> columns_;  ///< By type; empty only for other types.
};

inline trace::Filter filter_of(std::initializer_list<const Binding*> bindings) {
  std::vector<trace::TypeId> types;
  for (const Binding* binding : bindings) {
    types.insert(types.end(), binding->types().begin(), binding->types().end());
  }
  return {.types = std::move(types)};
}

/// Calls `visit` with each event of one type, in no order across streams.
template <class Visit>
void for_each_event(const trace::Reader& reader, const Binding& binding, Visit&& visit) {
  if (binding.types().empty()) return;
  trace::BatchCursor cursor = reader.batches(filter_of({&binding}));
  while (const trace::Batch* batch = cursor.next()) {
    for (std::size_t row = 0; row < batch->size; ++row) visit(trace::Event{batch, row});
  }
}

/// Empty for none.
inline std::string_view symbol_text(const trace::Reader& reader, trace::ProcessId process,
                                    std::uint64_t symbol) {
  return reader.symbol(process, symbol).value_or(std::string_view{});
}

}  // namespace telltale::analysis
