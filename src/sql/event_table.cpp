// Tables that read the trace itself: only the columns that a query uses are decoded.
#include <algorithm>

#include "model/fields.hpp"
#include "model/symbols/symbolizer.hpp"
#include "sql/event_columns.hpp"
#include "sql/table.hpp"
#include "sql/vector.hpp"

namespace telltale::sql {
namespace {

using trace::FieldType;

/// Rows [begin, end) of a batch, bound for a vector's rows from `place` on.
struct Slice {
  const trace::Batch& batch;
  std::size_t begin;
  std::size_t end;
  std::size_t place;

  template <class Visit>
  void each(Visit&& visit) const {
    for (std::size_t row = begin; row < end; ++row) visit(row, place + row - begin);
  }
  template <class Value>
  void copy(std::span<const Value> values, Vector& out) const {
    std::copy(values.begin() + begin, values.begin() + end, out.data<Value>() + place);
  }
  template <class Value>
  void repeat(Value value, Vector& out) const {
    std::fill_n(out.data<Value>() + place, end - begin, value);
  }
  void set_null(Vector& out) const {
    each([&](std::size_t, std::size_t to) { out.set_null(to); });
  }
};

void write_numbers(const Slice& slice, const trace::Column& values, FieldType type, SqlType wanted,
                   Vector& out) {
  switch (wanted) {
    case SqlType::boolean:
      return slice.each(
          [&](auto row, auto to) { out.data<bool>()[to] = values.unsigned_at(row) != 0; });
    case SqlType::f32:
      return slice.each([&](auto row, auto to) {
        out.data<float>()[to] = static_cast<float>(values.real_at(row));
      });
    case SqlType::i128:
      return slice.each([&](auto row, auto to) {
        const bool is_unsigned = type == FieldType::u64 || type == FieldType::address;
        const bool negative = !is_unsigned && values.signed_at(row) < 0;
        out.data<duckdb_hugeint>()[to] = {values.unsigned_at(row), negative ? -1 : 0};
      });
    default:
      return slice.copy(values.values, out);
  }
}

void write_array(FieldType type, std::string_view bytes, std::size_t row, Vector& out) {
  std::size_t count = 0;
  model::for_each_element(type, bytes, [&](auto) { ++count; });
  auto list = out.add_list(row, count);
  model::for_each_element(type, bytes, [&]<class Element>(Element element) {
    using Stored = std::conditional_t<std::is_integral_v<Element>, std::int64_t, Element>;
    // NOLINTNEXTLINE(bugprone-signed-char-misuse): an i8 is a number.
    list.first.data<Stored>()[list.second++] = static_cast<Stored>(element);
  });
}

class EventTable final : public Table {
 public:
  /// Without `versions`, it holds events of every type.
  EventTable(const Source& source, std::optional<std::vector<trace::TypeId>> versions,
             std::vector<EventColumn> plan)
      : source_(source), versions_(std::move(versions)), plan_(std::move(plan)) {
    for (const EventColumn& each : plan_) columns.push_back(each.column);
    for (const trace::TypeId type : versions_.value_or(std::vector<trace::TypeId>{})) {
      const std::vector<trace::Field>& fields = source.reader.types()[type].fields;
      enum_names_.emplace_back(fields.begin(), fields.end());
    }
  }

  std::unique_ptr<Scan> scan(std::vector<std::size_t> wanted) override;
  void write(std::size_t column, const Slice& slice, Vector& out) const;
  [[nodiscard]] const Source& source() const { return source_; }

 private:
  [[nodiscard]] trace::Filter filter_for(const std::vector<std::size_t>& wanted) const;
  void write_field(const EventColumn& column, const Slice& slice, Vector& out) const;
  void write_symbols(const Slice& slice, const trace::Column& ids, Vector& out) const;
  void write_labels(const Slice& slice, const trace::Column& addresses, Vector& out) const;
  void write_stack(trace::ProcessId process, std::uint64_t id, std::size_t row, Vector& out) const;

