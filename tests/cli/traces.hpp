// Small traces whose contents the tests know.
#pragma once

#include <gtest/gtest.h>

#include <algorithm>
#include <sstream>

#include "support/tool.hpp"
#include "telltale/writer.hpp"

namespace telltale::test {

using trace::FieldType;
using Lines = std::vector<std::string>;

inline Lines lines_of(const std::string& text) {
  Lines lines;
  std::istringstream stream(text);
  for (std::string line; std::getline(stream, line);) lines.push_back(line);
  return lines;
}

inline ::testing::AssertionResult contains(const std::string& text, const std::string& part) {
  if (text.find(part) != std::string::npos) return ::testing::AssertionSuccess();
  return ::testing::AssertionFailure() << "no '" << part << "' in:\n" << text;
}

class WrittenTrace : public ::testing::Test {
 protected:
  /// Closes the trace on first use.
  const std::string& input() {
    if (!std::exchange(closed_, true)) writer.close();
    return path_;
  }

  /// Two streams. `main` allocates at 1, 2 and 3 us inside a collection that ends; `worker` takes
  /// a note at 2.5 us and is in a collection that never ends.
  void write_small_run() {
    const auto alloc =
        writer.define({"vm.alloc",
                       {{"address", FieldType::address}, {"size", FieldType::u32, "bytes"}},
                       trace::Shape::instant,
                       "object"});
    const auto note = writer.define({"vm.note", {{"text", FieldType::string}}});
    const auto collect =
        writer.define({"heap.collect",
                       {{"cause", FieldType::enumeration, "", false, {{1, "full"}}}},
                       trace::Shape::span});
    const auto worker = writer.add_stream(process, "worker");
    writer.label(process, 1500, 0x1000, "nursery");
    writer.emit(stream, alloc, 1000, {0x1000, 16});
    writer.emit(stream, alloc, 2000, {0x1000, 24});
    writer.emit(stream, alloc, 3000, {0x2000, 32});
    writer.emit_span(stream, collect, 500, 3500, {1});
    writer.emit(worker, note, 2500, {"hello"});
    writer.emit_span(worker, collect, 200, 4000, {9}, true);
  }

  /// One event with a field of every type.
  void write_every_field() {
    const auto type = writer.define({"all.fields",
                                     {{"u", FieldType::u64},
                                      {"i", FieldType::i8},
                                      {"f", FieldType::f32},
                                      {"d", FieldType::f64},
                                      {"b", FieldType::boolean},
                                      {"symbol", FieldType::symbol},
                                      {"none", FieldType::symbol},
                                      {"stack", FieldType::stack},
                                      {"text", FieldType::string},
                                      {"bytes", FieldType::bytes},
                                      {"small", FieldType::i8, "", true},
                                      {"large", FieldType::u64, "", true},
                                      {"reals", FieldType::f32, "", true}}});
    const std::vector<std::int8_t> small{-1, 2};
    const std::vector<std::uint64_t> large{UINT64_MAX};
    const std::vector<float> reals{0.5F};
    const auto stack = writer.stack({false, {writer.symbol("inner"), writer.symbol("outer")}});
    writer.emit(stream, type, 0,
                {UINT64_MAX, -128, 0.1, 1e300, true, "a symbol of some length", 0, stack,
                 "a \"b\"\n\x1b[2J\xff \xc3\xa9", std::string_view("\0\xfe", 2), std::span(small),
                 std::span(large), std::span(reals)});
  }
  static Json every_field() {
    return Json::parse(R"({"u": 18446744073709551615, "i": -128, "f": 0.1, "d": 1e300, "b": true,
      "symbol": "a symbol of some length", "none": null, "stack": ["inner", "outer"],
      "text": "a \"b\"\n\u001b[2J\ufffd \u00e9", "bytes": "00fe", "small": [-1, 2],
      "large": [18446744073709551615], "reals": [0.5]})");
  }

  TempFolder folder;

 private:
  std::string path_ = folder / "the run's.tell";
  bool closed_ = false;

 protected:
  trace::Writer writer{path_};
  trace::Writer::Process process = writer.add_process({.command = "vm main.js", .pid = 42});
  trace::Writer::Stream stream = writer.add_stream(process, "main");
};

}  // namespace telltale::test
