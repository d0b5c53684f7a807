#include "guest/os/system.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <linux/membarrier.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <bit>
#include <cerrno>
#include <cstdlib>
#include <ctime>

namespace telltale::ring {
namespace {

// The kernel's own 64-bit signal set: glibc's is 128 bytes, which is dear on a signal stack.
constexpr std::uint64_t signal_bit(int signal) { return std::uint64_t{1} << (signal - 1); }
constexpr int glibc_cancel_signal = 32;
constexpr int glibc_setuid_signal = 33;
constexpr std::uint64_t deferred_signals =
    ~(signal_bit(SIGSEGV) | signal_bit(SIGBUS) | signal_bit(SIGFPE) | signal_bit(SIGILL) |
      signal_bit(SIGTRAP) | signal_bit(SIGSYS) | signal_bit(glibc_cancel_signal) |
      signal_bit(glibc_setuid_signal));

timespec to_timespec(std::int64_t nanoseconds) {
  return {nanoseconds / second, nanoseconds % second};
}

// A raw call, because to a sanitizer or an allocator that wraps mmap this is no new memory.
bool remap(format::Buffer memory, int flags, int descriptor, std::uint64_t offset) {
  return syscall(SYS_mmap, memory.data(), memory.size(), PROT_READ | PROT_WRITE, flags | MAP_FIXED,
                 descriptor, offset) != -1;
}

struct flock byte_lock(int byte) {
  struct flock lock = {};
  lock.l_type = F_WRLCK;
  lock.l_whence = SEEK_SET;
  lock.l_start = byte;
  lock.l_len = 1;
  return lock;
}

template <class Write>
int write_fully(std::size_t size, Write write_from) {
  for (std::size_t done = 0; done < size;) {
    const ssize_t written = write_from(done);
    if (written > 0) {
      done += static_cast<std::size_t>(written);
    } else if (written == 0 || errno != EINTR) {
      const int error = written == 0 ? EIO : errno;
      discard_write_signal(error);
      return error;
    }
  }
  return 0;
}

}  // namespace

Shield::Shield() : errno_(errno) {
  syscall(SYS_rt_sigprocmask, SIG_BLOCK, &deferred_signals, &mask_, sizeof mask_);
  pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state_);
}

Shield::~Shield() {
  pthread_setcancelstate(cancel_state_, nullptr);
  errno = errno_;  // Before a waiting handler runs, and so also if it never returns.
  syscall(SYS_rt_sigprocmask, SIG_SETMASK, &mask_, nullptr, sizeof mask_);
}

void discard_write_signal(int error) {
  if (error != EFBIG && error != EPIPE) return;
  const std::uint64_t signal = signal_bit(error == EFBIG ? SIGXFSZ : SIGPIPE);
  const timespec no_wait{};
  syscall(SYS_rt_sigtimedwait, &signal, nullptr, &no_wait, sizeof signal);
}

