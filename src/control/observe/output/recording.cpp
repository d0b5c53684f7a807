#include "control/observe/output/recording.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <memory>
#include <random>

#include "guest/format/catalogue_builder.hpp"
#include "guest/format/events_encoder.hpp"
#include "guest/format/frames.hpp"

namespace telltale::control::observe {
namespace {

// Far from any that a host gives out, so that a reader can show both as one process.
constexpr std::uint64_t first_observed_stream = std::uint64_t{1} << 40;
constexpr std::uint32_t first_observed_name = std::uint32_t{1} << 31;

template <class Record>
std::string payload_of(const Record& record) {
  std::string payload(format::record_size_bound(record), '\0');
  format::ByteWriter out({reinterpret_cast<std::uint8_t*>(payload.data()), payload.size()});
  format::put_record(out, record);
  payload.resize(out.size());
  return payload;
}

/// The domain's types, as a catalogue and the encoder need them.
struct ObservedTypes {
  static constexpr std::uint16_t first_id = 2;

  ObservedTypes() {
    for (const telltale_type* type : definitions) {
      const std::uint64_t id = first_id + payloads.size();
      format::Layout& layout = (*layouts)[id];
      layout = {true, static_cast<std::uint8_t>(type->shape), 0, 0, 0, {}};
      std::string& payload = payloads.emplace_back(payload_of(format::TypeEntry{
          id, layout.shape, type->name, type->kind, type->description, type->field_count}));
      for (const telltale_field& field : std::span(type->fields, type->field_count)) {
        layout.add_field(static_cast<std::uint8_t>(field.type));
        payload += payload_of(format::FieldEntry{static_cast<std::uint64_t>(field.type), field.name,
                                                 field.unit != nullptr ? field.unit : "",
                                                 field.enumerator_count});
        for (const auto& each : std::span(field.enumerators, field.enumerator_count)) {
          payload += payload_of(format::EnumeratorEntry{each.value, each.name});
        }
      }
    }
  }

  static const ObservedTypes& get() {
    static const ObservedTypes types;
    return types;
  }

  [[nodiscard]] std::uint16_t id_of(const telltale_type& type) const {
    const auto* found =
        std::ranges::find(definitions, std::string_view(type.name),
                          [](const telltale_type* each) { return std::string_view(each->name); });
    return static_cast<std::uint16_t>(first_id + (found - definitions.begin()));
  }

