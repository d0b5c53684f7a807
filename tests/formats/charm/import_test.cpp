#include <gmock/gmock.h>

#include <filesystem>
#include <random>

#include "formats/charm/tracecore_maker.hpp"
#include "formats/imported.hpp"
#include "support/tool.hpp"

namespace telltale::test {
namespace {

using testing::AllOf;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

class Projections : public testing::Test {
 protected:
  static std::string sts(const std::string& version, int processors, const std::string& more) {
    return fmt::format("PROJECTIONS_ID \nVERSION {}\nPROCESSORS {}\n{}END\n", version, processors,
                       more);
  }
  /// One processor, from time 0 to 100 microseconds.
  Imported read(const std::string& records, const std::string& version = "11.0",
                const std::string& more = "") {
    folder_.write("a.0.log", "PROJECTIONS-RECORD 0\n6 0\n" + records + "7 100\n");
    return Imported(folder_.write("a.sts", sts(version, 1, more)));
  }
  /// The fields of the one record.
  std::string fields_of(const std::string& record, const std::string& version = "11.0",
                        const std::string& more = "") {
    const Imported run = read(record + '\n', version, more);
    EXPECT_THAT(run.warnings, IsEmpty());
    const std::string event = run.events("projections.").at(1);
    return event.substr(event.find(' ', event.find(' ') + 1) + 1);
  }

  /// Two processors that each run one entry method.
  void write_run(const std::string& base) {
    folder_.write(base + ".sts", sts("11.0", 2, names_));
    folder_.write(base + ".0.log", log_of(0));
    folder_.write(base + ".1.log", log_of(1));
  }
  static std::string log_of(int pe) {
    return fmt::format(
        "PROJECTIONS-RECORD\n6 0\n1 4 5 1 0 {0} 64 0\n2 4 5 2 0 {1} 64 0 7 8 0\n3 0 5 6 0 {1} 0 "
        "0\n7 9\n",
        pe, 1 - pe);
  }

