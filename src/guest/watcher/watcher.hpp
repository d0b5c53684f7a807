// The watcher: it drains, rotates, takes triggered snapshots and folds dead processes' rings, for
// any number of hosts, from outside them. `record` runs it on a thread; a host with no `record`
// starts it as a helper process. So it needs only libc, and never allocates.
//
// No host depends on it. While it is stopped or dead, writers do its work.
#pragma once

#include "guest/watcher/lines.hpp"
#include "guest/watcher/ward.hpp"

namespace telltale::watcher {

/// For one thread, but for `interrupt`. That thread must block SIGXFSZ and not SIGBUS, and
/// CutGuard::install must have been called.
class Watcher final : private Lines::Receiver {
 public:
  /// Takes the watcher's own sockets. `listener` may be null.
  Watcher(const Estate& estate, Sockets& sockets, ring::FileListener* listener);
  Watcher(const Watcher&) = delete;
  Watcher& operator=(const Watcher&) = delete;
  ~Watcher();

  /// Waits for work, for no more than `longest` nanoseconds unless that is negative, and does it.
  void step(std::int64_t longest = -1);
  /// Makes `step` return.
  void interrupt() const { lines_.interrupt(); }
  /// Does at once all that has been asked, and folds the rings of all hosts that have died.
  void catch_up();

  /// Whether a host is recording, or may yet call on the line.
  [[nodiscard]] bool is_needed() const { return lines_.is_held() || live_wards_ != 0; }
  /// Visits each descriptor that it uses.
  template <class Visit>
  void for_each_descriptor(Visit visit) const {
    lines_.for_each_descriptor(visit);
    for (std::uint64_t index = 0; index < places_used_; ++index) {
      if (const std::optional<Ward>& ward = places_[index].ward) ward->for_each_descriptor(visit);
    }
  }

 private:
  struct Place {
    std::optional<Ward> ward;
    std::uint64_t next_free_plus_one;
    std::uint64_t next_woken_plus_one;
    std::int64_t dead_since;  ///< 0 while its host lives.
    bool is_woken;
  };

  void receive(const Request& request, Descriptors& descriptors) override;
  void attach(const Request& request, Descriptors& files);
  void give_trace(const Request& request, int socket);
  Place* place_for(const Request& request);
  void wake(std::uint64_t index);
  void serve_woken();
  [[nodiscard]] std::int64_t busy_period() const;
  void look_round();
  void vacate(std::uint64_t index);

  Estate estate_;
  Lines lines_;
  ring::Mapping workspace_{ring::Workspace::size()};
  ring::Mapping batch_;
  Means means_;

  ring::GrowingArray<Place, 16, std::size_t{1} << 20> places_{};
  std::uint64_t places_used_ = 0;
  std::uint64_t first_free_plus_one_ = 0;
  std::uint64_t first_woken_plus_one_ = 0;
  std::uint64_t wards_ = 0;
  std::uint64_t live_wards_ = 0;

  std::int64_t next_round_ = 0;
  std::int64_t last_active_ = 0;
  std::int64_t hung_up_at_ = 0;  ///< When the last process let go of the line; 0 until then.
};

}  // namespace telltale::watcher
