#include <algorithm>
#include <set>
#include <sstream>

#include "driver.hpp"

namespace telltale::test {
namespace {

class Spans : public Recorder {
 protected:
  /// Checks the spans that ended. Gives how many of the others the trace lacks.
  std::size_t unlisted_after_shuffle(int seed, int most_open) {
    std::filesystem::remove(folder / "t.tell");
    Child host(command({"shuffled_spans", std::to_string(seed), std::to_string(most_open)}),
               options());
    std::istringstream printed(host.wait().out);
    std::set<std::size_t> open(std::istream_iterator<std::size_t>(printed), {});
    const trace::Reader reader = read();
    std::vector<int> times_seen(20'000);
    for (const Seen& span : events_of(reader, "test.work")) {
      const std::size_t id = std::stoul(span["id"]);
      ++times_seen.at(id);
      EXPECT_EQ(span.open, open.contains(id)) << id;
      // A listing has room for 84 bytes of this type's string, and is cut at a multiple of 8.
      EXPECT_EQ(span["what"], std::string(id % 7 != 0 ? id % 50 : span.open ? 80 : 300, 'x'));
    }
    std::size_t unlisted = 0;
    for (std::size_t id = 0; id < times_seen.size(); ++id) {
      unlisted += times_seen[id] == 0 ? 1U : 0U;
      EXPECT_TRUE(times_seen[id] == 1 || (times_seen[id] == 0 && open.contains(id))) << id;
    }
    EXPECT_EQ(reader.totals().lost, unlisted);
    return unlisted;
  }
};

TEST_F(Spans, InAnyOrderEachShowsOnceAsEndedOrOpen) {
  for (int seed = 1; seed <= 3; ++seed) EXPECT_EQ(unlisted_after_shuffle(seed, 16), 0U);
}

TEST_F(Spans, ThoseThatTheListCannotHoldAreCounted) {
  std::size_t unlisted = 0;
  for (int seed = 1; seed <= 3; ++seed) unlisted += unlisted_after_shuffle(seed, 1000);
  EXPECT_GT(unlisted, 0U);
}

TEST_F(Spans, AThresholdKeepsTheLongOnesAndATriggerSeesThem) {
  for (const char* threshold : {"20", "0"}) {
    for (const std::string& name : traces()) std::filesystem::remove(folder / name);
    play({"spans_around_bounds", threshold}, {{"TELLTALE_MODE", "ring"}, no_stalls});
    const std::vector<Seen> spans = events_of(read(), "test.work");
    const auto is_long = [](const Seen& span) { return span["what"] == "long"; };
    EXPECT_EQ(std::ranges::count_if(spans, is_long), 2);
    if (*threshold == '0') {
      EXPECT_EQ(spans.size(), 6002U);
    } else {
      EXPECT_GE(std::ranges::min(spans, {}, &Seen::duration).duration, 19'900'000);
    }
    EXPECT_EQ(traces().size(), 2U) << "the trace and one snapshot";
  }
}

}  // namespace
}  // namespace telltale::test
