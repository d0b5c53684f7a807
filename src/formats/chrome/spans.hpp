// Writes spans, and pairs the begins and ends that make most of them. A file's events need not be
// in order, so those wait in a buffer of bounded size and are paired in the order of time.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <tuple>
#include <vector>

#include "formats/chrome/event.hpp"
#include "formats/common/output.hpp"
#include "formats/common/span_pairer.hpp"
#include "formats/common/warnings.hpp"

namespace telltale::import::chrome {

class Spans {
 public:
  using Stream = trace::Writer::Stream;
  struct Span {
    Stream stream{};
    std::uint32_t name = 0;
    std::uint32_t category = 0;
    std::string arguments = {};
    std::string id = {};
    bool is_async = false;
    bool is_global = false;  ///< It may end in another process.
  };

  explicit Spans(trace::Writer& writer);

  void emit(const Span& span, trace::Time start, trace::Time end, bool open);
  void add_edge(trace::Time time, bool begins, Span span);
  /// What never ended is open until `end`.
  void finish(trace::Time end, const std::string& file, Warnings& warnings);

 private:
  struct Edge {
    trace::Time time = 0;
    bool begins = false;
    Span span;
  };
  struct Thread {
    SpanPairer<std::uint32_t, Span> open;  ///< By name.
    trace::Time paired_until = -max_time;
  };
  using AsyncKey = std::tuple<std::int64_t, std::uint32_t, std::uint32_t, std::string>;

  void pair_earliest(std::size_t count);
  void pair(Edge& edge);
  void derive_collection(const Span& span, trace::Time start, trace::Time end, bool open);

  Output out_;
  trace::Writer::Type span_type_;
  trace::Writer::Type async_type_;
  std::uint32_t minor_gc_;
  std::uint32_t major_gc_;
  EventParser arguments_;
  std::vector<Edge> edges_;
  std::size_t edge_bytes_ = 0;
  std::map<Stream, Thread> threads_;
  SpanPairer<AsyncKey, Span> async_;
  std::uint64_t stray_ends_ = 0;
  std::uint64_t late_ = 0;
};

}  // namespace telltale::import::chrome
