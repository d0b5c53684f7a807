// Writes a small execution trace of Go's, byte by byte. A tick is a nanosecond.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "formats/go/records.hpp"

namespace telltale::test {

class GoTraceMaker {
 public:
  using Record = import::go::Record;
  static constexpr std::uint64_t stack = 1;  ///< `main.inner` called by `main.main`.

  GoTraceMaker& add(std::uint64_t thread, std::uint64_t time, Record record,
                    const std::vector<std::uint64_t>& arguments = {}) {
    Batch& batch = threads_[thread];
    batch.bytes += entry(record, {time - batch.time}) + numbers(arguments);
    batch.time = time;
    return *this;
  }
  std::uint64_t string(const std::string& text) {
    strings_.push_back(text);
    return strings_.size();
  }

  /// Its batches count from `start`.
  GoTraceMaker& end_generation(std::uint64_t number, std::uint64_t start = 0) {
    const auto add_batch = [&](std::uint64_t thread, const std::string& body) {
      bytes_ += entry(Record::batch, {number, thread, 1000 + start, body.size()}) + body;
    };
    add_batch(UINT64_MAX, entry(Record::sync) + entry(Record::frequency, {1'000'000'000}) +
                              entry(Record::clock_snapshot, {0, 5, 1'700'000'000, 0}));
    for (const auto& [thread, batch] : threads_) add_batch(thread, batch.bytes);
    add_batch(UINT64_MAX,
              entry(Record::stacks) + entry(Record::stack, {stack, 2, 0, string("main.inner"), 0, 1,
                                                            0, string("main.main"), 0, 2}));
    std::string table = entry(Record::strings);
    for (std::uint64_t id = 0; const std::string& text : strings_) {
      table += entry(Record::string, {++id, text.size()}) + text;
    }
    add_batch(UINT64_MAX, table);
    bytes_ += entry(Record::end_of_generation);
    threads_.clear();
    strings_.clear();
    return *this;
  }

  [[nodiscard]] const std::string& bytes() const { return bytes_; }

 private:
  struct Batch {
    std::uint64_t time = 0;
    std::string bytes;
  };

  static std::string numbers(const std::vector<std::uint64_t>& values) {
    std::string bytes;
    for (std::uint64_t value : values) {
      for (; value >= 128; value >>= 7) bytes += static_cast<char>(value | 128);
      bytes += static_cast<char>(value);
    }
    return bytes;
  }
  static std::string entry(Record record, const std::vector<std::uint64_t>& values = {}) {
    return static_cast<char>(record) + numbers(values);
  }

  std::string bytes_{"go 1.26 trace\0\0\0", 16};
  std::map<std::uint64_t, Batch> threads_;
  std::vector<std::string> strings_;
};

}  // namespace telltale::test
