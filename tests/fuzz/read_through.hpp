// Reads a trace in every way there is, and aborts if the ways disagree.
#pragma once

#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <fstream>

#include "trace/load/store.hpp"

namespace telltale::test {

inline void require(bool holds, const char* what) {
  if (holds) return;
  std::fprintf(stderr, "does not hold: %s\n", what);
  std::abort();
}

/// Removed when the fuzzer ends.
class ScratchFile {
 public:
  explicit ScratchFile(const char* name)
      : path_(std::filesystem::temp_directory_path() /
              ("telltale-fuzz-" + std::to_string(getpid()) + "-" + name)) {}
  ScratchFile(const ScratchFile&) = delete;
  ScratchFile& operator=(const ScratchFile&) = delete;
  ~ScratchFile() { unlink(path_.c_str()); }

  [[nodiscard]] const std::string& path() const { return path_; }
  void write(std::string_view bytes) const {
    unlink(path_.c_str());
    std::ofstream(path_, std::ios::binary) << bytes;
  }

 private:
  std::string path_;
};

inline void repair_checksums(format::Buffer bytes) {
  for (std::size_t at = 0; at < bytes.size(); at += format::block_alignment) {
    const format::Buffer rest = bytes.subspan(at);
    const auto frame = format::peek_frame(rest);
    if (!frame || frame->block_size() > rest.size()) continue;
    format::seal_block(rest, frame->kind, frame->recording, frame->head_size, frame->body_size);
    at += frame->block_size() - format::block_alignment;
  }
}

/// The number of events, and a sum of all that they hold which no order changes.
struct Digest {
  std::uint64_t events = 0;
  std::uint64_t sum = 0;

  void add(const trace::Reader& reader, const trace::Event& event) {
    const std::hash<std::string_view> hash;
    ++events;
    sum += static_cast<std::uint64_t>(event.time()) + event.sequence();
    require(event.duration() >= 0, "no duration is negative");
    const std::vector<trace::Field>& fields = reader.types().at(event.type()).fields;
    for (std::size_t i = 0; i < fields.size(); ++i) {
      if (fields[i].array || fields[i].type >= trace::FieldType::string) {
        sum += hash(event.bytes_at(i));
        continue;
      }
      const std::uint64_t value = event.unsigned_at(i);
      sum += value + hash(reader.symbol(event.process(), value).value_or("")) +
             hash(reader.label(event, value).value_or(""));
      if (const trace::Stack* stack = reader.stack(event.process(), value)) {
        sum += stack->frames.size();
      }
    }
  }
  bool operator==(const Digest&) const = default;
};

inline Digest digest_of_batches(const trace::Reader& reader, const trace::Filter& filter) {
  Digest digest;
  auto batches = reader.batches(filter);
  while (const trace::Batch* batch = batches.next()) {
    for (std::size_t row = 0; row < batch->size; ++row) digest.add(reader, {batch, row});
  }
  return digest;
}

/// `choice` picks the window, the order and the memory for merging.
inline void read_through(const std::string& path, std::uint8_t choice) {
  static const ScratchFile copied("copy.tell");
  trace::Reader reader(path);
  const trace::Totals& totals = reader.totals();
  if (totals.events > 20'000) return;  // A few bytes can stand for very many events.
  if (totals.events < 300) {
    trace::Store::of(reader).options.merge_memory = std::size_t{64} * choice;
  }

  trace::Filter window;
  if (choice % 2 != 0) window = {.from = totals.start / 2 + totals.end / 2, .to = totals.end};
  const Digest batches = digest_of_batches(reader, window);
  require(batches.events <= totals.events, "no more events than the total");
  Digest events;
  auto cursor = reader.events(window, static_cast<trace::Order>(choice % 3));
  while (const trace::Event* event = cursor.next()) events.add(reader, *event);
  require(events == batches, "events and batches agree");

  if (choice % 5 == 0) trace::check(path);
  if (choice % 7 == 0) trace::Follower({{path}}).next({});
  if (choice % 4 < 2 && !reader.processes().empty()) {
    unlink(copied.path().c_str());
    trace::copy(reader, copied.path(), {choice % 16 == 0, window.from, window.to});
    digest_of_batches(trace::Reader(copied.path()), {});
  }
}

}  // namespace telltale::test
