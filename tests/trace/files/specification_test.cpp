#include <gtest/gtest.h>

#include <random>

#include "guest/format/column_writer.hpp"
#include "support/files.hpp"
#include "telltale/writer.hpp"
#include "trace/files/second_reader.hpp"
#include "trace/files/transcript.hpp"

namespace telltale::test {
namespace {

std::string second_value_text(const second_reader::Recording& recording,
                              const second_reader::Event& event, std::uint64_t field_type,
                              const second_reader::Value& value) {
  const auto is = [&](auto... types) {
    return ((field_type == static_cast<std::uint64_t>(types)) || ...);
  };
  if (field_type > 16) return "[" + hex_of(value.data) + "]";
  if (is(16)) return "'" + value.data + "'";
  if (is(14)) return "#" + (value.bits == 0 ? "" : recording.symbols.at(value.bits));
  if (is(12)) return std::to_string(value.bits) + "@" + recording.label(value.bits, event);
  if (is(9)) return std::to_string(std::bit_cast<float>(static_cast<std::uint32_t>(value.bits)));
  if (is(10)) return std::to_string(std::bit_cast<double>(value.bits));
  if (is(5, 6, 7, 8, 13)) return std::to_string(static_cast<std::int64_t>(value.bits));
  return std::to_string(value.bits);
}

/// Of a trace with one recording.
Transcript second_transcript(const second_reader::Trace& trace) {
  Transcript transcript;
  const second_reader::Recording& recording = trace.recordings.begin()->second;
  for (const auto& [id, stream] : recording.streams) {
    for (const auto& [sequence, event] : stream.events) {
      const second_reader::Type& type = recording.types.at(event.tag & 0x3fff);
      std::string line = stream.name + " " + type.name + ((event.tag & 0x8000) != 0 ? " open" : "");
      for (std::size_t i = 0; i < type.fields.size(); ++i) {
        line += " " + second_value_text(recording, event, type.fields[i], event.values[i]);
      }
      transcript.lines.push_back(line);
      transcript.times.push_back(event.time - recording.start);
      transcript.durations.push_back(event.duration);
    }
  }
  return transcript;
}

void expect_both_readers_agree(const std::string& path) {
  const Transcript ours = transcribe(trace::Reader(path));
  const Transcript second = second_transcript(second_reader::Trace(read_file(path)));
  ASSERT_FALSE(ours.lines.empty());
  ASSERT_EQ(second.lines.size(), ours.lines.size());
  for (std::size_t i = 0; i < ours.lines.size(); ++i) {
    ASSERT_EQ(second.lines[i], ours.lines[i]) << "event " << i;
    // The two round differently.
    ASSERT_LE(std::abs(second.times[i] - ours.times[i]), 2) << ours.lines[i];
    ASSERT_LE(std::abs(second.durations[i] - ours.durations[i]), 2) << ours.lines[i];
  }
}

void write_varied_trace(const std::string& path, bool archive) {
  using trace::FieldType;
  trace::Writer writer(path, {.archive = archive});
  const auto process = writer.add_process();
  const std::array streams{writer.add_stream(process, "one"), writer.add_stream(process, "two")};
  const auto numbers = writer.define({"test.numbers",
                                      {{"a", FieldType::address},
                                       {"b", FieldType::i16},
                                       {"c", FieldType::f32},
                                       {"d", FieldType::u64}}});
  const auto texts = writer.define(
      {"test.texts",
       {{"a", FieldType::string}, {"b", FieldType::i32, "", true}, {"c", FieldType::symbol}},
       trace::Shape::span});
  std::mt19937_64 random(1);
  const auto below = [&](int limit) {
    return static_cast<int>(random() % static_cast<unsigned>(limit));
  };
  for (trace::Time time = 0; time < 600'000; time += below(200) - 20) {
    const auto stream = streams[random() % 2];
    if (below(200) == 0) writer.label(process, time, 16 * (1 + random() % 8), std::to_string(time));
    if (below(400) == 0) writer.move_label(process, time, 16 * (1 + random() % 8), 16);
    if (below(3) != 0) {
      writer.emit(stream, numbers, time,
                  {16 * below(9), below(600) - 300, below(1000) / 8.0, random() >> below(64)});
    } else {
      const std::vector<std::int32_t> array(random() % 5, -below(99));
      writer.emit_span(
          stream, texts, time, below(5000),
          {"some text " + std::to_string(below(300)), std::span(array), std::to_string(below(9))},
          below(100) == 0);
    }
  }
  writer.close();
}

TEST(Specification, ItsExampleIsWhatTheEncoderWrites) {
  const std::array<std::uint64_t, 5> addresses{4096, 4112, 4160, 4176, 4208};
  std::vector<std::uint8_t> column(format::packed_column_bound(addresses.size()));
  const format::Bytes written(column.data(),
                              put_packed_column(column.data(), addresses, format::best_kernels()));
  EXPECT_EQ(hex_of(format::as_text(written)), "1407e03f8244202001");
}

TEST(Specification, IsEnoughToReadBothEncodings) {
  const TempFolder folder;
  for (const bool archive : {false, true}) {
    write_varied_trace(folder / "varied.tell", archive);
    expect_both_readers_agree(folder / "varied.tell");
    const auto kinds = second_reader::Trace(read_file(folder / "varied.tell")).columns_of_kind;
    EXPECT_GT(kinds[archive ? 2 : 0], 0);
    EXPECT_GT(kinds[archive ? 3 : 1], 0);
  }
}

TEST(Specification, IsEnoughToReadDamagedFiles) {
  const TempFolder folder;
  write_varied_trace(folder / "whole.tell", false);
  const std::string whole = read_file(folder / "whole.tell");
  const std::size_t all = trace::Reader(folder / "whole.tell").totals().events;
  std::string flipped = whole;
  flipped[whole.size() / 2] ^= 1;
  std::string holed = whole;
  holed.replace(whole.size() / 3, 300, 300, '\0');
  for (const std::string& damaged : {whole.substr(0, whole.size() * 2 / 3), flipped, holed}) {
    const std::string path = folder.write("damaged.tell", damaged);
    EXPECT_LT(trace::Reader(path).totals().events, all);
    expect_both_readers_agree(path);
  }
}

/// What samples/make_sample.cpp emits.
std::vector<std::string> sample_lines() {
  const std::string extremes =
      "255 65535 4294967295 18446744073709551615 -128 -32768 -2147483648 -9223372036854775808";
  const std::string arrays =
      "[0102] [01000200] [0100000002000000] [01000000000000000200000000000000] "
      "[01fe] [0100feff] [01000000feffffff] [0100000000000000feffffffffffffff] "
      "[0000803f000000c0] [000000000000f03f00000000000000c0]";
  std::vector<std::string> lines{
      "main sample.numbers " + extremes + " -1.500000 10000000000.250000 1",
      "main sample.numbers 1 2 3 4 5 6 7 8 9.000000 10.000000 0",
      "main sample.names -1 #a symbol 1 'naïve' [01fe]",
      "main sample.arrays " + arrays,
      "main sample.touch 4096@",
      "main sample.touch 4096@nursery",
      "main sample.touch 4096@",
      "main sample.touch 8192@nursery",
      "main sample.touch 8192@",
      "main sample.work 1",
      "main sample.work 2",
      "main sample.work open 0"};
  for (int i = 0; i < 300; ++i) {
    lines.push_back("worker sample.level " + std::to_string(i % 7 == 0 ? 1 << 20 : 16 * (i % 3)) +
                    " 'pool number " + std::to_string(i % 40) + "'");
  }
  return lines;
}

struct Sample {
  const char* name;
  std::uint32_t version;
  bool is_archive;
  trace::Time first_time;
  trace::Time nap;  ///< A sleep of at least 20 ms.
};

class StoredSample : public testing::TestWithParam<Sample> {
 protected:
  std::string path =
      source_path(std::string("tests/trace/files/samples/") + GetParam().name + ".tell");
  trace::Reader reader{path};
};

TEST_P(StoredSample, HasTheEventsThatWereEmitted) {
  const Transcript transcript = transcribe(reader);
  ASSERT_EQ(transcript.lines, sample_lines());
  EXPECT_EQ(transcript.times[0], GetParam().first_time);
  EXPECT_EQ(transcript.times[8], transcript.times[3]);  // Untimed.
  EXPECT_EQ(transcript.durations[9], GetParam().nap);
  EXPECT_EQ(transcript.durations[10], 1234);
  EXPECT_TRUE(reader.totals().complete);
  EXPECT_TRUE(trace::check(path).empty());
}

TEST_P(StoredSample, HasItsCatalogue) {
  const auto type = [&](const char* name) {
    return reader.types().at(reader.find_types(name).at(0));
  };
  EXPECT_EQ(type("sample.numbers").kind, "numeric");
  EXPECT_EQ(type("sample.numbers").description, "One of each number");
  EXPECT_EQ(type("sample.level").shape, trace::Shape::counter);
  EXPECT_EQ(type("sample.level").fields[0].unit, "bytes");
  EXPECT_EQ(type("sample.names").fields[0],
            (trace::Field{
                "colour", trace::FieldType::enumeration, "", false, {{-1, "red"}, {7, "green"}}}));
  ASSERT_NE(reader.stack(0, 1), nullptr);
  EXPECT_EQ(reader.symbol(0, reader.stack(0, 1)->frames.at(1)), "outer");
  EXPECT_EQ(reader.processes().at(0).command, "./make_sample");
  EXPECT_EQ(reader.processes().at(0).rank, 3);
  EXPECT_EQ(reader.processes().at(0).format_version, GetParam().version);
}

TEST_P(StoredSample, IsAsSpecified) {
  expect_both_readers_agree(path);
  const second_reader::Trace trace(read_file(path));
  EXPECT_EQ(trace.columns_of_kind[2] != 0 && trace.columns_of_kind[3] != 0, GetParam().is_archive);
  EXPECT_EQ(trace.split_groups != 0, GetParam().version >= 2);
}

TEST_P(StoredSample, CanBeCopiedAndCut) {
  const TempFolder folder;
  trace::copy(reader, folder / "copy.tell");
  EXPECT_EQ(transcribe(trace::Reader(folder / "copy.tell")).lines, sample_lines());
  trace::copy(reader, folder / "cut.tell", {.from = transcribe(reader).times[2]});
  EXPECT_TRUE(trace::check(folder / "cut.tell").empty());
  EXPECT_EQ(transcribe(trace::Reader(folder / "cut.tell")).lines.back(), sample_lines().back());
}

INSTANTIATE_TEST_SUITE_P(Versions, StoredSample,
                         testing::Values(Sample{"version1", 1, false, 780263, 29201404},
                                         Sample{"version1_archive", 1, true, 780263, 29201404},
                                         Sample{"version2", 2, false, 1571893, 20101670}),
                         [](const auto& sample) { return sample.param.name; });

}  // namespace
}  // namespace telltale::test
