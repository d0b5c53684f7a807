#include "sql/result_column.hpp"

#include <fmt/format.h>

#include <cmath>
#include <iterator>

namespace telltale::sql {
namespace {

__int128_t joined(duckdb_hugeint number) {
  return static_cast<__int128_t>(static_cast<__uint128_t>(number.upper) << 64 | number.lower);
}

std::string decimal_text(__int128_t number, std::size_t scale) {
  std::string digits = fmt::format("{:0{}}", number < 0 ? -number : number, scale + 1);
  if (scale != 0) digits.insert(digits.size() - scale, ".");
  return number < 0 ? '-' + digits : digits;
}

std::string text_of(duckdb_value value) { return take_string(duck.get_varchar(OwnedValue(value))); }

}  // namespace

bool is_numeric(duckdb_type type) {
  return (type >= DUCKDB_TYPE_TINYINT && type <= DUCKDB_TYPE_DOUBLE) ||
         type == DUCKDB_TYPE_HUGEINT || type == DUCKDB_TYPE_UHUGEINT ||
         type == DUCKDB_TYPE_DECIMAL || type == DUCKDB_TYPE_BIGNUM;
}

VectorReader::VectorReader(duckdb_vector vector)
    : type_(duck.vector_get_column_type(vector)),
      id_(duck.get_type_id(type_)),
      data_(duck.vector_get_data(vector)),
      validity_(duck.vector_get_validity(vector)) {
  if (id_ == DUCKDB_TYPE_LIST || id_ == DUCKDB_TYPE_MAP) {
    children_.emplace_back(duck.list_vector_get_child(vector));
  } else if (id_ == DUCKDB_TYPE_ARRAY) {
    children_.emplace_back(duck.array_vector_get_child(vector));
  } else if (id_ == DUCKDB_TYPE_UNION) {
    // The tag, then the members.
    for (idx_t i = 0; i <= duck.union_type_member_count(type_); ++i) {
      children_.emplace_back(duck.struct_vector_get_child(vector, i));
    }
  } else if (id_ == DUCKDB_TYPE_STRUCT) {
    for (idx_t i = 0; i < duck.struct_type_child_count(type_); ++i) {
      children_.emplace_back(duck.struct_vector_get_child(vector, i));
      names_.push_back(take_string(duck.struct_type_child_name(type_, i)));
    }
  }
}

void VectorReader::read(idx_t row, Value& value) const {
  value.text.clear();
  value.sort = Value::Sort::null;
  if (validity_ != nullptr && (validity_[row / 64] >> row % 64 & 1) == 0) return;
  if (is_numeric(id_)) return read_number(row, value);
  value.sort = Value::Sort::text;
  switch (id_) {
    case DUCKDB_TYPE_BOOLEAN:
      value.sort = Value::Sort::boolean;
      value.text = at<bool>(row) ? "true" : "false";
      return;
    case DUCKDB_TYPE_BLOB:
      value.sort = Value::Sort::blob;
      [[fallthrough]];
    case DUCKDB_TYPE_VARCHAR:
      value.text = string_at(row);
      return;
    case DUCKDB_TYPE_ENUM:
      value.text = take_string(duck.enum_dictionary_value(
          type_, static_cast<idx_t>(integer_at(row, duck.enum_internal_type(type_)))));
      return;
    case DUCKDB_TYPE_LIST:
    case DUCKDB_TYPE_MAP:
      return read_list(at<duckdb_list_entry>(row).offset, at<duckdb_list_entry>(row).length, value);
    case DUCKDB_TYPE_ARRAY:
      return read_list(row * duck.array_type_array_size(type_), duck.array_type_array_size(type_),
                       value);
    case DUCKDB_TYPE_STRUCT:
      return read_record(row, value);
    case DUCKDB_TYPE_UNION:
      return children_.at(1 + children_[0].at<std::uint8_t>(row)).read(row, value);
    default:
      value.text = text_of(boxed(row));
  }
}

std::string_view VectorReader::string_at(idx_t row) const {
  const auto& string = at<duckdb_string_t>(row).value;
  const bool inlined = string.inlined.length <= sizeof string.inlined.inlined;
  return {inlined ? string.inlined.inlined : string.pointer.ptr, string.inlined.length};
}

__int128_t VectorReader::integer_at(idx_t row, duckdb_type stored) const {
  // clang-format off
  switch (stored) {
    case DUCKDB_TYPE_TINYINT: return at<std::int8_t>(row);
    case DUCKDB_TYPE_SMALLINT: return at<std::int16_t>(row);
    case DUCKDB_TYPE_INTEGER: return at<std::int32_t>(row);
    case DUCKDB_TYPE_BIGINT: return at<std::int64_t>(row);
    case DUCKDB_TYPE_UTINYINT: return at<std::uint8_t>(row);
    case DUCKDB_TYPE_USMALLINT: return at<std::uint16_t>(row);
    case DUCKDB_TYPE_UINTEGER: return at<std::uint32_t>(row);
    case DUCKDB_TYPE_UBIGINT: return at<std::uint64_t>(row);
    default: return joined(at<duckdb_hugeint>(row));
  }
  // clang-format on
}

void VectorReader::read_number(idx_t row, Value& value) const {
  value.sort = Value::Sort::number;
  const auto put = [&](auto number) {
    fmt::format_to(std::back_inserter(value.text), "{}", number);
  };
  const auto put_real = [&](auto number) {
    if (!std::isfinite(number)) value.sort = Value::Sort::not_finite;
    put(number);
  };
  switch (id_) {
    case DUCKDB_TYPE_FLOAT:
      return put_real(at<float>(row));
    case DUCKDB_TYPE_DOUBLE:
      return put_real(at<double>(row));
    case DUCKDB_TYPE_UHUGEINT:
      return put(static_cast<__uint128_t>(integer_at(row, id_)));
    case DUCKDB_TYPE_DECIMAL:
      return put(decimal_text(integer_at(row, duck.decimal_internal_type(type_)),
                              duck.decimal_scale(type_)));
    case DUCKDB_TYPE_BIGNUM:
      return put(text_of(boxed_bignum(row)));
    default:
      break;
  }
  // Formatting 128 bits is several times as slow.
  const __int128_t wide = integer_at(row, id_);
  const auto narrow = static_cast<std::int64_t>(wide);
  if (narrow != wide) return put(wide);
  const fmt::format_int digits(narrow);
  value.text.append(digits.data(), digits.size());
}

void VectorReader::read_list(idx_t start, idx_t size, Value& value) const {
  value.sort = Value::Sort::list;
  value.items.resize(size);
  for (idx_t i = 0; i < size; ++i) children_.front().read(start + i, value.items[i]);
}

void VectorReader::read_record(idx_t row, Value& value) const {
  // A struct without names, such as (1, 2), is a list.
  value.sort = !names_.empty() && names_.front().empty() ? Value::Sort::list : Value::Sort::record;
  value.items.resize(children_.size());
  for (std::size_t i = 0; i < children_.size(); ++i) {
    children_[i].read(row, value.items[i]);
    value.items[i].name = names_[i];
  }
}

// For the types that DuckDB is left to put into words.
duckdb_value VectorReader::boxed(idx_t row) const {
  const auto with = [&]<class Stored>(duckdb_value (*create)(Stored)) {
    return create(at<Stored>(row));
  };
  // clang-format off
  switch (id_) {
    case DUCKDB_TYPE_DATE: return with(duck.create_date);
    case DUCKDB_TYPE_TIME: return with(duck.create_time);
    case DUCKDB_TYPE_TIME_NS: return with(duck.create_time_ns);
    case DUCKDB_TYPE_TIME_TZ: return with(duck.create_time_tz_value);
    case DUCKDB_TYPE_TIMESTAMP: return with(duck.create_timestamp);
    case DUCKDB_TYPE_TIMESTAMP_TZ: return with(duck.create_timestamp_tz);
    case DUCKDB_TYPE_TIMESTAMP_S: return with(duck.create_timestamp_s);
    case DUCKDB_TYPE_TIMESTAMP_MS: return with(duck.create_timestamp_ms);
    case DUCKDB_TYPE_TIMESTAMP_NS: return with(duck.create_timestamp_ns);
    case DUCKDB_TYPE_INTERVAL: return with(duck.create_interval);
    default: break;
  }
  // clang-format on
  if (id_ == DUCKDB_TYPE_UUID) {
    // Stored with the top bit flipped, so that it sorts as a signed number.
    const auto& stored = at<duckdb_uhugeint>(row);
    return duck.create_uuid({stored.lower, stored.upper ^ std::uint64_t{1} << 63});
  }
  if (id_ == DUCKDB_TYPE_BIT) {
    std::string bits(string_at(row));
    return duck.create_bit({reinterpret_cast<std::uint8_t*>(bits.data()), bits.size()});
  }
  throw QueryError("a column of the result has a type that cannot be shown; cast it to VARCHAR");
}

// Stored as a header of three bytes and the magnitude, all inverted if it is negative.
duckdb_value VectorReader::boxed_bignum(idx_t row) const {
  const std::string_view stored = string_at(row);
  const bool negative = (stored.at(0) & 0x80) == 0;
  std::vector<std::uint8_t> magnitude;
  for (const char byte : stored.substr(3)) {
    magnitude.push_back(static_cast<std::uint8_t>(negative ? ~byte : byte));
  }
  return duck.create_bignum({magnitude.data(), magnitude.size(), negative});
}

}  // namespace telltale::sql
