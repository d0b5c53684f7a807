// Derives the `gc` domain and labels from the MPS's events, whether a log or a trace holds them.
#pragma once

#include <array>

#include "formats/common/warnings.hpp"
#include "formats/mps/collections.hpp"
#include "formats/mps/labels.hpp"
#include "formats/mps/memory.hpp"

namespace telltale::import::mps {

class Derivation {
 public:
  Derivation(const Output& output, trace::Writer::Process process, const Table& table);

  /// Before each event, in the order of time.
  void advance(trace::Time time) {
    time_ = time;
    labels_.advance(time);
  }
  /// For a record whose code is known.
  void take(const Record& record) {
    if (const Effect effect = effects_[record.definition->code]) effect(*this, record);
  }
  /// For a source that has no Intern and Label events.
  void label(std::uint64_t address, std::string_view text);
  void finish(Warnings& warnings);

  [[nodiscard]] bool has_live_arenas() const { return arenas_created_ > arenas_destroyed_; }
  [[nodiscard]] bool destroyed_its_arenas() const {
    return arenas_destroyed_ > 0 && !has_live_arenas();
  }

 private:
  using Effect = void (*)(Derivation& self, const Record& record);

  void on(std::string_view event, Effect effect);
  void handle_labels();
  void handle_collections();
  void handle_pauses();
  void handle_memory();
  void end_object(std::uint64_t address) { labels_.end_object(time_, address); }

  const Table& table_;
  Labels labels_;
  Collections collections_;
  Memory memory_;
  std::array<Effect, Table::code_limit> effects_{};
  trace::Time time_ = 0;
  std::uint64_t arenas_created_ = 0;
  std::uint64_t arenas_destroyed_ = 0;
};

}  // namespace telltale::import::mps
