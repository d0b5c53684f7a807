#include "support/files.hpp"

#include <glob.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <sstream>
#include <system_error>

namespace telltale::test {

namespace fs = std::filesystem;

TempFolder::TempFolder()
    : path_(fs::canonical(fs::temp_directory_path()) / "telltale-test-XXXXXX") {
  if (mkdtemp(path_.data()) == nullptr) {
    throw std::system_error(errno, std::generic_category(), path_);
  }
}

TempFolder::~TempFolder() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

std::string TempFolder::operator/(std::string_view name) const { return fs::path(path_) / name; }

std::string TempFolder::write(std::string_view name, std::string_view content) const {
  std::string file = *this / name;
  fs::create_directories(fs::path(file).parent_path());
  write_file(file, content);
  return file;
}

bool is_open_elsewhere(const std::string& path) {
  glob_t descriptors{};
  glob("/proc/[0-9]*/fd/*", GLOB_NOSORT, nullptr, &descriptors);
  const std::string own = "/proc/" + std::to_string(getpid()) + "/";
  bool found = false;
  for (std::size_t i = 0; i < descriptors.gl_pathc && !found; ++i) {
    std::error_code gone;
    found = !std::string_view(descriptors.gl_pathv[i]).starts_with(own) &&
            std::filesystem::equivalent(descriptors.gl_pathv[i], path, gone);
  }
  globfree(&descriptors);
  return found;
}

std::string read_file(const std::string& path) {
  const std::ifstream file(path, std::ios::binary);
  if (!file) throw std::system_error(errno, std::generic_category(), path);
  std::ostringstream content;
  content << file.rdbuf();
  return std::move(content).str();
}

void write_file(const std::string& path, std::string_view content) {
  std::ofstream file(path, std::ios::binary);
  if (!(file << content << std::flush))
    throw std::system_error(errno, std::generic_category(), path);
}

std::vector<std::string> list_folder(const std::string& path) {
  std::vector<std::string> names;
  std::error_code ignored;
  for (const auto& entry : fs::directory_iterator(path, ignored)) {
    names.push_back(entry.path().filename());
  }
  std::sort(names.begin(), names.end());
  return names;
}

std::string source_path(std::string_view name) { return fs::path(TELLTALE_SOURCE_DIR) / name; }

std::string sample_path(std::string_view name) {
  return fs::path(TELLTALE_SOURCE_DIR).parent_path() / "shared/samples" / name;
}

bool have_samples() { return fs::is_directory(sample_path("")); }

}  // namespace telltale::test
