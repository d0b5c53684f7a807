#pragma once

#include <algorithm>
#include <atomic>
#include <future>
#include <optional>
#include <thread>
#include <vector>

namespace telltale::view {

/// Runs `work(take)` on several threads. `take()` hands out the numbers below `count`, each once,
/// and then nothing. Throws what any of them threw, once all have ended.
template <class Work>
void share_out(std::size_t count, Work work) {
  constexpr std::size_t most_threads = 8;
  std::atomic<std::size_t> next = 0;
  const auto take = [&]() -> std::optional<std::size_t> {
    const std::size_t number = next++;
    return number < count ? std::optional(number) : std::nullopt;
  };
  const std::size_t threads = std::min(
      {count, most_threads, std::max<std::size_t>(std::thread::hardware_concurrency(), 1)});
  std::vector<std::future<void>> others;
  for (std::size_t i = 1; i < threads; ++i) {
    others.push_back(std::async(std::launch::async, [&] { work(take); }));
  }
  if (count != 0) work(take);
  for (std::future<void>& other : others) other.get();
}

}  // namespace telltale::view
