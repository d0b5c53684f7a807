// Keeps the viewer's opening of its inputs up to date, and the runs that are looked at summarised.
#pragma once

#include <chrono>
#include <memory>
#include <set>
#include <thread>

#include "viewer/server/reading.hpp"

namespace telltale::view {

class Session {
 public:
  struct Status {
    std::shared_ptr<Opening> opening;
    bool live = false;    ///< A process is running, or a file has just grown.
    std::string trouble;  ///< Why the opening is unfinished or out of date, if it is.
  };

  /// Throws if the inputs cannot be read. From here on only this object may resolve them.
  explicit Session(Subject subject);

  [[nodiscard]] Status status() const;

 private:
  using Clock = std::chrono::steady_clock;

  void keep_up(const std::stop_token& stop);
  void summarise_new_runs(const std::stop_token& stop);
  void read_again(const std::stop_token& stop);
  void attempt(const std::function<void()>& job);

  Subject subject_;
  Summaries summaries_;
  std::optional<std::string> files_seen_;
  std::set<trace::RunId> summarised_;  ///< Of `opening_`. Only `worker_` uses it.
  mutable std::mutex mutex_;           ///< Guards the next three. Only `worker_` changes them.
  std::shared_ptr<Opening> opening_;
  Clock::time_point live_until_;
  std::string trouble_;
  std::jthread worker_;
};

}  // namespace telltale::view
