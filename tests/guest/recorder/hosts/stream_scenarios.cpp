// Threads, fibers, and recordings that start and stop.

#include <pthread.h>
#include <ucontext.h>
#include <unistd.h>

#include <barrier>
#include <cerrno>
#include <latch>
#include <mutex>

#include "host.hpp"

namespace host {
namespace {

SCENARIO(ticks) {
  in_threads(argument(0), [](std::uint32_t writer) {
    telltale::name_stream(("writer " + std::to_string(writer)).c_str());
    emit_ticks(writer, argument(1));
  });
  say(std::to_string(peak_kilobytes()));
}

SCENARIO(idle_threads) {
  static std::latch emitted(3);
  for (std::uint32_t writer = 0; writer < 3; ++writer) {
    std::thread([writer] {
      emit_ticks(writer, 100);
      emitted.count_down();
      for (;;) pause();
    }).detach();
  }
  emitted.wait();
}

SCENARIO(many_threads) {
  std::barrier all(static_cast<std::ptrdiff_t>(argument(0)));
  in_threads(argument(0), [&](std::uint32_t writer) {
    emit_ticks(writer, argument(1) / 2);
    all.arrive_and_wait();
    emit_ticks(writer, argument(1) / 2, argument(1) / 2);
  });
}

SCENARIO(thread_churn) {
  for (std::uint32_t writer = 0; writer < argument(0); ++writer) {
    std::thread([=] { emit_ticks(writer, writer % 10 == 0 ? 200 : 3); }).join();
  }
  say(std::to_string(peak_kilobytes()));
}

std::vector<telltale_stream*> emit_in_every_fiber(void (*also)()) {
  std::vector<telltale_stream*> fibers;
  while (telltale_stream* const fiber = telltale_stream_open("fiber")) {
    telltale_stream_enter(fiber);
    tick(fibers.size(), 0);
    also();
    fibers.push_back(fiber);
  }
  telltale_stream_enter(nullptr);
  return fibers;
}

/// Each fiber wants a second slot, for its labels.
SCENARIO(too_many_fibers) {
  const auto fibers = emit_in_every_fiber([] {
    telltale::label(telltale::Address{0x10}, "labelled");
    touch(telltale::Address{0x10});
  });
  emit_ticks(fibers.size(), 5);
  std::thread([&] { emit_ticks(fibers.size() + 1, 7); }).join();
}

SCENARIO(too_many_streams) {
  const auto fibers = emit_in_every_fiber([] {});
  static std::latch emitted(1024);
  for (std::uint32_t writer = 0; writer < 1024; ++writer) {
    std::thread([writer] {
      tick(10000 + writer, 0);
      emitted.count_down();
      for (;;) pause();
    }).detach();
  }
  emitted.wait();
  emit_ticks(fibers.size(), 5);
  for (telltale_stream* fiber : fibers) telltale_stream_close(fiber);
  std::thread([&] { emit_ticks(fibers.size() + 1, 7); }).join();
}

SCENARIO(switched_stream) {
  std::barrier turn(2);
  telltale_stream* other = nullptr;
  std::thread thread([&] {
    other = telltale_stream_current();
    for (std::uint64_t n = 0; n < 3; ++n) {
      emit_ticks(1, 10, n * 10);
      turn.arrive_and_wait();
      turn.arrive_and_wait();
    }
  });
  for (std::uint64_t n = 0; n < 3; ++n) {
    turn.arrive_and_wait();
    telltale_stream_switch(other, n != 0);
    telltale::switch_stream(n != 2);
    tick(0, n);
    turn.arrive_and_wait();
  }
  thread.join();
}

/// The other thread switches each new stream off just as its first event claims a slot.
SCENARIO(switched_while_claiming) {
  std::atomic<telltale_stream*> offered = nullptr;
  std::atomic<bool> done = false;
  std::thread switcher([&] {
    while (!done) {
      if (telltale_stream* const stream = offered.load()) {
        telltale_stream_switch(stream, false);
        offered = nullptr;
      } else {
        std::this_thread::yield();
      }
    }
  });
  for (std::uint64_t n = 0; n < 2000; ++n) {
    telltale_stream* const fiber = telltale_stream_open("fiber");
    telltale_stream_enter(fiber);
    offered = fiber;
    tick(0, n);
    while (offered != nullptr) std::this_thread::yield();
    note("after it was switched off");
    telltale_stream_close(fiber);
  }
  done = true;
  switcher.join();
}

ucontext_t fiber_context;
ucontext_t scheduler_context;

void fiber_body() {
  const auto span = work.begin(1, "across threads");
  emit_ticks(0, 100);
  swapcontext(&fiber_context, &scheduler_context);
  emit_ticks(0, 100, 100);
}

SCENARIO(migrating_fiber) {
  std::vector<char> stack(std::size_t{1} << 20);
  getcontext(&fiber_context);
  fiber_context.uc_stack = {stack.data(), 0, stack.size()};
  fiber_context.uc_link = &scheduler_context;
  makecontext(&fiber_context, fiber_body, 0);
  telltale::Stream stream("fiber 1");
  for (std::uint32_t writer = 1; writer <= 2; ++writer) {
    std::thread([&] {
      if (argument(0) != 0) stream.enter();
      swapcontext(&scheduler_context, &fiber_context);
      telltale::Stream::leave();
      tick(writer, 0);
    }).join();
    sleep_ms(150);
  }
}

SCENARIO(span_handed_over) {
  telltale::OpenSpan<std::uint32_t, std::string_view> span;
  std::thread([&] { span = work.begin(1, "handed over"); }).join();
  sleep_ms(150);
  span.end();
}

SCENARIO(nested_starts) {
  telltale::label(telltale::Address{0x10}, "early");
  REQUIRE(telltale::set_property("runtime", "old") == 0);
  REQUIRE(telltale::set_property("runtime", "toy 1.0") == 0);
  tick(9, 0);
  REQUIRE(!telltale::recording() && telltale::stop() == EINVAL);
  REQUIRE(telltale::start({.file = "missing/x.tell"}) == ENOENT && !telltale::recording());
  REQUIRE(telltale::start({.file = "first.tell"}) == 0);
  auto outlives = work.begin(1, "outlives");
  {
    const telltale::Recording library({.file = "ignored.tell"});
    REQUIRE(library.error() == 0);
    tick(0, 0);
  }
  tick(0, 1);
  REQUIRE(telltale::stop() == 0 && !telltale::recording());
  tick(9, 1);

  const telltale::Recording again({.file = "second.tell"});
  outlives.end();
  tick(1, 0);
  touch(telltale::Address{0x10});
}

SCENARIO(restarts_under_load) {
  std::atomic<bool> done = false;
  std::thread starter([&] {
    for (int round = 0; round < 20; ++round) {
      const std::string file = "round-" + std::to_string(round) + ".tell";
      REQUIRE(telltale::start({.file = file.c_str(), .buffer = 1 << 16}) == 0);
      emit_ticks(9, 1000);
      REQUIRE(telltale::stop() == 0);
    }
    done = true;
  });
  in_threads(2, [&](std::uint32_t writer) {
    for (std::uint64_t n = 0; !done; ++n) {
      tick(writer, n);
      if (n % 64 != 0) continue;
      const auto span = work.begin(writer, "busy");
      telltale::label(telltale::Address{writer + 1U}, "mine");
      std::this_thread::yield();
    }
  });
  starter.join();
}

SCENARIO(flush) {
  std::thread([] { emit_ticks(1, 10); }).join();
  emit_ticks(0, 5000);
  REQUIRE(telltale::flush() == 0);
  say("flushed");
  await_line();
  emit_ticks(0, 5000, 5000);
}

struct Sink {
  std::mutex mutex;
  std::string appended;
  std::string placed;
  std::atomic<bool> stall_drain_thread = false;
  std::thread::id main_thread = std::this_thread::get_id();
  int flushes = 0;
  int closes = 0;
};

int write_to_sink(void* context, const void* block, std::size_t size, std::uint64_t offset) {
  thread_local bool inside = false;
  REQUIRE(!std::exchange(inside, true));
  Sink& sink = *static_cast<Sink*>(context);
  while (sink.stall_drain_thread && std::this_thread::get_id() != sink.main_thread) sleep_ms(1);
  touch(telltale::Address{size});
  const std::lock_guard lock(sink.mutex);
  sink.appended.append(static_cast<const char*>(block), size);
  sink.placed.resize(std::max<std::size_t>(sink.placed.size(), offset + size));
  sink.placed.replace(offset, size, static_cast<const char*>(block), size);
  inside = false;
  return 0;
}

void save(const char* path, const std::string& bytes) {
  std::FILE* const file = std::fopen(path, "w");
  std::fwrite(bytes.data(), 1, bytes.size(), file);
  std::fclose(file);
}

SCENARIO(callbacks) {
  Sink sink;
  REQUIRE(telltale::start(
              {.buffer = 1 << 16,
               .output = {write_to_sink, [](void* to) { ++static_cast<Sink*>(to)->flushes; },
                          [](void* to) { ++static_cast<Sink*>(to)->closes; }, &sink}}) == 0);
  sink.stall_drain_thread = argument(0) != 0;
  emit_ticks(0, 100000);
  sink.stall_drain_thread = false;
  REQUIRE(telltale::flush() == 0);
  tick(0, 100000);
  REQUIRE(telltale::stop() == 0 && sink.flushes == 1 && sink.closes == 1);
  save("appended.tell", sink.appended);
  save("placed.tell", sink.placed);
}

SCENARIO(main_thread_exits) {
  if (text_argument(0) != nullptr) {
    const auto write = [](void*, const void*, std::size_t, std::uint64_t) { return 0; };
    REQUIRE(telltale::start({.output = {write, nullptr, nullptr, nullptr}}) == 0);
  }
  std::thread([] {
    sleep_ms(50);
    emit_ticks(1, 10);
    std::fputs("buffered until exit", stdout);
  }).detach();
  emit_ticks(0, 10);
  pthread_exit(nullptr);
}

SCENARIO(cancelled_writer) {
  pthread_t thread{};
  pthread_create(
      &thread, nullptr,
      [](void*) -> void* {
        pthread_cancel(pthread_self());
        note(std::string(100000, 'x'));  // Written directly, by calls that are cancellation points.
        emit_ticks(0, 100000);
        pthread_testcancel();
        return nullptr;
      },
      nullptr);
  void* result = nullptr;
  REQUIRE(pthread_join(thread, &result) == 0 && result == PTHREAD_CANCELED);
}

}  // namespace
}  // namespace host
