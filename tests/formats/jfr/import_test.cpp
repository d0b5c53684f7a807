#include <gmock/gmock.h>

#include "formats/imported.hpp"
#include "formats/jfr/jfr_maker.hpp"
#include "formats/samples.hpp"

namespace telltale::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

class Jfr : public testing::Test {
 protected:
  [[nodiscard]] Imported read(std::string_view bytes) const {
    return Imported(folder_.write("run.jfr", bytes));
  }

  TempFolder folder_;
};

TEST_F(Jfr, EventsInAnyOrderGiveTheCollectorSafepointsAndSamples) {
  const Imported imported = read(jfr_with_collection().chunk());
  EXPECT_THAT(imported.events("gc.collection"),
              ElementsAre("200+100 gc.collection cause='G1Full (System.gc())' generation=-1 "
                          "condemned=900 surviving=300 promoted=0"));
  EXPECT_THAT(imported.events("gc.pause"),
              ElementsAre("200+100 gc.pause scope=0 cause='GC Pause' estimated=0"));
  EXPECT_EQ(imported.events("gc.heap").back(),
            "300 gc.heap space='' used=300 committed=4096 limit=0");
  EXPECT_THAT(imported.events("jvm."),
              ElementsAre("180+130 jvm.safepoint operation='' reaching=16"));
  const Json sample = imported.rows("os.sample").at(0);
  EXPECT_EQ(sample["stack"], Json::array({"app.Shop.sell", "app.Shop.main"}));
  EXPECT_EQ(sample["weight"], 10'000'000);
  EXPECT_EQ(sample["_stream"], "main");
  EXPECT_EQ(imported.processes[0].wall_start, JfrMaker::wall_start);
  EXPECT_THAT(imported.declarations(), IsEmpty());
}

TEST_F(Jfr, AProgramsOwnEventKeepsEverySortOfValue) {
  JfrMaker made;
  made.define_event("shop.Sale", {"int change", "long large", "double price", "long ~waited",
                                  "*java.lang.Class kind", "java.lang.String pooled",
                                  "java.lang.String wide", "java.lang.String latin", "int []list"});
  made.constant("java.lang.String", 5, JfrMaker::text("kept"));
  made.event("shop.Sale", 1, 2,
             JfrMaker::numbers({0xffffffff, ~std::uint64_t{1}}) +
                 std::string("\x3f\xf8\0\0\0\0\0\0", 8) +
                 JfrMaker::numbers({21, 1, 2, 5, 4, 3, 0x20ac, 0xd83d, 0xde00, 5, 1}) + "\xe9" +
                 JfrMaker::numbers({2, 7, 8}));
  const Imported imported = read(made.chunk());
  EXPECT_THAT(imported.events("shop."),
              ElementsAre(HasSubstr("change=-1 large=-2 price=1.5 waited=42 kind='app.Shop' "
                                    "pooled='kept' wide='€😀' latin='é' list='7, 8'")));
  EXPECT_THAT(imported.declarations(), ElementsAre(HasSubstr("unseen gc.pause")));
}

TEST_F(Jfr, TheEnvironmentIsNotCopied) {
  JfrMaker made;
  made.define_event("jdk.InitialEnvironmentVariable", {"java.lang.String value"});
  made.define_event("jdk.JVMInformation", {"java.lang.String jvmArguments", "long pid"});
  made.event("jdk.InitialEnvironmentVariable", 1, 0, JfrMaker::text("secret"));
  made.event("jdk.JVMInformation", 1, 0, JfrMaker::text("-Dkey=secret") + JfrMaker::numbers({7}));
  const std::string output = folder_ / "out.tell";
  const Outcome outcome =
      run_tool({"convert", "-o", output, folder_.write("run.jfr", made.chunk())});
  EXPECT_THAT(outcome.err, HasSubstr("1 events with the environment"));
  EXPECT_THAT(read_file(output), testing::Not(HasSubstr("secret")));
  EXPECT_EQ(read(made.chunk()).rows("jdk.JVMInformation").at(0)["pid"], 7);
}

TEST_F(Jfr, ChunksFollowEachOtherOrShowAHoleOrAnotherJvm) {
  const std::string first = jfr_with_collection(1000).chunk();
  const Imported whole = read(first + jfr_with_collection(2000).chunk());
  EXPECT_EQ(whole.rows("gc.pause").at(1)["_time"], 2200);
  EXPECT_TRUE(whole.totals.complete);
  EXPECT_THAT(read(first + jfr_with_collection(500'000'000).chunk()).declarations(),
              ElementsAre(HasSubstr("chunks are missing")));
  EXPECT_EQ(read(first + jfr_with_collection(0).chunk()).processes.size(), 2U);
}

TEST_F(Jfr, ACutAnywhereKeepsWhatCameBeforeAndIsSaid) {
  const std::string chunk = jfr_with_collection().chunk();
  for (std::size_t size = 68; size < chunk.size(); size += 197) {
    EXPECT_FALSE(read(chunk.substr(0, size)).totals.complete) << size;
  }
  const Imported cut = read(chunk.substr(0, chunk.size() - 1));
  EXPECT_EQ(cut.events("gc.pause").size(), 1U);
  EXPECT_THAT(cut.warnings, ElementsAre(HasSubstr("cut short")));
}

TEST_F(Jfr, WhatCannotBeReadIsNamed) {
  JfrMaker made = jfr_with_collection();
  made.event("never.Defined", 1, 0);
  EXPECT_EQ(read(made.chunk()).totals.lost, 1U);
  made.define("Loop", {"Loop inner"});
  EXPECT_THAT(read(made.chunk()).warnings, testing::Contains(HasSubstr("holds itself")));
  std::string old = made.chunk();
  old[5] = 1;
  EXPECT_THAT(refusal_of(folder_.write("old.jfr", old)), HasSubstr("JFR format 1.1"));
}

TEST(JfrSamples, GiveTheExpectedFigures) {
  TELLTALE_REQUIRE_SAMPLES();
  const Json files = expected_figures("jfr")["files"];
  for (const auto& [name, expected] : files.items()) {
    SCOPED_TRACE(name);
    const std::string path = sample_path("jfr/" + name);
    const Json counts = counts_in(whole_summary(path), "jdk.");
    EXPECT_EQ(sum_of(counts), expected["events"]);
    for (const auto& [type, count] : counts.items()) {
      EXPECT_EQ(count, expected["events_by_type"]["jdk." + type]) << type;
    }
    const Json report = tool_json({"gc", "--json", path});
    EXPECT_EQ(report["collections"], expected["collections"]);
    EXPECT_EQ(last_heap_after(report), expected["heap_after_last_bytes"]);

    const Imported imported(path);
    Json pauses = totals_by(imported.rows("gc.pause"), "cause");
    EXPECT_EQ(pauses.value("Allocation Stall", Json()),
              expected.value("allocation_stalls", Json()));
    pauses.erase("Allocation Stall");
    EXPECT_EQ(pauses, expected["pauses_by_name"]);
    Json safepoints = expected["safepoints"];
    safepoints.erase("without_end");
    EXPECT_EQ(totals_of(imported.rows("jvm.safepoint")), safepoints);
    std::map<std::string, int> by_top_frame;
    for (const Json& sample : imported.rows("os.sample")) ++by_top_frame[sample["stack"].at(0)];
    EXPECT_EQ(Json(by_top_frame), expected["execution_samples_by_top_frame"]);
  }
}

}  // namespace
}  // namespace telltale::test
