#include "guest/os/system.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <linux/membarrier.h>
#include <pthread.h>
#include <sys/auxv.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <ctime>

/// The loader's record of where the kernel put argc, the arguments and the environment.
extern "C" void* __libc_stack_end;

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

struct flock byte_lock(int byte) {
  struct flock lock = {};
  lock.l_type = F_WRLCK;
  lock.l_whence = SEEK_SET;
  lock.l_start = byte;
  lock.l_len = 1;
  return lock;
}

template <class Write>
int write_fully(std::size_t size, std::size_t& done, Write write_rest) {
  for (done = 0; done < size;) {
    const ssize_t written = write_rest();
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

const char* first_environment(std::string_view name) {
  if (getauxval(AT_SECURE) != 0) return nullptr;
  const auto* const words = static_cast<const char* const*>(__libc_stack_end);
  const auto arguments = format::load<std::size_t>(words);
  for (const char* const* variable = words + arguments + 2; *variable != nullptr; ++variable) {
    const std::string_view text = *variable;
    if (text.find('=') == name.size() && before(text, name.size()) == name) {
      return *variable + name.size() + 1;
    }
  }
  return nullptr;
}

Shared<bool> library_has_started;

__attribute__((constructor(101))) void note_library_start() { library_has_started.set(true); }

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

std::optional<FileStatus> status_of(int descriptor) {
  struct stat status = {};
  if (syscall(SYS_fstat, descriptor, &status) != 0) return std::nullopt;
  return FileStatus{{status.st_dev, status.st_ino},
                    static_cast<std::uint64_t>(status.st_size),
                    S_ISREG(status.st_mode),
                    status.st_nlink == 0};
}

std::optional<FileIdentity> identity_of(int descriptor) {
  const auto status = status_of(descriptor);
  return status ? std::optional(status->identity) : std::nullopt;
}

std::optional<FileIdentity> identity_of(const char* path) {
  struct stat status = {};
  if (stat(path, &status) != 0) return std::nullopt;
  return FileIdentity{status.st_dev, status.st_ino};
}

Descriptor open_known(const char* path, FileIdentity identity, int flags) {
  // First by name, since to open a device or a pipe can have effects of its own.
  const auto named = identity_of(path);
  if (!named) return Descriptor();
  Descriptor file = named == identity ? open_file(path, flags) : Descriptor();
  if (named == identity && (!file.ok() || identity_of(file.get()) == identity)) return file;
  errno = ESTALE;
  return Descriptor();
}

bool cut_file(int descriptor, std::uint64_t size) {
  return syscall(SYS_ftruncate, descriptor, size) == 0;
}

int write_all(int descriptor, format::Bytes bytes, std::size_t& written) {
  return write_fully(bytes.size(), written, [&] {
    return syscall(SYS_write, descriptor, bytes.data() + written, bytes.size() - written);
  });
}

int write_at(int descriptor, format::Bytes bytes, std::uint64_t offset) {
  std::size_t done = 0;
  return write_fully(bytes.size(), done, [&] {
    return syscall(SYS_pwrite64, descriptor, bytes.data() + done, bytes.size() - done,
                   offset + done);
  });
}

int write_all(int descriptor, std::string_view text) {
  std::size_t written = 0;
  return write_all(descriptor, format::as_bytes(text), written);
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

Lock take_lock(int descriptor, int byte) {
  struct flock lock = byte_lock(byte);
  if (syscall(SYS_fcntl, descriptor, F_OFD_SETLK, &lock) == 0) return Lock::free;
  return errno == EAGAIN || errno == EACCES ? Lock::held : Lock::unknown;
}

Lock lock_state(int descriptor, int byte) {
  struct flock lock = byte_lock(byte);
  if (syscall(SYS_fcntl, descriptor, F_OFD_GETLK, &lock) != 0) return Lock::unknown;
  return lock.l_type == F_UNLCK ? Lock::free : Lock::held;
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
  const bool too_early = environ == nullptr && !library_has_started.get();
  const char* const value = too_early ? first_environment(name) : secure_getenv(name);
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

bool thread_lives(pid_t thread) {
  const pid_t process = getpid();
  if (thread != process) return tgkill(process, thread, 0) == 0 || errno != ESRCH;
  // It stays as a zombie. But the C library gives each thread a list of robust locks, which the
  // kernel takes away at its exit.
  void* list = nullptr;
  std::size_t size = 0;
  return syscall(SYS_get_robust_list, thread, &list, &size) != 0 || list != nullptr;
}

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
