// Files for tests. Link with telltale_test_support.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace telltale::test {

/// Removed, with all it holds, when this goes out of scope.
class TempFolder {
 public:
  TempFolder();
  TempFolder(const TempFolder&) = delete;
  TempFolder& operator=(const TempFolder&) = delete;
  ~TempFolder();

  [[nodiscard]] const std::string& path() const { return path_; }
  [[nodiscard]] std::string operator/(std::string_view name) const;
  /// Makes any folders on the way, and returns the file's path.
  std::string write(std::string_view name, std::string_view content) const;  // NOLINT(*-nodiscard)

 private:
  std::string path_;
};

/// Whether another process that this one may look into has the file open.
bool is_open_elsewhere(const std::string& path);
std::string read_file(const std::string& path);
void write_file(const std::string& path, std::string_view content);
/// Sorted names. Empty if there is no such folder.
std::vector<std::string> list_folder(const std::string& path);

/// A file of this repository.
std::string source_path(std::string_view name);
/// Third-party samples are kept beside the repository, in ../shared/samples.
std::string sample_path(std::string_view name);
bool have_samples();

}  // namespace telltale::test

#define TELLTALE_REQUIRE_SAMPLES() \
  if (!::telltale::test::have_samples()) GTEST_SKIP() << "../shared/samples is not there"
