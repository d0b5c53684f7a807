// What the importers of GC traces share. Each record becomes `heap` events whose addresses are the
// file's ids and whose time is the line's number, which also keeps the threads in the file's order.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <unordered_map>

#include "domains/heap.hpp"
#include "formats/common/input/lines.hpp"
#include "formats/common/output.hpp"
#include "formats/common/warnings.hpp"

namespace telltale::import::gctrace {

namespace heap = domains::heap;

class HeapWriter {
 public:
  /// `deaths` is "exact" if the file has every root, or else "reported".
  HeapWriter(const File& file, std::string_view format, std::string_view deaths,
             trace::Writer& writer);

  /// Where the next events go.
  void at(std::uint64_t line, std::uint64_t thread);
  template <class Event>
  void emit(const Event& event) {
    output_.instant(line_, event);
  }
  /// For a record of the format's own.
  void emit(trace::Writer::Type type, std::uint64_t value) {
    output_.instant(type, line_, {value});
  }
  /// 0 for no text.
  std::uint32_t symbol(std::string_view text) {
    return text.empty() ? 0 : output_.writer.symbol(text);
  }
  void set_property(std::string_view key, std::string_view value) {
    output_.writer.set_property(process_, key, value);
  }
  /// Throws `trace::Error` if there was no record at all.
  void finish(const Lines& lines);

  Warnings& warnings() { return warnings_; }

 private:
  Output output_;
  trace::Writer::Process process_;
  Warnings warnings_;
  std::string_view format_;
  std::unordered_map<std::uint64_t, trace::Writer::Stream> streams_;
  std::uint64_t thread_ = 0;
  trace::Time line_ = 0;
};

/// Blank, or a comment in any of these formats.
bool is_empty_line(std::string_view line);

}  // namespace telltale::import::gctrace
