#include <gtest/gtest.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <deque>

#include "guest/format/column_writer.hpp"
#include "guest/format/random_chunk.hpp"

namespace telltale::test {
namespace {

using format::Bytes;
using format::Kernels;
using ByteVector = std::vector<std::uint8_t>;

/// Memory that ends at an unmapped page, so that an overrun is a crash in any build.
class Fenced {
 public:
  explicit Fenced(std::size_t size)
      : page_(static_cast<std::size_t>(sysconf(_SC_PAGESIZE))),
        room_(format::round_up(size, page_)),
        start_(static_cast<std::uint8_t*>(mmap(nullptr, room_ + page_, PROT_READ | PROT_WRITE,
                                               MAP_PRIVATE | MAP_ANONYMOUS, -1, 0))),
        bytes_(start_ + room_ - size, size) {
    mprotect(start_ + room_, page_, PROT_NONE);
  }
  explicit Fenced(Bytes content) : Fenced(content.size()) {
    std::ranges::copy(content, bytes_.begin());
  }
  Fenced(const Fenced&) = delete;
  Fenced& operator=(const Fenced&) = delete;
  ~Fenced() { munmap(start_, room_ + page_); }

  [[nodiscard]] format::Buffer bytes() const { return bytes_; }

 private:
  std::size_t page_;
  std::size_t room_;
  std::uint8_t* start_;
  format::Buffer bytes_;
};

class PlainWorkspace final : public format::Workspace {
 public:
  format::Buffer allocate(std::size_t size) override {
    total += size;
    return pieces_.emplace_back(size);
  }
  std::size_t total = 0;

 private:
  std::deque<ByteVector> pieces_;
};

struct Block {
  ByteVector bytes;
  std::uint64_t count = 0;

