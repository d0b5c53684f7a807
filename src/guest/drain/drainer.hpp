// Whoever moves a ring's events to its trace: the watcher, or a thread of the host. All that they
// share is in the ring, so either can go on where the other stopped, or died.
#pragma once

#include "guest/ring/export.hpp"
#include "guest/ring/layout_cache.hpp"
#include "guest/ring/workspace.hpp"
#include "telltale/telltale.h"

namespace telltale::drain {

/// How one process gets at the trace, which another may have rotated.
class TraceAccess : public ring::FileListener {
 public:
  /// The descriptor that it last had, which may be stale or negative.
  [[nodiscard]] virtual int descriptor() const { return -1; }
  /// Opens the file afresh, and keeps it. Sets errno on failure.
  virtual ring::Descriptor reopen(ring::FileIdentity /*wanted*/) { return ring::Descriptor(); }
  /// Keeps a copy for `descriptor`. Whoever makes a file calls this, as its name may be moved.
  virtual void keep(int /*file*/) {}

 protected:
  ~TraceAccess() = default;
};

/// The host's own output, in place of a file.
struct Callbacks {
  telltale_output output;
  ring::Shared<std::uint64_t> offset;
};

/// For one thread. In the host, use under a Shield.
struct Drainer {
  const ring::Ring& ring;
  const ring::Path& trace_path;  ///< Its own copy: never the ring's.
  TraceAccess& access;
  ring::Workspace workspace;
  ring::LayoutCache& layouts;
  /// The host trusts the ring, so it may hold a chunk and encode it in place. The watcher works
  /// from copies and holds nothing, so that neither can harm the other.
  bool is_host;
  Callbacks* callbacks = nullptr;  ///< Null for a file.
  std::int64_t clock_skew = 0;     ///< The host's monotonic clock less this process's.

  [[nodiscard]] ring::Header& header() const { return ring.header(); }
  [[nodiscard]] std::int64_t now() const { return ring::monotonic_now() + clock_skew; }
};

}  // namespace telltale::drain
