#include "formats/samples.hpp"

namespace telltale::test {
namespace {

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

}  // namespace
}  // namespace telltale::test
