// A reader that follows docs/format.md and uses none of Telltale's code, to show that the page is
// enough. It favours brevity over speed, and throws for a block that breaks a rule.
#pragma once

#define XXH_INLINE_ALL
#include <xxhash.h>
#include <zstd.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <map>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

namespace second_reader {

using U64 = std::uint64_t;
using I64 = std::int64_t;
using Integers = std::vector<U64>;

inline U64 from_zigzag(U64 n) { return (n >> 1) ^ (0 - (n & 1)); }

struct Input {
  std::string_view rest;

  std::string_view bytes(U64 size) {
    if (size > rest.size()) throw std::runtime_error("too short");
    const std::string_view taken = rest.substr(0, size);
    rest.remove_prefix(size);
    return taken;
  }
  U64 fixed(std::size_t size) {
    U64 value = 0;
    std::memcpy(&value, bytes(size).data(), size);
    return value;
  }
  U64 number() {
    U64 value = 0;
    for (int shift = 0; shift < 70; shift += 7) {
      const U64 byte = fixed(1);
      value |= (byte & 0x7f) << shift;
      if (byte < 0x80) return value;
    }
    throw std::runtime_error("too long a number");
  }
  U64 signed_bits() { return from_zigzag(number()); }
  I64 signed_number() { return static_cast<I64>(signed_bits()); }
  std::string_view text() { return bytes(number()); }
};

inline std::string inflate(std::string_view frame, U64 size) {
  std::string bytes(size, '\0');
  if (ZSTD_decompress(bytes.data(), size, frame.data(), frame.size()) != size) {
    throw std::runtime_error("bad zstd frame");
  }
  return bytes;
}

struct Prediction {
  U64 previous = 0;
  U64 mode = 0x40;
  U64 base = 0;

  [[nodiscard]] bool delta() const { return (mode & 0x40) != 0; }
  U64 value(U64 field) {
    return previous = (field << (mode & 63)) + base + (delta() ? previous : 0);
  }
};

inline Integers packed_fields(Input& in, U64 count, U64 width) {
  const std::string_view bits = in.bytes((count * width + 7) / 8);
  Integers fields(count);
  for (U64 at = 0; at < count * width; ++at) {
    fields[at / width] |= (U64{static_cast<std::uint8_t>(bits[at / 8])} >> (at % 8) & 1)
                          << (at % width);
  }
  return fields;
}

inline Integers split_fields(Input& in, U64 low_width) {
  const U64 high_width = in.fixed(1);
  const U64 marks = in.fixed(8);
  Integers fields = packed_fields(in, 64, low_width);
  const Integers highs = packed_fields(in, static_cast<U64>(std::popcount(marks)), high_width);
  for (std::size_t i = 0, taken = 0; i < fields.size(); ++i) {
    if ((marks >> i & 1) != 0) fields[i] += highs[taken++] << low_width;
  }
  return fields;
}

inline Integers packed_integers(Input in, U64 count, U64& split_groups) {
  Integers values;
  Prediction state{count == 0 ? 0 : in.signed_bits()};
  while (values.size() < count) {
    const U64 first = in.fixed(1);
    const U64 code = first & 0x7f;
    if (first >= 0x80) {
      state.mode = in.fixed(1);
      state.base = in.signed_bits() + (state.delta() ? 0 : state.previous);
    }
    split_groups += code > 64 ? 1 : 0;
    const U64 size = std::min<U64>(64, count - values.size());
    for (const U64 field :
         code > 64 ? split_fields(in, code - 65) : packed_fields(in, size, code)) {
      values.push_back(state.value(field));
    }
  }
  return values;
}

inline Integers archived_integers(Input in, U64 count) {
  const U64 mode = in.number();
  const U64 planes = in.number();
  Prediction state{in.signed_bits(), mode, in.signed_bits()};
  const std::string bytes = inflate(in.rest, planes * count);
  Integers values;
  for (U64 i = 0; i < count; ++i) {
    U64 field = 0;
    for (U64 p = 0; p < planes; ++p)
      field |= U64{static_cast<std::uint8_t>(bytes[p * count + i])} << (8 * p);
    values.push_back(state.value((mode & 0x80) != 0 ? from_zigzag(field) : field));
  }
  return values;
}

/// One field of one event: `bits` as the column has them, or else `data`.
struct Value {
  U64 bits = 0;
  std::string data = {};
};

struct Type {
  std::string name;
  U64 shape = 0;
  Integers fields;
};

struct Event {
  U64 tag = 0;
  U64 stamp = 0;
  U64 length = 0;
  std::vector<Value> values = {};
  I64 time = 0;  ///< Monotonic; a span's start.
  I64 duration = 0;
  U64 stream = 0;
  U64 sequence = 0;
};

struct Stream {
  std::string name;
  U64 end = 0;
  U64 dropped = 0;
  std::map<U64, Event> events;  ///< By sequence number.
  std::map<U64, U64> anchors;   ///< By each block's first sequence number.
  std::map<U64, std::vector<Event>> open_spans;
};

struct Recording {
  I64 start = 0;
  bool closed = false;
  std::map<U64, Type> types{{1, {"", 3, {4, 4, 4, 4, 4, 4, 3, 3}}}};
  std::map<U64, std::string> symbols;
  std::map<U64, I64> syncs;
  std::map<U64, Stream> streams;
  std::vector<Event> label_changes;

