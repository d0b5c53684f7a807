#include "host.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstring>
#include <map>

namespace host {
namespace {

std::map<std::string, void (*)()>& scenarios() {
  static std::map<std::string, void (*)()> all;
  return all;
}

char** arguments;

}  // namespace

Scenario::Scenario(const char* name, void (*play)()) { scenarios()[name] = play; }

void require(bool holds, const char* condition, const char* file, int line) {
  if (holds) return;
  std::fprintf(stderr, "%s:%d: %s does not hold\n", file, line, condition);
  _exit(3);
}

const char* text_argument(std::size_t index) { return arguments[index]; }
std::uint64_t argument(std::size_t index) { return std::strtoull(arguments[index], nullptr, 10); }

void emit_ticks(std::uint32_t writer, std::uint64_t count, std::uint64_t from) {
  for (std::uint64_t n = from; n < from + count; ++n) tick(writer, n);
}

std::atomic<std::uint64_t>& progress(std::uint32_t writer) {
  constexpr std::size_t size = 4096;
  static void* const counters = [] {
    const int file = open("progress", O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    REQUIRE(ftruncate(file, size) == 0);
    return mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  }();
  return static_cast<std::atomic<std::uint64_t>*>(counters)[writer * 8];
}

void say(const std::string& line) {
  std::puts(line.c_str());
  std::fflush(stdout);
}

void await_line() {
  for (int got = 0; got != '\n' && got != EOF;) got = std::getchar();
}

void sleep_ms(int milliseconds) {
  std::this_thread::sleep_for(std::chrono::milliseconds(milliseconds));
}

std::uint64_t status_number(const char* name) {
  std::FILE* const status = std::fopen("/proc/self/status", "r");
  const std::size_t length = std::strlen(name);
  std::uint64_t number = 0;
  for (char line[256]; std::fgets(line, sizeof line, status) != nullptr;) {
    if (std::strncmp(line, name, length) == 0)
      number = std::strtoull(line + length + 1, nullptr, 10);
  }
  std::fclose(status);
  return number;
}

SCENARIO(sanitizer) {
#if defined(__SANITIZE_THREAD__)
  say("thread");
#elif defined(__SANITIZE_ADDRESS__)
  say("address");
#endif
}

}  // namespace host

int main(int count, char** words) {
  REQUIRE(count >= 2 && host::scenarios().contains(words[1]));
  host::arguments = words + 2;
  host::scenarios()[words[1]]();
}
