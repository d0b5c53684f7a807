#include "viewer/server/self.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstring>
#include <memory>
#include <system_error>

namespace telltale::cli {
namespace {

using OwnedFile = std::unique_ptr<std::FILE, int (*)(std::FILE*)>;

[[noreturn]] void fail_to_start() {
  throw std::system_error(errno, std::generic_category(), "cannot start a process");
}

OwnedFile own(int descriptor, const char* mode) {
  OwnedFile file(fdopen(descriptor, mode), std::fclose);
  if (!file) fail_to_start();
  return file;
}

pid_t start_self(const std::vector<std::string>& arguments, const std::array<int, 3>& standard) {
  std::vector<const char*> words{"telltale"};
  for (const std::string& argument : arguments) words.push_back(argument.c_str());
  words.push_back(nullptr);
  const pid_t child = fork();
  if (child < 0) fail_to_start();
  if (child > 0) return child;
  prctl(PR_SET_PDEATHSIG, SIGTERM);
  for (int number = 0; const int descriptor : standard) dup2(descriptor, number++);
  closefrom(3);
  execv("/proc/self/exe", const_cast<char**>(words.data()));
  _exit(127);
}

/// Its warnings are the viewer's own too, and have been shown.
std::string complaint(std::FILE* errors, int status) {
  constexpr std::string_view lead = "error: ";
  std::string text(std::size_t{1} << 20, '\0');
  std::rewind(errors);
  text.resize(std::fread(text.data(), 1, text.size(), errors));
  if (const std::size_t at = text.find(lead); at != std::string::npos) {
    return text.substr(at + lead.size(), text.find_last_not_of('\n') + 1 - at - lead.size());
  }
  return WIFSIGNALED(status)
             ? std::string("it was ended by a signal: ") + strsignal(WTERMSIG(status))
             : text;
}

}  // namespace

void run_self(const std::vector<std::string>& arguments, const std::string& input,
              const std::stop_token& stop, const std::function<bool(std::FILE*)>& consume) {
  const OwnedFile source = own(memfd_create("input", MFD_CLOEXEC), "w+");
  const OwnedFile errors = own(memfd_create("errors", MFD_CLOEXEC), "w+");
  std::fwrite(input.data(), 1, input.size(), source.get());
  std::rewind(source.get());
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) fail_to_start();
  const OwnedFile output = own(ends[0], "r");
  const pid_t child = start_self(
      arguments, {fileno(source.get()), fileno(own(ends[1], "w").get()), fileno(errors.get())});

  bool wanted = false;
  std::exception_ptr failure;
  try {
    // The child is not waited for while this lives, so its id cannot have gone to another process.
    const std::stop_callback on_stop(stop, [child] { kill(child, SIGTERM); });
    wanted = consume(output.get());
  } catch (...) {
    failure = std::current_exception();
  }
  if (!wanted && std::feof(output.get()) == 0) kill(child, SIGTERM);
  int status = 0;
  while (waitpid(child, &status, 0) < 0 && errno == EINTR) {
  }
  if (stop.stop_requested()) throw std::runtime_error("cancelled");
  if (status != 0 && std::feof(output.get()) != 0) {
    throw std::runtime_error(complaint(errors.get(), status));
  }
  if (failure) std::rethrow_exception(failure);
}

}  // namespace telltale::cli
