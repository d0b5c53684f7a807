// A data set of TABLE/part=NAME/data.parquet. One export writes one part, named after the processes
// in it, so that each node can add its own to a shared folder and a second try replaces the first.
#include <fmt/format.h>

#include <algorithm>

#include "base/staging.hpp"
#include "base/unique_names.hpp"
#include "formats/common/export.hpp"
#include "guest/format/checksum.hpp"
#include "sql/database.hpp"

namespace telltale::exports {
namespace {

class NoResults final : public sql::ResultSink {
  void begin(const std::vector<sql::ResultColumn>& /*columns*/) override {}
  void row(std::span<const sql::Value> /*values*/) override {}
  void end() override {}
};

std::string in_quotes(std::string_view text, char quote) {
  std::string result(1, quote);
  for (const char c : text) result.append(c == quote ? 2 : 1, c);
  return result + quote;
}

std::string digest(std::string_view text) {
  return fmt::format(
      "{:016x}",
      format::checksum({reinterpret_cast<const std::uint8_t*>(text.data()), text.size()}));
}

std::string part_name(const trace::Reader& reader) {
  std::vector<std::string> identities;
  std::optional<std::int64_t> lowest;
  for (const trace::Process& process : reader.processes()) {
    const trace::Time start = process.correction.none() ? process.start : process.correction.origin;
    const auto job = process.properties.find("job");
    identities.push_back(fmt::format(
        "{} {} {} {} {} {}", process.host, process.pid, process.rank.value_or(-1), process.command,
        job == process.properties.end() ? "" : job->second,
        process.wall_start == 0 ? start : process.wall_start - (process.start - start)));
    if (process.rank) lowest = std::min(lowest.value_or(*process.rank), *process.rank);
  }
  std::ranges::sort(identities);
  return fmt::format("part={}-{}", lowest ? fmt::format("rank{}", *lowest) : "process",
                     digest(fmt::to_string(fmt::join(identities, "\n"))));
}

/// Each reader counts from its own earliest recording. The wall clock is what parts have in common.
std::int64_t wall_at_zero(const trace::Reader& reader) {
  for (const trace::Process& process : reader.processes()) {
    if (process.wall_start != 0) return process.wall_start - process.start;
  }
  return 0;
}

bool is_event_type(const sql::Table& table) { return table.name.find('.') != std::string::npos; }

bool holds_times(const sql::Table& table, std::string_view column) {
  if (is_event_type(table)) return column == "_time";
  return column.ends_with("_time") ||
         (table.name == "messages" && (column == "sent" || column == "received"));
}

/// Readers take the column `part` from the path, in place of any in the file.
std::vector<std::string> stored_names(const sql::Table& table, const Options& options) {
  std::vector<std::string> names{"part"};
  for (const sql::TableColumn& column : table.columns) names.push_back(column.name);
  const UniqueNames unique(names);
  names.erase(names.begin());
  for (std::size_t i = 0; i < names.size(); ++i) {
    if (names[i] == table.columns[i].name) continue;
    options.warn(fmt::format("the field {} of {} is stored as {}, since 'part' names the partition",
                             table.columns[i].name, table.name, names[i]));
  }
  return names;
}

std::string select_list(const sql::Table& table, std::int64_t shift, const Options& options) {
  const std::vector<std::string> names = stored_names(table, options);
  std::vector<std::string> items;
  for (const sql::TableColumn& column : table.columns) {
    std::string value = in_quotes(column.name, '"');
    if (holds_times(table, column.name)) {
      value += fmt::format(" + {}", shift);
    } else if (column.type == sql::SqlType::i128) {  // Parquet would get a double.
      value += column.list ? "::DECIMAL(38)[]" : "::DECIMAL(38)";
    }
    items.push_back(value + " AS " + in_quotes(names[items.size()], '"'));
  }
  return fmt::to_string(fmt::join(items, ", "));
}

/// Deltas suit times and counts far better than a dictionary does. They come with version 2, in
/// which floats are written in a way that Spark cannot read.
std::string writer_options(const sql::Table& table) {
  const bool has_floats = std::ranges::any_of(table.columns, [](const sql::TableColumn& column) {
    return column.type == sql::SqlType::f32 || column.type == sql::SqlType::f64;
  });
  if (has_floats) return "COMPRESSION zstd";
  return "COMPRESSION zstd, COMPRESSION_LEVEL 1, PARQUET_VERSION v2, DICTIONARY_SIZE_LIMIT 1024, "
         "WRITE_BLOOM_FILTER false";
}

/// A type's name may hold anything, and be longer than a file's.
std::string folder_name(const sql::Table& table) {
  constexpr std::size_t longest = 200;
  std::string name;
  for (const unsigned char c : table.name) {
    const bool plain =
        std::isalnum(c) != 0 || (!name.empty() && (c == '.' || c == '_' || c == '-'));
    name += plain ? std::string(1, static_cast<char>(c)) : fmt::format("%{:02X}", c);
  }
  return name.size() <= longest ? name : name.substr(0, longest) + '-' + digest(name);
}

void write_parquet(const trace::Reader& reader, const std::string& path, const Options& options) {
  const Staging staging(path);
  const trace::Filter all;
  const sql::Source source{reader, all.from, all.to, options.scratch_folder(), [](double) {}};
  sql::Database database(options.duckdb, source);
  NoResults sink;
  database.run("SET preserve_insertion_order = false", sink);

  const std::string part = part_name(reader);
  std::vector<std::pair<std::filesystem::path, std::filesystem::path>> moves;
  for (std::size_t i = 0; i < database.tables().size(); ++i) {
    const sql::Table& table = *database.tables()[i];
    if (is_event_type(table) && table.rows == 0) continue;
    const std::filesystem::path staged = staging.path() / std::to_string(i);
    database.run(
        fmt::format("COPY (SELECT {} FROM {}({})) TO {} (FORMAT parquet, {})",
                    select_list(table, wall_at_zero(reader), options), sql::table_function_name, i,
                    in_quotes(staged.native(), '\''), writer_options(table)),
        sink);
    moves.emplace_back(staged, std::filesystem::path(path) / folder_name(table) / part);
    options.progress(static_cast<double>(i + 1) / static_cast<double>(database.tables().size()));
  }
  for (const auto& [staged, folder] : moves) create_directories(folder);
  for (const auto& [staged, folder] : moves) rename(staged, folder / "data.parquet");
}

}  // namespace

extern const Format parquet_format{"parquet", "a partitioned data set of the SQL tables",
                                   write_parquet};

}  // namespace telltale::exports
