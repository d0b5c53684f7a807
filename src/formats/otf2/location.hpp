// Turns one location's records, in their order, into a stream of `par` and `otf2` events.
#pragma once

#include <exception>
#include <map>

#include "domains/par.hpp"
#include "formats/common/output.hpp"
#include "formats/common/span_pairer.hpp"
#include "formats/otf2/vocabulary.hpp"

namespace telltale::import::otf2 {

/// What the locations of one process count together.
struct ProcessCounts {
  std::int32_t rank = -1;
  std::uint64_t posted = 0;
  std::unordered_map<std::uint64_t, std::uint64_t> collectives = {};  ///< By communicator.
};

/// Counts over the whole archive.
struct Oddities {
  std::uint64_t stray_leaves = 0;
  std::uint64_t renamed_regions = 0;
  std::uint64_t unfinished_receives = 0;
  std::uint64_t unfinished_collectives = 0;
  std::uint64_t unknown_records = 0;
};

class Location {
 public:
  Location(const Definitions& definitions, Vocabulary& vocabulary, ProcessCounts& process,
           Oddities& oddities, const Output& output);

  /// Runs one record's handler. An exception must not pass through the library, so it is kept.
  template <class Handler>
  OTF2_CallbackCode take(OTF2_TimeStamp ticks, const Handler& handler) {
    now_ = definitions_.time(ticks);
    ++understood_;
    try {
      handler();
      return OTF2_CALLBACK_SUCCESS;
    } catch (...) {
      failure_ = std::current_exception();
      return OTF2_CALLBACK_INTERRUPT;
    }
  }
  /// Throws what a handler could not. Regions that were never left end, as open, at the last
  /// record.
  void finish();
  [[nodiscard]] std::uint64_t understood() const { return understood_; }

  // The handlers, with the arguments of OTF2's records.
  void enter(OTF2_RegionRef region);
  void leave(OTF2_RegionRef region);
  void send(std::uint32_t receiver, OTF2_CommRef communicator, std::uint32_t tag,
            std::uint64_t size);
  void start_send(std::uint32_t receiver, OTF2_CommRef communicator, std::uint32_t tag,
                  std::uint64_t size, std::uint64_t request);
  void complete_send(std::uint64_t request);
  void receive(std::uint32_t sender, OTF2_CommRef communicator, std::uint32_t tag,
               std::uint64_t size);
  void post_receive(std::uint64_t request);
  void complete_receive(std::uint32_t sender, OTF2_CommRef communicator, std::uint32_t tag,
                        std::uint64_t size, std::uint64_t request);
  void cancel(std::uint64_t request);
  void begin_collective() { collective_start_ = now_; }
  void end_collective(OTF2_CollectiveOp operation, OTF2_CommRef communicator, std::uint32_t root,
                      std::uint64_t sent, std::uint64_t received);
  void join_collective(std::uint64_t request);
  void complete_collective(OTF2_CollectiveOp operation, OTF2_CommRef communicator,
                           std::uint32_t root, std::uint64_t sent, std::uint64_t received,
                           std::uint64_t request);
  void metric(OTF2_MetricRef metric, std::uint8_t count, const OTF2_Type* types,
              const OTF2_MetricValue* values);
  void sample(OTF2_CallingContextRef context, std::uint32_t unwind_distance,
              OTF2_InterruptGeneratorRef generator);
  void switch_measurement(OTF2_MeasurementMode mode);
  void flush(OTF2_TimeStamp end);
  void begin_program(OTF2_StringRef name, std::uint32_t argument_count,
                     const OTF2_StringRef* arguments);
  void keep(const char* layout, std::span<const trace::FieldType> types,
            std::initializer_list<trace::Value> values);
  /// A thread that has left its team waits for the join, or for its next team.
  void begin_idling() { idle_since_ = idle_since_.value_or(now_); }
  void end_idling();

 private:
  struct Visit {
    const Vocabulary::Region* region = nullptr;
    std::uint64_t switches = 0;                               ///< `switches_` when it began.
    std::optional<domains::par::Collective> collective = {};  ///< What the call turned out to be.
  };
  using Visits = SpanPairer<std::uint32_t, Visit>;  ///< By name.

  /// A collective that does not block. Only its completion says what it is.
  struct Joining {
    trace::Time joined = 0;
    trace::Time completed = 0;
    std::optional<domains::par::Collective> collective = {};
  };

  void emit(const Visits::Span& visit, bool open);
  void emit_receive(std::uint32_t sender, OTF2_CommRef communicator, std::uint32_t tag,
                    std::uint64_t size, std::uint64_t posted);
  /// All but its name and number.
  domains::par::Collective collective_of(OTF2_CollectiveOp operation, OTF2_CommRef communicator,
                                         std::uint32_t root, std::uint64_t sent,
                                         std::uint64_t received);
  void emit_joinings(bool at_end);
  const Vocabulary::Group& peers(OTF2_CommRef communicator);

  const Definitions& definitions_;
  Vocabulary& vocabulary_;
  ProcessCounts& process_;
  Oddities& oddities_;
  Output output_;
  trace::Time now_ = 0;
  Visits visits_;
  std::unordered_map<std::uint64_t, std::uint64_t> postings_;  ///< By request, of open receives.
  bool completes_receives_ = false;
  std::map<std::uint64_t, Joining> joinings_;                ///< By `understood_` at their start.
  std::unordered_map<std::uint64_t, std::uint64_t> joined_;  ///< By request, a key of `joinings_`.
  std::unordered_map<OTF2_CommRef, const Vocabulary::Group*> peers_;
  std::optional<trace::Time> collective_start_;
  std::optional<trace::Time> idle_since_;
  std::optional<trace::Time> off_since_;
  std::uint64_t switches_ = 0;  ///< Of the measurement, on or off.
  std::vector<trace::Value> values_;
  std::uint64_t understood_ = 0;
  std::exception_ptr failure_;
};

}  // namespace telltale::import::otf2
