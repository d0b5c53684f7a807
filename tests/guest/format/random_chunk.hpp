// Seeded chunks of rows, each with the columns that it must decode to.
#pragma once

#include <map>
#include <memory>
#include <random>
#include <string>
#include <vector>

#include "guest/format/events_decoder.hpp"
#include "guest/format/events_encoder.hpp"

namespace telltale::test {

using Numbers = std::vector<std::uint64_t>;

/// A series of numbers with a character of its own, which changes now and then.
class Series {
 public:
  explicit Series(std::mt19937_64& random)
      : random_(&random), steadiness_(random() % 2 == 0 ? 150 : 1000) {
    change();
  }

  std::uint64_t next() {
    if (draw() % steadiness_ == 0) change();
    const std::uint64_t noise = (draw() & format::low_bits(width_)) << shift_;
    switch (character_) {
      case 0:
        return level_ + noise;
      case 1:
        return level_ += noise;
      case 2:
        return level_ += noise - (draw() & format::low_bits(width_));
      case 3:
        return level_ -= std::uint64_t{24} << shift_;
      case 4:
        return level_ += draw() % 40 == 0 ? noise : draw() % 4;
      default:
        return edge() + draw() % 3 - 1;
    }
  }

 private:
  std::uint64_t draw() { return (*random_)(); }
  std::uint64_t edge() {
    constexpr std::array<std::uint64_t, 4> edges{0, 1ULL << 31, 1ULL << 32, 1ULL << 63};
    return edges[draw() % edges.size()];
  }
  void change() {
    character_ = static_cast<unsigned>(draw() % 6);
    width_ = static_cast<unsigned>(draw() % (draw() % 2 == 0 ? 65 : 16));
    shift_ = static_cast<unsigned>(draw() % 2 == 0 ? 0 : draw() % 64);
    level_ = draw() % 2 == 0 ? draw() >> (draw() % 64) : edge() - draw() % 100;
  }

  std::mt19937_64* random_;
  std::uint64_t steadiness_;
  unsigned character_ = 0;
  unsigned width_ = 0;
  unsigned shift_ = 0;
  std::uint64_t level_ = 0;
};

struct RunColumns {
  std::uint64_t tag = 0;
  std::uint64_t count = 0;
  Numbers given = {};
  Numbers durations = {};
  std::vector<Numbers> values = {};
  std::vector<std::string> data = {};

  bool operator==(const RunColumns&) const = default;
};

struct BlockColumns {
  Numbers order;
  Numbers ticks;
  std::vector<RunColumns> runs;

  bool operator==(const BlockColumns&) const = default;
};

class RandomChunk {
 public:
  explicit RandomChunk(std::uint64_t seed) : random_(seed), ticks_(random_) {
    const std::size_t type_count = below(3) == 0 ? 1 : 1 + below(below(2) == 0 ? 3 : 40);
    for (std::size_t i = 0; i < type_count; ++i) add_type();
    const std::size_t size = below(4) == 0 ? format::max_chunk_size : below(6000);
    const std::uint64_t streak = 1 + below(below(2) == 0 ? 2 : 200);
    for (std::uint16_t tag = tags_[0]; add_row(tag, size);) {
      if (below(streak) == 0) tag = tags_[below(tags_.size())];
    }
  }

  std::unique_ptr<format::Layouts> layouts = std::make_unique<format::Layouts>();
  std::vector<std::uint8_t> rows;
  std::vector<std::size_t> row_starts;
  BlockColumns columns;

 private:
  std::uint64_t below(std::uint64_t limit) { return random_() % limit; }

  void add_type() {
    const auto id = static_cast<std::uint16_t>(1 + below(format::max_type_id));
    format::Layout& layout = (*layouts)[id];
    if (layout.defined) return;
    layout = {true, static_cast<std::uint8_t>(below(4)), 0, 0, 0, {}};
    const bool with_data = below(3) == 0;
    for (std::uint64_t left = below(below(20) == 0 ? 65 : 6); left != 0; --left) {
      const bool array = with_data && below(5) == 0;
      layout.add_field(static_cast<std::uint8_t>(
          array ? TELLTALE_ARRAY + 1 + below(TELLTALE_F64)
                : 1 + below(with_data ? TELLTALE_BYTES : TELLTALE_STACK)));
    }
    tags_.push_back(id);
    if (below(3) == 0) tags_.push_back(id | format::row_given);
    if (layout.is_span() && below(3) == 0) tags_.push_back(id | format::row_open);
  }

  std::uint64_t next_of(std::uint16_t tag, std::size_t column) {
    return series_.try_emplace(std::size_t{tag} << 8 | column, random_).first->second.next();
  }

  static void append(std::string& to, std::uint64_t value, std::size_t size) {
    to.append(reinterpret_cast<const char*>(&value), size);
  }

  std::string next_data(std::uint16_t tag, std::size_t field, std::uint8_t type) {
    std::vector<std::string>& earlier = earlier_data_[std::size_t{tag} << 8 | field];
    if (!earlier.empty() && field % 2 == 0 && below(3) != 0) return earlier[below(earlier.size())];
    std::string data;
    for (std::uint64_t left = below(below(20) == 0 ? 700 : 12); left != 0; --left) {
      append(data, next_of(tag, field), format::field_size(format::element_type(type)));
    }
    return earlier.emplace_back(data);
  }

