// Mapping memory. Everything here is safe in a signal handler, and goes straight to the kernel: to
// a host or a probe that wraps mmap, the recorder's memory is not the program's.
#pragma once

#include <bit>

#include "guest/os/system.hpp"

namespace telltale::ring {

/// Zeroed memory that costs nothing until touched. Empty, with errno set, on failure.
format::Buffer map_private(std::size_t size);
/// The first `size` bytes of a file, shared. Likewise.
format::Buffer map_file(int descriptor, std::size_t size, bool writable = true);
/// Atomically puts zeroed private memory, or part of a file, in the place of `memory`.
bool replace_with_private(format::Buffer memory);
bool replace_with_file(format::Buffer memory, int descriptor, std::uint64_t offset);
void unmap(format::Buffer memory);
bool advise(format::Buffer memory, int advice);

/// An inaccessible page that keeps the open file, and so its locks, alive whatever the host closes.
/// A forked child does not get it. Empty on failure.
format::Buffer hold_open(int descriptor);

class Mapping {
 public:
  explicit Mapping(std::size_t size) : memory_(map_private(size)) {}
  Mapping(const Mapping&) = delete;
  Mapping& operator=(const Mapping&) = delete;
  ~Mapping() { unmap(memory_); }

  [[nodiscard]] format::Buffer memory() const { return memory_; }
  [[nodiscard]] bool ok() const { return !memory_.empty(); }
  template <class T>
  [[nodiscard]] T& as() const {
    return *reinterpret_cast<T*>(memory_.data());
  }

 private:
  format::Buffer memory_;
};

/// A table that is mapped on first use and lasts as long as the process. Null if that fails.
template <class T>
T* map_once(Shared<T*>& table, std::size_t size = sizeof(T)) {
  // Pairs with the exchange below, so that the mapping exists for whoever sees its address.
  if (T* const mapped = table.acquire()) return mapped;
  const Shield shield;
  const format::Buffer memory = map_private(size);
  if (!table.replace(nullptr, reinterpret_cast<T*>(memory.data()))) unmap(memory);
  return table.acquire();
}

/// Zeroed elements that never move, in address space that follows the highest index in use: each
/// segment is twice the one before, and is mapped when it is first reached.
template <class T, std::size_t FirstSize, std::size_t Limit>
class GrowingArray {
 public:
  static constexpr std::size_t segment_of(std::size_t index) {
    return std::bit_width(index / FirstSize + 1) - 1;
  }
  static constexpr std::size_t start_of(std::size_t segment) {
    return FirstSize * ((std::size_t{1} << segment) - 1);
  }
  static constexpr std::size_t size_of(std::size_t segment) { return FirstSize << segment; }
  static constexpr std::size_t segment_count = std::bit_width((Limit - 1) / FirstSize + 1);

  /// Null past the limit, or if the memory cannot be had.
  T* reach(std::size_t index) {
    if (index >= Limit) return nullptr;
    const std::size_t segment = segment_of(index);
    T* const first = map_once(segments_[segment], size_of(segment) * sizeof(T));
    return first != nullptr ? first + (index - start_of(segment)) : nullptr;
  }
  /// Null unless its segment has been reached.
  [[nodiscard]] T* find(std::size_t index) const {
    const std::size_t segment = segment_of(index);
    T* const first = segments_[segment].acquire();  // Pairs with the exchange in map_once.
    return first != nullptr ? first + (index - start_of(segment)) : nullptr;
  }
  /// For an element that has been reached.
  T& operator[](std::size_t index) const {
    const std::size_t segment = segment_of(index);
    return segments_[segment].get()[index - start_of(segment)];
  }
  /// No other thread may be using it.
  void release() {
    for (std::size_t segment = 0; segment < segment_count; ++segment) {
      if (T* const first = segments_[segment].exchange(nullptr)) {
        unmap({reinterpret_cast<std::uint8_t*>(first), size_of(segment) * sizeof(T)});
      }
    }
  }

 private:
  std::array<Shared<T*>, segment_count> segments_;
};

/// A mapped file may be cut short under its reader. While one of these lives, and once `install`
/// has been called, this thread then finds zeros in all of `memory` instead of dying.
class CutGuard {
 public:
  /// Takes over SIGBUS, so it is never called in a host.
  static void install();

  explicit CutGuard(format::Buffer memory);
  CutGuard(const CutGuard&) = delete;
  CutGuard& operator=(const CutGuard&) = delete;
  ~CutGuard();

 private:
  static void on_fault(int signal, siginfo_t* fault, void* context);

  format::Buffer memory_;
  const CutGuard* outer_;
};

}  // namespace telltale::ring
