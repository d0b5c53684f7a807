#pragma once

#include "guest/os/system.hpp"

namespace telltale::ring {

/// A descriptor in a host that may close every one and reuse the numbers. It is kept far above
/// those that the host is given, and is never used, replaced or closed unless it still names our
/// file. Any thread may call these.
class KeptDescriptor {
 public:
  /// Keeps a duplicate of `descriptor`. It takes the old one's number, so a thread that is about to
  /// use that never finds it closed. Does nothing if another thread is doing this.
  void keep(int descriptor);
  /// Takes over a number that was inherited.
  void adopt(int number, FileIdentity identity);
  void close();

  /// Negative if there is none, or if the host has taken the number.
  [[nodiscard]] int get() const;
  /// For a caller that checks the file itself.
  [[nodiscard]] int unchecked() const { return number_plus_one_.load() - 1; }
  [[nodiscard]] FileIdentity identity() const { return {device_.get(), inode_.get()}; }

 private:
  Shared<int> number_plus_one_{};
  Shared<std::uint64_t> device_{};
  Shared<std::uint64_t> inode_{};
  Shared<bool> changing_{};
};

/// Where the numbers that a host is unlikely to be given begin.
int first_high_number();

}  // namespace telltale::ring
