// Turns records, in time order, into events: one `mps` event each, and what follows from it.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "formats/mps/derivation.hpp"

namespace telltale::import::mps {

class Converter {
 public:
  /// Time 0 is `first_ticks`.
  Converter(trace::Writer& writer, trace::Writer::Process process, const Table& table,
            std::uint64_t first_ticks, double ticks_per_second);

  void take(const Record& record);

  [[nodiscard]] Derivation& derivation() { return derivation_; }
  [[nodiscard]] std::uint64_t unknown_records() const { return unknown_records_; }

 private:
  struct Handling {
    trace::Writer::Type type{};
    std::size_t packed_size = 0;  ///< Not 0 if the record holds its fields just as a trace does.
  };

  void emit_field_by_field(const Record& record, trace::Writer::Type type);
  void emit_unknown(const Record& record);

  Output output_;
  Derivation derivation_;
  std::uint64_t first_ticks_;
  double nanoseconds_per_tick_;
  std::array<Handling, Table::code_limit> handling_;
  const Definition* meter_values_;
  std::vector<trace::Value> values_;
  trace::Time time_ = 0;
  std::uint64_t unknown_records_ = 0;
};

}  // namespace telltale::import::mps
