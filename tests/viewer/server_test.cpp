// `telltale view` and `telltale report`, as real processes.
#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <httplib.h>

#include <filesystem>
#include <future>

#include "support/text_trace.hpp"
#include "support/tool.hpp"
#include "viewer/sample.hpp"

namespace telltale::test {
namespace {

using testing::HasSubstr;
using testing::Not;

class Viewer {
 public:
  explicit Viewer(const std::string& input, const RunOptions& options = {{{"BROWSER", "true"}}})
      : child({tool_path(), "view", input}, options) {
    if (!child.await_output("/\n")) throw std::runtime_error(child.wait().err);
    address = child.output().substr(0, child.output().find('\n'));
    const std::string after_host = address.substr(std::strlen("http://127.0.0.1:"));
    port = std::stoi(after_host);
    prefix = after_host.substr(after_host.find('/'));
  }
  Viewer(const Viewer&) = delete;
  Viewer& operator=(const Viewer&) = delete;
  ~Viewer() {
    child.kill(SIGTERM);
    EXPECT_EQ(child.wait().signal, SIGTERM);
  }

  [[nodiscard]] httplib::Response get(const std::string& path,
                                      const httplib::Headers& headers = {}) const {
    return checked(client().Get(path, headers));
  }
  [[nodiscard]] Json ask(const std::string& question) const {
    return Json::parse(get(prefix + question).body);
  }
  [[nodiscard]] Json sql(const std::string& query, const std::string& job = "") const {
    return post("sql?job=" + job, query);
  }
  [[nodiscard]] Json post(const std::string& question, const std::string& body) const {
    return Json::parse(checked(client().Post(prefix + question, body, "text/plain")).body);
  }
  [[nodiscard]] httplib::Client client() const {
    httplib::Client made("127.0.0.1", port);
    made.set_read_timeout(60);
    return made;
  }
  static int status_of(const httplib::Result& result) { return checked(result).status; }

  Child child;
  std::string address;
  int port = 0;
  std::string prefix;

