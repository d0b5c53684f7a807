// Real jobs under both families of MPI libraries, checked against what their programs say they did.
#include <fmt/core.h>
#include <gtest/gtest.h>
#include <unistd.h>

#include <algorithm>
#include <cstdint>
#include <map>
#include <set>
#include <sstream>
#include <string>
#include <vector>

#include "support/require.hpp"
#include "support/tool.hpp"

namespace telltale::test {
namespace {

using Words = std::vector<std::string>;

Words operator+(Words first, const Words& rest) {
  first.insert(first.end(), rest.begin(), rest.end());
  return first;
}

std::string column_of(const std::string& input, const std::string& sql) {
  std::string all;
  for (const Json& row : query(input, sql)) all += row.front().get<std::string>() + "; ";
  return all;
}

class Mpi : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override { TELLTALE_REQUIRE_PROGRAM("mpiexec." + GetParam()); }

  static std::string program(const std::string& name) {
    return MPI_PROGRAMS + GetParam() + '/' + name;
  }

  /// All on this machine, and with no network but loopback.
  [[nodiscard]] Words launcher(int ranks) const {
    Words command{"mpiexec." + GetParam(), "-n", std::to_string(ranks)};
    if (GetParam() == "mpich") {
      return command + Words{"-launcher", "fork",  "-hosts",  "127.0.0.1", "-iface",
                             "lo",        "-genv", "UCX_TLS", "self,sm"};
    }
    command.emplace_back("--oversubscribe");
    if (geteuid() == 0) command.emplace_back("--allow-run-as-root");
    const std::map<std::string, std::string> settings{{"plm", "isolated"},
                                                      {"pml", "ob1"},
                                                      {"btl", "self,vader"},
                                                      {"osc", "sm"},
                                                      {"oob_tcp_if_include", "lo"},
                                                      {"mpi_yield_when_idle", "1"},
                                                      {"orte_tmpdir_base", folder_.path()}};
    for (const auto& [name, value] : settings) command = command + Words{"--mca", name, value};
    return command;
  }

  [[nodiscard]] Outcome record(const Words& command) const {
    return run_tool(Words{"record", "-o", trace_, "--probe", "mpi", "--"} + command,
                    {.timeout = std::chrono::seconds(120)});
  }

  [[nodiscard]] Json profile(const Words& options = {}) const {
    return tool_json(Words{"profile", "--json", trace_} + options);
  }

