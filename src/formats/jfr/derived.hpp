// Derives the `gc` domain, safepoints and samples from a recording's own events. Those come in no
// order, so what needs two of them waits for the end of the chunk.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "formats/common/gc_output.hpp"
#include "formats/jfr/table.hpp"

namespace telltale::import::jfr {

class Derived {
 public:
  using Stream = trace::Writer::Stream;
  using Handler = void (Derived::*)(const Row&, Stream);

  explicit Derived(GcOutput& gc);

  /// Null for a type from which nothing is derived.
  static Handler handler_of(std::string_view type);
  void end_chunk(const Classes& classes);
  void finish();

 private:
  struct Collection {
    Period period;
    Stream stream{};
    std::uint64_t id = 0;
    domains::gc::Collection fields;
    bool stops_world = false;
  };
  struct Size {
    trace::Time time = 0;
    std::uint64_t used = 0;
    std::uint64_t committed = 0;
    std::uint64_t id = 0;
    bool after = false;
  };
  struct Safepoint {
    std::optional<Period> begin = {};
    std::optional<trace::Time> end = {};
    Stream stream{};
    std::uint32_t operation = 0;
  };
  struct Sample {
    trace::Time time = 0;
    Stream stream{};
    std::uint32_t stack = 0;
  };

  void collection(const Row& row, Stream stream);
  void pause(const Row& row, Stream stream);
  void phase(const Row& row, Stream stream);
  void stall(const Row& row, Stream stream);
  void heap_summary(const Row& row, Stream stream);
  void heap_configuration(const Row& row, Stream stream);
  void begin_safepoint(const Row& row, Stream stream);
  void end_safepoint(const Row& row, Stream stream);
  void operation(const Row& row, Stream stream);
  void sample(const Row& row, Stream stream);
  void setting(const Row& row, Stream stream);
  void data_loss(const Row& row, Stream stream);

  void apply_settings(const Classes& classes);
  void emit_collections();
  void emit_safepoints();

  GcOutput& gc_;
  Output out_;
  trace::Writer::Type safepoint_type_;
  std::vector<Collection> collections_;
  std::vector<Size> sizes_;
  std::map<std::uint64_t, Safepoint> safepoints_;
  std::vector<Sample> samples_;
  std::map<std::pair<std::uint64_t, std::string>, std::string> settings_;  ///< By type and name.
  trace::Time sample_period_ = 0;
  std::string pause_threshold_;
  std::uint64_t lost_bytes_ = 0;
  bool has_pauses_ = false;
  bool records_pauses_ = false;  ///< As its settings say.
  bool assumed_period_ = false;
};

}  // namespace telltale::import::jfr
