#include "guest/recorder/emit/labels.hpp"

#include "guest/recorder/catalogue/catalogue.hpp"
#include "guest/recorder/emit/emission.hpp"
#include "guest/recorder/first_recorder.hpp"
#include "guest/recorder/warnings.hpp"

namespace telltale::recorder {
namespace {

using format::LabelChange;
using ring::LabelTable;

std::array<ring::Shared<std::uint8_t*>, LabelTable::max_levels> label_levels;
ring::Shared<std::uint64_t> label_levels_used;
ring::Shared<std::uint64_t> last_label_serial;
ring::Shared<bool> labels_overflowed;

/// With the levels that have memory so far.
LabelTable process_labels() {
  LabelTable::Levels levels{};
  std::uint64_t count = 0;
  // Pairs with the exchange in map_once.
  while (count < levels.size() && (levels[count] = label_levels[count].acquire()) != nullptr)
    ++count;
  return {label_levels_used, levels, count};
}

bool set_in_process(const LabelChange& label) {
  ring::Backing private_memory;
  for (std::uint64_t level = 0; !process_labels().set(label, private_memory); ++level) {
    if (level == label_levels.size() ||
        ring::map_once(label_levels[level],
                       LabelTable::size_for(level + 1) - LabelTable::size_for(level)) == nullptr) {
      return false;
    }
  }
  return true;
}

/// Whether a file of this recording may lack the rows that set its labels.
bool relies_on_table(const Recording& recording) {
  return recording.config.ring_mode || recording.config.rotation.is_on();
}

void note_overflow(const Recording* recording) {
  labels_overflowed.set(true);
  if (recording == nullptr) return count_refusal();
  if (!relies_on_table(*recording)) return;
  recording->header().refused.add(1);
  if (first_time(Trouble::labels)) {
    warn(Message::of("too many labels are live; new ones will not last"));
  }
}

/// Reserves under a Shield only when it has to, which is seldom.
class ShieldedBacking final : public ring::Backing {
 public:
  explicit ShieldedBacking(Recording& recording) : recording_(recording) {}
  bool reserve(format::Buffer part) override {
    const ring::Shield shield;
    return recording_.storage.reserve(part);
  }

 private:
  Recording& recording_;
};

LabelChange change_now(const Recording* recording, std::uint64_t address, std::uint32_t symbol) {
  const ring::Stamp stamp =
      recording != nullptr ? recording->clock().now() : ring::Stamp{0, format::row_given};
  const ring::Slot* const slot = main_slot(recording, this_thread.stream());
  // The serial before each is for the end of the label that it replaces.
  return {last_label_serial.add(2) + 2,
          stamp.value,
          address,
          0,
          slot != nullptr ? slot->stream.get() : 0,
          slot != nullptr ? slot->emitted() : 0,
          symbol,
          stamp.flag != 0 ? 1U : 0U};
}

void write_change(Emission& emission, const LabelChange& change) {
  emission.write({format::label_type_id, 0, 0, &change, nullptr});
}

void record_change(Recording& recording, const LabelChange& change, std::uintptr_t stack_pointer) {
  Emission emission(recording, stack_pointer, Lane::labels);
  const auto before = recording.ring.labels().find(change.address);
  // The row that set the old label may be overwritten, or in an earlier file, while events that
  // need it are still here. So its end repeats it.
  if (before && relies_on_table(recording)) write_change(emission, *before);
  if (!recording.config.ring_mode) {
    write_change(emission, change);
  } else if (before) {
    // Only ends are rows. A row that set a label could outlive the row that ended it.
    LabelChange end = change;
    end.serial = change.serial - 1;
    end.symbol = 0;
    write_change(emission, end);
  }
  ShieldedBacking backing(recording);
  if (change.symbol == 0) {
    recording.ring.labels().remove(change.address);
  } else if (!recording.ring.labels().set(change, backing)) {
    note_overflow(&recording);
  }
  recording.header().last_label_serial.raise_to(change.serial);
}

void set_label(std::uint64_t address, std::uint32_t symbol, std::uint64_t from,
               std::uintptr_t stack_pointer) {
  if (address == 0) return;
  if (symbol == 0 && !labels_overflowed.get() && !process_labels().find(address)) return;
  const Recording* const recording = current_recording();
  LabelChange change = change_now(recording, address, symbol);
  change.from = from;
  if (symbol == 0) {
    process_labels().remove(address);
  } else if (!set_in_process(change) && recording == nullptr) {
    note_overflow(nullptr);
  }
  // A starting recording is published and then reads the table, so one of the two sees this.
  Recording* const latest = current_recording();
  if (latest == nullptr) return;
  if (recording != nullptr && latest != recording) {
    change = change_now(latest, address, symbol);
    change.from = from;
  }
  record_change(*latest, change, stack_pointer);
}

}  // namespace

void carry_labels_in(Recording& recording) {
  process_labels().for_each([&](LabelChange label) {
    if (recording.ring.labels().find(label.address)) return;
    label = {label.serial, 0, label.address, 0, 0, 0, label.symbol, 1};
    if (!recording.ring.labels().set(label, recording.storage)) note_overflow(&recording);
    recording.header().last_label_serial.raise_to(label.serial);
  });
}

}  // namespace telltale::recorder

using telltale::recorder::set_label;

void telltale_label_symbol(uint64_t address, uint32_t symbol) {
  TELLTALE_DEFER(label_symbol, address, symbol);
  set_label(address, symbol, 0, telltale_stack_pointer());
}

void telltale_label(const void* address, const char* text) {
  telltale_label_symbol(reinterpret_cast<uintptr_t>(address), telltale_symbol(text));
}

void telltale_remove_label(const void* address) { telltale_label(address, nullptr); }

void telltale_move_label(const void* from, const void* to) {
  TELLTALE_DEFER(move_label, from, to);
  if (from == to) return;
  const auto source = reinterpret_cast<uintptr_t>(from);
  const auto label = telltale::recorder::process_labels().find(source);
  // A label that the table had no room for is known only to the reader, which then does the move.
  const bool unknown = !label && telltale::recorder::labels_overflowed.get();
  set_label(reinterpret_cast<uintptr_t>(to), label ? label->symbol : 0, unknown ? source : 0,
            telltale_stack_pointer());
  if (label) set_label(source, 0, 0, telltale_stack_pointer());
}
