// Writes standard events from their structs, and defines each type when it is first needed:
//
//     domains::Writer out(writer);
//     out.emit_span(stream, start, duration, domains::gc::Pause{.cause = writer.symbol("full")});
#pragma once

#include <array>
#include <optional>
#include <vector>

#include "telltale/definition.hpp"
#include "telltale/writer.hpp"

namespace telltale::domains {

class Writer {
 public:
  explicit Writer(trace::Writer& writer) : writer_(&writer) {}

  template <class Fields>
  void emit(trace::Writer::Stream stream, trace::Time time, const Fields& fields) {
    static_assert(!Fields::is_span);
    Fields::with_members(fields, [&](const auto&... members) {
      writer_->emit(stream, type<Fields>(), time, Values<Fields>{members...});
    });
  }

  /// `open` is as for `trace::Writer::emit_span`.
  template <class Fields>
  void emit_span(trace::Writer::Stream stream, trace::Time start, trace::Time duration,
                 const Fields& fields, bool open = false) {
    static_assert(Fields::is_span);
    Fields::with_members(fields, [&](const auto&... members) {
      writer_->emit_span(stream, type<Fields>(), start, duration, Values<Fields>{members...}, open);
    });
  }

  template <class Fields>
  trace::Writer::Type type() {
    if (Fields::type_number >= types_.size()) types_.resize(Fields::type_number + 1);
    std::optional<trace::Writer::Type>& known = types_[Fields::type_number];
    if (!known) known = writer_->define(trace::event_type(Fields::definition()));
    return *known;
  }

 private:
  template <class Fields>
  using Values = std::array<trace::Value, Fields::field_count>;

  trace::Writer* writer_;
  std::vector<std::optional<trace::Writer::Type>> types_;  ///< By `type_number`.
};

}  // namespace telltale::domains
