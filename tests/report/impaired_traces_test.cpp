// Removes, cuts, samples and damages random parts of traces. Every report that is registered must
// then give the result that it gives for the whole trace, or say that its evidence falls short.
#include <gtest/gtest.h>

#include <cctype>
#include <filesystem>
#include <functional>
#include <random>

#include "report/execution.hpp"
#include "support/text_trace.hpp"
#include "support/tool.hpp"

namespace telltale::test {
namespace {

constexpr Time round_length = 1'000'000;
constexpr Time rounds = 40;

/// Two ranks that pass messages, collect and are watched. The first has a heap.
class ImpairedTraces : public testing::TestWithParam<int> {
 protected:
  using Script = std::vector<std::string>;

  ImpairedTraces() {
    for (int rank = 0; rank < 2; ++rank) {
      add("process run=x boot=b wall=1 pid={0} rank={1} size=2\nstream main tid={0}", 10 + rank,
          rank);
      std::vector<std::uint64_t> live;
      for (Time round = 0; round < rounds; ++round) add_round(rank, round * round_length, live);
      add("end {}", rounds * round_length);
      add("process run=x boot=b wall=1 pid={0} observed=1\nstream vm tid={0}", 10 + rank);
      for (Time time = 0; time < rounds * round_length; time += round_length) {
        add("{} os.state {} running={}", time, round_length, round_length);
        add("{} os.sample stack=solve;main weight={}", time + below(round_length), round_length);
        if (below(4) == 0) add("flush");
      }
    }
  }

  Time below(Time end) { return static_cast<Time>(random_() % static_cast<std::uint64_t>(end)); }

  template <class... Arguments>
  void add(fmt::format_string<Arguments...> line, Arguments&&... arguments) {
    script.push_back(fmt::format(line, std::forward<Arguments>(arguments)...));
  }

