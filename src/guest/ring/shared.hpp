// Words that threads, signal handlers and other processes share. Zeroed memory is a valid value.
#pragma once

#include <array>
#include <cstdint>
#include <cstring>

#include "guest/os/text.hpp"

#if defined(__SANITIZE_THREAD__)
#define TELLTALE_THREAD_SANITIZER
#elif defined(__has_feature)
#if __has_feature(thread_sanitizer)
#define TELLTALE_THREAD_SANITIZER
#endif
#endif

namespace telltale::ring {

/// How often a reader tries again when a writer gets in its way. A sound writer never does so this
/// many times running, and an unsound one must not hold the reader for good.
constexpr int max_retries = 10000;

/// `get` and `set` order nothing. Read-modify-writes, `load` and `store` are sequentially
/// consistent.
template <class T>
class Shared {
 public:
  [[nodiscard]] T get() const { return read<__ATOMIC_RELAXED>(); }
  [[nodiscard]] T acquire() const { return read<__ATOMIC_ACQUIRE>(); }
  [[nodiscard]] T load() const { return read<__ATOMIC_SEQ_CST>(); }
  void set(T value) { __atomic_store(&value_, &value, __ATOMIC_RELAXED); }
  void release(T value) { __atomic_store(&value_, &value, __ATOMIC_RELEASE); }
  void store(T value) { __atomic_store(&value_, &value, __ATOMIC_SEQ_CST); }

  bool replace(T expected, T value) {
    return __atomic_compare_exchange(&value_, &expected, &value, false, __ATOMIC_SEQ_CST,
                                     __ATOMIC_SEQ_CST);
  }
  /// These return the value before.
  T exchange(T value) { return __atomic_exchange_n(&value_, value, __ATOMIC_SEQ_CST); }
  T add(T amount) { return __atomic_fetch_add(&value_, amount, __ATOMIC_SEQ_CST); }
  T subtract(T amount) { return __atomic_fetch_sub(&value_, amount, __ATOMIC_SEQ_CST); }
  T set_bits(T bits) { return __atomic_fetch_or(&value_, bits, __ATOMIC_SEQ_CST); }
  T clear_bits(T bits) { return __atomic_fetch_and(&value_, ~bits, __ATOMIC_SEQ_CST); }
  void raise_to(T value) {
    for (T seen = get(); seen < value && !replace(seen, value); seen = get()) {
    }
  }

  [[nodiscard]] const T* address() const { return &value_; }

 private:
  // The builtins that end in _n would be shorter, but clang 14 refuses them an enum.
  template <int Order>
  [[nodiscard]] T read() const {
    T value;
    __atomic_load(&value_, &value, Order);
    return value;
  }

  T value_;
};

// Much of the ring is read optimistically: take a version, copy, and keep the copy only if the
// version still holds. A writer changes the version, calls `before_overwriting` and then writes; a
// reader copies, calls `before_validating` and then looks again. The two fences are partners: a
// reader that saw any new byte must see the new version. ThreadSanitizer models neither them nor a
// copy that is allowed to race, so under it the copy is hidden.
#ifdef TELLTALE_THREAD_SANITIZER
inline void before_overwriting() {}
inline void before_validating() {}
__attribute__((no_sanitize("thread"), noinline)) inline void optimistic_copy(void* to,
                                                                             const void* from,
                                                                             std::size_t size) {
  for (std::size_t i = 0; i < size; ++i) {
    static_cast<volatile char*>(to)[i] = static_cast<const volatile char*>(from)[i];
  }
}
#else
inline void before_overwriting() { __atomic_thread_fence(__ATOMIC_RELEASE); }
inline void before_validating() { __atomic_thread_fence(__ATOMIC_ACQUIRE); }
inline void optimistic_copy(void* to, const void* from, std::size_t size) {
  std::memcpy(to, from, size);
}
#endif

/// Plain data that is copied in and out whole; a version elsewhere says whether a copy is torn.
template <class T>
class Optimistic {
 public:
  [[nodiscard]] T get() const {
    T value;
    optimistic_copy(&value, bytes_.data(), sizeof value);
    return value;
  }
  void set(const T& value) { optimistic_copy(bytes_.data(), &value, sizeof value); }

 private:
  alignas(8) std::array<std::uint8_t, sizeof(T)> bytes_;
};

/// Text of fewer than `Capacity` bytes. A torn copy is a mix of two texts, and still ends.
template <std::size_t Capacity>
class SharedText {
 public:
  void read(Text<Capacity>& text) const {
    text.clear();
    for (std::size_t i = 0; i + 1 < Capacity; ++i) {
      const char character = characters_[i].get();
      if (character == '\0') break;
      text.add(character);
    }
  }
  [[nodiscard]] Text<Capacity> get() const {
    Text<Capacity> text;
    read(text);
    return text;
  }
  void set(std::string_view text) {
    std::size_t size = std::min(text.size(), Capacity - 1);
    while (size != 0 && size < text.size() && (text[size] & 0xc0) == 0x80) --size;  // Whole UTF-8.
    characters_[size].set('\0');
    for (std::size_t i = 0; i < size; ++i) characters_[i].set(text[i]);
  }

 private:
  std::array<Shared<char>, Capacity> characters_;
};

}  // namespace telltale::ring
