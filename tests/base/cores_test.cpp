#include "base/cores.hpp"

#include <gtest/gtest.h>
#include <sched.h>

#include <latch>
#include <numeric>
#include <stdexcept>
#include <vector>

namespace telltale::test {
namespace {

TEST(Cores, RunAsManyThreadsAsTheyHaveAndEachTaskOnce) {
  std::latch all_have_begun(5);
  std::vector<std::atomic<int>> runs(1000);
  std::atomic<int> first_threads = 0;
  Cores(5).share_out(runs.size(), [&](Tasks& tasks) {
    first_threads += tasks.is_first_thread() ? 1 : 0;
    all_have_begun.arrive_and_wait();
    while (const auto number = tasks.take()) ++runs[*number];
  });
  EXPECT_EQ(first_threads, 1);
  EXPECT_EQ(std::count(runs.begin(), runs.end(), 1), runs.size());
}

TEST(Cores, AreByDefaultThoseThatTheAffinityMaskAllows) {
  const auto threads_used = [] {
    std::atomic<int> threads = 0;
    Cores().share_out(10'000, [&](Tasks&) { ++threads; });
    return threads.load();
  };
  std::thread([&] {
    cpu_set_t allowed;
    ASSERT_EQ(sched_getaffinity(0, sizeof allowed, &allowed), 0);
    EXPECT_EQ(threads_used(), CPU_COUNT(&allowed));
    CPU_ZERO(&allowed);
    CPU_SET(sched_getcpu(), &allowed);
    ASSERT_EQ(sched_setaffinity(0, sizeof allowed, &allowed), 0);
    EXPECT_EQ(threads_used(), 1);
  }).join();
}

TEST(Cores, StepsInTurnComeInOrder) {
  std::vector<std::size_t> order;
  Cores(7).share_out(500, [&](Tasks& tasks) {
    while (const auto number = tasks.take()) {
      if (*number % 3 == 0) std::this_thread::yield();
      tasks.in_turn(*number, [&] { order.push_back(*number); });
    }
  });
  std::vector<std::size_t> expected(500);
  std::iota(expected.begin(), expected.end(), 0);
  EXPECT_EQ(order, expected);
}

TEST(Cores, AFailureReleasesThoseThatAwaitTheirTurnAndIsThrown) {
  for (std::size_t failing = 0; failing < 20; ++failing) {
    std::size_t steps = 0;
    const auto work = [&](Tasks& tasks) {
      while (const auto number = tasks.take()) {
        if (*number == failing) throw std::range_error("failed");
        tasks.in_turn(*number, [&] { ++steps; });
      }
    };
    EXPECT_THROW(Cores(4).share_out(100, work), std::range_error);
    EXPECT_LE(steps, failing);
  }
}

}  // namespace
}  // namespace telltale::test
