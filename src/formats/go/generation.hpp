// Reads an execution trace a generation at a time. Each is about a second of the program, in
// batches that belong to threads, with tables of its own that come after the events that use them.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "formats/common/input/source.hpp"

namespace telltale::import::go {

struct Generation {
  struct Batch {
    std::uint64_t offset = 0;  ///< In the file.
    std::uint64_t ticks = 0;
    std::string events;
  };
  struct Sample {
    std::uint64_t ticks = 0;
    std::uint64_t goroutine = 0;
    std::uint64_t stack = 0;
  };
  struct Fault {
    std::uint64_t offset = 0;
    std::string what;
  };

  std::uint64_t number = 0;
  std::uint64_t frequency = 0;  ///< 0 if the file was cut before it.
  std::uint64_t first_ticks = UINT64_MAX;
  std::optional<std::pair<std::uint64_t, std::int64_t>>
      wall;  ///< Ticks, and nanoseconds since 1970.
  std::map<std::uint64_t, std::vector<Batch>> threads;
  std::unordered_map<std::uint64_t, std::string> strings;
  std::unordered_map<std::uint64_t, std::vector<std::uint64_t>> stacks;  ///< Of functions' strings.
  std::vector<Sample> samples;
  std::uint64_t experimental_batches = 0;
  std::vector<Fault> faults;
};

/// The NN of `go 1.NN trace`; nothing if the data does not start like that.
std::optional<int> trace_version(std::string_view head);

class Generations {
 public:
  /// Throws `trace::Error` for a version that is not supported.
  explicit Generations(const File& file);

  /// Nothing at the end of the file, or after a fault that nothing can be read beyond.
  std::optional<Generation> next();
  [[nodiscard]] const Source& source() const { return source_; }

 private:
  /// False if the next batch is another generation's.
  bool read_batch(Generation& generation);

  Source source_;
  int version_ = 0;
  bool broken_ = false;
};

}  // namespace telltale::import::go