  const TempFolder folder_;
  const std::string trace_ = folder_ / "job.tell";
};

INSTANTIATE_TEST_SUITE_P(Each, Mpi, testing::Values("openmpi", "mpich"),
                         [](const auto& test) { return test.param; });

TEST_P(Mpi, TheSlowRankIsNamedAndHoldsTheCriticalPath) {
  const Outcome outcome = record(launcher(4) + Words{program("heat"), "3", "40"});
  ASSERT_EQ(outcome.status, 0) << outcome;
  const Json found = profile();
  EXPECT_EQ(found["ranks"].size(), 4U);
  EXPECT_EQ(found["imbalance"]["outliers"][0]["rank"], 3);
  EXPECT_EQ(found["critical_path"]["ranks"][0]["rank"], 3);
  EXPECT_EQ(found["messages"]["matched"], 40 * 6);
  EXPECT_EQ(found["findings"][0]["kind"], "imbalance");
  EXPECT_EQ(found["findings"][0]["evidence"]["rank"], 3);
  EXPECT_EQ(found["clocks"]["corrected"], false);
}

TEST_P(Mpi, MessagesAreThoseThatTheProgramSaysItGot) {
  const std::string traces = folder_ / "run";
  const Outcome outcome =
      run(launcher(4) + Words{tool_path(), "record", "--probe", "mpi", "-o", traces + "/%r.tell",
                              "--", "sh", "-c", R"("$0" > "$1/got$OMPI_COMM_WORLD_RANK$PMI_RANK")",
                              program("calls"), folder_.path()},
          {.timeout = std::chrono::seconds(120)});
  ASSERT_EQ(outcome.status, 0) << outcome;
  EXPECT_EQ(list_folder(traces), (Words{"0.tell", "1.tell", "2.tell", "3.tell"}));
  std::multiset<std::string> said;
  for (int rank = 0; rank < 4; ++rank) {
    std::istringstream lines(read_file(folder_ / fmt::format("got{}", rank)));
    for (std::string line; std::getline(lines, line);) {
      if (line.starts_with("got ")) said.insert(line);
    }
  }
  std::multiset<std::string> seen;
  for (const Json& row : query(traces, "FROM messages")) {
    seen.insert(fmt::format("got {} {} {}", row["sender"].dump(), row["receiver"].dump(),
                            row["bytes"].dump()));
    // A receive that had too little room says how much it took.
    EXPECT_TRUE(row["certain"] == true || row["bytes"] == 21 * sizeof(int)) << row;
    EXPECT_FALSE(row["sent"].is_null() || row["received"].is_null()) << row;
  }
  EXPECT_GT(said.size(), 2000U);
  EXPECT_EQ(seen, said);

  EXPECT_EQ(column_of(traces,
                      "SELECT concat_ws(' ', name, root, count(*), sum(sent), sum(received)) AS c "
                      "FROM par.collective WHERE operation != 'other' "
                      "GROUP BY name, root, communicator, number ORDER BY c"),
            "MPI_Allgather -1 4 48 192; MPI_Allreduce -1 4 80 80; MPI_Alltoall -1 4 128 128; "
            "MPI_Barrier -1 4 0 0; MPI_Barrier -1 4 0 0; MPI_Bcast 2 2 52 52; MPI_Bcast 3 2 52 52; "
            "MPI_Gatherv 2 4 40 40; MPI_Reduce 2 4 96 24; MPI_Scatter 2 4 32 32; ");

  const std::string all =
      "SELECT sender, receiver, bytes, sent, received FROM messages ORDER BY ALL";
  tool_output({"export", "--to", "otf2", "-o", folder_ / "otf2", traces});
  EXPECT_EQ(query(folder_ / "otf2/traces.otf2", all), query(traces, all));
}

TEST_P(Mpi, EveryWayOfWaitingIsBlamedOnTheLateRank) {
  const Outcome outcome = record(launcher(3) + Words{program("waits"), folder_ / "data"});
  ASSERT_EQ(outcome.status, 0) << outcome;
  // A round lasts from rank 0's leaving one barrier to its entering the next.
  const Json rounds = query(trace_,
                            "SELECT _time + _duration AS start, lead(_time) OVER (ORDER BY _time) "
                            "AS stop FROM spans WHERE rank = 0 AND name = 'MPI_Barrier' "
                            "QUALIFY stop IS NOT NULL ORDER BY start");
  ASSERT_GE(rounds.size(), 12U);
  std::size_t checked = 0;
  std::istringstream lines(outcome.out);
  for (std::string line; std::getline(lines, line);) {
    std::size_t round = 0;
    std::string name;
    std::int64_t late_by = 0;
    if (!(std::istringstream(line) >> round >> name >> late_by)) continue;
    SCOPED_TRACE(name);
    ++checked;
    const Json found = profile({"--from", rounds.at(round)["start"].dump() + "ns", "--to",
                                rounds.at(round)["stop"].dump() + "ns"});
    const Json& waiter = found["ranks"][0];
    const auto time = [&](const char* key) { return waiter[key].get<std::int64_t>(); };
    // Whatever time a busy machine took from it outside MPI, it did not spend waiting.
    const std::int64_t outside = time("end_ns") - time("start_ns") - time("communicating_ns");
    EXPECT_GE(time("late_receiver_ns") + time("collective_wait_ns"), late_by * 9 / 10 - outside);
    EXPECT_LT(outside, time("communicating_ns"));
    EXPECT_GT(found["ranks"][1]["caused_ns"], 0);
    EXPECT_GT(found["ranks"][1]["critical_path_ns"], 0);
  }
  EXPECT_EQ(checked, rounds.size());
}

TEST_P(Mpi, EachCallOfFortransThreeBindingsAndOfCIsRecordedOnce) {
  const Outcome outcome = record(launcher(2) + Words{program("languages")});
  ASSERT_EQ(outcome.status, 0) << outcome;
  EXPECT_EQ(column_of(trace_,
                      "SELECT name || ' ' || count(*) FROM spans WHERE name LIKE 'MPI%' "
                      "GROUP BY name ORDER BY name"),
            "MPI_Allreduce 8; MPI_Finalize 2; MPI_Init 2; MPI_Irecv 4; MPI_Send 4; MPI_Wait 8; ");
  EXPECT_EQ(column_of(trace_, "SELECT bytes::TEXT FROM messages WHERE certain ORDER BY sent"),
            "4; 8; 12; 16; ");
}

TEST_P(Mpi, JobsThatLoadTheLibraryAsAPlugInAreRecordedAndKeptApart) {
  const Words job =
      launcher(2) + Words{std::string(MPI_PROGRAMS) + "loader", program("libsolver.so")};
  const Outcome outcome = record(Words{"sh", "-c", R"("$@" && "$@")", "twice"} + job);
  ASSERT_EQ(outcome.status, 0) << outcome;
  EXPECT_EQ(column_of(trace_, "SELECT bytes::TEXT FROM messages WHERE certain"), "16; 16; ");
}

TEST_P(Mpi, AKilledRankKeepsItsEvents) {
  EXPECT_NE(record(launcher(4) + Words{program("calls"), "die"}).status, 0);
  EXPECT_EQ(column_of(trace_, "SELECT arg_max(name, _time) FROM spans WHERE rank = 1"),
            "MPI_Barrier; ");
  EXPECT_EQ(query(trace_, "SELECT count(received) AS n FROM messages WHERE receiver = 1")[0]["n"],
            3);
}

TEST(OtherMpi, ItsCallsAreTimedAndReportsSayThatMessagesWereNotSeen) {
  const TempFolder folder;
  const std::string trace = folder / "job.tell";
  const std::string programs = MPI_PROGRAMS;
  const Outcome outcome = run_tool({"record", "-o", trace, "--probe", "mpi", "--",
                                    programs + "loader", programs + "libstranger.so"});
  ASSERT_EQ(outcome.status, 0) << outcome;
  EXPECT_EQ(column_of(trace, "SELECT name FROM spans WHERE type = 'par.call' ORDER BY _time"),
            "MPI_Init; MPI_Barrier; ");
  EXPECT_NE(tool_json({"profile", "--json", trace})["coverage"].dump().find("saw no messages"),
            std::string::npos);
}

}  // namespace
}  // namespace telltale::test