  const std::string names_ =
      "CHARE 1 \"Cell\" 2\nCHARE 2 \"Main\" -1\nENTRY CHARE 5 \"step(int n, int m)\" 1 0\nENTRY "
      "CHARE 6 \"done()\" 2 0\n";
  TempFolder folder_;
};

TEST_F(Projections, AnExecutionHasTheFieldsOfItsVersion) {
  const std::string start = "message_type=4 entry=5 serial=7 source_pe=1 ";
  const std::string unnamed = "name='entry 5'";
  EXPECT_EQ(fields_of("2 4 5 1 7 1", "1.0"), start + unnamed);
  EXPECT_EQ(
      fields_of("2 4 5 1 7 1 64 99", "3.0", "CHARE 1 Old Cell\nENTRY CHARE 5 go(int a) 1 0\n"),
      start + "bytes=64 name='Old Cell::go(int a)'");
  EXPECT_EQ(fields_of("2 4 5 1 7 1 64 18446744073709551615 1 2 3", "4.0"),
            start + "bytes=64 recv_time=-1 index=[1,2,3] " + unnamed);
  EXPECT_EQ(fields_of("2 4 5 1 7 1 64 0 1 2 3 50 0", "6.6"),
            start + "bytes=64 recv_time=0 index=[1,2,3] cpu=50 " + unnamed);
  const std::string counted =
      start + "bytes=64 recv_time=0 index=[1,2,3,4] cpu=50 counters=[8,9] " + unnamed;
  EXPECT_EQ(fields_of("2 4 5 1 7 1 64 0 1 2 3 4 50 2 8 9", "7.0", "TOTAL_PAPI_EVENTS 2\n"),
            counted);
  EXPECT_EQ(fields_of("2 4 5 1 7 1 64 0 1 2 3 4 50 8 9", "7.0", "TOTAL_PAPI_EVENTS 2\n"), counted);
  EXPECT_THAT(fields_of("2 4 5 1 7 1 64 0 1 2 50", "10.0", names_),
              HasSubstr("index=[1,2] cpu=50 name='Cell::step(int n, int m)'"));
  EXPECT_THAT(fields_of("2 4 6 1 7 1 64 0 1 2 3 4 50", "10.0", names_),
              HasSubstr("index=[1,2,3,4] cpu=50"));
}

TEST_F(Projections, RecordsThatChangedWithinAVersionAreToldApart) {
  EXPECT_THAT(fields_of("21 4 5 1 7 0 64 3 2 8 9"), HasSubstr("receivers=2 pes=[8,9]"));
  EXPECT_THAT(fields_of("21 4 5 1 7 0 64 3 2 2 8 9"), HasSubstr("receivers=2 pes=[8,9]"));
  EXPECT_THAT(fields_of("21 4 5 1 7 0 64 3 2 -1"), HasSubstr("receivers=2 pes=[]"));
  EXPECT_EQ(fields_of("28 5 5hello"), "text='hello'");
  EXPECT_EQ(fields_of("28 5 5 hello"), "text='hello'");
  EXPECT_EQ(fields_of("28 5 712 eggs"), "text='12 eggs'");
  EXPECT_EQ(fields_of("28 5 0"), "text=''");
  EXPECT_THAT(fields_of("10 4 5 1 7 0 64"), HasSubstr("entry=5 serial=7 pe=0 bytes=64"));
  EXPECT_THAT(fields_of("10 4 1 7 0 64"), HasSubstr("entry=-1 serial=7 pe=0 bytes=64"));
  EXPECT_EQ(fields_of("100 3 1 7 0"), "event=3 serial=7 pe=0 nested_id=0 name='user event 3'");
  EXPECT_EQ(fields_of("32 1 -1 1.5e3 0 2", "11.0", "STAT 2 queue length \n"),
            "user_time=-1 value=1500 pe=0 stat=2 name='queue length'");
  EXPECT_EQ(fields_of("22 1 3 40 my file.C", "8.0"),
            "function=3 line=40 file='my file.C' name='function 3'");
  EXPECT_EQ(fields_of("29 9000 9500 3 2 hi"),
            "start_time=9000 end_time=9500 event=3 text='hi' name='user event 3'");
}

TEST_F(Projections, ExecutionsAreFlatAndEndWithTheRun) {
  const Imported run = read(
      "3 0 5 1 0 0 0 0\n2 4 5 2 8 0 64 0 1 2 0\n20 4 6 3 9 0 32 1 4\n2 4 6 5 0 -1 0 0 0 0 0 0 0\n"
      "3 0 6 7 0 0 0 0\n14 8 0\n14 9 0\n15 10 0\n15 11 0\n2 4 6 90 0 -1 0 0 0 0 0 0 0\n",
      "11.0", names_);
  EXPECT_THAT(
      run.events("par."),
      ElementsAre(
          "3000 par.spawn receiver=-1 tag=6 message=9 size=32 receivers=4",
          "2000+3000 par.task name='Cell::step(int n, int m)' tag=5 sender=0 message=8 size=64",
          "5000+2000 par.task name='Main::done()' tag=6 sender=-1 message=0 size=0",
          "8000+2000 par.idle",
          "90000+10000 par.task name='Main::done()' tag=6 sender=-1 message=0 size=0"));
}

TEST_F(Projections, UserIntervalsFlushesAndUntracedTimeAreSpans) {
  const Imported run = read(
      "11 2\n98 1 3 0 0 0\n98 1 4 1 0 1\n99 1 5 2 0 0\n99 1 6 3 0 1\n100 1 2 4 0 0\n100 1 7 4 0 0\n"
      "8 8 0 0\n9 10 0 0\n14 11 0\n12 12\n11 20\n",
      "11.0", "EVENT 1 solve\n");
  EXPECT_THAT(run.events("par."),
              ElementsAre("0+2000 par.untraced", "3000+2000 par.region name='solve'",
                          "4000+2000 par.region name='solve'", "2000+5000 par.region name='solve'",
                          "8000+2000 par.overhead name='flush'", "11000+1000 par.idle",
                          "12000+8000 par.untraced"));
  EXPECT_THAT(run.warnings, ElementsAre(HasSubstr("+logsize")));
}

TEST_F(Projections, TimesMayBeDeltas) {
  folder_.write("a.0.log", "PROJECTIONS-RECORD 4 DELTA\n6 10\n14 5 0\n15 3 0\n7 30\n");
  EXPECT_THAT(Imported(folder_.write("a.sts", sts("4.0", 1, ""))).events("par."),
              ElementsAre("15000+3000 par.idle"));
}

TEST_F(Projections, AnyFileOfTheSetGivesTheWholeRunOnce) {
  const std::string base = "mes données/run.v2.1";
  write_run(base);
  const Texts expected = Imported(folder_ / (base + ".sts")).events();
  folder_.write(base + ".projrc", "RC_GLOBAL_START_TIME 0\n");
  write_run(base + ".0");  // Another run, whose name starts alike.
  ASSERT_EQ(run({"gzip", folder_ / (base + ".0.log")}).status, 0);
  std::filesystem::remove(folder_ / (base + ".1.log"));
  const std::string nested =
      folder_.write(base + ".projdir.1/run.v2.1.1.log", with_crlf(log_of(1)));
  const Texts members{folder_ / (base + ".sts"), folder_ / (base + ".0.log.gz"), nested,
                      folder_ / (base + ".projrc")};
  for (const std::string& member : members) {
    const Imported imported(member);
    EXPECT_EQ(imported.events(), expected) << member;
    EXPECT_THAT(imported.warnings, IsEmpty());
  }
  Texts command{"summary", "--json"};
  command.insert(command.end(), members.begin(), members.end());
  EXPECT_EQ(tool_json(command)["events"], expected.size());
}

TEST_F(Projections, MissingProcessorsAreNamed) {
  folder_.write("a.1.log", log_of(1));
  folder_.write("a.2.log", "");
  folder_.write("a.5.log", log_of(1));
  const Imported run(folder_.write("a.sts", sts("11.0", 7, names_)));
  EXPECT_THAT(run.warnings, ElementsAre(HasSubstr("processors 0, 2 to 4, 6 are missing")));
  EXPECT_FALSE(run.totals.complete);
  ASSERT_EQ(run.processes.size(), 2);
  EXPECT_EQ(run.processes[1].rank, 5);
}

TEST_F(Projections, ACrashedRunGivesWhatIsThere) {
  const std::string log = log_of(0);
  // The cut leaves a last line that would pass for a record.
  folder_.write("a.0.log", log.substr(0, log.find("3 0 5")) + "14 5 0\n16 6 1");
  for (const std::string& member : {folder_.write("a.sts", ""), folder_ / "a.0.log"}) {
    const Imported run(member);
    EXPECT_EQ(run.events("projections.").size(), 4);
    EXPECT_THAT(run.events("projections.begin_processing"),
                ElementsAre(HasSubstr("index=[7,8] cpu=0")));
    EXPECT_THAT(run.events("par.task"), ElementsAre(HasSubstr("2000+3000? ")));
    EXPECT_THAT(run.warnings, AllOf(Contains(HasSubstr("a.0.log: line 6: the log is cut short")),
                                    Contains(HasSubstr("a.sts: empty"))));
  }
}

TEST_F(Projections, OddLinesAreKeptOrPlaced) {
  const Imported run = read("14 1 0\n77 some thing\n15 x 0\nPROJECTIONS-RECORD\n\n15 4 0\n");
  EXPECT_THAT(run.events("projections.unknown"),
              ElementsAre("1000 projections.unknown type=77 text='some thing'"));
  EXPECT_THAT(run.events("par."), ElementsAre("1000+3000 par.idle"));
  EXPECT_THAT(run.warnings,
              ElementsAre(HasSubstr("a.0.log: line 5"), HasSubstr("projections.unknown")));
}

TEST_F(Projections, ALogMayComeAloneThroughAPipe) {
  const Json summary = tool_json({"summary", "--json", "-"}, {.input = log_of(1)});
  EXPECT_EQ(summary["types"]["par.task"], 1);
  EXPECT_EQ(summary["processes"][0]["rank"], 1);
  const Outcome outcome = run_tool({"summary", "-"}, {.input = sts("11.0", 1, "")});
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.err, HasSubstr("give the path"));
}

TEST_F(Projections, SummaryFilesAreRefusedByName) {
  for (const std::string& path :
       {folder_.write("a.sum.sts", sts("7.0", 1, "")),
        folder_.write("a.0.sum", "ver:7.1 0/1 count:2 ep:1 interval:1.000000e-03\n 100+2\n"),
        folder_.write("b", "ver:7.1 cpu:0/1 numIntervals:2 numEPs:1 intervalSize:1.0e-03\n")}) {
    EXPECT_THAT(refusal_of(path), HasSubstr("Projections summary files")) << path;
  }
}

TEST_F(Projections, WhatCannotBeReadIsRefusedByName) {
  EXPECT_THAT(refusal_of(folder_.write("a.sts", sts("11.0", 1, ""))), HasSubstr("no logs"));
  const std::string log = folder_.write("a.0.log", std::string("\x09\0\0\0\x06", 5));
  EXPECT_THAT(refusal_of(log), HasSubstr("+binary-trace"));
  EXPECT_THAT(refusal_of(folder_.write("a.sts", sts("12.0", 1, ""))),
              HasSubstr("version 12.0 is not supported"));
}

class TraceCore : public testing::Test {
 protected:
  std::string write(TraceCoreMaker& maker, int processor = 0) {
    for (std::size_t i = 0; i < languages_.size(); ++i) {
      folder_.write(fmt::format("a.{}.{}.log", processor, languages_[i]), maker.finish()[i]);
    }
    return folder_.write("a.ptc", "1\n3 3 1 gc 2 charm 3 app \n1 0 1 0 gc0 \n2 0 0 \n3 0 0 \n");
  }

