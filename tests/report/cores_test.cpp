// The reports that use every core, on a job whose ranks each have their own symbols' order, order
// of communicators and long holds.
#include <gtest/gtest.h>

#include <random>

#include "analysis/heap/profile.hpp"
#include "report/gc/gc.hpp"
#include "report/profile/profile_json.hpp"
#include "support/text_trace.hpp"

namespace telltale::test {
namespace {

class ManyRanks : public testing::Test {
 protected:
  static constexpr int ranks = 12;
  static constexpr int rounds = 40;
  static constexpr int communicators = 3;

  ManyRanks() {
    for (int rank = 0; rank < ranks; ++rank) {
      script.add("process pid={} rank={} wall=1000 boot=one", 100 + rank, rank);
      for (int round = 0; round < rounds; ++round) {
        add_messages(rank, round);
        add_pause(rank, round);
      }
    }
  }

  /// A rank sends at once and waits 1 ms for the send to end. Its receiver comes after 0.5 ms.
  void add_messages(int rank, int round) {
    const int start = round * 10'000;
    const int sender = (rank + ranks - 1) % ranks;
    script.add("{}us [main] par.send receiver={} communicator={} size={}", start,
               (rank + 1) % ranks, (rank + round) % communicators, rank * rounds + round);
    script.add("{}us [main] par.request request=1", start);
    script.add("{}us [main] par.call 1us name=isend", start);
    script.add("{}us [main] par.sent request=1", start + 1000);
    script.add("{}us [main] par.call 1000us name=wait", start + 10);
    script.add("{}us [other] par.receive sender={} communicator={} size={}", start + 520, sender,
               (sender + round) % communicators, sender * rounds + round);
    script.add("{}us [other] par.call 30us name=receive", start + 500);
    script.add("{}us [main] par.region {}us name=step{}", start + 1100, random() % 900,
               random() % 5);
    script.add("{}us [main] par.collective {}us name=barrier operation=barrier number={}",
               start + 2100 + rank, 100 - rank, round);
  }

  void add_pause(int rank, int round) {
    const int start = round * 10'000 + 3000;
    script.add("{}us [main] gc.safepoint threads=2", start);
    script.add("{}us [other] gc.arrival", start + 1 + rank);
    script.add("{}us [main] gc.phase 50us name=phase{}", start + 20, (rank + round) % 4);
    script.add("{}us [main] gc.collection 80us cause=cause{}", start + 20, rank % 2);
    script.add("{}us [main] gc.pause {}us scope=world", start, 100 + random() % 4000);
    script.add("{}us [main] heap.alloc address={} size={}", start + 4500, 4096 * (round + 1),
               1 + rank);
    script.add("{}us [main] gc.heap used={}", start + 5000, 1000 * rank + round);
  }

  TextTrace script;
  std::mt19937 random{1};
};

TEST_F(ManyRanks, AProfileIsTheSameOnAnyNumberOfCores) {
  const trace::Reader reader = script.read();
  std::string first;
  for (const std::size_t cores : {1, 2, 7}) {
    const auto profile = analysis::par::profile(reader, {.cores = Cores(cores)});
    EXPECT_EQ(profile.messages.matched, ranks * rounds);
    EXPECT_EQ(profile.messages.uncertain, 0);
    for (const analysis::par::RankTotals& rank : profile.ranks) {
      EXPECT_EQ(rank.waited[analysis::par::Delay::late_receiver], rounds * 490'000);
      EXPECT_EQ(rank.waited[analysis::par::Delay::collective],
                rounds * (ranks - 1 - rank.rank) * 1000);
    }
    std::string text;
    base::Json json(text);
    json.object([&] { report::add_profile(json, reader, profile); });
    if (first.empty()) first = text;
    EXPECT_EQ(text, first) << cores << " cores";
  }
}

TEST_F(ManyRanks, AReportOnPausesIsTheSameOnAnyNumberOfCores) {
  const trace::Reader reader = script.read();
  std::string first;
  for (const std::size_t cores : {1, 2, 7}) {
    const auto found = analysis::gc::analyse(reader, {.cores = Cores(cores)});
    EXPECT_EQ(found.collections, ranks * rounds);
    EXPECT_EQ(found.causes.at("cause1").total, ranks / 2 * rounds * 80'000);
    EXPECT_EQ(found.phases.at("phase2").count, ranks * rounds / 4);
    for (const analysis::gc::ProcessReport& process : found.processes) {
      EXPECT_EQ(process.safepoints.total, rounds * (1 + process.id) * 1000);
      EXPECT_EQ(process.peak.used, 1000 * process.id + rounds - 1);
    }
    std::string text;
    base::Json json(text);
    json.object([&] { report::add_gc(json, reader, found, true); });
    if (first.empty()) first = text;
    EXPECT_EQ(text, first) << cores << " cores";
  }
}

TEST_F(ManyRanks, EachHeapIsReplayedApartOnAnyNumberOfCores) {
  const trace::Reader reader = script.read();
  for (const std::size_t cores : {1, 7}) {
    const auto heaps = analysis::heap::profile(reader, {.cores = Cores(cores)});
    ASSERT_EQ(heaps.size(), ranks);
    for (std::size_t i = 0; i < heaps.size(); ++i) {
      const std::size_t rank = ranks - 1 - i;  // The highest peak is first.
      EXPECT_EQ(heaps[i].process, rank);
      EXPECT_EQ(heaps[i].total.at_peak.bytes, rounds * (1 + rank));
    }
  }
}

}  // namespace
}  // namespace telltale::test
