// Keeps the viewer's reading of its inputs summarised and up to date.
#pragma once

#include <chrono>
#include <memory>
#include <thread>

#include "viewer/server/reading.hpp"

namespace telltale::cli {

class Session {
 public:
  struct Status {
    std::shared_ptr<Reading> reading;
    bool live = false;    ///< A process is running, or a file has just grown.
    std::string trouble;  ///< Why the reading is unfinished or out of date, if it is.
  };

  /// Throws if the inputs cannot be read. From here on only this object may use them.
  explicit Session(Inputs& inputs);

  [[nodiscard]] Status status() const;

 private:
  using Clock = std::chrono::steady_clock;

  void keep_up(const std::stop_token& stop);
  void read_again(const std::stop_token& stop);
  void attempt(const std::function<void()>& job);

  Inputs& inputs_;
  Summaries summaries_;
  std::optional<std::string> files_seen_;
  mutable std::mutex mutex_;  ///< Guards the next three. Only `worker_` changes them.
  std::shared_ptr<Reading> reading_;
  Clock::time_point live_until_;
  std::string trouble_;
  std::jthread worker_;
};

}  // namespace telltale::cli
