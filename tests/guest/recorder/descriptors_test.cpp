// The recorder's files and the host's keep out of each other's way.

#include <filesystem>

#include "driver.hpp"

namespace telltale::test {
namespace {

class Descriptors : public Recorder {
 protected:
  void SetUp() override {
    if (hosts_are_emulated()) GTEST_SKIP() << "the emulator cannot start a helper";
  }

  void expect_churn_is_harmless(Variables variables) {
    variables["TELLTALE_BUFFER"] = "256K";
    play({"churn_descriptors", "200"}, variables);
    EXPECT_EQ(read_file(folder / "mine"), "");
  }
};

TEST_F(Descriptors, AHostThatReusesEveryOneKeepsItsFiles) {
  std::filesystem::create_directory(folder / "elsewhere");
  play({"close_everything"}, {{"TELLTALE_BUFFER", "1M"}});
  EXPECT_EQ(list_folder(folder / "elsewhere"), Texts{"mine"});
  EXPECT_EQ(read_file(folder / "elsewhere/mine"), "");
  const auto reader = read();
  EXPECT_TRUE(reader.totals().complete);
  EXPECT_TRUE(is_run(ticks_of(reader)[0], 0, 250000));
  EXPECT_EQ(rings(), Texts{});
}

TEST_F(Descriptors, DrainingNeverTouchesTheHosts) {
  expect_churn_is_harmless({});
  EXPECT_TRUE(is_whole(read()));
  EXPECT_TRUE(is_run(ticks_of(read())[0], 0, 400000));
}

TEST_F(Descriptors, RotationNeverTouchesTheHosts) {
  expect_churn_is_harmless({{"TELLTALE_ROTATE_SIZE", "10K"}});
  EXPECT_GE(traces().size(), 3U);
  EXPECT_TRUE(is_whole(read(".")));
  EXPECT_TRUE(is_run(ticks_of(read("."))[0], 0, 400000));
}

TEST_F(Descriptors, TriggeredSnapshotsNeverTouchTheHosts) {
  expect_churn_is_harmless({{"TELLTALE_MODE", "ring"},
                            {"TELLTALE_TRIGGER", "test.work"},
                            {"TELLTALE_TRIGGER_INTERVAL", "2ms"}});
  EXPECT_GT(count_of(read("t.snapshot-000002.tell"), "test.tick"), 0U);
}

TEST_F(Descriptors, TheHostsPipesStillEndAndItsLocksHold) {
  play({"start_with_open_files"}, {{"TELLTALE_FILE", ""}});
}

TEST_F(Descriptors, NoneKeepsTheDiskSpaceOfARemovedPart) {
  play({"outlive_old_parts"}, {{"TELLTALE_ROTATE_SIZE", "50K"},
                               {"TELLTALE_ROTATE_KEEP", "2"},
                               {"TELLTALE_BUFFER", "256K"}});
}

TEST_F(Descriptors, ATraceThatIsMovedAfterRotationIsStillFinished) {
  std::filesystem::create_directory(folder / "before");
  // A further rotation may fall due, and warn that the folder has gone.
  const Outcome outcome =
      run(command({"move_rotated_trace"}),
          options({{"TELLTALE_FILE", "before/t.tell"}, {"TELLTALE_ROTATE_AGE", "300ms"}}));
  EXPECT_EQ(outcome.status, 0) << outcome;
  EXPECT_TRUE(read("after").totals().complete);
  EXPECT_TRUE(is_run(ticks_of(read("after"))[0], 0, 20));
}

}  // namespace
}  // namespace telltale::test
