// The bytes of a ring. docs/ring.md has the protocol.
//
//   header | gates | pool descriptors | slots | pool | catalogue | meter cells | labels | keep
//   areas
//
// The file is sparse: only the first three parts exist at the start (see Backing). Parts refer to
// each other by index, so that any process can map it anywhere. A process may die between any two
// stores, so each change takes effect with one store, made last.
#pragma once

#include <algorithm>
#include <optional>

#include "guest/format/events_head.hpp"
#include "guest/ring/header.hpp"
#include "guest/ring/label_table.hpp"
#include "guest/ring/meter_cells.hpp"
#include "telltale/detail/span.h"

namespace telltale::ring {

/// Parts start at multiples of the largest page size.
constexpr std::size_t part_alignment = std::size_t{64} << 10;

using Gates = std::array<Shared<std::uint32_t>, format::max_type_id + 1>;
// Reasons, beside those in emit.h, for an event to go through the library.
constexpr std::uint32_t gate_unsettled = 1U << 18;  ///< A recording is about to begin.
constexpr std::uint32_t gate_refused = 1U << 19;    ///< The type could not be registered.
constexpr std::uint32_t gate_sampled = TELLTALE_GATE_SAMPLED;
constexpr std::uint32_t gate_kept = TELLTALE_GATE_KEPT;  ///< Rare, so ring mode keeps copies.
constexpr std::uint32_t gate_monotonic = 1U << 22;       ///< The counter is not to be trusted.
constexpr std::uint32_t gate_triggers = TELLTALE_GATE_TRIGGERS;
constexpr std::uint32_t gate_threshold = TELLTALE_GATE_THRESHOLD;

constexpr std::size_t stream_name_size = 64;

/// How far a chunk is filled, in 32 bits.
struct Extent {
  std::uint32_t bytes : 17;
  std::uint32_t count : 15;
};

enum class Phase : std::uint8_t {
  unused,    ///< Its memory may not be reserved yet.
  opening,   ///< A writer has claimed it; nothing in it is valid. The extent names the slot.
  open,      ///< A stream is filling it; the slot's cursor says how far.
  revoking,  ///< Open, but idle, and another of the host's threads wants it back.
  full,      ///< Sealed. In ring mode any writer may take it.
  draining,  ///< Sealed, and one of the host's threads is writing it out.
  drained,   ///< In the file, and free; its rows stay valid until it is claimed.
};

/// All that changes hands with a chunk, in one word. The generation rises at each claim.
struct ChunkState {
  std::uint32_t generation : 28;
  std::uint32_t phase_number : 4;
  Extent sealed;

  static ChunkState of(std::uint64_t word) { return std::bit_cast<ChunkState>(word); }
  [[nodiscard]] std::uint64_t word() const { return std::bit_cast<std::uint64_t>(*this); }
  [[nodiscard]] Phase phase() const { return static_cast<Phase>(phase_number); }
  [[nodiscard]] bool is_open() const {
    return phase() == Phase::open || phase() == Phase::revoking;
  }
  [[nodiscard]] ChunkState with(Phase next) const {
    ChunkState state = *this;
    state.phase_number = static_cast<std::uint32_t>(next) & 0xfU;
    return state;
  }
};

/// Written by the claimer, while the chunk is opening. The stream's slot may be reused before the
/// chunk is, so this is all that a block needs.
struct ChunkOwner {
  std::uint64_t slot;
  std::uint64_t stream;
  std::uint64_t flags;
  std::uint64_t thread;
  std::uint64_t number;  ///< Counts the stream's chunks.
  std::uint64_t first_sequence;
  std::uint64_t dropped;
  std::uint64_t anchor;
};

struct alignas(64) Chunk {
  Shared<std::uint64_t> state;
  /// A ChunkState whose extent is the part that a flush has put in the file. Its generation keeps a
  /// slow flush from marking the next tenant's rows.
  Shared<std::uint64_t> flushed;
  Optimistic<ChunkOwner> owner;
  SharedText<stream_name_size> name;
};

/// A telltale_place, as others than the stream's writer see it.
struct SpanPlace {
  using Row = std::array<std::uint8_t, TELLTALE_PLACE_ROW_SIZE>;

  static constexpr std::uint64_t kind_of(std::uint64_t state) { return state & 3; }
  [[nodiscard]] bool is_free() const { return kind_of(state.get()) == TELLTALE_PLACE_FREE; }

