#include "telltale/writer.hpp"

#include <gtest/gtest.h>
#include <malloc.h>

#include <functional>

#include "support/files.hpp"
#include "trace/files/transcript.hpp"

namespace telltale::test {
namespace {

using trace::FieldType;
using trace::Reader;
using trace::Shape;
using trace::Writer;
using Lines = std::vector<std::string>;
using Times = std::vector<trace::Time>;

class WriterTest : public testing::Test {
 protected:
  Writer::Type define(FieldType field, bool array = false) {
    return writer.define({"test.event", {{"value", field, "", array}}});
  }
  Reader close() {
    writer.close();
    EXPECT_TRUE(trace::check(path).empty());
    return Reader(path);
  }
  /// What the call throws, without the file's name.
  std::string complaint(const std::function<void()>& call) const {
    try {
      call();
    } catch (const trace::Error& error) {
      const std::string what = error.what();
      return what.starts_with(path + ": ") ? what.substr(path.size() + 2) : "unnamed: " + what;
    }
    return "none";
  }

  TempFolder folder;
  std::string path = folder / "made.tell";
  Writer writer{path};
  Writer::Process process = writer.add_process({.command = "maker"});
  Writer::Stream stream = writer.add_stream(process, "s");
};

TEST_F(WriterTest, NumbersAreConvertedToTheirFields) {
  writer.emit(stream, define(FieldType::f32), 0, {-3});
  writer.emit(stream, define(FieldType::i16), 0, {-2.75});
  writer.emit(stream, define(FieldType::boolean), 0, {256});
  writer.emit(stream, define(FieldType::u8), 0, {255});
  writer.emit(stream, define(FieldType::i64), 0, {INT64_MIN});
  writer.emit(stream, define(FieldType::u64), 0, {0x1p63});
  writer.emit(stream, define(FieldType::symbol), 0, {"text"});
  EXPECT_EQ(transcribe(close()).lines,
            (Lines{"s test.event -3.000000", "s test.event -2", "s test.event 1",
                   "s test.event 255", "s test.event -9223372036854775808",
                   "s test.event 9223372036854775808", "s test.event #text"}));
}

TEST_F(WriterTest, ARefusedCallNamesItsCauseAndLeavesNoTrace) {
  const auto byte = define(FieldType::u8);
  const auto span = writer.define({"test.span", {}, Shape::span});
  const auto emit = [&](Writer::Type type, std::vector<trace::Value> values) {
    return complaint([&] { writer.emit(stream, type, 0, values); });
  };
  EXPECT_EQ(emit(byte, {256}), "test.event value 1 is out of range");
  EXPECT_EQ(emit(byte, {1e30}), "test.event value 1 is out of range");
  EXPECT_EQ(emit(byte, {"7"}), "test.event value 1 must be a number");
  EXPECT_EQ(emit(byte, {1, 2}), "test.event takes 1 values, not 2");
  EXPECT_EQ(emit(define(FieldType::string), {7}),
            "test.event value 1 must be text, bytes or an array");
  EXPECT_EQ(emit(define(FieldType::u32, true), {std::string(100'001, 'x')}),
            "test.event value 1 is an array of another type");
  EXPECT_EQ(emit(define(FieldType::bytes), {std::string(std::size_t{16} << 20, 'x')}),
            "test.event has an event larger than 16 MB");
  EXPECT_EQ(emit(define(FieldType::symbol), {9}), "unknown symbol 9");
  EXPECT_EQ(emit(span, {}), "test.span is a span and needs a duration");
  EXPECT_EQ(emit(Writer::Type{}, {}), "unknown event type 0");
  EXPECT_EQ(complaint([&] { writer.emit_span(stream, span, 5, -1); }), "a span cannot last -1 ns");
  EXPECT_EQ(complaint([&] { writer.emit(Writer::Stream{5}, byte, 0, {1}); }), "unknown stream");
  EXPECT_EQ(complaint([&] { writer.define({"nodomain"}); }),
            "event type 'nodomain' is not named domain.name");
  for (int i = 0; i < 20'000; ++i) writer.emit(stream, byte, i, {1});
  EXPECT_EQ(transcribe(close()).lines, Lines(20'000, "s test.event 1"));
  EXPECT_EQ(complaint([&] { writer.flush(); }), "the writer is closed");
}

TEST_F(WriterTest, TimesComeBackAsGivenEvenBackwardsAndBeforeZero) {
  const auto untimed = writer.define({"test.untimed", {}, Shape::untimed});
  const auto span = writer.define({"test.span", {}, Shape::span});
  writer.emit(stream, untimed, 50);
  writer.emit_span(stream, span, -20, 30);
  writer.emit_span(stream, span, 5, 7, {}, true);
  const Transcript transcript = transcribe(close());
  EXPECT_EQ(transcript.lines, (Lines{"s test.untimed", "s test.span", "s test.span open"}));
  EXPECT_EQ(transcript.times, (Times{50, -20, 5}));
  EXPECT_EQ(transcript.durations, (Times{0, 30, 7}));
}

TEST_F(WriterTest, EventsAroundTheSizeOfAChunkKeepTheirPlace) {
  const auto type = define(FieldType::string);
  Lines expected;
  for (const std::size_t size : {1U, 65519U, 65520U, 2U, 65521U, 3'000'000U, 0U, 3U}) {
    writer.emit(stream, type, 0, {std::string(size, 'x')});
    expected.push_back("s test.event '" + std::string(size, 'x') + "'");
  }
  EXPECT_TRUE(transcribe(close()).lines == expected);
}

TEST_F(WriterTest, ALossIsPlacedBetweenItsNeighbours) {
  const auto type = define(FieldType::u8);
  writer.emit(stream, type, 10, {1});
  writer.add_lost(stream, 5);
  writer.emit(stream, type, 90, {2});
  const Reader reader = close();
  EXPECT_EQ(reader.totals().lost, 5);
  ASSERT_EQ(reader.gaps().size(), 1);
  EXPECT_EQ(reader.gaps()[0].from, 10);
  EXPECT_EQ(reader.gaps()[0].to, 90);
}

TEST_F(WriterTest, WhatWasFlushedIsReadableAsAnIncompleteTrace) {
  writer.emit(stream, define(FieldType::symbol), 1, {"kept"});
  writer.flush();
  writer.rename(stream, "renamed");
  writer.flush();
  writer.emit(stream, define(FieldType::symbol), 2, {"not yet"});
  const Reader reader(path);
  EXPECT_EQ(transcribe(reader).lines, Lines{"renamed test.event #kept"});
  EXPECT_FALSE(reader.totals().complete);
}

TEST_F(WriterTest, UnusedTypesAndTheNamesOfEachProcessAreInTheTrace) {
  writer.define({"test.unused"});
  const auto type = define(FieldType::stack);
  EXPECT_EQ(type, define(FieldType::stack));
  const std::uint32_t stack =
      writer.stack({false, {writer.symbol("inner"), writer.symbol("outer")}});
  writer.emit(stream, type, 0, {stack});
  writer.emit(writer.add_stream(writer.add_process(), "t"), type, 0, {stack});
  const Reader reader = close();
  EXPECT_EQ(reader.find_types("test.unused").size(), 1);
  for (const trace::ProcessId id : {0U, 1U}) {
    ASSERT_NE(reader.stack(id, stack), nullptr);
    EXPECT_EQ(reader.symbol(id, reader.stack(id, stack)->frames.at(1)), "outer");
  }
}

TEST_F(WriterTest, TenThousandProcessesTakeBoundedMemory) {
  constexpr std::size_t process_count = 10'000;
  constexpr std::size_t rounds = 16;
  const auto type =
      writer.define({"test.note", {{"who", FieldType::symbol}, {"text", FieldType::string}}});
  std::vector<Writer::Stream> streams(process_count);
  for (auto& each : streams) each = writer.add_stream(writer.add_process(), "main");
  const auto allocated = [] { return mallinfo2().uordblks + mallinfo2().hblkhd; };
  const std::size_t before = allocated();
  const std::string text(1000, 't');
  for (std::size_t round = 0; round < rounds; ++round) {
    for (const auto each : streams) writer.emit(each, type, 0, {"shared", text});
    ASSERT_LT(allocated(), before + (std::size_t{50} << 20));
  }
  const Reader reader = close();
  EXPECT_EQ(reader.totals().events, process_count * rounds);
  EXPECT_TRUE(reader.totals().complete);
  EXPECT_EQ(reader.symbol(process_count, 1), "shared");
}

TEST(WriterFile, WithNothingWrittenIsStillATrace) {
  const TempFolder folder;
  Writer(folder / "empty.tell").close();
  EXPECT_TRUE(Reader(folder / "empty.tell").totals().complete);
}

TEST(WriterFile, AFullDiskOrABadPathIsAnError) {
  EXPECT_THROW(Writer("/dev/full").close(), trace::Error);
  const TempFolder folder;
  EXPECT_THROW(Writer(folder / "no/such.tell"), trace::Error);
}

}  // namespace
}  // namespace telltale::test
