// Reads a standard event as its struct, by the rule in standard.hpp:
//
//     domains::Reader<domains::gc::Pause>(reader).each(
//         [](const trace::Event& event, const domains::gc::Pause& pause) { ... });
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cassert>
#include <concepts>
#include <cstdint>
#include <string_view>
#include <utility>
#include <vector>

#include "domains/standard.hpp"
#include "telltale/reader.hpp"

namespace telltale::domains {

template <class Fields>
class Reader {
 public:
  explicit Reader(const trace::Reader& reader) : reader_(&reader), layouts_(reader.types().size()) {
    for (const trace::TypeId type : reader.find_types(Fields::definition().name)) {
      const auto sources = bind(Fields::definition(), reader.types()[type]);
      if (!sources) continue;
      types_.push_back(type);
      layouts_[type].bound = true;
      std::ranges::copy(*sources, layouts_[type].sources.begin());
    }
  }

  /// The trace's types that stand for this one: one for each way in which a host defined it.
  [[nodiscard]] const std::vector<trace::TypeId>& types() const { return types_; }
  [[nodiscard]] bool matches(trace::TypeId type) const { return layouts_[type].bound; }
  /// How many such events the whole trace holds.
  [[nodiscard]] std::uint64_t count() const {
    std::uint64_t events = 0;
    for (const trace::TypeId type : types_) events += reader_->totals().events_by_type[type];
    return events;
  }

  /// For `trace::Filter::fields`: where this field is, in any of the types.
  [[nodiscard]] std::uint64_t columns_of(std::string_view field) const {
    std::uint64_t columns = 0;
    for (const trace::TypeId type : types_) {
      if (const auto at = reader_->types()[type].find_field(field))
        columns |= std::uint64_t{1} << *at;
    }
    return columns;
  }

  /// Members that the caller does not use cost nothing. Those that the filter left out are 0.
  [[nodiscard, gnu::always_inline]] Fields operator()(const trace::Event& event) const {
    assert(matches(event.type()));
    Fields fields;
    [[maybe_unused]] const Source* source = layouts_[event.type()].sources.data();
    Fields::with_members(
        fields, [&](auto&... members)
                    __attribute__((always_inline)) { (read(*source++, event, members), ...); });
    return fields;
  }

  /// Calls `visit(row, fields)` for each row, for a type that has only integers. It asks how they
  /// are stored once for the batch, and not for each field of each row.
  template <class Visit>
  [[gnu::always_inline]] void each_row(const trace::Batch& batch, Visit visit) const {
    std::array<const std::uint64_t*, Fields::field_count> columns{};
    bool as_stored = true;
    for (std::size_t i = 0; i < columns.size() && as_stored; ++i) {
      const Source& source = layouts_[batch.type].sources[i];
      as_stored = source.how == Source::How::copied && !batch.columns[source.column].values.empty();
      if (as_stored) columns[i] = batch.columns[source.column].values.data();
    }
    const std::size_t rows = batch.size;
    for (std::size_t row = 0; row < rows && !as_stored; ++row) visit(row, (*this)({&batch, row}));
    for (std::size_t row = 0; row < rows && as_stored; ++row) {
      Fields fields;
      std::size_t place = 0;
      Fields::with_members(
          fields, [&]<std::integral... Member>(Member & ... members)
                      __attribute__((always_inline)) {
                        ((members = static_cast<Member>(columns[place++][row])), ...);
                      });
      visit(row, fields);
    }
  }

  /// Calls `visit(event, fields)` for each event that `filter` keeps, stream by stream.
  template <class Visit>
  void each(trace::Filter filter, Visit&& visit) const {
    if (types_.empty()) return;
    filter.types = types_;
    trace::BatchCursor cursor = reader_->batches(filter);
    while (const trace::Batch* batch = cursor.next()) {
      for (trace::Event event{batch, 0}; event.row < batch->size; ++event.row) {
        visit(std::as_const(event), (*this)(event));
      }
    }
  }
  template <class Visit>
  void each(Visit&& visit) const {
    each({}, visit);
  }

 private:
  struct Layout {
    bool bound = false;
    std::array<Source, Fields::field_count> sources = {};
  };

  template <class Member>
  [[gnu::always_inline]] static void read(const Source& source, const trace::Event& event,
                                          Member& member) {
    if (source.how == Source::How::absent) return;
    const trace::Column& column = event.batch->columns[source.column];
    if (column.values.empty()) return;
    if constexpr (std::same_as<Member, std::string_view>) {
      member = column.bytes_at(event.row);
    } else {
      std::uint64_t value = column.values[event.row];
      if (source.how == Source::How::converted) [[unlikely]] {
        value = source.nearest(value);
      }
      if constexpr (std::floating_point<Member>) {
        member = static_cast<Member>(std::bit_cast<double>(value));
      } else {
        member = static_cast<Member>(value);
      }
    }
  }

  const trace::Reader* reader_;
  std::vector<trace::TypeId> types_;
  std::vector<Layout> layouts_;  ///< By the trace's type id.
};

/// For a `trace::Filter` that serves several readers.
template <class... Fields>
std::vector<trace::TypeId> types_of(const Reader<Fields>&... readers) {
  std::vector<trace::TypeId> types;
  (types.insert(types.end(), readers.types().begin(), readers.types().end()), ...);
  return types;
}

}  // namespace telltale::domains
