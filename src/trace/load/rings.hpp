// Finds a trace's ring, and copies what it holds into blocks in memory.
#pragma once

#include <functional>

#include "guest/ring/access.hpp"
#include "trace/load/walk.hpp"

namespace telltale::trace {

struct RingContents {
  std::unique_ptr<Source> blocks;
  std::uint64_t recording = 0;
  format::CloseHead close;
  std::uint64_t catalogue_end = 0;
  bool alive = false;  ///< Asked before reading: if false, nothing more will come.
  bool whole = false;
};

struct RingRequest {
  ring::ExportOptions options = {};
  /// As `ring::ExportSink::wants`; everything, if empty.
  std::function<bool(std::uint64_t stream, std::uint64_t end)> wants = {};
};

/// The path of its ring, as the trace at `path` gives it. Empty if that cannot be read.
std::string ring_named_by(const std::string& path);
/// The ring that continues `trace`, if there is one.
std::shared_ptr<ring::File> find_ring(const Source& trace, FileWalk& walk);
/// Likewise, by name.
std::optional<std::string> find_ring_of(const std::string& path);
RingContents read_ring(const ring::File& file, const std::string& trace_name,
                       const RingRequest& request);

bool starts_like_ring(format::Bytes bytes);
bool is_ring(const Source& source);
/// Reads a ring that was named as an input. Throws `Error` if it cannot be used.
RingContents read_ring_alone(const Input& input);

}  // namespace telltale::trace
