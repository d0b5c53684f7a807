// Who is blamed for a wait that one call begins and another ends.
#include <gtest/gtest.h>

#include <array>
#include <string>
#include <vector>

#include "analysis/par/profile.hpp"
#include "support/text_trace.hpp"

namespace telltale::test {
namespace {

using analysis::par::Delay;
using analysis::par::Profile;
using Micros = std::vector<Time>;

Profile profile_of_text(const std::string& text) {
  TextTrace trace(text);
  return analysis::par::profile(trace.read());
}

Micros by_rank(const Profile& profile, auto time) {
  Micros all;
  for (const analysis::par::RankTotals& rank : profile.ranks) all.push_back(time(rank) / 1000);
  return all;
}
Micros caused(const Profile& profile) {
  return by_rank(profile, [](const auto& rank) { return rank.caused; });
}
Micros waited(const Profile& profile, Delay delay) {
  return by_rank(profile, [&](const auto& rank) { return rank.waited[delay]; });
}
Micros on_path(const Profile& profile) {
  return by_rank(profile, [](const auto& rank) { return rank.on_path; });
}

constexpr const char* starts_a_send = R"(
  process pid=1 rank=0
  0us par.send receiver=1 size=8
  0us par.request request=7
  0us par.call 1us name=Isend
)";

TEST(Blame, AWaitForASendGoesToItsReceiverButTheWorkBeforeItDoesNot) {
  const Profile profile = profile_of_text(std::string(starts_a_send) + R"(
    0us   par.sent request=7
    100us par.call 410us name=Wait
    600us par.call 0us name=end
    process pid=2 rank=1
    0us   par.call 0us name=start
    505us par.receive sender=0 size=8
    500us par.call 5us name=Recv
  )");
  EXPECT_EQ(waited(profile, Delay::late_receiver), (Micros{400, 0}));
  EXPECT_EQ(caused(profile), (Micros{0, 400}));
  EXPECT_EQ(on_path(profile), (Micros{100, 500}));
}

TEST(Blame, AnotherThreadMayWaitForTheSend) {
  const Profile profile = profile_of_text(std::string(starts_a_send) + R"(
    stream helper tid=9
    100us par.sent request=7
    100us par.call 410us name=Wait
    process pid=2 rank=1
    505us par.receive sender=0 size=8
    500us par.call 5us name=Recv
  )");
  EXPECT_EQ(caused(profile), (Micros{0, 400}));
}

TEST(Blame, ASendThatEndsOnceTheReceiveIsPostedWaitedForThat) {
  const Profile profile = profile_of_text(R"(
    process pid=1 rank=0
    0us   par.send receiver=1 size=8
    0us   par.call 310us name=Send
    process pid=2 rank=1
    300us par.post posted=1
    300us par.call 20us name=Irecv
    901us par.receive sender=0 size=8 posted=1
    900us par.call 1us name=Wait
  )");
  EXPECT_EQ(waited(profile, Delay::late_receiver), (Micros{300, 0}));
}

TEST(Blame, ASendMayBeHeldForAnHour) {
  const Profile profile = profile_of_text(R"(
    process pid=1 rank=0
    0s    par.send receiver=1 size=8
    0s    par.call 3601s name=Send
    process pid=2 rank=1
    3601s par.receive sender=0 size=8
    3600s par.call 1s name=Recv
  )");
  EXPECT_EQ(caused(profile), (Micros{0, 3'600'000'000}));
}

TEST(Blame, ALoopOfTestsIsOneWaitEvenIfItLosesItsProcessorButNotIfItWorks) {
  const auto blamed = [](Time usual_gap) {
    TextTrace trace(starts_a_send);
    Time now = 10'000;
    for (int i = 0; i < 100; ++i) {
      if (i == 99) trace.add("{}ns par.sent request=7", now);
      trace.add("{}ns par.call 10us name=Test", now);
      if (i < 99) now += 10'000 + (i == 50 ? 4'000'000 : usual_gap);
    }
    trace.add("process pid=2 rank=1\n{0}ns par.receive sender=0 size=8\n{0}ns par.call 0us",
              now + 5000);
    return analysis::par::profile(trace.read()).ranks[1].caused;
  };
  EXPECT_EQ(blamed(100), 99 * 10'000 + 5000);
  EXPECT_EQ(blamed(50'000), 5000);
}

TEST(Blame, ACancelledSendIsNoMessageAndItsIdMayBeUsedAgain) {
  const Profile profile = profile_of_text(std::string(starts_a_send) + R"(
    2us  par.sent request=7 cancelled=1
    2us  par.call 1us name=Wait
    10us par.send receiver=1 size=16
    10us par.request request=7
    10us par.call 1us name=Isend
    20us par.sent request=7
    20us par.call 31us name=Wait
    process pid=2 rank=1
    51us par.receive sender=0 size=16
    50us par.call 1us name=Recv
  )");
  EXPECT_EQ(profile.messages.sent.bytes, 16U);
  EXPECT_EQ(profile.messages.matched, 1U);
  EXPECT_EQ(profile.messages.uncertain, 0U);
  EXPECT_EQ(caused(profile), (Micros{0, 30}));
}

/// Each rank joins at its first time, and waits from its second to its third.
Profile allreduce_at(const std::vector<std::array<int, 3>>& ranks) {
  TextTrace trace;
  for (std::size_t rank = 0; rank < ranks.size(); ++rank) {
    const auto [joins, waits, leaves] = ranks[rank];
    trace.add("process pid={} rank={}", rank + 1, rank);
    trace.add("{0}us par.join operation=allreduce root=-1\n{0}us par.call 0us name=Iallreduce",
              joins);
    trace.add("{0}us par.await operation=allreduce root=-1\n{0}us par.call {1}us name=Wait", waits,
              leaves - waits);
  }
  return analysis::par::profile(trace.read());
}

TEST(Blame, ACollectiveThatDoesNotBlockWaitsForTheLastToJoin) {
  const Profile profile = allreduce_at({{0, 100, 520}, {500, 500, 510}, {0, 800, 801}});
  EXPECT_EQ(waited(profile, Delay::collective), (Micros{400, 0, 0}));
  EXPECT_EQ(caused(profile), (Micros{0, 400, 0}));
}

TEST(Blame, OrForARankThatJoinedInTimeButMadeNoProgress) {
  const Profile profile = allreduce_at({{0, 100, 720}, {0, 700, 710}});
  EXPECT_EQ(caused(profile), (Micros{0, 600}));
  EXPECT_EQ(on_path(profile), (Micros{20, 700}));
}

TEST(Blame, ASignalIsAwaitedOnlyByThoseThatNameItsRoot) {
  const Profile profile = profile_of_text(R"(
    process pid=1 rank=0
    0us   par.join operation=signal root=0
    0us   par.await operation=signal root=1
    0us   par.call 950us name=Neighbor
    process pid=2 rank=1
    200us par.join operation=signal root=1
    200us par.await operation=signal root=0
    200us par.await operation=signal root=2
    200us par.call 710us name=Neighbor
    process pid=3 rank=2
    900us par.join operation=signal root=2
    900us par.await operation=signal root=1
    900us par.call 10us name=Neighbor
  )");
  EXPECT_EQ(waited(profile, Delay::collective), (Micros{200, 700, 0}));
  EXPECT_EQ(caused(profile), (Micros{0, 200, 700}));
}

TEST(Blame, FieldsAreFoundByNameWhateverTheirOrderAndWidth) {
  const Profile profile = profile_of_text(R"(
    type par.send size:u16 extra:u8 tag:u8 communicator:u8 receiver:u8
    process pid=1 rank=0
    300us par.send receiver=1 size=8 tag=3
    process pid=2 rank=1
    301us par.receive sender=0 size=8 tag=3
    0us   par.call 301us name=Recv
  )");
  EXPECT_EQ(caused(profile), (Micros{300, 0}));
}

}  // namespace
}  // namespace telltale::test
