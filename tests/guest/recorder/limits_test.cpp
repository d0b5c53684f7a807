// A small guest: what it takes of memory and system calls, and odd file systems.

#include <elf.h>
#include <seccomp.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstring>
#include <filesystem>
#include <list>
#include <regex>

#include "guest/recorder/driver.hpp"

namespace telltale::test {
namespace {

class SmallGuest : public Recorder {
 protected:
  void SetUp() override {
    if (!hosts_are_plain()) GTEST_SKIP() << "sanitizers and emulators have needs of their own";
  }
  const Variables not_recording{{"TELLTALE_FILE", ""}};
};

std::uint64_t loaded_size(const std::string& library) {
  const std::string bytes = read_file(library);
  Elf64_Ehdr file{};
  std::memcpy(&file, bytes.data(), sizeof file);
  std::uint64_t end = 0;
  for (std::size_t i = 0; i < file.e_phnum; ++i) {
    Elf64_Phdr segment{};
    std::memcpy(&segment, &bytes.at(file.e_phoff + i * sizeof segment), sizeof segment);
    if (segment.p_type == PT_LOAD) end = std::max(end, segment.p_vaddr + segment.p_memsz);
  }
  return end;
}

TEST_F(SmallGuest, AHostThatIsNotRecordingMapsUnderAMegabyte) {
  const std::uint64_t growth = std::stoull(play({"growth_when_not_recording"}, not_recording));
  EXPECT_LT(loaded_size(TELLTALE_SHARED_LIBRARY) + growth * 1024, 1U << 20) << growth;
}

TEST_F(SmallGuest, StartingAndStoppingTakesNoMoreAddressSpaceEachTime) {
  EXPECT_LT(std::stoi(play({"restarts", "100"}, not_recording)), 256);
  EXPECT_LT(
      std::stoi(play({"restarts", "10000"}, {{"TELLTALE_FILE", ""}, {"TELLTALE_HELPER", "off"}})),
      256);
  EXPECT_EQ(values_of(read(), "test.tick", "n"), Texts{"9999"});
}

TEST_F(SmallGuest, UnderAnyLimitOnAddressSpaceItRecordsOrSaysWhyNot) {
  int recorded_whole = 0;
  int refused = 0;
  for (std::uint64_t spare = 256; spare < 400000; spare += spare / 5) {
    SCOPED_TRACE(spare);
    std::filesystem::remove(folder / "t.tell");
    const Outcome outcome = run(command({"plain_ticks", "5000"}),
                                options({{"SPARE_KILOBYTES", std::to_string(spare)}}));
    ASSERT_EQ(outcome.status, 0) << outcome;
    if (!outcome.err.empty()) {
      ++refused;
      continue;
    }
    const auto reader = read();
    EXPECT_EQ(count_of(reader, "test.tick") + reader.totals().lost, 5000U);
    recorded_whole += is_whole(reader) ? 1 : 0;
  }
  EXPECT_GT(recorded_whole, 0);
  EXPECT_GT(refused, 0);
}

TEST_F(SmallGuest, WithMemoryLockedItRecordsOrSaysWhyNot) {
  chmod(folder.path().c_str(), 0777);
  for (const char* when : {"before", "after"}) {
    SCOPED_TRACE(when);
    const Outcome outcome = run(command({"locked_memory", when}), options(not_recording));
    ASSERT_EQ(outcome.status, 0) << outcome;
    EXPECT_EQ(outcome.out, "recorded\n");
    EXPECT_TRUE(is_run(ticks_of(read())[0], 0, 100000));
  }
}

TEST_F(SmallGuest, AFileSystemThatMapsOwnersGetsOneFile) {
  if (geteuid() != 0) GTEST_SKIP() << "only root can make files for another user";
  chmod(folder.path().c_str(), 0777);
  play({"foreign_owner"}, not_recording);
  EXPECT_EQ(list_folder(folder.path()), (Texts{"rings", "t.tell"}));
  EXPECT_TRUE(is_run(ticks_of(read())[0], 0, 10));
}

TEST_F(SmallGuest, WithoutLocksNoTwoProcessesTakeOneFile) {
  constexpr std::size_t racers = 12;
  RunOptions each = options({{"REFUSE_LOCKS", "1"}});
  each.keep_input_open = true;
  std::list<Child> hosts;
  for (std::size_t n = 0; n < racers; ++n) hosts.emplace_back(command({"on_request"}), each);
  for (const Child& host : hosts) ASSERT_TRUE(host.await_output("emitted 0"));
  for (Child& host : hosts) EXPECT_EQ(host.wait().status, 0);
  EXPECT_EQ(traces().size(), racers);
  EXPECT_TRUE(is_whole(read(".")));
  EXPECT_EQ(count_of(read("."), "test.tick"), racers);
}

/// The numbers of the calls in those rows of the manual's table, and of the host's own.
std::string allowed_calls(const Texts& rows) {
  std::string names =
      "`brk` `clone` `clone3` `close_range` `exit` `ioctl` `mprotect` `read` `rseq` `rt_sigaction` "
      "`set_robust_list` "
      "`wait4` `write`";
  const std::string manual = read_file(source_path("docs/flight-recorder.md"));
  for (const std::string& row : rows) {
    const std::size_t start = manual.find("\n| " + row, manual.find("### System calls"));
    names += manual.substr(start, manual.find('\n', start + 1) - start);
  }
  std::string numbers;
  const std::regex call("`([a-z_0-9]+)`");
  for (std::sregex_iterator each(names.begin(), names.end(), call), end; each != end; ++each) {
    const int number = seccomp_syscall_resolve_name(each->str(1).c_str());
    if (number >= 0) numbers += " " + std::to_string(number);
  }
  return numbers;
}

class SystemCalls : public SmallGuest {
 protected:
  void play_whole_interface(const Texts& words, Variables variables, bool has_helper) {
    variables.insert({{"TELLTALE_BUFFER", "256K"},
                      {"TELLTALE_ROTATE_SIZE", "256K"},
                      {"TELLTALE_TRIGGER", "test.work"}});
    RunOptions chosen = options(variables);
    chosen.keep_input_open = true;
    Child host(words, chosen);
    ASSERT_TRUE(host.await_output("ready")) << host.wait();
    if (has_helper) {
      EXPECT_TRUE(eventually([&] { return rings().size() == 1; }));
      const pid_t helper = helper_of(host.pid());
      EXPECT_TRUE(helper != 0 && !has_ended(helper));
    }
    const Outcome outcome = host.wait();
    ASSERT_EQ(outcome.status, 0) << outcome;
    EXPECT_EQ(count_of(read("."), "test.tick"), 600000U);
  }
};

TEST_F(SystemCalls, AHostWithNoWatcherMakesOnlyThoseInTheManual) {
  play_whole_interface(
      command({"whole_interface"}),
      {{"TELLTALE_HELPER", "off"}, {"ALLOWED_CALLS", allowed_calls({"Any recording"})}}, false);
}

TEST_F(SystemCalls, AHostUnderRecordMakesOnlyThoseInTheManual) {
  play_whole_interface(recorded({"whole_interface"}),
                       {{"ALLOWED_CALLS", allowed_calls({"Any recording", "With a watcher"})}},
                       false);
}

TEST_F(SystemCalls, AHostAndItsHelperMakeOnlyThoseInTheManual) {
  play_whole_interface(
      command({"whole_interface"}),
      {{"ALLOWED_CALLS", allowed_calls({"Any recording", "With a watcher", "With a helper"})}},
      true);
}

TEST_F(SystemCalls, TheFilterKillsAHostThatMakesAnother) {
  const Outcome outcome =
      run(command({"whole_interface"}), options({{"ALLOWED_CALLS", allowed_calls({})}}));
  EXPECT_EQ(outcome.signal, SIGSYS) << outcome;
}

}  // namespace
}  // namespace telltale::test