  Shared<std::uint64_t> state;
  Shared<std::uintptr_t> handle;
  Optimistic<Row> row;
};

/// The spans that a stream has begun and not ended: the rest of a telltale_span_list.
struct OpenSpans {
  std::uint64_t last_token;
  std::uint64_t first_free;
  std::uint32_t generation;
  std::uint32_t unused;
  std::array<std::uint8_t, sizeof(telltale_span_list::handles)> handle_counts;
  std::array<SpanPlace, TELLTALE_PLACE_COUNT> places;
};

enum class SlotPhase : std::uint32_t {
  free,
  changing,  ///< One thread is setting it up.
  live,
  exiting,  ///< Its thread is on the way out, and may still emit.
  ending,   ///< One thread is sealing or retiring it; what it holds is still valid.
  ended,
};

/// A stream's place in the ring. Unless it says otherwise, only the stream's writer writes a
/// member.
struct alignas(64) SlotHead {
  telltale_cursor cursor;
  /// Of the current chunk's first row; with no chunk, of the next row.
  Shared<std::uint64_t> first_sequence;
  OpenSpans spans;

  alignas(64) Shared<SlotPhase> phase;
  Shared<std::uint64_t> chunk_index;  ///< The current chunk; with none, the last that it tried.
  Shared<std::uint64_t> chunk_state;  ///< Its state when it was opened, or 0 for none.
  Shared<std::uint64_t> stream;
  Shared<std::uint64_t> flags;
  Shared<std::uint64_t> thread;
  Shared<std::uint64_t> chunks_opened;
  Shared<std::uint64_t> dropped;
  Shared<std::uint64_t> overwritten_through;  ///< By whoever takes one of its chunks.
  Shared<std::uint64_t> idle_at;              ///< Its events when it was last looked at.
  SharedText<stream_name_size> name;
  /// Set during a change of chunk that no Shield guards, so it stays set if a longjmp ends that.
  Shared<std::uint64_t> is_changing;
  Shared<std::uint64_t> sealed_through;  ///< What `first_sequence` is to be once a seal is done.

  /// A small chunk of its own, so that a quiet stream needs none from the pool and any stream can
  /// go on when the pool is all taken.
  Chunk home;
};

static_assert(offsetof(SlotHead, first_sequence) == offsetof(telltale_span_list, first_sequence));
static_assert(offsetof(SlotHead, spans.first_free) == offsetof(telltale_span_list, free));
static_assert(offsetof(SlotHead, spans.places) == offsetof(telltale_span_list, places));
static_assert(sizeof(SpanPlace) == sizeof(telltale_place));

constexpr std::size_t slot_size = 4096;
constexpr std::size_t home_size = slot_size - sizeof(SlotHead);

struct Slot : SlotHead {
  std::array<std::uint8_t, home_size> home_rows;

  /// Events committed so far. Another thread may see fewer while it is changing chunk.
  [[nodiscard]] std::uint64_t emitted() const {
    const std::uint64_t first = first_sequence.acquire();  // Pairs with the release in leave_chunk.
    const std::uint64_t in_chunk = __atomic_load_n(&cursor.position, __ATOMIC_ACQUIRE) >> 32;
    return std::max(first + in_chunk, sealed_through.get());
  }
  [[nodiscard]] bool in_use() const {
    return phase.acquire() >= SlotPhase::live;  // Pairs with the release in claim_slot.
  }
};
static_assert(sizeof(Slot) == slot_size);

/// In ring mode, copies of one event type's latest events: a circle of places, each a KeptEvent and
/// a row. A type is kept only while it is rare, so floods neither pay for this nor evict it.
struct alignas(64) KeepArea {
  static constexpr std::uint64_t flooding = UINT64_MAX;

  Shared<std::uint64_t> type;
  Shared<std::uint64_t> place_size;  ///< 0 until the area is set up.
  Shared<std::uint64_t> next_ticket;
  Shared<std::uint64_t> period_start;  ///< The ticket at which this period's allowance began.
  /// Every event since this ticket was kept; `flooding` while the type floods.
  Shared<std::uint64_t> unbroken_since;
};

struct KeptEvent {
  struct Source {
    std::uint64_t stream;
    std::uint64_t sequence;
    std::uint64_t anchor;
    std::uint32_t slot;
    std::uint32_t thread;
  };
  Shared<std::uint64_t> version;  ///< Twice (ticket + 1), plus 1 while it is written.
  Optimistic<Source> source;
};

static_assert(sizeof(Header) <= part_alignment);

/// Finds the parts of a ring. It has its own copy of the constants, so that nothing written to the
/// ring later can send it outside, or make it another recording's.
class Ring {
 public:
  static std::size_t size_for(const Geometry& geometry) { return Ring(geometry).size_; }
  /// Of the header, the gates and the pool's descriptors.
  static std::size_t fixed_size_for(const Geometry& geometry) { return Ring(geometry).slots_; }
  /// Nothing unless `memory` holds a whole ring of this layout version.
  static std::optional<Ring> attach(format::Buffer memory);

