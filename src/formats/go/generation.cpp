#include "formats/go/generation.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "formats/common/input/bytes.hpp"
#include "formats/go/records.hpp"
#include "guest/logs/scanner.hpp"
#include "telltale/model.hpp"

namespace telltale::import::go {
namespace {

constexpr std::size_t header_size = 16;
constexpr std::size_t max_batch_size = std::size_t{64} << 10;
constexpr std::size_t max_batch_head = 42;
constexpr std::size_t max_frames = 1024;

void read_table_entry(Bytes& in, Generation& into) {
  switch (static_cast<Record>(in.byte())) {
    case Record::stacks:
    case Record::strings:
    case Record::samples:
    case Record::sync:
      return;
    case Record::string: {
      std::string& text = into.strings[in.varint()];
      text = in.take(in.varint());
      return;
    }
    case Record::stack: {
      std::vector<std::uint64_t>& frames = into.stacks[in.varint()];
      for (std::uint64_t left = in.varint(); left > 0; --left) {
        // The address, function, file and line.
        const std::array frame{in.varint(), in.varint(), in.varint(), in.varint()};
        if (frames.size() < max_frames) frames.push_back(frame[1]);
      }
      return;
    }
    case Record::sample: {
      // The time, thread, processor, goroutine and stack.
      const std::array sample{in.varint(), in.varint(), in.varint(), in.varint(), in.varint()};
      return into.samples.push_back({sample[0], sample[3], sample[4]});
    }
    case Record::frequency:
      into.frequency = in.varint();
      return;
    default:
      throw Malformed("a table has a record of an unknown kind");
  }
}

void read_tables(Bytes in, std::uint64_t ticks, Generation& into) {
  while (!in.empty()) {
    if (static_cast<Record>(in.rest()[0]) != Record::clock_snapshot) {
      read_table_entry(in, into);
      continue;
    }
    in.byte();
    const std::array snapshot{in.varint(), in.varint(), in.varint(), in.varint()};
    const auto [later, monotonic, seconds, nanoseconds] = snapshot;
    if (seconds >> 32 == 0 && nanoseconds < 1'000'000'000) {
      into.wall = {ticks + later, static_cast<std::int64_t>(seconds * 1'000'000'000 + nanoseconds)};
    }
  }
}

}  // namespace

std::optional<int> trace_version(std::string_view head) {
  logs::Scanner in(head.substr(0, header_size));
  std::int64_t version = 0;
  if (!in.take("go 1.") || !in.integer(version) || !in.take(std::string_view(" trace\0", 7))) {
    return std::nullopt;
  }
  return static_cast<int>(version);
}

Generations::Generations(const File& file) : source_(file) {
  const std::string_view head = source_.peek(header_size);
  const std::optional<int> version = trace_version(head);
  if (!version || head.size() < header_size) {
    throw trace::Error(file.name + ": not an execution trace of Go's");
  }
  version_ = *version;
  if (version_ < 22 || version_ > 26) {
    throw trace::Error(
        fmt::format("{}: execution traces of Go 1.{} are not supported; those of 1.22 to 1.26 are",
                    file.name, version_));
  }
  source_.consume(header_size);
}

std::optional<Generation> Generations::next() {
  if (broken_ || source_.peek(1).empty()) return std::nullopt;
  Generation generation;
  try {
    bool ended = false;
    while (!ended && !source_.peek(1).empty()) ended = !read_batch(generation);
    // Before there was a mark for it, a generation ended with its strings.
    if (!ended && (version_ >= 26 || generation.strings.empty() || generation.frequency == 0)) {
      throw Malformed("the trace is cut short");
    }
  } catch (const Malformed& fault) {
    generation.faults.push_back({source_.offset(), fault.what()});
    broken_ = true;
  }
  return generation;
}

bool Generations::read_batch(Generation& generation) {
  const std::string_view window = source_.peek(max_batch_head + max_batch_size);
  Bytes in(window);
  const auto record = static_cast<Record>(in.byte());
  if (record == Record::end_of_generation) {
    source_.consume(1);
    return false;
  }
  if (record == Record::experimental_batch) {
    in.byte();
  } else if (record != Record::batch) {
    throw Malformed("no batch begins here");
  }
  const std::array head{in.varint(), in.varint(), in.varint(), in.varint()};
  const auto [number, thread, ticks, size] = head;
  if (number == 0 || size > max_batch_size) throw Malformed("a batch's header is damaged");
  if (generation.number != 0 && number != generation.number) return false;
  generation.number = number;
  const std::string_view body = in.take(size);
  const auto first = static_cast<Record>(body.empty() ? 0 : body[0]);
  if (record == Record::experimental_batch) {
    ++generation.experimental_batches;
  } else if (first <= Record::frequency || first == Record::sync) {
    try {
      read_tables(Bytes(body), ticks, generation);
    } catch (const Malformed& fault) {
      generation.faults.push_back({source_.offset(), fault.what()});
    }
  } else {
    generation.first_ticks = std::min(generation.first_ticks, ticks);
    generation.threads[thread].push_back({source_.offset(), ticks, std::string(body)});
  }
  source_.consume(window.size() - in.rest().size());
  return true;
}

}  // namespace telltale::import::go