  void add_round(int rank, Time start, std::vector<std::uint64_t>& live) {
    for (Time time = start + 10'000; rank == 0 && time < start + 50'000; time += 10'000) {
      live.push_back(0x1000 + static_cast<std::uint64_t>(time));
      const Time site = below(3);
      add("{} heap.alloc address={} size={} site=site{} stack=site{};main", time, live.back(),
          16 + 8 * below(50), site, site);
      add("{} heap.root_add target={}", time + 1, live.back());
      if (below(2) == 0) continue;
      std::swap(live[below(static_cast<Time>(live.size()))], live.back());
      add("{} heap.root_remove target={}", time + 2, live.back());
      add("{} heap.free address={}", time + 3, live.back());
      live.pop_back();
    }
    const Time pause = 20'000 + below(below(8) == 0 ? 300'000 : 20'000);
    const Time used = 1'000'000 + start / 100;
    add("{} gc.phase {} name=mark", start + 100'000, pause / 2);
    add("{} gc.collection {} generation=-1 condemned={} surviving={}", start + 100'000, pause,
        2 * used, used);
    add("{} gc.pause {} scope=world cause=full", start + 100'000, pause);
    add("{} gc.heap used={} committed={}", start + 100'000 + pause, used, 3 * used);
    add("{} par.region {} name=solve", start, 500'000 + below(100'000));
    add("{} par.send receiver={} size={}", start + 700'000, 1 - rank, start);
    add("{} par.receive sender={} size={}", start + 800'000, 1 - rank, start);
    add("{} par.call 100000 name=exchange", start + 700'000);
    add("{} app.request {} id={}", start + 850'000, 1000 + below(below(9) == 0 ? 100'000 : 100),
        start);
    if (below(4) == 0) add("flush");
  }

  void write(const Script& lines) const {
    std::filesystem::remove(path);
    TextTrace text("", path);
    for (const std::string& line : lines) text.add_lines(line);
    text.path();
  }

  static bool is_event(const std::string& line) { return std::isdigit(line[0]) != 0; }

  /// Some neighbours among the events, as a recorder with a full ring drops them.
  void drop_some() {
    Script lines = script;
    auto line = lines.begin() + below(static_cast<Time>(lines.size()) - 20);
    for (Time left = 1 + below(15); left > 0; --left, ++line) {
      if (is_event(*line)) *line = "lost 1";
    }
    write(lines);
  }

  /// One type is thinned out, and its producer says so.
  void thin(std::string_view sort) {
    std::string type;
    while (type.empty()) {
      const std::string& line = script[below(static_cast<Time>(script.size()))];
      const std::size_t from = line.find(' ') + 1;
      if (is_event(line)) type = line.substr(from, line.find(' ', from) - from);
    }
    Script lines;
    for (const std::string& line : script) {
      if (line.find(' ' + type + ' ') == line.npos || below(3) == 0) lines.push_back(line);
      if (line.starts_with("process"))
        lines.push_back(fmt::format("declare {} {} Thinned", sort, type));
    }
    write(lines);
  }

  void damage(bool cut_short) {
    std::string bytes = read_file(path);
    const auto from = static_cast<std::size_t>(1 + below(static_cast<Time>(bytes.size()) - 1));
    const std::size_t size = std::min<std::size_t>(bytes.size() - from, 1 + below(600));
    bytes.replace(from, cut_short ? bytes.npos : size, cut_short ? 0 : size, '\x55');
    write_file(path, bytes);
  }

  /// Keeps what lies inside the period, or what lies outside it.
  void cut(Period period, bool outside) const {
    const trace::Reader whole(path);
    const TempFolder parts;
    trace::copy(whole, parts / "a.tell",
                {.from = outside ? 0 : period.from, .to = outside ? period.from : period.to});
    if (outside) trace::copy(whole, parts / "b.tell", {.from = period.to});
    trace::copy(trace::Reader(parts.path()), path);
  }

  Period random_period() {
    const Time from = round_length + below((rounds - 12) * round_length);
    return {from, from + 2 * round_length + below(8 * round_length)};
  }

  static Json result_of(const report::Definition& definition, const trace::Reader& reader,
                        Period window) {
    std::string text;
    base::Json json(text);
    try {
      report::Execution(definition, *definition.make(), {reader, window, report::Purpose::json},
                        false)
          .json(json);
    } catch (const trace::Error& refusal) {
      return {{"coverage", {refusal.what()}}};
    }
    return Json::parse(text);
  }

  /// The first few.
  static std::string differences(const Json& truth, const Json& result) {
    std::string text;
    for (const Json& change : Json::diff(truth, result)) {
      const Json::json_pointer place(change.at("path").get<std::string>());
      const bool was_there = change.at("op") != "add";
      text += fmt::format("{} was {}, is {}; ", place.to_string(),
                          was_there ? truth.at(place).dump() : "absent",
                          change.value("value", Json()).dump());
    }
    return text.substr(0, 500);
  }

  TempFolder folder;
  const std::string path = folder / "run.tell";
  Script script;

 private:
  std::mt19937_64 random_{static_cast<std::uint64_t>(GetParam())};
};

TEST_P(ImpairedTraces, EveryReportGivesTheSameResultOrFlagsIt) {
  const Period kept = random_period();
  const std::vector<Period> windows{all_time, random_period(), {kept.from + 1, kept.to - 1}};
  std::vector<std::pair<const report::Definition*, std::vector<Json>>> truths;
  write(script);
  const std::string whole_bytes = read_file(path);
  const trace::Reader whole(path);
  for (const report::Definition& definition : report::definitions()) {
    if (!definition.applies(whole)) continue;
    truths.emplace_back(&definition, std::vector<Json>());
    for (const Period window : windows)
      truths.back().second.push_back(result_of(definition, whole, window));
    EXPECT_EQ(truths.back().second[0].at("coverage"), Json::array()) << definition.name;
  }
  ASSERT_GE(truths.size(), 4U);

  const std::vector<std::pair<const char*, std::function<void()>>> impairments{
      {"dropped", [&] { drop_some(); }},
      {"sampled", [&] { thin("sampled"); }},
      {"skipped", [&] { thin("skipped"); }},
      {"damaged", [&] { damage(false); }},
      {"cut short", [&] { damage(true); }},
      {"cut to a window", [&] { cut(kept, false); }},
      {"middle removed", [&] { cut(random_period(), true); }}};
  std::size_t vouched_for = 0;
  for (const auto& [name, impair] : impairments) {
    write_file(path, whole_bytes);
    impair();
    const trace::Reader impaired(path, {.one_run = true});
    for (const auto& [definition, results] : truths) {
      for (std::size_t i = 0; i < windows.size(); ++i) {
        const Json result = result_of(*definition, impaired, windows[i]);
        if (!result.at("coverage").empty() ||
            result.at("unseen").size() > results[i].at("unseen").size())
          continue;
        ++vouched_for;
        EXPECT_EQ(differences(results[i], result), "")
            << definition->name << ", " << name << ", from " << windows[i].from << " to "
            << windows[i].to;
      }
    }
  }
  EXPECT_GT(vouched_for, 0U) << "to flag everything is no answer";
}

INSTANTIATE_TEST_SUITE_P(Seeds, ImpairedTraces, testing::Values(0, 1, 2, 19));

}  // namespace
}  // namespace telltale::test
