// For outputs of many files, none of which should appear unless all are whole.
#pragma once

#include <filesystem>

namespace telltale {
inline namespace base {

/// A hidden folder inside `folder`, which is made if need be. It goes, with whatever has not been
/// moved out of it, and so does a `folder` that it made and that is still empty.
class Staging {
 public:
  explicit Staging(const std::filesystem::path& folder);
  Staging(const Staging&) = delete;
  Staging& operator=(const Staging&) = delete;
  ~Staging();

  /// Absolute.
  [[nodiscard]] const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
  bool made_folder_ = false;
};

}  // namespace base
}  // namespace telltale
