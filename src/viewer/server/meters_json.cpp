#include <fmt/core.h>

#include <array>
#include <cmath>

#include "base/json.hpp"
#include "viewer/server/answers.hpp"

namespace telltale::view {
namespace {

/// Where a type of meter event keeps its figures.
struct MeterLayout {
  std::string_view type;
  std::string_view minimum;
  std::string_view maximum;
};
constexpr std::array<MeterLayout, 2> meter_layouts{
    {{"telltale.meter", "minimum", "maximum"}, {"mps.MeterValues", "min", "max"}}};

struct MeterRow {
  trace::Time time = trace::earliest_time;
  std::string_view name;
  std::string_view owner;
  std::string_view unit;
  std::string address;
  double count = 0;
  double total = 0;
  double minimum = 0;
  double maximum = 0;
  double mean = 0;
  double deviation = 0;
};

class MeterEvent {
 public:
  MeterEvent(const trace::Reader& reader, trace::Event event)
      : reader_(reader), event_(event), type_(reader.types()[event.type()]) {}

  [[nodiscard]] std::uint64_t id() const {
    const auto field = type_.find_field("meter");
    return field ? event_.unsigned_at(*field) : 0;
  }

  [[nodiscard]] MeterRow row(const MeterLayout& layout) const {
    const bool has_variance = type_.find_field("variance").has_value();
    return {event_.time(),
            text(type_.find_field("name") ? "name" : "meter"),
            text("owner"),
            text("unit"),
            type_.find_field("name") ? "" : fmt::format("{:#x}", id()),
            number("count"),
            number("total"),
            number(layout.minimum),
            number(layout.maximum),
            number("mean"),
            has_variance ? std::sqrt(number("variance")) : number("deviation")};
  }

 private:
  [[nodiscard]] double number(std::string_view name) const {
    const auto field = type_.find_field(name);
    return field ? analysis::Appearance(type_).level(event_, *field) : 0;
  }
  /// A symbol, or an address's label.
  [[nodiscard]] std::string_view text(std::string_view name) const {
    const auto field = type_.find_field(name);
    if (!field) return {};
    const std::uint64_t value = event_.unsigned_at(*field);
    return (type_.fields[*field].type == trace::FieldType::address
                ? reader_.label(event_, value)
                : reader_.symbol(event_.process(), value))
        .value_or("");
  }

  const trace::Reader& reader_;
  trace::Event event_;
  const trace::EventType& type_;
};

using LatestMeters = std::map<std::pair<trace::ProcessId, std::uint64_t>, MeterRow>;

LatestMeters latest_meters(const trace::Reader& reader) {
  constexpr std::size_t most_meters = 10'000;
  LatestMeters meters;
  for (const MeterLayout& layout : meter_layouts) {
    trace::BatchCursor cursor = reader.batches({.types = reader.find_types(layout.type)});
    while (const trace::Batch* batch = cursor.next()) {
      for (std::size_t row = 0; row < batch->size; ++row) {
        const MeterEvent event(reader, {batch, row});
        const std::pair key(batch->process, event.id());
        if (meters.size() == most_meters && !meters.contains(key)) continue;
        if (batch->times[row] >= meters[key].time) meters[key] = event.row(layout);
      }
    }
  }
  return meters;
}

}  // namespace

std::string meters_json(const Reading& reading, Json::Limits limits) {
  std::string text;
  Json json(text, limits);
  const auto describe = [&](trace::ProcessId process, const MeterRow& meter) {
    json.member("process", process);
    json.member("name", meter.name);
    json.member("owner", meter.owner);
    json.member("address", meter.address);
    json.member("unit", meter.unit);
    json.member("count", meter.count);
    json.member("total", meter.total);
    json.member("minimum", meter.minimum);
    json.member("maximum", meter.maximum);
    json.member("mean", meter.mean);
    json.member("deviation", meter.deviation);
  };
  json.array([&] {
    for (const auto& meter : latest_meters(reading.reader())) {
      if (meter.second.count > 0) json.object([&] { describe(meter.first.first, meter.second); });
    }
  });
  return text;
}

}  // namespace telltale::view
