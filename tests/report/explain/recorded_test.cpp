// Real programs under `record`. A busy machine may add findings of its own, so each test looks for
// the one that it planted.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>

#include "support/require.hpp"
#include "support/tool.hpp"

namespace telltale::test {
namespace {

using testing::AnyOf;
using testing::HasSubstr;

/// Recorded with no privilege.
Json explain_troubled(const std::string& trouble, const std::string& manner,
                      const std::string& confinement = "plain") {
  const TempFolder folder;
  const Outcome outcome = run({CONFINE, confinement, tool_path(), "record", "-q", "-o",
                               folder / "t.tell", "--", TROUBLED, trouble, manner},
                              {.environment = {{"TELLTALE_RING_DIR", folder / "rings"}}});
  EXPECT_EQ(outcome.status, 0) << outcome;
  return tool_json({"explain", "--json", folder / "t.tell"});
}

/// Empty if there is none.
std::string text_with_cause(const Json& result, const std::string& kind, const std::string& cause) {
  for (const Json& finding : result["findings"]) {
    if (finding["kind"] == kind && finding["cause"] == cause) return finding["text"];
  }
  return {};
}

bool was_sampled(const Json& result) {
  return std::ranges::none_of(result["unseen"], [](const Json& unseen) {
    return unseen["subject"] == "os.sample" || unseen["subject"] == "os.fault";
  });
}

class Recorded : public testing::TestWithParam<std::string> {
 protected:
  static std::string kind() { return GetParam() == "spans" ? "slow_span" : "stall"; }
};

INSTANTIATE_TEST_SUITE_P(Explain, Recorded, testing::Values("spans", "bare"),
                         [](const auto& each) { return each.param; });

TEST_P(Recorded, AMutexAndItsHolder) {
  const Json result = explain_troubled("lock", GetParam());
  const std::string text = text_with_cause(result, kind(), "lock");
  EXPECT_THAT(text, HasSubstr("count_stock")) << result["findings"];
  EXPECT_THAT(text, HasSubstr("held by thread \"stocktaker"));
  EXPECT_THAT(text, HasSubstr("print_labels"));
}

TEST_P(Recorded, AReadOfAPipe) {
  const Json result = explain_troubled("pipe", GetParam());
  EXPECT_THAT(text_with_cause(result, kind(), "io"), HasSubstr("read_quote")) << result["findings"];
}

TEST_P(Recorded, ASleep) {
  const Json result = explain_troubled("sleep", GetParam());
  EXPECT_THAT(text_with_cause(result, kind(), "sleep"), HasSubstr("print_labels"))
      << result["findings"];
}

TEST_P(Recorded, AStop) {
  const Json result = explain_troubled("stop", GetParam());
  EXPECT_NE(text_with_cause(result, kind(), "stopped"), "") << result["findings"];
}

/// Work has to queue on a busy machine, which may then be the greater cause.
TEST_P(Recorded, WorkAndPageFaults) {
  for (const auto& [trouble, cause, function] :
       {std::tuple("cpu", "cpu", "plan_route"), {"faults", "page_faults", "clear_shelves"}}) {
    const Json result = explain_troubled(trouble, GetParam());
    const auto planted = std::ranges::find_if(
        result["findings"], [](const Json& each) { return each["kind"] == kind(); });
    ASSERT_NE(planted, result["findings"].end()) << result["findings"];
    EXPECT_THAT((*planted)["cause"], AnyOf(cause, "run_queue"));
    EXPECT_GT((*planted)["evidence"].value(cause + std::string("_ns"), 0.0), 150e6) << *planted;
    if ((*planted)["cause"] == cause && was_sampled(result)) {
      EXPECT_THAT((*planted)["text"].get<std::string>(), HasSubstr(function));
    }
  }
}

TEST_P(Recorded, AHealthyProgramIsBlamedForNothing) {
  const Json result = explain_troubled("none", GetParam());
  for (const Json& finding : result["findings"]) {
    EXPECT_EQ(finding.value("cause", ""), "run_queue") << finding;
  }
}

TEST(Explain, WithNoSamplingTheCausesHoldAndItSaysWhatIsMissing) {
  const Json faults = explain_troubled("faults", "spans", "no-perf");
  EXPECT_GT(faults["findings"].at(0)["evidence"].value("page_faults_ns", 0.0), 150e6) << faults;
  EXPECT_FALSE(was_sampled(faults));
  const Json lock = explain_troubled("lock", "spans", "no-perf");
  EXPECT_THAT(text_with_cause(lock, "slow_span", "lock"), HasSubstr("print_labels")) << lock;
}

TEST(Explain, AnUnmodifiedRedisThatSleeps) {
  TELLTALE_REQUIRE_PROGRAM("redis-server");
  const TempFolder folder;
  const std::string socket = folder / "socket";
  Child record(
      {tool_path(), "record", "-q", "-o", folder / "t.tell", "--", "redis-server", "--port", "0",
       "--unixsocket", socket, "--save", "", "--enable-debug-command", "local"},
      {.environment = {{"TELLTALE_RING_DIR", folder / "rings"}}, .folder = folder.path()});
  const auto tell = [&](std::vector<std::string> words) {
    words.insert(words.begin(), {"redis-cli", "-s", socket});
    return run(words).status == 0;
  };
  ASSERT_TRUE(eventually([&] { return tell({"ping"}); }));
  ASSERT_TRUE(tell({"-r", "30", "-i", "0.01", "ping"}));
  ASSERT_TRUE(tell({"debug", "sleep", "0.6"}));
  ASSERT_TRUE(tell({"-r", "10", "-i", "0.01", "ping"}));
  tell({"shutdown", "nosave"});
  ASSERT_EQ(record.wait().status, 0);
  const Json result = tool_json({"explain", "--json", folder / "t.tell"});
  EXPECT_THAT(text_with_cause(result, "stall", "sleep"), HasSubstr("debugCommand"))
      << result["findings"];
}

}  // namespace
}  // namespace telltale::test
