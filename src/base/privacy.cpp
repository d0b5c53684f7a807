#include "base/privacy.hpp"

#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

namespace telltale {
inline namespace base {
namespace {

constexpr mode_t all_but_owner = S_IRWXG | S_IRWXO;
mode_t withheld = 0;

std::filesystem::path resolved(const std::filesystem::path& path) {
  std::error_code ignored;
  return weakly_canonical(absolute(path), ignored);
}

gid_t group_of_files_at(std::filesystem::path path) {
  struct stat status {};
  while (path.has_relative_path() &&
         (stat(path.c_str(), &status) != 0 || !S_ISDIR(status.st_mode))) {
    path = path.parent_path();
  }
  return (status.st_mode & S_ISGID) != 0 ? status.st_gid : getegid();
}

/// What a file of `group` must withhold from those to whom `path` denies `right` (S_IROTH,
/// S_IXOTH).
mode_t denied(const std::filesystem::path& path, mode_t right, gid_t group) {
  struct stat status {};
  if (stat(path.c_str(), &status) != 0) return 0;
  const bool to_group = (status.st_mode & (right << 3)) != 0;
  if (to_group && (status.st_mode & right) != 0) return 0;
  // With an ACL, the group's bits are only a mask.
  const bool has_acl = getxattr(path.c_str(), "system.posix_acl_access", nullptr, 0) > 0;
  return to_group && status.st_gid == group && !has_acl ? S_IRWXO : all_but_owner;
}

mode_t denied_on_the_way(const std::filesystem::path& file, gid_t group) {
  std::filesystem::path path = resolved(file);
  if (path.empty()) return all_but_owner;
  mode_t mask = denied(path, is_directory(path) ? S_IXOTH : S_IROTH, group);
  while (path.has_relative_path()) mask |= denied(path = path.parent_path(), S_IXOTH, group);
  return mask;
}

}  // namespace

void keep_as_private_as(const std::filesystem::path& source,
                        const std::filesystem::path& destination) {
  const gid_t group = group_of_files_at(resolved(destination));
  std::error_code absent;
  // Nothing says who may read what comes through a pipe.
  withheld |=
      source == "-" || is_other(source, absent) ? all_but_owner : denied_on_the_way(source, group);
  for (const auto& entry : std::filesystem::directory_iterator(source, absent)) {
    if (entry.is_regular_file(absent)) withheld |= denied_on_the_way(entry, group);
  }
  umask(umask(all_but_owner) | withheld);
}

mode_t withheld_permissions() { return withheld; }

}  // namespace base
}  // namespace telltale
