// Go's execution trace (runtime/trace). Each record becomes an event under Go's name for it.
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <optional>
#include <queue>
#include <span>

#include "formats/common/import.hpp"
#include "formats/common/input/bytes.hpp"
#include "formats/common/input/words.hpp"
#include "formats/go/generation.hpp"
#include "formats/go/scheduler.hpp"

namespace telltale::import::go {
namespace {

/// How one kind of record is read and kept.
struct Layout {
  std::optional<trace::Writer::Type> type;  ///< Defined when it is first met.
  trace::EventType definition;
};

std::array<Layout, 256> make_layouts() {
  using trace::FieldType;
  std::array<Layout, 256> layouts;
  const auto add = [&](Record first, const auto& records) {
    for (auto code = static_cast<std::size_t>(first); const std::string_view record : records) {
      Words words(record);
      trace::EventType& type = layouts[code++].definition;
      type.name = fmt::format("go.{}", words.word());
      for (std::string_view word = words.word(); !word.empty(); word = words.word()) {
        const FieldType sort = word == "$message" ? FieldType::string
                               : word[0] == '$'   ? FieldType::symbol
                               : word[0] == '@'   ? FieldType::stack
                                                  : FieldType::u64;
        type.fields.push_back({std::string(word.substr(sort == FieldType::u64 ? 0 : 1)), sort});
      }
    }
  };
  add(Record::procs_change, timed_records);
  add(Record::first_experimental, experimental_records);
  return layouts;
}

class TraceImport {
 public:
  TraceImport(const File& file, trace::Writer& writer, const Generation& first)
      : file_(file),
        writer_(writer),
        frequency_(first.frequency),
        origin_(first.first_ticks),
        gc_(writer, "go", {.command = file.name, .wall_start = wall_start_of(first)}),
        scheduler_(gc_) {}

  void read(const Generation& generation) {
    generation_ = &generation;
    symbols_.clear();
    stacks_.clear();
    if (generation.frequency != 0 && !generation.threads.empty()) {
      // The rate is measured anew for each generation.
      base_ = time_of(generation.first_ticks);
      origin_ = generation.first_ticks;
      frequency_ = generation.frequency;
    }
    if (number_ != 0 && generation.number != 0 && generation.number != number_ + 1) {
      gc_.hole({now_, std::max(now_, base_)}, "generations are missing or out of order");
      scheduler_.end_all();
      scheduler_.begin(base_);
    }
    number_ = generation.number;
    for (const Generation::Sample& sample : generation.samples) {
      scheduler_.sample(time_of(sample.ticks), sample.goroutine, stack(sample.stack).id);
    }
    merge();
    for (const auto& [offset, what] : generation.faults) damage(offset, what);
    experimental_ += generation.experimental_batches;
  }

  void finish(const Source& source) {
    scheduler_.end_all();
    gc_.warnings.skipped(experimental_, file_.name + ": experimental batches are skipped");
    if (undefined_ != 0) {
      gc_.warnings.missing(
          fmt::format("{}: {} names or stacks are used and never defined", file_.name, undefined_));
    }
    gc_.warnings.finish(source);
  }

 private:
  /// One thread's place among its batches, just after a record's kind and time.
  struct Cursor {
    std::uint64_t thread = 0;
    std::span<const Generation::Batch> batches;  ///< Those after the one in `in`.
    std::uint64_t offset = 0;
    Bytes in{{}};
    std::uint64_t ticks = 0;
    std::uint8_t code = 0;
  };
  struct Stack {
    std::uint32_t id = 0;
    std::string_view innermost;
    std::string_view outermost;
  };

  [[nodiscard]] trace::Time time_of(std::uint64_t ticks) const {
    const __int128_t since = (__int128_t{ticks} - origin_) * one_second / frequency_;
    return static_cast<trace::Time>(std::clamp<__int128_t>(base_ + since, -max_time, max_time));
  }
  [[nodiscard]] std::int64_t wall_start_of(const Generation& first) const {
    return first.wall ? std::clamp(first.wall->second - time_of(first.wall->first), trace::Time{0},
                                   max_time)
                      : 0;
  }

  void damage(std::uint64_t offset, std::string_view what) {
    gc_.warnings.damage(fmt::format("{}: offset {}", file_.name, offset), what);
  }

  void merge() {
    std::vector<Cursor> cursors;
    cursors.reserve(generation_->threads.size());
    using Next = std::pair<std::uint64_t, Cursor*>;
    std::priority_queue<Next, std::vector<Next>, std::greater<>> queue;
    for (const auto& [thread, batches] : generation_->threads) {
      Cursor& cursor = cursors.emplace_back(Cursor{thread, batches});
      if (advance(cursor, false)) queue.emplace(cursor.ticks, &cursor);
    }
    while (!queue.empty()) {
      Cursor& cursor = *queue.top().second;
      queue.pop();
      if (advance(cursor, true)) queue.emplace(cursor.ticks, &cursor);
    }
  }

