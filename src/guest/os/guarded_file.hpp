#pragma once

#include "guest/os/descriptor_table.hpp"
#include "guest/os/system.hpp"

namespace telltale::ring {

/// A file that stays ours in a host that may close every descriptor and reuse the numbers. The
/// number is kept far above those that the host is given, is checked before each use, and is got
/// again if it has become another file's.
///
/// It has one number in the host's descriptor table and one in the drain thread's. Each call is
/// about the table of the thread that makes it.
class GuardedFile {
 public:
  /// `path` is absolute. No other thread may be using this object.
  void adopt(Descriptor file, std::string_view path);
  /// Negative, with errno set, if the file is no longer to be had.
  int descriptor();
  /// Closes the number only if it is still ours. The other table's becomes its leftover.
  void close();
  /// Closes this table's number for a file that a thread of the other table has closed.
  void close_leftover();

  /// Unchecked, and negative if there is none.
  [[nodiscard]] int hosts_number() const;
  /// For a thread that has just taken its own table, and kept `hosts_number` in it.
  void inherit(int number);

  [[nodiscard]] const Path& path() const { return path_; }
  [[nodiscard]] FileIdentity identity() const { return identity_; }

 private:
  struct Numbers {
    Shared<int> current_plus_one;
    Shared<int> leftover_plus_one;
    Shared<std::uint64_t> leftover_device;
    Shared<std::uint64_t> leftover_inode;
  };

  Numbers& here() { return this_threads_table() == DescriptorTable::own ? own_ : hosts_; }
  Numbers& elsewhere() { return &here() == &own_ ? hosts_ : own_; }
  bool publish(int expected, int number);
  /// As `descriptor`, or nothing if another thread got in the way.
  std::optional<int> try_descriptor();
  [[nodiscard]] Descriptor reopen() const;

  Numbers hosts_{};
  Numbers own_{};
  Shared<pid_t> own_tables_thread_{};
  FileIdentity identity_;
  Path path_;
};

}  // namespace telltale::ring
