// The timeline reads blocks of its own choosing: a Reader's cursor looks at the head of every block
// in the trace, which costs more than decoding the few that a screen needs.
#pragma once

#include "trace/scan/block_decoder.hpp"
#include "viewer/timeline/intervals.hpp"

namespace telltale::view {

using BlockRef = const trace::Block*;

inline Window block_bounds(const BlockRef& block) {
  return {block->from, trace::plus(block->to, 1)};
}

using Blocks = Intervals<BlockRef, block_bounds>;

/// Calls `visit(type, count)` for each run of the block, from the index alone.
template <class Visit>
void for_each_run(const trace::Reader& reader, const trace::Block& block, Visit&& visit) {
  const trace::Store& state = trace::Store::of(reader);
  const trace::Catalogue& catalogue = state.recording_of(block).catalogue;
  for (const trace::RunCount run : state.runs_of(block)) {
    visit(*catalogue.types.find(run.tag & format::row_type_mask), run.count);
  }
}

/// Decodes some of the types, and some of each type's fields. For one thread.
class BlockReader {
 public:
  /// By type, the fields to decode; nothing for a type to leave out.
  using Wanted = std::vector<std::optional<std::uint64_t>>;

  BlockReader(const trace::Reader& reader, Wanted wanted)
      : reader_(reader),
        wanted_(std::move(wanted)),
        selection_(trace::Store::of(reader), {.types = types_in(wanted_)}),
        decoder_(trace::Store::of(reader)) {}

  /// Valid until the next call.
  std::span<const trace::Batch> read(const trace::Block& block, bool sequences) {
    selection_.fields = 0;
    selection_.sequences = sequences;
    for_each_run(reader_, block,
                 [&](trace::TypeId type, auto) { selection_.fields |= wanted_[type].value_or(0); });
    decoder_.decode(block, selection_, rows_);
    return rows_.batches;
  }

 private:
  static std::vector<trace::TypeId> types_in(const Wanted& wanted) {
    std::vector<trace::TypeId> types;
    for (trace::TypeId type = 0; type < wanted.size(); ++type) {
      if (wanted[type]) types.push_back(type);
    }
    return types;
  }

  const trace::Reader& reader_;
  Wanted wanted_;
  trace::Selection selection_;
  trace::BlockDecoder decoder_;
  trace::Rows rows_;
};

}  // namespace telltale::view
