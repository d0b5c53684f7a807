// What all importers share: wrappings, pipes, limits and the tool's options.
#include <gmock/gmock.h>

#include "formats/common/input/lines.hpp"
#include "formats/common/input/words.hpp"
#include "formats/imported.hpp"
#include "formats/mps/mps_maker.hpp"
#include "support/tool.hpp"

namespace telltale::test {
namespace {

using testing::AllOf;
using testing::Contains;
using testing::HasSubstr;

class ForeignInput : public testing::Test {
 protected:
  ForeignInput() {
    // Long enough to cross many reads.
    log_.init(0);
    for (std::uint64_t i = 1; i <= 9000; ++i) {
      log_.add(i * 100, "TraceFixSeg", {i * 0x9e3779b97f4a7c15});
      if (i % 100 == 0) log_.sync(i * 100);
    }
  }

  static std::string packed(const char* program, const std::string& bytes) {
    return run({program, "-c"}, {.input = bytes}).out;
  }

  static constexpr int event_count = 9091;
  MpsMaker log_;
  TempFolder folder_;
};

TEST_F(ForeignInput, CompressedFilesReadAsPlainOnesEvenInSeveralParts) {
  const std::string& bytes = log_.binary();
  const Texts expected = Imported(folder_.write("plain", bytes)).events();
  ASSERT_EQ(expected.size(), event_count);
  for (const char* program : {"gzip", "zstd"}) {
    const Imported imported(folder_.write(
        "wrapped", packed(program, bytes.substr(0, 1001)) + packed(program, bytes.substr(1001))));
    EXPECT_EQ(imported.events(), expected) << program;
    EXPECT_THAT(imported.warnings, testing::IsEmpty());
  }
}

TEST_F(ForeignInput, ACompressedFileCutShortOrDamagedSaysSo) {
  for (const std::string program : {"gzip", "zstd"}) {
    std::string bytes = packed(program.c_str(), log_.text());
    const Imported cut(folder_.write("cut", bytes.substr(0, bytes.size() * 3 / 4)));
    EXPECT_GT(cut.totals.events, event_count / 3);
    EXPECT_THAT(cut.warnings, Contains(HasSubstr("the " + program + " data is cut short")));
    bytes[bytes.size() - 2] ^= 1;  // In the trailer.
    const Imported damaged(folder_.write("damaged", bytes));
    EXPECT_THAT(damaged.warnings,
                Contains(AllOf(HasSubstr("offset"), HasSubstr("damaged " + program))));
    EXPECT_FALSE(damaged.totals.complete);
  }
}

TEST_F(ForeignInput, StandardInputTakesLogsAndTraces) {
  tool_output({"convert", "-o", folder_ / "log.tell", "-"}, {.input = log_.binary()});
  const std::string trace = read_file(folder_ / "log.tell");
  for (const std::string& bytes : {packed("gzip", log_.text()), trace, packed("zstd", trace)}) {
    EXPECT_EQ(tool_json({"summary", "--json", "-"}, {.input = bytes})["events"], event_count);
  }
  EXPECT_EQ(tool_json({"summary", "--json", "/dev/stdin"}, {.input = log_.binary()})["events"],
            event_count);
}

TEST_F(ForeignInput, ConvertTakesAnyMixAndKeepsTheWarnings) {
  const std::string cut =
      folder_.write("cut.log", log_.binary().substr(0, log_.binary().size() - 4));
  const Outcome first = run_tool({"convert", "-o", folder_ / "one.tell", cut});
  EXPECT_EQ(first.status, 0);
  EXPECT_THAT(first.err, HasSubstr("cut.log: offset"));
  tool_output({"convert", "-o", folder_ / "two.tell", folder_ / "one.tell",
               folder_.write("whole.log", log_.text())});
  const Json summary = tool_json({"summary", "--json", folder_ / "two.tell"});
  EXPECT_EQ(summary["events"], 2 * event_count - 1);
  EXPECT_EQ(summary["complete"], false);
}

TEST_F(ForeignInput, AFailedConversionLeavesTheOldOutput) {
  const std::string output = folder_.write("out.tell", "precious");
  const std::string refused = folder_.write(
      "old.log", MpsMaker(true).add(0, "EventInit", {1, 1, 3, 0x80, 19, 64}).sync(1).binary());
  EXPECT_EQ(
      run_tool({"convert", "-o", output, folder_.write("good.log", log_.binary()), refused}).status,
      1);
  EXPECT_EQ(read_file(output), "precious");
  EXPECT_EQ(list_folder(folder_.path()).size(), 3);
}

TEST_F(ForeignInput, TheUserCanGiveTheFormatAndTheRate) {
  std::string banner;
  for (int i = 0; i < 2000; ++i) banner += "a line of the program's own output\n";
  const std::string path =
      folder_.write("mixed.txt", log_.text().insert(0, banner.substr(0, 35 * 1800)));
  EXPECT_EQ(run_tool({"summary", path}).status, 1);
  const Json summary =
      tool_json({"summary", "--json", "--format", "mps-text", "--clock-rate", "2GHz", path});
  EXPECT_EQ(summary["events"], event_count);
  EXPECT_EQ(summary["end_ns"], 450'000);
  EXPECT_EQ(summary["warnings"].size(), 6);  // The first five, and a count.
  EXPECT_EQ(run_tool({"summary", "--format", "nonsense", path}).status, 2);
  EXPECT_EQ(run_tool({"summary", "--clock-rate", "0", path}).status, 2);
  EXPECT_THAT(refusal_of(path, "tuningfork"), HasSubstr("not a TuningFork feed"));
}

TEST_F(ForeignInput, OtherFilesAreRefusedWithTheCause) {
  EXPECT_THAT(refusal_of(folder_.write("empty", "")), HasSubstr("empty: the file is empty"));
  EXPECT_THAT(refusal_of(folder_.write("mac", "PROJECTIONS-RECORD\r6 0\r7 1\r")),
              HasSubstr("bare CR"));
  EXPECT_THAT(refusal_of(folder_.write("heap", "a T0 O1 S16 N1 C1\r+ T0 O1\r- T0 O1\r")),
              HasSubstr("heap: its lines end in a bare CR"));
  EXPECT_THAT(refusal_of(folder_ / "absent"), HasSubstr("No such file"));
  for (const std::string& content :
       Texts{"1 2 3\n4 5 6\n", "dead beef\n", std::string(4096, '\0'), "{}"}) {
    EXPECT_THAT(refusal_of(folder_.write("other", content)), HasSubstr("other: not a trace"));
  }
}

TEST_F(ForeignInput, LimitsAreRefusedByName) {
  const std::string start = log_.text().substr(0, 4000);
  EXPECT_THAT(
      refusal_of(folder_.write("long", start + std::string(import::max_line_size + 100'000, 'x')),
                 "mps-text"),
      HasSubstr("longer than the limit of 8 MiB"));
  std::string rubbish = log_.text();
  for (int i = 0; i <= 100'000; ++i) rubbish += "x\n";
  EXPECT_THAT(refusal_of(folder_.write("rubbish", rubbish)),
              HasSubstr("line 9092: not a record, so it is skipped; giving up"));
}

TEST(ImportWords, ANumberIsAWholeWordThatFits) {
  std::int32_t number = 0;
  import::Words words(" -2147483648\t2147483648 12x");
  EXPECT_TRUE(words.decimal(number));
  EXPECT_EQ(number, INT32_MIN);
  EXPECT_FALSE(words.decimal(number));
  EXPECT_EQ(words.word(), "2147483648");
  EXPECT_FALSE(words.decimal(number));
  EXPECT_EQ(words.count(), 1);
  std::uint64_t word = 0;
  EXPECT_FALSE(import::Words("10000000000000000").hex(word));
  EXPECT_FALSE(import::Words("18446744073709551616").decimal(word));
}

}  // namespace
}  // namespace telltale::test
