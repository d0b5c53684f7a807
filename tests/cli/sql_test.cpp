#include <map>
#include <random>

#include "cli/traces.hpp"

namespace telltale::test {
namespace {

class Sql : public WrittenTrace {
 protected:
  /// The rows as CSV, without the heading.
  Lines rows(const std::string& sql, Lines options = {}) {
    options.insert(options.begin(), {"sql", "--csv", "-c", sql, input()});
    const Lines lines = lines_of(tool_output(options));
    return {lines.begin() + 1, lines.end()};
  }
  void write_one(const std::string& name, int value) {
    writer.emit(stream, writer.define({name, {{"n", FieldType::i32}}}), value, {value});
  }
};

TEST_F(Sql, EachTypeIsATableWithLabelsAsOfEachEvent) {
  write_small_run();
  writer.define({"vm.unused", {}});
  EXPECT_EQ(query(input(), "FROM vm.alloc WHERE size = 24"), Json::parse(R"([{"_time": 2000,
    "_process": 0, "_stream": 0, "_sequence": 1, "address": 4096, "address_label": "nursery",
    "size": 24}])"));
  EXPECT_EQ(rows(R"(SELECT address_label, 1 FROM "vm.alloc")"), (Lines{",1", "nursery,1", ",1"}));
  EXPECT_EQ(rows("SELECT cause, _duration, _open, name FROM heap.collect JOIN streams USING "
                 "(_stream) ORDER BY _time"),
            (Lines{"9,4000,true,worker", "full,3500,false,main"}));
  EXPECT_EQ(rows("SELECT type, count(*), count(_duration) FROM events GROUP BY 1 ORDER BY 1"),
            (Lines{"heap.collect,2,2", "vm.alloc,3,0", "vm.note,1,0"}));
  EXPECT_EQ(tool_output({"sql", "--json", "-c", "FROM vm.unused", input()}), "[]\n");
}

TEST_F(Sql, TimeRangeAppliesToEventsAndStandardTables) {
  write_small_run();
  writer.add_lost(stream, 3);
  write_one("vm.late", 9000);
  EXPECT_EQ(rows("SELECT size FROM vm.alloc", {"--from", "2us", "--to", "3us"}), Lines{"24"});
  EXPECT_EQ(rows("SELECT events FROM gaps", {"--from", "8us"}), Lines{"3"});
  EXPECT_EQ(rows("SELECT events FROM gaps", {"--from", "10us"}), Lines{});
}

TEST_F(Sql, EveryFieldTypeKeepsItsValue) {
  write_every_field();
  EXPECT_EQ(query(input(),
                  "SELECT * EXCLUDE (_time, _process, _stream, _sequence) FROM \"all\".fields")[0],
            every_field());
}

TEST_F(Sql, ParallelScansAgreeWithPlainSums) {
  const auto type = writer.define({"vm.alloc",
                                   {{"type", FieldType::u32},
                                    {"size", FieldType::u32},
                                    {"name", FieldType::string},
                                    {"slots", FieldType::u16, "", true}}});
  const std::array streams{stream, writer.add_stream(process, "b"),
                           writer.add_stream(process, "c")};
  std::map<unsigned, std::array<std::uint64_t, 3>> sums;
  std::mt19937 random(3);
  for (int i = 0; i < 60'000; ++i) {
    const unsigned key = random() % 20;
    const std::uint32_t size = random();
    const std::string name(random() % 30, 'x');
    const std::vector<std::uint16_t> slots(random() % 5, 3);
    writer.emit(streams.at(random() % 3), type, i, {key, size, name, std::span(slots)});
    sums[key] = {sums[key][0] + size, sums[key][1] + name.size(), sums[key][2] + 3 * slots.size()};
  }
  Json expected = Json::array();
  for (const auto& [key, sum] : sums) expected.push_back({{"type", key}, {"sums", sum}});
  EXPECT_EQ(
      query(
          input(),
          "SET threads = 4; SELECT type, [sum(size), sum(length(name)), sum(list_sum(slots))] sums "
          "FROM vm.alloc GROUP BY type ORDER BY type"),
      expected);
}

TEST_F(Sql, AStandardTableMayHaveManyPages) {
  for (int i = 0; i < 5000; ++i)
    writer.set_property(process, "property number " + std::to_string(i), std::to_string(i));
  EXPECT_EQ(rows("SELECT count(*), sum(a.value::INT) FROM properties a JOIN properties b "
                 "ON a.name = 'property number ' || b.value"),
            Lines{"5000,12497500"});
}

TEST_F(Sql, VersionsOfATypeShareATable) {
  writer.emit(stream, writer.define({"p.e", {{"n", FieldType::i8}, {"x", FieldType::string}}}), 1,
              {-1, "one"});
  writer.emit(
      stream,
      writer.define(
          {"p.e", {{"extra", FieldType::u8}, {"n", FieldType::u64}, {"x", FieldType::f64}}}),
      2, {7, UINT64_MAX, 0.5});
  EXPECT_EQ(rows("SELECT n, extra, x, x_2 FROM p.e ORDER BY _time"),
            (Lines{"-1,,one,", "18446744073709551615,7,,0.5"}));
}

TEST_F(Sql, ClashingColumnsAreAllReachable) {
  writer.label(process, 0, 8, "pool");
  writer.emit(stream,
              writer.define({"p.e",
                             {{"a", FieldType::address},
                              {"A", FieldType::u8},
                              {"a_label", FieldType::u8},
                              {"_time", FieldType::u8}}}),
              5, {8, 1, 2, 3});
  EXPECT_EQ(rows("SELECT a, A_2, a_label, a_label_2, _time, _time_2 FROM p.e"),
            Lines{"8,1,2,pool,5,3"});
}

TEST_F(Sql, AwkwardTypeNamesAreAllReachable) {
  const Lines names{"vm.Step",
                    "vm.step",
                    "memory.used",
                    "system.load",
                    "temp.file",
                    "main.events",
                    "t.Point: \"Queue\"; depth",
                    "a.b.c"};
  for (int i = 0; const std::string& name : names) write_one(name, ++i);
  EXPECT_EQ(
      rows(R"(SELECT (SELECT n FROM vm.Step), (SELECT n FROM vm.step), (SELECT n FROM "vm.Step"),
      (SELECT n FROM memory.used), (SELECT n FROM system.load), (SELECT n FROM temp.file),
      (SELECT n FROM "main.events"), (SELECT n FROM t."Point: ""Queue""; depth"),
      (SELECT n FROM "a.b.c"), (SELECT count(*) FROM events))"),
      Lines{"1,2,1,3,4,5,6,7,8,8"});
  EXPECT_TRUE(contains(run_tool({"sql", "-c", "FROM vm.STEP", input()}).err, "ambiguous"));
  EXPECT_EQ(run_tool({"sql", "-c", "FROM other.Step", input()}).status, 1);
}

TEST_F(Sql, ThousandsOfTypesCanBeQueried) {
  for (int i = 0; i < 3000; ++i) write_one("many.type_" + std::to_string(i), i);
  EXPECT_EQ(rows(R"(SELECT a.n + b.n FROM MANY.Type_2999 a, "many.type_1" b)"), Lines{"3000"});
}

TEST_F(Sql, ResultsOfAnyTypeBecomeJson) {
  const std::string text = tool_output({"sql", "--json", "-c", R"(SELECT
      -170141183460469231731687303715884105728 a, '340282366920938463463374607431768211455'::UHUGEINT b,
      '-1234567890123456789012345678901234567890123'::BIGNUM c, -0.050 d, 'nan'::DOUBLE e,
      DATE '2020-02-03' f, {'x': [1, NULL]} g, [1, 2]::INT[2] h, 'b'::ENUM ('a', 'b') i, 1 j, 2 j,
      'ffffffff-0000-0000-0000-000000000001'::UUID k)",
                                        input()});
  EXPECT_EQ(
      lines_of(text).at(1),
      R"(  {"a": -170141183460469231731687303715884105728, "b": 340282366920938463463374607431768211455, )"
      R"("c": -1234567890123456789012345678901234567890123, "d": -0.050, "e": null, )"
      R"("f": "2020-02-03", "g": {"x": [1, null]}, "h": [1, 2], "i": "b", "j": 1, "j_2": 2, )"
      R"("k": "ffffffff-0000-0000-0000-000000000001"})");
}

