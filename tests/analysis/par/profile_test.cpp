#include <gtest/gtest.h>

#include <map>

#include "analysis/par/job.hpp"
#include "analysis/par/profile.hpp"

namespace telltale::test {
namespace {

namespace par = analysis::par;
using model::Activity;
using par::Delay;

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

}  // namespace
}  // namespace telltale::test