  /// Takes the record at the cursor, if `at_record`, and finds the next. Damage costs the rest of
  /// its batch.
  bool advance(Cursor& cursor, bool at_record) {
    for (;; at_record = false) {
      try {
        if (at_record) take(cursor);
        if (cursor.in.empty()) {
          if (cursor.batches.empty()) return false;
          const Generation::Batch& batch = cursor.batches.front();
          cursor = {cursor.thread, cursor.batches.subspan(1), batch.offset, Bytes(batch.events),
                    batch.ticks};
        }
        cursor.code = cursor.in.byte();
        if (layouts_[cursor.code].definition.name.empty()) {
          throw Malformed(fmt::format("a record is of the unknown kind {}", cursor.code));
        }
        cursor.ticks += cursor.in.varint();
        return true;
      } catch (const Malformed& fault) {
        damage(cursor.offset, fault.what());
        cursor.in = Bytes({});
      }
    }
  }

  void take(Cursor& cursor) {
    Layout& layout = layouts_[cursor.code];
    Event event;
    event.record = static_cast<Record>(cursor.code);
    event.time = now_ = time_of(cursor.ticks);
    event.thread = cursor.thread;
    values_.clear();
    bool has_stack = false;
    for (const trace::Field& field : layout.definition.fields) {
      std::uint64_t& value = event.arguments[values_.size()] = cursor.in.varint();
      if (field.type == trace::FieldType::string) {
        values_.emplace_back(text(value));
        continue;
      }
      if (field.type == trace::FieldType::symbol) {
        event.text = text(value);
        value = symbol(value);
      } else if (field.type == trace::FieldType::stack) {
        const Stack& found = stack(value);
        if (!std::exchange(has_stack, true)) {
          event.innermost = found.innermost;
          event.outermost = found.outermost;
        }
        value = found.id;
      }
      values_.emplace_back(value);
    }
    if (!layout.type) layout.type = writer_.define(layout.definition);
    writer_.emit(scheduler_.take(event), *layout.type, event.time, values_);
  }

  std::string_view text(std::uint64_t id) {
    const auto found = generation_->strings.find(id);
    if (found != generation_->strings.end()) return found->second;
    undefined_ += id != 0 ? 1 : 0;
    return {};
  }

  std::uint32_t symbol(std::uint64_t id) {
    const auto [entry, is_new] = symbols_.try_emplace(id);
    if (is_new) entry->second = gc_.output.symbol(text(id));
    return entry->second;
  }

  const Stack& stack(std::uint64_t id) {
    const auto [entry, is_new] = stacks_.try_emplace(id);
    if (!is_new || id == 0) return entry->second;
    const auto found = generation_->stacks.find(id);
    if (found == generation_->stacks.end()) {
      ++undefined_;
      return entry->second;
    }
    trace::Stack made{.native = false, .frames = {}};
    for (const std::uint64_t function : found->second) {
      if (symbol(function) == 0) continue;
      if (made.frames.empty()) entry->second.innermost = text(function);
      made.frames.push_back(symbol(function));
      entry->second.outermost = text(function);
    }
    if (!made.frames.empty()) entry->second.id = writer_.stack(made);
    return entry->second;
  }

  const File& file_;
  trace::Writer& writer_;
  std::uint64_t frequency_;
  std::uint64_t origin_;  ///< The ticks at `base_`.
  trace::Time base_ = 0;
  GcOutput gc_;
  Scheduler scheduler_;
  std::array<Layout, 256> layouts_ = make_layouts();
  const Generation* generation_ = nullptr;
  std::unordered_map<std::uint64_t, std::uint32_t>
      symbols_;  ///< These two by the generation's ids.
  std::unordered_map<std::uint64_t, Stack> stacks_;
  std::vector<trace::Value> values_;
  std::uint64_t number_ = 0;
  trace::Time now_ = 0;
  std::uint64_t experimental_ = 0;
  std::uint64_t undefined_ = 0;
};

void read_trace(const File& file, const Options& /*options*/, trace::Writer& writer) {
  Generations generations(file);
  std::optional<Generation> generation = generations.next();
  if (!generation || generation->frequency == 0 || generation->threads.empty()) {
    throw trace::Error(file.name +
                       ": it is cut short or damaged before it says how fast its clock runs; did "
                       "the program call trace.Stop?");
  }
  TraceImport reading(file, writer, *generation);
  while (generation) {
    reading.read(*generation);
    generation.reset();
    generation = generations.next();
  }
  reading.finish(generations.source());
}

}  // namespace

extern const Format trace_format{
    "go-trace", "An execution trace of Go 1.22 or later, from runtime/trace",
    [](const File&, std::string_view head) { return trace_version(head).has_value(); }, read_trace};

}  // namespace telltale::import::go
