#include "control/record/program.hpp"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>

namespace telltale::control {
namespace {

constexpr std::array passed_signals{SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM};

// A terminal signals the whole process group, program included, except that a hang-up goes first
// to the session's leader alone.
bool program_has_it_already(const siginfo_t& signal, pid_t program) {
  if (signal.si_code != SI_KERNEL) return signal.si_pid == program;
  if (signal.si_signo == SIGALRM || getpgid(program) != getpgrp()) return false;
  return signal.si_signo != SIGHUP || getsid(0) != getpid();
}

}  // namespace

Program::Program(const std::vector<std::string>& command, int standard_error) {
  std::vector<char*> arguments;
  arguments.reserve(command.size() + 1);
  for (const std::string& word : command) arguments.push_back(const_cast<char*>(word.c_str()));
  arguments.push_back(nullptr);

  sigemptyset(&awaited_);
  sigaddset(&awaited_, SIGCHLD);
  for (const int signal : passed_signals) sigaddset(&awaited_, signal);
  sigset_t original_mask{};
  sigprocmask(SIG_BLOCK, &awaited_, &original_mask);
  const auto original_child_action = std::signal(SIGCHLD, SIG_DFL);
  // Orphans become children of this process, which can then tell when the last has gone.
  prctl(PR_SET_CHILD_SUBREAPER, 1);

  std::array<int, 2> failure{};
  if (pipe2(failure.data(), O_CLOEXEC) != 0 || (pid_ = fork()) < 0) {
    throw CannotRun(errno, std::generic_category(), command.front());
  }
  if (pid_ == 0) {
    std::signal(SIGCHLD, original_child_action);
    sigprocmask(SIG_SETMASK, &original_mask, nullptr);
    dup2(standard_error, STDERR_FILENO);
    execvp(arguments.front(), arguments.data());
    const int error = errno;
    _exit(write(failure[1], &error, sizeof error) > 0 ? 127 : 126);
  }
  close(failure[1]);
  int error = 0;
  const bool failed = read(failure[0], &error, sizeof error) > 0;
  close(failure[0]);
  if (failed) throw CannotRun(error, std::generic_category(), command.front());
}

int Program::wait() {
  while (reap() && !status_) {
    siginfo_t signal{};
    if (sigwaitinfo(&awaited_, &signal) < 0 || signal.si_signo == SIGCHLD) continue;
    if (!program_has_it_already(signal, pid_)) kill(pid_, signal.si_signo);
  }
  return status_.value_or(1);
}

bool Program::wait_for_descendants(std::optional<std::chrono::seconds> patience) {
  const auto start = std::chrono::steady_clock::now();
  while (reap()) {
    if (patience && std::chrono::steady_clock::now() - start >= *patience) return false;
    const timespec interval{.tv_sec = 0, .tv_nsec = 100'000'000};
    const int signal = sigtimedwait(&awaited_, nullptr, &interval);
    if (signal > 0 && signal != SIGCHLD) return false;
  }
  return true;
}

bool Program::reap() {
  for (;;) {
    int status = 0;
    const pid_t ended = waitpid(-1, &status, WNOHANG);
    if (ended <= 0) return ended == 0;
    if (ended == pid_ && !status_) {
      status_ = WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
    }
  }
}

}  // namespace telltale::control
