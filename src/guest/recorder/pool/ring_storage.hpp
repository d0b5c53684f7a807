// The memory under a recording's ring: a file in shared memory if possible, else a file beside the
// trace, else private memory, which a crash takes with it.
#pragma once

#include "guest/os/guarded_file.hpp"
#include "guest/recorder/config.hpp"

namespace telltale::recorder {

class RingStorage final : public ring::Backing {
 public:
  /// False only if there is not even private memory.
  bool create(const Config& config, std::string_view trace_folder, std::uint64_t recording);
  /// Under a Shield.
  bool reserve(format::Buffer part) override;
  /// Shows the ring's gates at `gates`, where event types look for them.
  void share_gates(format::Buffer gates);

  /// Leaves zeroed private memory in the ring's place, since other threads may still point into it.
  void detach();
  void remove_file();

  [[nodiscard]] format::Buffer memory() const { return memory_; }
  /// Empty, and `error` says why, if the ring is private.
  [[nodiscard]] const ring::Path& path() const { return file_.path(); }
  [[nodiscard]] int error() const { return error_; }
  ring::GuardedFile& file() { return file_; }

 private:
  int create_in(const char* folder, const Config& config, std::uint64_t recording,
                bool is_ring_folder);

  ring::GuardedFile file_;
  format::Buffer memory_;
  int error_ = 0;
};

}  // namespace telltale::recorder
