// What the recorder needs of Linux and glibc. Everything here is safe in a signal handler.
#pragma once

#include <signal.h>
#include <sys/types.h>

#include <optional>
#include <utility>

#include "guest/format/bytes.hpp"
#include "guest/os/text.hpp"
#include "guest/ring/shared.hpp"

namespace telltale::ring {

constexpr std::int64_t millisecond = 1'000'000;
constexpr std::int64_t second = 1000 * millisecond;

/// Makes a slow path invisible to the host and atomic to its signal handlers: errno is kept, and
/// neither cancellation nor an asynchronous signal (whose handler might longjmp) comes until it
/// ends. Faults stay deliverable, since blocking one would kill a host that uses it as a barrier.
class Shield {
 public:
  Shield();
  Shield(const Shield&) = delete;
  Shield& operator=(const Shield&) = delete;
  ~Shield();

 private:
  std::uint64_t mask_ = 0;
  int errno_;
  int cancel_state_ = 0;
};

/// Call under a Shield after a failed write, to take back the SIGXFSZ or SIGPIPE that came with it.
void discard_write_signal(int error);

/// Zeroed memory that costs nothing until touched. Empty on failure.
format::Buffer map_private(std::size_t size);
/// Atomically puts zeroed private memory, or part of a file, in the place of `memory`.
bool replace_with_private(format::Buffer memory);
bool replace_with_file(format::Buffer memory, int descriptor, std::uint64_t offset);
void unmap(format::Buffer memory);

class Mapping {
 public:
  explicit Mapping(std::size_t size) : memory_(map_private(size)) {}
  Mapping(const Mapping&) = delete;
  Mapping& operator=(const Mapping&) = delete;
  ~Mapping() { unmap(memory_); }

  [[nodiscard]] format::Buffer memory() const { return memory_; }
  [[nodiscard]] bool ok() const { return !memory_.empty(); }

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

// What follows goes straight to the kernel. A sanitizer or a profiler that wraps the C library's
// calls keeps state by number, and would confuse the drain thread's table with the host's.

class Descriptor {
 public:
  explicit Descriptor(int number = -1) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(other.release()) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  /// Keeps errno.
  ~Descriptor();

  [[nodiscard]] int get() const { return number_; }
  [[nodiscard]] bool ok() const { return number_ >= 0; }
  int release() { return std::exchange(number_, -1); }

 private:
  int number_;
};

/// Never inherited across exec, never waits for a FIFO, and creates files private to the user.
Descriptor open_file(const char* path, int flags, int folder = -1);
/// With the first free number from `lowest` on.
Descriptor duplicate(int descriptor, int lowest);
/// An inaccessible page that keeps the open file, and so its locks, alive. Empty on failure.
format::Buffer hold_open(int descriptor);
bool is_regular_file(int descriptor);

struct FileIdentity {
  std::uint64_t device = 0;
  std::uint64_t inode = 0;
  bool operator==(const FileIdentity&) const = default;
};
std::optional<FileIdentity> identity_of(int descriptor);
std::optional<FileIdentity> identity_of(const char* path);

/// 0 or an errno.
int write_at(int descriptor, format::Bytes bytes, std::uint64_t offset);
int write_all(int descriptor, std::string_view text);
/// As much as there is.
format::Bytes read_at(int descriptor, format::Buffer buffer, std::uint64_t offset);
std::string_view read_small_file(const char* path, format::Buffer buffer);

// A lock on one byte of a file belongs to the open file and not to a descriptor, so it lasts while
// the file is mapped, whatever the host closes, and ends with the process or its exec.
/// False only if someone else holds it.
bool try_lock(int descriptor, int byte);
bool is_locked(int descriptor, int byte);

/// Lists a folder without allocating.
class FolderReader {
 public:
  struct Entry {
    std::string_view name;
    std::uint64_t inode;
  };
  explicit FolderReader(int descriptor) : descriptor_(descriptor) {}
  std::optional<Entry> next();

 private:
  int descriptor_;
  std::size_t at_ = 0;
  std::size_t end_ = 0;
  alignas(8) std::array<char, 1024> buffer_{};
};

std::string_view folder_of(std::string_view path);
std::string_view name_of(std::string_view path);

/// Null in a set-uid program, and for an empty value.
const char* environment(const char* name);
std::string_view error_text(int error);
std::uint64_t random_bits();
pid_t thread_id();
bool thread_exists(pid_t thread);

void sleep_for(std::int64_t nanoseconds);
/// Returns when woken, when `word` is not `value`, or after `nanoseconds`.
void wait_on(const Shared<std::uint32_t>& word, std::uint32_t value, std::int64_t nanoseconds);
void wake(const Shared<std::uint32_t>& word);
/// Acts as a full fence on every thread of the process. False if the kernel cannot.
bool fence_all_threads();

/// A writer never waits for another thread, so it may use this only to space out attempts that
/// would succeed if all others were stopped.
template <class Condition>
bool wait_until(Condition done, std::int64_t patience) {
  constexpr std::int64_t step = millisecond / 4;
  for (std::int64_t waited = 0; !done(); waited += step) {
    if (waited >= patience) return false;
    sleep_for(step);
  }
  return true;
}

}  // namespace telltale::ring
