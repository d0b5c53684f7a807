// The analysis, on traces written by hand and on random programs.
#include <gtest/gtest.h>

#include "analysis/lifetimes/brute_force.hpp"
#include "analysis/lifetimes/names.hpp"
#include "analysis/lifetimes/random_program.hpp"
#include "analysis/lifetimes/report.hpp"
#include "analysis/lifetimes/why.hpp"
#include "support/files.hpp"

namespace telltale::lifetimes::testing {
namespace {

using Deaths = std::vector<std::int64_t>;
constexpr std::uint64_t a = 0x100;
constexpr std::uint64_t b = 0x200;
constexpr std::uint64_t c = 0x300;
constexpr std::uint64_t d = 0x400;

class Merlin : public ::testing::Test {
 protected:
  /// Two objects that refer to each other; only the first is left rooted.
  void make_cycle() {
    out.rooted(a, 10);
    out.rooted(b, 10);
    out.store(a, 0, b);
    out.store(b, 0, a);
    out.remove(b);
  }

  static void expect_fault(const Replay& replay, Fault::Kind kind, trace::Time first,
                           trace::Time second) {
    ASSERT_EQ(replay.findings.faults.size(), 1U);
    const Fault& fault = replay.findings.faults[0];
    const auto events = events_of(replay.reader, replay.survey, {fault});
    EXPECT_EQ(fault.kind, kind);
    EXPECT_EQ(events.at(fault.first).time, first);
    EXPECT_EQ(fault.second == 0 ? 0 : events.at(fault.second).time, second);
    EXPECT_FALSE(doubts_about(replay.survey, replay.findings).empty());
  }

