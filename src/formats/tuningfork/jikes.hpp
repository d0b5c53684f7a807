// Derives the `gc` domain from the four event types of Jikes RVM, whose collections stop the world.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "formats/common/output.hpp"
#include "formats/common/span_pairer.hpp"
#include "formats/tuningfork/metadata.hpp"

namespace telltale::import::tuningfork {

class Jikes {
 public:
  enum class Role : std::uint8_t { none, gc_start, gc_stop, page_action, heap_size };

  Jikes(trace::Writer& writer, const Metadata& metadata)
      : output_{writer}, heap_(metadata.heap.value_or(HeapLayout{})) {}

  static Role role_of(const TypeDefinition& type);
  void take(Role role, trace::Writer::Stream feedlet, trace::Time time,
            std::span<const trace::Value> values);
  /// Emits heap sizes on `feed`, and a collection that is still under way as open.
  void finish(trace::Writer::Stream feed, trace::Time end);

  /// Starts and stops whose partner was dropped.
  [[nodiscard]] std::uint64_t unpaired() const { return unpaired_; }

 private:
  using Started = SpanPairer<trace::Writer::Stream, std::uint64_t>;  ///< With the reason.
  /// Sizes are sums over all feedlets, which come in no order of time, so these are held.
  struct Change {
    trace::Time time = 0;
    std::uint64_t bytes = 0;  ///< Wraps for a release.
    std::int32_t space = 0;
    Role role = Role::none;
  };

  void emit_collection(const Started::Span& span, trace::Time end, bool open);
  void emit_sizes();

  Output output_;
  HeapLayout heap_;
  Started started_;
  std::vector<Change> changes_;
  std::uint64_t unpaired_ = 0;
};

}  // namespace telltale::import::tuningfork
