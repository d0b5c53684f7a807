#include "formats/common/input/file.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <filesystem>
#include <system_error>
#include <utility>
#include <vector>

#include "telltale/model.hpp"

namespace telltale::import {
namespace {

[[noreturn]] void fail_with_errno(std::string_view name) {
  const std::string cause = std::generic_category().message(errno);
  throw trace::Error(fmt::format("{}: {}", name, cause));
}

File keep_copy(const Descriptor& pipe, const std::string& name) {
  std::string path = (std::filesystem::temp_directory_path() / "telltale-XXXXXX").string();
  const std::string role = fmt::format("temporary copy of {} (see TMPDIR)", name);
  const auto copy = std::make_shared<const Descriptor>(mkostemp(path.data(), O_CLOEXEC), role);
  unlink(path.c_str());
  std::vector<char> buffer(std::size_t{1} << 16);
  while (const std::size_t size = pipe.read(buffer)) {
    for (std::size_t done = 0; done < size;) {
      const ssize_t written = write(copy->number(), buffer.data() + done, size - done);
      if (written < 0 && errno != EINTR) fail_with_errno(role);
      if (written > 0) done += static_cast<std::size_t>(written);
    }
  }
  return {fmt::format("/proc/self/fd/{}", copy->number()), name, copy};
}

}  // namespace

Descriptor::Descriptor(int number, std::string name) : number_(number), name_(std::move(name)) {
  if (number_ < 0) fail_with_errno(name_);
}

Descriptor::~Descriptor() { close(number_); }

std::size_t Descriptor::read(std::span<char> into) const {
  for (;;) {
    const ssize_t size = ::read(number_, into.data(), into.size());
    if (size >= 0) return static_cast<std::size_t>(size);
    if (errno != EINTR) fail_with_errno(name_);
  }
}

File open_file(const std::string& path) {
  if (path == "-") {
    const std::string name = "standard input";
    return keep_copy({fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0), name}, name);
  }
  std::error_code ignored;
  if (std::filesystem::is_regular_file(path, ignored)) return {path, path};
  return keep_copy({open(path.c_str(), O_RDONLY | O_CLOEXEC), path}, path);
}

}  // namespace telltale::import
