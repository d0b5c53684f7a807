// Matching messages, and setting clocks by them.
#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <random>
#include <vector>

#include "analysis/par/job.hpp"
#include "analysis/par/profile.hpp"
#include "model/clocks/alignment.hpp"
#include "model/clocks/steps.hpp"
#include "support/text_trace.hpp"

namespace telltale::test {
namespace {

namespace par = analysis::par;

std::vector<model::Message> messages_of(const trace::Reader& reader) {
  std::vector<model::Message> all;
  model::for_each_message(reader, [&](const model::Message& message) { all.push_back(message); });
  std::ranges::stable_sort(all, {}, &model::Message::bytes);
  return all;
}

TEST(Messages, AreCountedOffByTagAndInTheOrderOfPosting) {
  Job job(2);
  job.send(1, 0, 10, 11, 1, 5);
  job.send(1, 0, 20, 21, 2, 6);
  job.send(1, 0, 30, 31, 3, 5);
  job.send(1, 0, 40, 41, 4, 5);
  job.receive(1, 0, 50, 51, 3, 5, 3);
  job.receive(1, 0, 60, 61, 1, 5, 2);
  job.receive(1, 0, 70, 71, 2, 6, 1);
  job.receive(1, 0, 80, 81, 5, 7, 4);
  const std::vector<model::Message> all = messages_of(job.read());
  ASSERT_EQ(all.size(), 5U);
  EXPECT_EQ((std::array{all[0].received, all[1].received, all[2].received}),
            (std::array<Time, 3>{61, 71, 51}));
  EXPECT_TRUE(all[3].has_send() && !all[3].has_receive());
  EXPECT_TRUE(!all[4].has_send() && all[4].has_receive());
}

TEST(Messages, AfterALossAreLeftUnmatched) {
  Job job(2);
  job.call(0, 0, 1, "start");
  job.send(0, 1, 10, 11, 1);
  job.lose(0);
  job.send(0, 1, 30, 31, 3);
  for (int i = 1; i <= 3; ++i) job.receive(0, 1, Time{10} * i, 10 * i + 5, i);
  const par::Profile profile = par::profile(job.read());
  EXPECT_EQ(profile.messages.matched, 1U);
  EXPECT_EQ(profile.messages.unmatched_sends, 1U);
  EXPECT_EQ(profile.messages.unmatched_receives, 2U);
  EXPECT_EQ(profile.interrupted, 1U);
}

TEST(Messages, AfterAReceiversLossAreMatchedOnlyOnChannelsThatLackNone) {
  for (const int receiver : {0, 1}) {
    const int sender = 1 - receiver;
    Job job(2);
    job.call(receiver, 0, 1, "start");
    job.lose(receiver);
    for (int i = 1; i <= 3; ++i) {
      job.send(sender, receiver, Time{10} * i, 10 * i + 1, i, 5);
      job.send(sender, receiver, 10 * i + 2, 10 * i + 3, 10 + i, 6);
      job.receive(sender, receiver, 10 * i + 4, 10 * i + 5, i, 5);
      if (i != 1) job.receive(sender, receiver, 10 * i + 6, 10 * i + 7, 10 + i, 6);
    }
    const par::Profile profile = par::profile(job.read());
    EXPECT_EQ(profile.messages.matched, 3U);
    EXPECT_EQ(profile.messages.unmatched_sends, 3U);
    EXPECT_EQ(profile.messages.unmatched_receives, 2U);
    EXPECT_EQ(profile.interrupted, 1U);
  }
}

TEST(Messages, StayWithinTheirJobAndIgnoreSilentHoldersOfARank) {
  const auto profile_with = [](const char* second_job) {
    Job job(5);
    for (int process = 0; process < 5; ++process) {
      job.set(process, "rank", std::to_string(process % 2));
      job.set(process, "job", process / 2 == 1 ? second_job : "first");
    }
    for (const int first : {0, 2}) {
      job.instant(first, telltale_par_send_type, 10, {1, 0, 0, first});
      job.instant(first + 1, telltale_par_receive_type, 20, {0, 0, 0, first, 0});
    }
    job.work(4, 0, 5);
    return par::profile(trace::Reader(job.close(), {.one_run = true}));
  };
  EXPECT_EQ(profile_with("second").messages.matched, 2U);
  EXPECT_EQ(profile_with("second").messages.uncertain, 0U);
  EXPECT_EQ(profile_with("first").messages.matched, 0U);
  EXPECT_EQ(profile_with("first").contested_ranks, (std::vector<model::Rank>{0, 1}));
}

/// The greatest error of any time, apart from a shift that all share. Fails if any receive is
/// early.
Time error_after_aligning(trace::Reader& reader, const std::vector<TrueMessage>& truth,
                          Cores cores = {}) {
  model::align(reader, {}, cores);
  const std::vector<model::Message> all = messages_of(reader);
  EXPECT_EQ(all.size(), truth.size());
  Time error = 0;
  const Time shift = reader.processes()[0].correction.offset;
  for (const model::Message& message : all) {
    EXPECT_TRUE(message.matched() && message.sent <= message.received) << message.bytes;
    error = std::max({error, std::abs(message.sent - shift - truth[message.bytes].sent),
                      std::abs(message.received - shift - truth[message.bytes].received)});
  }
  return error;
}

TEST(Alignment, LeavesSoundClocksAlone) {
  Job job(4);
  const auto truth = play_ring(job, {1, 3}, 20);
  trace::Reader reader = job.read();
  EXPECT_EQ(error_after_aligning(reader, truth), 0);
}

TEST(Alignment, RecoversOffsetsOfSecondsAndDriftOf100Ppm) {
  Job job(8, skewed);
  const auto truth = play_ring(job, {1, 7}, 250);
  trace::Reader reader = job.read();
  EXPECT_GT(par::profile(reader).messages.early, 1000U);
  EXPECT_LT(error_after_aligning(reader, truth), 1000);
  for (const trace::Process& process : reader.processes()) {
    const double drift = process.rank == 0 ? 0 : (process.rank.value_or(0) % 2 == 0 ? -100 : 100);
    EXPECT_NEAR(process.correction.drift * 1e6, drift, 0.5);
    EXPECT_TRUE(process.correction.steps.empty());
  }
  EXPECT_LT(reader.totals().end - reader.totals().start, 5'001'000'000);
}

TEST(Alignment, NeedsNoMessageToGoBothWays) {
  Job job(5, skewed);
  const auto truth = play_ring(job, {1}, 250);
  trace::Reader reader = job.read();
  EXPECT_LT(error_after_aligning(reader, truth), 6000);
}

TEST(Alignment, StepsClocksThatNoLineFitsAlikeOnAnyNumberOfCores) {
  Job job(4, [](int rank, Time time) {
    return skewed(rank, time) +
           std::llround(rank * 20'000 * std::sin(static_cast<double>(time) * 2e-9 * rank));
  });
  const auto truth = play_ring(job, {1, 3}, 250);
  std::vector<std::vector<Time>> received;
  for (const std::size_t cores : {1, 2, 7}) {
    trace::Reader reader = job.read();
    EXPECT_LT(error_after_aligning(reader, truth, Cores(cores)), 1'000'000);
    EXPECT_FALSE(reader.processes()[3].correction.steps.empty());
    received.emplace_back();
    for (const auto& message : messages_of(reader)) received.back().push_back(message.received);
    EXPECT_EQ(received.back(), received.front());
  }
}

// Messages go one after another, so taking every one in its turn gives the right steps.
TEST(Alignment, StepsAsAReplayOfEveryMessageWould) {
  constexpr unsigned ranks = 6;
  Job job(ranks);
  for (unsigned rank = 0; rank < ranks; ++rank) job.work(static_cast<int>(rank), 0, 5);
  const model::Clocks clocks(job.read());
  ASSERT_EQ(clocks.size(), ranks);
  for (unsigned seed = 0; seed < 100; ++seed) {
    std::mt19937 random(seed);
    model::Traffic traffic;
    traffic.streams.resize(ranks);
    std::vector<trace::Correction> expected(ranks);
    std::array<Time, ranks> now{};
    for (int message = 0; message < 300; ++message) {
      const unsigned from = random() % ranks;
      const unsigned to = (from + 1 + random() % (ranks - 1)) % ranks;
      const Time sent = now[from] += 1 + static_cast<Time>(random() % 100);
      const Time delay = random() % 20 == 0 ? -20 : static_cast<Time>(random() % 100);
      const Time time = now[to] = std::max(now[to] + 1, sent + delay);
      traffic.streams[to].arrivals.push_back(
          {.time = time, .sent = sent, .sender = from, .trusted = 1});
      if (expected[to](time) < expected[from](sent)) {
        expected[to].steps.push_back({time, expected[from](sent) - time});
      }
    }
    std::vector<trace::Correction> found(ranks);
    model::add_steps(clocks, traffic, found, Cores(1 + seed % 3));
    for (unsigned rank = 0; rank < ranks; ++rank) {
      for (const model::Arrival& arrival : traffic.streams[rank].arrivals) {
        ASSERT_EQ(found[rank](arrival.time), expected[rank](arrival.time)) << "seed " << seed;
      }
    }
  }
}

TEST(Alignment, UsesBarriersWhereThereAreNoMessages) {
  Job job(3, skewed);
  for (int round = 0; round < 50; ++round) {
    const Time now = Time{100'000'000} * round;
    for (int rank = 0; rank < 3; ++rank) {
      job.collective(rank, now + Time{1000} * ((rank + round) % 3), now + 4000,
                     TELLTALE_PAR_BARRIER, round);
    }
  }
  trace::Reader reader = job.read();
  const par::Profile profile = par::align_and_profile(reader);
  for (const par::RankTotals& rank : profile.ranks) EXPECT_NEAR(rank.end, 4'900'004'000, 2000);
}

TEST(Alignment, EndsOnMessagesThatContradictEachOther) {
  Job job(2);
  for (int rank = 0; rank < 2; ++rank) {
    job.receive(1 - rank, rank, 0, 100);
    job.send(rank, 1 - rank, 5'000'000, 5'000'100);
  }
  trace::Reader reader = job.read();
  EXPECT_EQ(par::align_and_profile(reader).messages.early, 1U);
}

TEST(Alignment, DistrustsATaskThatQuotesMessageZeroOfAnotherTag) {
  Job job(2);
  job.instant(0, telltale_par_spawn_type, 9000, {-1, 4, 0, 8, 1});
  job.span(1, telltale_par_task_type, 100, 200, {"constructor", 5, 0, 0, 8});
  trace::Reader reader = job.read();
  EXPECT_EQ(par::align_and_profile(reader).messages.uncertain, 1U);
  EXPECT_TRUE(reader.processes()[1].correction.none());
}

TEST(Alignment, MovesWindowsAndLabelsWithTheEvents) {
  Job job(2, skewed);
  play_ring(job, {1}, 100);
  job.label(1, 1'000'000'000, 64, "late");
  trace::Reader reader = job.read();
  model::align(reader);
  EXPECT_EQ(reader.label(1, 64, 999'000'000), std::nullopt);
  EXPECT_EQ(reader.label(1, 64, 1'001'000'000), "late");
  const TempFolder folder;
  trace::copy(reader, folder / "cut.tell", {.from = 490'000'000, .to = 590'000'000});
  const trace::Reader cut(folder / "cut.tell");
  for (const trace::Stream& stream : cut.streams()) EXPECT_EQ(stream.events, 5U * 4);
  EXPECT_EQ(par::profile(cut).messages.matched, 0U);
}

TEST(Alignment, NeverMovesApartProcessesThatShareAClock) {
  // Rank 1 seems to get rank 0's message early, as it would after a send that was not recorded.
  TextTrace trace(R"(
    process pid=1 rank=0 boot=11
    100ms par.send receiver=1 size=8
    process pid=2 rank=1 boot=11
    1ms   par.receive sender=0 size=8
  )");
  trace::Reader reader = trace.read();
  model::align(reader);
  for (const trace::Process& process : reader.processes()) EXPECT_TRUE(process.correction.none());
}

TEST(Alignment, MovesAllOfAMachinesProcessesTogether) {
  TextTrace trace(R"(
    process pid=1 rank=0 boot=11 host=a
    100ms par.send receiver=1 size=8
    process pid=2 rank=1 boot=22 host=b
    1ms   par.receive sender=0 size=8
    process pid=3 rank=2 boot=22 host=b
    1ms   par.call 1ms
  )");
  trace::Reader reader = trace.read();
  model::align(reader);
  for (const trace::Process& process : reader.processes()) {
    EXPECT_EQ(process.correction.offset, process.host == "b" ? 99'000'000 : 0);
  }
}

}  // namespace
}  // namespace telltale::test
