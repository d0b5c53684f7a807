// Turns records, in time order, into events: one `mps` event each, and what follows from it.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "formats/mps/collections.hpp"
#include "formats/mps/labels.hpp"
#include "formats/mps/memory.hpp"
#include "formats/mps/table.hpp"

namespace telltale::import::mps {

class Converter {
 public:
  /// Time 0 is `first_ticks`.
  Converter(trace::Writer& writer, trace::Writer::Process process, const Table& table,
            std::uint64_t first_ticks, double ticks_per_second);

  void take(const Record& record);
  void finish();

  [[nodiscard]] std::uint64_t unknown_records() const { return unknown_records_; }
  [[nodiscard]] bool missed_pauses() const { return collections_.missed_pauses(); }
  [[nodiscard]] bool has_live_arenas() const { return arenas_created_ > arenas_destroyed_; }
  [[nodiscard]] bool destroyed_its_arenas() const {
    return arenas_destroyed_ > 0 && !has_live_arenas();
  }

 private:
  using Effect = void (*)(Converter& self, const Record& record);
  struct Handling {
    trace::Writer::Type type{};
    Effect effect = nullptr;
    std::size_t packed_size = 0;  ///< Not 0 if the record holds its fields just as a trace does.
  };

  void on(std::string_view event, Effect effect);
  void handle_labels();
  void handle_collections();
  void handle_pauses();
  void handle_memory();
  void emit_field_by_field(const Record& record, trace::Writer::Type type);
  void emit_unknown(const Record& record);
  void end_object(std::uint64_t address) { labels_.end_object(time_, address); }

  const Table& table_;
  Output output_;
  Labels labels_;
  Collections collections_;
  Memory memory_;
  std::uint64_t first_ticks_;
  double nanoseconds_per_tick_;
  std::array<Handling, Table::code_limit> handling_;
  const Definition* meter_values_;
  std::vector<trace::Value> values_;
  trace::Time time_ = 0;
  std::uint64_t unknown_records_ = 0;
  std::uint64_t arenas_created_ = 0;
  std::uint64_t arenas_destroyed_ = 0;
};

}  // namespace telltale::import::mps
