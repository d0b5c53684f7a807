// Sharing numbered tasks among threads. For a result that does not depend on how many there are,
// cut the work into tasks without regard to that, and join their results in order or by sums.
#pragma once

#include <atomic>
#include <condition_variable>
#include <functional>
#include <mutex>
#include <optional>
#include <thread>

namespace telltale {
inline namespace base {

/// What the threads of one `Cores::share_out` have in common.
class Tasks {
 public:
  /// Each number once, in order. Nothing when they have run out, or any thread has thrown.
  std::optional<std::size_t> take();
  /// Runs `step` once every lower task has run its own, so either all call this or none does.
  void in_turn(std::size_t number, const std::function<void()>& step);
  /// Whether this is the thread that shared them out.
  [[nodiscard]] bool is_first_thread() const { return std::this_thread::get_id() == first_thread_; }

 private:
  friend class Cores;
  explicit Tasks(std::size_t count) : count_(count) {}
  void give_up();

  std::size_t count_;
  std::thread::id first_thread_ = std::this_thread::get_id();
  std::atomic<std::size_t> next_ = 0;
  std::mutex mutex_;
  std::condition_variable turned_;
  std::size_t turn_ = 0;
  bool has_failed_ = false;
};

class Cores {
 public:
  /// All that this process may run on.
  Cores();
  explicit Cores(std::size_t count) : count_(count) {}

  [[nodiscard]] std::size_t count() const { return count_; }
  [[nodiscard]] Cores at_most(std::size_t count) const;

  /// Runs `work` on this thread and others, to take `count` tasks. Throws what any of them threw,
  /// once all have ended.
  void share_out(std::size_t count, const std::function<void(Tasks&)>& work) const;
  /// The same, for tasks that keep nothing from one to the next.
  void for_each(std::size_t count, const std::function<void(std::size_t)>& task) const;

 private:
  std::size_t count_;
};

}  // namespace base
}  // namespace telltale
