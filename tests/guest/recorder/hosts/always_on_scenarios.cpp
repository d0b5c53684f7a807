// Ring mode, snapshots, rotation and steering.

#include <unistd.h>

#include <latch>

#include "host.hpp"

namespace host {
namespace {

constinit telltale::Span<std::uint32_t> rare_pause{"gc.pause", {"n"}};

void linger(std::latch& emitted, std::uint32_t writer, std::uint64_t count) {
  emit_ticks(writer, count);
  touch(telltale::Address{0x20});
  emitted.count_down();
  for (;;) pause();
}

SCENARIO(flood) {
  telltale::label(telltale::Address{0x10}, "nursery");
  telltale::label(telltale::Address{0x20}, "first tenant");
  const auto whole_run = work.begin(1, "whole run");
  static std::latch emitted(1);
  std::thread(linger, std::ref(emitted), 1, 5000).detach();
  emitted.wait();
  std::thread([] { emit_ticks(2, 300); }).join();
  telltale::label(telltale::Address{0x20}, "second tenant");

  for (std::uint32_t round = 0; round < 100; ++round) {
    rare_pause.begin(round).end();
    emit_ticks(0, 20000, round * 20000);
  }
  touch(telltale::Address{0x10});
  touch(telltale::Address{0x20});
  if (argument(0) != 0) _exit(0);
}

SCENARIO(idle_hoarders) {
  static std::latch emitted(40);
  for (std::uint32_t writer = 1; writer <= 40; ++writer) {
    std::thread(linger, std::ref(emitted), writer, 100).detach();
  }
  emitted.wait();
  sleep_ms(600);
  emit_ticks(0, 100000);
}

SCENARIO(snapshots_under_load) {
  std::atomic<bool> done = false;
  std::latch started(1);
  std::thread writer([&] {
    const auto span = work.begin(1, "still going");
    emit_ticks(0, 100);
    started.count_down();
    for (std::uint64_t n = 100; !done; n += 100) {
      emit_ticks(0, 100, n);
      usleep(20);
    }
  });
  started.wait();
  REQUIRE(telltale::snapshot("named.tell") == 0);
  REQUIRE(telltale::snapshot("t.tell") != 0 && telltale::snapshot("missing/x.tell") != 0);
  for (int i = 0; i < 5; ++i) {
    sleep_ms(5);
    REQUIRE(telltale::snapshot() == 0);
  }
  done = true;
  writer.join();
}

SCENARIO(pauses) {
  if (argument(0) != 0) REQUIRE(telltale::set_trigger("gc.pause", 100'000'000) == 0);
  for (std::uint32_t n = 0; n < 6; ++n) {
    rare_pause.at(telltale::now(), n < 2 ? 99'000'000 : 101'000'000, n);
    sleep_ms(30);
  }
}

SCENARIO(rotating) {
  telltale::label(telltale::Address{0x10}, "from the start");
  for (std::uint64_t round = 0; round < argument(0); ++round) {
    telltale::label(telltale::Address{0x20}, "round " + std::to_string(round));
    touch(telltale::Address{0x10});
    emit_ticks(0, 5000, round * 5000);
    static constinit telltale::Event<telltale::Address, std::uint64_t> in_round{"test.round",
                                                                                {"address", "n"}};
    in_round(telltale::Address{0x20}, round);
    sleep_ms(static_cast<int>(argument(1)));
  }
}

/// One tick and one note for each line of input.
SCENARIO(on_request) {
  for (std::uint64_t n = 0; std::feof(stdin) == 0; ++n) {
    tick(0, n);
    note("note " + std::to_string(n));
    say("emitted " + std::to_string(n));
    await_line();
  }
}

SCENARIO(crash_with_dump) {
  emit_ticks(0, 10000);
  const auto span = work.begin(7, "marking\x1b[2J");
  telltale::dump(1, 2);
  std::abort();
}

}  // namespace
}  // namespace host
