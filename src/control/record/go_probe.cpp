#include "control/record/go_probe.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <unistd.h>

#include <climits>
#include <csignal>
#include <deque>
#include <system_error>

#include "base/output.hpp"
#include "control/record/go_lines.hpp"
#include "control/record/go_programs.hpp"

namespace telltale::control {
namespace {

using observe::Time;

/// Keeps a cycle's line with its process, and writes both to the trace.
class CycleSink {
 public:
  CycleSink(const std::string& part, bool ring_mode, int pipe)
      : programs_(part, pipe), ring_mode_(ring_mode) {}

  void take(const std::string& line, Time began) try {
    if (has_failed_) return;
    waiting_.push_back(programs_.identify(line, began));
    if (waiting_.size() > cycles_in_ring_mode) waiting_.pop_front();
    if (!ring_mode_) write();
  } catch (const std::exception& error) {
    fail(error);
  }

  void close() try {
    if (has_failed_) return;
    write();
    programs_.close();
  } catch (const std::exception& error) {
    fail(error);
  }

 private:
  static constexpr std::size_t cycles_in_ring_mode = 50'000;

  void write() {
    for (; !waiting_.empty(); waiting_.pop_front()) programs_.write(waiting_.front());
    programs_.flush();
  }
  // The program's own output must go on all the same.
  void fail(const std::exception& error) {
    has_failed_ = true;
    warn(fmt::format("Go's collections are no longer recorded: {}", error.what()));
  }

  GoPrograms programs_;
  bool ring_mode_;
  bool has_failed_ = false;
  std::deque<GoPrograms::Identified> waiting_;
};

void pass_on(std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = write(STDERR_FILENO, bytes.data(), bytes.size());
    pollfd room{STDERR_FILENO, POLLOUT, 0};
    if (written < 0 && errno != EINTR && (errno != EAGAIN || poll(&room, 1, -1) < 0)) return;
    bytes.remove_prefix(std::max<ssize_t>(written, 0));
  }
}

void read_standard_error(int pipe, CycleSink& sink, bool passes_lines) {
  constexpr int patience_in_milliseconds = 1000;
  GoLines lines(
      [&](std::string_view own) {
        if (!passes_lines) pass_on(own);
      },
      [&](const std::string& line, Time began) { sink.take(line, began); });
  std::vector<char> written(std::size_t{64} << 10);  // No less than a page, the largest packet.
  for (;;) {
    pollfd readable{pipe, POLLIN, 0};
    if (poll(&readable, 1, lines.is_waiting() ? patience_in_milliseconds : -1) == 0) {
      lines.give_up();
      continue;
    }
    const ssize_t size = read(pipe, written.data(), written.size());
    if (size < 0 && errno == EINTR) continue;
    if (size <= 0) break;
    const std::string_view bytes(written.data(), static_cast<std::size_t>(size));
    if (passes_lines) pass_on(bytes);
    lines.add(bytes, observe::read_clock());
  }
  lines.give_up();
  sink.close();
}

}  // namespace

GoProbe::GoProbe(const std::string& part, bool ring_mode) {
  const char* const given = std::getenv("GODEBUG");
  const std::string users = given != nullptr ? given : "";
  const bool user_wants_lines =
      users.find("gctrace=") != std::string::npos && users.find("gctrace=0") == std::string::npos;
  setenv("GODEBUG", (users.empty() ? "gctrace=1" : users + ",gctrace=1").c_str(), 1);

  // With O_DIRECT each write is read by itself, and takes a page of the pipe.
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC | O_DIRECT) != 0 || (reader_ = fork()) < 0) {
    throw std::system_error(errno, std::generic_category(), "the go probe");
  }
  if (reader_ != 0) {
    close(ends[0]);
    descriptor_ = ends[1];
    fcntl(descriptor_, F_SETPIPE_SZ, 1 << 20);
    return;
  }
  // It must outlast whatever ends the program, and hold nothing that another process waits for.
  for (const int signal :
       {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM, SIGPIPE, SIGTTOU}) {
    std::signal(signal, SIG_IGN);
  }
  dup2(ends[0], STDIN_FILENO);
  close(STDOUT_FILENO);
  close_range(STDERR_FILENO + 1, UINT_MAX, 0);
  open("/dev/null", O_WRONLY);
  CycleSink sink(part, ring_mode, STDIN_FILENO);
  read_standard_error(STDIN_FILENO, sink, user_wants_lines);
  _exit(0);
}

void GoProbe::let_go() {
  if (descriptor_ >= 0) close(std::exchange(descriptor_, -1));
}

}  // namespace telltale::control