  test::TempFolder folder;
  HeapTrace out{folder / "heap.tell"};
};

TEST_F(Merlin, ACycleDiesWithTheLastThingThatHeldIt) {
  make_cycle();
  out.rooted(c, 10);
  out.store(c, 0, b);
  out.remove(a);
  out.rooted(d, 100);
  out.remove(c);
  out.rooted(0x500, 1000);
  EXPECT_EQ(Replay(out.close(), lazy()).deaths(), (Deaths{130, 130, 130, -1, -1}));
}

TEST_F(Merlin, ANewObjectLivesUntilItsFirstReferenceIsLost) {
  out.rooted(a, 8);
  out.alloc(b, 8);
  out.store(b, 0, b);
  out.alloc(c, 8);
  out.store(a, 0, b);
  out.store(a, 0, 0);
  const Replay replay(out.close());
  EXPECT_EQ(replay.deaths(), (Deaths{-1, 24, -1}));
  EXPECT_EQ(replay.findings.never_referenced, 1U);
}

TEST_F(Merlin, WithScansAnObjectDiesAtTheFirstExactPointThatMissesIt) {
  out.alloc(a, 10);
  out.alloc(b, 10);
  out.scan({a});
  out.alloc(c, 30);
  out.scan({c});
  out.alloc(d, 5);
  const Replay replay(out.close());
  EXPECT_EQ(replay.survey.basis, Basis::granular);
  EXPECT_EQ(replay.deaths(), (Deaths{50, 20, -1, -1}));
  EXPECT_EQ(replay.findings.granularity, 30U);
  EXPECT_EQ(replay.findings.after_last_exact_point, 5U);
}

TEST_F(Merlin, WithOnlyFreesAnObjectDiesWhenFreedOrOverwritten) {
  out.alloc(a, 10);
  out.alloc(b, 10);
  out.free(a);
  out.free(d);
  out.alloc(c, 10);
  out.alloc(b, 10);
  const Replay replay(out.close());
  EXPECT_EQ(replay.survey.basis, Basis::frees);
  EXPECT_EQ(replay.deaths(), (Deaths{20, 30, -1, -1}));
  EXPECT_EQ(replay.findings.unknown_objects, 1U);
}

TEST_F(Merlin, AWeakReferenceKeepsNothingAliveButMayReviveIt) {
  out.rooted(a, 10);
  out.rooted(b, 10);
  out.rooted(c, 10);
  out.emit(telltale_heap_store_weak_type, {a, 0, b});
  out.emit(telltale_heap_store_weak_type, {a, 8, c});
  out.remove(b);
  out.remove(c);
  out.rooted(d, 10);
  out.add(c);
  out.remove(c);
  const Replay replay(out.close());
  EXPECT_EQ(replay.deaths(), (Deaths{-1, 30, 40, -1}));
  EXPECT_EQ(replay.findings.faulty_objects, 0U);
}

TEST_F(Merlin, AWeakTargetThatIsUsedBetweenScansLivesUntilTheNext) {
  out.alloc(a, 10);
  out.alloc(b, 10);
  out.store(a, 0, b);
  out.emit(telltale_heap_store_weak_type, {0, 0, a});
  out.scan({});
  out.alloc(c, 10);
  out.store(a, 8, 0);
  out.scan({c});
  const Replay replay(out.close());
  EXPECT_EQ(replay.deaths(), (Deaths{30, 30, -1}));
  EXPECT_EQ(replay.findings.faulty_objects, 0U);
  EXPECT_EQ(verify(replay.reader, replay.survey).different, 0U);
}

TEST_F(Merlin, ALabelFollowsItsObjectAndNotItsAddress) {
  out.rooted(a, 8);
  out.label(a, "request");
  out.move(a, b);
  out.move_label(a, b);
  out.remove(b);
  out.free(b);
  out.rooted(b, 8);
  out.remove(b);
  out.rooted(b, 8);
  out.label(b, "request");
  const Replay replay(out.close());
  const Names names(replay.reader, 0);
  EXPECT_EQ(names.label(replay.objects.at(1)), "request");
  EXPECT_EQ(names.label(replay.objects.at(2)), std::nullopt);
  EXPECT_EQ(names.label(replay.objects.at(3)), "request");
}

TEST_F(Merlin, AnObjectRootedAfterItsDeathIsAFault) {
  out.rooted(a, 8);
  out.remove(a);
  out.add(a);
  expect_fault(Replay(out.close(), lazy()), Fault::Kind::used_after_death, 3, 4);
}

TEST_F(Merlin, AStoreIntoADeadCycleIsAFault) {
  make_cycle();
  out.remove(a);
  out.store(b, 8, 0);
  expect_fault(Replay(out.close(), lazy()), Fault::Kind::used_after_death, 8, 9);
}

TEST_F(Merlin, ACycleThatComesBackIsCaughtByAnEagerCollectionOrByBruteForce) {
  make_cycle();
  out.remove(a);
  out.add(a);
  const Replay replay(out.close());
  expect_fault(replay, Fault::Kind::used_after_death, 8, 9);
  const Verification verification = verify(replay.reader, replay.survey, lazy());
  EXPECT_EQ(verification.different, 2U);
  EXPECT_EQ(verification.findings.faulty_objects, 1U);
}

TEST_F(Merlin, FreeingWhatIsReachableIsAFault) {
  make_cycle();
  out.free(b);
  out.remove(a);
  expect_fault(Replay(out.close(), lazy()), Fault::Kind::freed_while_reachable, 8, 9);
}

TEST_F(Merlin, ACollectorThatMissesAReferenceIsCaughtAtItsOwnScan) {
  out.alloc(a, 8);
  out.alloc(b, 8);
  out.store(a, 0, b);
  out.scan({a});
  out.move(a, c);
  out.emit(telltale_heap_reclaim_type, {a, c - a});
  expect_fault(Replay(out.close()), Fault::Kind::freed_while_reachable, 7, 0);
}

TEST_F(Merlin, AFreeBetweenScansIsNoFaultIfTheNextScanAgrees) {
  out.alloc(a, 8);
  out.scan({a});
  out.alloc(b, 8);
  out.free(a);
  out.alloc(c, 8);
  out.scan({c});
  const Replay replay(out.close());
  EXPECT_EQ(replay.deaths(), (Deaths{16, 24, -1}));
  EXPECT_EQ(replay.findings.faulty_objects, 0U);
}

TEST_F(Merlin, ACompleteCollectionThatKeepsGarbageIsCounted) {
  make_cycle();
  out.remove(a);
  out.emit(telltale_heap_collection_begin_type);
  out.free(a);
  out.emit(telltale_heap_collection_end_type, {true});
  const Replay replay(out.close(), lazy());
  EXPECT_EQ(replay.findings.kept_by_complete_collections, 1U);
  EXPECT_EQ(doubts_about(replay.survey, replay.findings).size(), 1U);
}

TEST_F(Merlin, LostEventsVoidExactness) {
  out.rooted(a, 8);
  out.lose(3);
  out.remove(a);
  const Replay replay(out.close());
  EXPECT_EQ(doubts_about(replay.survey, replay.findings),
            std::vector<std::string>{"3 events were lost, overwritten or skipped"});
}

TEST_F(Merlin, AMissingTicketHoldsNothingBackForEver) {
  out.rooted(a, 8);
  out.emit(telltale_heap_ticket_type, {7});
  out.remove(a);
  EXPECT_EQ(Replay(out.close()).deaths(), Deaths{8});
}

TEST_F(Merlin, ALongListNeedsNoDeepStackOpenOrClosed) {
  constexpr std::uint64_t length = 150'000;
  for (const std::uint64_t first : {std::uint64_t{8}, 8 * (length + 1)}) {
    out.rooted(first, 8);
    for (std::uint64_t i = 1; i < length; ++i) {
      out.alloc(first + 8 * i, 8);
      out.store(first + 8 * (i - 1), 0, first + 8 * i);
    }
    if (first != 8) out.store(first + 8 * (length - 1), 0, first);
    out.remove(first);
  }
  const trace::Reader reader(out.close());
  const Survey survey = survey_heaps(reader).at(0);
  const Report report = make_report(reader, survey);
  EXPECT_EQ(report.all.lifetime_bytes.count(), 2 * length);
  EXPECT_EQ(report.peak.live, 8 * length);
  EXPECT_EQ(explain(reader, survey, length).value_or(Explanation{}).path.size(), length);
}

TEST_F(Merlin, WhyGivesThePathAndTheStoreThatCutIt) {
  out.alloc(a, 8, "table");
  out.emit(telltale_heap_store_static_type, {77, a});
  out.alloc(b, 8);
  out.store(a, 16, b);
  out.alloc(c, 8);
  out.emit(telltale_heap_store_element_type, {b, 5, c});
  out.scan({});
  out.move(a, d);
  out.store(d, 16, 0);
  const trace::Time killed = out.now();
  out.scan({});
  const Replay replay(out.close());
  const Explanation why = explain(replay.reader, replay.survey, 3).value_or(Explanation{});
  ASSERT_EQ(why.path.size(), 3U);
  EXPECT_EQ(why.root.kind, Root::Kind::static_slot);
  EXPECT_EQ(why.root.slot, 77U);
  EXPECT_EQ(why.path[1].slot, 16U);
  EXPECT_EQ(why.path[2].slot, first_element + 5);
  EXPECT_EQ(why.killer.value_or(HeapEvent{}).time, killed);

  const Explanation survivor = explain(replay.reader, replay.survey, 1).value_or(Explanation{});
  EXPECT_EQ(survivor.path.size(), 1U);
  EXPECT_FALSE(survivor.killer);
  EXPECT_FALSE(explain(replay.reader, replay.survey, 4));
}

TEST_F(Merlin, ASurvivorCountsInTheSurvivalCurveOnlyAsFarAsItWasSeen) {
  out.rooted(a, 100);
  out.rooted(b, 100);
  out.remove(b);
  out.rooted(c, 100);
  out.rooted(d, 100);
  const trace::Reader reader(out.close());
  std::vector<double> heights;
  for (const CurvePoint& point : make_report(reader, survey_heaps(reader).at(0)).survival) {
    heights.push_back(point.of_bytes);
  }
  // From 16 bytes to 256. The last object is too young to be judged at 128.
  EXPECT_EQ(heights, (std::vector<double>{1, 1, 1, 2.0 / 3, 2.0 / 3}));
}

TEST_F(Merlin, OnlyTheSiteWhoseObjectsLastIsWorthPretenuring) {
  for (std::uint64_t i = 1; i <= 1000; ++i) {
    out.rooted(64 * i, 32, "node", i % 10 == 0 ? "table" : "temporary");
    if (i % 10 != 0) out.remove(64 * i);
  }
  const trace::Reader reader(out.close());
  const Report report = make_report(reader, survey_heaps(reader).at(0));
  ASSERT_EQ(report.pretenure.size(), 1U);
  EXPECT_EQ(report.pretenure[0].name, "table");
  EXPECT_EQ(report.sites.at(0).name, "temporary");
  EXPECT_EQ(report.sites.at(0).lifetime_bytes.percentile(50), 32U);
  EXPECT_EQ(report.sites.at(0).lifetime_ns.max(), 2U);
  EXPECT_EQ(report.types.at(0).survivors.objects, 100U);
}

ProgramShape shape_for(unsigned seed) {
  return {.seed = seed, .scans = seed % 2 == 1, .weak = seed % 4 >= 2};
}

TEST(RandomPrograms, MerlinEqualsBruteForceHoweverOftenItCollects) {
  const test::TempFolder folder;
  for (unsigned seed = 0; seed < 60; ++seed) {
    SCOPED_TRACE(seed);
    ProgramShape shape = shape_for(seed);
    shape.threads = 1 + seed % 5;
    const Replay replay(write_random_program(folder / "random.tell", shape), lazy(seed));
    EXPECT_EQ(doubts_about(replay.survey, replay.findings), std::vector<std::string>{});
    EXPECT_EQ(replay.findings.kept_by_complete_collections, 0U);
    EXPECT_LT(std::ranges::count(replay.deaths(), -1), std::ssize(replay.objects));
    for (const Tuning& tuning : {Tuning{}, lazy(seed), lazy()}) {
      const Verification verification = verify(replay.reader, replay.survey, tuning);
      EXPECT_EQ(verification.objects, replay.survey.objects());
      EXPECT_EQ(verification.different, 0U);
    }
  }
}

TEST(RandomPrograms, MerlinEqualsBruteForceWithEphemeronsHeapsResizingAndSnapshots) {
  const test::TempFolder folder;
  for (unsigned seed = 0; seed < 96; ++seed) {
    SCOPED_TRACE(seed);
    const ProgramShape shape{.seed = seed,
                             .scans = seed % 2 == 0,
                             .weak = seed % 4 >= 2 && seed % 5 == 0,
                             .ephemerons = seed % 5 != 0,
                             .reshapes = seed % 7 != 0,
                             .interior = seed % 4 == 1 || seed % 8 == 2,
                             .heaps = seed % 3 == 0 ? 3U : 1U,
                             .snapshot_at = seed % 3 == 1 ? 200 : 0};
    const Replay replay(write_random_program(folder / "random.tell", shape), lazy(seed));
    EXPECT_EQ(doubts_about(replay.survey, replay.findings), std::vector<std::string>{});
    EXPECT_EQ(replay.survey.start.has_value(), shape.snapshot_at != 0);
    for (const Tuning& tuning : {Tuning{}, lazy(seed), lazy()}) {
      const Verification verification = verify(replay.reader, replay.survey, tuning);
      EXPECT_EQ(verification.objects, replay.survey.objects());
      for (const auto& [object, merlin, brute_force] : verification.differences) {
        ADD_FAILURE() << "object " << object.serial << " dies at "
                      << merlin.value_or(Moment{}).position << ", not "
                      << brute_force.value_or(Moment{}).position;
      }
    }
  }
}

TEST(RandomPrograms, SurvivorsAreWhatTheProgramItselfCanReach) {
  const test::TempFolder folder;
  for (unsigned seed = 300; seed < 324; ++seed) {
    HeapTrace out(folder / "random.tell");
    RandomProgram program(out, {.seed = seed,
                                .ephemerons = true,
                                .reshapes = true,
                                .interior = seed % 2 == 0,
                                .snapshot_at = seed % 3 == 0 ? 300 : 0});
    program.run();
    EXPECT_EQ(std::ranges::count(Replay(out.close()).deaths(), -1), program.mark().size() - 1)
        << seed;
  }
}

TEST(RandomPrograms, ThreadsWithSkewedClocksGiveTheDeathsOfOneThread) {
  const test::TempFolder folder;
  for (unsigned seed = 100; seed < 112; ++seed) {
    ProgramShape shape = shape_for(seed);
    const Replay one(write_random_program(folder / "one.tell", shape));
    shape.threads = 4;
    const Replay four(write_random_program(folder / "four.tell", shape));
    EXPECT_EQ(four.survey.streams.size(), 4U);
    EXPECT_EQ(four.deaths(), one.deaths()) << seed;
  }
}

/// The report's figures, each worked out from its definition.
struct Definitions {
  [[nodiscard]] std::uint64_t until(const Lifetime& object) const {
    return object.died ? object.died->bytes : replay.survey.allocated;
  }

