// The kernel's and JITs' text, in the forms that this machine may not show.
#include <fcntl.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <unistd.h>

#include <filesystem>

#include "control/observe/kernel/mappings.hpp"
#include "control/observe/kernel/quota.hpp"
#include "control/observe/kernel/task.hpp"
#include "control/observe/stacks/binary.hpp"
#include "control/observe/stacks/perf_map.hpp"
#include "support/files.hpp"

namespace telltale::control::observe {
namespace {

using testing::ElementsAre;

TEST(ProcText, AThreadsNameMayLookLikeFields) {
  const std::string rest =
      " D 1 2 3 0 -1 4194560 111 0 22 0 5 3 0 0 20 0 1 0 900 4096 10 18446744073709551615 "
      "4194304 4198400 140737488347136 0 0 0 0 0 0 0 0 0 17 6 0 0 0\n";
  const std::optional<Stat> stat = parse_stat("12 (a) R (1\n2)" + rest);
  ASSERT_TRUE(stat);
  EXPECT_EQ(stat->name, "a) R (1\n2");
  EXPECT_EQ(stat->state, 'D');
  EXPECT_EQ(stat->minor_faults, 111U);
  EXPECT_EQ(stat->major_faults, 22U);
  EXPECT_EQ(stat->processor, 6U);
  EXPECT_EQ(stat->image, (Image{4194304, 140737488347136}));
  EXPECT_FALSE(parse_stat("12 (a)" + rest.substr(0, 40)));
  EXPECT_FALSE(parse_stat(""));
}

TEST(ProcText, MappingsAreToldApartByTheirNeighbours) {
  const MappingTotals totals = add_up_by_kind(parse_mappings(
      "400000-401000 r-xp 00000000 08:01 5    /opt/my app/run\nRss:  4 kB\nVmFlags: rd ex\n"
      "500000-600000 rw-p 00000000 00:00 0    [heap]\nRss:  100 kB\n"
      "7f0000000000-7f0000021000 rw-p 00000000 00:00 0 \nRss:  20 kB\n"
      "7f0000021000-7f0004000000 ---p 00000000 00:00 0 \nRss:  0 kB\n"
      "7f0004000000-7f0004100000 rw-p 00000000 00:00 0 \nRss:  7 kB\n"
      "7f0005000000-7f0005001000 ---p 00000000 00:00 0 \nRss:  0 kB\n"
      "7f0005001000-7f0005801000 rw-p 00000000 00:00 0 \nRss:  16 kB\n"
      "7f0006000000-7f0006100000 rw-s 00000000 00:19 9    /dev/shm/ring\nRss:  50 kB\n"
      "7f0007000000-7f0007100000 rw-s 00000000 08:01 6    /var/table.db\nRss:  30 kB\n"
      "7ffc00000000-7ffc00021000 rw-p 00000000 00:00 0    [stack]\nRss:  8 kB\n"));
  std::vector<std::pair<std::uint64_t, std::uint32_t>> found;
  for (const auto& kind : totals) found.emplace_back(kind.resident / 1024, kind.count);
  using testing::Pair;
  EXPECT_THAT(found, ElementsAre(Pair(120, 2), Pair(24, 2), Pair(7, 1), Pair(34, 2), Pair(50, 1)));
}

TEST(ProcText, FindsTheCgroupsOfEitherVersion) {
  const std::string mounts =
      "30 25 0:26 / /sys/fs/cgroup/unified rw shared:4 - cgroup2 cgroup2 rw\n"
      "31 25 0:27 / /sys/fs/cgroup/cpuset rw - cgroup cgroup rw,cpuset\n"
      "32 25 0:28 /docker/ab /sys/fs/cgroup/cpu rw - cgroup cgroup rw,cpu,cpuacct\n";
  EXPECT_THAT(cgroup_folders("0::/a/b\n", mounts),
              ElementsAre("/sys/fs/cgroup/unified/a/b", "/sys/fs/cgroup/unified/a",
                          "/sys/fs/cgroup/unified"));
  EXPECT_THAT(cgroup_folders("3:cpuset:/x\n2:cpu,cpuacct:/docker/ab\n0::/a\n", mounts),
              ElementsAre("/sys/fs/cgroup/cpu"));
  EXPECT_THAT(cgroup_folders("2:cpu,cpuacct:/docker/abc\n", mounts), ElementsAre());
}

TEST(ProcText, AQuotaRemembersWhenItsThrottlingsEnded) {
  const test::TempFolder folder;
  Quota quota(folder.path());
  for (const auto& [time, microseconds] : {std::pair(1, 500), {2, 700}, {3, 700}, {4, 1000}}) {
    folder.write("cpu.stat", "nr_throttled 9\nthrottled_usec " + std::to_string(microseconds));
    quota.look(time);
  }
  EXPECT_EQ(quota.throttled_since(0), 500'000);
  EXPECT_EQ(quota.throttled_since(2), 300'000);
}

class JitNames : public testing::Test {
 protected:
  [[nodiscard]] PerfMap map(uid_t owner = geteuid(), Time not_before = 0) const {
    return {Descriptor(open(folder.path().c_str(), O_PATH)), 5, owner, not_before};
  }
  test::TempFolder folder;
};

TEST_F(JitNames, LaterCodeReplacesEarlierAndHalfALineWaits) {
  const std::string lines = "1000 100 old\nnonsense\n0x0000000000001080 0x10 int Main.run()\r\n";
  folder.write("perf-5.map", lines + "2000 10 unfin");
  PerfMap names = map();
  ASSERT_TRUE(names.read_on(4096));
  EXPECT_EQ(names.find(0x1000), nullptr);
  EXPECT_EQ(names.find(0x108f)->name, "int Main.run()");
  EXPECT_EQ(names.find(0x1090), nullptr);
  EXPECT_EQ(names.find(0x2000), nullptr);
  folder.write("perf-5.map", lines + "2000 10 unfinished\n");
  ASSERT_TRUE(names.read_on(4096));
  EXPECT_EQ(names.find(0x2000)->name, "unfinished");
  EXPECT_FALSE(names.read_on(4096));
}

TEST_F(JitNames, OnlyTheProcesssOwnFileIsBelieved) {
  const std::string path = folder.write("perf-5.map", "1000 100 name\n");
  EXPECT_FALSE(map(geteuid() + 1).read_on(4096));
  EXPECT_FALSE(map(geteuid(), read_clock(CLOCK_REALTIME) + second).read_on(4096));
  std::filesystem::rename(path, folder / "other");
  std::filesystem::create_symlink("other", path);
  EXPECT_FALSE(map().read_on(4096));
}

TEST(WatchedBinary, OneThatIsCutShortOrIsNoneGivesNoRules) {
  const test::TempFolder folder;
  const std::string whole = test::read_file(WATCHED_HOSTS "watched");
  Binaries binaries;
  const auto count_rules = [](Binary& binary) {
    int rules = 0;
    for (std::uint64_t at = 0; at < 0x6000; at += 16)
      rules += binary.rule_at(at) != nullptr ? 1 : 0;
    return rules;
  };
  const std::shared_ptr<Binary> shortened = binaries.open(folder.write("shortened", whole));
  EXPECT_GT(count_rules(*binaries.open(folder.write("whole", whole))), 10);
  folder.write("shortened", "");
  EXPECT_GT(count_rules(*shortened), 10) << "its table was read while it was whole";
  for (const std::size_t size : {0, 3, 70, 900}) {
    const std::string path = folder.write(std::to_string(size), whole.substr(0, size));
    EXPECT_EQ(count_rules(*binaries.open(path)), 0) << size;
  }
  EXPECT_EQ(binaries.open(folder.path()), nullptr);
}

}  // namespace
}  // namespace telltale::control::observe