  static std::uint64_t as_decoded(std::uint8_t type, std::uint64_t bits) {
    const auto unused = static_cast<unsigned>(64 - 8 * format::field_size(type));
    if (type == TELLTALE_F32) {
      const double real = std::bit_cast<float>(static_cast<std::uint32_t>(bits));
      return std::bit_cast<std::uint64_t>(real);
    }
    if (type < TELLTALE_I8 || type > TELLTALE_I64) return bits << unused >> unused;
    return static_cast<std::uint64_t>(static_cast<std::int64_t>(bits << unused) >> unused);
  }

  bool add_row(std::uint16_t tag, std::size_t chunk_size) {
    const format::Layout& layout = (*layouts)[tag & format::row_type_mask];
    const bool given = (tag & format::row_given) != 0;
    const std::uint64_t stamp = given ? next_of(tag, 100) : ticks_.next();
    const std::uint64_t duration = next_of(tag, 101);
    std::string row;
    if (layout.has_stamp(tag)) append(row, stamp, 8);
    if (layout.is_span()) append(row, duration, 8);
    Numbers values(layout.field_count);
    std::vector<std::string> data(layout.field_count);
    for (std::size_t i = 0; i < values.size(); ++i) {
      const std::uint8_t type = layout.field_types[i];
      if (format::is_variable(type)) data[i] = next_data(tag, i, type);
      values[i] = format::is_variable(type) ? data[i].size() : next_of(tag, i);
      append(row, values[i], format::field_size(type));
    }
    for (const std::string& piece : data) row += piece;
    std::string header;
    append(header, tag | (format::row_header_size + row.size()) << 16, format::row_header_size);
    row = header + row;
    if (rows.size() + row.size() > chunk_size) return false;
    row_starts.push_back(rows.size());
    rows.insert(rows.end(), row.begin(), row.end());

    RunColumns& run = count_in_run(tag, layout);
    if (layout.has_stamp(tag)) (given ? run.given : columns.ticks).push_back(stamp);
    if (layout.is_span()) run.durations.push_back(duration);
    for (std::size_t i = 0; i < values.size(); ++i) {
      const std::uint8_t type = layout.field_types[i];
      run.data[i] += data[i];
      run.values[i].push_back(format::is_variable(type) ? run.data[i].size()
                                                        : as_decoded(type, values[i]));
    }
    return true;
  }

  RunColumns& count_in_run(std::uint16_t tag, const format::Layout& layout) {
    const auto [place, is_new] = run_of_tag_.try_emplace(tag, columns.runs.size());
    if (is_new) {
      columns.runs.push_back({.tag = tag,
                              .values = std::vector<Numbers>(layout.field_count),
                              .data = std::vector<std::string>(layout.field_count)});
    }
    columns.order.push_back(place->second);
    ++columns.runs[place->second].count;
    return columns.runs[place->second];
  }

  std::mt19937_64 random_;
  Series ticks_;
  std::vector<std::uint16_t> tags_;
  std::map<std::size_t, Series> series_;
  std::map<std::size_t, std::vector<std::string>> earlier_data_;
  std::map<std::uint16_t, std::size_t> run_of_tag_;
};

/// Every column of a block; nothing if the decoder refuses it.
inline std::optional<BlockColumns> decode_block(
    format::Bytes head_bytes, format::Bytes body, const format::Layouts& layouts,
    format::Workspace& workspace, const format::Kernels& kernels = format::best_kernels()) {
  const auto head = format::parse_events_head(head_bytes);
  if (!head) return std::nullopt;
  BlockColumns block{Numbers(head->extent.count), {}, {}};
  format::ByteReader runs(head->runs);
  for (std::uint64_t i = 0; i < head->extent.run_count; ++i) {
    const auto [tag, count] = format::get_record<format::Run>(runs);
    const format::Layout& layout = layouts[tag & format::row_type_mask];
    const bool given = (tag & format::row_given) != 0;
    if (layout.has_stamp(static_cast<std::uint16_t>(tag)) && !given) {
      block.ticks.resize(block.ticks.size() + count);
    }
    block.runs.push_back({tag, count, Numbers(given ? count : 0),
                          Numbers(layout.is_span() ? count : 0),
                          std::vector<Numbers>(layout.field_count, Numbers(count))});
  }
  format::EventsDecoder decoder(*head, body, workspace, kernels);
  const std::span<const std::uint16_t> places = decoder.places(true);
  for (std::size_t run = 0, at = 0; at < places.size(); ++run) {
    for (const std::size_t end = at + block.runs[run].count; at < end; ++at) {
      block.order[places[at]] = run;
    }
  }
  decoder.ticks(block.ticks);
  for (RunColumns& run : block.runs) {
    if (!run.given.empty()) decoder.integers(run.given);
    if (!run.durations.empty()) decoder.integers(run.durations);
    for (std::size_t i = 0; i < run.values.size(); ++i) {
      const std::uint8_t type = layouts[run.tag & format::row_type_mask].field_types[i];
      run.data.emplace_back(format::as_text(decoder.field(type, run.values[i])));
    }
  }
  return decoder.finished() ? std::optional(block) : std::nullopt;
}

}  // namespace telltale::test
