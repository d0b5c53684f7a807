// CTF 1.8: a folder with `metadata` and one data stream, `events`, in order of time. A file for
// each of our streams would stop readers at their limit of open files.
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <filesystem>

#include "base/output_file.hpp"
#include "base/utf8.hpp"
#include "formats/common/export.hpp"
#include "formats/ctf/metadata.hpp"
#include "guest/format/bytes.hpp"
#include "model/symbols/symbolizer.hpp"

namespace telltale::exports {
namespace ctf {
namespace {

/// Of one number, by `trace::FieldType` from u8 to enumeration.
constexpr std::size_t width_of(trace::FieldType type) {
  constexpr std::array<std::uint8_t, 13> widths{1, 2, 4, 8, 1, 2, 4, 8, 4, 8, 1, 8, 8};
  return widths[static_cast<std::size_t>(type) - TELLTALE_U8];
}

class EventFile {
 public:
  EventFile(const trace::Reader& reader, const std::string& path, trace::Time origin)
      : reader_(reader),
        symbolizer_(reader),
        file_(path),
        origin_(origin),
        labels_(has_labels(reader)) {}

  void add(const trace::Event& event) {
    constexpr std::size_t packet_size = std::size_t{256} << 10;
    if (size_ >= packet_size) end_packet();
    last_ = stamp(event.time());
    if (size_ == 0) first_ = last_;
    put(event.type(), 4);
    put(last_, 8);
    put(event.process(), 4);
    put(event.stream(), 4);
    put(reader_.processes()[event.process()].pid, 4);
    put(reader_.streams()[event.stream()].thread, 4);
    if (!event.batch->durations.empty()) {
      put(event.duration(), 8);
      put(event.open() ? 1 : 0, 1);
    }
    for (std::size_t i = 0; const trace::Field& field : reader_.types()[event.type()].fields) {
      put_field(event, field, i++);
    }
  }

  /// Readers report a loss where the count rises from one packet to the next.
  void add_loss(trace::Time time, std::uint64_t events) {
    const std::uint64_t at = std::max(last_, stamp(std::max(time, origin_)));
    if (size_ == 0) first_ = last_ = at;
    end_packet();
    discarded_ += events;
    first_ = last_ = at;
    end_packet();
  }

  void close() {
    if (size_ != 0) end_packet();
    file_.close();
  }
  [[nodiscard]] bool met_null() const { return met_null_; }

 private:
  [[nodiscard]] std::uint64_t stamp(trace::Time time) const {
    return static_cast<std::uint64_t>(time) - static_cast<std::uint64_t>(origin_);
  }

  void end_packet() {
    constexpr std::uint32_t magic = 0xc1fc1fc1;
    std::array<std::uint64_t, 5> context{first_, last_, 0, 0, discarded_};
    context[2] = context[3] = 8 * (sizeof magic + sizeof context + size_);
    file_.write({reinterpret_cast<const char*>(&magic), sizeof magic});
    file_.write({reinterpret_cast<const char*>(context.data()), sizeof context});
    file_.write({packet_.data(), std::exchange(size_, 0)});
  }

  char* room_for(std::size_t bytes) {
    if (size_ + bytes > packet_.size()) packet_.resize(2 * (size_ + bytes));
    return packet_.data() + size_;
  }
  void put(std::uint64_t value, std::size_t width) {
    format::store(room_for(sizeof value), value);
    size_ += width;
  }
  void put_bytes(std::string_view bytes) {
    std::ranges::copy(bytes, room_for(bytes.size()));
    size_ += bytes.size();
  }
  void put_text(std::string_view text) {
    text = utf8::repaired(text, repaired_);
    for (std::size_t null = 0; (null = text.find('\0')) != text.npos;
         text.remove_prefix(null + 1)) {
      put_bytes(text.substr(0, null));
      put_bytes(utf8::replacement);
      met_null_ = true;
    }
    put_bytes(text);
    put(0, 1);
  }

