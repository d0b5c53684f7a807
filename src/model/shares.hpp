// Cuts a trace into parts that threads can read apart. The cuts depend on the trace alone.
#pragma once

#include <vector>

#include "telltale/reader.hpp"

namespace telltale::model {

/// Some neighbouring processes, with all their streams.
struct ProcessShare {
  trace::ProcessId first = 0;
  trace::ProcessId end = 0;
  std::vector<trace::StreamId> streams = {};
};

/// In order. Each process is in one.
std::vector<ProcessShare> share_by_process(const trace::Reader& reader);
/// In order. Each stream is in one.
std::vector<std::vector<trace::StreamId>> share_by_stream(const trace::Reader& reader);

}  // namespace telltale::model
