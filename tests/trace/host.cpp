// A recording program for the reader's tests.
//
//   reader_host THREADS EVENTS PAUSE_EVERY ROUNDS
//
// Each round starts new threads. Each emits EVENTS numbered events, resting for a millisecond after
// every PAUSE_EVERY. Then, inside an open span, it prints "ready", and for each line of input emits
// one newly labelled event.
#include <chrono>
#include <iostream>
#include <string>
#include <thread>
#include <vector>

#include "telltale/telltale.hpp"

namespace {

constinit telltale::Event<std::uint64_t, telltale::Address> numbered{"host.numbered",
                                                                     {"number", "object"}};
constinit telltale::Span<std::uint64_t> waiting{"host.waiting", {"number"}};

constexpr telltale::Address object{std::uint64_t{4096}};

void emit_numbers(std::uint64_t count, std::uint64_t pause_every) {
  for (std::uint64_t number = 0; number < count; ++number) {
    numbered(number, object);
    if ((number + 1) % pause_every == 0) std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 5) return 2;
  telltale::label(object, "first");
  std::vector<std::thread> threads(std::stoul(argv[1]));
  for (int round = 0; round < std::stoi(argv[4]); ++round) {
    for (std::thread& thread : threads) {
      thread = std::thread(emit_numbers, std::stoull(argv[2]), std::stoull(argv[3]));
    }
    for (std::thread& thread : threads) thread.join();
  }

  const auto span = waiting.begin(7);
  std::cout << "ready\n" << std::flush;
  std::uint64_t number = 0;
  for (std::string line; std::getline(std::cin, line);) {
    telltale::label(object, line);
    numbered(number++, object);
  }
  return 0;
}
