// Writing a row when the inline emit cannot: all of it is a guest.
#pragma once

#include "guest/recorder/catalogue/types.hpp"
#include "guest/recorder/pool/streams.hpp"

namespace telltale::recorder {

/// An event before it is laid out as format/row.hpp says.
struct Row {
  std::uint16_t tag;
  std::uint64_t stamp;
  std::uint64_t duration;
  const void* fields;
  const telltale_part* parts;

  [[nodiscard]] const format::Layout& layout() const {
    return type_table().info(type_id_of(tag)).layout;
  }
  /// Without the parts.
  [[nodiscard]] std::size_t fixed_size() const {
    return layout().fields_offset(tag) + layout().fields_size;
  }
  /// More than format::max_row_size if it is too large.
  [[nodiscard]] std::size_t size() const;
  /// Ticks that are not after this event's: a reader holds no event before its block's anchor.
  [[nodiscard]] std::uint64_t anchor(const ring::ClockState& clock) const {
    return layout().has_stamp(tag) && (tag & format::row_given) == 0 ? stamp : clock.anchor();
  }
  /// `out` has `size()` bytes.
  void write(format::Buffer out) const;
};

/// An event type that is to be recorded now.
struct Admission {
  Recording* recording = nullptr;
  std::uint32_t gate = 0;

  explicit operator bool() const { return recording != nullptr; }
  [[nodiscard]] std::uint16_t id() const { return type_id_of(gate); }
};

/// Registers the type if need be, and consults its gate and the stream's switch.
Admission admit(telltale_type& type);
/// Also applies sampling, and counts the event as lost if its type was refused.
Admission admit_one(telltale_type& type);

/// The calling thread's hold on a slot, for one row or a few.
class Emission {
 public:
  /// `stack_pointer` is the caller's, from the first function that the host called.
  Emission(Recording& recording, std::uintptr_t stack_pointer, Lane lane = Lane::events)
      : recording_(recording),
        slot_(enter_slot(recording, lane, stack_pointer)),
        stack_pointer_(stack_pointer),
        lane_(lane) {}
  Emission(const Emission&) = delete;
  Emission& operator=(const Emission&) = delete;
  ~Emission() {
    if (slot_ != nullptr) leave_slot(recording_, *slot_);
    if (upkeep_is_due_) catch_up();
  }

  /// Null if the stream could get none.
  [[nodiscard]] ring::Slot* slot() const { return slot_; }
  /// Commits the row or counts it as lost.
  void write(const Row& row);
  void count_lost();

 private:
  bool make_room(const Row& row, std::size_t size);
  bool write_directly(const Row& row, std::size_t size);
  void catch_up();

  Recording& recording_;
  ring::Slot* slot_;
  std::uintptr_t stack_pointer_;
  Lane lane_;
  bool upkeep_is_due_ = false;
  std::optional<ring::Stamp> stalled_since_;
};

/// Ends the span with no row, and counts it as lost.
void abandon_span(telltale_span& span);
/// Whether a span of this length passes its type's threshold.
bool is_long_enough(const Recording& recording, const Row& row);
/// Asks for a snapshot if this event is a trigger. Call with no Emission in hand.
void pull_trigger(Recording& recording, const Row& row);

}  // namespace telltale::recorder
