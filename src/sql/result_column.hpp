// Reads one column of a result chunk, of any SQL type.
#pragma once

#include <string>
#include <vector>

#include "sql/database.hpp"
#include "sql/duckdb_api.hpp"

namespace telltale::sql {

bool is_numeric(duckdb_type type);

class VectorReader {
 public:
  explicit VectorReader(duckdb_vector vector);

  /// Reuses the memory that `value` holds. Throws QueryError for a type that it cannot show.
  void read(idx_t row, Value& value) const;

 private:
  template <class Stored>
  [[nodiscard]] const Stored& at(idx_t row) const {
    return static_cast<const Stored*>(data_)[row];
  }
  [[nodiscard]] std::string_view string_at(idx_t row) const;
  [[nodiscard]] __int128_t integer_at(idx_t row, duckdb_type stored) const;
  [[nodiscard]] duckdb_value boxed(idx_t row) const;
  [[nodiscard]] duckdb_value boxed_bignum(idx_t row) const;
  void read_number(idx_t row, Value& value) const;
  void read_list(idx_t start, idx_t size, Value& value) const;
  void read_record(idx_t row, Value& value) const;

  LogicalType type_;
  duckdb_type id_;
  const void* data_;
  const std::uint64_t* validity_;
  std::vector<VectorReader> children_;
  std::vector<std::string> names_;  ///< Of a struct's children.
};

}  // namespace telltale::sql
