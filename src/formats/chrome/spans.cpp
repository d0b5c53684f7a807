#include "formats/chrome/spans.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <optional>
#include <span>

#include "domains/gc.hpp"

namespace telltale::import::chrome {
namespace {

constexpr std::size_t max_edge_bytes = std::size_t{48} << 20;

/// Two JSON objects as one.
void merge_arguments(std::string& begins, const std::string& ends) {
  if (ends.empty() || ends == begins) return;
  if (begins.empty()) {
    begins = ends;
    return;
  }
  begins.back() = ',';
  begins.append(ends, 1);
}

}  // namespace

Spans::Spans(trace::Writer& writer)
    : out_{writer}, minor_gc_(writer.symbol("MinorGC")), major_gc_(writer.symbol("MajorGC")) {
  using enum trace::FieldType;
  span_type_ = writer.define({"chrome.span",
                              {{"name", symbol}, {"category", symbol}, {"args", string}},
                              trace::Shape::span});
  async_type_ =
      writer.define({"chrome.async",
                     {{"name", symbol}, {"category", symbol}, {"id", string}, {"args", string}},
                     trace::Shape::span});
}

void Spans::emit(const Span& span, trace::Time start, trace::Time end, bool open) {
  const Output& out = out_.on(span.stream);
  if (span.is_async) {
    return out.span(async_type_, start, end, {span.name, span.category, span.id, span.arguments},
                    open);
  }
  if (span.name == minor_gc_ || span.name == major_gc_) derive_collection(span, start, end, open);
  out.span(span_type_, start, end, {span.name, span.category, span.arguments}, open);
}

// One of V8's pauses is several spans inside one of these. It holds only the isolate's thread, and
// each isolate has a heap of its own.
void Spans::derive_collection(const Span& span, trace::Time start, trace::Time end, bool open) {
  const std::string wrapped = "{\"args\":" + (span.arguments.empty() ? "{}" : span.arguments) + '}';
  std::optional<std::uint64_t> before;
  std::optional<std::uint64_t> after;
  if (arguments_.parse(wrapped) == nullptr) return;
  for (const auto& [key, size] : arguments_.numeric_arguments()) {
    if (!(size >= 0 && size < 0x1p63)) continue;
    if (key == "usedHeapSizeBefore") before = static_cast<std::uint64_t>(size);
    if (key == "usedHeapSizeAfter") after = static_cast<std::uint64_t>(size);
  }
  const bool full = span.name == major_gc_;
  domains::gc::Collection collection{out_.symbol(arguments_.text_argument("type")),
                                     full ? TELLTALE_GC_FULL : 0};
  if (full && before && after) {
    collection.condemned = *before;
    collection.surviving = std::min(*before, *after);
  }
  out_.span(start, end, collection, open);
  out_.span(start, end, domains::gc::Pause{TELLTALE_GC_THREAD, span.name}, open);
  const std::uint32_t space =
      out_.symbol(fmt::format("isolate of stream {}", static_cast<std::uint32_t>(span.stream)));
  if (before) out_.instant(start, domains::gc::Heap{space, *before});
  if (after) out_.instant(end, domains::gc::Heap{space, *after});
}

void Spans::add_edge(trace::Time time, bool begins, Span span) {
  edge_bytes_ += sizeof(Edge) + span.arguments.size() + span.id.size();
  edges_.push_back({time, begins, std::move(span)});
  if (edge_bytes_ > max_edge_bytes) pair_earliest(edges_.size() - edges_.size() / 4);
}

void Spans::pair_earliest(std::size_t count) {
  const auto earlier = [](const Edge& a, const Edge& b) { return a.time < b.time; };
  if (!std::is_sorted(edges_.begin(), edges_.end(), earlier)) {
    std::stable_sort(edges_.begin(), edges_.end(), earlier);
  }
  for (Edge& edge : std::span(edges_).first(count)) {
    edge_bytes_ -= sizeof(Edge) + edge.span.arguments.size() + edge.span.id.size();
    pair(edge);
  }
  edges_.erase(edges_.begin(), edges_.begin() + static_cast<std::ptrdiff_t>(count));
}

void Spans::pair(Edge& edge) {
  Span& span = edge.span;
  const auto close = [&](auto begun) {
    if (!begun) {
      ++stray_ends_;
      return;
    }
    merge_arguments(begun->detail.arguments, span.arguments);
    emit(begun->detail, begun->start, edge.time, false);
  };
  if (span.is_async) {
    const AsyncKey key{span.is_global ? -1 : static_cast<std::int64_t>(span.stream), span.name,
                       span.category, span.id};
    return edge.begins ? async_.begin(key, edge.time, std::move(span)) : close(async_.end(key));
  }
  Thread& thread = threads_[span.stream];
  late_ += edge.time < thread.paired_until ? 1 : 0;
  thread.paired_until = std::max(thread.paired_until, edge.time);
  const auto* const innermost = thread.open.innermost();
  const std::uint32_t name =
      !edge.begins && span.name == 0 && innermost != nullptr ? innermost->key : span.name;
  edge.begins ? thread.open.begin(name, edge.time, std::move(span)) : close(thread.open.end(name));
}

void Spans::finish(trace::Time end, const std::string& file, Warnings& warnings) {
  pair_earliest(edges_.size());
  for (auto& [stream, thread] : threads_) {
    for (const auto& begun : thread.open.end_all()) emit(begun.detail, begun.start, end, true);
  }
  for (const auto& begun : async_.end_all()) emit(begun.detail, begun.start, end, true);
  warnings.skipped(stray_ends_, file + ": spans end that never began");
  if (late_ == 0) return;
  warnings.missing(fmt::format(
      "{}: {} begins or ends are too far out of order to be sure of their pairs", file, late_));
}

}  // namespace telltale::import::chrome
