// Reproduces, through the tool, the figures that come with the third-party samples.
#include <fmt/format.h>
#include <gtest/gtest.h>

#include <cmath>
#include <map>
#include <sstream>

#include "support/tool.hpp"

namespace telltale::test {
namespace {

Json expected_figures(const std::string& folder) {
  return Json::parse(read_file(sample_path(folder + "/expected.json")));
}

/// Starting the tool is what takes the time, so the queries run as one. Gives each one's rows.
Json query_all(const std::string& input, const std::map<std::string, std::string>& queries) {
  std::vector<std::string> columns;
  columns.reserve(queries.size());
  for (const auto& [name, sql] : queries) {
    columns.push_back(
        fmt::format("(SELECT coalesce(list(r), []) FROM ({}) r) AS \"{}\"", sql, name));
  }
  const std::string all = fmt::format("SELECT {}", fmt::join(columns, ", "));
  return tool_json({"sql", "--json", "--no-align", "-c", all, input}).at(0);
}

/// From rows of `key` and `value`.
Json as_object(const Json& rows) {
  Json object = Json::object();
  for (const Json& row : rows) {
    object[row["key"].is_string() ? row["key"].get<std::string>() : row["key"].dump()] =
        row["value"];
  }
  return object;
}

Json whole_summary(const std::string& input) {
  Json summary = tool_json({"summary", "--json", input});
  EXPECT_EQ(summary["complete"], true);
  EXPECT_EQ(summary["lost"], 0);
  EXPECT_EQ(summary["warnings"], Json::array());
  return summary;
}

/// The counts of the types that start with `prefix`, by the rest of their names.
Json counts_in(const Json& summary, const std::string& prefix) {
  Json counts = Json::object();
  for (const auto& [name, count] : summary["types"].items()) {
    if (name.starts_with(prefix) && count != 0) counts[name.substr(prefix.size())] = count;
  }
  return counts;
}

std::int64_t sum_of(const Json& counts) {
  std::int64_t sum = 0;
  for (const Json& count : counts) sum += count.get<std::int64_t>();
  return sum;
}

// ---- MPS ----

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
  EXPECT_EQ(report["pauses"]["count"], counts.value("ArenaPoll", 0) / 2 +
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

// ---- TuningFork ----

class FeedSample : public testing::TestWithParam<const char*> {
 protected:
  void SetUp() override {
    TELLTALE_REQUIRE_SAMPLES();
    expected_ = expected_figures(GetParam());
    feed_ = sample_path(std::string(GetParam()) + "/sample.trace");
    tick_ =
        1'000'000'000 / std::stoll(expected_["properties"]["Tick Frequency"].get<std::string>());
  }

  static std::string table_of(const Json& name) {
    return fmt::format("tuningfork.\"{}\"", name.get<std::string>());
  }

  Json expected_;
  std::string feed_;
  std::int64_t tick_ = 0;
};

TEST_P(FeedSample, HasItsPropertiesAndFeedlets) {
  const Json summary = whole_summary(feed_);
  EXPECT_EQ(sum_of(counts_in(summary, "tuningfork.")), expected_["total_events"]);
  Json properties = expected_["properties"];
  const auto add = [&](const std::string& key, const Json& value) {
    properties["tuningfork." + key] = value.is_string() ? value : Json(value.dump());
  };
  add("version", expected_["version"][0].dump() + '.' + expected_["version"][1].dump());
  for (const Json& space : expected_["type_spaces"]) {
    add("type_space." + space["name"].get<std::string>(), space["version"]);
  }
  if (expected_.contains("heap_layout")) {
    const Json& heap = expected_["heap_layout"];
    for (const auto& [id, name] : heap["spaces"].items()) add("heap.space." + id, name);
    add("heap.page_size", heap["page_size"]);
    add("heap.start", heap["heap_start"]);
    add("heap.end", heap["heap_end"]);
  }
  std::map<std::string, std::string> threads;
  for (const Json& stream : summary["streams"]) threads[stream["name"]] = stream["thread"].dump();
  for (const Json& feedlet : expected_["feedlets"]) {
    const Json& described = feedlet["properties"];
    if (feedlet["events"] != 0) {
      EXPECT_EQ(threads[described["name"]], described.value("tid", "0"));
    }
    for (const auto& [key, value] : described.items()) {
      add(fmt::format("feedlet.{}.{}", feedlet["id"].dump(), key), value);
    }
    if (feedlet["removed"] == true) add("feedlet." + feedlet["id"].dump() + ".retired", true);
  }
  EXPECT_EQ(summary["processes"][0]["properties"], properties);
}

TEST_P(FeedSample, HasItsSumsAndStreams) {
  std::map<std::string, std::string> queries;
  for (const Json& type : expected_["event_types"]) {
    std::string columns = "count(*) AS count";
    for (const Json& attribute : type["attributes"]) {
      const std::string name = '"' + attribute["name"].get<std::string>() + '"';
      columns += fmt::format(", sum({}({})) AS {}", attribute["kind"] == "string" ? "strlen" : "",
                             name, name);
    }
    queries[type["name"]] = fmt::format("SELECT {} FROM {}", columns, table_of(type["name"]));
  }
  for (const Json& feedlet : expected_["feedlets"]) {
    const std::string events =
        " FROM events WHERE type::TEXT LIKE 'tuningfork.%' AND _stream = " + feedlet["id"].dump();
    queries["types " + feedlet["id"].dump()] =
        "SELECT substr(type::TEXT, 12) AS key, count(*) AS value" + events + " GROUP BY ALL";
    queries["feedlet " + feedlet["id"].dump()] = fmt::format(
        "SELECT count(*) AS events, min(_time) // {0} AS first_timestamp, "
        "max(_time) // {0} AS last_timestamp {1}",
        tick_, events);
  }
  const Json found = query_all(feed_, queries);
  for (const Json& type : expected_["event_types"]) {
    const Json& row = found[type["name"].get<std::string>()][0];
    EXPECT_EQ(row["count"], type["count"]);
    for (const Json& attribute : type["attributes"]) {
      EXPECT_EQ(row[attribute["name"].get<std::string>()],
                attribute[attribute["kind"] == "string" ? "utf8_bytes" : "sum"]);
    }
  }
  for (const Json& feedlet : expected_["feedlets"]) {
    EXPECT_EQ(as_object(found["types " + feedlet["id"].dump()]), feedlet["events_by_type"]);
    for (const auto& [key, value] : found["feedlet " + feedlet["id"].dump()][0].items()) {
      EXPECT_EQ(value, feedlet.value(key, Json())) << key;
    }
  }
}

TEST_P(FeedSample, HasItsSampleEvents) {
  std::map<std::string, std::string> queries;
  for (const auto& [i, event] : expected_["sample_events"].items()) {
    queries[i] = fmt::format(
        "SELECT * FROM {0} WHERE _stream = {1} AND _sequence = (SELECT _sequence FROM events WHERE "
        "_stream = {1} AND type::TEXT LIKE 'tuningfork.%' ORDER BY 1 LIMIT 1 OFFSET {2})",
        table_of(event["type"]), event["feedlet"].dump(), event["index_in_feedlet"].dump());
  }
  const Json found = query_all(feed_, queries);
  for (const auto& [i, event] : expected_["sample_events"].items()) {
    const Json& row = found[i].at(0);
    EXPECT_EQ(row["_time"], event["timestamp"].get<std::int64_t>() * tick_);
    Json values = Json::array();
    for (const Json& type : expected_["event_types"]) {
      if (type["name"] != event["type"]) continue;
      for (const Json& attribute : type["attributes"]) {
        values.push_back(row[attribute["name"].get<std::string>()]);
      }
    }
    EXPECT_EQ(values, event["values"]);
  }
}

TEST_P(FeedSample, HasItsPausesOrTimers) {
  if (expected_.contains("gc_pauses")) {
    const Json report = tool_json({"gc", "--json", feed_});
    EXPECT_EQ(report["collections"], expected_["gc_pauses"]["count"]);
    EXPECT_EQ(report["pauses"]["count"], expected_["gc_pauses"]["count"]);
    EXPECT_EQ(report["pauses"]["total_ns"], expected_["gc_pauses"]["total_ticks"]);
    EXPECT_EQ(report["pauses"]["max_ns"], expected_["gc_pauses"]["max_ticks"]);
    return;
  }
  const Json found = query_all(
      feed_, {{"strings", "SELECT index AS key, text AS value FROM feed.string"},
              {"timers",
               fmt::format("SELECT substr(type::TEXT, 7) AS key, {{count: count(*), total_ticks: "
                           "sum(_duration) // {}}} AS value FROM events WHERE "
                           "type::TEXT LIKE 'timer.%' GROUP BY ALL",
                           tick_)}});
  EXPECT_EQ(as_object(found["strings"]), expected_["string_table"]);
  EXPECT_EQ(as_object(found["timers"]), expected_["intervals"]);
}

INSTANTIATE_TEST_SUITE_P(Samples, FeedSample,
                         testing::Values("tuningfork", "tuningfork/standalone"),
                         [](const auto& given) {
                           return given.index == 0 ? "Jikes" : "StandAlone";
                         });

// ---- Charm++ ----

/// The figures that both formats share, from the derived `par` events. In these samples a
/// process's number is its rank.
void expect_charm_figures(const std::string& input, const Json& expected) {
  const std::string records = "events WHERE split_part(type::TEXT, '.', 1) NOT IN ('par', 'sts')";
  const std::string matches =
      " FROM par.task r JOIN par.spawn s ON s._process = r.sender AND s.message = r.message";
  const auto total = [](const char* table, const char* condition) {
    return fmt::format(
        "(SELECT sum(_duration) // 1000 FROM par.{} t WHERE t._process = e._process AND {})", table,
        condition);
  };
  const Json found = query_all(
      input,
      {{"messages",
        "SELECT count(*) AS executions_matched, count_if(r.tag = s.tag) AS "
        "executions_matched_same_entry, count_if(r._time < s._time) AS matched_before_send, "
        "count(DISTINCT (s._process, s.message)) AS sends_matched, "
        "(SELECT count(*) FROM par.spawn) AS sent, (SELECT sum(size) FROM par.spawn) AS "
        "bytes_sent, "
        "(SELECT count(*) FROM par.task) AS executions, (SELECT sum(size) FROM par.task) AS "
        "bytes_executed" +
            matches},
       {"matrix", "SELECT s._process || '->' || r._process AS key, count(*) AS value" + matches +
                      " GROUP BY ALL"},
       {"entries",
        "SELECT tag AS key, {name: name, count: count(*), total_us: sum(_duration) // 1000} AS "
        "value "
        "FROM par.task GROUP BY tag, name"},
       {"per_pe",
        fmt::format("SELECT _process, count(*) AS records, min(_time) // 1000 AS first_us, "
                    "max(_time) // 1000 AS last_us, {} AS busy_us, {} AS idle_us, {} AS pack_us, "
                    "{} AS unpack_us FROM (FROM {}) e GROUP BY _process ORDER BY _process",
                    total("task", "true"), total("idle", "true"),
                    total("overhead", "name = 'pack'"), total("overhead", "name = 'unpack'"),
                    records)},
       {"ends",
        "SELECT _process AS key, count_if(ends AND coalesce(after_end, true)) AS value FROM "
        "(SELECT "
        "_process, type::TEXT LIKE '%.end_processing' AS ends, lag(ends) OVER (PARTITION BY "
        "_process "
        "ORDER BY _sequence) AS after_end FROM events WHERE type::TEXT LIKE '%_processing') GROUP "
        "BY ALL"},
       {"ranks", "SELECT _process FROM processes WHERE rank = _process"}});

  Json messages = found["messages"][0];
  messages["matrix"] = as_object(found["matrix"]);
  EXPECT_EQ(messages, expected["messages"]);
  Json entries = expected["entries"];
  for (const auto& [id, entry] : entries.items()) entry.emplace("name", "entry " + id);
  EXPECT_EQ(as_object(found["entries"]), entries);
  EXPECT_EQ(found["ranks"].size(), expected["pes"]);
  ASSERT_EQ(found["per_pe"].size(), expected["pes"]);
  std::int64_t count = 0;
  for (Json row : found["per_pe"]) {
    const std::string pe = row["_process"].dump();
    row.erase("_process");
    row["ends_without_begin"] = as_object(found["ends"])[pe];
    Json figures = expected["per_pe"][pe];
    figures.erase("records_per_type");
    EXPECT_EQ(row, figures) << "PE " << pe;
    count += row["records"].get<std::int64_t>();
  }
  EXPECT_EQ(count, expected["records"]);
}

class ProjectionsSample : public testing::TestWithParam<std::pair<const char*, const char*>> {};

TEST_P(ProjectionsSample, HasItsFigures) {
  TELLTALE_REQUIRE_SAMPLES();
  const std::string folder = std::string("projections/") + GetParam().first;
  const Json expected = expected_figures(folder);
  const std::string sts = sample_path(folder + "/" + GetParam().second);
  expect_charm_figures(sts, expected);

  const auto named = [](const Json& by_number) {
    const Json names{{"1", "creation"},
                     {"2", "begin_processing"},
                     {"3", "end_processing"},
                     {"6", "begin_computation"},
                     {"7", "end_computation"},
                     {"13", "user_event"},
                     {"14", "begin_idle"},
                     {"15", "end_idle"},
                     {"16", "begin_pack"},
                     {"17", "end_pack"},
                     {"18", "begin_unpack"},
                     {"19", "end_unpack"},
                     {"20", "creation_bcast"},
                     {"26", "user_supplied"},
                     {"32", "user_stat"},
                     {"98", "begin_user_event_pair"},
                     {"99", "end_user_event_pair"}};
    Json by_name;
    for (const auto& [number, count] : by_number.items())
      by_name[names[number].get<std::string>()] = count;
    return by_name;
  };
  const Json summary = whole_summary(sts);
  EXPECT_EQ(counts_in(summary, "projections."), named(expected["records_per_type"]));
  EXPECT_EQ(summary["types"]["sts.chare"], expected["chares"]);
  EXPECT_EQ(summary["types"]["sts.entry"], expected["entry_methods"]);
  EXPECT_EQ(summary["processes"][0]["properties"]["charm.version"], expected["version"]);

  std::map<std::string, std::string> queries{
      {"events", "SELECT id AS key, name AS value FROM sts.event"},
      {"stats", "SELECT id AS key, name AS value FROM sts.stat"}};
  for (const auto& [pe, figures] : expected["per_pe"].items()) {
    queries[pe] =
        "SELECT substr(type::TEXT, 13) AS key, count(*) AS value FROM events WHERE type::TEXT LIKE "
        "'projections.%' AND _process = " +
        pe + " GROUP BY ALL";
  }
  const Json found = query_all(sts, queries);
  EXPECT_EQ(as_object(found["events"]), expected["user_events"]);
  EXPECT_EQ(as_object(found["stats"]), expected["user_stats"]);
  for (const auto& [pe, figures] : expected["per_pe"].items()) {
    EXPECT_EQ(as_object(found[pe]), named(figures["records_per_type"]));
  }
}

INSTANTIATE_TEST_SUITE_P(Samples, ProjectionsSample,
                         testing::Values(std::pair("hello-v3", "hello.sts"),
                                         std::pair("hello-user-events-v11", "hello.sts"),
                                         std::pair("pingpong-v11", "pingpong.prj.sts")),
                         [](const auto& given) { return std::to_string(given.index); });

TEST(TraceCoreSample, HasItsFiguresAndItsOrder) {
  TELLTALE_REQUIRE_SAMPLES();
  const Json expected = expected_figures("tracecore/relay");
  const std::string ptc = sample_path("tracecore/relay/relay.ptc");
  expect_charm_figures(ptc, expected);

  const std::map<std::string, std::pair<const char*, const char*>> tables{
      {"converse:0", {"converse.msg_sent", "destination_pe, bytes"}},
      {"converse:4", {"converse.handler_begin", "handler, pe"}},
      {"converse:5", {"converse.handler_end", "handler, pe"}},
      {"charm:1", {"charm.creation", "message_type, entry, serial, pe, bytes"}},
      {"charm:2", {"charm.begin_processing", "message_type, entry, serial, source_pe, bytes"}},
      {"charm:3", {"charm.end_processing", "message_type, entry, serial, source_pe"}},
      {"charm:6", {"charm.begin_computation", "NULL"}},
      {"charm:7", {"charm.end_computation", "NULL"}},
      {"charm:13", {"charm.user_event", "event, serial, pe"}},
      {"charm:16", {"charm.begin_pack", "pe"}},
      {"charm:17", {"charm.end_pack", "pe"}},
      {"charm:18", {"charm.begin_unpack", "pe"}},
      {"charm:19", {"charm.end_unpack", "pe"}},
      {"charm:100", {"charm.user_event_pair", "event, serial, pe"}},
      {"machine:6", {"machine.proc_idle", "pe"}},
      {"machine:7", {"machine.proc_busy", "pe"}}};
  const Json summary = whole_summary(ptc);
  std::map<std::string, std::string> numbers;
  std::size_t registered = 0;
  for (const auto& [number, language] : expected["languages"].items()) {
    EXPECT_EQ(summary["processes"][0]["properties"]["charm.language." + number], language["name"]);
    numbers[language["name"]] = number;
    registered += language["registered_events"].size();
  }
  std::vector<std::string> parts;
  for (const auto& [key, count] : expected["records_per_event"].items()) {
    const std::string language = key.substr(0, key.find(':'));
    const std::string event = key.substr(key.find(':') + 1);
    const bool own = language == "heap";
    const std::string table = own ? "tracecore_heap.heap" + event : tables.at(key).first;
    EXPECT_EQ(summary["types"][table], count) << key;
    parts.push_back(
        fmt::format("SELECT _process, _sequence, _time, {0} AS language, {1} AS text, "
                    "concat_ws(' ', {0}, {2}, _time // 1000, {3}, {1}) AS line FROM {4}",
                    numbers[language], own ? "text" : "NULL", event,
                    own ? "nullif(array_to_string(ints, ' '), '')" : tables.at(key).second, table));
  }
  const std::string records = fmt::format("({})", fmt::join(parts, " UNION ALL "));
  const Json found = query_all(
      ptc, {{"order",
             "SELECT _process AS key, sha256(string_agg(line || chr(10), '' ORDER BY "
             "_sequence)) AS value FROM " +
                 records + " GROUP BY ALL"},
            {"counts",
             "SELECT count(text) AS records_with_string, count_if(back) AS "
             "records_earlier_than_predecessor, count_if(switch) AS language_switches FROM (SELECT "
             "text, _time < lag(_time) OVER w AS back, language != lag(language) OVER w AS switch "
             "FROM " +
                 records + " WINDOW w AS (PARTITION BY _process ORDER BY _sequence))"},
            {"tables",
             "SELECT table_name FROM information_schema.tables WHERE table_schema IN "
             "('converse', 'charm', 'machine', 'tracecore_heap')"}});
  EXPECT_EQ(as_object(found["order"]), expected["order_sha256"]);
  for (const auto& [key, value] : found["counts"][0].items())
    EXPECT_EQ(value, expected[key]) << key;
  EXPECT_EQ(found["tables"].size(), registered + 1);  // One event was never registered.
}

}  // namespace
}  // namespace telltale::test