 private:
  static httplib::Response checked(const httplib::Result& result) {
    if (!result) throw std::runtime_error("no response");
    return result.value();
  }
};

class ViewCommand : public testing::Test {
 protected:
  ViewCommand() {
    SampleTrace sample(trace_, 2);
    sample.add_events(50'000);
    sample.add_other_domains();
    sample.writer().close();
  }

  TempFolder folder_;
  std::string trace_ = folder_ / "run.tell";
};

TEST_F(ViewCommand, ServesOnlyThoseWithTheTokenTheRightHostAndNoOtherOrigin) {
  const Viewer viewer(trace_);
  const std::string own = "localhost:" + std::to_string(viewer.port);
  const std::string question = viewer.prefix + "trace";
  EXPECT_EQ(viewer.get(question).status, 200);
  EXPECT_EQ(viewer.get(question, {{"Host", own}, {"Origin", "http://" + own}}).status, 200);
  EXPECT_THAT(viewer.get(viewer.prefix).get_header_value("Content-Security-Policy"),
              HasSubstr("default-src 'none'"));

  std::string nearly = question;
  nearly[5] ^= 1;
  for (const std::string& path : {std::string("/"), std::string("/trace"), nearly}) {
    EXPECT_EQ(viewer.get(path).status, 403) << path;
  }
  for (const char* host : {"other.test", "127.0.0.1.other.test:80", "localhost.other.test"}) {
    EXPECT_EQ(viewer.get(question, {{"Host", host}}).status, 403) << host;
  }
  for (const char* origin : {"http://other.test", "null", "http://127.0.0.1:1"}) {
    EXPECT_EQ(viewer.get(question, {{"Origin", origin}}).status, 403) << origin;
  }
  EXPECT_NE(Viewer(trace_).prefix, viewer.prefix);

  std::ostringstream listening;
  listening << std::hex << std::uppercase << "0100007F:" << std::setw(4) << std::setfill('0')
            << viewer.port << " 00000000:0000 0A";
  EXPECT_THAT(read_file("/proc/net/tcp"), HasSubstr(listening.str()));
}

TEST_F(ViewCommand, OpensItsAddressAndRefusesAPortInUse) {
  const std::string browser = folder_.write(
      "browser", "#!/bin/sh\necho \"$*\" >\"$0.part\"\nmv \"$0.part\" \"$0.opened\"\n");
  std::filesystem::permissions(browser, std::filesystem::perms::owner_all);
  const Viewer viewer(trace_, {{{"BROWSER", browser}}});
  ASSERT_TRUE(eventually([&] { return std::filesystem::exists(browser + ".opened"); }));
  // Every user can see the arguments of a command, so the token is in a private page.
  std::string page = read_file(browser + ".opened");
  page.pop_back();
  EXPECT_THAT(page, Not(HasSubstr(viewer.prefix.substr(1, 16))));
  EXPECT_EQ(std::filesystem::status(page).permissions(), std::filesystem::perms::owner_read);
  EXPECT_THAT(read_file(page), HasSubstr("url=" + viewer.address));

  const Outcome second =
      run_tool({"view", "--no-open", "--port", std::to_string(viewer.port), trace_});
  EXPECT_EQ(second.status, 1);
  EXPECT_THAT(second.err, HasSubstr("Address already in use"));
  EXPECT_EQ(run_tool({"view", "--no-open", folder_ / "absent.tell"}).status, 1);
}

TEST_F(ViewCommand, GivesWhatTheCommandsPrint) {
  const Viewer viewer(trace_);
  EXPECT_EQ(viewer.ask("gc")["pauses"], tool_json({"gc", "--json", trace_})["pauses"]);
  EXPECT_EQ(viewer.ask("profile"), tool_json({"profile", "--json", trace_}));
  EXPECT_EQ(viewer.ask("lifetimes?process=1"), tool_json({"lifetimes", "--json", trace_}));
  EXPECT_EQ(viewer.ask("stacks-end?process=1")["total"],
            tool_json({"heap", "--json", trace_})["processes"][0]["at_end"]["bytes"]);
}

TEST_F(ViewCommand, AnswersForOneRunAtATime) {
  const std::string second = folder_ / "second.tell";
  SampleTrace sample(second, 1);
  sample.add_events(1000);
  sample.writer().close();
  const Viewer viewer(folder_.path());
  EXPECT_EQ(viewer.ask("1/trace")["runs"][1]["name"], second);
  EXPECT_EQ(viewer.ask("1/trace")["events"], tool_json({"summary", "--json", second})["events"]);
  EXPECT_EQ(viewer.ask("1/gc")["pauses"], tool_json({"gc", "--json", second})["pauses"]);
  EXPECT_EQ(viewer.ask("gc")["pauses"], tool_json({"gc", "--json", trace_})["pauses"]);
  EXPECT_EQ(viewer.post("1/sql", "SELECT file FROM processes")["rows"],
            Json::array({Json::array({second})}));
  EXPECT_TRUE(eventually([&] { return viewer.ask("1/status")["progress"] == 1; }));
  EXPECT_TRUE(viewer.ask("2/trace").contains("failure"));
}

TEST_F(ViewCommand, RefusesABodyOverAMegabyteHoweverItIsSent) {
  const Viewer viewer(trace_);
  const std::string address = viewer.prefix + "sql";
  for (const std::size_t size : {std::size_t{1} << 20, (std::size_t{1} << 20) + 1}) {
    std::string body = "SELECT 1";
    body.resize(size, ' ');
    const int status = size > (1 << 20) ? 413 : 200;
    const auto in_chunks = [&](std::size_t, httplib::DataSink& sink) {
      for (std::size_t at = 0; at < size; at += 4096) {
        sink.write(&body[at], std::min<std::size_t>(4096, size - at));
      }
      sink.done();
      return true;
    };
    EXPECT_EQ(Viewer::status_of(viewer.client().Post(address, body, "text/plain")), status);
    EXPECT_EQ(Viewer::status_of(viewer.client().Post(address, in_chunks, "text/plain")), status);
    httplib::Client compressing = viewer.client();
    compressing.set_compress(true);
    EXPECT_EQ(Viewer::status_of(compressing.Post(address, body, "text/plain")), status);
  }
  EXPECT_EQ(Viewer::status_of(viewer.client().Put(address, "", "text/plain")), 400);
  EXPECT_EQ(viewer.sql("SELECT 1")["rows"][0][0], "1");
}

TEST_F(ViewCommand, DrawsMessagesAndLosses) {
  const Viewer viewer(trace_);
  ASSERT_TRUE(eventually([&] { return viewer.ask("status")["progress"] == 1; }));
  const Json picture = viewer.ask("picture?from=0&to=1000000000&cells=1000&rows=s1,s2");
  EXPECT_EQ(picture["messages"], 40);
  EXPECT_EQ(picture["arrows"].size(), 4U * 40);
  EXPECT_EQ(picture["rows"][0]["gaps"].at(2), 12);
  EXPECT_EQ(picture["rows"][1]["gaps"].size(), 0U);
}

TEST_F(ViewCommand, RefusesMalformedQuestionsAndGoesOn) {
  const Viewer viewer(trace_);
  for (const char* question :
       {"picture", "picture?from=5&to=5&cells=9&rows=s0", "picture?from=0&to=9&cells=99999&rows=s0",
        "picture?from=0&to=9&cells=9&rows=x", "charts?process=-1", "event?time=1e3"}) {
    EXPECT_EQ(viewer.get(viewer.prefix + question).status, 400) << question;
  }
  EXPECT_EQ(viewer.get(viewer.prefix + "../../run.tell").status, 404);
  EXPECT_TRUE(viewer.ask("picture?from=0&to=9&cells=9&rows=s999").contains("failure"));
  EXPECT_EQ(viewer.ask("event?time=0&stream=999&sequence=0"), nullptr);
  EXPECT_TRUE(
      viewer.ask("picture?from=-9223372036854775808&to=9223372036854775807&cells=0&rows=s0,c0")
          .contains("rows"));
}

TEST_F(ViewCommand, SqlKeepsEveryDigitAndStopsAtALimit) {
  const Viewer viewer(trace_);
  EXPECT_EQ(
      viewer.sql(
          "SELECT 0; SELECT 18446744073709551615 AS b, 'null' AS a, NULL AS n, [{'x': 1}] AS l"),
      Json::parse(
          R"({"columns": ["b", "a", "n", "l"], "numeric": [true, false, true, false], "more": false,
              "limits": [], "rows": [["18446744073709551615", "null", null, "[{\"x\": 1}]"]]})"));
  const Json endless = viewer.sql("FROM range(1000000000000)");
  EXPECT_EQ(endless["rows"].size(), 2000U);
  EXPECT_EQ(endless["more"], true);
  EXPECT_THAT(viewer.sql("SELECT count(*) FROM events")["limits"].dump(), HasSubstr("12 events"));
  EXPECT_THAT(viewer.sql("SELECT nonesuch FROM pauses").value("failure", ""),
              HasSubstr("nonesuch"));
}

TEST_F(ViewCommand, SqlCannotTouchFiles) {
  const Viewer viewer(trace_);
  const std::string secret = folder_.write("secret.csv", "a\n1\n");
  const std::string made = folder_ / "made";
  ASSERT_EQ(query(trace_, "FROM read_csv('" + secret + "')").size(), 1U);
  const std::vector<std::string> statements{
      "FROM read_csv('" + secret + "')",
      "FROM glob('" + folder_.path() + "/*')",
      "COPY (SELECT 1) TO '" + made + "'",
      "ATTACH '" + made + "'",
      "SET temp_directory = '" + made + "'",
      "LOAD '" + secret + "'",
      "PRAGMA enable_profiling = 'json'; PRAGMA profiling_output = '" + made + "'; SELECT 1",
      "SET enable_external_access = true; FROM read_text('" + secret + "')"};
  for (const std::string& statement : statements) {
    EXPECT_TRUE(viewer.sql(statement).contains("failure")) << statement;
  }
  EXPECT_FALSE(std::filesystem::exists(made));
  EXPECT_EQ(viewer.sql("SELECT max(_duration) FROM pauses")["rows"][0][0], "7000000");
}

TEST_F(ViewCommand, SqlCanBeCancelled) {
  const Viewer viewer(trace_);
  auto endless = std::async(std::launch::async, [&] {
    return viewer.sql("SELECT max(hash(range)) FROM range(1000000000000000)", "slow");
  });
  ASSERT_EQ(endless.wait_for(std::chrono::milliseconds(400)), std::future_status::timeout);
  EXPECT_EQ(viewer.ask("cancel?job=slow"), nullptr);
  EXPECT_EQ(endless.get()["failure"], "cancelled");
}

TEST_F(ViewCommand, FollowsATraceAsItGrows) {
  SampleTrace growing(folder_ / "growing.tell", 1);
  growing.add_events(1000);
  growing.writer().flush();
  const Viewer viewer(folder_ / "growing.tell");
  EXPECT_LT(viewer.ask("trace")["events"], 2000);
  EXPECT_EQ(viewer.ask("gc")["pauses"]["count"], 1);
  growing.add_events(5000);
  growing.writer().flush();
  EXPECT_TRUE(eventually([&] { return viewer.ask("trace")["events"] >= 5000; }));
  EXPECT_EQ(viewer.ask("gc")["pauses"]["count"], 2);
}

TEST_F(ViewCommand, FollowsAnMpsLogAsItGrows) {
  TELLTALE_REQUIRE_SAMPLES();
  const std::string whole = read_file(sample_path("mps/labels-meters.log"));
  const std::string log = folder_.write("mps.log", whole.substr(0, whole.size() / 2));
  const Json events =
      tool_json({"summary", "--json", sample_path("mps/labels-meters.log")})["events"];
  const Viewer viewer(log);
  EXPECT_LT(viewer.ask("trace")["events"], events);
  std::ofstream(log, std::ios::app) << whole.substr(whole.size() / 2);
  EXPECT_TRUE(eventually([&] { return viewer.ask("trace")["events"] == events; }));
  EXPECT_FALSE(viewer.ask("meters").empty());
}

Json answers_in(const std::string& report) {
  const std::size_t start = report.find('>', report.find("<script id=\"answers\"")) + 1;
  return Json::parse(report.substr(start, report.find("</script>", start) - start));
}

TEST_F(ViewCommand, AReportHoldsTheResultsAndNoMarkupFromTheTrace) {
  const std::string report = tool_output({"report", "-o", "-", trace_});
  EXPECT_THAT(report, Not(HasSubstr("<img")));
  EXPECT_THAT(report, Not(HasSubstr("\x1b")));
  const Json answers = answers_in(report);
  EXPECT_EQ(answers["gc"]["pauses"]["max_ns"], SampleTrace::longest_pause);
  EXPECT_EQ(answers["lifetimes?process=1"]["sites"][0]["name"], SampleTrace::markup);
  EXPECT_EQ(run_tool({"report", "-o", trace_, trace_}).status, 2);
}

TEST_F(ViewCommand, AReportKeepsToItsWindow) {
  const Json answers = answers_in(tool_output({"report", "--to", "1ms", "-o", "-", trace_}));
  const Json rows =
      tool_json({"sql", "--json", "--to", "1ms", "-c", "SELECT count(*) n FROM events", trace_});
  EXPECT_EQ(answers["trace"]["events"], rows[0]["n"]);
  EXPECT_EQ(answers["trace"]["end"], 1'000'000);
  EXPECT_EQ(answers["trace"]["lost"], 0);
  EXPECT_EQ(answers["profile"]["end_ns"], 1'000'000);
}

TEST_F(ViewCommand, AShortenedReportKeepsItsCurvesAndAFlameGraphsTotalAndLeaves) {
  TextTrace trace;
  std::string callers;
  for (int depth = 0; depth < 20; ++depth) callers += ";" + std::string(1000, 'f');
  for (int i = 1; i <= 40; ++i) {
    trace.add("{0}ms heap.alloc address={0}000 size=100 stack=leaf{0}{1}", i, callers);
  }
  const Json answers = answers_in(tool_output({"report", "-o", "-", trace.path()}));
  const Json& flames = answers["stacks-end?process=0"];
  EXPECT_GT(flames.at("stacks_left_out"), 0);
  EXPECT_EQ(flames["total"], 4000);
  EXPECT_EQ(flames["stacks"][0]["frames"].back(), "leaf1");
  EXPECT_EQ(answers["lifetimes?process=0"]["live"],
            tool_json({"lifetimes", "--json", trace.path()})["live"]);
  EXPECT_EQ(answers["heap"]["processes"][0]["timeline"],
            tool_json({"heap", "--json", trace.path()})["processes"][0]["timeline"]);
}

TEST_F(ViewCommand, AReportStaysUnderTwoMegabytesAndSaysWhatItLeftOut) {
  trace::Writer writer(trace_);
  const auto stream = writer.add_stream(writer.add_process(), "main");
  const auto type =
      writer.define({"vm.task", {{"name", trace::FieldType::symbol}}, trace::Shape::span});
  for (int i = 0; i < 1200; ++i)
    writer.emit_span(stream, type, 10 * i, 5, {std::to_string(i) + std::string(300, '<')});
  writer.close();
  const std::string report = tool_output({"report", "-o", "-", trace_});
  EXPECT_LT(report.size(), 2'000'000U);
  const Json profile = answers_in(report)["profile"];
  EXPECT_EQ(profile["spans"].size() + profile["spans_left_out"].get<std::size_t>(), 1200U);
}

}  // namespace
}  // namespace telltale::test
