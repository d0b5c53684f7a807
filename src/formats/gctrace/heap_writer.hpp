// What the importers of GC traces share. Each record becomes `heap` events whose addresses are the
// file's ids and whose time is the line's number, which also keeps the threads in the file's order.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>
#include <unordered_map>

#include "formats/common/input/lines.hpp"
#include "formats/common/warnings.hpp"
#include "telltale/writer.hpp"

namespace telltale::import::gctrace {

/// One for each type of heap.h that a file can give.
struct HeapTypes {
  explicit HeapTypes(trace::Writer& writer);

  trace::Writer::Type alloc, permanent, death, collection_begin, collection_end, store,
      store_element, store_class, store_static, use, root_add, root_remove, exact, atomic_begin,
      atomic_end;
};

/// Lines of one sort that were left out, though nothing is missing for it.
class Skipped {
 public:
  void add(const Lines& lines) {
    if (count_++ == 0) first_ = lines.where();
  }
  /// "FILE: line 7: skipped `what` (3 in all)".
  void tell(Warnings& warnings, std::string_view what) const;

 private:
  std::uint64_t count_ = 0;
  std::string first_;
};

class HeapWriter {
 public:
  /// `deaths` is "exact" if the file has every root, or else "reported".
  HeapWriter(const File& file, std::string_view format, std::string_view deaths,
             trace::Writer& writer);

  /// Where the next events go.
  void at(std::uint64_t line, std::uint64_t thread);
  void emit(trace::Writer::Type type, std::initializer_list<trace::Value> values = {}) {
    writer_.emit(stream_, type, line_, values);
  }
  void set_property(std::string_view key, std::string_view value) {
    writer_.set_property(process_, key, value);
  }
  /// Throws `trace::Error` if there was no record at all.
  void finish(const Lines& lines);

  [[nodiscard]] const HeapTypes& types() const { return types_; }
  Warnings& warnings() { return warnings_; }

 private:
  trace::Writer& writer_;
  trace::Writer::Process process_;
  Warnings warnings_;
  HeapTypes types_;
  std::string_view format_;
  std::unordered_map<std::uint64_t, trace::Writer::Stream> streams_;
  trace::Writer::Stream stream_{};
  std::uint64_t thread_ = 0;
  trace::Time line_ = 0;
};

/// Blank, or a comment in any of these formats.
bool is_empty_line(std::string_view line);

}  // namespace telltale::import::gctrace