  Ring() = default;
  Ring(format::Buffer memory, const Constants& constants);

  [[nodiscard]] format::Buffer memory() const { return memory_; }
  [[nodiscard]] const Constants& constants() const { return constants_; }
  [[nodiscard]] const Geometry& geometry() const { return constants_.geometry; }
  [[nodiscard]] std::uint64_t recording() const { return constants_.recording; }
  [[nodiscard]] Header& header() const { return *part<Header>(0); }
  /// In the host: a stop has overtaken the caller. Everything then looks free, though other threads
  /// may still point into it, so whoever claims or reads a part asks this afterwards. The kernel
  /// orders it: a thread that has seen one page of the zeros sees them all.
  [[nodiscard]] bool is_zeroed() const { return header().magic.load() == 0; }
  [[nodiscard]] bool ring_mode() const {
    return (constants_.process_flags & format::process_ring_mode) != 0;
  }
  static constexpr std::size_t gates_offset = part_alignment;
  [[nodiscard]] Gates& gates() const { return *part<Gates>(gates_offset); }

  [[nodiscard]] std::uint64_t slots_used() const {
    return std::min(header().slots_used.load(), geometry().slot_count);
  }
  [[nodiscard]] Slot& slot(std::uint64_t index) const { return part<Slot>(slots_)[index]; }
  [[nodiscard]] std::uint64_t index_of(const Slot& of) const {
    return static_cast<std::uint64_t>(&of - part<Slot>(slots_));
  }

  // Chunks are indexed through the pool and on through the slots' home chunks.
  [[nodiscard]] std::uint64_t pool_size() const { return geometry().chunk_count; }
  [[nodiscard]] std::uint64_t home_of(const Slot& of) const { return pool_size() + index_of(of); }
  [[nodiscard]] Chunk& chunk(std::uint64_t index) const {
    return index < pool_size() ? part<Chunk>(descriptors_offset)[index]
                               : slot(index - pool_size()).home;
  }
  [[nodiscard]] format::Buffer rows(std::uint64_t index) const {
    if (index >= pool_size()) return slot(index - pool_size()).home_rows;
    return memory_.subspan(pool_ + index * geometry().chunk_size, geometry().chunk_size);
  }
  /// Visits each chunk's index, roughly from the oldest to the newest.
  template <class Visit>
  void for_each_chunk(Visit visit) const {
    const std::uint64_t slots = slots_used();
    for (std::uint64_t i = 0; i < slots; ++i) visit(pool_size() + i);
    const std::uint64_t hand = header().hand.get() % pool_size();
    for (std::uint64_t i = 0; i < pool_size(); ++i) visit((hand + i) % pool_size());
  }

  [[nodiscard]] EntryLog catalogue() const {
    return {header().catalogue, memory_.subspan(catalogue_, geometry().catalogue_size)};
  }
  [[nodiscard]] std::optional<format::ProcessEntry> process() const;
  [[nodiscard]] std::uint64_t meter_cells_used() const {
    return std::min(header().meter_cells_used.load(), geometry().meter_cell_count);
  }
  [[nodiscard]] MeterCell& meter_cell(std::uint64_t index) const {
    return part<MeterCell>(meters_)[index];
  }
  [[nodiscard]] LabelTable labels() const {
    return {header().label_levels_used, memory_.data() + labels_, geometry().label_levels};
  }
  [[nodiscard]] std::uint64_t keep_areas_used() const {
    return std::min(header().keep_areas_used.load(), geometry().keep_area_count);
  }
  [[nodiscard]] format::Buffer keep_area(std::uint64_t index) const {
    return memory_.subspan(keep_ + index * geometry().keep_area_size, geometry().keep_area_size);
  }

 private:
  explicit Ring(const Geometry& geometry) : Ring({}, {geometry, 0, 0, 0, {}}) {}

  static constexpr std::size_t descriptors_offset = gates_offset + sizeof(Gates);
  template <class T>
  [[nodiscard]] T* part(std::size_t offset) const {
    return reinterpret_cast<T*>(memory_.data() + offset);
  }

  format::Buffer memory_;
  Constants constants_{};
  std::size_t slots_ = 0;
  std::size_t pool_ = 0;
  std::size_t catalogue_ = 0;
  std::size_t meters_ = 0;
  std::size_t labels_ = 0;
  std::size_t keep_ = 0;
  std::size_t size_ = 0;
};

/// A cursor counts in 32 bits from its slot to the end of the pool.
constexpr std::uint64_t max_pool_bytes = std::uint64_t{3} << 30;
constexpr std::uint64_t max_catalogue_size = std::uint64_t{2} << 30;
constexpr std::uint64_t max_slots = 5120;
constexpr std::uint64_t max_meter_cells = 2 * max_meters;

}  // namespace telltale::ring
