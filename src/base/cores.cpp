#include "base/cores.hpp"

#include <sched.h>

#include <algorithm>
#include <array>
#include <future>
#include <vector>

namespace telltale {
inline namespace base {

std::optional<std::size_t> Tasks::take() {
  const std::size_t number = next_++;
  return number < count_ ? std::optional(number) : std::nullopt;
}

void Tasks::in_turn(std::size_t number, const std::function<void()>& step) {
  std::unique_lock lock(mutex_);
  turned_.wait(lock, [&] { return turn_ == number || has_failed_; });
  if (has_failed_) return;
  lock.unlock();
  step();
  lock.lock();
  ++turn_;
  turned_.notify_all();
}

void Tasks::give_up() {
  next_ = count_;
  const std::lock_guard lock(mutex_);
  has_failed_ = true;
  turned_.notify_all();
}

// Not hardware_concurrency, which also counts those that an affinity mask forbids.
Cores::Cores() {
  std::array<cpu_set_t, 8> allowed{};  // Linux has at most 8,192 processors.
  sched_getaffinity(0, sizeof allowed, allowed.data());
  count_ = static_cast<std::size_t>(CPU_COUNT_S(sizeof allowed, allowed.data()));
}

Cores Cores::at_most(std::size_t count) const { return Cores(std::min(count_, count)); }

void Cores::share_out(std::size_t count, const std::function<void(Tasks&)>& work) const {
  if (count == 0) return;
  Tasks tasks(count);
  const auto take_part = [&] {
    try {
      work(tasks);
    } catch (...) {
      tasks.give_up();
      throw;
    }
  };
  // With the default policy, a thread that cannot be made leaves its share to the rest.
  std::vector<std::future<void>> others;
  for (std::size_t i = 1; i < std::min(count, count_); ++i) others.push_back(std::async(take_part));
  take_part();
  for (std::future<void>& other : others) other.get();
}

void Cores::for_each(std::size_t count, const std::function<void(std::size_t)>& task) const {
  share_out(count, [&](Tasks& tasks) {
    while (const auto number = tasks.take()) task(*number);
  });
}

}  // namespace base
}  // namespace telltale
