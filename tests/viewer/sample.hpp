// A made-up runtime's trace, of any size, for the viewer's tests and benchmarks: threads that run
// nested tasks and allocate, and a collector. One pause is far longer than the others, and one
// event is the only one of its type.
#pragma once

#include <array>
#include <random>

#include "telltale/definition.hpp"
#include "telltale/gc.h"
#include "telltale/heap.h"
#include "telltale/par.h"
#include "telltale/writer.hpp"

namespace telltale::test {

class SampleTrace {
 public:
  static constexpr trace::Time longest_pause = 7'000'000;
  static constexpr std::string_view markup = "</script><img src=x onerror=alert(1)>\x1b[31m";

  SampleTrace(const std::string& path, std::size_t threads) : writer_(path) {
    for (std::size_t i = 0; i < threads; ++i) {
      threads_.push_back(writer_.add_stream(process_, "worker " + std::to_string(i)));
    }
    for (std::size_t i = 0; i < names_.size(); ++i) {
      constexpr std::array words{"parse", "check", "plan", "compile", "link", "load", "run", "log"};
      names_[i] = writer_.symbol(words.at(i));
    }
  }

  /// At least so many, and then the long pause and the lone event two thirds of the way through.
  void add_events(std::uint64_t events) {
    constexpr std::uint64_t events_per_collection = 20'000;
    bool stalled = false;
    for (std::uint64_t collections = 0; count_ < events;) {
      for (const trace::Writer::Stream thread : threads_) run_task(thread);
      now_ += task_period;
      if (!stalled && count_ > events / 3 * 2) {
        stalled = true;
        add_oddity();
        collect(longest_pause);
      } else if (count_ / events_per_collection > collections) {
        collections = count_ / events_per_collection;
        collect(20'000 + static_cast<trace::Time>(random_() % 80'000));
      }
    }
  }

  /// Something for every other page: ranks that pass messages, a heap, and a loss.
  void add_other_domains() {
    const auto send = writer_.define(trace::event_type(telltale_par_send_type));
    const auto receive = writer_.define(trace::event_type(telltale_par_receive_type));
    const auto alloc = writer_.define(trace::event_type(telltale_heap_alloc_type));
    const auto free = writer_.define(trace::event_type(telltale_heap_free_type));
    std::array<trace::Writer::Stream, 2> ranks{};
    for (std::size_t rank = 0; rank < ranks.size(); ++rank) {
      const auto process = writer_.add_process({.command = "solver"});
      processes_.push_back(process);
      writer_.set_property(process, "rank", std::to_string(rank));
      ranks[rank] = writer_.add_stream(process, "main");
    }
    for (trace::Time step = 0, length = now_ / 40; step < 40; ++step) {
      const trace::Time time = step * length;
      writer_.emit_span(ranks[step % 2], task_, time, length / 2, {names_[step % 8]});
      writer_.emit(ranks[step % 2], send, time + length / 2, {1 - step % 2, 0, 0, 4096});
      writer_.emit(ranks[1 - step % 2], receive, time + length - 1, {step % 2, 0, 0, 4096, 0});
      writer_.emit(ranks[0], alloc, time + length - 1, {4096 * (step + 1), 640, "pair", markup, 0});
      if (step % 3 != 0) writer_.emit(ranks[0], free, time + length - 1, {4096 * step});
    }
    add_meter_and_generation();
    // For a finding, if the trace lasts 10 ms.
    const auto finalizers = writer_.define(trace::event_type(telltale_gc_finalizers_type));
    writer_.emit_span(threads_.back(), finalizers, 0, now_, {0});
    writer_.add_lost(threads_.back(), 12);
    now_ += now_ / 50;
    run_task(threads_.back());
  }

  trace::Writer& writer() { return writer_; }
  [[nodiscard]] const std::vector<trace::Writer::Process>& processes() const { return processes_; }

 private:
  static constexpr trace::Time task_period = 4000;

