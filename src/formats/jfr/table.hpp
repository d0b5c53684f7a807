// One of a chunk's event types, as a type of the trace: its members flattened into fields.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "formats/jfr/constants.hpp"

namespace telltale::import::jfr {

struct Clock {
  std::int64_t start_ticks = 0;
  std::int64_t ticks_per_second = 1;

  [[nodiscard]] trace::Time length(std::int64_t ticks) const;
  [[nodiscard]] trace::Time time(std::int64_t ticks) const;
};

class Table;

/// One event. Its values last until its table reads another.
struct Row {
  const Table* table = nullptr;
  trace::Time start = 0;
  trace::Time end = 0;
  const Class* thread_type = nullptr;
  std::uint64_t thread = 0;  ///< A key; 0 for none.

  /// 0 or empty if there is no such field.
  [[nodiscard]] std::uint64_t number(std::string_view field) const;
  [[nodiscard]] std::string_view text(std::string_view field) const;
};

class Table {
 public:
  Table(const Class& source, trace::Writer& writer);

  /// From an event's record, after its size and type. Throws `Malformed`.
  Row read(Bytes in, Constants& constants, const Clock& clock);
  void emit(trace::Writer& writer, trace::Writer::Stream stream, const Row& row) const;

  /// Whether it has more fields than a type of the trace can.
  [[nodiscard]] bool is_cut() const { return cut_; }

 private:
  friend Row;
  enum class Use : std::uint8_t {
    start,
    duration,
    thread,
    integer,
    real,
    ticks,
    moment,
    timespan,
    stack,
    symbol,
    text,
    withheld
  };
  struct Column {
    const Member* member = nullptr;
    Use use = Use::integer;
    std::string name;
    std::int64_t scale = 1;  ///< Of a timespan, to nanoseconds.
    std::string_view text = {};
    std::string own_text = {};
    std::uint64_t number = 0;
  };

  void add_columns(const Class& source, const std::string& prefix);
  static Column column_of(const Member& member, const std::string& name);
  static trace::Field field_of(const Column& column);
  static trace::Value read_value(Column& column, Bytes& in, Constants& constants,
                                 const Clock& clock);
  [[nodiscard]] const Column* find(std::string_view field) const;

  std::vector<Column> columns_;  ///< In the order of the record.
  std::vector<trace::Value> values_;
  trace::Writer::Type type_{};
  bool is_span_ = false;
  bool cut_ = false;
};

}  // namespace telltale::import::jfr
