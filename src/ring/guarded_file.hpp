#pragma once

#include "ring/system.hpp"

namespace telltale::ring {

/// A file that stays ours in a host that may close every descriptor and reuse the numbers. The
/// number is kept far above those that the host is given, is checked before each use, and is got
/// again by path if it has become another file's.
class GuardedFile {
 public:
  /// `path` is absolute. No other thread may be using this object.
  void adopt(Descriptor file, std::string_view path);
  /// Negative, with errno set, if the file is no longer to be had.
  int descriptor();
  /// Closes the number only if it is still ours.
  void close();

  [[nodiscard]] const Path& path() const { return path_; }
  [[nodiscard]] FileIdentity identity() const { return identity_; }

 private:
  /// As `descriptor`, or nothing if another thread got in the way.
  std::optional<int> try_descriptor();

  Shared<int> number_plus_one_{};
  FileIdentity identity_;
  Path path_;
};

}  // namespace telltale::ring
