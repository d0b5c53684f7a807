// What can be recorded: fields, shapes, kinds, names and meters.

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>
#include <limits>

#include "host.hpp"

namespace host {
namespace {

enum class Colour : std::int8_t { red = -1, blue = 7 };
constexpr std::array colours{telltale::enumerator(Colour::red, "red"),
                             telltale::enumerator(Colour::blue, "blue")};

constinit telltale::Event<std::uint8_t, std::string_view, std::uint16_t, std::uint32_t,
                          std::uint64_t, std::int8_t, std::int16_t, std::int32_t, std::int64_t,
                          bool, float, double, telltale::Bytes, telltale::Address, Colour,
                          telltale::Symbol, std::span<const std::int16_t>, std::span<const double>>
    every{"test.every",
          {"u8",
           "text",
           "u16",
           {"u32", "bytes"},
           "u64",
           "i8",
           "i16",
           "i32",
           "i64",
           "flag",
           "f32",
           "f64",
           "raw",
           "address",
           {"colour", colours},
           "symbol",
           "shorts",
           "reals"},
          {.kind = "sample", .description = "One of each"}};
constinit telltale::Counter<std::int64_t> level{"test.level", {"value"}};
constinit telltale::Untimed<std::uint32_t> store{"test.store", {"n"}};
constinit telltale::Untimed<telltale::Address> peek{"test.peek", {"address"}};
constinit telltale::Event<> bare{"test.bare"};

constinit telltale::Event<> vm_alloc{"vm.alloc", {}, {.kind = "object"}};
constinit telltale::Event<> vm_call{"vm.call"};
constinit telltale::Event<> gc_start{"gc.start"};
constinit telltale::Event<> gc_sweep{"gc.sweep", {}, {.kind = "Phase"}};

void emit_each_kind() {
  vm_alloc();
  vm_call();
  gc_start();
  gc_sweep();
}

SCENARIO(every_field) {
  const std::array<std::byte, 3> raw{std::byte{0}, std::byte{0xff}, std::byte{1}};
  const std::array<std::int16_t, 2> shorts{-2, 300};
  const std::array<double, 1> reals{0.25};
  // The first goes through the library, which registers the type; the second is inline.
  for (int i = 0; i < 2; ++i) {
    every(255, "zo\xc3\xab", 65535, 4000000000U, UINT64_MAX, -128, -32768, INT32_MIN, INT64_MIN,
          true, 1.5F, -2.25, raw, telltale::Address{0xffff800000000001U}, Colour::red,
          telltale::symbol("name"), shorts, reals);
  }
  telltale::dump(1, 1);
}

SCENARIO(shapes) {
  level(-5);
  sleep_ms(5);
  bare();
  store(1);
  store(2);
  {
    auto outer = work.begin(1, "outer");
    sleep_ms(20);
    auto inner = work.begin(2, "unknown");
    inner.set<1>("inner");
  }
  auto moved = work.begin(3, "moved");
  telltale::OpenSpan<std::uint32_t, std::string_view> holder(std::move(moved));
  holder.end(3, "ended");

  const std::int64_t now = telltale::now();
  work.at(now + 1000, 777, 4, "given");
  level.at(now, 1);
  level.at(now - 5000, 2);
  note("before");
  level.at(telltale::now(), 3);
  note("after");
}

SCENARIO(each_kind) { emit_each_kind(); }

SCENARIO(change_kinds) {
  char saved[256];
  REQUIRE(telltale::reset_kinds("vm") == 0);
  REQUIRE(!vm_call.enabled() && gc_start.enabled());
  REQUIRE(telltale::get_kinds(saved, sizeof saved) == 7 && std::strcmp(saved, "all -vm") == 0);
  emit_each_kind();
  REQUIRE(telltale::set_kinds("none, object") == 0);
  emit_each_kind();
  for (int i = 0; i < 5000; ++i) REQUIRE(telltale::set_kinds(i % 2 == 0 ? "gc" : "-gc") == 0);
  REQUIRE(telltale::set_kinds(saved) == 0);
  emit_each_kind();
  REQUIRE(telltale::set_kinds(std::string(3000, 'x').c_str()) == E2BIG);
}

SCENARIO(run_time_types) {
  telltale_type type{};
  {
    const std::string name = "script.call";
    const std::vector<telltale_field> fields{{"depth", TELLTALE_U8, "", nullptr, 0},
                                             {"callee", TELLTALE_SYMBOL, "", nullptr, 0},
                                             {"cost", TELLTALE_F32, "ms", nullptr, 0}};
    type = {nullptr, name.c_str(), nullptr, nullptr, TELLTALE_SHAPE_INSTANT, fields.data(), 3, 0,
            0};
    REQUIRE(telltale_define(&type) == 0);
  }
  std::array<telltale_value, 3> values{
      {{TELLTALE_I64, 255, 0, nullptr, 0},
       {TELLTALE_STRING, 0, 0, "main", 4},
       {TELLTALE_I64, static_cast<std::uint64_t>(-3), 0, nullptr, 0}}};
  REQUIRE(telltale_emit(&type, values.data(), 3) == 0);
  REQUIRE(telltale_emit(&type, values.data(), 2) == EINVAL);
  telltale_span span;
  REQUIRE(telltale_begin(&span, &type, values.data(), 3) == EINVAL);
  for (const telltale_value wrong : {telltale_value{TELLTALE_I64, 256, 0, nullptr, 0},
                                     {TELLTALE_I64, static_cast<std::uint64_t>(-1), 0, nullptr, 0},
                                     {TELLTALE_F64, 0, 1, nullptr, 0},
                                     {TELLTALE_STRING, 0, 0, "1", 1}}) {
    values[0] = wrong;
    REQUIRE(telltale_emit(&type, values.data(), 3) == EINVAL);
  }

  telltale_type phase{nullptr, "script.phase", "", "", TELLTALE_SHAPE_SPAN, nullptr, 0, 0, 0};
  REQUIRE(telltale_begin(&span, &phase, nullptr, 0) == 0 && telltale_end(&span, nullptr, 0) == 0);
  REQUIRE(telltale_begin(&span, &phase, nullptr, 0) == 0);
  REQUIRE(telltale_end(&span, values.data(), 1) == EINVAL);

  const std::array<telltale_field, 2> twins{
      {{"a", TELLTALE_U8, "", nullptr, 0}, {"a", TELLTALE_U8, "", nullptr, 0}}};
  telltale_type unsound{nullptr, "script.twins", "", "", 0, twins.data(), 2, 0, 0};
  REQUIRE(telltale_define(&unsound) == EINVAL && telltale_emit(&unsound, nullptr, 0) == EINVAL);
}

/// Each field gets the ends of its range, and the numbers just beyond, as its own type of value.
SCENARIO(run_time_limits) {
  struct Limits {
    telltale_field field;
    std::int64_t least;
    std::int64_t greatest;
  };
  const auto field = [](const char* name, int type) {
    return telltale_field{name, type, "", nullptr, 0};
  };
  const std::array<Limits, 8> all{{{field("u8", TELLTALE_U8), 0, UINT8_MAX},
                                   {field("i8", TELLTALE_I8), INT8_MIN, INT8_MAX},
                                   {field("u16", TELLTALE_U16), 0, UINT16_MAX},
                                   {field("i16", TELLTALE_I16), INT16_MIN, INT16_MAX},
                                   {field("u32", TELLTALE_U32), 0, UINT32_MAX},
                                   {field("i32", TELLTALE_I32), INT32_MIN, INT32_MAX},
                                   {field("flag", TELLTALE_BOOL), 0, 1},
                                   {field("real", TELLTALE_F64), 0, 0}}};
  std::array<telltale_field, all.size()> fields{};
  std::ranges::transform(all, fields.begin(), &Limits::field);
  telltale_type type{nullptr,       "script.limits", "", "", TELLTALE_SHAPE_INSTANT,
                     fields.data(), fields.size(),   0,  0};
  // Twice, since a stream's first event goes through the library.
  for (const int outwards : {-1, -1, 1}) {
    std::array<telltale_value, all.size()> values{};
    std::ranges::transform(all, values.begin(), [&](const Limits& one) {
      return telltale_value{one.field.type,
                            static_cast<std::uint64_t>(outwards < 0 ? one.least : one.greatest),
                            0.5 * outwards, nullptr, 0};
    });
    REQUIRE(telltale_emit(&type, values.data(), values.size()) == 0);
    for (telltale_value& value : std::span(values).first(values.size() - 1)) {
      value.integer += static_cast<std::uint64_t>(outwards);
      REQUIRE(telltale_emit(&type, values.data(), values.size()) == EINVAL);
      value.integer -= static_cast<std::uint64_t>(outwards);
    }
  }
}

SCENARIO(symbols) {
  constexpr std::uint32_t count = 20000;
  std::array<std::vector<std::uint32_t>, 4> ids;
  in_threads(4, [&](std::uint32_t thread) {
    for (std::uint32_t i = 0; i < count; ++i) {
      ids[thread].push_back(telltale::symbol("name " + std::to_string(i)).id);
    }
  });
  REQUIRE(ids[0] == ids[1] && ids[0] == ids[2] && ids[0] == ids[3]);
  static constinit telltale::Event<std::uint32_t, telltale::Symbol> named{"test.named",
                                                                          {"n", "as"}};
  for (std::uint32_t i = 0; i < count; ++i) named(i, telltale::Symbol{ids[0][i]});
}

SCENARIO(labels) {
  const telltale::Address first{0x1000};
  const telltale::Address second{0x2000};
  const auto look = [&] {
    peek(first);
    touch(second);
  };
  look();
  telltale::label(first, "young");
  look();
  telltale::label(first, "old");
  look();
  telltale::move_label(first, second);
  look();
  std::thread([&] { telltale::remove_label(second); }).join();
  look();
}

SCENARIO(meters) {
  static const int owners[2] = {};
  static telltale::Meter kept("size", "bytes", &owners[0]);
  // So large a mean leaves nothing of the variance in a sum of squares, and its late steps are
  // too small to move a plain running mean.
  in_threads(4, [](std::uint32_t) {
    for (const double value : {1e12, 1e12 + 1, 1e12 + 2}) {
      for (int i = 0; i < 10000; ++i) kept.add(value);
    }
  });
  telltale::Meter("size", "bytes", &owners[1]).add(-4);
  auto* const never_closed = telltale_meter_open("depth", "", nullptr);
  telltale_meter_add(never_closed, 1);
  sleep_ms(static_cast<int>(argument(0)));
  telltale_meter_add(never_closed, 2);
}

SCENARIO(thinning) {
  static constinit telltale::Event<> rare{"test.rare", {}, {.sample_every = 10}};
  for (int i = 0; i < 100000; ++i) rare();
  emit_ticks(0, 100000);
  REQUIRE(telltale::set_sampling("test.tick", 1) == 0);
  emit_ticks(1, 1000);
  for (std::uint32_t i = 0; i < 3; ++i) work.at(telltale::now(), i * 200'000'000, i, "given");
  work.begin(3, "short").end();
  const auto slow = work.begin(4, "long");
  sleep_ms(250);
}

SCENARIO(large_events) {
  for (const std::size_t size : {1000, 3000, 65520, 65536, 1 << 20, 17 << 20}) {
    note(std::string(size, static_cast<char>('a' + size % 26)));
    tick(0, size);
  }
}

SCENARIO(growing_catalogue) {
  std::uint64_t refused = 0;
  for (std::uint64_t i = 0; i < 200000; ++i) {
    if (telltale::symbol("a long and never repeated name " + std::to_string(i)).id == 0) ++refused;
  }
  REQUIRE(telltale::symbol("a long and never repeated name 0").id != 0);
  emit_ticks(0, 10);
  say(std::to_string(refused));
}

SCENARIO(label_churn) {
  for (std::uint64_t i = 1; i <= argument(0); ++i) {
    telltale::label(telltale::Address{i * 16}, i % 2 == 0 ? "even" : "odd");
    if (i % 1000 < 2) touch(telltale::Address{i * 16});
    telltale::remove_label(telltale::Address{i * 16});
  }
  say(std::to_string(peak_kilobytes()));
}

}  // namespace
}  // namespace host
