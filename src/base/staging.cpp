#include "base/staging.hpp"

#include <sys/xattr.h>

#include <cerrno>
#include <cstdlib>
#include <stdexcept>
#include <system_error>

#include "base/privacy.hpp"

namespace telltale {
inline namespace base {

Staging::Staging(const std::filesystem::path& folder) {
  if (folder == "-" || folder.empty())
    throw std::runtime_error("this format is a folder; --output must name one");
  std::error_code error;
  made_folder_ = create_directories(folder, error);
  std::string pattern = absolute(folder) / ".staging-XXXXXX";
  if (!error && mkdtemp(pattern.data()) == nullptr) error.assign(errno, std::generic_category());
  if (error) throw std::system_error(error, folder.string());
  path_ = pattern;
  // Without an inherited ACL, the umask governs what is made here.
  if (withheld_permissions() != 0) removexattr(path_.c_str(), "system.posix_acl_default");
}

Staging::~Staging() {
  std::error_code ignored;
  remove_all(path_, ignored);
  if (made_folder_) remove(path_.parent_path(), ignored);
}

}  // namespace base
}  // namespace telltale
