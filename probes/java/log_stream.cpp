// Stands in for the JVM's log file. Only its unified log has causes, sizes and the time to reach a
// safepoint; JVMTI has none of them. The JVM flushes each line, so each reaches the ring at once,
// on the thread that wrote it.
#include <dlfcn.h>

#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "guest/logs/jvm_option.hpp"
#include "java/collector_log.hpp"
#include "probe.hpp"

namespace telltale::probe::java {
namespace {

// The stream's own lock guards these two.
constinit CollectorLog collector_log;
constinit ring::Text<512> unfinished_line;
constinit std::atomic<FILE*> log_stream;

ssize_t take_text(void* /*cookie*/, const char* data, std::size_t size) {
  for (std::string_view text(data, size); !text.empty();) {
    const std::size_t end = text.find('\n');
    unfinished_line.add(ring::before(text, end));
    if (end == std::string_view::npos) break;
    collector_log.take(unfinished_line.view());
    unfinished_line.clear();
    text = ring::from(text, end + 1);
  }
  return static_cast<ssize_t>(size);
}

int close_log(void* /*cookie*/) {
  log_stream = nullptr;
  collector_log.end_cycle();
  return 0;
}

// The JVM never closes its log, and its collector's threads may still be running.
void end_cycle_at_exit() {
  FILE* const stream = log_stream;
  if (stream == nullptr || ftrylockfile(stream) != 0) return;
  collector_log.end_cycle();
  funlockfile(stream);
}

FILE* open_log() {
  announce_runtime("java", "");
  std::atexit(end_cycle_at_exit);
  return log_stream = fopencookie(nullptr, "a", {nullptr, take_text, nullptr, close_log});
}

FILE* open_file(const char* function, std::atomic<decltype(&fopen)>& next, const char* path,
                const char* mode) {
  if (path != nullptr && std::strcmp(path, TELLTALE_JVM_LOG) == 0) return open_log();
  if (next == nullptr) next = reinterpret_cast<decltype(&fopen)>(dlsym(RTLD_NEXT, function));
  return next.load()(path, mode);
}

// JDK 8 refuses to start with -Xlog. Its launcher lacks a function that every later one has.
__attribute__((constructor)) void spare_old_launchers() {
  if (dlsym(RTLD_DEFAULT, "JLI_Launch") == nullptr ||
      dlsym(RTLD_DEFAULT, "JLI_InitArgProcessing") != nullptr) {
    dlerror();
    return;
  }
  char* const options = std::getenv(TELLTALE_JVM_VARIABLE);
  char* const ours = options != nullptr ? std::strstr(options, TELLTALE_JVM_OPTION) : nullptr;
  if (ours != nullptr) std::memset(ours, ' ', sizeof TELLTALE_JVM_OPTION - 1);
}

}  // namespace
}  // namespace telltale::probe::java

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): libc's names are reserved.
TELLTALE_PROBE_EXPORT FILE* fopen(const char* path, const char* mode) {
  static constinit std::atomic<decltype(&fopen)> next;
  return telltale::probe::java::open_file("fopen", next, path, mode);
}

TELLTALE_PROBE_EXPORT FILE* fopen64(const char* path, const char* mode) {
  static constinit std::atomic<decltype(&fopen)> next;
  return telltale::probe::java::open_file("fopen64", next, path, mode);
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
