// Keeps what is made from a file as private as that file.
#pragma once

#include <sys/types.h>

#include <filesystem>

namespace telltale {
inline namespace base {

/// From now on, nobody who cannot read `source` can read a file that this process makes at or in
/// `destination`. A folder stands for all that is in it; `-` is standard input.
void keep_as_private_as(const std::filesystem::path& source,
                        const std::filesystem::path& destination);

/// The permissions that those calls have taken away. The umask has them too, which serves for files
/// that libraries make; but a folder's default ACL overrules the umask.
mode_t withheld_permissions();

}  // namespace base
}  // namespace telltale