TEST_F(Sql, CsvIsSafeInASpreadsheet) {
  EXPECT_EQ(tool_output({"sql", "--csv", "-c",
                         R"(SELECT '=1+1' "@a", ' -x' b, -5 c, 'x,"y"' d, '' e, NULL f)", input()}),
            "'@a,b,c,d,e,f\n"
            R"('=1+1,' -x,-5,"x,""y""","",)"
            "\n");
}

TEST_F(Sql, TablesLineUp) {
  EXPECT_EQ(tool_output({"sql", "-c", "FROM (VALUES ('\u65e5\u672c', 1), ('x', 1000)) t(word, n)",
                         input()}),
            "word     n\n\u65e5\u672c     1\nx     1000\n");
}

TEST_F(Sql, ListsTablesAndColumns) {
  write_small_run();
  EXPECT_TRUE(
      contains(tool_output({"sql", input()}), "vm.alloc (3 rows)\n  _time          BIGINT   ns"));
  EXPECT_EQ(tool_json({"sql", "--json", "--tables", input()}).back()["name"], "vm.note");
}

TEST_F(Sql, ReadsAQueryAsAnEditorSavesIt) {
  const std::string file = folder.write("q.sql", "\xef\xbb\xbf-- A comment\r\nSELECT 1 AS n;\r\n");
  EXPECT_EQ(tool_json({"sql", "--json", "-f", file, input()})[0]["n"], 1);
}

TEST_F(Sql, ErrorsFailTheCommandAlsoPartWay) {
  for (const char* sql : {"", "SELEC 1", "FROM nowhere",
                          "SELECT error('late') FROM range(500000) WHERE range = 499999",
                          "SELECT if(range < 499999, range, error('late')) FROM range(500000)"}) {
    const Outcome outcome = run_tool({"sql", "--csv", "-c", sql, input()});
    EXPECT_EQ(outcome.status, 1) << sql;
    EXPECT_TRUE(contains(outcome.err, "error"));
  }
}

TEST_F(Sql, NeverFetchesExtensionsByItself) {
  EXPECT_EQ(rows("SELECT current_setting('autoinstall_known_extensions'), "
                 "current_setting('autoload_known_extensions')"),
            Lines{"false,false"});
}

TEST_F(Sql, LeavesNoTemporaryFiles) {
  const TempFolder temporary;
  tool_output({"sql", "-c", "FROM streams", "-"},
              {.environment = {{"TMPDIR", temporary.path()}}, .input = read_file(input())});
  EXPECT_EQ(list_folder(temporary.path()), Lines{});
}

}  // namespace
}  // namespace telltale::test
