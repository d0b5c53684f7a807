#include "control/record/output_name.hpp"

#include <sys/utsname.h>
#include <unistd.h>

#include <cstdint>
#include <cstdlib>
#include <filesystem>
#include <map>

namespace telltale::control {
namespace {

std::uint64_t launcher_number(std::initializer_list<const char*> variables) {
  for (const char* variable : variables) {
    if (const char* value = std::getenv(variable)) return std::strtoull(value, nullptr, 10);
  }
  return 0;
}

}  // namespace

std::string own_output_name(const std::string& pattern) {
  utsname system{};
  uname(&system);
  const std::string rank = std::to_string(
      launcher_number({"OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK", "SLURM_PROCID"}));
  const std::map<char, std::string> meanings{
      {'r', rank}, {'h', system.nodename}, {'p', std::to_string(getpid())}, {'%', "%"}};
  std::string text;
  bool is_own = false;
  for (std::size_t i = 0; i < pattern.size(); ++i) {
    const bool replaced = pattern[i] == '%' && meanings.contains(pattern[i + 1]);
    is_own = is_own || (replaced && (pattern[i + 1] == 'r' || pattern[i + 1] == 'p'));
    text += replaced ? meanings.at(pattern[++i]) : std::string(1, pattern[i]);
  }
  std::filesystem::path name = text;
  if (text != pattern && name.has_parent_path()) create_directories(name.parent_path());
  if (!is_own &&
      launcher_number({"OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS"}) > 1) {
    name.replace_extension(rank + name.extension().string());
  }
  return name;
}

}  // namespace telltale::control
