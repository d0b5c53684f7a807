#include "cli/record/probes.hpp"

#include <fmt/format.h>

#include <cstdlib>
#include <filesystem>
#include <set>

#include "cli/command.hpp"
#include "cli/installation.hpp"
#include "cli/output.hpp"

namespace telltale::cli {
namespace {

std::filesystem::path find_probe(const std::string& name) {
  const bool is_path = name.find('/') != std::string::npos;
  std::filesystem::path path = is_path ? name : private_folder() + '/' + name + ".so";
  if (is_regular_file(path)) return absolute(path);
  if (is_path) throw UsageError(name + ": there is no such library");

  std::set<std::string> installed;
  std::error_code ignored;
  for (const auto& entry : std::filesystem::directory_iterator(private_folder(), ignored)) {
    if (entry.path().extension() == ".so") installed.insert(entry.path().stem());
  }
  throw UsageError(
      fmt::format("there is no probe '{}'; installed are: {}", name,
                  installed.empty() ? "none" : fmt::to_string(fmt::join(installed, ", "))));
}

void append_to_path_list(const char* variable, const std::string& item) {
  const char* list = std::getenv(variable);
  setenv(variable, (list != nullptr && *list != '\0' ? list + (':' + item) : item).c_str(), 1);
}

// Before the user's own libraries, so that a probe sees the calls to a preloaded allocator.
void preload(const std::vector<std::filesystem::path>& libraries) {
  const char* given = std::getenv("LD_PRELOAD");
  const std::string users = given != nullptr ? given : "";
  unsetenv("LD_PRELOAD");
  for (const std::filesystem::path& library : libraries) {
    if (library.native().find(':') != std::string::npos) {
      throw std::runtime_error(library.native() + ": cannot be preloaded from a path with a colon");
    }
    // The loader splits LD_PRELOAD at spaces, but not its search path.
    const bool has_space = library.native().find(' ') != std::string::npos;
    if (has_space) append_to_path_list("LD_LIBRARY_PATH", library.parent_path());
    append_to_path_list("LD_PRELOAD", has_space ? library.filename() : library);
  }
  if (!users.empty()) append_to_path_list("LD_PRELOAD", users);
}

}  // namespace

void enable_probes(const std::vector<std::string>& names) {
  std::vector<std::filesystem::path> libraries;
  libraries.reserve(names.size());
  for (const std::string& name : names) libraries.push_back(find_probe(name));
  preload(libraries);
}

void warn_of_silent_probes(const std::vector<std::string>& names, const trace::Reader& trace) {
  if (trace.totals().events != 0) return;
  for (const std::string& name : names) {
    warn(
        fmt::format("the {} probe saw nothing; it cannot reach a static or set-uid program", name));
  }
}

}  // namespace telltale::cli
