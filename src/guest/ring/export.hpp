// A ring's contents as blocks: the one path for recovery, snapshots, followers and a normal close.
#pragma once

#include "guest/ring/access.hpp"
#include "guest/ring/layout.hpp"

namespace telltale::ring {

Exported export_ring(const Ring& ring, ExportSink& sink, const ExportOptions& options);

/// Told of files as they are finished, so that whoever has more to say can add it.
class FileListener {
 public:
  /// It is whole, and about to get its name.
  virtual void on_snapshot(const char* /*draft*/, const Ring& /*ring*/) {}
  virtual void on_rotated(const char* /*finished*/, const Ring& /*ring*/) {}

 protected:
  ~FileListener() = default;
};

/// Writes what the ring holds as a closed, indexed trace, replacing `path`. 0 or an errno.
int write_excerpt(const Ring& ring, const char* path, format::Ending ending,
                  FileListener* listener = nullptr);

}  // namespace telltale::ring
