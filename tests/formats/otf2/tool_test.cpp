// OTF2 in and out through the tool, beside otf2-print and the samples' figures.
#include <fmt/core.h>
#include <gtest/gtest.h>

#include <filesystem>

#include "analysis/par/job.hpp"
#include "support/tool.hpp"

namespace telltale::test {
namespace {

Json unaligned_profile(const std::string& input) {
  return tool_json({"profile", "--json", "--no-align", input});
}
Json expected_beside(const std::string& path) {
  return Json::parse(read_file(std::filesystem::path(path).replace_filename("expected.json")));
}
Json span_named(const Json& profile, const std::string& name) {
  for (const Json& span : profile["spans"]) {
    if (span["name"] == name) return span;
  }
  throw std::runtime_error("no span is named " + name);
}
std::string route_of(const Json& cell) {
  return cell["sender"].dump() + "->" + cell["receiver"].dump();
}

void expect_otf2_figures(const std::string& input, const Json& expected, bool counts_too) {
  SCOPED_TRACE(input);
  const Json profile = unaligned_profile(input);
  const auto nanoseconds = [&](const Json& ticks) {
    return ticks.get<double>() * 1e9 / expected["ticks_per_second"].get<double>();
  };
  const Json& found = profile["messages"];
  EXPECT_EQ(found["matched"], expected["messages"]["matched"]);
  EXPECT_EQ(found["bytes"], expected["messages"]["bytes_sent"]);
  EXPECT_EQ(found["received_before_sent"], expected["messages"]["matched_before_send"]);
  Json matrix;
  for (const Json& cell : found["matrix"])
    matrix[route_of(cell)] = {{"count", cell["messages"]}, {"bytes", cell["bytes"]}};
  EXPECT_EQ(matrix, expected["messages"]["matrix"]);

  // Each record's time is rounded to a nanosecond.
  for (const auto& [name, region] : expected["regions"].items()) {
    const Json span = span_named(profile, name);
    EXPECT_TRUE(!counts_too || span["count"] == region["count"]) << name;
    EXPECT_NEAR(span["inclusive_ns"], nanoseconds(region["inclusive_ticks"]),
                region["count"].get<double>())
        << name;
    EXPECT_NEAR(span["exclusive_ns"], nanoseconds(region["exclusive_ticks"]),
                expected["records"].get<double>() / 4)
        << name;
  }
  ASSERT_EQ(profile["ranks"].size(), expected["locations"]);
  for (const Json& rank : profile["ranks"]) {
    const Json& location = expected["per_location"][rank["rank"].dump()];
    EXPECT_NEAR(rank["communicating_ns"], nanoseconds(location["mpi_ticks"]),
                location["records"].get<double>() / 2);
  }
}

/// What otf2-print lists, having found nothing to object to.
std::string listing_of(const std::string& anchor) {
  const Outcome outcome = run({"otf2-print", "-A", "-Werror", anchor});
  EXPECT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_EQ(outcome.err, "");
  EXPECT_EQ(outcome.out.find("INVALID"), std::string::npos);
  return outcome.out;
}

int count_records(const std::string& listing, const std::string& record) {
  int count = 0;
  for (auto at = listing.find('\n' + record + ' '); at != std::string::npos;
       at = listing.find('\n' + record + ' ', at + 1))
    ++count;
  return count;
}

TEST(Otf2Samples, ArchivesGiveTheExpectedFiguresAlsoAfterAnExport) {
  TELLTALE_REQUIRE_SAMPLES();
  for (const std::string name : {"pingpong", "pingpong-papi", "stencil4d-32"}) {
    const std::string input = sample_path("otf2/" + name + "/traces.otf2");
    const Json expected = expected_beside(input);
    expect_otf2_figures(input, expected, true);
    const TempFolder folder;
    tool_output({"export", "--no-align", "--to", "otf2", "-o", folder / "out", input});
    EXPECT_EQ(count_records(listing_of(folder / "out/traces.otf2"), "MPI_SEND"),
              expected["messages"]["sent"]);
    expect_otf2_figures(folder / "out/traces.otf2", expected, expected["leaves_out_of_order"] == 0);
  }
}

TEST(Otf2Samples, CountersAreKept) {
  TELLTALE_REQUIRE_SAMPLES();
  const std::string input = sample_path("otf2/pingpong-papi/traces.otf2");
  EXPECT_EQ(
      query(
          input,
          "SELECT arg_max(PAPI_TOT_CYC, _sequence) AS n FROM otf2.metric WHERE _process = 1")[0]
                                                                                             ["n"],
      expected_beside(input)["per_location"]["1"]["last_metrics"]["PAPI_TOT_CYC"]);
}

constexpr const char* all_messages =
    "SELECT sender, receiver, bytes, sent, received FROM messages ORDER BY ALL";

TEST(Otf2Tool, ExportKeepsTasksSpawnsAndTheOrderOfPosting) {
  Job job(3);
  job.instant(0, telltale_par_spawn_type, 5, {-1, 1, 7, 64, 2});
  for (const int rank : {1, 2}) {
    job.span(rank, telltale_par_idle_type, 0, 10);
    job.span(rank, telltale_par_task_type, 10, 20, {"task", 1, 0, 7, 64});
  }
  for (int i = 1; i <= 3; ++i) job.send(0, 1, 20 + i, 20 + i, i);
  for (const int i : {3, 1, 2}) job.receive(0, 1, 40 + i % 3 * 10, 50 + i % 3 * 10, i, 0, i);
  job.send(2, 5, 30, 31);
  const TempFolder folder;
  const std::string anchor = folder / "run.otf2";
  tool_output({"export", "--to", "otf2", "-o", anchor, job.close()});
  EXPECT_EQ(count_records(listing_of(anchor), "MPI_IRECV"), 2);
  EXPECT_EQ(query(anchor, all_messages), query(job.path(), all_messages));
  const char* spans =
      "SELECT rank, type, name, _time, _duration, exclusive FROM spans ORDER BY ALL";
  EXPECT_EQ(query(anchor, spans), query(job.path(), spans));
  EXPECT_EQ(run_tool({"export", "--to", "otf2", "-o", anchor, job.path()}).status, 1);
}

TEST(Otf2Tool, ATraceWithNoEventsIsStillAnArchive) {
  Job job(1);
  const TempFolder folder;
  tool_output({"export", "--to", "otf2", "-o", folder.path(), job.close()});
  EXPECT_EQ(count_records(listing_of(folder / "traces.otf2"), "LOCATION"), 1);
}

TEST(Otf2Tool, ADamagedLocationCostsOnlyItsOwnEvents) {
  Job job(3);
  play_ring(job, {1}, 6000);
  const TempFolder folder;
  tool_output({"export", "--to", "otf2", "-o", folder.path(), job.close()});
  std::filesystem::remove(folder / "traces/1.evt");
  std::filesystem::resize_file(folder / "traces/2.evt", 300'000);
  const Outcome outcome = run_tool({"summary", "--json", folder / "traces.otf2"});
  ASSERT_EQ(outcome.status, 0) << outcome;
  EXPECT_NE(outcome.err.find("location 1 cannot be read"), std::string::npos) << outcome;
  EXPECT_NE(outcome.err.find("location 2 cannot be read"), std::string::npos) << outcome;
  EXPECT_EQ(Json::parse(outcome.out)["complete"], false);
  const Json sends = query(folder / "traces.otf2",
                           "SELECT count(*) AS n, count(DISTINCT size) AS sizes FROM par.send "
                           "GROUP BY _process ORDER BY _process");
  EXPECT_EQ(sends[0]["n"], 6000);
  EXPECT_GT(sends[1]["n"], 3000);
  EXPECT_EQ(sends[1]["n"], sends[1]["sizes"]);

  std::filesystem::remove(folder / "traces.def");
  EXPECT_EQ(run_tool({"summary", folder / "traces.otf2"}).status, 1);
}

}  // namespace
}  // namespace telltale::test
