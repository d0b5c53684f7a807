// The watcher of `record`: it drains the rings of every process under it, on a thread of its own,
// and gives the observer's evidence to their snapshots and rotated files.
#pragma once

#include <atomic>
#include <optional>
#include <string>
#include <thread>

#include "control/observe/observer.hpp"
#include "guest/watcher/watcher.hpp"

namespace telltale::control {

class Watching final : private ring::FileListener {
 public:
  /// Sets the variables by which hosts find `folder` and the watcher. The next child inherits the
  /// line. Throws.
  Watching(const std::string& folder, bool observes);
  Watching(const Watching&) = delete;
  Watching& operator=(const Watching&) = delete;
  ~Watching();

  /// The same for every process of this run.
  [[nodiscard]] std::string run() const;

  /// Call once the program has been started. `observer` may be null, and must last until `stop`.
  void start(Observer* observer);
  /// Returns once all that hosts have asked is done, and dead hosts' rings are folded.
  void stop();
  /// After `stop`: if processes are left that record, or may, forks one that watches them until the
  /// last has gone.
  void leave_successor();

 private:
  void on_snapshot(const char* draft, const ring::Ring& ring) override;
  void on_rotated(const char* finished, const ring::Ring& ring) override;

  watcher::Estate estate_;
  watcher::Sockets sockets_;
  std::optional<watcher::Watcher> watcher_;
  Observer* observer_ = nullptr;
  std::atomic<bool> stopping_ = false;
  std::thread thread_;
};

}  // namespace telltale::control
