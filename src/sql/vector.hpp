// One column of a chunk that a scan fills for DuckDB.
#pragma once

#include <cstdint>
#include <cstring>
#include <optional>
#include <string>
#include <string_view>

#include "base/utf8.hpp"
#include "sql/duckdb_api.hpp"

namespace telltale::sql {

class Vector {
 public:
  explicit Vector(duckdb_vector vector) : vector_(vector), data_(duck.vector_get_data(vector)) {}

  template <class Value>
  [[nodiscard]] Value* data() const {
    return static_cast<Value*>(data_);
  }

  void set_null(std::size_t row) {
    if (validity_ == nullptr) {
      duck.vector_ensure_validity_writable(vector_);
      validity_ = duck.vector_get_validity(vector_);
    }
    validity_[row / 64] &= ~(std::uint64_t{1} << row % 64);
  }

  void set_blob(std::size_t row, std::string_view bytes) {
    if (bytes.size() <= inline_size) return refer_to(row, bytes);
    duck.vector_assign_string_element_len(vector_, row, bytes.data(), bytes.size());
  }
  void set_text(std::size_t row, std::string_view text) {
    set_blob(row, utf8::repaired(text, repair_));
  }
  /// For text that outlives the query, which then needs no copy.
  void set_lasting_text(std::size_t row, std::optional<std::string_view> text) {
    if (!text) return set_null(row);
    const std::string_view valid = utf8::repaired(*text, repair_);
    valid.data() == text->data() ? refer_to(row, valid) : set_blob(row, valid);
  }

  /// Makes `row` a list of `size` elements, and gives the vector and the place to write them.
  std::pair<Vector, std::size_t> add_list(std::size_t row, std::size_t size) {
    const idx_t start = duck.list_vector_get_size(vector_);
    if (duck.list_vector_reserve(vector_, start + size) == DuckDBError) throw std::bad_alloc();
    duck.list_vector_set_size(vector_, start + size);
    data<duckdb_list_entry>()[row] = {start, size};
    return {Vector(duck.list_vector_get_child(vector_)), start};
  }

 private:
  static constexpr std::size_t inline_size = sizeof(duckdb_string_t{}.value.inlined.inlined);

  void refer_to(std::size_t row, std::string_view text) {
    duckdb_string_t string{};
    string.value.inlined.length = static_cast<std::uint32_t>(text.size());
    if (text.size() <= inline_size) {
      text.copy(string.value.inlined.inlined, inline_size);
    } else {
      std::memcpy(string.value.pointer.prefix, text.data(), sizeof string.value.pointer.prefix);
      string.value.pointer.ptr = const_cast<char*>(text.data());
    }
    data<duckdb_string_t>()[row] = string;
  }

  duckdb_vector vector_;
  void* data_;
  std::uint64_t* validity_ = nullptr;
  std::string repair_;
};

}  // namespace telltale::sql
