#include "control/record/runtimes.hpp"

#include <fnmatch.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <sstream>

namespace telltale::control {
namespace {

constexpr std::array<std::pair<const char*, const char*>, 4> runtime_names{
    {{"python*([0-9.])?(d|-dbg)", "python"},
     {"node?(js)", "node"},
     {"java", "java"},
     {"ruby*([0-9.])", "ruby"}}};

/// Each runs a command that is among its arguments.
constexpr const char* launchers =
    "@(env|nice|ionice|nohup|time|timeout|taskset|numactl|chrt|setsid|stdbuf)";
constexpr const char* shells = "@(sh|dash|bash)";

bool is_named(const std::filesystem::path& path, const char* pattern) {
  return fnmatch(pattern, path.filename().c_str(), FNM_EXTMATCH) == 0;
}

std::optional<std::filesystem::path> find_executable(const std::string& word) {
  const char* const path = std::getenv("PATH");
  std::istringstream folders(word.find('/') != std::string::npos ? "."
                             : path != nullptr                   ? path
                                                                 : "/bin:/usr/bin");
  for (std::string folder; std::getline(folders, folder, ':');) {
    std::error_code missing;
    const auto file = canonical(std::filesystem::path(folder) / word, missing);
    if (!missing && is_regular_file(file, missing) && access(file.c_str(), X_OK) == 0) return file;
  }
  return std::nullopt;
}

std::vector<std::string> words_of(const std::string& text) {
  std::istringstream in(text);
  return {std::istream_iterator<std::string>(in), {}};
}

/// Empty unless it is a script.
std::vector<std::string> interpreter_of(const std::filesystem::path& file) {
  std::array<char, 256> line{};
  std::ifstream(file).getline(line.data(), line.size());
  return line[0] == '#' && line[1] == '!' ? words_of(&line[2]) : std::vector<std::string>();
}

std::optional<std::string> runtime_within(const std::vector<std::string>& command, int depth) {
  constexpr int most_wrappers = 4;
  if (command.empty() || depth > most_wrappers) return std::nullopt;
  const std::optional<std::filesystem::path> file = find_executable(command[0]);
  if (!file) return std::nullopt;
  for (const auto& [pattern, probe] : runtime_names) {
    if (is_named(command[0], pattern) || is_named(*file, pattern)) return probe;
  }
  if (auto found = runtime_within(interpreter_of(*file), depth + 1)) return found;
  if (is_named(*file, shells) && command.size() > 2 && command[1] == "-c") {
    return runtime_within(words_of("env " + command[2]), depth + 1);
  }
  if (!is_named(command[0], launchers)) return std::nullopt;
  // The first argument that is a program is taken for the command.
  const auto inner = std::find_if(command.begin() + 1, command.end(), [](const std::string& word) {
    return find_executable(word).has_value();
  });
  return runtime_within({inner, command.end()}, depth + 1);
}

}  // namespace

std::optional<std::string> runtime_of(const std::vector<std::string>& command) {
  return runtime_within(command, 0);
}

}  // namespace telltale::control
