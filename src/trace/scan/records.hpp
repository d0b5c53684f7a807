// Events that are copied out of their columns to wait for their turn in a merge.
//
// Each is a record of 64-bit words: a RecordHead, its time, its duration if it is a span, the
// fields that were asked for, and their data. So an event costs one cache miss, where in a batch it
// costs one for each column and more to find them.
#pragma once

#include <memory>

#include "trace/scan/block_decoder.hpp"

namespace telltale::trace {

struct RecordHead {
  std::uint32_t is_span : 1;
  std::uint32_t open : 1;
  std::uint32_t given : 1;
  std::uint32_t type : 29;
  std::uint16_t place;  ///< In its block.
  std::uint16_t words;  ///< An event too large for this is its block's only one.
};

/// So many words from the start of any record may be written when it is made, and read.
constexpr std::size_t record_reach = 8;

/// The most words that `pack_records` may write.
std::size_t record_bound(const Rows& rows, std::size_t count);
/// Returns the end of the last.
std::uint64_t* pack_records(const Rows& rows, std::span<const Slot> slots, std::uint64_t* out);

inline RecordHead head_of(const std::uint64_t* record) {
  return std::bit_cast<RecordHead>(*record);
}
inline Time start_of(const std::uint64_t* record) { return static_cast<Time>(record[1]); }
inline Time end_of(const std::uint64_t* record) {
  return static_cast<Time>(record[1] + (head_of(record).is_span != 0 ? record[2] : 0));
}

/// Shows a record as a batch of one.
class Unpacker {
 public:
  Unpacker(const Store& store, const Selection& selection)
      : store_(store), fields_(selection.fields) {}

  struct Origin {
    ProcessId process;
    StreamId stream;
    std::uint64_t first_sequence;
  };

  /// Valid until the next call, and while the record is.
  const Batch& unpack(const std::uint64_t* record, const Origin& origin) {
    const auto head = head_of(record);
    if (head.type >= forms_.size() || !forms_[head.type]) [[unlikely]]
      add_form(head.type);
    Form& form = *forms_[head.type];
    std::memcpy(form.words.data(), record, record_reach * sizeof *record);
    if (!form.is_short) [[unlikely]]
      unpack_rest(record, form);
    sequence_ = origin.first_sequence + head.place;
    form.batch.process = origin.process;
    form.batch.stream = origin.stream;
    form.batch.open = head.open != 0;
    form.batch.given = head.given != 0;
    return form.batch;
  }

 private:
  /// One type's batch, which points at a copy of the latest record.
  struct Form {
    Batch batch;
    bool is_short = false;  ///< Its records have no data, and one copy takes them.
    std::size_t word_count = 0;
    std::array<std::uint64_t, 3 + TELLTALE_MAX_FIELDS> words{};
    std::vector<Column> columns;
    std::vector<std::size_t> with_data;  ///< Of the columns.
  };

  void add_form(TypeId type);
  static void unpack_rest(const std::uint64_t* record, Form& form);

  const Store& store_;
  std::uint64_t fields_;
  std::vector<std::unique_ptr<Form>> forms_;  ///< By type.
  std::uint64_t sequence_ = 0;
};

}  // namespace telltale::trace
