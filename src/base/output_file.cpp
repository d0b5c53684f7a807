#include "base/output_file.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <filesystem>
#include <system_error>
#include <utility>

#include "base/privacy.hpp"

namespace telltale {
inline namespace base {

OutputFile::OutputFile(std::string path) : path_(std::move(path)) {
  struct stat status {};
  const bool exists = stat(path_.c_str(), &status) == 0;
  if (path_ == "-" || path_ == "/dev/stdout") {
    path_ = "standard output";
    file_ = fdopen(dup(STDOUT_FILENO), "w");
  } else if (exists && !S_ISREG(status.st_mode)) {
    file_ = std::fopen(path_.c_str(), "we");
  } else {
    // A symbolic link stays one, and a private file stays private.
    if (exists) path_ = std::filesystem::canonical(path_);
    const mode_t mode =
        (exists ? status.st_mode : DEFFILEMODE) & DEFFILEMODE & ~withheld_permissions();
    const std::string temporary = fmt::format("{}.{}.part", path_, getpid());
    const int descriptor = open(temporary.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
    if (descriptor < 0) fail();
    temporary_path_ = temporary;
    file_ = fdopen(descriptor, "w");
  }
  if (file_ == nullptr) fail();
}

OutputFile::~OutputFile() {
  if (file_ != nullptr) std::fclose(file_);
  if (!temporary_path_.empty()) std::remove(temporary_path_.c_str());
}

void OutputFile::write(std::string_view bytes) {
  if (fwrite_unlocked(bytes.data(), 1, bytes.size(), file_) != bytes.size()) fail();
}

void OutputFile::close() {
  if (std::fclose(std::exchange(file_, nullptr)) != 0) fail();
  if (!temporary_path_.empty() && std::rename(temporary_path_.c_str(), path_.c_str()) != 0) fail();
  temporary_path_.clear();
}

void OutputFile::fail() const { throw std::system_error(errno, std::generic_category(), path_); }

}  // namespace base
}  // namespace telltale
