// The timeline against a model of the kernel, whose counters lag as Linux's do.
#include "control/observe/timeline.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>

#include "control/observe/pace.hpp"

namespace telltale::control::observe {
namespace {

constexpr Time model_step = millisecond / 10;

enum class Doing : std::uint8_t { running, queued, blocked };

/// What a thread did in each step, and the pieces that looks at it gave.
class ModelThread {
 public:
  void spend(Doing doing, Time time) {
    for (; time > 0; time -= model_step) advance(doing);
  }

  std::vector<Piece> finish() {
    spend(Doing::blocked, 10 * millisecond);
    timeline_.stay(last_look_);
    timeline_.settle();
    return pieces_;
  }

  [[nodiscard]] Time truly(Doing doing, Time from, Time to) const {
    return model_step *
           std::count(truth_.begin() + from / model_step, truth_.begin() + to / model_step, doing);
  }

 private:
  void advance(Doing doing) {
    const bool changes = truth_.empty() || truth_.back() != doing;
    if (changes && doing == Doing::running) {
      counted_.queued = exact_.queued;
      ++counted_.turns;
    }
    yielded_ = yielded_ || (changes && doing == Doing::blocked);
    const bool ticks = now() % (4 * millisecond) == 0;
    if (changes || ticks) counted_.running = exact_.running;
    if (now() % (5 * millisecond) == 0 && now() != 0) look(doing);
    if (doing == Doing::running) exact_.running += model_step;
    if (doing == Doing::queued) exact_.queued += model_step;
    truth_.push_back(doing);
  }

  void look(Doing doing) {
    // As `Thread` does, this takes a blocked thread whose counters stand still to be blocked yet.
    if (!timeline_.last().wait || timeline_.last().schedule != counted_) {
      timeline_.stay(last_look_);
      timeline_.add({now(), counted_, doing == Doing::blocked ? sleep_ : nullptr, yielded_});
      yielded_ = false;
    }
    last_look_ = now();
  }

  [[nodiscard]] Time now() const { return static_cast<Time>(truth_.size()) * model_step; }

  std::shared_ptr<const Wait> sleep_ = std::make_shared<const Wait>(Wait{TELLTALE_OS_SLEEP});
  std::vector<Doing> truth_;
  Schedule exact_;
  Schedule counted_;
  bool yielded_ = false;
  Time last_look_ = 0;
  std::vector<Piece> pieces_;
  Timeline timeline_{{}, [this](const Piece& piece) { pieces_.push_back(piece); }};
};

TEST(ThreadTimeline, TotalsAreExactAndNeverFarFromTheTruth) {
  for (unsigned seed = 0; seed < 100; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random(seed);
    const auto some_time = [&] {
      return model_step * static_cast<Time>(1 + random() % (random() % 8 == 0 ? 600 : 20));
    };
    ModelThread thread;
    for (int turn = 0; turn < 60; ++turn) {
      thread.spend(Doing::queued, some_time());
      thread.spend(Doing::running, some_time());
      if (random() % 2 == 0) thread.spend(Doing::blocked, some_time());
    }
    Piece sum;
    for (const Piece& piece : thread.finish()) {
      ASSERT_EQ(piece.start, sum.end);
      ASSERT_GE(piece.rest(), 0);
      ASSERT_EQ(piece.wait != nullptr, piece.rest() > 0);
      sum = {0, piece.end, sum.running + piece.running, sum.queued + piece.queued};
      if (piece.rest() > 15 * millisecond) {
        ASSERT_GT(thread.truly(Doing::blocked, piece.start, piece.end),
                  piece.rest() - 10 * millisecond);
      }
      ASSERT_NEAR(static_cast<double>(sum.running),
                  static_cast<double>(thread.truly(Doing::running, 0, sum.end)), 10 * millisecond);
    }
    EXPECT_EQ(sum.running, thread.truly(Doing::running, 0, sum.end));
    EXPECT_EQ(sum.queued, thread.truly(Doing::queued, 0, sum.end));
  }
}

TEST(ThreadTimeline, ALongRunIsNeverBlockedBetweenTicks) {
  ModelThread thread;
  thread.spend(Doing::running, 502 * millisecond);
  for (const Piece& piece : thread.finish()) {
    if (piece.start >= 502 * millisecond) break;
    EXPECT_EQ(piece.running, piece.end - piece.start) << piece.start;
  }
}

TEST(ThreadTimeline, AThreadThatIsWokenButKeptWaitingIsQueuedFromItsWaking) {
  ModelThread thread;
  thread.spend(Doing::running, millisecond);
  thread.spend(Doing::blocked, 31 * millisecond);
  thread.spend(Doing::queued, 60 * millisecond);
  thread.spend(Doing::running, millisecond);
  Time queued = 0;
  for (const Piece& piece : thread.finish()) {
    queued += piece.queued;
    if (piece.queued != 0) {
      EXPECT_GE(piece.start, 32 * millisecond);
    }
  }
  EXPECT_EQ(queued, 60 * millisecond);
}

TEST(ObserverPace, KeepsToItsShareAndRecovers) {
  Pace pace;
  for (const Time cost : {20'000, 300'000, 2'000'000, 50'000'000, 190'000, 20'000}) {
    Time elapsed = 0;
    Time spent = 0;
    for (int look = 0; look < 2000; ++look) {
      elapsed += pace.interval() + cost;
      spent += cost;
      pace.account(pace.interval() + cost, cost);
    }
    EXPECT_LT(spent, elapsed / 20) << cost;
    EXPECT_LE(pace.interval(), std::max(Pace::shortest_interval, 45 * cost)) << cost;
  }
  pace.account(Pace::shortest_interval, 100 * millisecond);
  pace.account(Pace::shortest_interval, 20'000);
  EXPECT_EQ(pace.interval(), Pace::shortest_interval) << "one dear look changes nothing";
}

}  // namespace
}  // namespace telltale::control::observe