  [[nodiscard]] I64 monotonic(U64 ticks) const {
    auto after = syncs.upper_bound(ticks);
    const bool outside = after == syncs.begin() || after == syncs.end();
    const auto [ticks0, time0] = outside ? *syncs.begin() : *std::prev(after);
    const auto [ticks1, time1] = outside ? *syncs.rbegin() : *after;
    const double rate = static_cast<double>(time1 - time0) / static_cast<double>(ticks1 - ticks0);
    return time0 +
           std::llround(std::floor(rate * static_cast<double>(static_cast<I64>(ticks - ticks0))));
  }

  [[nodiscard]] std::string label(U64 address, const Event& event) const {
    std::map<U64, U64> labels;
    for (const Event& change : label_changes) {
      const bool own = change.values[4].bits == event.stream;
      if (own ? change.values[5].bits > event.sequence : change.time > event.time) continue;
      const U64 from = change.values[3].bits;
      const U64 symbol = from != 0 ? std::exchange(labels[from], 0) : change.values[6].bits;
      labels[change.values[2].bits] = symbol;
    }
    return labels[address] == 0 ? "" : symbols.at(labels[address]);
  }
};

class Trace {
 public:
  explicit Trace(std::string_view file) {
    const std::vector<Block> blocks = intact_blocks(file);
    for (const Block& block : blocks) {
      if (block.kind == 1) read_catalogue(recordings[block.recording], {block.body});
      if (block.kind == 4) recordings[block.recording].closed = true;
    }
    for (const Block& block : blocks) {
      if (block.kind == 2) read_events(recordings[block.recording], {block.head}, {block.body});
    }
    for (auto& [id, recording] : recordings) give_times(recording);
  }

  std::map<U64, Recording> recordings;
  std::array<U64, 4> columns_of_kind{};
  U64 split_groups = 0;

 private:
  struct Block {
    U64 kind;
    U64 recording;
    std::string_view head;
    std::string_view body;
  };

  static std::vector<Block> intact_blocks(std::string_view file) {
    std::vector<Block> blocks;
    for (U64 at = 0; at + 40 <= file.size(); at += 8) {
      Input in{file.substr(at)};
      const U64 seed = in.fixed(8);
      const U64 head_checksum = in.fixed(8);
      const U64 head_size = in.fixed(4);
      const U64 body_size = in.fixed(4);
      const U64 recording = in.fixed(8);
      const U64 body_checksum = in.fixed(8);
      const U64 version = seed >> 32 & 0xffff;
      if ((seed & 0xffffffff) != 0x4c455489 || version < 1 || version > 2) continue;
      if (head_size + body_size > in.rest.size()) continue;
      const Block block{seed >> 48, recording, in.bytes(head_size), in.bytes(body_size)};
      if (XXH3_64bits_withSeed(&file[at + 16], 24 + head_size, seed) == head_checksum &&
          XXH3_64bits(block.body.data(), body_size) == body_checksum) {
        blocks.push_back(block);
        at += 32 + (head_size + body_size + 7) / 8 * 8;
      }
    }
    return blocks;
  }

  static void read_type(Recording& recording, Input in) {
    Type& type = recording.types[in.number()];
    type.shape = in.number();
    type.name = in.text();
    in.text();
    in.text();
    type.fields.resize(in.number());
    for (U64& field : type.fields) {
      field = in.number();
      in.text();
      in.text();
      for (U64 enumerators = in.number(); enumerators != 0; --enumerators) {
        in.number();
        in.text();
      }
    }
  }

  static void read_catalogue(Recording& recording, Input body) {
    while (!body.rest.empty()) {
      const U64 tag = body.number();
      Input in{body.text()};
      if (tag == 2) read_type(recording, in);
      if (tag != 1 && tag != 3 && tag != 7) continue;
      const U64 first = in.number();
      if (tag == 3) recording.symbols[first] = in.text();
      if (tag == 7) recording.syncs[first] = in.signed_number();
      if (tag != 1) continue;
      in.number();
      recording.start = in.signed_number();
    }
  }

  Integers integers(Input& body) {
    const U64 header = body.number();
    ++columns_of_kind[header % 4];
    return header % 4 == 0 ? packed_integers({body.text()}, header / 4, split_groups)
                           : archived_integers({body.text()}, header / 4);
  }

  std::string data_column(Input& body, U64 field_type) {
    if (field_type < 64) {
      const U64 header = body.number();
      ++columns_of_kind[header % 4];
      return header % 4 == 1 ? std::string(body.text()) : inflate(body.text(), header / 4);
    }
    constexpr std::array<std::size_t, 10> sizes{1, 2, 4, 8, 1, 2, 4, 8, 4, 8};
    std::string data;
    for (const U64 element : integers(body)) {
      data.append(reinterpret_cast<const char*>(&element), sizes.at(field_type - 65));
    }
    return data;
  }

