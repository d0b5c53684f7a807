// Where ring files live, and how they are made.
#pragma once

#include "guest/os/system.hpp"

namespace telltale::ring {

constexpr std::string_view ring_suffix = ".ring";

/// The bytes of a ring file that its host, and whoever folds it, hold locked.
constexpr int host_lock = 0;
constexpr int folder_lock = 1;

/// A ring or a trace that has just been made, by its host or for it.
struct NewFile {
  Descriptor file{};
  /// The same file opened a second time, with the host's lock. The watcher gets only `file`, so
  /// that the lock ends with the host.
  Descriptor locked{};
  Path path = {};
};

/// Anyone can plant a name in shared memory, so the user's folder there is opened only if it is a
/// real folder, the user's own, and closed to others. A folder that the user chose is trusted.
Descriptor open_ring_folder(const char* path, bool create);

/// PID-RECORDING.ring in `folder`.
Path ring_path(std::string_view folder, std::int64_t pid, std::uint64_t recording);

/// Makes an empty ring file at `made.path`, if its file system has room for `buffer`. 0 or an
/// errno.
int create_ring_file(NewFile& made, std::uint64_t buffer, bool create_folder);

}  // namespace telltale::ring
