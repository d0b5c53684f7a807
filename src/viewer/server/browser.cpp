#include "viewer/server/browser.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cstdlib>
#include <filesystem>
#include <thread>

#include "base/output_file.hpp"
#include "base/scratch.hpp"

namespace telltale::view {
namespace {

/// Every user of the machine can see a command's arguments, so the browser is given a private page
/// that leads to the address, and never the address itself.
std::string page_leading_to(const std::string& address) {
  const std::string path = scratch_path(".html");
  OutputFile page(path);
  page.write(fmt::format(R"(<!doctype html>
<meta charset="utf-8">
<meta http-equiv="refresh" content="0; url={0}">
<title>Telltale</title>
<a href="{0}">Open the trace</a>
)",
                         address));
  page.close();
  std::filesystem::permissions(path, std::filesystem::perms::owner_read);
  return absolute(std::filesystem::path(path));
}

}  // namespace

void open_in_browser(const std::string& address) {
  const std::string page = page_leading_to(address);
  const char* chosen = std::getenv("BROWSER");
  const std::array<const char*, 3> words{chosen != nullptr && *chosen != '\0' ? chosen : "xdg-open",
                                         page.c_str(), nullptr};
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

}  // namespace telltale::view
