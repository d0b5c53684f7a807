#include "base/units.hpp"
#include "cli/traces.hpp"

namespace telltale::test {
namespace {

TEST(Units, DurationsParseExactly) {
  EXPECT_EQ(parse_duration("0"), 0);
  EXPECT_EQ(parse_duration("10ms"), 10'000'000);
  EXPECT_EQ(parse_duration("1.5 s"), 1'500'000'000);
  EXPECT_EQ(parse_duration(".25\u00b5s"), 250);
  EXPECT_EQ(parse_duration("2MIN"), 120'000'000'000);
  EXPECT_EQ(parse_duration("34560000.000000001s"), 34'560'000'000'000'001);
  for (const char* bad : {"", "10", "ms", "-1s", "1.2.3s", "1e3s", "1 parsec", "9999999999h"}) {
    EXPECT_THROW(parse_duration(bad), std::invalid_argument) << bad;
  }
}

TEST(Units, SizesAreBinary) {
  EXPECT_EQ(parse_size("4096"), 4096U);
  EXPECT_EQ(parse_size("4M"), 4U << 20);
  EXPECT_EQ(parse_size("1.5KiB"), 1536U);
  EXPECT_THROW(parse_size("4X"), std::invalid_argument);
  EXPECT_THROW(parse_count("-1"), std::invalid_argument);
}

TEST(Units, PrintToThreeDigits) {
  EXPECT_EQ(format_duration(999.0), "999 ns");
  EXPECT_EQ(format_duration(1250.0), "1.25 us");
  EXPECT_EQ(format_duration(99'960.0), "100 us");
  EXPECT_EQ(format_duration(999'700'000.0), "1.00 s");
  EXPECT_EQ(format_duration(7.2e12), "2.00 h");
  EXPECT_EQ(format_size(1572864.0), "1.50 MiB");
  EXPECT_EQ(format_count(1234567, "process"), "1,234,567 processes");
  EXPECT_EQ(format_time(-1'250'300'000), "-1.250300s");
}

TEST(Usage, EveryCommandHasHelpWithExamples) {
  int commands = 0;
  for (const std::string& line : lines_of(tool_output({"--help"}))) {
    if (!line.starts_with("  ") || line.starts_with("  telltale")) continue;
    const std::string name = line.substr(2, line.find(' ', 2) - 2);
    EXPECT_TRUE(contains(tool_output({name, "--help"}), "Examples:")) << name;
    ++commands;
  }
  EXPECT_GE(commands, 11);
  EXPECT_EQ(tool_output({"--version"}), "telltale " TELLTALE_VERSION "\n");
}

TEST(Usage, MistakesExitWithTwoAndOneLine) {
  for (const Lines& arguments :
       std::vector<Lines>{{},
                          {"frobnicate"},
                          {"summary"},
                          {"summary", "--bogus", "x"},
                          {"print", "--from", "10", "x"},
                          {"print", "--from", "2s", "--to", "1s", "x"},
                          {"print", "--last", "many", "x"},
                          {"sql", "--json", "--csv", "-c", "FROM events", "x"},
                          {"convert", "x"},
                          {"cut", "-o", "y", "x"},
                          {"record", "-o", "x"},
                          {"record", "--mode", "fast", "true"},
                          {"record", "--probe", "nonesuch", "true"},
                          {"ctl", "me"}}) {
    const Outcome outcome = run_tool(arguments);
    EXPECT_EQ(outcome.status, 2) << outcome;
    EXPECT_EQ(outcome.out, "");
    EXPECT_EQ(lines_of(outcome.err).size(), 1U) << outcome;
  }
}

TEST(Usage, UnusableInputGetsOneLineNamingTheFile) {
  const TempFolder folder;
  for (const std::string& file : {folder / "missing.tell", folder.write("empty.tell", ""),
                                  folder.write("letter.tell", "Dear reader,\n")}) {
    for (const char* command : {"summary", "print", "sql", "check", "recover"}) {
      const Outcome outcome = run_tool({command, file});
      EXPECT_EQ(outcome.status, 1) << command << ' ' << outcome;
      EXPECT_EQ(lines_of(outcome.err).size(), 1U) << command << ' ' << outcome;
      EXPECT_TRUE(contains(outcome.err, file));
    }
  }
}

}  // namespace
}  // namespace telltale::test
