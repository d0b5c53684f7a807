// Dominators against their definition: take each object away, and see what else goes.
#include <gtest/gtest.h>

#include "analysis/lifetimes/random_program.hpp"
#include "analysis/retention/retainers.hpp"
#include "support/tool.hpp"

namespace telltale::lifetimes::testing {
namespace {

using analysis::retention::Question;
using analysis::retention::Retention;

/// By id: the retained bytes, and the dominator's id.
using Retained = std::map<std::uint64_t, std::pair<std::uint64_t, std::uint64_t>>;

Retained retained_by_definition(const RandomProgram& program, bool by_address) {
  const std::set<RandomProgram::Index> reachable = program.mark();
  const auto id = [&](std::size_t index) {
    return by_address ? program.objects()[index].address : index;
  };
  Retained all;
  std::map<std::uint64_t, std::size_t> fewest;  // The nearest dominator takes least with it.
  for (const std::size_t taken : reachable) {
    if (taken == 0) continue;
    std::vector<std::size_t> gone;
    std::ranges::set_difference(reachable, program.mark(taken, reachable),
                                std::back_inserter(gone));
    for (const std::size_t object : gone) {
      all[id(taken)].first += program.objects()[object].size;
      std::size_t& least = fewest.try_emplace(object, SIZE_MAX).first->second;
      if (object == taken || gone.size() > least) continue;
      least = gone.size();
      all[id(object)].second = id(taken);
    }
  }
  return all;
}

Retained retained_as_analysed(const std::string& path) {
  const trace::Reader reader(path);
  const Retention found(reader, survey_heaps(reader).at(0), {.at = Question::At::end});
  Retained all;
  for (const auto node : std::span(found.dominators.order).subspan(1)) {
    all[found.graph.objects[node].id] = {found.retained[node],
                                         found.graph.objects[found.dominators.of[node]].id};
  }
  return all;
}

TEST(Dominators, EqualTheirDefinitionOnRandomPrograms) {
  const test::TempFolder folder;
  for (unsigned seed = 0; seed < 24; ++seed) {
    const bool only_snapshot = seed % 3 == 0;
    HeapTrace out(folder / "random.tell");
    RandomProgram program(out, {.seed = seed,
                                .steps = 400,
                                .ephemerons = seed % 4 != 0,
                                .reshapes = true,
                                .interior = seed % 2 == 0 && !only_snapshot,
                                .snapshot_at = only_snapshot ? INT_MAX : 0});
    program.run();
    out.is_muted = false;
    if (only_snapshot) program.snapshot();
    EXPECT_EQ(retained_as_analysed(out.close()), retained_by_definition(program, only_snapshot))
        << seed;
  }
}

/// An old table of 10,000 bytes, and a list that gains 5,000 later.
class Retainers : public ::testing::Test {
 protected:
  Retainers() {
    out.label(1, "table");
    out.label(2, "list");
    out.alloc(0x100, 10'000);
    out.emit(telltale_heap_store_static_type, {1, 0x100});
    out.alloc(0x200, 16);
    out.emit(telltale_heap_store_static_type, {2, 0x200});
    before_growth = out.now() + 1;
    out.emit(telltale_heap_use_type, {0x100});
    for (std::uint64_t item = 0; item < 50; ++item) {
      out.alloc(0x1000 + item, 100);
      out.emit(telltale_heap_store_element_type, {0x200, item, 0x1000 + item});
    }
  }

  test::TempFolder folder;
  HeapTrace out{folder / "heap.tell"};
  trace::Time before_growth = 0;
};

TEST_F(Retainers, WhatGrewIsRankedAheadOfWhatIsMerelyLarge) {
  const trace::Reader reader(out.close());
  const Survey survey = survey_heaps(reader).at(0);
  const Retention all(reader, survey, {});
  EXPECT_EQ(all.path(all.largest().at(0)), "table");
  const Retention grown(reader, survey, {.since = before_growth});
  ASSERT_EQ(grown.largest().size(), 1U);
  EXPECT_EQ(grown.path(grown.largest()[0]), "list");
  EXPECT_EQ(grown.weights[grown.largest()[0]], 5000U);
}

TEST_F(Retainers, FreeingEverythingAtExitHidesNothing) {
  out.emit(telltale_heap_store_static_type, {1, 0});
  out.emit(telltale_heap_store_static_type, {2, 0});
  const test::Json report = test::tool_json({"retainers", "--json", out.close()});
  EXPECT_EQ(report["at"], "peak");
  EXPECT_EQ(report["bytes"], 15'016);
}

TEST_F(Retainers, AFaultCanFailAJob) {
  const std::string sound = write_random_program(folder / "sound.tell", {});
  out.emit(telltale_heap_store_static_type, {1, 0});
  out.emit(telltale_heap_use_type, {0x100});
  const std::string faulty = out.close();
  EXPECT_EQ(test::run_tool({"lifetimes", "--fail-on-faults", sound}).status, 0);
  EXPECT_NE(test::run_tool({"lifetimes", "--fail-on-faults", faulty}).status, 0);
}

}  // namespace
}  // namespace telltale::lifetimes::testing
