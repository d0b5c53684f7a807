// Traces as the recorder leaves them, stamped in ticks, in the shapes that are hard on a reader.
#pragma once

#include <memory>
#include <random>

#include "guest/format/catalogue_builder.hpp"
#include "guest/format/events_encoder.hpp"
#include "recorder/workload.hpp"
#include "trace/write/block_file.hpp"

namespace telltale::bench {

struct Shape {
  const char* name;
  const char* description;
  std::uint64_t divisor;  ///< Of the benchmark's number of events.
  std::uint64_t processes = 1;
  std::uint64_t streams = 1;     ///< In each process.
  std::uint64_t span_every = 0;  ///< One event in so many is a short span.
  bool long_spans = false;       ///< Each block also ends a span that began with the process.
  bool shuffled = false;         ///< Times are given, and random.
};

class ShapeWriter {
 public:
  ShapeWriter(const Shape& shape, const std::string& path)
      : shape_(shape), file_(path, trace::BlockFile::Appears::at_once) {}

  /// Returns the sum of all fields.
  std::uint64_t write(std::uint64_t events) {
    const std::uint64_t each = events / shape_.processes / shape_.streams;
    for (std::uint64_t process = 1; process <= shape_.processes; ++process) {
      write_catalogue(process, each * longest_step);
      for (std::uint64_t stream = 1; stream <= shape_.streams; ++stream) {
        write_stream(process, stream, each);
      }
    }
    for (std::uint64_t process = 1; process < shape_.processes; ++process) {
      file_.end_recording(process, {});
    }
    file_.close(shape_.processes, {});
    return sum_;
  }

  /// For Workload.
  void alloc(std::uint64_t address, std::uint32_t size, std::uint32_t type) {
    put(address);
    put(size);
    put(type);
    sum_ += address + size + type;
  }

 private:
  static constexpr std::uint16_t alloc_type = 2;
  static constexpr std::uint16_t span_type = 3;
  static constexpr std::uint64_t first_tick = 1'000'000'000'000;
  static constexpr std::uint64_t longest_step = 40;
  static constexpr std::size_t longest_row = 36;
  struct alignas(64) Line {
    std::array<std::uint8_t, 64> bytes;
  };

  void write_catalogue(std::uint64_t process, std::uint64_t ticks) {
    constexpr std::int64_t second = 1'000'000'000;
    constexpr std::uint64_t rate = 2'999'999'937;
    format::CatalogueBuilder catalogue(entries_, process, file_);
    catalogue.add(format::ProcessEntry{.monotonic_start = second});
    for (const std::uint16_t type : {alloc_type, span_type}) {
      std::array<std::uint8_t, 128> payload{};
      format::ByteWriter out(payload);
      const format::TypeEntry entry{
          type, type == span_type ? 1U : 0U, type == span_type ? "vm.call" : "vm.alloc", "", "", 3};
      format::put_record(out, entry);
      const std::size_t fields = out.size();
      format::put_record(out, format::FieldEntry{TELLTALE_ADDRESS, "address"});
      format::put_record(out, format::FieldEntry{TELLTALE_U32, "size"});
      format::put_record(out, format::FieldEntry{TELLTALE_U32, "type"});
      catalogue.add(format::EntryTag::type, out.written());
      format::ByteReader in(out.written().subspan(fields));
      (*layouts_)[type] = format::get_layout(entry, in);
    }
    for (std::uint64_t i = 0; i <= ticks / rate + 1; ++i) {
      catalogue.add(
          format::SyncEntry{first_tick + i * rate, static_cast<std::int64_t>(i + 1) * second, 0});
    }
    catalogue.flush();
  }

  void write_stream(std::uint64_t process, std::uint64_t stream, std::uint64_t events) {
    Workload workload;
    std::uint64_t ticks = first_tick;
    for (std::uint64_t sequence = 0; sequence < events;) {
      const format::StreamState state{
          .stream = stream, .first_sequence = sequence, .anchor = ticks};
      for (size_ = 0; size_ + longest_row <= rows_.size() && sequence < events; ++sequence) {
        const std::uint64_t random = random_();
        ticks += longest_step - random % 16;
        const bool is_long = shape_.long_spans && size_ == 0;
        const bool is_span =
            is_long || (shape_.span_every != 0 && (random >> 8) % shape_.span_every == 0);
        put<std::uint16_t>((is_span ? span_type : alloc_type) |
                           (shape_.shuffled ? format::row_given : 0));
        put<std::uint16_t>(is_span ? longest_row : longest_row - 8);
        put(shape_.shuffled ? random : ticks);
        if (is_span) put(is_long ? ticks - first_tick : random >> 24);
        workload.next_allocation(*this);
      }
      file_.write(format::encode_events(process, state, {rows_.data(), size_}, *layouts_,
                                        {scratch_[0].bytes.data(), scratch_.size() * sizeof(Line)})
                      .block);
    }
  }

  template <class Value>
  void put(Value value) {
    format::store(rows_.data() + size_, value);
    size_ += sizeof value;
  }

  const Shape& shape_;
  trace::BlockFile file_;
  std::unique_ptr<format::Layouts> layouts_ = std::make_unique<format::Layouts>();
  std::vector<std::uint8_t> entries_ =
      std::vector<std::uint8_t>(format::CatalogueBuilder::buffer_size);
  std::vector<std::uint8_t> rows_ = std::vector<std::uint8_t>(format::max_chunk_size);
  std::vector<Line> scratch_ =
      std::vector<Line>(format::encoder_scratch_size(format::max_chunk_size) / sizeof(Line) + 1);
  std::size_t size_ = 0;
  std::minstd_rand random_;
  std::uint64_t sum_ = 0;
};

}  // namespace telltale::bench
