#include <fmt/core.h>
#include <gtest/gtest.h>

#include "analysis/par/job.hpp"
#include "domains/heap.hpp"
#include "domains/writer.hpp"
#include "support/tool.hpp"

namespace telltale::test {
namespace {

TEST(Parquet, NodesAddTheirOwnPartsToOneDataSet) {
  Job job(4);
  play_ring(job, {1}, 10);
  job.close();
  const TempFolder folder;
  const std::string set = folder / "it's a set";
  for (const int first : {0, 2, 0}) {
    tool_output({"export", "--to", "parquet", "-o", set, job.file(first), job.file(first + 1)});
  }
  EXPECT_EQ(list_folder(set + "/spans").size(), 2U);
  const auto table = [&](const char* name) {
    return fmt::format("read_parquet('{}/it''s a set/{}/*/*.parquet')", folder.path(), name);
  };
  for (const char* name : {"events", "spans", "pauses", "objects", "processes", "par.send"}) {
    EXPECT_EQ(query(job.path(), "SELECT count(*) AS n FROM " + table(name)),
              query(job.path(), fmt::format("SELECT count(*) AS n FROM {}", name)))
        << name;
  }
  EXPECT_EQ(query(job.path(),
                  "SELECT sender, receiver, max(bytes) AS bytes, max(sent) AS sent, max(received) "
                  "AS received FROM " +
                      table("messages") +
                      " GROUP BY sender, receiver, communicator, tag, number ORDER BY ALL"),
            query(job.path(),
                  "SELECT sender, receiver, bytes, sent, received FROM messages ORDER BY ALL"));
  EXPECT_EQ(
      query(job.path(), "SELECT DISTINCT typeof(_time) AS type FROM " + table("events"))[0]["type"],
      "BIGINT");
}

TEST(Parquet, AFieldCalledPartAndTheTimesOfObjectsAreKept) {
  const TempFolder folder;
  const std::string input = folder / "run.tell";
  constexpr std::int64_t wall_start = 1'700'000'000'000'000'000;
  trace::Writer writer(input);
  const auto stream = writer.add_stream(writer.add_process({.wall_start = wall_start}), "main");
  writer.emit(stream, writer.define({"app.load", {{"Part"}, {"Part_2"}}}), 0, {7, 8});
  domains::Writer(writer).emit(stream, 5, domains::heap::Alloc{1, 16});
  domains::Writer(writer).emit(stream, 9, domains::heap::Free{1});
  writer.close();
  const Outcome outcome = run_tool({"export", "--to", "parquet", "-o", folder / "set", input});
  EXPECT_NE(outcome.err.find("Part of app.load is stored as Part_3"), std::string::npos) << outcome;
  EXPECT_EQ(
      query(input, fmt::format("SELECT [Part_3, Part_2, born_time, died_time]::BIGINT[] AS kept "
                               "FROM '{0}/app.load/*/*.parquet', '{0}/objects/*/*.parquet'",
                               folder / "set"))[0]["kept"],
      Json({7, 8, wall_start + 5, wall_start + 9}));
}

}  // namespace
}  // namespace telltale::test