  void read_field(Input& body, U64 field_type, std::vector<Event>& events) {
    const Integers first = integers(body);
    if (field_type < 16) {
      for (std::size_t i = 0; i < events.size(); ++i) events[i].values.push_back({first.at(i)});
      return;
    }
    const Integers lengths = integers(body);
    const std::string data = data_column(body, field_type);
    Input rest{data};
    std::vector<std::string> stored;
    for (std::size_t i = 0; i < events.size(); ++i) {
      if (first.at(i) == 0) stored.emplace_back(rest.bytes(lengths.at(stored.size())));
      events[i].values.push_back({0, first[i] == 0 ? stored.back() : stored.at(first[i] - 1)});
    }
  }

  static bool given(const Event& event) { return (event.tag & 0x4000) != 0; }
  static bool in_ticks(const Recording& recording, const Event& event) {
    return !given(event) && recording.types.at(event.tag & 0x3fff).shape != 3;
  }

  void read_run(Input& body, const Type& type, std::vector<Event>& events) {
    for (const auto& [present, member] : {std::pair(given(events.at(0)), &Event::stamp),
                                          std::pair(type.shape == 1, &Event::length)}) {
      const Integers column = present ? integers(body) : Integers(events.size());
      for (std::size_t i = 0; i < events.size(); ++i) events[i].*member = column.at(i);
    }
    for (const U64 field_type : type.fields) read_field(body, field_type, events);
  }

  /// `head` is at the count.
  std::vector<Event> read_body(const Recording& recording, Input head, Input body) {
    const U64 count = head.number();
    for (int bound = 0; bound < 4; ++bound) head.number();
    std::vector<std::vector<Event>> runs(head.number());
    if (count == 0) return {};
    const Integers order = runs.size() > 1 ? integers(body) : Integers(count);
    const Integers ticks = integers(body);
    for (std::vector<Event>& run : runs) {
      const U64 tag = head.number();
      if (!recording.types.contains(tag & 0x3fff)) return {};
      run.assign(head.number(), {tag});
      read_run(body, recording.types.at(tag & 0x3fff), run);
    }
    if (!body.rest.empty()) throw std::runtime_error("bytes after the last column");
    std::vector<Event> events;
    std::vector<std::size_t> taken(runs.size());
    std::size_t tick = 0;
    for (const U64 run : order) {
      events.push_back(runs.at(run).at(taken[run]++));
      if (in_ticks(recording, events.back())) events.back().stamp = ticks.at(tick++);
    }
    return events;
  }

  void read_events(Recording& recording, Input head, Input body) {
    const U64 id = head.number();
    const U64 flags = head.number();
    head.number();
    U64 sequence = head.number();
    const U64 dropped = head.number();
    const U64 anchor = head.number();
    const std::string_view name = head.text();
    std::vector<Event> events = read_body(recording, head, body);
    if ((flags & 1) != 0) {
      recording.label_changes.insert(recording.label_changes.end(), events.begin(), events.end());
      return;
    }
    Stream& stream = recording.streams[id];
    for (Event& event : events) event.stream = id;
    if ((flags & 2) != 0) {
      stream.open_spans[sequence] = events;
    } else {
      if (!events.empty()) stream.anchors[sequence] = anchor;
      for (Event& event : events) stream.events.try_emplace(sequence++, std::move(event));
    }
    if (!name.empty() && (sequence >= stream.end || stream.name.empty())) stream.name = name;
    stream.end = std::max(stream.end, sequence);
    stream.dropped = std::max(stream.dropped, dropped);
  }

  static void give_times(const Recording& recording, Stream& stream) {
    U64 next = stream.end;
    for (Event span : stream.open_spans[stream.end]) {
      span.tag |= 0x8000;
      stream.events[next++] = span;
    }
    U64 floor = 0;
    I64 latest = 0;
    for (auto& [sequence, event] : stream.events) {
      if (stream.anchors.contains(sequence)) {
        floor = std::max(floor, stream.anchors[sequence]);
        if (floor != 0) latest = recording.monotonic(floor);
      }
      if (given(event)) {
        latest = static_cast<I64>(event.stamp);
        event.duration = static_cast<I64>(event.length);
      } else if (in_ticks(recording, event)) {
        floor = std::max(floor, event.stamp);
        latest = recording.monotonic(floor);
        event.duration =
            recording.monotonic(event.stamp) - recording.monotonic(event.stamp - event.length);
      }
      event.time = latest - event.duration;
      event.sequence = sequence;
    }
  }

  static void give_times(Recording& recording) {
    for (auto& [id, stream] : recording.streams) give_times(recording, stream);
    for (Event& change : recording.label_changes) {
      const U64 stamp = change.values[1].bits;
      change.time =
          change.values[7].bits != 0 ? static_cast<I64>(stamp) : recording.monotonic(stamp);
    }
    std::ranges::stable_sort(recording.label_changes, {}, [](const Event& change) {
      return std::pair(change.time, change.values[0].bits);
    });
  }
};

}  // namespace second_reader
