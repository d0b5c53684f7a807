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

// What follows goes straight to the kernel, past whatever wraps the C library's calls.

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

struct FileIdentity {
  std::uint64_t device = 0;
  std::uint64_t inode = 0;
  bool operator==(const FileIdentity&) const = default;
};
struct FileStatus {
  FileIdentity identity;
  std::uint64_t size = 0;
  bool is_regular = false;
  bool is_deleted = false;
};
std::optional<FileStatus> status_of(int descriptor);
std::optional<FileIdentity> identity_of(int descriptor);
std::optional<FileIdentity> identity_of(const char* path);

/// Opens `path`, but only if it is that very file. Fails with ESTALE if it is another.
Descriptor open_known(const char* path, FileIdentity identity, int flags);
bool cut_file(int descriptor, std::uint64_t size);

/// 0 or an errno. `written` is how much went in even so.
int write_all(int descriptor, format::Bytes bytes, std::size_t& written);
int write_at(int descriptor, format::Bytes bytes, std::uint64_t offset);
int write_all(int descriptor, std::string_view text);
/// As much as there is.
format::Bytes read_at(int descriptor, format::Buffer buffer, std::uint64_t offset);
std::string_view read_small_file(const char* path, format::Buffer buffer);

// A lock on one byte of a file belongs to the open file and not to a descriptor, so it lasts while
// the file is mapped, whatever the host closes, and ends with the process or its exec.
enum class Lock : std::uint8_t {
  free,
  held,     ///< By another open file.
  unknown,  ///< The file system has no locks.
};
/// Gives the state before: the lock is now the caller's if that was `free`.
Lock take_lock(int descriptor, int byte);
Lock lock_state(int descriptor, int byte);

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

/// Null in a set-uid program, and for an empty value. Works before the C library has started.
const char* environment(const char* name);
std::string_view error_text(int error);
std::uint64_t random_bits();
pid_t thread_id();
/// False also for a main thread that has exited while others run on.
bool thread_lives(pid_t thread);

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
