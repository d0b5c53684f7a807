// Telltale's recorder, for C++20. Each function here wraps the one of the same name in telltale.h,
// which says when it may be called and how it fails.
#pragma once

#include "telltale/events.hpp"
#include "telltale/telltale.h"

namespace telltale {

/// Options for `start`: see `telltale_options`.
struct Options {
  const char* file = nullptr;
  const char* kinds = nullptr;
  int mode = 0;       ///< TELLTALE_STREAM or TELLTALE_RING
  int when_full = 0;  ///< TELLTALE_DRAIN or TELLTALE_DROP
  std::uint64_t buffer = 0;
  const char* ring_dir = nullptr;
  std::uint64_t rotate_size = 0;
  std::int64_t rotate_age_ns = 0;
  std::uint64_t rotate_keep = 0;
  telltale_output output = {};
  int helper = 0;  ///< TELLTALE_HELPER or TELLTALE_NO_HELPER
};

inline int start(const Options& options = {}) {
  const telltale_options plain{options.file,        options.kinds,         options.mode,
                               options.when_full,   options.buffer,        options.ring_dir,
                               options.rotate_size, options.rotate_age_ns, options.rotate_keep,
                               options.output,      options.helper,        {}};
  return telltale_start(&plain);
}
inline int stop() { return telltale_stop(); }
inline bool recording() { return telltale_recording(); }
inline int flush() { return telltale_flush(); }
inline int snapshot(const char* path = nullptr) { return telltale_snapshot(path); }
inline void dump(int descriptor = 2, std::size_t count = 20) { telltale_dump(descriptor, count); }
inline std::int64_t now() { return telltale_now(); }
inline int set_property(const char* key, const char* value) {
  return telltale_set_property(key, value);
}

/// Starts or joins a recording for as long as it lives.
class Recording {
 public:
  explicit Recording(const Options& options = {}) : error_(start(options)) {}
  Recording(const Recording&) = delete;
  Recording& operator=(const Recording&) = delete;
  ~Recording() {
    if (error_ == 0) stop();
  }

  [[nodiscard]] int error() const { return error_; }

 private:
  int error_;
};

inline int set_kinds(const char* rules) { return telltale_set_kinds(rules); }
inline int reset_kinds(const char* rules) { return telltale_reset_kinds(rules); }
inline std::size_t get_kinds(char* rules, std::size_t size) {
  return telltale_get_kinds(rules, size);
}
inline int set_sampling(const char* pattern, std::uint32_t every) {
  return telltale_set_sampling(pattern, every);
}
inline int set_threshold(const char* pattern, std::int64_t duration_ns) {
  return telltale_set_threshold(pattern, duration_ns);
}
inline int set_trigger(const char* pattern, std::int64_t duration_ns) {
  return telltale_set_trigger(pattern, duration_ns);
}
inline void set_trigger_interval(std::int64_t interval_ns) {
  telltale_set_trigger_interval(interval_ns);
}

inline Symbol symbol(std::string_view text) {
  return {telltale_symbol_sized(text.data(), text.size())};
}
inline Stack stack(std::span<const std::uint64_t> frames, bool native) {
  return {telltale_stack(frames.data(), frames.size(), native)};
}

inline void label(Address address, Symbol text) { telltale_label_symbol(address.value, text.id); }
inline void label(Address address, std::string_view text) { label(address, symbol(text)); }
inline void remove_label(Address address) { label(address, Symbol{}); }
inline void move_label(Address from, Address to) {
  telltale_move_label(reinterpret_cast<const void*>(from.value),
                      reinterpret_cast<const void*>(to.value));
}

/// These two act on the stream that the calling thread is in.
inline void name_stream(const char* name) { telltale_stream_name(name); }
inline void switch_stream(bool on) { telltale_stream_switch(nullptr, on); }

/// A stream for a fiber. Call `enter` when the fiber gets a thread and `leave` when it yields.
class Stream {
 public:
  explicit Stream(const char* name) : stream_(telltale_stream_open(name)) {}
  Stream(const Stream&) = delete;
  Stream& operator=(const Stream&) = delete;
  ~Stream() { telltale_stream_close(stream_); }

  void enter() { telltale_stream_enter(stream_); }
  static void leave() { telltale_stream_enter(nullptr); }
  void switch_to(bool on) {
    if (stream_ != nullptr) telltale_stream_switch(stream_, on);
  }

 private:
  telltale_stream* stream_;
};

/// A running count, total, minimum, maximum, mean and variance.
class Meter {
 public:
  explicit Meter(const char* name, const char* unit = "", const void* owner = nullptr)
      : meter_(telltale_meter_open(name, unit, owner)) {}
  Meter(const Meter&) = delete;
  Meter& operator=(const Meter&) = delete;
  ~Meter() { telltale_meter_close(meter_); }

  void add(double value) { telltale_meter_add(meter_, value); }

 private:
  telltale_meter* meter_;
};

}  // namespace telltale