  [[nodiscard]] std::uint64_t live_at(std::uint64_t allocated) const {
    std::uint64_t live = 0;
    for (const auto& [serial, object] : replay.objects) {
      const bool counts = object.birth.space != Space::boot && object.birth.bytes < allocated;
      if (counts && until(object) >= allocated) live += object.birth.size;
    }
    return live;
  }

  /// The bytes that last beyond `moment(birth)`, and those for which the trace does.
  template <class When>
  [[nodiscard]] std::pair<std::uint64_t, std::uint64_t> lasting(const When& moment) const {
    std::pair<std::uint64_t, std::uint64_t> bytes;
    for (const auto& [serial, object] : replay.objects) {
      if (object.birth.space != Space::ordinary) continue;
      if (until(object) > moment(object.birth)) bytes.first += object.birth.size;
      if (replay.survey.allocated > moment(object.birth)) bytes.second += object.birth.size;
    }
    return bytes;
  }

  const Replay& replay;
};

std::pair<std::uint64_t, std::uint64_t> bytes_of(const Share& share) {
  return {share.lasted.bytes, share.judged.bytes};
}

TEST(RandomPrograms, TheReportsCurvesFollowFromTheLifetimes) {
  const test::TempFolder folder;
  for (unsigned seed = 200; seed < 208; ++seed) {
    SCOPED_TRACE(seed);
    const Replay replay(write_random_program(folder / "random.tell", shape_for(seed)));
    const Definitions defined{replay};
    const Report report =
        make_report(replay.reader, replay.survey, {.nursery_size = 3000, .tuning = lazy(10)});

    std::uint64_t peak = 0;
    std::uint64_t longest_wait = 0;
    for (const auto& [serial, object] : replay.objects) {
      peak = std::max(peak, defined.live_at(object.birth.bytes + 1));
      if (!object.reclaimed) continue;
      longest_wait = std::max(longest_wait, object.reclaimed->bytes - defined.until(object));
    }
    EXPECT_EQ(report.peak.live, peak);
    EXPECT_EQ(report.waited_bytes.max(), longest_wait);
    ASSERT_GT(report.live.size(), 100U);
    for (const LivePoint& point : report.live)
      EXPECT_EQ(point.live, defined.live_at(point.allocated));

    const auto nursery = [&](std::uint64_t size) {
      return defined.lasting(
          [&](const Birth& birth) { return (birth.bytes + birth.size + size - 1) / size * size; });
    };
    ASSERT_GT(report.nurseries.size(), 5U);
    EXPECT_EQ(bytes_of(report.all.nursery), nursery(3000));
    for (const CurvePoint& point : report.nurseries) {
      EXPECT_EQ(bytes_of(point.share), nursery(point.bytes));
    }
    const auto outliving = [&](std::uint64_t age) {
      return defined.lasting([&](const Birth& birth) { return birth.bytes + age; });
    };
    double height = 1;
    for (const CurvePoint& point : report.survival) {
      EXPECT_EQ(point.share.lasted.bytes, outliving(point.bytes).first);
      EXPECT_LE(point.of_bytes, std::exchange(height, point.of_bytes));
    }
  }
}

}  // namespace
}  // namespace telltale::lifetimes::testing
