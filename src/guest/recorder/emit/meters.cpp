// Meters. Their figures are private, since they outlive recordings, and each change is copied to
// the ring, where the tender finds it.

#include "guest/recorder/emit/meters.hpp"

#include "guest/recorder/catalogue/types.hpp"
#include "guest/recorder/first_recorder.hpp"
#include "guest/recorder/recording.hpp"
#include "telltale/events.hpp"

struct telltale_meter {
  enum class State : std::uint8_t { free, changing, open };
  telltale::ring::Shared<State> state;
  telltale::ring::Alternating<telltale::ring::MeterIdentity> identity;
  telltale::ring::Shared<std::uint64_t> count_written;
  telltale::ring::Shared<std::size_t> index;
};

namespace telltale::recorder {
namespace {

using ring::max_meters;
using ring::MeterFigures;

constexpr std::size_t max_meter_shards = 64;

/// One thread at a time adds to a shard; another that finds it taken goes on to the next.
struct MeterShard {
  ring::Shared<bool> taken;
  std::uint32_t cell_generation;  ///< The recording in which it has `cell`.
  ring::MeterCell* cell;          ///< Null if that had no room.
  ring::Alternating<MeterFigures> figures;
};

template <class T>
using ByMeter = ring::GrowingArray<T, 64, max_meters>;

/// Shards lie apart from their meters, so that those for which no threads contend cost no memory.
struct MeterTable {
  ring::Shared<std::size_t> used;
  ring::Shared<std::size_t> shards_used;
  ring::Shared<std::uint64_t> last_serial;
  ring::Shared<std::size_t> lowest_free;  ///< A hint.
  ByMeter<telltale_meter> meters;
  std::array<ByMeter<MeterShard>, max_meter_shards> shards;
} meter_table;

constinit Counter<Symbol, Address, Symbol, std::uint64_t, std::uint64_t, double, double, double,
                  double, double>
    meter_event{"telltale.meter",
                {"name", "owner", "unit", "meter", "count", "total", "minimum", "maximum", "mean",
                 "variance"},
                {.description = "A meter's figures so far; `meter` tells it from its namesakes"}};

template <class Visit>
void for_each_shard(const telltale_meter& meter, Visit visit) {
  for (const auto& shards : std::span(meter_table.shards).first(meter_table.shards_used.load())) {
    if (MeterShard* const shard = shards.find(meter.index.get())) visit(*shard);
  }
}

template <class Visit>
void for_each_open_meter(Visit visit) {
  for (std::size_t i = 0; i < meter_table.used.load(); ++i) {
    telltale_meter* const meter = meter_table.meters.find(i);
    if (meter != nullptr && meter->state.load() == telltale_meter::State::open) visit(*meter);
  }
}

void prepare_cells(const Recording& recording) {
  ring::Header& header = recording.header();
  if (header.meter_type.load() != 0 || telltale_define(&meter_event.definition()) != 0) return;
  header.meter_stream.replace(0, header.last_stream.add(1) + 1);
  // Pairs with the load in ring::write_meters.
  header.meter_type.store(type_id_of(telltale_load_gate(&meter_event.definition().gate)));
}

ring::MeterCell* add_cell(Recording& recording) {
  const ring::Shield shield;
  const NestedCalls nested;
  prepare_cells(recording);
  for (;;) {
    const std::uint64_t used = recording.ring.meter_cells_used();
    if (used == recording.ring.geometry().meter_cell_count) return nullptr;
    ring::MeterCell& cell = recording.ring.meter_cell(used);
    if (!recording.storage.reserve({reinterpret_cast<std::uint8_t*>(&cell), sizeof cell})) {
      return nullptr;
    }
    if (recording.header().meter_cells_used.replace(used, used + 1)) return &cell;
  }
}

/// Applies `change` to the shard's figures and copies them to the ring. False if it is taken.
template <class Change>
bool update(const telltale_meter& meter, MeterShard& shard, Change change) {
  // Pairs with the release below, in the last thread that had it.
  if (shard.taken.get() || shard.taken.exchange(true)) return false;
  MeterFigures figures = shard.figures.get();
  change(figures);
  shard.figures.set(figures);
  if (Recording* const recording = current_recording()) {
    if (std::exchange(shard.cell_generation, recording->generation) != recording->generation) {
      shard.cell = add_cell(*recording);
    }
    if (shard.cell != nullptr) shard.cell->part.set({meter.identity.get(), figures});
  }
  shard.taken.release(false);
  return true;
}

/// A shard that is taken will be copied by its taker.
void copy_to_ring(const telltale_meter& meter, bool cleared) {
  bool is_first = true;
  for_each_shard(meter, [&](MeterShard& shard) {
    if (!std::exchange(is_first, false) && shard.figures.get().count == 0) return;
    update(meter, shard, [&](MeterFigures& figures) {
      if (cleared) figures = {};
    });
  });
}

void write_meter(telltale_meter& meter, bool if_unchanged) {
  const ring::MeterIdentity identity = meter.identity.get();
  MeterFigures all{};
  for_each_shard(meter, [&](const MeterShard& shard) { all.merge(shard.figures.get()); });
  const bool reopened = identity.serial == 0 || meter.identity.get().serial != identity.serial;
  if (reopened || (meter.count_written.exchange(all.count) == all.count && !if_unchanged)) return;
  const ring::MeterFields row = identity.with(all);
  meter_event(Symbol{row.name}, Address{row.owner}, Symbol{row.unit}, row.serial, row.count,
              row.total, row.minimum, row.maximum, row.mean, row.variance);
}

MeterShard* reach_shard(const telltale_meter& meter, std::size_t number) {
  meter_table.shards_used.raise_to(number + 1);
  return meter_table.shards[number].reach(meter.index.get());
}

}  // namespace

void write_meters(bool unchanged_too) {
  for_each_open_meter([&](telltale_meter& meter) { write_meter(meter, unchanged_too); });
}

void carry_meters_in() {
  for_each_open_meter([](const telltale_meter& meter) { copy_to_ring(meter, false); });
}

void clear_meters() {
  for_each_open_meter([](telltale_meter& meter) {
    for_each_shard(meter, [](MeterShard& shard) {
      if (!shard.taken.get() && shard.figures.get().count == 0) return;
      shard.taken.set(false);  // Its taker is not in this process.
      shard.figures.set({});
    });
    meter.count_written.set(0);
  });
}

}  // namespace telltale::recorder

