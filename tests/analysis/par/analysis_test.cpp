#include <gtest/gtest.h>

#include <cmath>
#include <map>

#include "analysis/par/job.hpp"
#include "analysis/par/profile.hpp"
#include "model/clocks/alignment.hpp"

namespace telltale::test {
namespace {

namespace par = analysis::par;
using model::Activity;
using par::Delay;

std::vector<model::Message> messages_of(const trace::Reader& reader) {
  std::vector<model::Message> all;
  model::for_each_message(reader, [&](const model::Message& message) { all.push_back(message); });
  std::ranges::stable_sort(all, {}, &model::Message::bytes);
  return all;
}

const par::SpanTotals& totals_of(const par::Profile& profile, const std::string& name) {
  return profile.spans.at(
      std::ranges::find(profile.spans, name, [](const auto& span) { return span.name.name; }) -
      profile.spans.begin());
}

using Legs = std::vector<std::array<Time, 3>>;
Legs legs_of(const par::Profile& profile) {
  Legs legs;
  for (const par::Segment& segment : profile.path.segments)
    legs.push_back({segment.stream, segment.from, segment.to});
  return legs;
}

struct Drawn {
  Time start;
  Time end;
  int sort;  ///< Region, task, idle or call.
  std::string name;
};

/// Spans that nest, overlap, touch and are empty, in order of their ends but for a few.
std::vector<Drawn> draw_spans(std::mt19937& random, int count, Time length) {
  std::vector<Drawn> spans;
  for (int i = 0; i < count; ++i) {
    const Time start = static_cast<Time>(random() % length);
    const int sort = static_cast<int>(random() % 4);
    const Time lasts = static_cast<Time>(random() % (i % 500 == 0 ? length / 4 : 12));
    spans.push_back({start, std::min(start + lasts, length), sort,
                     sort == 2 ? "par.idle" : std::to_string(sort * 10 + random() % 3)});
  }
  std::ranges::stable_sort(spans, {}, &Drawn::end);
  for (int i = 0; i < 3; ++i) std::swap(spans[random() % count], spans[random() % count]);
  return spans;
}

void write_spans(Job& job, const std::vector<Drawn>& spans) {
  for (const auto& [start, end, sort, name] : spans) {
    if (sort == 0) job.work(0, start, end, name.c_str());
    if (sort == 1) job.span(0, telltale_par_task_type, start, end, {name, 0, -1, 0, 0});
    if (sort == 2) job.span(0, telltale_par_idle_type, start, end);
    if (sort == 3) job.call(0, start, end, name.c_str());
  }
}

TEST(Profile, AgreesWithCountingEachNanosecond) {
  for (const int count : {5, 40, 40, 300, 9000}) {
    static std::mt19937 random(11);
    const Time length = Time{count} * 5;
    const std::vector<Drawn> spans = draw_spans(random, count, length);
    Job job(1);
    write_spans(job, spans);
    const par::Profile profile = par::profile(job.read(), {.bins = 7});

    std::vector<const Drawn*> innermost(length);
    std::vector<int> covered(length);
    std::map<std::string, Time> inclusive;
    for (const Drawn& span : spans) {
      inclusive[span.name] += span.end - span.start;
      for (Time time = span.start; time < span.end; ++time) {
        const Drawn*& held = innermost[time];
        if (held == nullptr || std::pair(span.start, held->end) > std::pair(held->start, span.end))
          held = &span;
        covered[time] = std::max(covered[time], span.sort);
      }
    }
    std::map<std::string, Time> exclusive;
    std::vector<std::array<Time, 4>> bins(profile.timeline.size());
    for (Time time = 0; time < length; ++time) {
      if (innermost[time] == nullptr) continue;
      ++exclusive[innermost[time]->name];
      ++bins.at((time - profile.start) / profile.bin)[covered[time]];
    }
    for (const auto& [name, time] : inclusive) {
      EXPECT_EQ(totals_of(profile, name).inclusive, time) << name << " of " << count;
      EXPECT_EQ(totals_of(profile, name).exclusive, exclusive[name]) << name << " of " << count;
    }
    for (std::size_t i = 0; count > 5 && i < bins.size(); ++i) {
      EXPECT_EQ(profile.timeline[i][Activity::busy], bins[i][1]);
      EXPECT_EQ(profile.timeline[i][Activity::idle], bins[i][2]);
      EXPECT_EQ(profile.timeline[i][Activity::communicating], bins[i][3]);
    }
    EXPECT_EQ(profile.activities.total(), profile.ranks[0].end - profile.ranks[0].start);
  }
}

TEST(Profile, OneProcessWithPlainSpansIsBusyOnlyInsideThem) {
  Job job(1);
  job.work(0, 10, 20, "inner");
  job.work(0, 0, 50, "outer");
  job.work(0, 80, 100, "inner");
  const par::Profile profile = par::profile(job.read());
  EXPECT_EQ(profile.activities[Activity::busy], 70);
  EXPECT_EQ(profile.activities[Activity::other], 30);
  EXPECT_EQ(totals_of(profile, "outer").exclusive, 40);
  EXPECT_EQ(totals_of(profile, "inner").on_path, 30);
  EXPECT_EQ(legs_of(profile), (Legs{{0, 0, 100}}));
}

void play_relay(Job& job) {
  job.work(0, 0, 1000, "prepare");
  job.send(0, 1, 1000, 1010);
  job.work(1, 0, 100);
  job.receive(0, 1, 100, 1050);
  job.work(1, 1050, 3000, "solve");
  job.send(1, 2, 3000, 3010);
  job.receive(1, 2, 0, 3020);
  job.work(2, 3020, 3500, "write");
}

TEST(Profile, FollowsLateSendersBackToTheStart) {
  Job job(3);
  play_relay(job);
  const par::Profile profile = par::profile(job.read());
  EXPECT_EQ(profile.ranks[1].waited[Delay::late_sender], 900);
  EXPECT_EQ(profile.ranks[2].waited[Delay::late_sender], 3000);
  EXPECT_EQ(profile.ranks[1].caused, 3000);
  EXPECT_EQ(legs_of(profile), (Legs{{0, 0, 1000}, {1, 1000, 3000}, {2, 3000, 3500}}));
  EXPECT_EQ(totals_of(profile, "solve").on_path, 1950);
  EXPECT_EQ(totals_of(profile, "receive").on_path, 70);
  EXPECT_EQ(totals_of(profile, "work").on_path, 0);
}

TEST(Profile, AWindowCutsSpansWaitsAndThePath) {
  Job job(3);
  play_relay(job);
  const par::Profile profile = par::profile(job.read(), {.from = 2000, .to = 3200});
  EXPECT_EQ(totals_of(profile, "solve").inclusive, 1000);
  EXPECT_EQ(profile.waited[Delay::late_sender], 1000);
  EXPECT_EQ(profile.messages.matched, 1U);
  EXPECT_EQ(legs_of(profile), (Legs{{1, 2000, 3000}, {2, 3000, 3200}}));
}

TEST(Profile, ThePathInAWindowIsAPartOfTheWholePath) {
  Job job(3);
  play_relay(job);
  EXPECT_EQ(legs_of(par::profile(job.read(), {.from = 500, .to = 2000})),
            (Legs{{0, 500, 1000}, {1, 1000, 2000}}));
}

TEST(Profile, AWaitForSeveralCountsOnceAndIncludesTheProbeBeforeIt) {
  Job job(3);
  job.send(1, 0, 400'000, 400'010);
  job.send(2, 0, 700'000, 700'010);
  job.call(0, 0, 1000, "post");
  job.call(0, 100'000, 500'000, "probe");
  for (const int from : {2, 1})
    job.instant(0, telltale_par_receive_type, 750'000, {from, 0, 0, 8, 0});
  job.call(0, 500'500, 750'000, "wait");
  const par::Profile profile = par::profile(job.read());
  EXPECT_EQ(profile.ranks[1].caused, 300'000);
  EXPECT_EQ(profile.ranks[2].caused, 299'500);
  EXPECT_EQ(profile.waited.total(), 599'500);
}

TEST(Profile, ASendHeldByItsReceiverLeadsThePathThere) {
  Job job(2);
  job.send(0, 1, 100, 9000);
  job.work(0, 9000, 12'000);
  job.call(0, 12'000, 12'000, "end");
  job.work(1, 0, 8000);
  job.receive(0, 1, 8000, 9000);
  const par::Profile profile = par::profile(job.read());
  EXPECT_EQ(profile.ranks[0].waited[Delay::late_receiver], 7900);
  EXPECT_EQ(legs_of(profile), (Legs{{1, 0, 8000}, {0, 8000, 12'000}}));
}

TEST(Profile, EachSortOfCollectiveHasItsOwnWaiters) {
  const auto waited = [](std::int64_t operation) {
    Job job(3);
    for (int rank = 0; rank < 3; ++rank)
      job.collective(rank, Time{100} * rank, 500, operation, 0, 1);
    std::vector<Time> times;
    for (const auto& rank : par::profile(job.read()).ranks)
      times.push_back(rank.waited[Delay::collective]);
    return times;
  };
  EXPECT_EQ(waited(TELLTALE_PAR_ALLREDUCE), (std::vector<Time>{200, 100, 0}));
  EXPECT_EQ(waited(TELLTALE_PAR_BROADCAST), (std::vector<Time>{100, 0, 0}));
  EXPECT_EQ(waited(TELLTALE_PAR_REDUCE), (std::vector<Time>{0, 100, 0}));
}

TEST(Profile, NamesOutliersAndNoneInABalancedJob) {
  const auto outliers = [](const std::vector<Time>& loads) {
    Job job(static_cast<int>(loads.size()));
    for (int rank = 0; rank < job.size(); ++rank) job.work(rank, 0, loads[rank]);
    return par::profile(job.read()).imbalance.outliers;
  };
  EXPECT_EQ(outliers({1000, 1010, 990, 1030}), (std::vector<std::size_t>{}));
  EXPECT_EQ(outliers({1000, 1010, 1500, 1030}), (std::vector<std::size_t>{2}));
  EXPECT_EQ(outliers({1000, 200, 990, 1030, 1020, 3000, 1000}), (std::vector<std::size_t>{5, 1}));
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

TEST(Messages, ATooLargeMatrixIsCoarsenedAndKeepsItsSum) {
  par::Tally tally(0, 1, 20);
  for (int route = 0; route < 256; ++route) {
    const model::Message message{
        .bytes = 3, .sender_stream = 0, .sender = route / 16, .receiver = route % 16};
    tally.add({&message, 1});
  }
  const par::MessageCounts counts = tally.finish();
  EXPECT_EQ(counts.ranks_per_route, 4);
  ASSERT_EQ(counts.matrix.size(), 16U);
  for (const par::Route& route : counts.matrix) EXPECT_EQ(route.volume.bytes, 48U);
}

/// The greatest error of any time, apart from a shift that all share. Fails if any receive is
/// early.
Time error_after_aligning(trace::Reader& reader, const std::vector<TrueMessage>& truth) {
  model::align(reader);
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

TEST(Alignment, StepsClocksThatNoLineFits) {
  Job job(4, [](int rank, Time time) {
    return skewed(rank, time) +
           std::llround(rank * 20'000 * std::sin(static_cast<double>(time) * 2e-9 * rank));
  });
  const auto truth = play_ring(job, {1, 3}, 250);
  trace::Reader reader = job.read();
  EXPECT_LT(error_after_aligning(reader, truth), 1'000'000);
  EXPECT_FALSE(reader.processes()[3].correction.steps.empty());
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

}  // namespace
}  // namespace telltale::test
