// What every registered report gets from the front ends. A new one is tested with no word here.
#include <filesystem>
#include <set>

#include "cli/traces.hpp"
#include "report/report.hpp"
#include "support/text_trace.hpp"
#include "viewer/sample.hpp"

namespace telltale::test {
namespace {

/// A reader of JSON takes either of two equal keys, and says nothing.
Json parse_with_unique_keys(const std::string& text) {
  std::vector<std::set<std::string>> keys;
  return Json::parse(text, [&](int, Json::parse_event_t event, const Json& parsed) {
    if (event == Json::parse_event_t::object_start) keys.emplace_back();
    if (event == Json::parse_event_t::object_end) keys.pop_back();
    if (event == Json::parse_event_t::key && !keys.back().insert(parsed).second) {
      ADD_FAILURE() << "an object has two members " << parsed;
    }
    return true;
  });
}

class EveryReport : public testing::Test {
 protected:
  EveryReport() {
    write("whole.tell", false);
    const trace::Reader reader(folder_ / "whole.tell");
    for (const report::Definition& definition : report::definitions()) {
      if (definition.applies(reader)) names_.emplace_back(definition.name);
    }
    EXPECT_GE(names_.size(), 4U);
  }

  void write(const std::string& name, bool skips) const {
    SampleTrace sample(folder_ / name, 2);
    sample.add_events(40'000);
    sample.add_other_domains();
    for (const trace::Writer::Process process : sample.processes()) {
      if (skips) sample.writer().declare(process, {.reason = "A page was torn out", .events = 7});
    }
    sample.writer().close();
  }

  TempFolder folder_;
  Lines names_;
};

TEST_F(EveryReport, GivesItsFindingsAndThenWhatTheTraceLacks) {
  write("torn.tell", true);
  for (const std::string& name : names_) {
    SCOPED_TRACE(name);
    const Json json = parse_with_unique_keys(tool_output({name, "--json", folder_ / "torn.tell"}));
    EXPECT_EQ(json.at("complete"), false);
    EXPECT_GE(json.at("lost"), 7);
    EXPECT_TRUE(contains(json.at("coverage").dump(), "page was torn out"));
    EXPECT_TRUE(json.at("unseen").is_array());

    const std::string text = tool_output({name, folder_ / "torn.tell"});
    ASSERT_TRUE(contains(text, "torn"));
    if (json.at("findings").empty()) continue;
    const std::string first_words = json["findings"][0].at("text").get<std::string>().substr(0, 20);
    EXPECT_LT(text.find(first_words), text.find("torn")) << text;
  }
  const Json limits = query(folder_ / "torn.tell", "FROM coverage WHERE reason LIKE '%torn%'");
  ASSERT_EQ(limits.size(), 3U);
  EXPECT_EQ(limits[0]["events"], 7);
}

TEST_F(EveryReport, KeepsToItsWindow) {
  const std::string path = folder_ / "whole.tell";
  for (const std::string& name : names_) {
    SCOPED_TRACE(name);
    const auto figures = [&](Lines arguments) {
      arguments.insert(arguments.begin(), {name, "--json", path});
      Json json = tool_json(arguments);
      for (const char* key : {"complete", "lost", "coverage"}) json.erase(key);
      return json;
    };
    const Json whole = figures({});
    EXPECT_EQ(figures({"--from", "0", "--to", "1s"}), whole);
    EXPECT_NE(figures({"--from", "9ms"}), whole);
    EXPECT_NE(figures({"--to", "3ms"}), whole);
  }
}

TEST_F(EveryReport, SaysSoIfNothingThatItReadsWasRecorded) {
  TextTrace trace("0 app.tick n=1");
  for (const report::Definition& definition : report::definitions()) {
    if (definition.when_absent.empty()) continue;
    const Outcome outcome = run_tool({std::string(definition.name), "--json", trace.path()});
    EXPECT_TRUE(contains(outcome.err, std::string(definition.when_absent)));
    EXPECT_TRUE(contains(Json::parse(outcome.out).at("unseen").dump(), "not_recorded"));
  }
}

TEST_F(EveryReport, AQueryIsWarnedOfWhatTheTablesThatItReadsLack) {
  SampleTrace sample(folder_ / "some.tell", 1);
  sample.add_events(100);
  sample.writer().declare(sample.processes()[0],
                          {trace::Lack::sampled, "gc.pause", "Short pauses were left out"});
  sample.writer().close();
  const auto warnings = [&](const std::string& table) {
    return run_tool({"sql", "-c", "SELECT count(*) FROM " + table, folder_ / "some.tell"}).err;
  };
  for (const char* table : {"gc.pause", "pauses", "events"}) {
    EXPECT_TRUE(contains(warnings(table), "pauses were left out")) << table;
  }
  for (const char* table : {"gc.phase", "vm.alloc", "streams"}) EXPECT_EQ(warnings(table), "");
}

TEST_F(EveryReport, NamesTheRunsOfAFolderByTheirFiles) {
  write("other.tell", false);
  for (const std::string& name : names_) {
    SCOPED_TRACE(name);
    const Json runs =
        parse_with_unique_keys(tool_output({name, "--json", folder_.path()})).at("runs");
    ASSERT_EQ(runs.size(), 2U);
    EXPECT_EQ(runs[0]["files"], Json::array({folder_ / "other.tell"}));
    EXPECT_EQ(runs[1]["files"], Json::array({folder_ / "whole.tell"}));
    if (runs[1].contains("result")) {
      EXPECT_EQ(runs[1]["result"], tool_json({name, "--json", folder_ / "whole.tell"}));
    }
    // One that describes a single process says on standard error which it chose.
    const Outcome text = run_tool({name, folder_.path()});
    EXPECT_TRUE(contains(text.err + text.out, "other.tell"));
    EXPECT_TRUE(contains(text.out, "whole.tell") || contains(text.err, "Choose another"));
  }
  EXPECT_EQ(query(folder_.path(), "SELECT count(DISTINCT _run) AS n FROM processes")[0]["n"], 2);
}

}  // namespace
}  // namespace telltale::test
