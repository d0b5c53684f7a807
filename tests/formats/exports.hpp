// Traces for the exporters' tests.
#pragma once

#include <gtest/gtest.h>

#include <array>

#include "support/tool.hpp"
#include "telltale/reader.hpp"
#include "viewer/sample.hpp"

namespace telltale::test {

class Exports : public testing::Test {
 protected:
  void write_sample(std::uint64_t events) const {
    SampleTrace sample(trace_, 3);
    sample.add_events(events);
    sample.add_other_domains();
    sample.writer().close();
  }

  /// One event with every sort of field, under names that are not identifiers.
  void write_every_field() const {
    using enum trace::FieldType;
    trace::Writer writer(trace_);
    const auto process = writer.add_process({.pid = 7});
    const auto type = writer.define({"odd.say \"hi\"\x1b",
                                     {{"struct", u8},
                                      {"a b", i16},
                                      {"a-b", u64},
                                      {"_low", i64},
                                      {"1st", f32},
                                      {"real", f64},
                                      {"flag", boolean},
                                      {"at", address},
                                      {"mood", enumeration, "", false, {{-1, "low"}, {2, "high"}}},
                                      {"who", symbol},
                                      {"how", stack},
                                      {"text", string},
                                      {"raw", bytes},
                                      {"list", i32, "", true}}});
    writer.label(process, 0, 0xabc0, "nursery");
    const std::uint32_t frames =
        writer.stack({false, {writer.symbol("inner"), writer.symbol("outer")}});
    const std::array<std::int32_t, 2> list{-4, 5};
    writer.emit(
        writer.add_stream(process, "main", 8), type, 1000,
        {255, -2, UINT64_MAX, INT64_MIN, 1.5, -0.25, true, 0xabc0, -1, "me", frames,
         std::string_view("a\"\x1b\xff\0z", 6), "\x01\xfe", std::span<const std::int32_t>(list)});
    writer.close();
  }

  /// From 100 to 200 there are two instants and a span that began at 50.
  void write_around_a_range() const {
    trace::Writer writer(trace_);
    const auto stream = writer.add_stream(writer.add_process(), "main");
    const auto instant = writer.define({"t.instant"});
    for (const trace::Time time : {99, 100, 199, 200}) writer.emit(stream, instant, time);
    writer.emit_span(stream, writer.define({"t.span", {}, trace::Shape::span}), 50, 500);
    writer.close();
  }

  TempFolder folder_;
  std::string trace_ = folder_ / "run.tell";
};

}  // namespace telltale::test
