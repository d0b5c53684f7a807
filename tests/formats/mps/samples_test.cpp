#include <cmath>
#include <sstream>

#include "formats/samples.hpp"

namespace telltale::test {
namespace {

class MpsSample : public testing::TestWithParam<std::pair<const char*, const char*>> {
 protected:
  void SetUp() override {
    TELLTALE_REQUIRE_SAMPLES();
    expected_ = expected_figures("mps")["logs"][GetParam().first];
    log_ = sample_path(fmt::format("mps/{}{}", GetParam().first, GetParam().second));
  }

  /// A trace whose times are the log's own ticks, counted from its first.
  std::string in_ticks() {
    tool_output({"convert", "--clock-rate", "1GHz", "-o", folder_ / "log.tell", log_});
    return folder_ / "log.tell";
  }

  Json expected_;
  std::string log_;
  TempFolder folder_;
};

TEST_P(MpsSample, HasItsEventsCollectionsAndClock) {
  const Json summary = whole_summary(log_);
  EXPECT_EQ(counts_in(summary, "mps."), expected_["events_by_name"]);
  EXPECT_EQ(sum_of(counts_in(summary, "mps.")), expected_["total_events"]);
  const Json& properties = summary["processes"][0]["properties"];
  EXPECT_EQ(properties["mps.event_version"], expected_["event_version"]);
  const double true_rate =
      expected_figures("mps")["logs"]["scheme-all"]["facts"]["tsc_hz_of_recording_cpu"];
  EXPECT_NEAR(std::stod(properties["mps.clock_rate"].get<std::string>()), true_rate,
              true_rate / 100);

  const Json report = tool_json({"gc", "--json", log_});
  const Json& counts = expected_["events_by_name"];
  EXPECT_EQ(report["collections"], counts["TraceStart"]);
  const int blocking = query(
      log_, "SELECT count(*) AS n FROM gc.collection WHERE cause = 'requested (blocking)'")[0]["n"];
  EXPECT_EQ(report["pauses"]["count"], blocking + counts.value("ArenaPoll", 0) / 2 +
                                           counts.value("ArenaPollEnd", 0) +
                                           counts.value("ArenaAccessEnd", 0));
}

class MpsSampleWithFacts : public MpsSample {};

TEST_P(MpsSampleWithFacts, HasItsFacts) {
  const std::string spans =
      "SELECT count(*) AS count, coalesce(sum(_duration), 0) AS total_ticks, "
      "coalesce(max(_duration), 0) AS max_ticks FROM ";
  const Json found = query_all(
      in_ticks(),
      {{"polls", spans + "pauses WHERE cause = 'poll'"},
       {"barrier_hits", spans + "pauses WHERE cause = 'barrier'"},
       {"flips", spans + "gc.phase WHERE name = 'flip'"},
       {"why", "SELECT why AS key, count(*) AS value FROM mps.TraceCreate GROUP BY why"},
       {"facts",
        "SELECT count(*) AS collections, sum(condemned) AS condemned_bytes, "
        "sum(surviving) AS survivor_bytes, (SELECT count(*) FROM mps.TraceCreate) AS "
        "traces_created, "
        "(SELECT max(committed) FROM gc.heap) AS peak_committed_bytes, "
        "(SELECT max(used) FROM gc.heap) AS peak_bytes_held_by_all_pools, "
        "(SELECT (max(clock) - min(clock)) / 1e6 FROM mps.EventClockSync) AS "
        "cpu_seconds_first_to_last_sync FROM gc.collection"},
       {"log",
        "SELECT count(*) AS interned_strings, count(DISTINCT string) AS distinct_interned_texts, "
        "min(ticks - _time) AS first_ticks, "
        "min(ticks - _time) + (SELECT max(_time) FROM events) AS last_ticks, "
        "(SELECT count(*) FROM mps.Label) AS labels, "
        "(SELECT count(*) FROM mps.LabelPointer) AS pointer_labels FROM mps.Intern"},
       {"generations", "SELECT sum(surviving) AS surviving FROM gc.generation"}});
  const Json& facts = expected_["facts"];
  for (const char* key : {"polls", "barrier_hits", "flips"}) EXPECT_EQ(found[key][0], facts[key]);
  EXPECT_EQ(as_object(found["why"]), facts["traces_created_by_why"]);
  for (const auto& [key, value] : found["facts"][0].items()) EXPECT_EQ(value, facts[key]) << key;
  for (const auto& [key, value] : found["log"][0].items()) EXPECT_EQ(value, expected_[key]) << key;
  EXPECT_EQ(found["generations"][0]["surviving"], facts["survivor_bytes"]);
}

TEST_P(MpsSampleWithFacts, HasItsLabelsButNotTheStaleOnes) {
  std::map<std::string, std::string> queries;
  for (const Json& label : expected_["resolved_labels"]) {
    queries[label["ticks"].dump()] = fmt::format(
        "SELECT printf('0x%X', {0}) AS value, {0}_label AS label FROM mps.{1} WHERE ticks = {2}",
        label["param"].get<std::string>(), label["event"].get<std::string>(),
        label["ticks"].dump());
  }
  const Json found = query_all(log_, queries);
  for (const Json& label : expected_["resolved_labels"]) {
    // The listed name of a pool that is only now being made is that of a dead one.
    const bool stale = label["event"] == "PoolInit" && label["param"] == "pool";
    EXPECT_EQ(found[label["ticks"].dump()][0],
              (Json{{"value", label["value"]}, {"label", stale ? Json() : label["label"]}}));
  }
}

TEST_P(MpsSampleWithFacts, HasItsPoolsAndMeters) {
  const Json found = query_all(
      log_,
      {{"pools",
        "WITH names AS (SELECT ticks, address, address_label AS name FROM mps.Label UNION ALL "
        "SELECT ticks, pointer, pointer_label FROM mps.LabelPointer) "
        "SELECT serial, printf('0x%X', i.pool) AS pool, poolClass_label AS class, "
        "(SELECT coalesce(list(name ORDER BY n.ticks), []) FROM names n WHERE address = i.pool AND "
        "n.ticks BETWEEN i.ticks AND f.ticks) AS labels "
        "FROM mps.PoolInit i ASOF JOIN mps.PoolFinish f ON i.pool = f.pool AND i.ticks <= f.ticks "
        "ORDER BY i.ticks"},
       {"meters",
        "SELECT meter_label AS name, count, total, min, max, meanSquared, mean, deviation "
        "FROM mps.MeterValues WHERE count > 0 ORDER BY _time LIMIT 4"}});
  EXPECT_EQ(found["pools"], expected_["pools"]);
  ASSERT_EQ(found["meters"].size(), expected_["first_nonempty_meters"].size());
  for (std::size_t i = 0; i < found["meters"].size(); ++i) {
    const Json& meter = found["meters"][i];
    const Json& expected = expected_["first_nonempty_meters"][i];
    for (const char* key : {"name", "count", "total", "min", "max"})
      EXPECT_EQ(meter[key], expected[key]);
    const double mean = expected["total"].get<double>() / expected["count"].get<double>();
    const double mean_square = expected["meanSquared"];
    EXPECT_NEAR(meter["meanSquared"], mean_square, 1e-8);  // Text has ten digits.
    EXPECT_DOUBLE_EQ(meter["mean"], mean);
    EXPECT_NEAR(meter["deviation"], std::sqrt(mean_square - mean * mean), 1e-8);
  }
}

const auto mps_samples_with_facts =
    testing::Values(std::pair("scheme-all", ".log"), std::pair("labels-meters", ".log"),
                    std::pair("labels-meters", ".cnv.txt.zst"));

std::string mps_sample_name(const testing::TestParamInfo<MpsSample::ParamType>& info) {
  std::string name = fmt::format("{}{}", info.param.first, info.param.second);
  std::replace_if(
      name.begin(), name.end(), [](char letter) { return std::isalnum(letter) == 0; }, '_');
  return name;
}

INSTANTIATE_TEST_SUITE_P(Samples, MpsSample, mps_samples_with_facts, mps_sample_name);
INSTANTIATE_TEST_SUITE_P(OldVersion, MpsSample, testing::Values(std::pair("release-1.117", ".log")),
                         mps_sample_name);
INSTANTIATE_TEST_SUITE_P(Samples, MpsSampleWithFacts, mps_samples_with_facts, mps_sample_name);

// The MPS's own printer is the independent reader: every integer of every event must agree with it.
TEST(MpsSamples, AgreeWithMpseventtxtOnEveryEvent) {
  TELLTALE_REQUIRE_SAMPLES();
  const std::string name = "labels-meters";
  std::map<std::uint64_t, Json> events;
  std::istringstream printed(tool_output({"print", "--json", sample_path("mps/" + name + ".log")}));
  for (std::string line; std::getline(printed, line);) {
    const Json event = Json::parse(line);
    if (event["fields"].contains("ticks")) events[event["fields"]["ticks"]] = event;
  }
  std::istringstream reference(
      run({"zstd", "-dc", sample_path("mps/" + name + ".sorted-txt.txt.zst")}).out);
  std::size_t lines = 0;
  for (std::string line; std::getline(reference, line); ++lines) {
    std::istringstream words(line);
    std::string ticks;
    std::string code;
    std::string type;
    words >> ticks >> code >> type;
    const Json& event = events.at(std::stoull(ticks, nullptr, 16));
    ASSERT_EQ(event["type"], "mps." + type);
    for (const auto& [field, value] : event["fields"].items()) {
      const std::size_t at = line.find(' ' + field + ':');
      if (!value.is_number_unsigned() || at == std::string::npos) continue;
      const std::string text = line.substr(at + field.size() + 2);
      if (text.find('.') < text.find(' ', 7)) continue;  // A real number, rounded.
      const bool hex = text.find_first_not_of("0123456789ABCDEF") == 16;
      ASSERT_EQ(value, std::stoull(text, nullptr, hex ? 16 : 10)) << line;
    }
  }
  EXPECT_EQ(lines, expected_figures("mps")["logs"][name]["total_events"]);
}

}  // namespace
}  // namespace telltale::test
