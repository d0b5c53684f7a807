// Random traces together with what a reader must make of them, worked out the slow way.
#pragma once

#include <gtest/gtest.h>

#include <algorithm>
#include <random>
#include <tuple>

#include "support/files.hpp"
#include "telltale/reader.hpp"
#include "trace/forge.hpp"

namespace telltale::test {

/// An event in terms that do not depend on a reader's numbering.
struct Seen {
  trace::Time time = 0;
  std::int64_t thread = 0;
  std::uint64_t sequence = 0;
  trace::Time duration = 0;
  std::string type = {};
  std::uint64_t value = 0;
  bool open = false;
  std::string label = {};  ///< Of the address `value % 4 + 1`.

  [[nodiscard]] auto members() const {
    return std::tie(time, thread, sequence, duration, type, value, open, label);
  }
  bool operator==(const Seen& other) const { return members() == other.members(); }
  bool operator<(const Seen& other) const { return members() < other.members(); }
  friend std::ostream& operator<<(std::ostream& out, const Seen& seen) {
    return out << seen.type << "@" << seen.time << "+" << seen.duration << " " << seen.thread << ":"
               << seen.sequence << " =" << seen.value << " " << seen.label;
  }
};

inline Seen see(const trace::Reader& reader, const trace::Event& event) {
  const std::uint64_t value = event.unsigned_at(0);
  if (event.real_at(1) != ratio_for(value) || event.bytes_at(2) != text_for(value)) {
    ADD_FAILURE() << "wrong fields beside the value " << value;
  }
  return {event.time(),
          reader.streams()[event.stream()].thread,
          event.sequence(),
          event.duration(),
          reader.types()[event.type()].name,
          value,
          event.open(),
          std::string(reader.label(event, value % 4 + 1).value_or(""))};
}

inline std::vector<Seen> read_events(const trace::Reader& reader,
                                     trace::Order order = trace::Order::time,
                                     const trace::Filter& filter = {}) {
  std::vector<Seen> seen;
  auto events = reader.events(filter, order);
  while (const trace::Event* event = events.next()) seen.push_back(see(reader, *event));
  return seen;
}

template <class Member>
std::vector<Member> each(const std::vector<Seen>& events, Member Seen::*member) {
  std::vector<Member> values;
  values.reserve(events.size());
  for (const Seen& event : events) values.push_back(event.*member);
  return values;
}

inline std::vector<Seen> in_window(std::vector<Seen> events, trace::Time from, trace::Time to) {
  std::erase_if(events, [&](const Seen& event) {
    const bool starts_inside = event.time >= from && event.time < to;
    return !starts_inside && !(event.time < from && event.time + event.duration > from);
  });
  return events;
}

inline bool warns_of(const trace::Reader& reader, std::string_view text) {
  const std::vector<std::string> warnings = reader.warnings();
  return std::any_of(warnings.begin(), warnings.end(),
                     [&](const std::string& line) { return line.find(text) != std::string::npos; });
}

class ForgedTest : public testing::Test {
 protected:
  trace::Reader open(const std::string& bytes) {
    // To write over a file makes some file systems flush it, which is slow.
    std::remove((folder / "t.tell").c_str());
    return trace::Reader(folder.write("t.tell", bytes));
  }
  trace::Reader open() { return open(forge.bytes); }

  TempFolder folder;
  Forge forge;
};

/// Streams of every sort of event, on a clock that changes its rate and sometimes steps back.
class RandomTrace {
 public:
  struct Shape {
    std::size_t streams = 3;
    std::size_t events = 60;  ///< In each stream.
    std::size_t block = 12;   ///< The most events in a block.
    bool repeats = true;      ///< Some blocks are written twice, or overlap.
  };
  struct Block {
    Forge::Extent extent;
    std::int64_t thread;
    std::uint64_t first;
    std::uint64_t count;
  };

  RandomTrace(std::uint64_t seed, const Shape& shape) : random_(seed) {
    vital_entries();
    for (std::uint64_t id = 1; id <= 3; ++id) forge.entry(format::SymbolEntry{id, name_of(id)});
    std::vector<std::vector<Row>> rows;
    for (std::size_t stream = 1; stream <= shape.streams; ++stream) {
      rows.push_back(make_rows(shape.events));
      expect(static_cast<std::int64_t>(stream), rows.back());
      split(static_cast<std::int64_t>(stream), shape);
    }
    std::shuffle(blocks.begin(), blocks.end(), random_);
    for (Block& block : blocks) {
      const auto stream = static_cast<std::uint64_t>(block.thread);
      const Row* first = &rows[stream - 1][block.first];
      block.extent = forge.events({stream, 0, stream, block.first}, {first, first + block.count});
      if (below(8) == 0) forge.index();
    }
    add_labels();
    vital_entries();
    forge.close();
  }

