#include "support/tool.hpp"

#include <fmt/core.h>
#include <gtest/gtest.h>

#include <filesystem>
#include <map>

#include "analysis/par/job.hpp"

namespace telltale::test {
namespace {

Json profile_of(const std::string& input) { return tool_json({"profile", "--json", input}); }
Json unaligned_profile(const std::string& input) {
  return tool_json({"profile", "--json", "--no-align", input});
}
Json unaligned_query(const std::string& input, const std::string& sql) {
  return tool_json({"sql", "--json", "--no-align", "-c", sql, input});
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

void expect_charm_figures(const char* sample) {
  SCOPED_TRACE(sample);
  const std::string input = sample_path(sample);
  const Json expected = expected_beside(input);
  const Json profile = unaligned_profile(input);
  const Json& counts = expected["messages"];
  const Json& found = profile["messages"];
  const auto less = [&](const char* all, const char* some) {
    return counts[all].get<int>() - counts[some].get<int>();
  };
  EXPECT_EQ(found["matched"], counts["executions_matched"]);
  EXPECT_EQ(found["uncertain"], less("executions_matched", "executions_matched_same_entry"));
  EXPECT_EQ(found["unmatched_sends"], less("sent", "sends_matched"));
  EXPECT_EQ(found["received_before_sent"], counts["matched_before_send"]);
  Json matrix;
  for (const Json& cell : found["matrix"]) matrix[route_of(cell)] = cell["messages"];
  EXPECT_EQ(matrix, counts["matrix"]);
  EXPECT_EQ(unaligned_query(input, "SELECT count(received) AS n FROM messages")[0]["n"],
            counts["executions"]);

  ASSERT_EQ(profile["ranks"].size(), expected["per_pe"].size());
  for (const Json& rank : profile["ranks"]) {
    const Json& times = expected["per_pe"][rank["rank"].dump()];
    EXPECT_EQ(rank["busy_ns"], 1000 * times["busy_us"].get<Time>());
    EXPECT_EQ(rank["idle_ns"], 1000 * times["idle_us"].get<Time>());
  }
  std::map<std::string, std::pair<Time, Time>> entries;  // Names need not be unique.
  for (const auto& [id, entry] : expected["entries"].items()) {
    auto& [count, total] = entries[entry.value("name", "entry " + id)];
    count += entry["count"].get<Time>();
    total += entry["total_us"].get<Time>() * 1000;
  }
  for (const auto& [name, figures] : entries) {
    EXPECT_EQ(span_named(profile, name)["count"], figures.first) << name;
    EXPECT_EQ(span_named(profile, name)["inclusive_ns"], figures.second) << name;
  }
  EXPECT_EQ(profile_of(input)["messages"]["received_before_sent"], 0);
}

TEST(Samples, CharmLogsGiveTheExpectedMessagesAndTimes) {
  TELLTALE_REQUIRE_SAMPLES();
  expect_charm_figures("projections/hello-v3/hello.sts");
  expect_charm_figures("projections/hello-user-events-v11/hello.sts");
  expect_charm_figures("projections/pingpong-v11/pingpong.prj.sts");
  expect_charm_figures("tracecore/relay/relay.ptc");
}

TEST(Timeline, EveryCommandAlignsAndSaysSoUnlessToldNotTo) {
  Job job(3, skewed);
  play_ring(job, {1, 2}, 100);
  const std::string early = "SELECT count(*) AS n FROM messages WHERE received < sent";
  const Outcome outcome = run_tool({"sql", "--json", "-c", early, job.close()});
  EXPECT_EQ(Json::parse(outcome.out)[0]["n"], 0);
  EXPECT_NE(outcome.err.find("drift of up to 100."), std::string::npos) << outcome;
  EXPECT_EQ(unaligned_query(job.path(), early)[0]["n"], 300);
  EXPECT_LT(query(job.path(), "SELECT max(_time) AS t FROM events")[0]["t"], 2'001'000'000);

  const TempFolder folder;
  tool_output({"convert", "-o", folder / "all.tell", job.path()});
  EXPECT_EQ(unaligned_query(folder / "all.tell", early)[0]["n"], 300);
  EXPECT_NEAR(profile_of(folder / "all.tell")["clocks"]["corrections"][1]["drift_ppm"], -100, 1);
}

TEST(Timeline, AFolderMayHoldMoreTracesThanThereAreDescriptors) {
  Job job(90);
  play_ring(job, {1}, 2);
  const Outcome outcome = run(
      {"sh", "-c", R"(ulimit -n 24 && exec "$0" profile --json "$1")", tool_path(), job.close()});
  ASSERT_EQ(outcome.status, 0) << outcome;
  EXPECT_EQ(Json::parse(outcome.out)["messages"]["matched"], 180);
}

TEST(Timeline, AFolderIncludesTheRanksWhoseRecordWasKilled) {
  Job job(3);
  play_ring(job, {1}, 2);
  job.close();
  std::filesystem::create_directory(job.file(1) + ".parts");
  std::filesystem::rename(job.file(1), job.file(1) + ".parts/node-7.tell");
  EXPECT_EQ(profile_of(job.path())["messages"]["matched"], 6);
}

TEST(Domain, TheScopedFormsRecordARuntimeThatLearnsItsRankLate) {
  const TempFolder folder;
  const std::string trace = folder / "run.tell";
  ASSERT_EQ(run({PAR_RUNTIME}, {.environment = {{"TELLTALE_FILE", trace}}}).status, 0);
  EXPECT_EQ(query(trace, "SELECT sender, receiver, bytes, certain FROM messages ORDER BY bytes"),
            Json::parse(R"([{"sender": 1207, "receiver": 1207, "bytes": 8, "certain": true},
                            {"sender": 1207, "receiver": 1207, "bytes": 96, "certain": true}])"));
  EXPECT_EQ(
      query(trace,
            "SELECT string_agg(name || depth, ' ' ORDER BY _time, depth) AS s FROM spans")[0]["s"],
      "first0 pack1 par.idle0 second0 exchange1 echo2 meet2");
}

}  // namespace
}  // namespace telltale::test
