// Makes traces block by block, so that a test can have any order, overlap, hole or stamp it likes.
#pragma once

#include <string>
#include <vector>

#include "guest/format/catalogue_builder.hpp"
#include "guest/format/closing.hpp"
#include "guest/format/events_encoder.hpp"
#include "guest/format/label_change.hpp"

namespace telltale::test {

/// Each has the fields `value` (u64), `ratio` (f32) and `text` (string).
enum ForgedType : std::uint16_t { instant = 2, span = 3, untimed = 4 };

struct Row {
  std::uint16_t tag = instant;
  std::uint64_t stamp = 0;
  std::uint64_t value = 0;
  std::uint64_t length = 0;

  [[nodiscard]] std::uint16_t type() const { return tag & format::row_type_mask; }
  [[nodiscard]] bool given() const { return (tag & format::row_given) != 0; }
};

inline std::string text_for(std::uint64_t value) { return std::string(value % 5, 'a' + value % 7); }
inline float ratio_for(std::uint64_t value) { return static_cast<float>(value % 100) / 3; }

/// `count` instants whose values are their sequence numbers, 10 ticks apart.
inline std::vector<Row> instants(std::uint64_t first, std::uint64_t count) {
  std::vector<Row> rows;
  for (std::uint64_t i = first; i < first + count; ++i) rows.push_back({instant, 1000 + 10 * i, i});
  return rows;
}

class Forge final : public format::BlockSink {
 public:
  struct Extent {
    std::size_t offset;
    std::size_t size;
  };

  explicit Forge(std::uint64_t id = 7) : recording(id) {
    (*layouts_)[format::label_type_id] = format::label_layout();
    for (const ForgedType type : {instant, span, untimed}) {
      format::Layout& layout = (*layouts_)[type];
      layout = {true, shape_of(type), 0, 0, 0, {}};
      for (const auto& field : fields) layout.add_field(static_cast<std::uint8_t>(field.type));
    }
  }

  /// The usual start: the process, padding, types, and a clock on which time is ticks less 1000.
  void begin(format::ProcessEntry process = {}) {
    if (process.monotonic_start == 0) process.monotonic_start = 5000;
    entry(process);
    padding();
    types();
    entry(format::SyncEntry{1000, process.monotonic_start, 0},
          format::SyncEntry{1001000, process.monotonic_start + 1000000, 0});
  }

  template <class... Entries>
  Extent entry(const Entries&... entries) {
    format::CatalogueBuilder builder(entry_buffer(), recording, *this);
    (builder.add(entries), ...);
    builder.flush();
    return last_;
  }

  Extent types() {
    format::CatalogueBuilder builder(entry_buffer(), recording, *this);
    for (const auto& [type, name] : {std::pair(instant, "t.instant"), std::pair(span, "t.span"),
                                     std::pair(untimed, "t.untimed")}) {
      std::array<std::uint8_t, 128> payload{};
      format::ByteWriter out(payload);
      format::put_record(out, format::TypeEntry{type, shape_of(type), name, "", "", fields.size()});
      for (const format::FieldEntry& field : fields) format::put_record(out, field);
      builder.add(format::EntryTag::type, out.written());
    }
    builder.flush();
    return last_;
  }

  /// As a writer leaves them in a chunk.
  [[nodiscard]] std::string pack(const std::vector<Row>& rows) const {
    std::string packed;
    for (const Row& row : rows) {
      const format::Layout& layout = (*layouts_)[row.type()];
      const std::string text = text_for(row.value);
      put(packed, row.tag);
      put(packed, static_cast<std::uint16_t>(layout.fields_offset(row.tag) + 16 + text.size()));
      if (layout.has_stamp(row.tag)) put(packed, row.stamp);
      if (layout.is_span()) put(packed, row.length);
      put(packed, row.value);
      put(packed, ratio_for(row.value));
      put(packed, static_cast<std::uint32_t>(text.size()));
      packed += text;
    }
    return packed;
  }

  Extent events(const format::StreamState& state, const std::vector<Row>& rows) {
    return encode(state, pack(rows));
  }
  /// Stream 1's instants.
  Extent events(std::uint64_t first, std::uint64_t count) {
    return events({.stream = 1, .first_sequence = first}, instants(first, count));
  }

  Extent labels(std::uint64_t first, const std::vector<format::LabelChange>& changes) {
    std::string packed;
    for (const format::LabelChange& change : changes) {
      put(packed, format::label_type_id);
      put(packed, static_cast<std::uint16_t>(format::label_row_size));
      put(packed, change);
    }
    return encode({.stream = 999, .flags = format::stream_labels, .first_sequence = first}, packed);
  }

  Extent padding() {
    format::CloseBuffer buffer;
    write(format::make_padding_block(buffer, recording));
    return last_;
  }

  /// Ends a segment of the index.
  Extent index() {
    const std::uint64_t offset = bytes.size();
    write(index_.finish(recording, {last_index_, indexed_from_, offset}));
    last_index_ = indexed_from_ = offset;
    return last_;
  }

  void close(format::CloseHead head = {}) {
    head.index = index().offset;
    close_unindexed(head);
  }
  void close_unindexed(const format::CloseHead& head = {}) {
    format::CloseBuffer buffer;
    write(format::make_close_block(buffer, recording, head));
  }

  bool write(format::Bytes block) override {
    last_ = {bytes.size(), block.size()};
    bytes += format::as_text(block);
    return !listing || index_.add(last_.offset, block);
  }

  std::string bytes;
  std::uint64_t recording;
  bool listing = true;  ///< Whether blocks go into the index.

 private:
  struct alignas(64) Line {
    std::array<std::uint8_t, 64> bytes;
  };
  static constexpr std::array<format::FieldEntry, 3> fields{
      {{TELLTALE_U64, "value"}, {TELLTALE_F32, "ratio"}, {TELLTALE_STRING, "text"}}};

  static std::uint8_t shape_of(ForgedType type) {
    if (type == span) return TELLTALE_SHAPE_SPAN;
    return type == untimed ? TELLTALE_SHAPE_UNTIMED : TELLTALE_SHAPE_INSTANT;
  }
  template <class Value>
  static void put(std::string& packed, const Value& value) {
    packed.append(reinterpret_cast<const char*>(&value), sizeof value);
  }
  // These are large, and one forge at a time uses them.
  static format::Buffer entry_buffer() {
    static std::vector<std::uint8_t> buffer(format::CatalogueBuilder::buffer_size);
    return buffer;
  }
  static format::Layouts* shared_layouts() {
    static format::Layouts layouts{};
    return &layouts;
  }
  Extent encode(const format::StreamState& state, std::string_view packed) {
    static std::vector<Line> scratch(format::encoder_scratch_size(format::max_chunk_size) / 64 + 1);
    write(format::encode_events(recording, state, format::as_bytes(packed), *layouts_,
                                {scratch.front().bytes.data(), scratch.size() * 64})
              .block);
    return last_;
  }

  format::Layouts* layouts_ = shared_layouts();
  std::vector<std::uint8_t> index_memory_ =
      std::vector<std::uint8_t>(format::IndexBuilder::min_buffer_size);
  format::IndexBuilder index_{index_memory_};
  std::uint64_t last_index_ = 0;
  std::uint64_t indexed_from_ = 0;
  Extent last_{};
};

}  // namespace telltale::test
