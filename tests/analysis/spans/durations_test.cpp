#include "analysis/spans/durations.hpp"

#include <gtest/gtest.h>

#include <random>

namespace telltale::test {
namespace {

TEST(Durations, RankAsASortedListDoesAndKeepRepeatsOnce) {
  std::mt19937 random(1);
  for (const std::size_t count : {1, 1024, 1025, 30'000}) {
    std::vector<trace::Time> all(count);
    analysis::spans::Durations first;
    analysis::spans::Durations second;
    for (trace::Time& duration : all) {
      duration = static_cast<trace::Time>(random() % 500);
      (random() % 3 == 0 ? first : second).add(duration);
    }
    first.add(second);
    std::ranges::sort(all);
    const analysis::spans::Ranking ranking(first);
    for (std::size_t i = 0; i < count; i += count / 100 + 1) EXPECT_EQ(ranking.at(i + 1), all[i]);
    EXPECT_EQ(ranking.percentile(50), all[(count - 1) / 2]);
    EXPECT_EQ(ranking.percentile(100), all.back());
    EXPECT_LT(first.values().size(), 2000U);
  }
}

}  // namespace
}  // namespace telltale::test