  std::array<const telltale_type*, 7> definitions{
      &domains::os::State::definition(),  &domains::os::Usage::definition(),
      &domains::os::Sample::definition(), &domains::os::Fault::definition(),
      &domains::os::Memory::definition(), &domains::os::Mappings::definition(),
      &domains::os::Polling::definition()};
  std::unique_ptr<format::Layouts> layouts = std::make_unique<format::Layouts>();
  std::vector<std::string> payloads;
};

/// Untouched until it is used.
format::Buffer encoding_scratch() {
  struct alignas(64) Line {
    std::array<std::uint8_t, 64> bytes;
  };
  static const std::size_t lines = std::max(format::encoder_scratch_size(format::max_chunk_size),
                                            format::CatalogueBuilder::buffer_size) /
                                       sizeof(Line) +
                                   1;
  thread_local const auto memory = std::make_unique_for_overwrite<Line[]>(lines);
  return {reinterpret_cast<std::uint8_t*>(memory.get()), lines * sizeof(Line)};
}

std::uint64_t new_recording_id() {
  thread_local std::mt19937_64 source = [] {
    std::random_device device;
    std::seed_seq seed{device(), device(), device(), device()};
    return std::mt19937_64(seed);
  }();
  return source() | 1;
}

}  // namespace

Recording::Recording(const Origin& origin, pid_t pid, pid_t own_id, Time start)
    : origin_(origin),
      id_(new_recording_id()),
      pid_(pid),
      own_id_(own_id),
      start_(start),
      last_stream_(first_observed_stream),
      last_name_(first_observed_name) {}

Recording::Stream& Recording::add_stream(pid_t thread) {
  return streams_.emplace_back(Stream{++last_stream_, static_cast<std::uint64_t>(thread)});
}

std::uint8_t* Recording::begin_row(Stream& stream, const telltale_type& type, std::size_t size) {
  if (stream.rows.size() + size > format::max_chunk_size) encode(stream);
  stream.rows.resize(stream.rows.size() + size);
  std::uint8_t* row = &stream.rows[stream.rows.size() - size];
  format::store<std::uint16_t>(row, ObservedTypes::get().id_of(type) | format::row_given);
  format::store(row + 2, static_cast<std::uint16_t>(size));
  return row + format::row_header_size;
}

void Recording::encode(Stream& stream) {
  const format::Encoded encoded =
      format::encode_events(id_,
                            {.stream = stream.id,
                             .thread = stream.thread,
                             .first_sequence = stream.encoded,
                             .name = stream.name},
                            stream.rows, *ObservedTypes::get().layouts, encoding_scratch());
  stream.encoded += encoded.count;
  stream.rows = {};
  encoded_.events += encoded.count;
  encoded_.bytes += format::as_text(encoded.block);
}

std::uint32_t Recording::symbol(std::string_view text) {
  return intern(format::EntryTag::symbol, text);
}

std::uint64_t Recording::named_frame(const std::string& text) {
  constexpr std::size_t most_frames = std::size_t{1} << 16;
  if (frame_texts_.size() == most_frames && !frame_numbers_.contains(text)) return 0;
  const auto [known, is_new] = frame_numbers_.try_emplace(text, frame_texts_.size());
  if (is_new) frame_texts_.push_back(&known->first);
  return format::symbol_frame(known->second);
}

std::uint32_t Recording::stack(Frames frames) {
  for (std::uint64_t& frame : frames) {
    if ((frame & format::symbol_frame_flag) != 0)
      frame = format::symbol_frame(symbol(*frame_texts_.at(frame & UINT32_MAX)));
  }
  return intern(format::EntryTag::stack,
                {reinterpret_cast<const char*>(frames.data()), frames.size() * sizeof frames[0]});
}

std::uint32_t Recording::intern(format::EntryTag tag, std::string_view content) {
  if (content.empty() || last_name_ == UINT32_MAX) return 0;
  Name& name = names_[static_cast<char>(tag) + std::string(content)];
  if (name.id == 0) name.id = ++last_name_;
  if (std::exchange(name.chapter, chapter_) != chapter_) {
    new_entries_.push_back({tag, tag == format::EntryTag::symbol
                                     ? payload_of(format::SymbolEntry{name.id, content})
                                     : payload_of(format::StackEntry{name.id, 1, content})});
  }
  return name.id;
}

void Recording::add_module(const trace::Module& module) {
  constexpr std::size_t most_modules = std::size_t{1} << 16;
  if (lasting_.size() >= most_modules) return;
  add_lasting({format::EntryTag::module,
               payload_of(format::ModuleEntry{module.start, module.end, module.bias,
                                              module.build_id, module.path})});
}

void Recording::declare(std::string_view what, std::string_view reason, std::string_view advice) {
  if (has_declared(what)) return;
  declared_.emplace(what);
  const std::string text =
      advice.empty() ? std::string(reason) : fmt::format("{}\nadvice={}", reason, advice);
  add_lasting({format::EntryTag::property,
               payload_of(format::PropertyEntry{1, fmt::format("coverage.{}", what), text})});
}

bool Recording::has_declared(std::string_view what) const { return declared_.contains(what); }

void Recording::add_lasting(CatalogueEntry entry) {
  if (lasting_.insert(entry).second) new_entries_.push_back(std::move(entry));
}

Blocks Recording::take() {
  for (Stream& stream : streams_) {
    if (!stream.rows.empty()) encode(stream);
  }
  streams_.remove_if([](const Stream& stream) { return stream.ended; });
  // Names go first, for a reader that follows the file.
  if (!new_entries_.empty())
    encoded_.bytes.insert(0, catalogue_of(std::exchange(new_entries_, {})));
  return std::exchange(encoded_, {});
}

void Recording::begin_chapter() {
  constexpr std::size_t most_unused_names = 4096;
  if (names_.size() > most_unused_names) {
    std::erase_if(names_, [&](const auto& entry) { return entry.second.chapter != chapter_; });
  }
  ++chapter_;
}

void Recording::end(Time time) {
  ended_ = time;
  streams_.clear();
  names_ = decltype(names_)();
  frame_numbers_ = decltype(frame_numbers_)();
  frame_texts_ = decltype(frame_texts_)();
  declared_.clear();
}

std::size_t Recording::footprint() const {
  std::size_t size = sizeof *this + command.size();
  for (const CatalogueEntry& entry : lasting_) size += 2 * sizeof entry + entry.payload.size();
  return size;
}

std::string Recording::opening(std::uint64_t flags, Time from) const {
  std::vector<CatalogueEntry> entries{
      {format::EntryTag::process,
       payload_of(format::ProcessEntry{flags, own_id_, start_, start_ + origin_.wall_less_monotonic,
                                       std::max(start_, from), TELLTALE_VERSION, command,
                                       origin_.host, origin_.boot})}};
  for (const auto& [key, value] : origin_.properties) {
    entries.push_back(
        {format::EntryTag::property, payload_of(format::PropertyEntry{1, key, value})});
  }
  for (const std::string& type : ObservedTypes::get().payloads) {
    entries.push_back({format::EntryTag::type, type});
  }
  entries.insert(entries.end(), lasting_.begin(), lasting_.end());
  return catalogue_of(entries);
}

std::string Recording::closing(const format::CloseHead& head) const {
  format::CloseBuffer buffer;
  return std::string(format::as_text(format::make_close_block(buffer, id_, head)));
}

std::string Recording::catalogue_of(const std::vector<CatalogueEntry>& entries) const {
  struct Gatherer final : format::BlockSink {
    bool write(format::Bytes block) override {
      bytes += format::as_text(block);
      return true;
    }
    std::string bytes;
  } gatherer;
  format::CatalogueBuilder builder(encoding_scratch(), id_, gatherer);
  for (const CatalogueEntry& entry : entries)
    builder.add(entry.tag, format::as_bytes(entry.payload));
  builder.flush();
  return std::move(gatherer.bytes);
}

}  // namespace telltale::control::observe
