#include "node/collector.hpp"

#include <dlfcn.h>

#include <array>
#include <atomic>
#include <cstring>
#include <utility>

#include "probe.hpp"
#include "telltale/gc.h"

namespace telltale::probe::node {
namespace {

struct Isolate;

/// v8::HeapStatistics has begun with these members since 2013, and grows at its end.
struct HeapStatistics {
  std::size_t total;
  std::size_t executable;
  std::size_t physical;
  std::size_t available;
  std::size_t used;
  std::size_t limit;
  std::array<std::size_t, 122> later_members;
};

struct Functions {
  using Callback = void (*)(Isolate*, int kind, int flags, void* data);

  Isolate* (*current)();
  void (*add_prologue)(Isolate*, Callback, void* data, int kinds);
  void (*add_epilogue)(Isolate*, Callback, void* data, int kinds);
  void (*heap_statistics)(Isolate*, HeapStatistics*);
  void (*set_event_logger)(Isolate*, void (*)(const char* name, int ends));

  bool find() {
    const auto seek = []<class Function>(Function& function, const char* name) {
      return (function = reinterpret_cast<Function>(dlsym(RTLD_DEFAULT, name))) != nullptr;
    };
    return seek(current, "_ZN2v87Isolate10GetCurrentEv") &&
           seek(add_prologue,
                "_ZN2v87Isolate21AddGCPrologueCallbackEPFvPS0_NS_6GCTypeENS_"
                "15GCCallbackFlagsEPvES4_S2_") &&
           seek(add_epilogue,
                "_ZN2v87Isolate21AddGCEpilogueCallbackEPFvPS0_NS_6GCTypeENS_"
                "15GCCallbackFlagsEPvES4_S2_") &&
           seek(heap_statistics, "_ZN2v87Isolate17GetHeapStatisticsEPNS_14HeapStatisticsE") &&
           seek(set_event_logger, "_ZN2v87Isolate14SetEventLoggerEPFvPKciE");
  }
};

constinit std::atomic<std::uint64_t> allocated_by_all;

/// An isolate holds only its own thread. Its pauses may nest, and then count as the outermost.
class Collector {
 public:
  bool attach(std::uint32_t space, Kinds kinds);
  void detach() {
    if (std::exchange(isolate_, nullptr) != nullptr) telltale_gc_heap(space_, 0, 0, 0);
  }

  void begin_collection(int kind) {
    if (isolate_ == nullptr) return;
    begin_pause(cause_of(kind));
    before_ = report_heap();
    telltale_gc_collection_begin(&collection_, cause_of(kind), generation_of(kind), 0, 0, 0);
  }

  void end_collection(int kind) {
    if (isolate_ == nullptr) return;
    const std::uint64_t after = report_heap();
    // The sizes are of the whole heap, of which a scavenge condemns an unknown part.
    const std::uint64_t condemned = kind == kinds_.major ? before_ : 0;
    telltale_gc_collection_end(&collection_, cause_of(kind), generation_of(kind), condemned,
                               std::min(after, condemned), 0);
    end_pause();
  }

  /// V8 times its incremental work, and much else, under names.
  void take_timer(const char* name, bool ends) {
    constexpr std::string_view incremental = "V8.GCIncremental";
    if (isolate_ == nullptr || std::strncmp(name, incremental.data(), incremental.size()) != 0)
      return;
    ends ? end_pause() : begin_pause(step_);
  }

 private:
  [[nodiscard]] std::uint32_t cause_of(int kind) const {
    return kind == kinds_.major ? major_ : minor_;
  }
  [[nodiscard]] std::int32_t generation_of(int kind) const {
    return kind == kinds_.major ? TELLTALE_GC_FULL : 0;
  }

  void begin_pause(std::uint32_t cause) {
    if (depth_ == 0 || cause != step_) cause_ = cause;
    if (depth_++ == 0) telltale_gc_pause_begin(&pause_, TELLTALE_GC_THREAD, cause, false);
  }
  void end_pause() {
    if (depth_ != 0 && --depth_ == 0)
      telltale_gc_pause_end(&pause_, TELLTALE_GC_THREAD, cause_, false);
  }

  std::uint64_t report_heap() {
    HeapStatistics heap{};
    v8_.heap_statistics(isolate_, &heap);
    telltale_gc_heap(space_, heap.used, heap.total, heap.limit);
    if (heap.used > used_) telltale_gc_allocated(allocated_by_all += heap.used - used_);
    return used_ = heap.used;
  }

  Functions v8_{};
  Isolate* isolate_ = nullptr;
  Kinds kinds_;
  std::uint32_t space_ = 0;
  std::uint32_t minor_ = 0;
  std::uint32_t major_ = 0;
  std::uint32_t step_ = 0;
  std::uint64_t used_ = 0;

  int depth_ = 0;
  std::uint32_t cause_ = 0;
  telltale_span pause_{};
  telltale_span collection_{};
  std::uint64_t before_ = 0;
};

constinit thread_local Collector collector;

bool Collector::attach(std::uint32_t space, Kinds kinds) {
  if (isolate_ != nullptr) return true;
  if (!v8_.find() || (isolate_ = v8_.current()) == nullptr) return false;
  space_ = space;
  kinds_ = kinds;
  minor_ = telltale_symbol("scavenge");
  major_ = telltale_symbol("mark-compact");
  step_ = telltale_symbol("step");
  // Any kind below the major one is a collection of the young generation.
  const int collections = kinds.major | (kinds.major - kinds.minor);
  v8_.add_prologue(
      isolate_, [](Isolate*, int kind, int, void*) { collector.begin_collection(kind); }, nullptr,
      collections);
  v8_.add_epilogue(
      isolate_, [](Isolate*, int kind, int, void*) { collector.end_collection(kind); }, nullptr,
      collections);
  v8_.set_event_logger(isolate_,
                       [](const char* name, int ends) { collector.take_timer(name, ends != 0); });
  report_heap();
  return true;
}

}  // namespace

bool attach_collector(std::uint32_t space, Kinds kinds) { return collector.attach(space, kinds); }

void detach_collector() { collector.detach(); }

}  // namespace telltale::probe::node
