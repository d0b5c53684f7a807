// One stream of the trace being made.
#pragma once

#include <algorithm>
#include <initializer_list>

#include "telltale/writer.hpp"

namespace telltale::import {

/// Importers keep times within this either side of 0, so that no difference or sum of two
/// overflows. It is 146 years.
constexpr trace::Time max_time = (trace::Time{1} << 62) - 1;

struct Output {
  using Values = std::initializer_list<trace::Value>;

  trace::Writer& writer;
  trace::Writer::Stream stream;

  void instant(trace::Writer::Type type, trace::Time time, Values values = {}) const {
    writer.emit(stream, type, time, values);
  }
  /// A source's times can run backwards; the span is then empty.
  void span(trace::Writer::Type type, trace::Time start, trace::Time end, Values values = {},
            bool open = false) const {
    writer.emit_span(stream, type, start, std::max<trace::Time>(end - start, 0), values, open);
  }
};

}  // namespace telltale::import
