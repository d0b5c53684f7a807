// What a trace holds, as plain data: shared by the reader and the offline writer.
#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "telltale/schema.h"

namespace telltale::trace {

/// Input that cannot be used, or output that cannot be written. `what()` is one line that names
/// the file and the cause.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Nanoseconds. In a reader, since the start of the earliest recording among its inputs.
using Time = std::int64_t;

/// The values are those of `telltale_field_type`.
enum class FieldType : std::uint8_t {
  u8 = TELLTALE_U8,
  u16,
  u32,
  u64,
  i8,
  i16,
  i32,
  i64,
  f32,
  f64,
  boolean,
  address,
  enumeration,
  symbol,
  stack,
  string,
  bytes,
};

enum class Shape : std::uint8_t { instant = TELLTALE_SHAPE_INSTANT, span, counter, untimed };

struct Field {
  std::string name;
  FieldType type = FieldType::u64;
  std::string unit = {};
  bool array = false;  ///< Of `type`, which is then one of u8 to f64.
  std::vector<std::pair<std::int64_t, std::string>> enumerators = {};

  bool operator==(const Field&) const = default;
};

struct EventType {
  std::string name;  ///< `domain.name`
  std::vector<Field> fields = {};
  Shape shape = Shape::instant;
  std::string kind = {};  ///< The domain, unless the definition names another.
  std::string description = {};

  [[nodiscard]] std::string_view domain() const {
    return std::string_view(name).substr(0, name.find('.'));
  }
  [[nodiscard]] std::optional<std::size_t> find_field(std::string_view field) const {
    for (std::size_t i = 0; i < fields.size(); ++i) {
      if (fields[i].name == field) return i;
    }
    return std::nullopt;
  }
  bool operator==(const EventType&) const = default;
};

/// An executable or library that native stack frames point into.
struct Module {
  std::uint64_t start = 0;
  std::uint64_t end = 0;
  std::uint64_t bias = 0;  ///< Address in the process minus address in the file.
  std::string build_id;    ///< Raw bytes.
  std::string path;
};

/// Innermost frame first.
struct Stack {
  bool native = true;  ///< Frames are return addresses; otherwise symbol ids.
  std::vector<std::uint64_t> frames;
};

/// How a trace falls short of all that happened.
enum class Lack : std::uint8_t {
  skipped,      ///< Events are absent.
  unreached,    ///< A process could not be recorded.
  unseen,       ///< The subject was never looked at.
  sampled,      ///< Only some of it was kept, on purpose.
  estimated,    ///< Its durations or figures may be off either way.
  lower_bound,  ///< They may be too small.
};

/// What a producer says of its own trace.
struct Declaration {
  Lack sort = Lack::skipped;
  std::string subject =
      {};                   ///< A domain, a type or a part of one (`heap.alloc.stack`); empty: all.
  std::string reason = {};  ///< One sentence, with no full stop.
  std::string advice = {};  ///< How to record it.
  std::uint64_t events = 0;  ///< How many were skipped; 0 if that is not known.
  Time from = std::numeric_limits<Time>::min();
  Time to = std::numeric_limits<Time>::max();
};

}  // namespace telltale::trace
