#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>

#include "base/output.hpp"
#include "viewer/server/site.hpp"

namespace telltale::cli {
namespace {

/// The address has been printed, so a machine with no browser is no trouble.
void open_in_browser(const std::string& address) {
  const char* chosen = std::getenv("BROWSER");
  const std::array<const char*, 3> words{chosen != nullptr && *chosen != '\0' ? chosen : "xdg-open",
                                         address.c_str(), nullptr};
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  for (const int descriptor : {0, 1, 2}) {
    posix_spawn_file_actions_addopen(&actions, descriptor, "/dev/null", O_RDWR, 0);
  }
  posix_spawn_file_actions_addclosefrom_np(&actions, 3);
  // In a session of its own, the browser outlives Ctrl-C here.
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID);
  pid_t child = 0;
  if (posix_spawnp(&child, words[0], &actions, &attributes, const_cast<char**>(words.data()),
                   environ) == 0) {
    std::thread([child] { waitpid(child, nullptr, 0); }).detach();
  }
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
}

class ViewCommand final : public Command {
  void declare(Options& options) override {
    options.count("--port", port_, "Listen on this port of 127.0.0.1 (default: any that is free)");
    options.flag("--no-open", no_open_, "Print the address, and start no browser");
    inputs_.declare(options);
  }

  int run() override {
    if (port_ > UINT16_MAX) throw UsageError("--port must be at most 65535");
    Session session(inputs_);
    Site(session).serve(static_cast<int>(port_), [&](const std::string& address) {
      print("{}\n", address);
      flush_output();
      if (!no_open_) open_in_browser(address);
    });
  }

  std::uint64_t port_ = 0;
  bool no_open_ = false;
  Inputs inputs_;
};

const Registration view_command{
    {.name = "view",
     .group = Group::reading,
     .summary = "Explore a trace in the browser, however large, even while it grows",
     .details = "Serves a timeline, the analyses and SQL on this machine alone, until Ctrl-C. The\n"
                "address holds a secret: whoever has it can read the trace. BROWSER names the\n"
                "program that opens it.",
     .examples = "telltale view run.tell\n"
                 "telltale view --no-open --port 8080 runs/"},
    make<ViewCommand>};

}  // namespace
}  // namespace telltale::cli
