// Where blocks are read from. Files are read with pread and never mapped, so a file that shrinks
// gives a short read instead of a SIGBUS, and its pages do not count as the reader's memory.
#pragma once

#include <sys/types.h>

#include <compare>
#include <deque>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "guest/format/bytes.hpp"

namespace telltale::trace {

/// Tells a file from another that has taken its name.
struct FileIdentity {
  dev_t device = 0;
  ino_t inode = 0;

  static std::optional<FileIdentity> of(const std::string& path);
  bool operator==(const FileIdentity&) const = default;
  bool operator<(const FileIdentity& other) const {
    return std::pair(device, inode) < std::pair(other.device, other.inode);
  }
};

class OpenFile;

/// A file, or blocks in memory. Only so many files are open at once; the rest are reopened by name.
class Source {
 public:
  /// Throws `Error` unless `path` is a regular file that can be read.
  Source(std::string path, std::string name);
  Source(std::vector<std::uint8_t> bytes, std::string name);
  Source(const Source&) = delete;
  Source& operator=(const Source&) = delete;
  ~Source();

  [[nodiscard]] const std::string& name() const { return name_; }
  /// Empty for blocks in memory.
  [[nodiscard]] const std::string& path() const { return path_; }
  [[nodiscard]] const FileIdentity& identity() const { return identity_; }
  /// As of now.
  [[nodiscard]] std::uint64_t size() const;
  /// Whether a `BlockFile`, in any process, has it open for writing.
  [[nodiscard]] bool is_locked() const;
  /// Fills as much of `into` as there is; a read that fails ends early. From any thread.
  [[nodiscard]] format::Bytes read(std::uint64_t offset, format::Buffer into) const;
  /// Keeps the file open, because its writer may rename or remove it.
  void pin() { pinned_ = file(); }

 private:
  [[nodiscard]] std::shared_ptr<OpenFile> file() const;

  std::string path_;
  std::string name_;
  FileIdentity identity_;
  std::vector<std::uint8_t> bytes_;
  std::shared_ptr<OpenFile> pinned_;
  mutable std::weak_ptr<OpenFile> file_;  ///< Guarded by the mutex of the open files.
};

}  // namespace telltale::trace
