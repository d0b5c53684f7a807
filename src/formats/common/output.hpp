// One stream of the trace being made. It takes a standard event as its struct from domains/, and a
// source's own record as a type and values.
#pragma once

#include <algorithm>
#include <cstdint>
#include <initializer_list>
#include <string_view>

#include "domains/writer.hpp"
#include "telltale/writer.hpp"

namespace telltale::import {

/// Importers keep times within this either side of 0, so that no difference or sum of two
/// overflows. It is 146 years.
constexpr trace::Time max_time = (trace::Time{1} << 62) - 1;

/// A running sum of sizes, which wraps below 0 if the source began in mid-run.
constexpr std::uint64_t not_negative(std::uint64_t sum) { return sum > INT64_MAX ? 0 : sum; }

/// As much of a name from a file as is kept.
constexpr std::string_view clipped(std::string_view name) { return name.substr(0, 4096); }

/// A source's times can run backwards; a span is then empty.
struct Output {
  trace::Writer& writer;
  trace::Writer::Stream stream = {};
  mutable domains::Writer standard{writer};

  /// Turns to another stream, for writers that have many.
  const Output& on(trace::Writer::Stream other) {
    stream = other;
    return *this;
  }

  /// Gives the trace these types, and so SQL their tables, even if no such event comes.
  template <class... Events>
  void declare() const {
    (standard.type<Events>(), ...);
  }

  /// 0 for no text.
  [[nodiscard]] std::uint32_t symbol(std::string_view text) const {
    return text.empty() ? 0 : writer.symbol(clipped(text));
  }

  template <class Event>
  void instant(trace::Time time, const Event& event) const {
    standard.emit(stream, time, event);
  }
  template <class Event>
  void span(trace::Time start, trace::Time end, const Event& event, bool open = false) const {
    standard.emit_span(stream, start, length(start, end), event, open);
  }

  void instant(trace::Writer::Type type, trace::Time time,
               std::initializer_list<trace::Value> values = {}) const {
    writer.emit(stream, type, time, values);
  }
  void span(trace::Writer::Type type, trace::Time start, trace::Time end,
            std::initializer_list<trace::Value> values = {}, bool open = false) const {
    writer.emit_span(stream, type, start, length(start, end), values, open);
  }

  static trace::Time length(trace::Time start, trace::Time end) {
    return std::max<trace::Time>(end - start, 0);
  }
};

}  // namespace telltale::import
