// Records with a counter that has run for 400 days at 3 GHz and has the fault that is named.

#include <atomic>
#include <cstdlib>
#include <string_view>
#include <thread>

#include "telltale/telltale.hpp"

namespace {

constexpr std::int64_t ticks_a_nanosecond = 3;
constexpr std::int64_t counted_second = ticks_a_nanosecond * 1'000'000'000;
std::atomic<std::int64_t> counter_step;
thread_local std::int64_t core_offset;

constinit telltale::Event<std::uint32_t, std::uint64_t> counted_tick{"test.tick", {"writer", "n"}};
constinit telltale::Span<std::int64_t> timed_work{"test.work", {"true_start"}};

}  // namespace

uint64_t faulty_counter() {
  return 400 * 86400 * counted_second + telltale::now() * ticks_a_nanosecond + counter_step +
         core_offset;
}

int main(int /*count*/, char** words) {
  const std::string_view fault = words[1];
  for (std::uint64_t n = 0; n < 400; ++n) {
    const auto span = timed_work.begin(telltale::now());
    if (fault == "cores") core_offset = n % 2 == 0 ? -60'000 : 0;
    if (fault == "back" && n == 150) counter_step = -3600 * counted_second;
    if (fault == "forwards" && n == 150) counter_step = 3600 * counted_second;
    counted_tick(0, n);
    if (n % 4 == 3) std::this_thread::sleep_for(std::chrono::milliseconds(5));
  }
}
