// What the typed readers and writers share: the list of standard event types, and the one rule by
// which a trace's type is bound to a standard one.
//
// The rule. Types and fields are matched by name, in any order, and other fields are ignored.
//   - A number of another type is converted. A value that does not fit becomes the nearest that
//     does, with a warning.
//   - A field that is missing or of an unrelated type reads as 0, with a warning. A missing symbol
//     or stack needs none, as 0 means that it was left out.
//   - A span cannot stand for an instant, nor the reverse: such a type is left out, with a warning.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "telltale/reader.hpp"
#include "telltale/telltale.h"

namespace telltale::domains {

/// Adds a definition to the standard ones, before `main`, and gives its number among them.
std::size_t enlist(const telltale_type& definition);
const std::vector<const telltale_type*>& standard_definitions();

/// Where one field of a standard type is found in a trace's type.
struct Source {
  enum class How : std::uint8_t {
    copied,     ///< Every value of `from` is one of `to`, with the same bits.
    converted,  ///< Each value has to be looked at.
    absent,
  };

  How how = How::absent;
  std::uint8_t column = 0;
  trace::FieldType from = {};
  trace::FieldType to = {};

  /// Both as a `trace::Column` holds them.
  [[nodiscard, gnu::pure]] std::uint64_t nearest(std::uint64_t value) const;
};

/// One for each field of `standard`; nothing if `type` cannot stand for it.
std::optional<std::vector<Source>> bind(const telltale_type& standard,
                                        const trace::EventType& type);

/// A line for each way in which the trace's events depart from their standard types. It reads
/// events only of types that need converting.
std::vector<std::string> warnings(const trace::Reader& reader);

/// Empty for none.
inline std::string_view symbol_text(const trace::Reader& reader, trace::ProcessId process,
                                    std::uint64_t symbol) {
  return reader.symbol(process, symbol).value_or(std::string_view{});
}

}  // namespace telltale::domains
