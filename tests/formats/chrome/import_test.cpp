#include <gmock/gmock.h>

#include "formats/chrome/splitter.hpp"
#include "formats/imported.hpp"
#include "formats/samples.hpp"

namespace telltale::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

class ChromeJson : public testing::Test {
 protected:
  [[nodiscard]] Imported read(std::string_view text) const {
    return Imported(folder_.write("trace.json", text));
  }

  const std::string span_ = R"({"ph":"X","name":"a]}\"","ts":1.5,"dur":2})";
  TempFolder folder_;
};

TEST_F(ChromeJson, EveryFormGivesTheSame) {
  for (const std::string& text : {'[' + span_ + ']', '[' + span_, '[' + span_ + ",\n",
                                  "\xef\xbb\xbf [\r\n" + span_ + ",{}]\r\n",
                                  R"({"n":1,"other":{"traceEvents":["}"]},"traceEvents" : [)" +
                                      span_ + R"(],"samples":[],"unit":"ms"})"}) {
    const Imported imported = read(text);
    EXPECT_THAT(imported.events(),
                ElementsAre(R"(1500+2000 chrome.span name='a]}"' category='' args='')"))
        << text;
    EXPECT_THAT(imported.warnings, testing::IsEmpty()) << text;
  }
}

TEST_F(ChromeJson, AValuesEndIsFoundWhereverItsTextIsParted) {
  const std::string_view text = R"({"a":"\\","b":["\"}",{}]},)";
  for (std::size_t size = 0; size + 1 < text.size(); ++size) {
    import::chrome::ValueEnd end;
    ASSERT_EQ(end.find(text.substr(0, size)), text.npos);
    EXPECT_EQ(size + end.find(text.substr(size)), text.size() - 1);
  }
}

TEST_F(ChromeJson, BeginsAndEndsArePairedInTheOrderOfTime) {
  const Imported imported = read(R"([
      {"ph":"E","ts":9,"args":{"y":2}}, {"ph":"B","ts":2,"name":"inner","args":{"x":1}},
      {"ph":"B","ts":1,"name":"outer"}, {"ph":"E","ts":5,"name":"stray"},
      {"ph":"b","ts":3,"name":"job","id":1}, {"ph":"b","ts":4,"name":"job","id":2},
      {"ph":"e","ts":7,"name":"job","id":1,"tid":8}])");
  EXPECT_THAT(imported.events("chrome.span"),
              ElementsAre(R"(2000+7000 chrome.span name='inner' category='' args='{"x":1,"y":2}')",
                          "1000+8000? chrome.span name='outer' category='' args=''"));
  EXPECT_THAT(imported.events("chrome.async"),
              ElementsAre(HasSubstr("3000+4000 chrome.async"), HasSubstr("4000+5000? chrome")));
  EXPECT_EQ(imported.totals.lost, 1U);
}

TEST_F(ChromeJson, NamesMayComeLastAndIdsMayBeText) {
  const Imported imported = read(R"([
      {"ph":"C","ts":1700000000000000.25,"pid":4,"tid":"stream 7","name":"memory","args":{"used":5}},
      {"ph":"i","ts":"1700000000000001","pid":"GPU","tid":"2","name":"tick"},
      {"args":{"name":"shop"},"name":"process_name","ph":"M","pid":4},
      {"ph":"M","pid":"GPU","tid":2,"name":"thread_name","args":{"name":"copier"}}])");
  ASSERT_EQ(imported.processes.size(), 2U);
  EXPECT_EQ(imported.processes[0].command, "shop");
  EXPECT_EQ(imported.processes[1].command, "GPU");
  EXPECT_THAT(imported.events("chrome.counter"),
              ElementsAre("0 chrome.counter name='memory.used' value=5"));
  EXPECT_EQ(imported.rows("chrome.instant").at(0)["_time"], 750);
  EXPECT_EQ(imported.rows("chrome.instant").at(0)["_stream"], "copier");
}

TEST_F(ChromeJson, DamageCostsOneEventAndIsCounted) {
  const Imported imported =
      read('[' + span_ + R"(,{"ph":"X","ts":NaN},{"ph":"X"},{"ph":"X","na)" + '\n' + span_ + ']');
  EXPECT_EQ(imported.events().size(), 2U);
  EXPECT_EQ(imported.totals.lost, 3U);
  for (const std::string& text :
       {'[' + span_ + R"(,{"ph")", R"({"traceEvents":[)" + span_,
        R"({"samples":[{"ts":1,"sf":2}],"traceEvents":[)" + span_ + "]}"}) {
    EXPECT_FALSE(read(text).totals.complete) << text;
  }
  EXPECT_THAT(refusal_of(folder_.write("none.json", R"({"traceEvents":[]})")),
              HasSubstr("no trace events"));
}

TEST(ChromeJsonSamples, GiveTheExpectedFigures) {
  TELLTALE_REQUIRE_SAMPLES();
  const Json files = expected_figures("chrome-json")["files"];
  for (const auto& [name, expected] : files.items()) {
    SCOPED_TRACE(name);
    const Imported imported(sample_path("chrome-json/" + name));
    Json spans = totals_by(imported.rows("chrome.span"), "name");
    for (const Json& total : imported.rows("chrome.total")) {
      spans[total["name"].get<std::string>()] = {
          {"count", 1}, {"total_ns", total["total"]}, {"longest_ns", total["total"]}};
    }
    EXPECT_EQ(Json::diff(spans, expected["spans_by_name"]), Json::array());
    EXPECT_EQ(totals_by(imported.rows("chrome.async"), "name"),
              expected.value("async_spans_by_name", Json::object()));
    EXPECT_EQ(imported.totals.lost, expected.value("unmatched_ends", 0U));
    Json names = Json::object();
    for (const trace::Process& process : imported.processes) {
      if (!process.command.empty()) names[std::to_string(process.pid)] = process.command;
    }
    EXPECT_EQ(names, expected.value("process_names", Json::object()));
  }
  const Json& expected = files["node-20-gc.json"];
  const Json report = tool_json({"gc", "--json", sample_path("chrome-json/node-20-gc.json")});
  EXPECT_EQ(report["collections"], expected["collections"]);
  EXPECT_EQ(report["pauses"]["total_ns"], expected["pause_total_ns"]);
  EXPECT_EQ(last_heap_after(report), expected["heap_after_last_bytes"]);
}

TEST(ChromeJsonSamples, TheManualsQueryGivesPerfettosFlows) {
  TELLTALE_REQUIRE_SAMPLES();
  const std::string manual = read_file(source_path("docs/chrome-json.md"));
  const std::size_t start = manual.find("```sql\n") + 7;
  const std::string sql = manual.substr(start, manual.find("```", start) - start);
  for (const std::string version : {"1", "2"}) {
    const std::string name = "perfetto/flow_events_json_v" + version + ".json";
    Texts flows;
    for (const Json& row : query(sample_path("chrome-json/" + name), sql)) {
      flows.push_back(row["source"].get<std::string>() + "->" + row["target"].get<std::string>());
    }
    EXPECT_EQ(Json(flows),
              expected_figures("chrome-json")["files"][name]["upstream_test"]["flows"]);
  }
}

}  // namespace
}  // namespace telltale::test
