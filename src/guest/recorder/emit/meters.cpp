#include "guest/recorder/emit/meters.hpp"

#include "guest/recorder/catalogue/catalogue.hpp"
#include "telltale/events.hpp"

namespace telltale::recorder {

/// Neumaier's sum: `error` keeps what is too small to change `rounded`.
struct CompensatedSum {
  double rounded;
  double error;

  void add(double term) {
    const double sum = rounded + term;
    const bool term_is_smaller = __builtin_fabs(rounded) >= __builtin_fabs(term);
    if (__builtin_isfinite(sum) != 0) {
      error += term_is_smaller ? (rounded - sum) + term : (term - sum) + rounded;
    }
    rounded = sum;
  }
  [[nodiscard]] double value() const { return rounded + error; }
};

/// Welford's running mean and sum of squared deviations. The mean's steps shrink as the count
/// grows, so it would stand still if it were not compensated.
struct MeterFigures {
  std::uint64_t count;
  CompensatedSum total;
  double minimum;
  double maximum;
  CompensatedSum mean;
  double squares;

  /// Chan's formula; adding one value is the case where `other.count` is 1.
  void merge(const MeterFigures& other) {
    if (other.count == 0) return;
    if (count == 0) {
      *this = other;
      return;
    }
    minimum = std::min(minimum, other.minimum);
    maximum = std::max(maximum, other.maximum);
    const double distance = (other.mean.rounded - mean.rounded) + (other.mean.error - mean.error);
    const double share =
        static_cast<double>(other.count) / static_cast<double>(count + other.count);
    squares += other.squares + distance * (distance * (share * static_cast<double>(count)));
    mean.add(distance * share);
    count += other.count;
    total.add(other.total.rounded);
    total.error += other.total.error;
  }
};

/// One thread at a time adds to a shard; another that finds it taken goes on to the next. It writes
/// the copy that is not current, so a reader has whole figures even if the adder is stopped.
struct MeterShard {
  ring::Shared<std::uint64_t> version;  ///< Odd while taken; half of it picks the current copy.
  std::array<ring::Optimistic<MeterFigures>, 2> copies;

  bool try_add(double value) {
    const std::uint64_t seen = version.get();
    if (seen % 2 != 0 || !version.replace(seen, seen + 1)) return false;
    MeterFigures figures = copies[seen / 2 % 2].get();
    figures.merge({1, {value, 0}, value, value, {value, 0}, 0});
    ring::before_overwriting();
    copies[(seen / 2 + 1) % 2].set(figures);
    version.release(seen + 2);  // Pairs with the acquire below, and the next adder's exchange.
    return true;
  }

  [[nodiscard]] MeterFigures read() const {
    for (;;) {
      const std::uint64_t seen = version.acquire() / 2;
      const MeterFigures figures = copies[seen % 2].get();
      ring::before_validating();
      if (version.get() / 2 == seen) return figures;
    }
  }
};

}  // namespace telltale::recorder

struct telltale_meter {
  enum class State : std::uint8_t { free, changing, open };
  telltale::ring::Shared<State> state;
  telltale::ring::Shared<std::uint32_t> name;
  telltale::ring::Shared<std::uint32_t> unit;
  telltale::ring::Shared<std::uint64_t> owner;
  telltale::ring::Shared<std::uint64_t> serial;
  telltale::ring::Shared<std::uint64_t> count_written;
};

namespace telltale::recorder {
namespace {

constexpr std::size_t max_meters = 16384;
constexpr std::size_t max_meter_shards = 64;

/// Shards lie apart from their meters, so that those for which no threads contend cost no memory.
struct MeterTable {
  ring::Shared<std::uint64_t> used;
  ring::Shared<std::uint64_t> shards_used;
  ring::Shared<std::uint64_t> last_serial;
  ring::Shared<std::uint64_t> lowest_free;  ///< A hint.
  std::array<telltale_meter, max_meters> meters;
  std::array<std::array<MeterShard, max_meters>, max_meter_shards> shards;