  /// Times are mostly tied and sometimes backwards, so only the links can give the order.
  Texts write_random(int count, bool backwards) {
    std::mt19937 random(3);
    Texts expected;
    for (int i = 0, time = 10; i < count; ++i, time += random() % 8 == 0 ? 1 : 0) {
      const bool app = random() % 2 == 0;
      const int given = backwards && random() % 10 == 0 ? time - 5 : time;
      maker_.add(app ? 3 : 1, 0, given, {i});
      expected.push_back(
          fmt::format("{}000 {}0 ints=[{}]", given, app ? "app.app" : "tracecore_gc.gc", i));
    }
    write(maker_);
    return expected;
  }

  const Texts languages_{"gc", "charm", "app"};
  TraceCoreMaker maker_{0, languages_};
  TempFolder folder_;
};

TEST_F(TraceCore, LinksGiveTheOrderFromAnyFileAndWithAnyLineEnds) {
  const Texts expected = write_random(500, true);
  const auto expect_whole_from = [&](const char* member) {
    const Imported run(folder_ / member);
    EXPECT_EQ(run.events(), expected) << member;
    EXPECT_THAT(run.warnings, IsEmpty());
  };
  expect_whole_from("a.ptc");
  expect_whole_from("a.0.charm.log");
  for (const std::string& name : list_folder(folder_.path())) {
    const std::string text = with_crlf(read_file(folder_ / name));
    folder_.write(name, "\xef\xbb\xbf" + text.substr(0, text.size() - 2));
  }
  ASSERT_EQ(run({"zstd", "-q", "--rm", folder_ / "a.0.app.log"}).status, 0);
  expect_whole_from("a.0.app.log.zst");
}

TEST_F(TraceCore, TheOrderSurvivesACrashThatLeftNoLanguages) {
  const Texts expected = write_random(500, true);
  for (const char* left : {"", "1\n"}) {
    const Imported run(folder_.write("a.ptc", left));
    EXPECT_EQ(run.events(), expected);
    EXPECT_THAT(run.warnings, ElementsAre(HasSubstr("a.ptc: cut short")));
  }
}

TEST_F(TraceCore, ABrokenWalkKeepsEveryRecordThatIsLeft) {
  Texts expected = write_random(500, false);
  std::string log = read_file(folder_ / "a.0.app.log");
  const std::size_t line = log.find('\n', log.size() / 2) + 1;
  const std::size_t end = log.find('\n', line);
  const std::string number = log.substr(log.rfind(' ', end) + 1, end - log.rfind(' ', end) - 1);
  folder_.write("a.0.app.log", log.erase(line, end + 1 - line));
  expected.erase(expected.begin() + std::stoi(number));
  const Imported run(folder_ / "a.ptc");
  EXPECT_THAT(run.events(), testing::UnorderedElementsAreArray(expected));
  EXPECT_TRUE(
      std::ranges::is_sorted(run.events(), {}, [](auto& event) { return std::stoi(event); }));
  EXPECT_THAT(run.warnings,
              ElementsAre(AllOf(HasSubstr(".log: line "), HasSubstr("ordered by time"))));
}

TEST_F(TraceCore, StringsAndShortRecordsAreKeptAsTheyAre) {
  maker_.add(3, 1, 1, {-2147483648}, " 1 two ").add(3, 1, 2, {}, "").add(3, 1, 3);
  maker_.add(2, 2, 4, {0, 5, 6, 0}).add(2, 3, 9, {0, 5, 6, 0, 77}, "more");
  EXPECT_THAT(Imported(write(maker_)).events(),
              ElementsAre("1000 app.app1 ints=[-2147483648] text=' 1 two '",
                          "2000 app.app1 ints=[] text=''", "3000 app.app1 ints=[]",
                          "4000 charm.begin_processing message_type=0 entry=5 serial=6 source_pe=0",
                          "9000 charm.end_processing message_type=0 entry=5 serial=6 source_pe=0 "
                          "ints=[77] text='more'",
                          "4000+5000 par.task name='entry 5' tag=5 sender=0 message=6 size=0"));
}

TEST_F(TraceCore, ANewlineInAStringCostsOnlyTheRestOfIt) {
  maker_.add(3, 1, 1, {}, "one\ntwo").add(1, 0, 1).add(3, 1, 1);
  const Imported run(write(maker_));
  EXPECT_THAT(run.events(), ElementsAre(HasSubstr("'one'"), HasSubstr("gc0"), HasSubstr("app1")));
  EXPECT_THAT(run.warnings, ElementsAre(HasSubstr("a.0.app.log: line 3: not a record")));
}

TEST_F(TraceCore, AnStsNamesTheEntriesAndLeadsToTheSet) {
  write(maker_.add(2, 2, 4, {0, 5, 6, 0, 8}).add(2, 3, 9, {0, 5, 6, 0}));
  const Imported run(folder_.write(
      "a.sts", "VERSION 7.0\nPROCESSORS 1\nCHARE 1 Cell\nENTRY CHARE 5 go() 1 0\nEND\n"));
  EXPECT_THAT(run.events("par.task"), ElementsAre(HasSubstr("name='Cell::go()'")));
}

TEST_F(TraceCore, MissingLogsAreNamed) {
  write(maker_.add(2, 6, 1));
  std::filesystem::remove(folder_ / "a.0.gc.log");
  const Imported run(folder_.write("a.ptc", "2\n3 3 1 gc 2 charm 3 app\n1 0 0\n2 0 0\n3 0 0\n"));
  EXPECT_THAT(run.warnings, ElementsAre(HasSubstr("a.0.gc.log: missing"),
                                        HasSubstr("a.0.charm.log: the log is cut short"),
                                        HasSubstr("processor 1 ")));
}

}  // namespace
}  // namespace telltale::test
