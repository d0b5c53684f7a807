// Nothing is deleted on a guess, and what others delete is noticed.

#include <filesystem>

#include "guest/recorder/driver.hpp"
#include "support/tool.hpp"

namespace telltale::test {
namespace {

class Keeping : public Recorder {
 protected:
  /// With no helper, which would still be at work on the files.
  void die() const {
    ASSERT_NE(run(command({"die", "kill", "1"}), options({{"TELLTALE_HELPER", "off"}})).signal, 0);
  }
  [[nodiscard]] RunOptions waiting(const Variables& variables = {}) const {
    RunOptions chosen = options(variables);
    chosen.keep_input_open = true;
    return chosen;
  }
  void expect_survives(const std::string& tampering, const std::string& error,
                       const std::string& warning) const {
    const Outcome outcome =
        run(command({"tampered_trace", tampering}), options({{"TELLTALE_FILE", ""}}));
    ASSERT_EQ(outcome.status, 0) << outcome;
    EXPECT_EQ(outcome.out, error + "\n");
    EXPECT_NE(outcome.err.find(warning), std::string::npos) << outcome;
    const auto reader = read();
    EXPECT_FALSE(reader.totals().complete);
    EXPECT_TRUE(warns_of(reader, warning));
    EXPECT_TRUE(is_run(ticks_of(reader)[1], 0, 100000));
    EXPECT_EQ(values_of(reader, "test.named", "name"), Texts{"from before"});
    EXPECT_EQ(values_of(reader, "test.named", "address"), Texts{"10:nursery"});
  }
};

TEST_F(Keeping, ATruncatedTraceIsReportedAndWhatFollowsIsReadable) {
  expect_survives("truncate", "Stale file handle", "was truncated");
}

TEST_F(Keeping, ADeletedTraceIsReportedAndWhatFollowsIsReadable) {
  expect_survives("delete", "No such file or directory", "was deleted");
}

TEST_F(Keeping, ARemovedRingIsReportedAndStillServes) {
  Child host(command({"on_request"}), waiting({{"TELLTALE_MODE", "ring"}}));
  ASSERT_TRUE(host.await_output("emitted 0"));
  std::filesystem::remove_all(folder / "rings");
  host.send("\n");
  ASSERT_TRUE(host.await_output("emitted 1"));
  tool_output({"snapshot", "-o", "snapshot.out", std::to_string(host.pid())}, options());
  EXPECT_TRUE(is_run(ticks_of(read("snapshot.out"))[0], 0, 2));
  EXPECT_NE(host.wait().err.find("was removed"), std::string::npos);
  EXPECT_TRUE(warns_of(read(), "was removed"));
  EXPECT_TRUE(is_run(ticks_of(read())[0], 0, 2));
}

TEST_F(Keeping, AMovedTraceStillFindsItsRingAfterOtherRecordings) {
  die();
  std::filesystem::create_directory(folder / "elsewhere");
  std::filesystem::rename(folder / "t.tell", folder / "elsewhere/moved.tell");
  play({"plain_ticks", "10"}, {{"TELLTALE_FILE", "other.tell"}});
  EXPECT_TRUE(is_run(ticks_of(read("elsewhere/moved.tell"))[0], 0, 20000));
  tool_output({"recover", "elsewhere/moved.tell"}, options());
  EXPECT_EQ(rings(), Texts{});
  EXPECT_TRUE(is_whole(read("elsewhere/moved.tell")));
  EXPECT_TRUE(is_run(ticks_of(read("elsewhere/moved.tell"))[0], 0, 20000));
}

TEST_F(Keeping, ARingWithNoTraceIsListedAndThenSavedAsOne) {
  die();
  std::filesystem::remove(folder / "t.tell");
  int listed = 0;
  for (const Json& row : tool_json({"ps", "--json"}, options())) {
    if (row["trace"] == folder / "t.tell") listed += row["state"] == "orphaned" ? 1 : 100;
  }
  EXPECT_EQ(listed, 1);
  tool_output({"recover"}, options());
  EXPECT_EQ(rings(), Texts{});
  ASSERT_EQ(traces().size(), 1U);
  EXPECT_TRUE(traces()[0].starts_with("rescued-"));
  EXPECT_TRUE(is_run(ticks_of(read(traces()[0]))[0], 0, 20000));
}

TEST_F(Keeping, RingsWithNoTraceDoNotPileUpInMemory) {
  if (!hosts_are_plain()) GTEST_SKIP() << "it starts forty hosts";
  constexpr std::size_t crashes = 40;
  for (std::size_t n = 0; n < crashes; ++n) {
    run(command({"die", "kill", "1"}), options({{"TELLTALE_HELPER", "off"}}));
    std::filesystem::remove(folder / "t.tell");
  }
  EXPECT_LT(rings().size(), crashes);
  EXPECT_EQ(rings().size() + traces().size(), crashes);
}

TEST_F(Keeping, RecoverKeepsAPartWhoseRingItCannotSee) {
  std::filesystem::create_directory(folder / "t.tell.parts");
  const Variables as_part{{"TELLTALE_FILE", "t.tell.parts/node-1.tell"}};
  ASSERT_NE(run(command({"die", "kill", "1"}), options(as_part)).signal, 0);
  std::filesystem::rename(folder / "rings", folder / "on another node");
  EXPECT_NE(run_tool({"recover", "t.tell"}, options()).err.find("kept"), std::string::npos);
  std::filesystem::rename(folder / "on another node", folder / "rings");
  tool_output({"recover", "t.tell"}, options());
  EXPECT_FALSE(std::filesystem::exists(folder / "t.tell.parts"));
  EXPECT_TRUE(is_whole(read()));
  EXPECT_TRUE(is_run(ticks_of(read())[0], 0, 20000));
}

TEST_F(Keeping, TheNumberOfRotatedFilesHoldsAcrossRestarts) {
  for (int restart = 1; restart <= 6; ++restart) {
    play({"plain_ticks", std::to_string(restart * 20000)}, {{"TELLTALE_ROTATE_SIZE", "64K"},
                                                            {"TELLTALE_ROTATE_KEEP", "3"},
                                                            {"TELLTALE_BUFFER", "64K"}});
    EXPECT_LE(list_folder(folder.path()).size(), 3U + 1) << "with the folder of rings";
  }
  std::uint64_t last = 0;
  for (const std::uint64_t n : Numbers(ticks_of(read("."))[0])) last = std::max(last, n);
  EXPECT_EQ(last, 119999U);
}

}  // namespace
}  // namespace telltale::test
