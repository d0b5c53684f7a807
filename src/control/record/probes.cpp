#include "control/record/probes.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <filesystem>
#include <set>
#include <sstream>

#include "base/installation.hpp"
#include "base/options.hpp"
#include "base/output.hpp"
#include "control/record/runtimes.hpp"
#include "guest/logs/jvm_option.hpp"

namespace telltale::control {
namespace {

void append_to_path_list(const char* variable, const std::string& item) {
  const char* list = std::getenv(variable);
  setenv(variable, (list != nullptr && *list != '\0' ? list + (':' + item) : item).c_str(), 1);
}

void prepend_to_list(const char* variable, const std::string& item, char separator) {
  const char* list = std::getenv(variable);
  setenv(variable, (list != nullptr && *list != '\0' ? item + separator + list : item).c_str(), 1);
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

void load_into_python(const std::filesystem::path& module) {
  prepend_to_list("PYTHONPATH", module.parent_path() / "python", ':');
}

// RUBYOPT is split at spaces, so the folder goes in the load path.
void load_into_ruby(const std::filesystem::path& module) {
  append_to_path_list("RUBYLIB", module.parent_path() / "ruby");
  prepend_to_list("RUBYOPT", "-rtelltale_probe", ' ');
}

void load_into_node(const std::filesystem::path& module) {
  std::ostringstream option;
  option << "--require " << module.parent_path() / "node/attach.cjs";  // A path prints in quotes.
  prepend_to_list("NODE_OPTIONS", option.str(), ' ');
}

void load_into_java(const std::filesystem::path& /*module*/) {
  const char* const given = std::getenv(TELLTALE_JVM_VARIABLE);
  const std::string users = given != nullptr && *given != '\0' ? given + std::string(" ") : "";
  setenv(TELLTALE_JVM_VARIABLE, (users + TELLTALE_JVM_OPTION).c_str(), 1);
}

struct KnownProbe {
  std::string_view name;
  std::string_view package;    ///< Without which it is not built.
  std::string_view obstacles;  ///< Why it might not attach.
  bool is_preloaded = true;
  void (*load)(const std::filesystem::path& module) = nullptr;
};

constexpr auto known_probes = std::to_array<KnownProbe>({
    {"boehm", "libgc-dev", "the program must start a shared libgc, and not be set-uid"},
    {"go", "", "no Go program finished a collection with GODEBUG and its standard error left alone",
     false},
    {"java", "",
     "the program must start HotSpot 17 or later, and keep _JAVA_OPTIONS and LD_PRELOAD", true,
     load_into_java},
    {"lua", "liblua5.4-dev",
     "the program must be a Lua 5.4 interpreter that reads LUA_INIT and loads C modules", false,
     load_into_lua},
    {"malloc", "", "the program must use a shared malloc, and not be set-uid"},
    {"mpi", "libopenmpi-dev", "the program must call a shared MPI library, and not be set-uid"},
    {"node", "libnode-dev", "the program must be a Node that reads NODE_OPTIONS and loads addons",
     false, load_into_node},
    {"python", "python3-dev", "the program must be CPython 3.9 or later, without -I, -E or -S",
     false, load_into_python},
    {"ruby", "ruby-dev",
     "the program must be the version of Ruby that the probe was built for, and read RUBYOPT",
     false, load_into_ruby},
});

const KnownProbe* known_probe(std::string_view name) {
  const auto* const found = std::ranges::find(known_probes, name, &KnownProbe::name);
  return found != known_probes.end() ? found : nullptr;
}

std::filesystem::path find_probe(const std::string& name) {
  const bool is_path = name.find('/') != std::string::npos;
  std::filesystem::path path = is_path ? name : private_folder() + '/' + name + ".so";
  if (is_regular_file(path)) return absolute(path);
  if (is_path) throw UsageError(name + ": there is no such library");
  if (const KnownProbe* known = known_probe(name); known != nullptr && !known->package.empty()) {
    throw UsageError(
        fmt::format("the {} probe is not installed; install {}, and build Telltale again", name,
                    known->package));
  }
  std::set<std::string> installed{"go"};
  std::error_code ignored;
  for (const auto& entry : std::filesystem::directory_iterator(private_folder(), ignored)) {
    if (entry.path().extension() == ".so") installed.insert(entry.path().stem());
  }
  throw UsageError(
      fmt::format("there is no probe '{}'; installed are: {}", name, fmt::join(installed, ", ")));
}

/// Such a Node ends at once if it may not read a file that it is told to require.
bool restricts_node(const std::vector<std::string>& command) {
  const char* const variable = std::getenv("NODE_OPTIONS");
  const std::string options =
      fmt::format(" {} {} ", fmt::join(command, " "), variable != nullptr ? variable : "");
  return options.find(" --permission ") != options.npos ||
         options.find(" --experimental-permission ") != options.npos;
}

std::vector<std::string> probes_for(const std::vector<std::string>& command) {
  const std::optional<std::string> runtime = runtime_of(command);
  if (!runtime || (runtime == "node" && restricts_node(command))) return {};
  try {
    find_probe(*runtime);
    return {*runtime};
  } catch (const UsageError& missing) {
    warn(missing.what());
    return {};
  }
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

std::vector<std::string> enable_probes(const std::vector<std::string>& asked,
                                       const std::vector<std::string>& command) {
  std::vector<std::string> names;
  for (const std::string& name : asked.empty() ? probes_for(command) : asked) {
    if (name != "none" && std::ranges::find(names, name) == names.end()) names.push_back(name);
  }
  const std::string python_binding = private_folder() + "/bindings/python";
  if (std::filesystem::is_directory(python_binding))
    append_to_path_list("PYTHONPATH", python_binding);

  std::vector<std::filesystem::path> libraries;
  bool shares_recorder = false;
  for (const std::string& name : names) {
    if (name == "go") continue;
    shares_recorder = true;
    const KnownProbe* const known = known_probe(name);
    if (known == nullptr || known->is_preloaded) libraries.push_back(find_probe(name));
    if (known != nullptr && known->load != nullptr) known->load(find_probe(name));
  }
  // The recorder that they all share. A host that has a copy of its own finds this one only if it
  // is loaded from the start, and a host that brings an older one must not give the probes that.
  if (shares_recorder) {
    libraries.push_back(std::filesystem::path(private_folder()).parent_path() / "libtelltale.so.0");
  }
  preload(libraries);
  return names;
}

void warn_of_silent_probes(const std::vector<std::string>& names, const trace::Reader& trace) {
  for (const std::string& name : names) {
    const auto attached = [&](const trace::Process& process) {
      return process.properties.contains("probe." + name);
    };
    if (const KnownProbe* known = known_probe(name)) {
      if (std::any_of(trace.processes().begin(), trace.processes().end(), attached)) continue;
      warn(fmt::format("the {} probe never attached: {}", name, known->obstacles));
    } else if (trace.totals().events == 0) {
      warn(fmt::format("the {} probe saw nothing; it cannot reach a static or set-uid program",
                       name));
    }
  }
}

}  // namespace telltale::control
