#include "viewer/server/query.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdio>
#include <cstring>
#include <memory>
#include <system_error>

#include "base/json.hpp"
#include "base/scratch.hpp"
#include "sql/result_printers.hpp"
#include "viewer/server/questions.hpp"

namespace telltale::view {
namespace {

class PageTable final : public sql::ResultSink {
 public:
  /// Thrown to end a query that has given all that a page can hold.
  struct Full : std::exception {};

  void begin(const std::vector<sql::ResultColumn>& columns) override {
    columns_ = columns;
    rows_.clear();
    size_ = 0;
  }
  void row(std::span<const sql::Value> values) override {
    constexpr std::size_t most_rows = 2'000;
    constexpr std::size_t largest_table = std::size_t{16} << 20;
    constexpr std::size_t longest_cell = 1 << 16;
    more_ = rows_.size() == most_rows || size_ > largest_table;
    if (more_) throw Full();
    std::string& row = rows_.emplace_back();
    Json json(row, {.text = longest_cell});
    json.array([&] {
      for (const sql::Value& value : values) {
        value.sort == sql::Value::Sort::null ? json.value(nullptr) : json.value(plain_text(value));
      }
    });
    size_ += row.size();
  }
  void end() override {}

  [[nodiscard]] std::string answer(const std::vector<std::string>& limits) const {
    std::string text;
    Json json(text);
    json.object([&] {
      json.array("columns", [&] {
        for (const sql::ResultColumn& column : columns_) json.value(column.name);
      });
      json.array("numeric", [&] {
        for (const sql::ResultColumn& column : columns_) json.value(column.numeric);
      });
      json.array("rows", [&] {
        for (const std::string& row : rows_) json.literal(row);
      });
      json.member("more", more_);
      json.values("limits", limits);
    });
    return text;
  }

 private:
  std::vector<sql::ResultColumn> columns_;
  std::vector<std::string> rows_;  ///< As JSON.
  std::size_t size_ = 0;
  bool more_ = false;
};

std::string whole_result(sql::Database& database, const std::string& statements,
                         std::string_view form) {
  constexpr std::size_t largest = std::size_t{256} << 20;
  std::string result;
  const auto printer = sql::printer_for(
      form == "csv" ? sql::Form::csv : sql::Form::json, [&](std::string_view part) {
        if ((result += part).size() > largest)
          throw std::runtime_error("The result is over 256 MiB. Use `telltale sql` for it.");
      });
  database.run(statements, *printer, sql::Database::Results::last);
  std::string text;
  Json(text).value(result);
  return text;
}

using OwnedFile = std::unique_ptr<std::FILE, int (*)(std::FILE*)>;

[[noreturn]] void fail_to_start() {
  throw std::system_error(errno, std::generic_category(), "cannot start a process");
}

OwnedFile own(int descriptor, const char* mode) {
  OwnedFile file(fdopen(descriptor, mode), std::fclose);
  if (!file) fail_to_start();
  return file;
}

/// Its warnings are the viewer's own too, and have been shown.
pid_t start_self(const std::vector<std::string>& arguments, int input, int output) {
  std::vector<const char*> words{"telltale"};
  for (const std::string& argument : arguments) words.push_back(argument.c_str());
  words.push_back(nullptr);
  const pid_t child = fork();
  if (child < 0) fail_to_start();
  if (child > 0) return child;
  prctl(PR_SET_PDEATHSIG, SIGTERM);
  dup2(input, STDIN_FILENO);
  dup2(output, STDOUT_FILENO);
  dup2(open("/dev/null", O_WRONLY), STDERR_FILENO);
  closefrom(3);
  execv("/proc/self/exe", const_cast<char**>(words.data()));
  _exit(127);
}

}  // namespace

std::string answer_query(const trace::Reader& reader, const std::string& statements,
                         std::string_view form) {
  const sql::Source source{reader,           all_time.from, all_time.to,
                           scratch_folder(), [](double) {}, true};
  sql::Database database(sql::duckdb_library(), source);
  if (form != "page") return whole_result(database, statements, form);
  PageTable table;
  try {
    database.run(statements, table, sql::Database::Results::last);
  } catch (const PageTable::Full&) {
    // The table says that there is more.
  }
  return table.answer(database.limits());
}

std::string answer_in_child(const std::vector<std::string>& arguments,
                            const std::string& statements, const std::stop_token& stop) {
  const OwnedFile input = own(memfd_create("query", MFD_CLOEXEC), "w+");
  std::fwrite(statements.data(), 1, statements.size(), input.get());
  std::rewind(input.get());
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) fail_to_start();
  const OwnedFile output = own(ends[0], "r");
  const pid_t child = start_self(arguments, fileno(input.get()), fileno(own(ends[1], "w").get()));

  std::string answer;
  {
    // The child is not waited for while this lives, so its id cannot have gone to another process.
    const std::stop_callback on_stop(stop, [child] { kill(child, SIGTERM); });
    std::array<char, 4096> part{};
    for (std::size_t size = 1; size != 0;) {
      size = std::fread(part.data(), 1, part.size(), output.get());
      answer.append(part.data(), size);
    }
  }
  int status = 0;
  while (waitpid(child, &status, 0) < 0 && errno == EINTR) {
  }
  if (status == 0) return answer;
  if (stop.stop_requested()) return failure_json("cancelled");
  return failure_json(WIFSIGNALED(status) ? fmt::format("the query was ended by a signal: {}",
                                                        strsignal(WTERMSIG(status)))
                                          : "the query could not be started");
}

}  // namespace telltale::view
