// Emits until it is killed: numbered events, each naming a symbol that changes every hundredth.

#include <string>
#include <thread>

#include "progress.hpp"
#include "telltale/telltale.hpp"

namespace {

constinit telltale::Event<std::uint32_t, std::uint64_t, telltale::Symbol> step{
    "soak.step", {"writer", "n", "name"}};
constinit telltale::Span<std::uint32_t> life{"soak.life", {"writer"}};

[[noreturn]] void write_forever(std::uint32_t writer, Progress& progress) {
  const auto span = life.begin(writer);
  telltale::Symbol name;
  for (std::uint64_t n = 0;; ++n) {
    if (n % 100 == 0) name = telltale::symbol(std::to_string(n / 100));
    step(writer, n, name);
    progress.returned.store(n + 1, std::memory_order_release);  // For the reader after the kill.
  }
}

}  // namespace

int main() {
  AllProgress& progress = map_progress();
  for (std::uint32_t writer = 1; writer < writer_count; ++writer) {
    std::thread(write_forever, writer, std::ref(progress[writer])).detach();
  }
  write_forever(0, progress[0]);
}