  [[nodiscard]] format::Frame frame() const { return format::load<format::Frame>(bytes.data()); }
  [[nodiscard]] Bytes head() const { return head_of(frame(), bytes); }
  [[nodiscard]] Bytes body() const { return body_of(frame(), bytes); }
  [[nodiscard]] format::EventsHead parsed() const {
    return format::parse_events_head(head()).value_or(format::EventsHead{});
  }
};

Block encode_in(format::Buffer scratch, Bytes rows, const format::Layouts& layouts,
                const Kernels& kernels, const format::StreamState& state = {.stream = 1}) {
  const Fenced fenced(rows);
  const auto encoded = format::encode_events(7, state, fenced.bytes(), layouts, scratch, kernels);
  return {{encoded.block.begin(), encoded.block.end()}, encoded.count};
}

Block encode(Bytes rows, const format::Layouts& layouts,
             const Kernels& kernels = format::best_kernels()) {
  const Fenced scratch(format::encoder_scratch_size(rows.size()));
  return encode_in(scratch.bytes(), rows, layouts, kernels);
}

std::optional<BlockColumns> decode(const Block& block, const format::Layouts& layouts,
                                   const Kernels& kernels = format::best_kernels()) {
  PlainWorkspace workspace;
  return decode_block(block.head(), Fenced(block.body()).bytes(), layouts, workspace, kernels);
}

ByteVector pack(const Numbers& values, const Kernels& kernels = format::best_kernels()) {
  const Fenced in(Bytes(reinterpret_cast<const std::uint8_t*>(values.data()), 8 * values.size()));
  const Fenced out(format::packed_column_bound(values.size()));
  return {out.bytes().data(),
          format::put_packed_column(
              out.bytes().data(),
              {reinterpret_cast<const std::uint64_t*>(in.bytes().data()), values.size()}, kernels)};
}

std::optional<Numbers> unpack(Bytes column, std::size_t count, const Kernels& kernels) {
  const Fenced fenced(column);
  const Fenced out(8 * count);
  const format::Values values(reinterpret_cast<std::uint64_t*>(out.bytes().data()), count);
  format::ByteReader in(fenced.bytes());
  PlainWorkspace workspace;
  if (!read_integers(format::next_column(in), values, workspace, kernels)) return std::nullopt;
  return Numbers(values.begin(), values.end());
}

void expect_kernels_agree(const Numbers& values) {
  const ByteVector expected = pack(values, format::portable_kernels);
  for (const Kernels* kernels : format::usable_kernels()) {
    ASSERT_TRUE(pack(values, *kernels) == expected) << kernels->name;
    ASSERT_TRUE(unpack(expected, values.size(), *kernels) == values) << kernels->name;
  }
}

std::unique_ptr<format::Layouts> layouts_with(std::uint8_t shape, const ByteVector& fields,
                                              std::size_t type_count = 1) {
  auto layouts = std::make_unique<format::Layouts>();
  format::Layout layout{true, shape, 0, 0, 0, {}};
  for (const std::uint8_t field : fields) layout.add_field(field);
  std::fill_n(layouts->begin() + 1, type_count, layout);
  return layouts;
}

void add_row_with_data(ByteVector& rows, Bytes data) {
  const std::size_t size = 8 + data.size();
  rows.resize(rows.size() + size);
  std::uint8_t* row = &rows[rows.size() - size];
  format::store(row, 1 | std::uint64_t{size > UINT16_MAX ? 0 : size} << 16 | data.size() << 32);
  std::ranges::copy(data, row + 8);
}

TEST(Kernels, EveryOneThatTheProcessorHasIsInUse) {
  std::string expected = "portable";
#if defined(__x86_64__)
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2")) expected = "avx2";
  if (expected == "avx2" && __builtin_cpu_supports("avx512vbmi2")) expected = "avx512";
#endif
  EXPECT_EQ(format::best_kernels().name, expected);
}

TEST(Kernels, AgreeAtEveryWidthAndGroupSize) {
  std::mt19937_64 random(1);
  for (unsigned width = 0; width <= 64; ++width) {
    for (std::size_t count = 64 + width % 3; count <= 128; count += 3) {
      Numbers values(count);
      std::uint64_t sum = 0;
      for (std::uint64_t& value : values) {
        value = random() & format::low_bits(width);
        if (count % 2 == 0) value = sum += value;
      }
      ASSERT_NO_FATAL_FAILURE(expect_kernels_agree(values)) << width << " bits, " << count;
    }
  }
}

TEST(Kernels, AgreeOnRandomSeries) {
  for (std::uint64_t seed = 0; seed < 1000; ++seed) {
    std::mt19937_64 random(seed);
    Series series(random);
    Numbers values(random() % 1000);
    for (std::uint64_t& value : values) value = series.next();
    ASSERT_NO_FATAL_FAILURE(expect_kernels_agree(values)) << "seed " << seed;
  }
}

TEST(Kernels, AgreeOnGroupsThatAreSplitAtEveryPairOfWidths) {
  std::mt19937_64 random(5);
  for (unsigned low = 0; low < 30; ++low) {
    for (unsigned width = low + 3; width <= 34; ++width) {
      const std::uint64_t one_in = 4 + random() % 40;
      const bool rises = random() % 2 == 0;
      Numbers values(300);
      std::uint64_t sum = 0;
      for (std::uint64_t& value : values) {
        value = random() & format::low_bits(random() % one_in == 0 ? width : low);
        if (rises) value = sum += value;
      }
      ASSERT_NO_FATAL_FAILURE(expect_kernels_agree(values)) << low << " and " << width << " bits";
    }
  }
}

TEST(Kernels, AgreeOnSplitGroupsWithAnyNumberOfWideValues) {
  std::mt19937_64 random(9);
  for (std::size_t wide = 1; wide < format::group_size; ++wide) {
    Numbers values(4 * format::group_size);
    for (std::size_t i = 0; i < values.size(); ++i) {
      values[i] = random() & format::low_bits(i * 37 % format::group_size < wide ? 28 : 2);
    }
    ASSERT_NO_FATAL_FAILURE(expect_kernels_agree(values)) << wide << " wide";
  }
}

TEST(Kernels, SortByRunAsAStableSortDoes) {
  using Shorts = std::vector<std::uint16_t>;
  std::mt19937_64 random(7);
  for (std::size_t run_count = 1; run_count < 60; ++run_count) {
    Shorts runs(random() % 700);
    Shorts items(runs.size());
    Shorts expected;
    Shorts expected_counts(run_count);
    std::ranges::generate(runs, [&] { return random() % (1 + random() % (run_count + 1)); });
    std::ranges::generate(items, std::ref(random));
    for (std::size_t run = 0; run < run_count; ++run) {
      for (std::size_t i = 0; i < runs.size(); ++i) {
        if (runs[i] != run) continue;
        expected.push_back(items[i]);
        ++expected_counts[run];
      }
    }
    for (const Kernels* kernels : format::usable_kernels()) {
      Shorts sorted(items.size() + format::sorting_slack);
      Shorts counts(run_count, 9);
      kernels->sort_by_run(runs, items.data(), sorted.data(), counts);
      sorted.resize(expected.size());
      ASSERT_EQ(sorted, expected) << kernels->name << ", " << run_count << " runs";
      ASSERT_EQ(counts, expected_counts) << kernels->name;
    }
  }
}

TEST(Kernels, FollowALineExactlyOrDecline) {
  std::mt19937_64 random(8);
  for (int trial = 0; trial < 500; ++trial) {
    const format::Line line{random(), random(), random() >> 10, random() >> (random() % 24)};
    Numbers values(1 + random() % 40);
    std::ranges::generate(values, [&] { return random() & format::Line::reach; });
    std::ranges::sort(values);
    if (trial % 5 == 1) std::swap(values[random() % values.size()], values.back());
    if (trial % 5 == 2) values.back() += format::Line::reach + 1;
    Numbers expected;
    const bool is_followed = std::ranges::is_sorted(values) && trial % 5 != 2;
    for (std::uint64_t& value : values) {
      expected.push_back(line.start + static_cast<std::uint64_t>(
                                          (__uint128_t{value} * line.slope + line.fraction) >> 54));
      value += line.origin;
    }
    for (const Kernels* kernels : format::usable_kernels()) {
      Numbers out(values.size());
      ASSERT_EQ(kernels->follow_line(values, line, out.data()), is_followed) << kernels->name;
      ASSERT_TRUE(!is_followed || out == expected) << kernels->name << ", trial " << trial;
    }
  }
}

TEST(PackedColumn, ASplitThatBreaksARuleIsRefused) {
  const auto is_read = [](std::size_t count, std::uint8_t low, std::uint8_t high) {
    ByteVector payload{0, static_cast<std::uint8_t>(format::group_split + low), high, 1};
    payload.resize(2 + format::split_head_size + format::packed_size(count, low) +
                   format::packed_size(1, high));
    ByteVector column(format::max_column_header_size + payload.size());
    std::uint8_t* const start =
        put_column_header(column.data(), format::ColumnKind::packed, count, payload.size());
    return unpack({column.data(), std::ranges::copy(payload, start).out}, count,
                  format::best_kernels())
        .has_value();
  };
  EXPECT_TRUE(is_read(64, 12, 20));
  EXPECT_FALSE(is_read(63, 12, 20));
  EXPECT_FALSE(is_read(64, 12, 21));
  EXPECT_FALSE(is_read(64, 12, 0));
  EXPECT_FALSE(is_read(64, 62, 1));
}

TEST(PackedColumn, TakesOnlyTheBitsThatVary) {
  std::mt19937_64 random(2);
  const auto bits_a_value = [](auto next) {
    Numbers values(6400);
    std::ranges::generate(values, next);
    return 8.0 * static_cast<double>(pack(values).size()) / 6400;
  };
  std::uint64_t address = 0xffff800000000000;
  EXPECT_LT(bits_a_value([] { return 12345; }), 0.2);
  EXPECT_LT(bits_a_value([&] { return address -= 48; }), 0.3);
  EXPECT_LT(bits_a_value([&] { return address += 16 * (random() % 8); }), 3.3);
  EXPECT_LT(bits_a_value([&] { return address + 4096 * (random() % 1024); }), 10.5);
  EXPECT_LT(bits_a_value([&] { return random() % 16 - 8; }), 4.3);
  EXPECT_LT(bits_a_value([&] { return address += random() % 1000 == 0 ? 1 << 30 : random() % 32; }),
            8);
  EXPECT_LT(bits_a_value([&] {
              return std::bit_cast<std::uint64_t>(static_cast<double>(256 + random() % 256));
            }),
            8.5);
  // A few wide values do not widen the rest, and a step back does not spoil the groups after it.
  EXPECT_LT(bits_a_value([&] { return random() % (random() % 10 == 0 ? 1 << 20 : 16); }), 7.3);
  EXPECT_LT(bits_a_value([&, i = 0]() mutable {
              return address += ++i % 1600 == 70 ? -(1ULL << 24) : random() % 16;
            }),
            5.2);
}

TEST(Codec, RandomChunksComeBackTheSameFromEveryKernel) {
  // One scratch for all, as the drain has, so each encoding meets what the others left there.
  const Fenced scratch(format::encoder_scratch_size(format::max_chunk_size));
  std::ranges::fill(scratch.bytes(), 1);
  for (std::uint64_t seed = 0; seed < 150; ++seed) {
    const RandomChunk chunk(seed);
    const Block block = encode(chunk.rows, *chunk.layouts, format::portable_kernels);
    ASSERT_EQ(block.count, chunk.row_starts.size()) << "seed " << seed;
    ASSERT_TRUE(head_is_intact(block.frame(), block.bytes));
    ASSERT_TRUE(body_is_intact(block.frame(), block.bytes));
    for (const Kernels* kernels : format::usable_kernels()) {
      SCOPED_TRACE(testing::Message() << kernels->name << ", seed " << seed);
      ASSERT_TRUE(encode_in(scratch.bytes(), chunk.rows, *chunk.layouts, *kernels).bytes ==
                  block.bytes);
      ASSERT_TRUE(decode(block, *chunk.layouts, *kernels) == chunk.columns);
    }
  }
}

/// The least and greatest of the spans' starts and all stamps; 0 and 0 if there are none.
template <class Stamp>
std::pair<Stamp, Stamp> true_bounds(const RandomChunk& chunk) {
  constexpr bool given = std::is_signed_v<Stamp>;
  std::vector<Stamp> moments;
  std::vector<std::size_t> rows(chunk.columns.runs.size());
  std::size_t tick = 0;
  for (const std::uint64_t index : chunk.columns.order) {
    const RunColumns& run = chunk.columns.runs[index];
    const std::size_t row = rows[index]++;
    const bool untimed =
        (*chunk.layouts)[run.tag & format::row_type_mask].shape == TELLTALE_SHAPE_UNTIMED;
    if (given ? run.given.empty() : untimed || !run.given.empty()) continue;
    const auto end = static_cast<Stamp>(given ? run.given[row] : chunk.columns.ticks[tick++]);
    Stamp start = end;
    if (!run.durations.empty() && __builtin_sub_overflow(end, run.durations[row], &start)) {
      start = std::numeric_limits<Stamp>::min();
    }
    moments.insert(moments.end(), {start, end});
  }
  if (moments.empty()) return {};
  return {std::ranges::min(moments), std::ranges::max(moments)};
}

TEST(Codec, TheHeadHasTheExactBoundsOfStampsThatStepBack) {
  for (std::uint64_t seed = 200; seed < 300; ++seed) {
    const RandomChunk chunk(seed);
    const format::EventsExtent extent = encode(chunk.rows, *chunk.layouts).parsed().extent;
    EXPECT_EQ(std::pair(extent.min_ticks, extent.max_ticks), true_bounds<std::uint64_t>(chunk));
    EXPECT_EQ(std::pair(extent.min_given, extent.max_given), true_bounds<std::int64_t>(chunk));
  }
}

TEST(Codec, SteadyStampsHaveExactBoundsWhereverTheyJumpOrWrap) {
  const auto layouts = layouts_with(TELLTALE_SHAPE_INSTANT, {});
  constexpr std::size_t row_size = 12;
  std::mt19937_64 random(6);
  for (int trial = 0; trial < 200; ++trial) {
    const std::array<std::uint64_t, 3> starts{1 << 20, 0 - random() % 9000,
                                              (1ULL << 63) - random() % 9000};
    Numbers stamps(1000, starts[random() % starts.size()]);
    for (std::size_t i = 1; i < stamps.size(); ++i) stamps[i] = stamps[i - 1] + random() % 16;
    if (trial % 2 == 0) stamps[random() % stamps.size()] += random() % 40000 - 20000;
    const bool given = trial % 3 == 0;
    ByteVector rows(stamps.size() * row_size);
    for (std::size_t i = 0; i < stamps.size(); ++i) {
      format::store<std::uint32_t>(&rows[i * row_size],
                                   row_size << 16 | (given ? format::row_given : 0) | 1);
      format::store(&rows[i * row_size + 4], stamps[i]);
    }
    const auto extent = encode(rows, *layouts).parsed().extent;
    const auto as_signed = [](std::uint64_t stamp) { return static_cast<std::int64_t>(stamp); };
    const auto [min, max] =
        given ? std::ranges::minmax(stamps, {}, as_signed) : std::ranges::minmax(stamps);
    ASSERT_EQ(given ? format::widen(extent.min_given) : extent.min_ticks, min) << trial;
    ASSERT_EQ(given ? format::widen(extent.max_given) : extent.max_ticks, max) << trial;
  }
}

TEST(Codec, ABlockWithNoRowsCarriesTheStreamsState) {
  const std::string name(2000, 'n');
  const Fenced scratch(format::encoder_scratch_size(0));
  const auto layouts = layouts_with(TELLTALE_SHAPE_INSTANT, {});
  const Block block =
      encode_in(scratch.bytes(), {}, *layouts, format::best_kernels(),
                {.stream = 3, .first_sequence = 1ULL << 40, .dropped = 9, .name = name});
  const format::StreamState state = block.parsed().state;
  EXPECT_EQ(state.stream, 3);
  EXPECT_EQ(state.first_sequence, 1ULL << 40);
  EXPECT_EQ(state.dropped, 9);
  EXPECT_EQ(state.name, name.substr(0, format::max_stream_name_size));
  EXPECT_TRUE(block.body().empty());
  EXPECT_TRUE(decode(block, *layouts) == BlockColumns{});
}

TEST(Codec, SkippingColumnsLeavesTheWalkInPlace) {
  for (std::uint64_t seed = 300; seed < 340; ++seed) {
    const RandomChunk chunk(seed);
    const Block block = encode(chunk.rows, *chunk.layouts);
    PlainWorkspace workspace;
    format::EventsDecoder decoder(block.parsed(), block.body(), workspace);
    decoder.places(false);
    decoder.ticks({});
    for (const RunColumns& run : chunk.columns.runs) {
      decoder.skip_run(static_cast<std::uint16_t>(run.tag),
                       (*chunk.layouts)[run.tag & format::row_type_mask]);
    }
    EXPECT_TRUE(decoder.finished()) << "seed " << seed;
    EXPECT_EQ(workspace.total, 0);
  }
}

TEST(Codec, RepeatedTextIsStoredOnce) {
  ByteVector rows;
  for (int i = 0; i < 1000; ++i) {
    add_row_with_data(rows,
                      format::as_bytes("/usr/share/guile/3.0/ice-9/file" + std::to_string(i % 4)));
  }
  const Block block = encode(rows, *layouts_with(TELLTALE_SHAPE_UNTIMED, {TELLTALE_STRING}));
  EXPECT_EQ(block.count, 1000);
  EXPECT_LT(block.body().size(), 500);
}

TEST(Codec, TextsThatDifferInOneByteOrInLengthAreToldApart) {
  std::vector<std::string> texts;
  for (std::size_t length = 0; length <= 40; ++length) {
    texts.emplace_back(length, '\0');
    for (std::size_t i = 0; i < length; ++i) texts.emplace_back(length, '\0')[i] = 'x';
  }
  ByteVector rows;
  std::string all;
  for (int round = 0; round < 2; ++round) {
    for (const std::string& text : texts) {
      add_row_with_data(rows, format::as_bytes(text));
      all += text;
    }
    std::ranges::reverse(texts);
  }
  const auto layouts = layouts_with(TELLTALE_SHAPE_UNTIMED, {TELLTALE_STRING});
  const Block block = encode(rows, *layouts);
  EXPECT_TRUE(decode(block, *layouts).value_or(BlockColumns{}).runs.at(0).data[0] == all);
  EXPECT_LT(block.body().size(), all.size() * 3 / 4);
}

TEST(Codec, ARowLargerThanAChunkComesBack) {
  std::mt19937_64 random(3);
  ByteVector data(format::max_row_size - 8);
  for (std::size_t i = 0; i < data.size(); i += 8) format::store(&data[i], random());
  for (const int type :
       {+TELLTALE_BYTES, TELLTALE_ARRAY + TELLTALE_I8, TELLTALE_ARRAY + TELLTALE_F64}) {
    const auto layouts = layouts_with(TELLTALE_SHAPE_UNTIMED, {static_cast<std::uint8_t>(type)});
    ByteVector rows;
    add_row_with_data(rows, data);
    const BlockColumns columns = decode(encode(rows, *layouts), *layouts).value_or(BlockColumns{});
    ASSERT_EQ(columns.runs.size(), 1);
    EXPECT_TRUE(columns.runs[0].data[0] == format::as_text(data));
  }
}

TEST(Codec, TheScratchHoldsAChunkInWhichEveryRowIsItsOwnRun) {
  std::mt19937_64 random(4);
  for (const std::size_t field_count : {0U, 1U, 64U}) {
    const auto layouts = layouts_with(TELLTALE_SHAPE_UNTIMED, ByteVector(field_count, TELLTALE_I8),
                                      format::max_type_id);
    const std::size_t size = format::row_header_size + field_count;
    ByteVector rows(format::max_chunk_size / size * size);
    std::ranges::generate(rows, std::ref(random));
    for (std::size_t i = 0; i < rows.size() / size; ++i) {
      format::store(&rows[i * size],
                    static_cast<std::uint32_t>((1 + i % format::max_type_id) | size << 16));
    }
    const Block block = encode(rows, *layouts);
    EXPECT_EQ(block.count, rows.size() / size);
    EXPECT_TRUE(decode(block, *layouts).has_value());
  }
}

TEST(Codec, EncodingStopsBeforeARowThatIsCutOrHasTheWrongSize) {
  for (std::uint64_t seed = 400; seed < 480; ++seed) {
    RandomChunk chunk(seed);
    if (chunk.row_starts.empty()) continue;
    const std::size_t bad = seed * 7919 % chunk.row_starts.size();
    const std::size_t start = chunk.row_starts[bad];
    const Block expected = encode(Bytes(chunk.rows).first(start), *chunk.layouts);
    ASSERT_EQ(expected.count, bad);
    const auto size = format::load<std::uint16_t>(&chunk.rows[start + 2]);
    EXPECT_TRUE(encode(Bytes(chunk.rows).first(start + size - 1), *chunk.layouts).bytes ==
                expected.bytes);
    format::store(&chunk.rows[start + 2], static_cast<std::uint16_t>(size + 1));
    EXPECT_TRUE(encode(chunk.rows, *chunk.layouts).bytes == expected.bytes) << "seed " << seed;
  }
}

TEST(Codec, GarbageRowsGiveTheSameSoundBlockFromEveryKernel) {
  for (std::uint64_t seed = 500; seed < 600; ++seed) {
    RandomChunk chunk(seed);
    std::mt19937_64 random(seed);
    for (std::size_t i = 0; i < 1 + seed % 20 && !chunk.rows.empty(); ++i) {
      chunk.rows[random() % chunk.rows.size()] =
          static_cast<std::uint8_t>(random() % 3 == 0 ? 0 : random());
    }
    const Block block = encode(chunk.rows, *chunk.layouts, format::portable_kernels);
    ASSERT_TRUE(decode(block, *chunk.layouts).has_value()) << "seed " << seed;
    for (const Kernels* kernels : format::usable_kernels()) {
      ASSERT_TRUE(encode(chunk.rows, *chunk.layouts, *kernels).bytes == block.bytes) << seed;
    }
  }
}

TEST(Codec, GarbageBlocksAreRefusedOrReadAlikeByEveryKernelInBoundedMemory) {
  std::size_t refused = 0;
  for (std::uint64_t seed = 600; seed < 640; ++seed) {
    const RandomChunk chunk(seed);
    const Block sound = encode(chunk.rows, *chunk.layouts);
    std::mt19937_64 random(seed);
    for (int trial = 0; trial < 25; ++trial) {
      Block block = sound;
      const std::size_t place = random() % (sound.head().size() + sound.body().size());
      block.bytes[sizeof(format::Frame) + place] = static_cast<std::uint8_t>(random());
      PlainWorkspace workspace;
      const auto expected = decode_block(block.head(), block.body(), *chunk.layouts, workspace,
                                         format::portable_kernels);
      refused += expected ? 0 : 1;
      ASSERT_LT(workspace.total, 8 * format::max_chunk_size);
      for (const Kernels* kernels : format::usable_kernels().subspan(1)) {
        ASSERT_TRUE(decode(block, *chunk.layouts, *kernels) == expected) << "seed " << seed;
      }
    }
  }
  EXPECT_GT(refused, 50);
}

TEST(Codec, ABodyCutAnywhereIsRefused) {
  for (std::uint64_t seed = 700; seed < 710; ++seed) {
    const RandomChunk chunk(seed);
    const Block block = encode(
        Bytes(chunk.rows).first(std::min<std::size_t>(chunk.rows.size(), 800)), *chunk.layouts);
    for (std::size_t size = 0; size < block.body().size(); ++size) {
      PlainWorkspace workspace;
      const Fenced cut(block.body().first(size));
      ASSERT_FALSE(decode_block(block.head(), cut.bytes(), *chunk.layouts, workspace)) << seed;
    }
  }
}

TEST(Codec, RepeatsCannotExpandBeyondAChunk) {
  const auto layouts = layouts_with(TELLTALE_SHAPE_UNTIMED, {TELLTALE_STRING});
  const auto decodes_with_repeats = [&](std::size_t count) {
    std::array<std::uint8_t, 64> head_bytes{};
    format::ByteWriter head(head_bytes);
    put_record(head, format::StreamState{.stream = 1});
    put_record(head, format::EventsExtent{.count = count, .run_count = 1});
    put_record(head, format::Run{1, count});
    Numbers choices(count, 1);
    choices[0] = 0;
    ByteVector body;
    // No ticks, the choices, one length, and the header of 1024 bytes.
    for (const ByteVector& column :
         {pack({}), pack(choices), pack({1024}), {0x81, 0x20, 0x80, 0x08}}) {
      body.insert(body.end(), column.begin(), column.end());
    }
    body.resize(body.size() + 1024);
    PlainWorkspace workspace;
    return decode_block(head.written(), body, *layouts, workspace).has_value();
  };
  EXPECT_TRUE(decodes_with_repeats(64));
  EXPECT_FALSE(decodes_with_repeats(65));
}

}  // namespace
}  // namespace telltale::test
