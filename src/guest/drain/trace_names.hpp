// Choosing a trace's name and taking hold of it. No two recordings ever take one file: a file is
// taken only by the process that created it or, if it is empty, by the holder of its lock.
#pragma once

#include "guest/ring/folder.hpp"

namespace telltale::drain {

/// TELLTALE_FILE, and what its escapes stand for.
struct NamePattern {
  ring::Path file;       ///< With %p and its kin not yet replaced.
  ring::Path directory;  ///< The working directory at the start, which the host may leave.

  [[nodiscard]] ring::Path absolute(std::string_view path) const;
  /// The absolute path, with %p, %h, %r and %% replaced.
  [[nodiscard]] ring::Path expand(std::int64_t pid, std::uint64_t rank) const;
  [[nodiscard]] bool has_pid() const { return file.view().find("%p") != std::string_view::npos; }
};

/// NAME.WORD-000001.tell for NAME.tell.
ring::Path numbered_path(std::string_view trace, std::string_view word, std::uint64_t number);

/// Renames to PATH.1, PATH.2 and so on, which reading a folder passes over.
bool move_aside(const char* path);

/// What becomes of a finished trace that has the wanted name.
enum class Earlier : std::uint8_t {
  moved_aside,
  left,  ///< It is of this run too, as under `record`.
};

struct Claim {
  std::int64_t pid;
  /// The name is the parent's. A child leaves it alone even if the parent has gone, as a daemon's
  /// has.
  bool name_is_parents;
  Earlier earlier;
  /// If not 0, the earlier trace becomes a rotated part of this one, and is pruned with them.
  std::uint64_t rotate_keep;
};

/// Opens an empty, locked trace at `made.path` or, if a live recording holds that, at
/// NAME.PID.tell, and leaves its name there. `parts_made` is the number of the last rotated part. 0
/// or an errno.
int claim_trace(ring::NewFile& made, const Claim& claim, std::uint64_t& parts_made);
/// Likewise, but only at that name, and only if no trace has it.
int claim_if_unused(ring::NewFile& made);

}  // namespace telltale::drain