  [[nodiscard]] std::vector<Seen> by_time() const {
    std::vector<Seen> sorted = by_stream;
    std::sort(sorted.begin(), sorted.end());
    return sorted;
  }
  std::uint64_t below(std::uint64_t limit) { return random_() % limit; }

  Forge forge;
  std::vector<Block> blocks;
  std::vector<Seen> by_stream;

 private:
  static constexpr std::int64_t start = 50000;
  static std::string name_of(std::uint64_t symbol) { return "name" + std::to_string(symbol); }

  /// Half a nanosecond a tick up to tick 3000, and two after it.
  static trace::Time time_at(std::uint64_t ticks) {
    return static_cast<trace::Time>(ticks < 3000 ? (ticks - 1000) / 2 : 1000 + (ticks - 3000) * 2);
  }

  void vital_entries() {
    const bool first = forge.bytes.empty();
    forge.entry(format::ProcessEntry{.monotonic_start = start});
    if (first) forge.padding();
    forge.types();
    forge.entry(format::SyncEntry{1000, start, 0}, format::SyncEntry{3000, start + 1000, 0},
                format::SyncEntry{1003000, start + 2001000, 0});
  }

  /// An untimed event here never follows one with a given time, which only its block would know.
  std::vector<Row> make_rows(std::size_t count) {
    std::vector<Row> rows;
    std::uint64_t ticks = 2500;
    while (rows.size() < count) {
      ticks = below(10) == 0 ? std::max<std::uint64_t>(ticks - below(60), 2000) : ticks + below(30);
      Row row{static_cast<std::uint16_t>(instant + below(3)), ticks, random_() % 100000, 0};
      if (row.type() == untimed && (rows.empty() || rows.back().given())) row.tag = instant;
      if (row.type() == span) row.length = below(below(6) == 0 ? ticks - 1000 : 50);
      if (below(5) == 0) {
        row.tag |= format::row_given;
        row.stamp = start + below(3000);
      }
      rows.push_back(row);
    }
    return rows;
  }

  void expect(std::int64_t thread, const std::vector<Row>& rows) {
    constexpr std::array names{"t.instant", "t.span", "t.untimed"};
    trace::Time latest_tick = 0;
    trace::Time end = 0;
    for (std::uint64_t sequence = 0; sequence < rows.size(); ++sequence) {
      const Row& row = rows[sequence];
      auto duration = static_cast<trace::Time>(row.length);
      if (row.given()) {
        end = static_cast<trace::Time>(row.stamp) - start;
      } else if (row.type() != untimed) {
        end = latest_tick = std::max(latest_tick, time_at(row.stamp));
        duration = time_at(row.stamp) - time_at(row.stamp - row.length);
      }
      by_stream.push_back(
          {end - duration, thread, sequence, duration, names[row.type() - instant], row.value});
    }
  }

  void split(std::int64_t thread, const Shape& shape) {
    const auto add = [&](std::uint64_t first) {
      blocks.push_back({{}, thread, first, std::min(1 + below(shape.block), shape.events - first)});
      return blocks.back().count;
    };
    for (std::uint64_t first = 0; first < shape.events;) {
      first += add(first);
      if (shape.repeats && below(3) == 0) add(below(first));
    }
  }

  /// Out of time order, with moves, on the addresses 1 to 4.
  void add_labels() {
    std::vector<format::LabelChange> changes;
    for (std::uint64_t serial = 1; serial <= 24; ++serial) {
      const std::uint64_t from = below(3) == 0 ? 1 + below(4) : 0;
      changes.push_back({serial, start + below(30) * 100, 1 + below(4), from, 0, 0,
                         static_cast<std::uint32_t>(from == 0 ? below(4) : 0), 1});
    }
    forge.labels(0, changes);
    std::stable_sort(changes.begin(), changes.end(),
                     [](const auto& a, const auto& b) { return a.stamp < b.stamp; });
    for (Seen& event : by_stream) {
      std::array<std::uint32_t, 5> held{};
      for (const format::LabelChange& change : changes) {
        if (static_cast<trace::Time>(change.stamp) - start > event.time) break;
        const std::uint32_t symbol = change.from != 0 ? held[change.from] : change.symbol;
        held[change.from] = 0;
        held[change.address] = symbol;
      }
      const std::uint32_t symbol = held[event.value % 4 + 1];
      event.label = symbol == 0 ? "" : name_of(symbol);
    }
  }

  std::mt19937_64 random_;
};

}  // namespace telltale::test
