#include "formats/mps/native.hpp"

#include <algorithm>
#include <map>

#include "base/periods.hpp"
#include "base/scratch.hpp"
#include "formats/mps/derivation.hpp"

namespace telltale::import::mps {
namespace {

constexpr std::string_view derived_property = "mps.derived_from";

/// The records that a type's events stand for: one, or for a span one at each end.
struct NativeType {
  NativeType(const Table& table, const trace::EventType& type) {
    if (type.domain() != "mps" || type.name.size() <= 4) return;
    const std::string name = type.name.substr(4);
    const bool is_span = type.shape == trace::Shape::span;
    if (const Definition& found = table.find(is_span ? name + "Begin" : name); found.known())
      first = &found;
    if (const Definition& found = table.find(name + "End"); is_span && found.known()) last = &found;
  }

  const Definition* first = nullptr;
  const Definition* last = nullptr;
};

/// Parameters are found by name. Only numbers bear on the `gc` domain, so strings are left empty.
class RebuiltRecord {
 public:
  RebuiltRecord(const Definition& definition, const trace::EventType& type,
                const trace::Event& event)
      : definition_(&definition) {
    format::store<std::uint16_t>(&bytes_[size_offset], max_record_size);
    for (const Parameter& parameter : definition.parameters) {
      const std::optional<std::size_t> field = type.find_field(parameter.name);
      if (!field || parameter.sort == Sort::string) continue;
      const std::uint64_t value = event.unsigned_at(*field);
      std::uint8_t* const place = &bytes_[parameter.offset];
      if (parameter.sort == Sort::boolean) {
        *place |= (value != 0 ? 1U : 0U) << parameter.bit;
      } else {
        std::memcpy(place, &value, parameter.sort == Sort::number ? 4 : 8);
      }
    }
  }

  [[nodiscard]] Record record() const {
    return {definition_, reinterpret_cast<const char*>(bytes_.data())};
  }

 private:
  const Definition* definition_;
  std::array<std::uint8_t, max_record_size> bytes_{};
};

class NativeProcess {
 public:
  NativeProcess(const trace::Reader& reader, trace::ProcessId id,
                const std::vector<NativeType>& types, trace::Time first, trace::Writer& writer)
      : reader_(reader),
        id_(id),
        types_(types),
        first_(first),
        process_(writer.add_process(
            {.command = source().command,
             .host = source().host,
             .pid = source().pid,
             .wall_start =
                 source().wall_start != 0 ? source().wall_start + first - source().start : 0})),
        output_{writer, writer.add_stream(process_, "mps")},
        derivation_(output_, process_, tables().front()) {
    writer.set_property(process_, derived_property, std::to_string(source().recording));
    if (const auto run = source().properties.find("run"); run != source().properties.end()) {
      writer.set_property(process_, run->first, run->second);
    }
  }

  void take(const trace::Event& event) {
    end_spans_until(event.time());
    const NativeType& native = types_[event.type()];
    const trace::EventType& type = reader_.types()[event.type()];
    const RebuiltRecord rebuilt(*native.first, type, event);
    derivation_.advance(event.time() - first_);
    for (const char* labelled : {"pool", "poolClass"}) {
      const std::uint64_t address = rebuilt.record()[labelled];
      if (const auto text = address != 0 ? reader_.label(event, address) : std::nullopt)
        derivation_.label(address, *text);
    }
    derivation_.take(rebuilt.record());
    if (native.last != nullptr && !event.open()) {
      endings_.emplace(event.time() + event.duration(), RebuiltRecord(*native.last, type, event));
    }
  }

  void finish() {
    end_spans_until(all_time.to);
    Warnings warnings(output_.writer, process_);
    derivation_.finish(warnings);
    for (const trace::Gap& gap : reader_.gaps()) {
      if (gap.process != id_ || (gap.stream && reader_.streams()[*gap.stream].observed)) continue;
      warnings.declare(
          {.reason = "Some of the MPS's events, from which these are derived, are absent",
           .from = std::max(gap.from, first_) - first_,
           .to = std::max(gap.to, first_) - first_});
    }
  }

 private:
  [[nodiscard]] const trace::Process& source() const { return reader_.processes()[id_]; }

  void end_spans_until(trace::Time time) {
    for (; !endings_.empty() && endings_.begin()->first <= time; endings_.erase(endings_.begin())) {
      derivation_.advance(endings_.begin()->first - first_);
      derivation_.take(endings_.begin()->second.record());
    }
  }

  const trace::Reader& reader_;
  trace::ProcessId id_;
  const std::vector<NativeType>& types_;
  trace::Time first_;  ///< As in an imported log, its first event is at time 0.
  trace::Writer::Process process_;
  Output output_;
  Derivation derivation_;
  std::multimap<trace::Time, RebuiltRecord> endings_;
};

/// Not an imported log, a host that has the domain itself, or a copy that took the derived one
/// along.
bool lacks_gc_domain(const trace::Reader& reader, const trace::Process& process) {
  const auto is_collection = [&](const auto& entry) {
    return reader.types()[entry.first].name == "gc.collection";
  };
  const auto is_derived_from_it = [&](const trace::Process& other) {
    const auto source = other.properties.find(std::string(derived_property));
    return source != other.properties.end() && source->second == std::to_string(process.recording);
  };
  return std::ranges::none_of(process.events_by_type, is_collection) &&
         std::ranges::none_of(reader.processes(), is_derived_from_it);
}

}  // namespace

std::vector<trace::Input> derive_from_native(const trace::Reader& reader) {
  if (std::ranges::none_of(reader.types(), [](const auto& type) { return type.domain() == "mps"; }))
    return {};
  std::vector<NativeType> types;
  std::vector<trace::TypeId> wanted;
  for (const trace::EventType& type : reader.types()) {
    if (types.emplace_back(tables().front(), type).first != nullptr)
      wanted.push_back(types.size() - 1);
  }
  std::vector<trace::Input> inputs;
  for (trace::ProcessId id = 0; id < reader.processes().size(); ++id) {
    if (!lacks_gc_domain(reader, reader.processes()[id])) continue;
    std::vector<trace::StreamId> streams;
    for (trace::StreamId stream = 0; stream < reader.streams().size(); ++stream) {
      if (reader.streams()[stream].process == id) streams.push_back(stream);
    }
    trace::EventCursor events = reader.events({.types = wanted, .streams = streams});
    const trace::Event* event = events.next();
    if (event == nullptr) continue;
    trace::Writer writer(
        inputs.emplace_back(trace::Input{scratch_path(".tell"), reader.processes()[id].file}).path);
    NativeProcess process(reader, id, types, event->time(), writer);
    for (; event != nullptr; event = events.next()) process.take(*event);
    process.finish();
    writer.close();
  }
  return inputs;
}

}  // namespace telltale::import::mps
