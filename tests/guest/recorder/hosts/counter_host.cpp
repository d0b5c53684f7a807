// Records with a counter that has run for 400 days at 3 GHz and has the fault that is named.

#include <unistd.h>

#include <array>
#include <cstdio>
#include <cstdlib>
#include <string_view>
#include <thread>

#include "telltale/telltale.hpp"

namespace {

constexpr std::int64_t ticks_a_nanosecond = 3;
constexpr std::int64_t counted_second = ticks_a_nanosecond * 1'000'000'000;
thread_local std::int64_t core_offset;

constinit telltale::Event<std::uint32_t, std::uint64_t> counted_tick{"test.tick", {"writer", "n"}};
constinit telltale::Span<std::int64_t> timed_work{"test.work", {"true_start"}};

/// A real counter jumps for the helper process too. It sees that from the file of this name.
bool has_jumped(const char* direction) {
  static std::array<char, 1024> folder;
  if (folder[0] == '\0' && getcwd(folder.data(), folder.size()) == nullptr) std::abort();
  std::array<char, 1100> path{};
  std::snprintf(path.data(), path.size(), "%s/%s", folder.data(), direction);
  return access(path.data(), F_OK) == 0;
}

}  // namespace

uint64_t faulty_counter() {
  const std::int64_t hours = (has_jumped("forwards") ? 1 : 0) - (has_jumped("back") ? 1 : 0);
  const std::int64_t counter_step = hours * 3600 * counted_second;
  return 400 * 86400 * counted_second + telltale::now() * ticks_a_nanosecond + counter_step +
         core_offset;
}

int main(int /*count*/, char** words) {
  const std::string_view fault = words[1];
  for (std::uint64_t n = 0; n < 400; ++n) {
    const auto span = timed_work.begin(telltale::now());
    if (fault == "cores") core_offset = n % 2 == 0 ? -60'000 : 0;
    if (n == 150) std::fclose(std::fopen(words[1], "w"));
    counted_tick(0, n);
    if (n % 4 == 3) std::this_thread::sleep_for(std::chrono::milliseconds(5));
  }
}
