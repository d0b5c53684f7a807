// Turns one location's records, in their order, into a stream of `par` events.
#pragma once

#include <exception>

#include "formats/common/output.hpp"
#include "formats/otf2/vocabulary.hpp"

namespace telltale::import::otf2 {

/// What the locations of one process count together.
struct ProcessCounts {
  std::int32_t rank = -1;
  std::uint64_t posted = 0;
  std::unordered_map<std::uint64_t, std::uint64_t> collectives = {};  ///< By communicator.
};

class Location {
 public:
  Location(const Definitions& definitions, Vocabulary& vocabulary, ProcessCounts& process,
           const Output& output)
      : definitions_(definitions), vocabulary_(vocabulary), process_(process), output_(output) {}

  /// They take a Location as their user data.
  static void set_callbacks(OTF2_EvtReaderCallbacks* callbacks);
  /// Throws what a callback could not. Regions that were never left end, as open, at the last
  /// record.
  void finish();

  [[nodiscard]] std::uint64_t understood() const { return understood_; }
  [[nodiscard]] std::uint64_t stray_leaves() const { return stray_leaves_; }

 private:
  struct Collective {
    std::int64_t operation = 0;
    std::uint64_t communicator = 0;
    std::uint64_t number = 0;
    std::int32_t root = -1;
    std::uint64_t sent = 0;
    std::uint64_t received = 0;
  };
  struct Visit {
    OTF2_RegionRef reference;
    const Vocabulary::Region* region;
    trace::Time start;
    std::optional<Collective> collective = {};  ///< What the call turned out to be.
  };

  template <auto handler, class... Arguments>
  static OTF2_CallbackCode callback(OTF2_LocationRef, OTF2_TimeStamp ticks, std::uint64_t,
                                    void* self, OTF2_AttributeList*, Arguments... arguments);

  void enter(OTF2_RegionRef region);
  void leave(OTF2_RegionRef region);
  void emit(Visit& visit, bool open);
  void emit(std::uint32_t name, trace::Time start, const Collective& collective, bool open) const;
  void send(std::uint32_t receiver, OTF2_CommRef communicator, std::uint32_t tag,
            std::uint64_t size);
  void start_send(std::uint32_t receiver, OTF2_CommRef communicator, std::uint32_t tag,
                  std::uint64_t size, std::uint64_t request);
  void receive(std::uint32_t sender, OTF2_CommRef communicator, std::uint32_t tag,
               std::uint64_t size);
  void post_receive(std::uint64_t request) { requests_[request] = ++process_.posted; }
  void complete_receive(std::uint32_t sender, OTF2_CommRef communicator, std::uint32_t tag,
                        std::uint64_t size, std::uint64_t request);
  void emit_receive(std::uint32_t sender, OTF2_CommRef communicator, std::uint32_t tag,
                    std::uint64_t size, std::uint64_t posted);
  void cancel(std::uint64_t request) { requests_.erase(request); }
  void begin_collective() { collective_start_ = now_; }
  void end_collective(OTF2_CollectiveOp operation, OTF2_CommRef communicator, std::uint32_t root,
                      std::uint64_t sent, std::uint64_t received);
  void metric(OTF2_MetricRef metric, std::uint8_t count, const OTF2_Type* types,
              const OTF2_MetricValue* values);
  void switch_measurement(OTF2_MeasurementMode mode);
  void flush(OTF2_TimeStamp end);
  void begin_program(OTF2_StringRef name, std::uint32_t argument_count,
                     const OTF2_StringRef* arguments);
  const Vocabulary::Group& peers(OTF2_CommRef communicator);

  const Definitions& definitions_;
  Vocabulary& vocabulary_;
  ProcessCounts& process_;
  Output output_;
  trace::Time now_ = 0;
  std::vector<Visit> visits_;
  std::unordered_map<std::uint64_t, std::uint64_t> requests_;  ///< When each was posted.
  std::unordered_map<OTF2_CommRef, const Vocabulary::Group*> peers_;
  std::optional<trace::Time> collective_start_;
  std::optional<trace::Time> off_since_;
  std::vector<trace::Value> values_;
  std::uint64_t understood_ = 0;
  std::uint64_t stray_leaves_ = 0;
  std::exception_ptr failure_;
};

}  // namespace telltale::import::otf2
