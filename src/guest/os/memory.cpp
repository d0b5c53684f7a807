#include "guest/os/memory.hpp"

#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>

namespace telltale::ring {
namespace {

constexpr int read_and_write = PROT_READ | PROT_WRITE;
constexpr int sparse_private = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;

__thread const CutGuard* innermost_guard __attribute__((tls_model("initial-exec")));

struct MapRequest {
  std::uint8_t* place;  ///< Null for any.
  std::size_t size;
  int protection;
  int flags;
  int descriptor = -1;
  std::uint64_t offset = 0;
};

long map_plainly(const MapRequest& request) {
#ifdef TELLTALE_THREAD_SANITIZER
  // It must forget the accesses to whatever lay there before.
  if (request.place == nullptr) {
    return reinterpret_cast<long>(mmap(nullptr, request.size, request.protection, request.flags,
                                       request.descriptor, static_cast<off_t>(request.offset)));
  }
#endif
  const long flags = request.flags | (request.place != nullptr ? MAP_FIXED : 0);
  return syscall(SYS_mmap, request.place, request.size, long{request.protection}, flags,
                 long{request.descriptor}, request.offset);
}

/// After mlockall every new mapping counts against the limit on locked memory, however sparse. One
/// that grows from an unlocked page does not.
long map_unlocked(const MapRequest& request) {
  MapRequest first_page = request;
  first_page.place = nullptr;
  first_page.size = static_cast<std::size_t>(getpagesize());
  const long page = map_plainly(first_page);
  if (page == -1) return -1;
  syscall(SYS_munlock, page, first_page.size);
  const long flags = MREMAP_MAYMOVE | (request.place != nullptr ? MREMAP_FIXED : 0);
  const long grown = syscall(SYS_mremap, page, first_page.size, request.size, flags, request.place);
  if (grown == -1) unmap({std::bit_cast<std::uint8_t*>(page), first_page.size});
  return grown;
}

format::Buffer map(const MapRequest& request) {
  long address = map_plainly(request);
  if (address == -1 && errno == EAGAIN) address = map_unlocked(request);
  if (address == -1) return {};
  return {std::bit_cast<std::uint8_t*>(address), request.size};
}

}  // namespace

format::Buffer map_private(std::size_t size) {
  const format::Buffer memory = map({nullptr, size, read_and_write, sparse_private});
  // Or touching one page of a sparse table could cost 2 MB.
  if (memory.size() >= std::size_t{1} << 20) advise(memory, MADV_NOHUGEPAGE);
  return memory;
}

format::Buffer map_file(int descriptor, std::size_t size, bool writable) {
  return map({nullptr, size, writable ? read_and_write : PROT_READ, MAP_SHARED, descriptor});
}

bool replace_with_private(format::Buffer memory) {
  return !map({memory.data(), memory.size(), read_and_write, sparse_private}).empty();
}

bool replace_with_file(format::Buffer memory, int descriptor, std::uint64_t offset) {
  return !map({memory.data(), memory.size(), read_and_write, MAP_SHARED, descriptor, offset})
              .empty();
}

void unmap(format::Buffer memory) {
  const int error = errno;
  if (!memory.empty()) syscall(SYS_munmap, memory.data(), memory.size());
  errno = error;
}

bool advise(format::Buffer memory, int advice) {
  return syscall(SYS_madvise, memory.data(), memory.size(), long{advice}) == 0;
}

format::Buffer hold_open(int descriptor) {
  const format::Buffer page = map({nullptr, 1, PROT_NONE, MAP_SHARED, descriptor});
  if (!page.empty()) advise(page, MADV_DONTFORK);
  return page;
}

void CutGuard::install() {
  struct sigaction action = {};
  action.sa_sigaction = on_fault;
  action.sa_flags = SA_SIGINFO;
  sigaction(SIGBUS, &action, nullptr);
}

CutGuard::CutGuard(format::Buffer memory)
    : memory_(memory), outer_(std::exchange(innermost_guard, this)) {
  __atomic_signal_fence(__ATOMIC_SEQ_CST);  // Pairs with on_fault, which runs on this thread.
}

CutGuard::~CutGuard() {
  __atomic_signal_fence(__ATOMIC_SEQ_CST);  // Likewise.
  innermost_guard = outer_;
}

void CutGuard::on_fault(int signal, siginfo_t* fault, void* /*context*/) {
  const auto address = reinterpret_cast<std::uintptr_t>(fault->si_addr);
  for (const CutGuard* guard = innermost_guard; guard != nullptr; guard = guard->outer_) {
    const auto start = reinterpret_cast<std::uintptr_t>(guard->memory_.data());
    if (address - start < guard->memory_.size() && replace_with_private(guard->memory_)) return;
  }
  ::signal(signal, SIG_DFL);
  raise(signal);
}

}  // namespace telltale::ring
