// Runs one program and takes its output as it comes.
#pragma once

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <stdexcept>
#include <string>
#include <vector>

#include "measure.hpp"

namespace telltale::bench {

using Command = std::vector<std::string>;

struct Usage {
  double cpu_seconds = 0;
  double wall_seconds = 0;
  double peak_mb = 0;
};

/// Calls `take` with each line of standard output. Throws unless the program succeeds.
Usage run(Command command, auto&& take) {
  std::vector<char*> arguments;
  for (std::string& word : command) arguments.push_back(word.data());
  arguments.push_back(nullptr);
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) throw std::runtime_error("cannot make a pipe");
  fcntl(ends[0], F_SETPIPE_SZ, 1 << 20);
  const double start = seconds_of(CLOCK_MONOTONIC);
  // Not posix_spawn, whose child would inherit this process's peak memory as its own.
  const pid_t child = fork();
  if (child == 0) {
    dup2(ends[1], STDOUT_FILENO);
    execvp(arguments[0], arguments.data());
    _exit(127);
  }
  close(ends[1]);
  std::string text;
  std::vector<char> piece(std::size_t{256} << 10);
  for (ssize_t size = 0; (size = read(ends[0], piece.data(), piece.size())) > 0;) {
    text.append(piece.data(), static_cast<std::size_t>(size));
    std::size_t done = 0;
    for (std::size_t end = 0; (end = text.find('\n', done)) != std::string::npos; done = end + 1) {
      take(std::string_view(text).substr(done, end - done));
    }
    text.erase(0, done);
  }
  close(ends[0]);
  int status = -1;
  rusage used{};
  if (child < 0 || wait4(child, &status, 0, &used) != child || status != 0) {
    throw std::runtime_error(command[0] + " failed");
  }
  return {cpu_seconds_of(used), seconds_of(CLOCK_MONOTONIC) - start,
          static_cast<double>(used.ru_maxrss) / 1024};
}

/// How well a command uses the cores; the target is for two. Returns its median run.
inline Usage show_cores(const std::string& what, const Command& command) {
  std::vector<Usage> usages(5);
  for (Usage& usage : usages) usage = run(command, [](std::string_view) {});
  std::ranges::sort(usages, {}, &Usage::wall_seconds);
  const Usage& usage = usages[usages.size() / 2];
  show(what + ", wall time", usage.wall_seconds, "s");
  show("  over CPU time", usage.wall_seconds / usage.cpu_seconds, "times", Bound::at_most, 0.6);
  return usage;
}

}  // namespace telltale::bench