  [[nodiscard]] std::size_t index_of(const telltale_meter& meter) const {
    return static_cast<std::size_t>(&meter - meters.data());
  }
  void clear(const telltale_meter& meter) {
    for (std::size_t shard = 0; shard < shards_used.load(); ++shard) {
      MeterShard& cleared = shards[shard][index_of(meter)];
      if (cleared.version.get() == 0) continue;
      cleared.copies[0].set({});
      cleared.version.store(0);
    }
  }
};
ring::Shared<MeterTable*> meter_table;

constinit Counter<Symbol, Address, Symbol, std::uint64_t, std::uint64_t, double, double, double,
                  double, double>
    meter_event{"telltale.meter",
                {"name", "owner", "unit", "meter", "count", "total", "minimum", "maximum", "mean",
                 "variance"},
                {.description = "A meter's figures so far; `meter` tells it from its namesakes"}};

void write_meter(const MeterTable& table, telltale_meter& meter, bool if_unchanged) {
  const std::uint64_t serial = meter.serial.load();
  const Symbol name{meter.name.load()};
  const Symbol unit{meter.unit.load()};
  const Address owner{meter.owner.load()};
  MeterFigures all{};
  for (std::size_t shard = 0; shard < table.shards_used.load(); ++shard) {
    all.merge(table.shards[shard][table.index_of(meter)].read());
  }
  const bool reopened = serial == 0 || meter.serial.load() != serial;
  if (reopened || (meter.count_written.exchange(all.count) == all.count && !if_unchanged)) return;
  meter_event(name, owner, unit, serial, all.count, all.total.value(), all.minimum, all.maximum,
              all.mean.value(), all.count == 0 ? 0 : all.squares / static_cast<double>(all.count));
}

template <class Visit>
void for_each_open_meter(Visit visit) {
  MeterTable* const table = meter_table.acquire();
  for (std::size_t i = 0; table != nullptr && i < table->used.load(); ++i) {
    if (table->meters[i].state.load() == telltale_meter::State::open) {
      visit(*table, table->meters[i]);
    }
  }
}

}  // namespace

void write_meters(bool unchanged_too) {
  for_each_open_meter([&](const MeterTable& table, telltale_meter& meter) {
    write_meter(table, meter, unchanged_too);
  });
}

void clear_meters() {
  for_each_open_meter([](MeterTable& table, telltale_meter& meter) {
    table.clear(meter);
    meter.count_written.set(0);
  });
}

}  // namespace telltale::recorder

namespace recorder = telltale::recorder;

telltale_meter* telltale_meter_open(const char* name, const char* unit, const void* owner) {
  recorder::MeterTable* const table = telltale::ring::map_once(recorder::meter_table);
  const size_t first = table != nullptr ? table->lowest_free.get() : 0;
  for (size_t tried = 0; table != nullptr && tried < recorder::max_meters; ++tried) {
    const size_t index = (first + tried) % recorder::max_meters;
    telltale_meter& meter = table->meters[index];
    if (meter.state.get() != telltale_meter::State::free ||
        !meter.state.replace(telltale_meter::State::free, telltale_meter::State::changing)) {
      continue;
    }
    table->lowest_free.set(index + 1);
    table->used.raise_to(index + 1);
    table->clear(meter);
    meter.name.store(telltale_symbol(name));
    meter.unit.store(telltale_symbol(unit));
    meter.owner.store(reinterpret_cast<uintptr_t>(owner));
    meter.count_written.set(0);
    meter.serial.store(table->last_serial.add(1) + 1);
    meter.state.store(telltale_meter::State::open);
    return &meter;
  }
  recorder::count_refusal();
  return nullptr;
}

void telltale_meter_add(telltale_meter* meter, double value) {
  if (meter == nullptr) return;
  recorder::MeterTable& table = *recorder::meter_table.get();
  for (size_t shard = 0; shard < recorder::max_meter_shards; ++shard) {
    table.shards_used.raise_to(shard + 1);
    if (table.shards[shard][table.index_of(*meter)].try_add(value)) return;
  }
  recorder::count_refusal();
}

void telltale_meter_close(telltale_meter* meter) {
  if (meter == nullptr) return;
  recorder::MeterTable& table = *recorder::meter_table.get();
  meter->state.store(telltale_meter::State::changing);
  recorder::write_meter(table, *meter, true);
  meter->serial.store(0);
  meter->state.store(telltale_meter::State::free);
  table.lowest_free.set(std::min(table.lowest_free.get(), table.index_of(*meter)));
}
