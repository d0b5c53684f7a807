#include "trace/scan/records.hpp"

#include <algorithm>

namespace telltale::trace {
namespace {

constexpr std::size_t word_size = sizeof(std::uint64_t);

/// Makes records of one batch's rows.
class BatchPacker {
 public:
  explicit BatchPacker(const Batch& batch)
      : head_{!batch.durations.empty(), batch.open, batch.given, batch.type, 0, 0},
        columns_(batch.columns) {
    add(reinterpret_cast<const std::uint64_t*>(batch.times.data()));
    if (head_.is_span) add(reinterpret_cast<const std::uint64_t*>(batch.durations.data()));
    for (const Column& column : columns_) {
      if (column.values.empty()) continue;
      with_data_ = with_data_ || !column.data.empty();
      add(column.values.data());
    }
    for (std::size_t i = source_count_; i < record_reach; ++i) sources_[i] = sources_[0];
  }

  /// Returns the record's end.
  std::uint64_t* pack(std::size_t row, std::uint16_t place,
                      std::uint64_t* __restrict record) const {
    // As many for every type, so that a mix of types costs no mispredictions.
#pragma GCC unroll 8
    for (std::size_t i = 1; i < record_reach; ++i) record[i] = sources_[i - 1][row];
    std::size_t words = 1 + source_count_;
    for (std::size_t i = record_reach; i < words; ++i) record[i] = sources_[i - 1][row];
    if (with_data_) words += pack_data(row, record);
    *record = std::bit_cast<std::uint64_t>(head_) |
              std::bit_cast<std::uint64_t>(
                  RecordHead{0, 0, 0, 0, place, static_cast<std::uint16_t>(words)});
    return record + words;
  }

 private:
  void add(const std::uint64_t* source) { sources_[source_count_++] = source; }

  /// Returns the words that it takes. Such a field's value becomes the size of its data, which is
  /// where that ends in a batch of one.
  std::size_t pack_data(std::size_t row, std::uint64_t* record) const {
    char* const start = reinterpret_cast<char*>(record + 1 + source_count_);
    char* data = start;
    std::uint64_t* value = record + (head_.is_span ? 3 : 2);
    for (const Column& column : columns_) {
      if (column.values.empty()) continue;
      if (!column.data.empty()) {
        const std::string_view bytes = column.bytes_at(row);
        data = std::copy(bytes.begin(), bytes.end(), data);
        *value = bytes.size();
      }
      ++value;
    }
    return (static_cast<std::size_t>(data - start) + word_size - 1) / word_size;
  }

  RecordHead head_;
  std::span<const Column> columns_;
  bool with_data_ = false;
  std::size_t source_count_ = 0;
  std::array<const std::uint64_t*, 2 + TELLTALE_MAX_FIELDS> sources_;
};

}  // namespace

std::size_t record_bound(const Rows& rows, std::size_t count) {
  std::size_t most_fields = 0;
  for (const Batch& batch : rows.batches) most_fields = std::max(most_fields, batch.columns.size());
  // A head, two times, and the padding of its data.
  return count * (4 + most_fields) + rows.data.size() / word_size + record_reach;
}

std::uint64_t* pack_records(const Rows& rows, std::span<const Slot> slots, std::uint64_t* out) {
  const std::vector<BatchPacker> packers(rows.batches.begin(), rows.batches.end());
  for (const Slot& slot : slots) out = packers[slot.batch].pack(slot.row, slot.place, out);
  return out;
}

void Unpacker::add_form(TypeId type) {
  if (type >= forms_.size()) forms_.resize(type + 1);
  Form& form = *(forms_[type] = std::make_unique<Form>());
  const format::Layout& layout = store_.names.layout(type);
  const auto* const times = reinterpret_cast<const Time*>(&form.words[1]);
  form.word_count = layout.is_span() ? 3 : 2;
  form.columns.resize(layout.field_count);
  for (std::size_t i = 0; i < layout.field_count; ++i) {
    if ((fields_ >> i & 1) == 0) continue;
    form.columns[i].values = {&form.words[form.word_count++], 1};
    if (format::is_variable(layout.field_types[i])) form.with_data.push_back(i);
  }
  form.is_short = form.with_data.empty() && form.word_count <= record_reach;
  form.batch = {.type = type,
                .size = 1,
                .times = {times, 1},
                .durations = {times + 1, layout.is_span() ? 1U : 0U},
                .sequences = {&sequence_, 1},
                .columns = form.columns};
}

void Unpacker::unpack_rest(const std::uint64_t* record, Form& form) {
  for (std::size_t i = record_reach; i < form.word_count; ++i) form.words[i] = record[i];
  const auto* data = reinterpret_cast<const char*>(record + form.word_count);
  for (const std::size_t i : form.with_data) {
    Column& column = form.columns[i];
    column.data = {data, column.values[0]};
    data += column.values[0];
  }
}

}  // namespace telltale::trace