  const Source& source_;
  mutable model::Symbolizer symbolizer_{source_.reader};
  std::optional<std::vector<trace::TypeId>> versions_;  ///< Ascending.
  std::vector<EventColumn> plan_;
  std::vector<std::vector<model::EnumNames>> enum_names_;  ///< By version and field.
};

class EventWorker final : public ScanWorker {
 public:
  EventWorker(const EventTable& table, std::span<const std::size_t> wanted,
              trace::BatchCursor cursor)
      : table_(table), wanted_(wanted), cursor_(std::move(cursor)) {}

  std::size_t fill(std::span<Vector> vectors, std::size_t capacity) override {
    std::size_t filled = 0;
    while (filled < capacity && has_rows()) {
      const std::size_t count = std::min(batch_->size - row_, capacity - filled);
      const Slice slice{*batch_, row_, row_ + count, filled};
      for (std::size_t i = 0; i < wanted_.size(); ++i) table_.write(wanted_[i], slice, vectors[i]);
      row_ += count;
      filled += count;
    }
    table_.source().progress(cursor_.progress());
    return filled;
  }

 private:
  bool has_rows() {
    while (!ended_ && (batch_ == nullptr || row_ == batch_->size)) {
      batch_ = cursor_.next();
      row_ = 0;
      ended_ = batch_ == nullptr;
    }
    return !ended_;
  }

  const EventTable& table_;
  std::span<const std::size_t> wanted_;
  trace::BatchCursor cursor_;
  const trace::Batch* batch_ = nullptr;
  std::size_t row_ = 0;
  bool ended_ = false;
};

class EventScan final : public Scan {
 public:
  EventScan(const EventTable& table, std::vector<std::size_t> wanted, trace::BatchCursor cursor)
      : table_(table), wanted_(std::move(wanted)), cursor_(std::move(cursor)) {}

  std::unique_ptr<ScanWorker> join() override {
    return std::make_unique<EventWorker>(table_, wanted_, cursor_.share());
  }

