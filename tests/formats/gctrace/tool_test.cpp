// The text formats, in and out, through the tool.
#include <gtest/gtest.h>

#include <sstream>

#include "analysis/lifetimes/random_program.hpp"
#include "support/tool.hpp"

namespace telltale::lifetimes::testing {
namespace {

using test::Json;

/// "id size born died" for each object, in the order of birth.
std::string objects_in(const std::string& path) {
  std::string text;
  for (const Json& row : test::query(path, "SELECT * FROM objects ORDER BY born, id")) {
    for (const char* column : {"id", "size", "born"}) text += row[column].dump() + " ";
    text += row["died"].dump() + "\n";
  }
  return text;
}

bool mentions(const std::string& text, const std::string& part) {
  return text.find(part) != std::string::npos;
}

class GcTraces : public ::testing::Test {
 protected:
  std::string file(std::string_view content) {
    return folder.write(std::to_string(++files) + ".trace", content);
  }
  std::string exported(const std::string& input, const std::string& omit = "") {
    return test::tool_output({"export", "--to", "gctrace", "--omit", omit, "-o", "-", input});
  }

  test::TempFolder folder;
  int files = 0;
};

constexpr std::string_view garcosim_cycle =
    "a T1 O7 S40 N1 C3\n+ T1 O7\na S24 N1 O9 T2\n+ T2 O9\n"
    "w T1 P7 #0 O9\nw T1 P9 #0 O7\n- T2 O9\nc T1 C3 F8 O9\n- T1 O7\n"
    "a T1 O4 S16 N0\n+ T1 O4\nc T1 C3 F8 O0\na T1 O5 S8 N0\n+ T1 O5\n- T1 O4";
constexpr std::string_view garcosim_objects = "7 40 0 80\n9 24 40 80\n4 16 64 88\n5 8 80 null\n";

TEST_F(GcTraces, GarcosimSamplesDieOnTheExpectedLines) {
  TELLTALE_REQUIRE_SAMPLES();
  const Json samples =
      Json::parse(test::read_file(test::sample_path("gctrace/garcosim/expected.json")));
  std::size_t deaths = 0;
  for (const auto& [name, expected] : samples.items()) {
    SCOPED_TRACE(name);
    const std::string path = test::sample_path("gctrace/garcosim/" + name);
    Json lines = Json::object();
    for (const Json& row : test::query(path, "SELECT * FROM objects WHERE died IS NOT NULL")) {
      lines[row["id"].dump()] = row["died_time"];
    }
    EXPECT_EQ(lines, expected["death_line_by_object"]);
    deaths += lines.size();

    const Json report = test::tool_json({"lifetimes", "--json", "--verify", path});
    EXPECT_EQ(report["exact"], true);
    EXPECT_EQ(report["bytes"], expected["allocated_bytes"]);
    EXPECT_EQ(report["survivors"]["bytes"], expected["live_bytes_at_end"]);
    EXPECT_EQ(report["peak"]["live_bytes"], expected["peak_live_bytes"]);
    EXPECT_EQ(report["verification"]["objects"], expected["objects"]);

    // A trace this small is collected at every step. Merlin alone must give the same.
    test::tool_output({"convert", "-o", folder / (name + ".tell"), path});
    const Replay replay(folder / (name + ".tell"), lazy());
    for (const auto& [serial, object] : replay.objects) {
      EXPECT_EQ(object.died ? object.died->time : 0,
                lines.value(std::to_string(object.birth.address), 0));
    }
  }
  EXPECT_EQ(deaths, 231U);
}

TEST_F(GcTraces, OrdinaryVariationsReadTheSame) {
  EXPECT_EQ(objects_in(file(garcosim_cycle)), garcosim_objects);
  std::string varied = "\xef\xbb\xbf% a comment\r\n\r\n";
  for (const char letter : garcosim_cycle) {
    varied += letter == '\n' ? " \r\n# more\r\n" : letter == ' ' ? "  " : std::string(1, letter);
  }
  const std::string path = file(varied);
  EXPECT_EQ(objects_in(path), garcosim_objects);
  ASSERT_EQ(test::run({"gzip", path}).status, 0);
  EXPECT_EQ(objects_in(path + ".gz"), garcosim_objects);
}

TEST_F(GcTraces, ABadLineIsNamedAndVoidsExactness) {
  for (const char* bad : {"w T1 P1 O1", "a T1 O2 S1x", "+ T1", "a T1 O2 S-4"}) {
    const auto outcome =
        test::run_tool({"lifetimes", file("a T1 O1 S8 N1\n\n+ T1 O1\n" + std::string(bad))});
    EXPECT_TRUE(mentions(outcome.err, "line 4: ")) << outcome;
    EXPECT_TRUE(mentions(outcome.out, "Deaths are not exact")) << outcome;
  }
  const auto wrong = test::run_tool({"lifetimes", "--format", "et3", file(garcosim_cycle)});
  EXPECT_EQ(wrong.status, 1) << wrong;
}

TEST_F(GcTraces, GarcosimRootsAreAMultisetForEachThread) {
  EXPECT_EQ(objects_in(file("a T1 O1 S8 N0\n+ T1 O1\n+ T1 O1\n- T1 O1\n- T2 O1\n"
                            "a T1 O2 S8 N0\n+ T1 O2\n- T1 O1\n")),
            "1 8 0 16\n2 8 8 null\n");
}

TEST_F(GcTraces, NothingDiesInsideALockedRegion) {
  EXPECT_EQ(objects_in(file("a T1 O1 S8 N0\n+ T1 O1\nx L1\nx L1\n- T1 O1\nx L0\n+ T2 O1\nx L0\n")),
            "1 8 0 null\n");
}

TEST_F(GcTraces, GarcosimClassesTakeTheirNamesFromTheFileBeside) {
  folder.write("run.cls", "C3 S24 I8 java/lang/String\r\n");
  const Json rows = test::query(folder.write("run.trace", garcosim_cycle),
                                "SELECT type FROM objects WHERE id = 7");
  EXPECT_EQ(rows[0]["type"], "java/lang/String");
}

TEST_F(GcTraces, AZombieIsReportedWithBothLines) {
  const std::string path = file("a T1 O1 S8 N0\n+ T1 O1\n- T1 O1\nr T1 O1 F8\n");
  const Json fault = test::tool_json({"lifetimes", "--json", path})["faults"].at(0);
  EXPECT_EQ(fault["death"]["line"], 3);
  EXPECT_EQ(fault["use"]["line"], 4);
  const std::string text = test::tool_output({"lifetimes", path});
  EXPECT_TRUE(mentions(text, "line 3, thread 1: heap.root_remove target=1")) << text;
  EXPECT_TRUE(mentions(text, "line 4, thread 1: heap.use object=1")) << text;
}

TEST_F(GcTraces, WhyNamesTheKillingLine) {
  const Json why = test::tool_json({"lifetimes", "--json", "--why", "7", file(garcosim_cycle)});
  EXPECT_EQ(why["root"]["kind"], "static");
  EXPECT_EQ(why["path"].at(0)["id"], 9);
  EXPECT_EQ(why["path"].at(1)["element"], 0);
  EXPECT_EQ(why["killed_by"]["line"], 12);
  EXPECT_EQ(test::run_tool({"lifetimes", "--why", "8", file(garcosim_cycle)}).status, 1);
}

TEST_F(GcTraces, MmtkIsPickedOutOfTheProgramsOutput) {
  const std::string path = file(
      "Starting\nA program's own line\nB 0x00000004 0x00000010\n\n"
      "0x00000a2a->[0x00000247]LApp;:run()V:0x00000004\tLCell;\n\n"
      "A 0x00000100 0x00000018 0x7001ff40 0x00000000\nT 0x00000100 0x00000004\n"
      "a 0x00000106 0x00000010 0x7001ff40 0x00000000\nT 0x00000106 0x00000004\n"
      "U 0x00000100 0x00000004 0x00000106\nD is for done\n"
      "I 0x0000010a 0x00000008 0x7001ff40 0x00000000\nGCB\nGCE\n"
      "D 0x00000106 0x00000100\nD 0x00000100 0x0000010a\n");
  EXPECT_EQ(objects_in(path), "4 16 0 null\n256 24 0 40\n262 16 24 24\n266 8 40 null\n");
  const Json report = test::tool_json({"lifetimes", "--json", path});
  EXPECT_EQ(report["basis"], "reported");
  EXPECT_EQ(report["granularity_bytes"], 40);
  EXPECT_EQ(report["doubts"].size(), 0U);
  EXPECT_EQ(report["peak"]["live_bytes"], 40);
  EXPECT_EQ(report["types"].at(0)["name"], "LCell;");
  EXPECT_EQ(report["types"].at(0)["objects"], 2);
  EXPECT_EQ(report["sites"].at(0)["name"], "LApp;:run()V:0x00000004");
  EXPECT_TRUE(mentions(report["notes"].at(0), "do not mark survivors"));
}

TEST_F(GcTraces, AnMmtkRecordThatOutputBrokeIsNamed) {
  const auto outcome = test::run_tool(
      {"lifetimes",
       file("a 0x00000004 0x00000010 0x00000000 0x00000000\nD 0x00000004 0x00hello\n")});
  EXPECT_TRUE(mentions(outcome.err, "line 2: ")) << outcome;
}

TEST_F(GcTraces, MmtksCounterMayWrap) {
  EXPECT_EQ(objects_in(file("A 0xfffffffc 0x00000020 0x00000000 0x00000000\n"
                            "A 0x00000004 0x00000010 0x00000000 0x00000000\n"
                            "D 0xfffffffc 0x00000008\n")),
            "4294967292 32 0 48\n4 16 32 null\n");
}

TEST_F(GcTraces, ElephantTracks1HasHexAndDeathsInPlace) {
  EXPECT_EQ(objects_in(file("# header\nI 5 8 LBoot; 0 0 1\nM 1f 0 1\nN a 18 LNode; 2b 0 1\n"
                            "A 0x10 20 [I 2c 4 1\nU 0 a 10 1\nU 10 a 0 3 1\nD 10 1\nR a 1\n"
                            "C 10 20 30 40 50\nP 11 8 LLate; 0 0 2\nE 1f 0 1\nD a 1\n")),
            "5 8 0 null\n10 24 0 64\n16 32 24 56\n17 8 56 null\n");
}

TEST_F(GcTraces, ElephantTracks3DatesDeathsByMethodTimeWhereverTheyStand) {
  const std::string body =
      "M 1 0 9\nN 50 24 2 7 0 9\nN 60 16 2 7 0 9\nE 1 9\nN 70 8 2 7 0 9\nN 80 8 2 7 0 9\n"
      "U 70 50 1 9\nM 2 0 9\nN 50 32 2 7 0 9\nE 2 9\n";
  const std::string deaths = "D 50 9 4\nD 70 9 2\nD 50 9 2\n";
  const std::string expected = "50 24 0 40\n60 16 24 null\n70 8 40 48\n80 8 48 null\n50 32 56 88\n";
  EXPECT_EQ(objects_in(file(body + deaths)), expected);
  EXPECT_EQ(objects_in(file(deaths + body)), expected);
}

TEST_F(GcTraces, ElephantTracks3SamplesHaveAllTheirDeaths) {
  TELLTALE_REQUIRE_SAMPLES();
  for (const auto& [name, deaths] :
       {std::pair{"SimpleTrace", 17}, {"NewCall", 8}, {"LotsOfAllocs", 1006}}) {
    const std::string path = test::sample_path("gctrace/et3/") + name + ".trace";
    const Json report = test::tool_json({"lifetimes", "--json", path});
    EXPECT_EQ(report["lifetime_bytes"]["count"], deaths) << name;
  }
}

TEST_F(GcTraces, ExportWritesEachRecordAndOmitsByPart) {
  HeapTrace out(folder / "all.tell");
  out.emit(telltale_heap_permanent_type, {0x10, 16, 0, 0, int{TELLTALE_HEAP_BOOT}});
  out.emit(telltale_heap_permanent_type, {0x20, 8, 0, 0, int{TELLTALE_HEAP_BOOT}});
  out.scan({});
  out.alloc(0x30, 20);
  out.emit(telltale_heap_store_class_type, {0x30, 0x10});
  out.emit(telltale_heap_permanent_type, {0x50, 32, 0, 0, int{TELLTALE_HEAP_IMMORTAL}});
  out.emit(telltale_heap_store_element_type, {0x30, 0, 0x20});
  out.emit(telltale_heap_copy_type, {0x50, 1, 0x30, 0, 2});
  out.emit(telltale_heap_store_static_type, {9, 0x50});
  out.emit(telltale_heap_collection_begin_type);
  out.scan({});
  out.emit(telltale_heap_collection_end_type, {false});
  const std::string path = out.close();
  const auto brief = [&](const std::string& omit) {
    std::istringstream words(exported(path, omit));
    std::string text;
    for (std::string word; words >> word;) {
      text += word.size() == 18 ? " " + std::to_string(std::stoul(word, nullptr, 16)) : ";" + word;
    }
    return text;
  };
  EXPECT_EQ(brief(""),
            ";B 6 8;B 4 16;A 7 24 0 0;T 7 4;i 10 32 0 0;U 7 0 6;U 10 8 6;U 10 16 0;S 9 10"
            ";GCB;D 7 14;GCE");
  EXPECT_EQ(brief("allocs,updates,boot"), ";GCB;D 7 14;GCE");
  EXPECT_EQ(brief("updates,deaths,others"), ";B 6 8;B 4 16;A 7 24 0 0;i 10 32 0 0");
  EXPECT_EQ(test::run_tool({"export", "--to", "gctrace", "--omit", "all", "-o", "-", path}).status,
            2);
  EXPECT_EQ(test::run_tool({"export", "--to", "gctrace", "-o", path, path}).status, 2);
}

TEST_F(GcTraces, AnExportOfFreesClaimsNoExactAllocation) {
  HeapTrace out(folder / "frees.tell");
  out.alloc(0x10, 8);
  EXPECT_EQ(exported(out.close()).substr(0, 2), "a ");
}

TEST_F(GcTraces, AnExportReadsBackToTheSameLifetimes) {
  const std::string sql =
      "SELECT size, born, died, space FROM objects WHERE space != 'boot' ORDER BY born";
  for (unsigned seed = 0; seed < 4; ++seed) {
    const std::string path = write_random_program(
        folder / "random.tell",
        {.seed = seed, .scans = seed % 2 == 1, .weak = seed >= 2, .threads = 2});
    EXPECT_EQ(test::query(file(exported(path)), sql), test::query(path, sql)) << seed;
  }
}

}  // namespace
}  // namespace telltale::lifetimes::testing