  void run_task(trace::Writer::Stream thread) {
    const trace::Time start = now_ + static_cast<trace::Time>(random_() % 400);
    trace::Time time = start;
    for (int child = 0; child < 3; ++child, count_ += 6) {
      const trace::Time child_start = time += 20;
      for (std::uint64_t i = 0, bits = random_(); i < 5; ++i, bits >>= 12) {
        const std::uint64_t size = 16 + 8 * (bits >> 8 & 7);
        time += 20 + static_cast<trace::Time>(bits % 180);
        writer_.emit(thread, alloc_, time, {address_ += size, size, bits >> 4 & 63});
      }
      writer_.emit_span(thread, task_, child_start, time - child_start,
                        {names_[2 + random_() % 6]});
    }
    writer_.emit_span(thread, task_, start, time + 20 - start, {names_[random_() % 2]});
    ++count_;
  }

  void collect(trace::Time length) {
    const trace::Writer::Stream thread = threads_[0];
    const std::uint64_t live = (8 << 20) + random_() % (1 << 20);
    const std::uint64_t before = live + (6 << 20);
    writer_.emit(thread, heap_, now_, {0, before, 16 << 20, 0});
    writer_.emit_span(thread, phase_, now_, length * 2 / 3, {"mark"});
    writer_.emit_span(thread, phase_, now_ + length * 2 / 3, length / 4, {"sweep"});
    writer_.emit_span(thread, collection_, now_, length, {"heap full", -1, before, live, 0});
    writer_.emit_span(thread, pause_, now_, length, {TELLTALE_GC_WORLD, "heap full", false});
    writer_.emit(thread, heap_, now_ += length, {0, live, 16 << 20, 0});
    count_ += 6;
  }

  void add_meter_and_generation() {
    using enum trace::FieldType;
    const auto meter = writer_.define(
        {"telltale.meter", {{"name", symbol}, {"count", u64}, {"total", f64}, {"mean", f64}}});
    writer_.emit(threads_[0], meter, now_, {"queue depth", 4, 10.0, 2.5});
    const auto generation = writer_.define(trace::event_type(telltale_gc_generation_type));
    writer_.emit(threads_[0], generation, now_ + 1, {0, 4096, 1024});
    writer_.emit_span(threads_[0], collection_, now_, 2, {"nursery full", 0, 4096, 1024, 0});
  }

  void add_oddity() {
    using enum trace::FieldType;
    const auto type =
        writer_.define({"vm.oddity", {{"text", string}, {"object", address}, {"where", stack}}});
    writer_.label(process_, now_ - 1, 0xbeef00, "symbol table");
    const std::uint32_t frames = writer_.stack({false, {names_[3], names_[6]}});
    writer_.emit(threads_.back(), type, now_ - 1, {markup, 0xbeef00, frames});
    ++count_;
  }

  trace::Writer writer_;
  trace::Writer::Process process_ = writer_.add_process({.command = "vm", .pid = 4000});
  trace::Writer::Type alloc_ = writer_.define({"vm.alloc",
                                               {{"address", trace::FieldType::address},
                                                {"size", trace::FieldType::u32, "bytes"},
                                                {"type", trace::FieldType::u32}}});
  trace::Writer::Type task_ =
      writer_.define({"vm.task", {{"name", trace::FieldType::symbol}}, trace::Shape::span});
  trace::Writer::Type pause_ = writer_.define(trace::event_type(telltale_gc_pause_type));
  trace::Writer::Type phase_ = writer_.define(trace::event_type(telltale_gc_phase_type));
  trace::Writer::Type collection_ = writer_.define(trace::event_type(telltale_gc_collection_type));
  trace::Writer::Type heap_ = writer_.define(trace::event_type(telltale_gc_heap_type));
  std::vector<trace::Writer::Process> processes_{process_};
  std::vector<trace::Writer::Stream> threads_;
  std::array<std::uint32_t, 8> names_{};
  std::mt19937_64 random_{1};
  trace::Time now_ = 0;
  std::uint64_t address_ = 0x7f0000000000;
  std::uint64_t count_ = 0;
};

}  // namespace telltale::test
