// How a report offers its results to SQL:
//
//   TableDefinition pauses_table() {
//     return {"pauses", "One row for each pause",
//             {{"_time", ColumnType::i64}, {"cause", ColumnType::text}},
//             [](const Request& request, Rows& rows) {
//               for (const Pause& pause : pauses_in(request.reader)) rows.add({pause.time,
//               pause.cause});
//             }};
//   }
//
// The function runs at most once, and only if a query reads the table. Rows go to a temporary file
// as they are added, so there may be more than fit in memory. An exception fails the query.
#pragma once

#include <bit>
#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace telltale::report {

struct Request;

enum class ColumnType : std::uint8_t { i64, u64, f64, boolean, text };

/// One value, which must suit its column: an integer or bool, a double, or text. Or null.
struct Cell {
  Cell(std::nullopt_t) {}
  template <std::integral Integer>
  Cell(Integer number) : bits(static_cast<std::uint64_t>(number)), null(false) {}
  Cell(double number) : bits(std::bit_cast<std::uint64_t>(number)), null(false) {}
  Cell(std::string_view content) : text(content), null(false) {}
  Cell(const std::string& content) : text(content), null(false) {}
  Cell(const char* content) : text(content), null(false) {}
  template <class Value>
  Cell(const std::optional<Value>& value) : Cell(value ? Cell(*value) : Cell(std::nullopt)) {}

  std::uint64_t bits = 0;
  std::string_view text;
  bool null = true;
};

class Rows {
 public:
  /// One cell for each column. Text is copied.
  virtual void add(std::initializer_list<Cell> cells) = 0;

 protected:
  ~Rows() = default;
};

/// The request's window is applied to the columns `_time` and `_duration` (i64), if there are such.
struct TableDefinition {
  struct Column {
    std::string_view name;
    ColumnType type;
  };

  std::string_view name;
  std::string_view description;
  std::vector<Column> columns;
  void (*fill)(const Request& request, Rows& rows) = nullptr;
};

}  // namespace telltale::report
