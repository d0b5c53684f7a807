#include "model/census.hpp"

#include <algorithm>

#include "trace/load/store.hpp"

namespace telltale::model {

bool is_verified(const trace::Reader& reader) { return trace::Store::of(reader).verified; }

void verify(const trace::Reader& reader, const std::function<void(double)>& progress) {
  if (is_verified(reader)) return;
  trace::BatchCursor cursor = reader.batches({.fields = 0, .times = false, .sequences = false});
  while (cursor.next() != nullptr) progress(cursor.progress());
}

std::vector<trace::Stream> streams_as_read(const trace::Reader& reader) {
  std::vector<trace::Stream> streams = reader.streams();
  const std::span<const trace::Gap> gaps = reader.gaps();
  for (const trace::Gap& late : gaps.subspan(trace::Store::of(reader).gaps.size())) {
    trace::Stream& stream = streams[late.stream.value_or(0)];
    stream.events -= std::min(stream.events, late.events);
    trace::count_up(stream.lost, late.events);
  }
  return streams;
}

}  // namespace telltale::model
