#include "support/process.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <ostream>
#include <system_error>
#include <thread>
#include <utility>

#include "support/files.hpp"

namespace telltale::test {
namespace {

int checked(int result, const char* what) {
  if (result < 0) throw std::system_error(errno, std::generic_category(), what);
  return result;
}

// Output goes to memory files rather than pipes, so a child never waits for the test to read.
int make_capture() {
  const int descriptor = checked(memfd_create("output", MFD_CLOEXEC), "memfd_create");
  checked(fcntl(descriptor, F_SETFL, O_APPEND), "fcntl");
  return descriptor;
}

std::string captured(int descriptor) {
  return read_file("/proc/self/fd/" + std::to_string(descriptor));
}

std::vector<std::string> environment_with(const std::map<std::string, std::string>& added) {
  std::vector<std::string> entries;
  for (char** each = environ; *each != nullptr; ++each) {
    const std::string entry = *each;
    if (!entry.starts_with("TELLTALE_") && !added.contains(entry.substr(0, entry.find('=')))) {
      entries.push_back(entry);
    }
  }
  for (const auto& [name, value] : added) entries.emplace_back(name).append("=").append(value);
  return entries;
}

std::vector<char*> pointers_to(const std::vector<std::string>& strings) {
  std::vector<char*> pointers(strings.size() + 1);
  std::ranges::transform(strings, pointers.begin(),
                         [](const std::string& text) { return const_cast<char*>(text.c_str()); });
  return pointers;
}

double seconds(const timeval& time) {
  return static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_usec) / 1e6;
}

}  // namespace

std::ostream& operator<<(std::ostream& stream, const Outcome& outcome) {
  return stream << "status " << outcome.status << (outcome.timed_out ? " (timed out)" : "")
                << "\nstandard output:\n"
                << outcome.out.substr(0, 4000) << "\nstandard error:\n"
                << outcome.err.substr(0, 8000);
}

Child::Child(const std::vector<std::string>& command, const RunOptions& options)
    : deadline_(std::chrono::steady_clock::now() + options.timeout),
      out_(make_capture()),
      err_(make_capture()) {
  std::signal(SIGPIPE, SIG_IGN);  // A child need not read its input.
  std::array<int, 2> pipe{};
  checked(pipe2(pipe.data(), O_CLOEXEC), "pipe");
  const std::vector<std::string> environment = environment_with(options.environment);
  const std::vector<char*> variables = pointers_to(environment);
  const std::vector<char*> arguments = pointers_to(command);

  pid_ = checked(fork(), "fork");
  if (pid_ == 0) {
    setpgid(0, 0);
    for (const int signal : {SIGPIPE, SIGINT, SIGQUIT, SIGHUP}) std::signal(signal, SIG_DFL);
    dup2(pipe[0], STDIN_FILENO);
    dup2(out_, STDOUT_FILENO);
    dup2(err_, STDERR_FILENO);
    if (options.folder.empty() || chdir(options.folder.c_str()) == 0) {
      execvpe(arguments[0], arguments.data(), variables.data());
    }
    _exit(127);
  }
  setpgid(pid_, pid_);
  close(pipe[0]);
  input_ = pipe[1];
  fcntl(input_, F_SETFL, O_NONBLOCK);
  send(options.input);
  if (!options.keep_input_open) close_input();
}

Child::~Child() {
  if (pid_ != 0) {
    ::kill(-pid_, SIGKILL);
    waitpid(pid_, nullptr, 0);
  }
  close_input();
  close(out_);
  close(err_);
}

void Child::send(std::string_view text) const {
  pollfd writable{input_, POLLOUT, 0};
  while (!text.empty() && poll(&writable, 1, static_cast<int>(time_left().count())) > 0) {
    const ssize_t written = write(input_, text.data(), text.size());
    if (written < 0) return;
    text.remove_prefix(static_cast<std::size_t>(written));
  }
}

void Child::kill(int signal) const {
  if (pid_ != 0) ::kill(pid_, signal);
}

std::string Child::output() const { return captured(out_); }

bool Child::await_output(std::string_view text) const {
  const auto appeared = [&] { return output().find(text) != std::string::npos; };
  eventually([&] { return appeared() || ended(); }, time_left());
  return appeared();
}

Outcome Child::wait() {
  close_input();
  Outcome outcome;
  outcome.timed_out = !eventually([&] { return ended(); }, time_left());
  if (outcome.timed_out) ::kill(-pid_, SIGKILL);
  int status = 0;
  rusage usage{};
  checked(wait4(std::exchange(pid_, 0), &status, 0, &usage), "wait4");
  outcome.signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
  outcome.status = WIFSIGNALED(status) ? 128 + outcome.signal : WEXITSTATUS(status);
  outcome.out = captured(out_);
  outcome.err = captured(err_);
  outcome.cpu_seconds = seconds(usage.ru_utime) + seconds(usage.ru_stime);
  outcome.peak_kilobytes = usage.ru_maxrss;
  return outcome;
}

bool Child::ended() const {
  siginfo_t info{};
  checked(waitid(P_PID, static_cast<id_t>(pid_), &info, WEXITED | WNOHANG | WNOWAIT), "waitid");
  return info.si_pid != 0;
}

std::chrono::milliseconds Child::time_left() const {
  const auto left = deadline_ - std::chrono::steady_clock::now();
  return std::max(std::chrono::ceil<std::chrono::milliseconds>(left), {});
}

void Child::close_input() {
  if (input_ >= 0) close(std::exchange(input_, -1));
}

Outcome run(const std::vector<std::string>& command, const RunOptions& options) {
  return Child(command, options).wait();
}

bool eventually(const std::function<bool()>& condition, std::chrono::milliseconds timeout) {
  const auto deadline = std::chrono::steady_clock::now() + timeout;
  while (!condition()) {
    if (std::chrono::steady_clock::now() > deadline) return false;
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
  return true;
}

bool on_path(const std::string& program) {
  return run({"sh", "-c", "command -v \"$0\"", program}).status == 0;
}

}  // namespace telltale::test
