// Gathers catalogue entries into blocks.
#pragma once

#include "guest/format/block.hpp"
#include "guest/format/entries.hpp"

namespace telltale::format {

class CatalogueBuilder {
 public:
  static constexpr std::size_t buffer_size = max_entry_size + 1024;

  /// `buffer` has `buffer_size` bytes; little more than 64 KB is touched unless an entry is larger.
  CatalogueBuilder(Buffer buffer, std::uint64_t recording, BlockSink& sink)
      : buffer_(buffer), recording_(recording), sink_(sink) {}

  /// `payload` is at most `max_entry_size` bytes.
  void add(EntryTag tag, Bytes payload);

  template <class Entry>
  void add(const Entry& entry) {
    const Buffer room = make_room(record_size_bound(entry));
    ByteWriter payload(room.subspan(prefix_room));
    put_record(payload, entry);
    if (payload.ok()) place(Entry::tag, payload.written());
    ok_ = ok_ && payload.ok();
  }

  /// Writes what is gathered. False if any entry so far was not stored.
  bool flush();

 private:
  static constexpr std::size_t prefix_room = 2 * max_number_size;

  Buffer make_room(std::size_t payload_size);
  void place(EntryTag tag, Bytes payload);

  Buffer buffer_;
  std::uint64_t recording_;
  BlockSink& sink_;
  std::size_t size_ = 0;
  bool ok_ = true;
};

}  // namespace telltale::format
