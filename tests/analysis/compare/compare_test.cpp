#include "analysis/compare/compare.hpp"

#include <algorithm>
#include <array>
#include <random>

#include "analysis/reports.hpp"

namespace telltale::test {
namespace {

namespace compare = analysis::compare;
using testing::HasSubstr;

TEST(Intervals, MatchThePublishedTableOfStudentsT) {
  const auto quantile = [](double confidence, double freedom) {
    return compare::Estimate{0, 1, freedom}.margin(confidence).value();
  };
  EXPECT_NEAR(quantile(0.95, 1), 12.706, 0.001);
  EXPECT_NEAR(quantile(0.95, 4), 2.776, 0.001);
  EXPECT_NEAR(quantile(0.99, 9), 3.250, 0.001);
  EXPECT_NEAR(quantile(0.90, 30), 1.697, 0.001);
  EXPECT_NEAR(quantile(0.95, 1000), 1.962, 0.001);
}

/// How often "B is above A" is declared at 95%, for runs drawn with a spread of 10%.
double alarm_rate(std::size_t a_runs, std::size_t b_runs, double b_mean) {
  constexpr int trials = 600;
  std::mt19937 random(7);
  std::normal_distribution<double> noise(0, 10);
  int alarms = 0;
  for (int trial = 0; trial < trials; ++trial) {
    compare::Metric metric;
    while (metric.a.values.size() < a_runs) metric.a.values.push_back(100 + noise(random));
    while (metric.b.values.size() < b_runs) metric.b.values.push_back(b_mean + noise(random));
    alarms += compare::test(metric, {}, 0.025).met ? 1 : 0;
  }
  return static_cast<double>(alarms) / trials;
}

TEST(Intervals, RaiseFalseAlarmsAtTheStatedRateAndCatchARealChange) {
  EXPECT_NEAR(alarm_rate(5, 5, 100), 0.025, 0.018);
  EXPECT_NEAR(alarm_rate(30, 30, 100), 0.025, 0.018);
  EXPECT_NEAR(alarm_rate(6, 1, 100), 0.025, 0.018);
  EXPECT_GT(alarm_rate(5, 5, 130), 0.9);
}

TEST(Gates, AWorseRunNeverTurnsAFailureIntoAPass) {
  std::mt19937 random(3);
  std::lognormal_distribution<double> noise(0, 0.3);
  int failures = 0;
  for (int trial = 0; trial < 2000; ++trial) {
    compare::Metric metric;
    metric.a.values.resize(1 + random() % 8);
    metric.b.values.resize(1 + random() % 8);
    for (double& value : metric.a.values) value = 10 * noise(random);
    for (double& value : metric.b.values) value = 20 * noise(random);
    const auto sort = static_cast<compare::Condition::Sort>(trial % 3);
    const compare::Condition condition{sort, true,
                                       sort == compare::Condition::Sort::level ? 14 : 0.1};
    if (!compare::test(metric, condition, 0.025).met) continue;
    ++failures;
    metric.b.values[random() % metric.b.values.size()] *= 1 + random() % 1000;
    ASSERT_TRUE(compare::test(metric, condition, 0.025).met) << trial;
  }
  EXPECT_GT(failures, 500);
}

TEST(Gates, AreMetByAsManyOrdersOfTheRunsAsTheTableOfUSays) {
  // At 2.5% on one side, six runs against seven may have 6 pairs out of order, as 30 orders have.
  std::array<bool, 13> of_b{};
  std::fill(of_b.begin() + 6, of_b.end(), true);
  int met = 0;
  do {
    compare::Metric metric;
    for (std::size_t i = 0; i < of_b.size(); ++i)
      (of_b[i] ? metric.b : metric.a).values.push_back(static_cast<double>(i + 1));
    met += compare::test(metric, {}, 0.025).met ? 1 : 0;
  } while (std::next_permutation(of_b.begin(), of_b.end()));
  EXPECT_EQ(met, 30);
}

class CompareCommand : public testing::Test {
 protected:
  /// A folder with a run for each pause length.
  std::string runs(const std::string& name, const std::vector<Time>& pauses) {
    folder_.write(name + "/notes.txt", "not a run");
    for (std::size_t i = 0; i < pauses.size(); ++i) {
      TextTrace script(lasting(100 * ms), folder_ / (name + "/" + std::to_string(i) + ".tell"));
      script.add("1ms gc.pause {}", pauses[i] * ms);
      script.add("1ms gc.phase 3ms name=mark");
      script.add("50ms gc.allocated total=1M");
      script.path();
    }
    return folder_ / name;
  }

  static int gate(const std::string& condition, const std::string& a, const std::string& b) {
    return run_tool({"compare", "--fail-if", condition, a, b}).status;
  }

