// The `gc` domain for C++. Each class is a span that lasts as long as the object; gc.h says what
// the events mean. Names are interned only while their event is being recorded.
#pragma once

#include <cstdint>
#include <string_view>

#include "telltale/gc.h"

namespace telltale::gc {

inline constexpr std::int32_t full = TELLTALE_GC_FULL;

enum class Scope : std::uint8_t { world = TELLTALE_GC_WORLD, thread = TELLTALE_GC_THREAD };

namespace detail {

inline std::uint32_t symbol_if(bool wanted, std::string_view text) {
  return wanted && !text.empty() ? telltale_symbol_sized(text.data(), text.size()) : 0;
}

class Scoped {
 public:
  Scoped(const Scoped&) = delete;
  Scoped& operator=(const Scoped&) = delete;

 protected:
  Scoped() = default;
  ~Scoped() = default;
  telltale_span* span() { return &span_; }

 private:
  telltale_span span_{};
};

}  // namespace detail

class Collection : detail::Scoped {
 public:
  explicit Collection(std::string_view cause, std::int32_t generation = full)
      : cause_(detail::symbol_if(telltale_gc_collection_enabled(), cause)),
        generation_(generation) {
    telltale_gc_collection_begin(span(), cause_, generation_, 0, 0, 0);
  }
  ~Collection() {
    telltale_gc_collection_end(span(), cause_, generation_, condemned_, surviving_, promoted_);
  }

  /// In bytes.
  void yielded(std::uint64_t condemned, std::uint64_t surviving, std::uint64_t promoted = 0) {
    condemned_ = condemned;
    surviving_ = surviving;
    promoted_ = promoted;
  }

 private:
  std::uint32_t cause_;
  std::int32_t generation_;
  std::uint64_t condemned_ = 0;
  std::uint64_t surviving_ = 0;
  std::uint64_t promoted_ = 0;
};

class Pause : detail::Scoped {
 public:
  explicit Pause(Scope scope = Scope::world, std::string_view cause = {})
      : scope_(static_cast<std::int64_t>(scope)),
        cause_(detail::symbol_if(telltale_gc_pause_enabled(), cause)) {
    telltale_gc_pause_begin(span(), scope_, cause_, false);
  }
  ~Pause() { telltale_gc_pause_end(span(), scope_, cause_, false); }

 private:
  std::int64_t scope_;
  std::uint32_t cause_;
};

class Phase : detail::Scoped {
 public:
  explicit Phase(std::string_view name)
      : name_(detail::symbol_if(telltale_gc_phase_enabled(), name)) {
    telltale_gc_phase_begin(span(), name_);
  }
  ~Phase() { telltale_gc_phase_end(span(), name_); }

 private:
  std::uint32_t name_;
};

class Worker : detail::Scoped {
 public:
  explicit Worker(std::uint32_t worker) : worker_(worker) {
    telltale_gc_worker_begin(span(), worker_, 0);
  }
  ~Worker() { telltale_gc_worker_end(span(), worker_, processed_); }

  void processed(std::uint64_t bytes) { processed_ += bytes; }

 private:
  std::uint32_t worker_;
  std::uint64_t processed_ = 0;
};

class Finalizers : detail::Scoped {
 public:
  Finalizers() { telltale_gc_finalizers_begin(span(), 0); }
  ~Finalizers() { telltale_gc_finalizers_end(span(), count_); }

  void ran(std::uint64_t count = 1) { count_ += count; }

 private:
  std::uint64_t count_ = 0;
};

inline void safepoint(std::uint32_t threads = 0) { telltale_gc_safepoint(threads); }
inline void arrival(std::string_view thread = {}) {
  telltale_gc_arrival(detail::symbol_if(telltale_gc_arrival_enabled(), thread));
}
inline void generation(std::int32_t generation, std::uint64_t condemned, std::uint64_t surviving) {
  telltale_gc_generation(generation, condemned, surviving);
}
/// An empty `space` is the whole heap.
inline void heap(std::string_view space, std::uint64_t used, std::uint64_t committed = 0,
                 std::uint64_t limit = 0) {
  telltale_gc_heap(detail::symbol_if(telltale_gc_heap_enabled(), space), used, committed, limit);
}
inline void allocated(std::uint64_t total) { telltale_gc_allocated(total); }
inline void resident(std::uint64_t size) { telltale_gc_resident(size); }

}  // namespace telltale::gc