 private:
  const EventTable& table_;
  std::vector<std::size_t> wanted_;
  trace::BatchCursor cursor_;
};

std::unique_ptr<Scan> EventTable::scan(std::vector<std::size_t> wanted) {
  trace::BatchCursor cursor = source_.reader.batches(filter_for(wanted));
  return std::make_unique<EventScan>(*this, std::move(wanted), std::move(cursor));
}

trace::Filter EventTable::filter_for(const std::vector<std::size_t>& wanted) const {
  trace::Filter filter{.types = versions_,
                       .from = source_.from,
                       .to = source_.to,
                       .fields = 0,
                       .times = false,
                       .sequences = false};
  for (const std::size_t index : wanted) {
    const EventColumn& column = plan_[index];
    // A label is looked up as of its event's time and place.
    const bool label = column.origin == Origin::label;
    filter.times |= label || column.origin == Origin::time || column.origin == Origin::duration;
    filter.sequences |= label || column.origin == Origin::sequence;
    for (const std::optional<std::size_t>& field : column.fields) {
      if (field) filter.fields |= std::uint64_t{1} << *field;
    }
  }
  return filter;
}

void EventTable::write(std::size_t column, const Slice& slice, Vector& out) const {
  const trace::Batch& batch = slice.batch;
  const trace::EventType& type = source_.reader.types()[batch.type];
  const bool span = type.shape == trace::Shape::span;
  switch (plan_[column].origin) {
    case Origin::time:
      return slice.copy(batch.times, out);
    case Origin::duration:
      return span ? slice.copy(batch.durations, out) : slice.set_null(out);
    case Origin::open:
      return slice.repeat(batch.open, out);
    case Origin::process:
      return slice.repeat<std::int64_t>(batch.process, out);
    case Origin::stream:
      return slice.repeat<std::int64_t>(batch.stream, out);
    case Origin::sequence:
      return slice.copy(batch.sequences, out);
    case Origin::type:
      out.set_lasting_text(slice.place, type.name);
      return slice.repeat(out.data<duckdb_string_t>()[slice.place], out);
    case Origin::field:
    case Origin::label:
      return write_field(plan_[column], slice, out);
  }
}

void EventTable::write_field(const EventColumn& column, const Slice& slice, Vector& out) const {
  const trace::Reader& reader = source_.reader;
  const trace::Batch& batch = slice.batch;
  const auto version = static_cast<std::size_t>(std::ranges::lower_bound(*versions_, batch.type) -
                                                versions_->begin());
  const std::optional<std::size_t> index = column.fields[version];
  if (!index) return slice.set_null(out);
  const trace::Field& field = reader.types()[batch.type].fields[*index];
  const trace::Column& values = batch.columns[*index];

  if (column.origin == Origin::label) return write_labels(slice, values, out);
  if (field.array) {
    return slice.each(
        [&](auto row, auto to) { write_array(field.type, values.bytes_at(row), to, out); });
  }
  switch (field.type) {
    case FieldType::string:
      return slice.each([&](auto row, auto to) { out.set_text(to, values.bytes_at(row)); });
    case FieldType::bytes:
      return slice.each([&](auto row, auto to) { out.set_blob(to, values.bytes_at(row)); });
    case FieldType::symbol:
      return write_symbols(slice, values, out);
    case FieldType::enumeration:
      return slice.each([&](auto row, auto to) {
        const auto known = enum_names_[version][*index].find(values.signed_at(row));
        known ? out.set_lasting_text(to, known)
              : out.set_text(to, std::to_string(values.signed_at(row)));
      });
    case FieldType::stack:
      return slice.each(
          [&](auto row, auto to) { write_stack(batch.process, values.unsigned_at(row), to, out); });
    default:
      return write_numbers(slice, values, field.type, column.column.type, out);
  }
}

void EventTable::write_symbols(const Slice& slice, const trace::Column& ids, Vector& out) const {
  // A few symbols fill most rows, and each is looked up and checked for UTF-8 only once.
  struct Known {
    std::uint64_t id = 0;
    duckdb_string_t text{};
  };
  std::array<Known, 32> recent{};
  slice.each([&](std::size_t row, std::size_t to) {
    const std::uint64_t id = ids.unsigned_at(row);
    Known& known = recent[id % recent.size()];
    if (id != 0 && known.id == id) {
      out.data<duckdb_string_t>()[to] = known.text;
      return;
    }
    const std::optional<std::string_view> text = source_.reader.symbol(slice.batch.process, id);
    out.set_lasting_text(to, text);
    if (text) known = {id, out.data<duckdb_string_t>()[to]};
  });
}

void EventTable::write_labels(const Slice& slice, const trace::Column& addresses,
                              Vector& out) const {
  if (!source_.reader.has_labels(slice.batch.process)) return slice.set_null(out);
  slice.each([&](std::size_t row, std::size_t to) {
    const trace::Event event{&slice.batch, row};
    out.set_lasting_text(to, source_.reader.label(event, addresses.unsigned_at(row)));
  });
}

void EventTable::write_stack(trace::ProcessId process, std::uint64_t id, std::size_t row,
                             Vector& out) const {
  if (source_.reader.stack(process, id) == nullptr) return out.set_null(row);
  const std::vector<const model::Frame*> stack = symbolizer_.frames(process, id);
  auto [frames, place] = out.add_list(row, stack.size());
  for (const model::Frame* frame : stack) frames.set_text(place++, frame->text());
}

}  // namespace

std::unique_ptr<Table> make_events_table(const Source& source) {
  auto table = std::make_unique<EventTable>(source, std::nullopt, columns_of_all_events());
  table->name = "events";
  table->description = "One row for each event, of any type";
  table->rows = source.reader.totals().events;
  return table;
}

std::unique_ptr<Table> make_type_table(const Source& source, std::vector<trace::TypeId> versions) {
  std::vector<const trace::EventType*> types;
  std::uint64_t rows = 0;
  for (const trace::TypeId id : versions) {
    types.push_back(&source.reader.types()[id]);
    rows += source.reader.totals().events_by_type[id];
  }
  auto table = std::make_unique<EventTable>(source, std::move(versions), columns_of_type(types));
  std::string repair;
  table->name = utf8::repaired(types.back()->name, repair);
  table->description = types.back()->description;
  table->rows = rows;
  return table;
}

}  // namespace telltale::sql
