// The memory under a recording's ring: a file in shared memory if possible, else a file beside the
// trace, else private memory, which a crash takes with it.
#pragma once

#include "guest/os/kept_descriptor.hpp"
#include "guest/recorder/config.hpp"
#include "guest/recorder/drain/link.hpp"
#include "guest/ring/folder.hpp"

namespace telltale::recorder {

/// Use under a Shield.
class RingStorage final : public ring::Backing {
 public:
  /// Address space that an earlier ring has left, and that is large enough; or none.
  void use_region(format::Buffer region) { region_ = region; }
  /// False only if there is not even private memory.
  bool create(const Config& config, Link& link, const ring::Path& trace, std::uint64_t recording);
  bool reserve(format::Buffer part) override;
  /// Shows the ring's gates at `gates`, where event types look for them.
  void share_gates(format::Buffer gates) const;

  /// Leaves zeroed private memory in the ring's place, since other threads may still point into it.
  void detach();
  /// From now on the ring's host counts as dead. A forked child has no lock to give up.
  void unlock();
  void remove_file() const;

  [[nodiscard]] format::Buffer region() const { return region_; }
  [[nodiscard]] format::Buffer memory() const { return region_.first(size_); }
  /// Empty, and `error` says why, if the ring is private.
  [[nodiscard]] const ring::Path& path() const { return path_; }
  [[nodiscard]] int error() const { return error_; }
  /// Negative if the ring is private, or the host has closed it and it cannot be opened again.
  int descriptor();

 private:
  int create_file(const Config& config, Link& link, const ring::Path& trace,
                  std::uint64_t recording);
  int take(const ring::NewFile& made, const ring::Geometry& geometry);

  format::Buffer region_;
  std::size_t size_ = 0;
  ring::KeptDescriptor file_;
  format::Buffer lock_holder_;
  ring::Path path_;
  int error_ = 0;
};

}  // namespace telltale::recorder
