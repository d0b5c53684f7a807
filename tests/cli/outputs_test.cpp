// What the commands that write a file promise: see src/cli/output.hpp.
#include <filesystem>

#include "cli/traces.hpp"
#include "viewer/sample.hpp"

namespace telltale::test {
namespace {

namespace fs = std::filesystem;

class Outputs : public testing::Test {
 protected:
  Outputs() {
    fs::permissions(folder_.path(), fs::perms(0755));
    fs::create_directory(folder_ / "two");
    fs::permissions(folder_ / "two", fs::perms(0755));
    for (const char* name : {"two/a1.tell", "two/a2.tell"}) {
      SampleTrace sample(folder_ / name, 1);
      sample.add_events(100);
      sample.add_other_domains();
      sample.writer().close();
    }
  }

  /// In the folder, and with the usual umask.
  [[nodiscard]] Outcome tool(Lines command, const Lines& more) const {
    command.insert(command.begin(), {"sh", "-c", "umask 022; exec \"$@\"", "-", tool_path()});
    command.insert(command.end(), more.begin(), more.end());
    return run(command, {.folder = folder_.path()});
  }

  /// Whether any file at or under `name` has a permission to read for its group or for others.
  [[nodiscard]] bool others_can_read(const std::string& name) const {
    const Outcome found = run({"find", folder_ / name, "-type", "f", "-perm", "/044"});
    EXPECT_EQ(found.status, 0) << found;
    return !found.out.empty();
  }

  const std::vector<Lines> writers_{{"report"},
                                    {"convert"},
                                    {"cut", "--from", "1us"},
                                    {"export", "--to", "perfetto"},
                                    {"export", "--to", "gctrace"}};
  TempFolder folder_;
};

TEST_F(Outputs, NoCommandWritesOverAnInputOrAnotherTrace) {
  const std::string before = read_file(folder_ / "two/a1.tell");
  fs::create_symlink("two/a1.tell", folder_ / "link");
  for (const Lines& writer : writers_) {
    for (const Lines& slip : std::vector<Lines>{{"-o", "two/a1.tell", "two"},
                                                {"-o", "two/a1.tell", "two/a2.tell"},
                                                {"-o", "link", "two/a2.tell"},
                                                {"--force", "-o", "two/../two/a1.tell", "two"}}) {
      const Outcome outcome = tool(writer, slip);
      EXPECT_EQ(outcome.status, 2) << writer.front() << ' ' << outcome;
      ASSERT_EQ(read_file(folder_ / "two/a1.tell"), before) << writer.front() << ' ' << slip[1];
    }
  }
}

TEST_F(Outputs, AForeignTraceIsATraceToo) {
  ASSERT_EQ(tool({"export", "--to", "gctrace"}, {"-o", "b1", "two/a1.tell"}).status, 0);
  fs::copy(folder_ / "b1", folder_ / "b2");
  for (const Lines& writer : writers_) {
    EXPECT_EQ(tool(writer, {"-o", "b1", "b2"}).status, 2) << writer.back();
  }
  EXPECT_EQ(read_file(folder_ / "b1"), read_file(folder_ / "b2"));
}

TEST_F(Outputs, ACommandCanBeRunAgain) {
  for (const Lines& writer : writers_) {
    for (int round = 0; round < 2; ++round) {
      const Outcome outcome = tool(writer, {"-o", "made-" + writer.back(), "two/a1.tell"});
      EXPECT_EQ(outcome.status, 0) << writer.back() << ' ' << outcome;
    }
  }
}

TEST_F(Outputs, ForceReplacesATrace) {
  ASSERT_EQ(tool({"report"}, {"--force", "-o", "two/a1.tell", "two/a2.tell"}).status, 0);
  EXPECT_TRUE(read_file(folder_ / "two/a1.tell").starts_with("<!doctype html>"));
}

TEST_F(Outputs, NoneIsMoreReadableThanItsInput) {
  fs::permissions(folder_ / "two/a1.tell", fs::perms(0600));
  fs::permissions(folder_ / "two/a2.tell", fs::perms(0644));
  std::vector<Lines> all = writers_;
  for (const char* format : {"ctf", "otf2", "parquet"}) all.push_back({"export", "--to", format});
  for (const Lines& writer : all) {
    const Outcome outcome = tool(writer, {"-o", writer.back(), "two/a1.tell"});
    ASSERT_EQ(outcome.status, 0) << outcome;
    EXPECT_FALSE(others_can_read(writer.back())) << writer.back();
  }

  const auto report_is_open = [&](const char* output, const char* input) {
    EXPECT_EQ(tool({"report"}, {"-o", output, input}).status, 0);
    return others_can_read(output);
  };
  EXPECT_TRUE(report_is_open("page", "two/a2.tell"));
  EXPECT_FALSE(report_is_open("page", "two/a1.tell")) << "in place of one that was open";
  EXPECT_FALSE(report_is_open("of-a-folder", "two"));
  fs::permissions(folder_ / "two", fs::perms(0700));
  EXPECT_FALSE(report_is_open("from-a-closed-folder", "two/a2.tell"));
}

}  // namespace
}  // namespace telltale::test
