#include "formats/samples.hpp"

namespace telltale::test {
namespace {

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
