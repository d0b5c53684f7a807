#include "control/record/probes.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <set>

#include "base/installation.hpp"
#include "base/options.hpp"
#include "base/output.hpp"

namespace telltale::control {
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

std::string lua_string(std::string_view text) {
  std::string quoted = "'";
  for (const char byte : text) quoted += fmt::format("\\{:03}", static_cast<unsigned char>(byte));
  return quoted + "'";
}

// An interpreter has Lua linked in, out of a preloaded library's reach, but runs this variable
// first. Only 5.4 reads the versioned name, and it then ignores the plain one.
void load_into_lua(const std::filesystem::path& module) {
  const char* given = std::getenv("LUA_INIT_5_4");
  if (given == nullptr) given = std::getenv("LUA_INIT");
  std::string code = fmt::format(
      "do local attach = package.loadlib({}, 'luaopen_telltale') if attach then attach() end end ",
      lua_string(module.native()));
  if (given != nullptr) code += *given == '@' ? "dofile(" + lua_string(given + 1) + ")" : given;
  setenv("LUA_INIT_5_4", code.c_str(), 1);
}

/// Why a probe that says when it attaches might not have. Null for the other probes.
const char* obstacles_to(std::string_view probe) {
  if (probe == "boehm") return "the program must start a shared libgc, and not be set-uid";
  if (probe == "malloc") return "the program must use a shared malloc, and not be set-uid";
  if (probe == "mpi") return "the program must call a shared MPI library, and not be set-uid";
  if (probe == "lua")
    return "the program must be a Lua 5.4 interpreter that reads LUA_INIT and loads C modules";
  return nullptr;
}

}  // namespace

void declare_probe_options(Options& options) {
  options.custom("--stacks", "SIZE", "A stack for every SIZE allocated (32K), or 'all' or 'none'",
                 [](const std::string& text) {
                   const std::string bytes = text == "all"    ? "0"
                                             : text == "none" ? "-1"
                                                              : std::to_string(parse_size(text));
                   setenv("TELLTALE_STACK_INTERVAL", bytes.c_str(), 1);
                   // Only what is used of it takes memory.
                   if (text == "all") setenv("TELLTALE_CATALOGUE", "1G", 0);
                 });
  options.custom("--slow-call", "TIME", "A malloc or free this long is a pause (100us)",
                 [](const std::string& text) {
                   setenv("TELLTALE_SLOW_CALL", std::to_string(parse_duration(text)).c_str(), 1);
                 });
}

void enable_probes(const std::vector<std::string>& names) {
  std::vector<std::filesystem::path> libraries;
  for (const std::string& name : names) {
    if (name == "lua") {
      load_into_lua(find_probe(name));
    } else {
      libraries.push_back(find_probe(name));
    }
  }
  // The recorder that they all share. A host that has a copy of its own finds this one only if it
  // is loaded from the start, and a host that brings an older one must not give the probes that.
  if (!names.empty()) {
    libraries.push_back(std::filesystem::path(private_folder()).parent_path() / "libtelltale.so.0");
  }
  preload(libraries);
}

void warn_of_silent_probes(const std::vector<std::string>& names, const trace::Reader& trace) {
  for (const std::string& name : names) {
    const auto attached = [&](const trace::Process& process) {
      return process.properties.contains("probe." + name);
    };
    if (const char* obstacles = obstacles_to(name)) {
      if (std::any_of(trace.processes().begin(), trace.processes().end(), attached)) continue;
      warn(fmt::format("the {} probe never attached: {}", name, obstacles));
    } else if (trace.totals().events == 0) {
      warn(fmt::format("the {} probe saw nothing; it cannot reach a static or set-uid program",
                       name));
    }
  }
}

}  // namespace telltale::control