format::Buffer map_private(std::size_t size) {
  void* const memory = mmap(nullptr, size, PROT_READ | PROT_WRITE,
                            MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (memory == MAP_FAILED) return {};
  // Or touching one page of a sparse table could cost 2 MB.
  if (size >= std::size_t{1} << 20) madvise(memory, size, MADV_NOHUGEPAGE);
  return {static_cast<std::uint8_t*>(memory), size};
}

bool replace_with_private(format::Buffer memory) {
  return remap(memory, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
}

bool replace_with_file(format::Buffer memory, int descriptor, std::uint64_t offset) {
  return remap(memory, MAP_SHARED, descriptor, offset);
}

void unmap(format::Buffer memory) {
  if (!memory.empty()) munmap(memory.data(), memory.size());
}

Descriptor::~Descriptor() {
  if (number_ < 0) return;
  const int error = errno;
  syscall(SYS_close, number_);
  errno = error;
}

Descriptor open_file(const char* path, int flags, int folder) {
  return Descriptor(
      static_cast<int>(syscall(SYS_openat, folder < 0 ? AT_FDCWD : folder, path,
                               flags | O_CLOEXEC | O_NOCTTY | O_NONBLOCK, S_IRUSR | S_IWUSR)));
}

Descriptor duplicate(int descriptor, int lowest) {
  return Descriptor(
      static_cast<int>(syscall(SYS_fcntl, descriptor, F_DUPFD_CLOEXEC, long{lowest})));
}

format::Buffer hold_open(int descriptor) {
  const long page =
      syscall(SYS_mmap, nullptr, 1L, long{PROT_NONE}, long{MAP_SHARED}, descriptor, 0L);
  if (page == -1) return {};
  return {std::bit_cast<std::uint8_t*>(page), 1};
}

bool is_regular_file(int descriptor) {
  struct stat status = {};
  return syscall(SYS_fstat, descriptor, &status) == 0 && S_ISREG(status.st_mode);
}

std::optional<FileIdentity> identity_of(int descriptor) {
  struct stat status = {};
  if (syscall(SYS_fstat, descriptor, &status) != 0) return std::nullopt;
  return FileIdentity{status.st_dev, status.st_ino};
}

std::optional<FileIdentity> identity_of(const char* path) {
  struct stat status = {};
  if (stat(path, &status) != 0) return std::nullopt;
  return FileIdentity{status.st_dev, status.st_ino};
}

int write_at(int descriptor, format::Bytes bytes, std::uint64_t offset) {
  return write_fully(bytes.size(), [&](std::size_t done) {
    return syscall(SYS_pwrite64, descriptor, bytes.data() + done, bytes.size() - done,
                   offset + done);
  });
}

int write_all(int descriptor, std::string_view text) {
  return write_fully(text.size(), [&](std::size_t done) {
    return syscall(SYS_write, descriptor, text.data() + done, text.size() - done);
  });
}

format::Bytes read_at(int descriptor, format::Buffer buffer, std::uint64_t offset) {
  std::size_t done = 0;
  while (done < buffer.size()) {
    const ssize_t got =
        syscall(SYS_pread64, descriptor, buffer.data() + done, buffer.size() - done, offset + done);
    if (got > 0) {
      done += static_cast<std::size_t>(got);
    } else if (got == 0 || errno != EINTR) {
      break;
    }
  }
  return buffer.first(done);
}

std::string_view read_small_file(const char* path, format::Buffer buffer) {
  const Descriptor file = open_file(path, O_RDONLY);
  return file.ok() ? format::as_text(read_at(file.get(), buffer, 0)) : std::string_view();
}

bool try_lock(int descriptor, int byte) {
  struct flock lock = byte_lock(byte);
  return syscall(SYS_fcntl, descriptor, F_OFD_SETLK, &lock) == 0 ||
         (errno != EAGAIN && errno != EACCES);
}

bool is_locked(int descriptor, int byte) {
  struct flock lock = byte_lock(byte);
  // Where locks do not work nothing can be taken for dead.
  return syscall(SYS_fcntl, descriptor, F_OFD_GETLK, &lock) != 0 || lock.l_type != F_UNLCK;
}

std::optional<FolderReader::Entry> FolderReader::next() {
  if (at_ == end_) {
    const ssize_t got = syscall(SYS_getdents64, descriptor_, buffer_.data(), buffer_.size());
    if (got <= 0) return std::nullopt;
    at_ = 0;
    end_ = static_cast<std::size_t>(got);
  }
  const char* const entry = buffer_.data() + at_;
  at_ += format::load<std::uint16_t>(entry + offsetof(dirent64, d_reclen));
  return Entry{entry + offsetof(dirent64, d_name),
               format::load<std::uint64_t>(entry + offsetof(dirent64, d_ino))};
}

std::string_view folder_of(std::string_view path) {
  const std::size_t slash = path.rfind('/');
  return slash == std::string_view::npos ? "." : before(path, std::max<std::size_t>(slash, 1));
}

std::string_view name_of(std::string_view path) { return from(path, path.rfind('/') + 1); }

const char* environment(const char* name) {
  const char* const value = secure_getenv(name);
  return value != nullptr && *value != '\0' ? value : nullptr;
}

std::string_view error_text(int error) {
  const char* const text = strerrordesc_np(error);  // Unlike strerror, it loads no locale.
  return text != nullptr ? text : "unknown error";
}

std::uint64_t random_bits() {
  timespec time{};
  clock_gettime(CLOCK_REALTIME, &time);
  std::uint64_t bits = 0;
  if (getrandom(&bits, sizeof bits, GRND_NONBLOCK) == sizeof bits) return bits;
  return static_cast<std::uint64_t>(time.tv_sec * second + time.tv_nsec) ^
         static_cast<std::uint64_t>(thread_id()) << 40;
}

pid_t thread_id() { return gettid(); }

bool thread_exists(pid_t thread) { return tgkill(getpid(), thread, 0) == 0 || errno != ESRCH; }

void sleep_for(std::int64_t nanoseconds) {
  const timespec duration = to_timespec(nanoseconds);
  nanosleep(&duration, nullptr);
}

void wait_on(const Shared<std::uint32_t>& word, std::uint32_t value, std::int64_t nanoseconds) {
  const timespec duration = to_timespec(nanoseconds);
  syscall(SYS_futex, word.address(), FUTEX_WAIT_PRIVATE, value, &duration);
}

void wake(const Shared<std::uint32_t>& word) {
  syscall(SYS_futex, word.address(), FUTEX_WAKE_PRIVATE, 1);
}

bool fence_all_threads() {
  const auto membarrier = [](int command) { return syscall(SYS_membarrier, command, 0, 0) == 0; };
  return membarrier(MEMBARRIER_CMD_PRIVATE_EXPEDITED) ||
         (membarrier(MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED) &&
          membarrier(MEMBARRIER_CMD_PRIVATE_EXPEDITED));
}

}  // namespace telltale::ring