  void put_field(const trace::Event& event, const trace::Field& field, std::size_t index) {
    using enum trace::FieldType;
    if (field.array || field.type == bytes) {
      put(event.bytes_at(index).size() / (field.array ? width_of(field.type) : 1), 4);
      return put_bytes(event.bytes_at(index));
    }
    const std::uint64_t value = event.unsigned_at(index);
    switch (field.type) {
      case string:
        return put_text(event.bytes_at(index));
      case symbol:
        return put_text(reader_.symbol(event.process(), value).value_or(""));
      case stack:
        return put_stack(event.process(), value);
      case f32:
        return put(std::bit_cast<std::uint32_t>(static_cast<float>(event.real_at(index))), 4);
      default:
        put(value, width_of(field.type));
        if (labels_ && field.type == address) put_text(reader_.label(event, value).value_or(""));
    }
  }

  void put_stack(trace::ProcessId process, std::uint64_t id) {
    if (id == 0) return put(0, 4);
    std::string& encoded = stacks_[std::uint64_t{process} << 32 | id];
    if (!encoded.empty()) return put_bytes(encoded);
    const std::size_t start = size_;
    const std::vector<const model::Frame*> frames = symbolizer_.frames(process, id);
    put(frames.size(), 4);
    for (const model::Frame* frame : frames) put_text(frame->text());
    encoded.assign(packet_.data() + start, size_ - start);
  }

  const trace::Reader& reader_;
  model::Symbolizer symbolizer_;
  OutputFile file_;
  trace::Time origin_;
  bool labels_;
  std::string packet_;  ///< Its first `size_` bytes are events.
  std::size_t size_ = 0;
  std::uint64_t first_ = 0;
  std::uint64_t last_ = 0;
  std::uint64_t discarded_ = 0;
  std::string repaired_;
  std::unordered_map<std::uint64_t, std::string> stacks_;
  bool met_null_ = false;
};

/// The next is last.
std::vector<trace::Gap> losses_in(const trace::Reader& reader, const Options& options) {
  std::vector<trace::Gap> losses;
  std::ranges::copy_if(reader.gaps(), std::back_inserter(losses), [&](const trace::Gap& gap) {
    return !gap.overwritten() && gap.to >= options.from && gap.from < options.to;
  });
  std::ranges::sort(losses, std::greater(), &trace::Gap::from);
  return losses;
}

void write_files(const trace::Reader& reader, const std::string& folder, const Options& options) {
  const trace::Time origin = std::min<trace::Time>(reader.totals().start, 0);
  OutputFile description(folder + "/metadata");
  description.write(metadata(reader, origin));
  EventFile events(reader, folder + "/events", origin);
  std::vector<trace::Gap> losses = losses_in(reader, options);
  const auto add_losses_before = [&](trace::Time time) {
    for (; !losses.empty() && losses.back().from < time; losses.pop_back()) {
      events.add_loss(losses.back().from, losses.back().events);
    }
  };
  trace::EventCursor cursor = reader.events({.from = options.from, .to = options.to});
  for (std::uint16_t count = 0; const trace::Event* event = cursor.next();) {
    if (++count == 0) options.progress(cursor.progress());
    add_losses_before(event->time());
    events.add(*event);
  }
  add_losses_before(std::numeric_limits<trace::Time>::max());
  events.close();
  description.close();
  if (events.met_null()) options.warn("CTF strings cannot hold a null byte; each became U+FFFD");
}

void write(const trace::Reader& reader, const std::string& path, const Options& options) {
  namespace fs = std::filesystem;
  if (path == "-")
    throw trace::Error("a CTF trace is a folder, so it cannot go to standard output");
  std::error_code error;
  const bool made = fs::create_directory(path, error);
  if (error) throw trace::Error(fmt::format("{}: {}", path, error.message()));
  // A reader would take any other file for a data stream.
  for (const fs::directory_entry& entry : fs::directory_iterator(path)) {
    const fs::path& file = entry.path();
    if (file.filename() == "metadata" || file.filename() == "events") continue;
    throw trace::Error(path + ": holds other files; name a new folder");
  }
  try {
    write_files(reader, path, options);
  } catch (...) {
    if (made) fs::remove_all(path, error);
    throw;
  }
}

}  // namespace
}  // namespace ctf

extern const Format ctf_format{.name = "ctf",
                               .description = "CTF 1.8, a folder for babeltrace2 or Trace Compass",
                               .write = ctf::write,
                               .takes_range = true};

}  // namespace telltale::exports
