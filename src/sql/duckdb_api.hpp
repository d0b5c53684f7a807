// DuckDB's C API, loaded when first needed so that other commands start without it.
#pragma once

#include <duckdb.h>

#include <string>
#include <utility>

namespace telltale::sql {

// clang-format off
#define TELLTALE_DUCKDB_FUNCTIONS(X)                                                               \
  X(free) X(vector_size) X(create_config) X(set_config) X(destroy_config) X(open_ext) X(close)     \
  X(connect) X(disconnect) X(query) X(extract_statements) X(extract_statements_error)              \
  X(destroy_extracted) X(prepare_extracted_statement) X(prepare_error) X(destroy_prepare)          \
  X(execute_prepared_streaming) X(result_error) X(result_return_type) X(destroy_result)            \
  X(column_count) X(column_name) X(column_logical_type) X(fetch_chunk) X(destroy_data_chunk)       \
  X(data_chunk_get_size) X(data_chunk_set_size) X(data_chunk_get_vector) X(vector_get_data)        \
  X(vector_get_validity) X(vector_ensure_validity_writable) X(vector_assign_string_element_len)    \
  X(vector_get_column_type) X(list_vector_get_child) X(list_vector_get_size)                       \
  X(list_vector_set_size) X(list_vector_reserve) X(struct_vector_get_child)                        \
  X(array_vector_get_child) X(create_logical_type) X(create_list_type) X(destroy_logical_type)     \
  X(get_type_id) X(decimal_scale) X(decimal_internal_type) X(enum_internal_type)                   \
  X(enum_dictionary_value) X(array_type_array_size) X(struct_type_child_count)                     \
  X(struct_type_child_name) X(union_type_member_count) X(create_date) X(create_time)               \
  X(create_time_ns) X(create_time_tz_value) X(create_timestamp) X(create_timestamp_tz)             \
  X(create_timestamp_s) X(create_timestamp_ms) X(create_timestamp_ns) X(create_interval)           \
  X(create_uuid) X(create_bit) X(create_bignum) X(create_int64) X(get_int64) X(get_varchar)        \
  X(destroy_value) X(create_table_function) X(destroy_table_function) X(table_function_set_name)   \
  X(table_function_add_parameter) X(table_function_set_extra_info) X(table_function_set_bind)      \
  X(table_function_set_init) X(table_function_set_local_init) X(table_function_set_function)       \
  X(table_function_supports_projection_pushdown) X(register_table_function)                        \
  X(bind_get_extra_info) X(bind_get_parameter) X(bind_add_result_column) X(bind_set_bind_data)     \
  X(bind_set_cardinality) X(bind_set_error) X(init_get_bind_data) X(init_get_column_count)         \
  X(init_get_column_index) X(init_set_init_data) X(init_set_max_threads) X(init_set_error)         \
  X(function_get_init_data) X(function_get_local_init_data) X(function_set_error)                  \
  X(add_replacement_scan) X(replacement_scan_set_function_name) X(replacement_scan_add_parameter)  \
  X(replacement_scan_set_error)
// clang-format on

struct DuckApi {
// NOLINTNEXTLINE(bugprone-macro-parentheses): it declares a member.
#define TELLTALE_DECLARE(name) decltype(&duckdb_##name) name = nullptr;
  TELLTALE_DUCKDB_FUNCTIONS(TELLTALE_DECLARE)
#undef TELLTALE_DECLARE
};

/// Filled by `load_duckdb`: `duck.query` is `duckdb_query`.
inline DuckApi duck;

/// Throws if the library is missing or too old.
void load_duckdb(const std::string& library);

/// Copies and frees a string that DuckDB allocated.
std::string take_string(char* text);

/// Owns a handle, which the API function `Destroy` releases.
template <class Handle, auto DuckApi::*Destroy>
class Owned {
 public:
  explicit Owned(Handle handle = {}) : handle_(handle) {}
  Owned(Owned&& other) noexcept : handle_(std::exchange(other.handle_, {})) {}
  Owned& operator=(Owned&&) = delete;
  ~Owned() { (duck.*Destroy)(&handle_); }

  operator Handle() const { return handle_; }
  Handle* address() { return &handle_; }

 private:
  Handle handle_;
};

using LogicalType = Owned<duckdb_logical_type, &DuckApi::destroy_logical_type>;
using OwnedValue = Owned<duckdb_value, &DuckApi::destroy_value>;
using OwnedResult = Owned<duckdb_result, &DuckApi::destroy_result>;

}  // namespace telltale::sql