 private:
  TempFolder folder_;
};

TEST_F(CompareCommand, GivesWelchsInterval) {
  const Json json =
      tool_json({"compare", "--json", runs("a", {9, 10, 11}), runs("b", {19, 20, 21})});
  std::map<std::string, Json> metrics;
  for (const Json& metric : json["metrics"]) metrics[metric["name"]] = metric;
  // The standard error is sqrt(2/3) ms, with 4 degrees of freedom.
  EXPECT_EQ(metrics["pauses.max"]["change"]["mean"], 10 * ms);
  EXPECT_NEAR(metrics["pauses.max"]["change"]["low"].get<double>(), (10 - 2.7764 * 0.8165) * ms,
              1000);
  EXPECT_EQ(metrics["allocated"]["b"]["mean"], mib);
  EXPECT_EQ(metrics["count.gc.pause"]["a"]["mean"], 1);
  EXPECT_EQ(metrics["span.gc.phase.mean"]["a"]["mean"], 3 * ms);
}

TEST_F(CompareCommand, FailsOnlyWhenTheRunsShowTheLimitToBePassed) {
  const std::string base = runs("base", {9, 10, 11});
  const std::string worse = runs("worse", {19, 20, 21});
  EXPECT_EQ(gate("pauses.max>50%", base, worse), 1);
  EXPECT_EQ(gate("pauses.max>95%", base, worse), 0);
  EXPECT_EQ(gate("pauses.max > +5ms", base, worse), 1);
  EXPECT_EQ(gate("pauses.max>+9ms", base, worse), 0);
  EXPECT_EQ(gate("pauses.max>15ms", worse, worse), 1);
  EXPECT_EQ(gate("pauses.*>0%", worse, base), 0);
  EXPECT_EQ(gate("pauses.total<-20%", worse, base), 1);
  EXPECT_EQ(gate("pauses.max>0%", base, runs("noisy", {2, 12, 30})), 0);
}

TEST_F(CompareCommand, OneDreadfulRunDoesNotSaveTheRest) {
  const std::string base = runs("base", {10, 11, 9, 10, 12});
  const std::string worse = runs("worse", {50, 60, 55, 900, 70});
  for (const char* condition : {"pauses.max>10%", "pauses.max>+5ms", "pauses.max>20ms"}) {
    EXPECT_EQ(gate(condition, base, worse), 1) << condition;
    EXPECT_EQ(gate(condition, base, base), 0) << condition;
  }
  EXPECT_EQ(
      run_tool({"compare", "--to", "500us", "--fail-if", "count.gc.pause>+0", base, worse}).status,
      0);
}

TEST_F(CompareCommand, AbsentIsNotZero) {
  const std::string base = runs("base", {5});
  TextTrace unrecorded(lasting(100 * ms));
  for (const std::string metric :
       {"pauses.max", "pauses.count", "count.gc.pause", "phase.mark", "allocated"}) {
    const Outcome outcome =
        run_tool({"compare", "--fail-if", metric + ">10%", base, unrecorded.path()});
    EXPECT_EQ(outcome.status, 1) << metric;
    EXPECT_THAT(outcome.err, HasSubstr("B did not record " + metric));
  }
  TextTrace never_paused(lasting(100 * ms));
  never_paused.add("1ms gc.allocated total=1M");
  EXPECT_EQ(gate("pauses.max>1ms", base, never_paused.path()), 0);
  EXPECT_EQ(gate("phase.mark>0%", base, never_paused.path()), 0);

  TextTrace not_looked_for(lasting(100 * ms));
  not_looked_for.add("1ms gc.allocated total=1M");
  not_looked_for.add(R"(declare unseen gc.pause "No hook")");
  EXPECT_EQ(gate("pauses.max>1ms", base, not_looked_for.path()), 1);

  TextTrace lossy(lasting(100 * ms));
  lossy.add("1ms gc.pause 1ms");
  lossy.add("lost 1000");
  EXPECT_EQ(gate("pauses.total>10%", base, lossy.path()), 1);
}

TEST_F(CompareCommand, SingleRunsAreComparedBareWithAWarning) {
  const Outcome outcome = run_tool({"compare", "--fail-if", "pauses.max>10%",
                                    runs("a", {10}) + "/0.tell", runs("b", {12}) + "/0.tell"});
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.out, HasSubstr("+20.0%"));
  EXPECT_THAT(outcome.err, HasSubstr("cannot tell a change from noise"));
  EXPECT_EQ(gate("pauses.max>10%", runs("c", {10}), runs("d", {11})), 0);
}

TEST_F(CompareCommand, AConditionThatChecksNothingIsBadUsage) {
  const std::string base = runs("base", {9, 10});
  for (const char* condition :
       {"pause.max>10%", "pauses.max", "pauses.max>10", "allocated>5ms", "duration<5%"}) {
    EXPECT_EQ(gate(condition, base, base), 2) << condition;
  }
}

}  // namespace
}  // namespace telltale::test
