// troubled TROUBLE spans|bare: handles 150 small jobs, two of which meet the trouble. Each trouble
// lasts so long that a busy machine cannot hide it. With "none" there is no trouble.
#include <pthread.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <chrono>
#include <csignal>
#include <cstdint>
#include <cstdlib>
#include <ctime>
#include <mutex>
#include <semaphore>
#include <string_view>
#include <telltale/telltale.hpp>
#include <thread>

namespace {

using namespace std::chrono_literals;

constexpr auto long_time = 400ms;

constinit telltale::Span<int> job_span{"shop.job", {"number"}};
volatile std::uint64_t checksum;
std::mutex stock_mutex;
std::binary_semaphore helper_has_begun(0);
std::array<int, 2> quotes;

// Each does something after its last call, which would otherwise replace its frame.

[[gnu::noinline]] void count_stock() {
  const std::lock_guard lock(stock_mutex);
  checksum = checksum + 1;
}

[[gnu::noinline]] void print_labels() {
  std::this_thread::sleep_for(long_time);
  checksum = checksum + 2;
}

[[gnu::noinline]] void read_quote() {
  char quote = 0;
  checksum = checksum + read(quotes[0], &quote, 1);
}

bool has_run_long(std::clock_t since) { return std::clock() - since > CLOCKS_PER_SEC * 3 / 10; }

[[gnu::noinline]] void plan_route() {
  for (const std::clock_t start = std::clock(); !has_run_long(start);) {
    for (int i = 0; i < 1'000'000; ++i) checksum = checksum * 3 + i;
  }
}

[[gnu::noinline]] void clear_shelves() {
  constexpr std::size_t size = 16 << 20;
  for (const std::clock_t start = std::clock(); !has_run_long(start);) {
    void* memory = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    madvise(memory, size, MADV_NOHUGEPAGE);
    for (std::size_t at = 0; at < size; at += 4096) static_cast<volatile char*>(memory)[at] = 1;
    munmap(memory, size);
  }
}

void be_stopped() {
  const pid_t self = getpid();
  const pid_t child = fork();
  if (child == 0) {
    kill(self, SIGSTOP);
    std::this_thread::sleep_for(long_time);
    kill(self, SIGCONT);
    _exit(0);
  }
  waitpid(child, nullptr, 0);
}

void help(std::string_view trouble) {
  pthread_setname_np(pthread_self(), "stocktaker");
  std::unique_lock lock(stock_mutex, std::defer_lock);
  if (trouble == "lock") lock.lock();
  helper_has_begun.release();
  print_labels();
  if (trouble == "pipe" && write(quotes[1], "q", 1) != 1) std::abort();
}

void meet(std::string_view trouble) {
  if (trouble == "lock") count_stock();
  if (trouble == "pipe") read_quote();
  if (trouble == "sleep") print_labels();
  if (trouble == "cpu") plan_route();
  if (trouble == "faults") clear_shelves();
  if (trouble == "stop") be_stopped();
}

}  // namespace

int main(int count, char** arguments) {
  if (count != 3 || pipe(quotes.data()) != 0) return 2;
  const std::string_view trouble = arguments[1];
  const bool in_spans = std::string_view(arguments[2]) == "spans";
  for (int number = 0; number < 150; ++number) {
    const bool is_troubled = number == 50 || number == 100;
    std::jthread helper;
    if (is_troubled && (trouble == "lock" || trouble == "pipe")) {
      helper = std::jthread(help, trouble);
      helper_has_begun.acquire();
    }
    if (in_spans) {
      const auto span = job_span.begin(number);
      if (is_troubled) meet(trouble);
    } else if (is_troubled) {
      meet(trouble);
    }
    std::this_thread::sleep_for(2ms);
  }
}
