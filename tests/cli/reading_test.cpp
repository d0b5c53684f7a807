#include <fmt/core.h>

#include <random>

#include "cli/traces.hpp"
#include "support/text_trace.hpp"

namespace telltale::test {
namespace {

class Summary : public WrittenTrace {};
class Print : public WrittenTrace {
 protected:
  Lines printed(Lines options) {
    options.insert(options.begin(), "print");
    options.push_back(input());
    return lines_of(tool_output(options));
  }
  Lines times(const Lines& options) {
    Lines found;
    for (const std::string& line : printed(options)) found.push_back(line.substr(7, 4));
    return found;
  }
};
class Files : public WrittenTrace {
 protected:
  void write_many_blocks() {
    const auto type = writer.define({"vm.step", {{"value", FieldType::u64}}});
    std::mt19937_64 random(1);
    for (int i = 0; i < many; ++i) writer.emit(stream, type, i, {random()});
  }
  static constexpr int many = 60'000;
};

TEST_F(Summary, CountsEventsAndLosses) {
  write_small_run();
  writer.add_lost(stream, 5);
  writer.emit(stream, writer.define({"vm.note", {}}), 5000);
  writer.define({"vm.unused", {}});
  const Json summary = tool_json({"summary", "--json", input()});
  EXPECT_EQ(summary["events"], 7);
  EXPECT_EQ(summary["lost"], 5);
  EXPECT_EQ(summary["complete"], false);
  EXPECT_EQ(summary["intact"], true);
  EXPECT_EQ(tool_json({"check", "--json", input()})[0]["complete"], false);
  EXPECT_EQ(summary["types"], Json({{"vm.alloc", 3}, {"vm.note", 2}, {"heap.collect", 2}}));
  EXPECT_TRUE(contains(run_tool({"print", input()}).err, "5 events were lost"));
  EXPECT_EQ(summary["processes"][0]["command"], "vm main.js");
  EXPECT_TRUE(contains(tool_output({"summary", input()}), "vm.alloc           3  42.9%"));
}

TEST_F(Summary, AnUnclosedTraceIsReadWithAWarning) {
  write_small_run();
  writer.flush();
  const Outcome outcome = run_tool({"summary", "--json", folder.path()});
  EXPECT_EQ(outcome.status, 0);
  EXPECT_EQ(Json::parse(outcome.out)["complete"], false);
  EXPECT_TRUE(contains(outcome.err, "warning"));
}

TEST_F(Summary, IsColouredOnlyOnATerminalThatWantsIt) {
  const auto coloured_on = [&](const char* terminal, const char* refusal) {
    const Outcome outcome = run({"script", "-qec", R"("$TOOL" summary "$TRACE")", "/dev/null"},
                                {.environment = {{"SHELL", "/bin/sh"},
                                                 {"TOOL", tool_path()},
                                                 {"TRACE", input()},
                                                 {"TERM", terminal},
                                                 {"NO_COLOR", refusal}}});
    EXPECT_EQ(outcome.status, 0) << outcome;
    return contains(outcome.out, "\x1b[");
  };
  EXPECT_TRUE(coloured_on("xterm", ""));
  EXPECT_FALSE(coloured_on("xterm", "1"));
  EXPECT_FALSE(coloured_on("dumb", ""));
  const RunOptions piped{.environment = {{"TERM", "xterm"}, {"NO_COLOR", ""}}};
  EXPECT_FALSE(contains(tool_output({"summary", input()}, piped), "\x1b["));
}

TEST_F(Summary, NamesCannotSteerATerminal) {
  writer.rename(stream, "\x1b]0;title\x07");
  writer.set_property(process, "\x1b[2J",
                      "\xc2\x9b"
                      "1m\u202e");
  writer.emit(stream, writer.define({"vm.\x1b[31m", {{"\x1b[1m", FieldType::u8}}}), 0, {1});
  for (const Lines& command : std::vector<Lines>{{"summary"},
                                                 {"summary", "--json"},
                                                 {"print"},
                                                 {"print", "--json"},
                                                 {"sql"},
                                                 {"sql", "-c", "FROM events; FROM properties"}}) {
    Lines arguments = command;
    arguments.push_back(input());
    const std::string shown = tool_output(arguments);
    EXPECT_TRUE(contains(shown, "[31m"));
    EXPECT_TRUE(std::ranges::all_of(shown, [](char c) {
      return c == '\n' || (c >= ' ' && c <= '~');
    })) << shown;
  }
}

TEST(SeparateRuns, AreSummedUpAndPrintedApartEachOnItsOwnAxis) {
  const TempFolder folder;
  write_trace(folder / "a.tell", "process wall=1s \n 1us a.tick \n 3us a.tick");
  write_trace(folder / "b.tell", "process wall=9s \n 2us b.tick");
  EXPECT_EQ(lines_of(tool_output({"print", folder.path()})),
            (Lines{"0.000001000 [0 main] a.tick", "0.000003000 [0 main] a.tick",
                   "0.000002000 [1 main] b.tick"}));
  const Json runs = tool_json({"summary", "--json", folder.path()})["runs"];
  EXPECT_EQ(runs.at(1)["name"], folder / "b.tell");
  EXPECT_EQ(runs.at(1)["end_ns"], 2000);
}

TEST_F(Print, FollowingCountsWhatItCannotShow) {
  write_small_run();
  writer.add_lost(stream, 5);
  EXPECT_TRUE(contains(run_tool({"print", "--follow", input()}).err, "5 events lost"));
}

TEST_F(Print, ShowsEventsInTimeOrderWithLabelsAndEnums) {
  write_small_run();
  EXPECT_EQ(printed({}), (Lines{
                             "0.000000200 [1 worker] heap.collect (open for 4.00 us) cause=9",
                             "0.000000500 [0 main] heap.collect (3.50 us) cause=full",
                             "0.000001000 [0 main] vm.alloc address=0x1000 size=16",
                             R"(0.000002000 [0 main] vm.alloc address=0x1000:"nursery" size=24)",
                             R"(0.000002500 [1 worker] vm.note text="hello")",
                             "0.000003000 [0 main] vm.alloc address=0x2000 size=32",
                         }));
  EXPECT_EQ(Json::parse(printed({"--json"}).at(3)), Json::parse(R"({"time": 2000, "process": 0,
    "stream": 0, "sequence": 1, "type": "vm.alloc",
    "fields": {"address": 4096, "address_label": "nursery", "size": 24}})"));
  EXPECT_EQ(Json::parse(printed({"--json"}).at(0))["open"], true);
}

TEST_F(Print, SelectsByTimeTypeAndStream) {
  write_small_run();
  EXPECT_EQ(times({"--from", "2us", "--to", "3us"}), (Lines{"0200", "0500", "2000", "2500"}));
  EXPECT_EQ(times({"--type", "OBJECT"}), (Lines{"1000", "2000", "3000"}));
  EXPECT_EQ(times({"--type", "vm,-*.alloc"}), (Lines{"2500"}));
  EXPECT_EQ(times({"--type=-vm"}), (Lines{"0200", "0500"}));
  EXPECT_EQ(times({"--stream", "work*", "-t", "vm", "-t", "heap"}), (Lines{"0200", "2500"}));
  EXPECT_EQ(times({"--stream", "0", "--order", "stream"}), (Lines{"1000", "2000", "3000", "0500"}));
  const Outcome unmatched = run_tool({"print", "--type", "vm.aloc", input()});
  EXPECT_EQ(unmatched.out, "");
  EXPECT_TRUE(contains(unmatched.err, "vm.aloc"));
}

TEST_F(Print, LastKeepsEachStreamsTailAndItsOpenSpans) {
  write_small_run();
  EXPECT_EQ(times({"--last", "2"}), (Lines{"3000", "0500", "2500", "0200"}));
  EXPECT_EQ(times({"--last", "0"}), (Lines{"0200"}));
}

TEST_F(Print, LastIsTheTailOfTheStreamWhateverItsTimes) {
  const std::array types{writer.define({"a.one", {}}), writer.define({"a.two", {}})};
  std::mt19937 random(7);
  for (int i = 0; i < 30'000; ++i) {
    writer.emit(stream, types.at(random() % 50 == 0 ? 1 : 0),
                i + static_cast<int>(random() % 9000));
  }
  const Lines all = printed({"--order", "stream"});
  for (const int count : {1, 100, 20'000}) {
    EXPECT_TRUE(printed({"--last", std::to_string(count)}) == Lines(all.end() - count, all.end()))
        << count;
  }
}

TEST_F(Print, NumbersOfEveryLengthAgreeWithFmt) {
  const auto type = writer.define(
      {"a.n", {{"u", FieldType::u64}, {"i", FieldType::i64}, {"a", FieldType::address}}});
  std::vector<std::uint64_t> numbers{0, UINT64_MAX, std::uint64_t{1} << 63};
  std::mt19937_64 random(5);
  for (int i = 0; i < 20'000; ++i) numbers.push_back(random() >> i % 64);
  for (std::uint64_t power = 10; power < UINT64_MAX / 10; power *= 10) {
    numbers.insert(numbers.end(), {power - 1, power});
  }
  Lines expected;
  for (const std::uint64_t n : numbers) {
    const auto time = static_cast<trace::Time>(n >> 4);
    writer.emit(stream, type, time, {n, static_cast<std::int64_t>(n), n});
    expected.push_back(fmt::format("{}.{:09} [0 main] a.n u={} i={} a={:#x}", time / 1'000'000'000,
                                   time % 1'000'000'000, n, static_cast<std::int64_t>(n), n));
  }
  EXPECT_EQ(printed({"--order", "stream"}), expected);
}

TEST_F(Print, ShowsEveryFieldType) {
  write_every_field();
  EXPECT_EQ(Json::parse(printed({"--json"}).at(0))["fields"], every_field());
  EXPECT_EQ(printed({}).at(0),
            "0.000000000 [0 main] all.fields u=18446744073709551615 i=-128 f=0.1 d=1e+300 b=true "
            R"(symbol="a symbol of some length" none=null stack=["inner","outer"] )"
            R"(text="a \"b\"\n\x1b[2J\xff é" bytes=<00fe> small=[-1,2] )"
            "large=[18446744073709551615] reals=[0.5]");
}

TEST_F(Files, AClosedPipeIsQuietAndAFullDiskIsNot) {
  write_many_blocks();
  for (const std::string command : {"print", "sql -c 'FROM events'"}) {
    const auto shell = [&](const char* sink) {
      return run({"bash", "-o", "pipefail", "-c", "\"$0\" " + command + " \"$1\" " + sink,
                  tool_path(), input()});
    };
    const Outcome piped = shell("| head -n 1");
    EXPECT_EQ(piped.status, 0) << piped;
    EXPECT_EQ(piped.err, "");
    const Outcome full = shell("> /dev/full");
    EXPECT_EQ(full.status, 1) << full;
    EXPECT_TRUE(contains(full.err, "No space left"));
  }
}

TEST_F(Files, ConvertKeepsEveryEvent) {
  write_small_run();
  const std::string expected = tool_output({"print", input()});
  tool_output({"convert", "-o", folder / "plain", input()});
  tool_output({"convert", "--archive", "-o", folder / "archive", "-"},
              {.input = read_file(input())});
  EXPECT_EQ(tool_output({"print", folder / "plain"}), expected);
  EXPECT_EQ(tool_output({"print", folder / "archive"}), expected);
  EXPECT_EQ(run_tool({"convert", "-o", input(), input()}).status, 2);
}

TEST_F(Files, CutKeepsTheWindowAndItsLabels) {
  write_small_run();
  tool_output({"cut", "--from", "2us", "--to", "2.6us", "-o", folder / "cut", input()});
  EXPECT_EQ(tool_output({"print", folder / "cut"}),
            tool_output({"print", "--from", "2us", "--to", "2.6us", input()}));
  EXPECT_EQ(tool_json({"summary", "--json", folder / "cut"})["lost"], 0);
}

TEST_F(Files, DamageIsLocatedAndTheRestIsRead) {
  write_many_blocks();
  EXPECT_EQ(tool_output({"check", input()}), input() + ": ok\n");
  std::string bytes = read_file(input());
  const std::size_t flipped = bytes.size() / 2;
  bytes[flipped] ^= 1;
  const std::string damaged = folder.write("damaged", bytes);

  const Outcome checked = run_tool({"check", "--json", damaged});
  EXPECT_EQ(checked.status, 1);
  const std::size_t offset = Json::parse(checked.out).at(0).at("faults").at(0).at("offset");
  EXPECT_LE(offset, flipped);
  EXPECT_GT(offset, 0U);

  const Outcome shown = run_tool({"print", damaged});
  const std::size_t intact = lines_of(shown.out).size();
  EXPECT_EQ(shown.status, 0);
  EXPECT_TRUE(contains(shown.err, "warning"));
  EXPECT_TRUE(intact > 0 && intact < many) << intact;
  const Json summary = tool_json({"summary", "--json", damaged});
  EXPECT_EQ(summary["events"], intact);
  EXPECT_EQ(summary["lost"], many - intact);
  EXPECT_EQ(summary["complete"], false);
  EXPECT_EQ(query(damaged, "SELECT count(*) n FROM vm.step")[0]["n"], intact);
}

}  // namespace
}  // namespace telltale::test
