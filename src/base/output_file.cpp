#include "base/output_file.hpp"

#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>
#include <utility>

namespace telltale {
inline namespace base {

OutputFile::OutputFile(std::string path) : path_(std::move(path)) {
  struct stat status {};
  if (path_ == "-") {
    path_ = "standard output";
    file_ = fdopen(dup(STDOUT_FILENO), "w");
  } else if (lstat(path_.c_str(), &status) == 0 && !S_ISREG(status.st_mode)) {
    file_ = std::fopen(path_.c_str(), "we");
  } else {
    temporary_path_ = fmt::format("{}.{}.part", path_, getpid());
    file_ = std::fopen(temporary_path_.c_str(), "wxe");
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
