// The program that recorded the traces here, one for each format version. `telltale convert --zstd`
// made the archive. They must stay readable for good, so never record them again.
#include <chrono>
#include <string>
#include <thread>

#include "telltale/telltale.hpp"

namespace {

using telltale::Address;
template <class T>
using Array = std::span<const T>;

enum class Colour { red = -1, green = 7 };
constexpr std::array colours{telltale::enumerator(Colour::red, "red"),
                             telltale::enumerator(Colour::green, "green")};

constinit telltale::Event<std::uint8_t, std::uint16_t, std::uint32_t, std::uint64_t, std::int8_t,
                          std::int16_t, std::int32_t, std::int64_t, float, double, bool>
    numbers{"sample.numbers",
            {"u8", "u16", "u32", "u64", "i8", "i16", "i32", "i64", "f32", "f64", "flag"},
            {.kind = "numeric", .description = "One of each number"}};
constinit telltale::Event<Colour, telltale::Symbol, telltale::Stack, std::string_view,
                          telltale::Bytes>
    names{"sample.names", {{"colour", colours}, "symbol", "stack", "string", "bytes"}};
constinit telltale::Event<Array<std::uint8_t>, Array<std::uint16_t>, Array<std::uint32_t>,
                          Array<std::uint64_t>, Array<std::int8_t>, Array<std::int16_t>,
                          Array<std::int32_t>, Array<std::int64_t>, Array<float>, Array<double>>
    arrays{"sample.arrays", {"u8", "u16", "u32", "u64", "i8", "i16", "i32", "i64", "f32", "f64"}};
constinit telltale::Untimed<Address> touch{"sample.touch", {"address"}};
constinit telltale::Span<std::int32_t> work{"sample.work", {"depth"}};
constinit telltale::Counter<std::uint64_t, std::string_view> level{"sample.level",
                                                                   {{"used", "bytes"}, "pool"}};

template <class T>
constexpr std::array<T, 2> two{1, static_cast<T>(std::is_signed_v<T> ? -2 : 2)};

void emit_every_field_type() {
  numbers(UINT8_MAX, UINT16_MAX, UINT32_MAX, UINT64_MAX, INT8_MIN, INT16_MIN, INT32_MIN, INT64_MIN,
          -1.5F, 1e10 + 0.25, true);
  numbers(1, 2, 3, 4, 5, 6, 7, 8, 9, 10, false);
  const std::array<std::uint64_t, 2> frames{telltale::symbol("inner").id,
                                            telltale::symbol("outer").id};
  names(Colour::red, telltale::symbol("a symbol"), telltale::stack(frames, false), "naïve",
        std::as_bytes(std::span(two<std::int8_t>)));
  arrays(two<std::uint8_t>, two<std::uint16_t>, two<std::uint32_t>, two<std::uint64_t>,
         two<std::int8_t>, two<std::int16_t>, two<std::int32_t>, two<std::int64_t>, two<float>,
         two<double>);
}

void emit_around_labels() {
  const Address here(std::uint64_t{4096});
  const Address there(std::uint64_t{8192});
  touch(here);
  telltale::label(here, "nursery");
  touch(here);
  telltale::move_label(here, there);
  touch(here);
  touch(there);
  telltale::remove_label(there);
  touch(there);
}

void emit_levels() {
  telltale::name_stream("worker");
  for (std::uint64_t i = 0; i < 300; ++i) {
    level(i % 7 == 0 ? 1 << 20 : 16 * (i % 3), "pool number " + std::to_string(i % 40));
  }
}

}  // namespace

int main() {
  if (telltale::start({.file = "sample.tell"}) != 0) return 1;
  telltale::name_stream("main");
  telltale::set_property("rank", "3");
  const auto never_ended = work.begin(0);
  emit_every_field_type();
  emit_around_labels();
  auto nap = work.begin(1);
  std::this_thread::sleep_for(std::chrono::milliseconds(20));
  nap.end();
  work.at(telltale::now() - 5000, 1234, 2);
  std::thread(emit_levels).join();
  return telltale::stop();
}
