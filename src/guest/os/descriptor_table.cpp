#include "guest/os/descriptor_table.hpp"

#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <climits>

namespace telltale::ring {
namespace {

// Initial-exec, because the other models may allocate on a thread's first access.
__thread DescriptorTable thread_table __attribute__((tls_model("initial-exec")));

bool close_numbers(int first, unsigned last, unsigned flags = 0) {
  constexpr long close_range_call = 436;  // On every architecture; older headers lack its name.
  return syscall(close_range_call, first, last, flags) == 0;
}

}  // namespace

DescriptorTable this_threads_table() { return thread_table; }

bool take_own_table(std::span<int> kept) {
  std::sort(kept.begin(), kept.end());
  // Not unshare(2), which containers forbid, and which would copy all of the host's table.
  constexpr unsigned unshare_first = 1U << 1;
  if (!close_numbers(kept.empty() ? 0 : kept.back() + 1, UINT_MAX, unshare_first)) return false;
  thread_table = DescriptorTable::own;
  // A copy of the host's would keep its pipes and sockets open. Its record locks belong to its
  // table, so closing the copies does not free them.
  int first = 0;
  for (const int number : kept) {
    if (number > first) close_numbers(first, static_cast<unsigned>(number - 1));
    first = std::max(first, number + 1);
  }
  return true;
}

void close_own_table() {
  if (thread_table == DescriptorTable::own) close_numbers(0, UINT_MAX);
}

}  // namespace telltale::ring