namespace recorder = telltale::recorder;
using recorder::meter_table;

telltale_meter* telltale_meter_open(const char* name, const char* unit, const void* owner) {
  TELLTALE_DEFER(meter_open, name, unit, owner);
  const size_t first = meter_table.lowest_free.get();
  for (size_t tried = 0; tried < recorder::max_meters; ++tried) {
    const size_t index = (first + tried) % recorder::max_meters;
    telltale_meter* const meter = meter_table.meters.reach(index);
    if (meter == nullptr) break;
    if (meter->state.get() != telltale_meter::State::free ||
        !meter->state.replace(telltale_meter::State::free, telltale_meter::State::changing)) {
      continue;
    }
    meter_table.lowest_free.set(index + 1);
    meter_table.used.raise_to(index + 1);
    meter->index.set(index);
    meter->identity.set({meter_table.last_serial.add(1) + 1, reinterpret_cast<uintptr_t>(owner),
                         telltale_symbol(name), telltale_symbol(unit), index});
    meter->count_written.set(0);
    recorder::reach_shard(*meter, 0);
    recorder::copy_to_ring(*meter, true);
    meter->state.store(telltale_meter::State::open);
    return meter;
  }
  recorder::count_refusal();
  return nullptr;
}

void telltale_meter_add(telltale_meter* meter, double value) {
  TELLTALE_DEFER(meter_add, meter, value);
  if (meter == nullptr) return;
  const auto add = [value](recorder::MeterFigures& figures) {
    figures.merge({1, {value, 0}, value, value, {value, 0}, 0});
  };
  for (size_t number = 0; number < recorder::max_meter_shards; ++number) {
    recorder::MeterShard* const shard = recorder::reach_shard(*meter, number);
    if (shard != nullptr && recorder::update(*meter, *shard, add)) return;
  }
  recorder::count_refusal();
}

void telltale_meter_close(telltale_meter* meter) {
  TELLTALE_DEFER(meter_close, meter);
  if (meter == nullptr) return;
  meter->state.store(telltale_meter::State::changing);
  recorder::write_meter(*meter, true);
  meter->identity.set({});
  recorder::copy_to_ring(*meter, true);
  const size_t index = meter->index.get();
  meter->state.store(telltale_meter::State::free);
  meter_table.lowest_free.set(std::min(meter_table.lowest_free.get(), index));
}
