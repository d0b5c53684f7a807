#include "base/installation.hpp"

#include <filesystem>

namespace telltale {
inline namespace base {

std::string private_folder() {
  const auto executable = std::filesystem::read_symlink("/proc/self/exe");
  return (executable.parent_path() / TELLTALE_PRIVATE_FROM_BIN).lexically_normal();
}

}  // namespace base
}  // namespace telltale
