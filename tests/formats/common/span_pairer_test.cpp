#include "formats/common/span_pairer.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>

namespace telltale::test {
namespace {

TEST(SpanPairer, AgreesWithASearchOfAllOpenSpans) {
  std::mt19937 random(5);
  for (const unsigned keys : {1, 2, 5, 50}) {
    import::SpanPairer<unsigned> pairer;
    std::vector<std::pair<unsigned, trace::Time>> open;
    for (trace::Time now = 0; now < 5000; ++now) {
      const unsigned key = random() % keys;
      if (random() % 100 < (now / 500 % 2 == 0 ? 60U : 20U)) {
        pairer.begin(key, now);
        open.emplace_back(key, now);
        continue;
      }
      const auto latest = std::find_if(open.rbegin(), open.rend(),
                                       [&](const auto& span) { return span.first == key; });
      const auto ended = pairer.end(key);
      ASSERT_EQ(ended ? ended->start : -1, latest != open.rend() ? latest->second : -1);
      if (ended) open.erase(std::next(latest).base());
      ASSERT_EQ(pairer.innermost() != nullptr ? pairer.innermost()->start : -1,
                open.empty() ? -1 : open.back().second);
    }
    for (const auto& span : pairer.end_all()) {
      ASSERT_EQ(span.start, open.at(open.size() - 1).second);
      open.pop_back();
    }
    EXPECT_TRUE(open.empty());
  }
}

}  // namespace
}  // namespace telltale::test
