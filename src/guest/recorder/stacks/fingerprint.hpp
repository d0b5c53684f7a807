// Stands in for the build id of a file that has none.
//
// Two builds can have the same code under different names, so nothing in memory tells them apart,
// and hashing the whole file would hold up the host. No write to a file leaves its ctime as it was.
#pragma once

#include <sys/stat.h>

#include <array>
#include <cstdint>
#include <cstring>
#include <string_view>

namespace telltale::recorder {

class Fingerprint {
 public:
  explicit Fingerprint(const struct stat& file) {
    const auto nanoseconds = [](const timespec& time) {
      return static_cast<std::uint64_t>(time.tv_sec) * 1'000'000'000 + time.tv_nsec;
    };
    const std::array<std::uint64_t, 3> facts{static_cast<std::uint64_t>(file.st_size),
                                             nanoseconds(file.st_mtim), nanoseconds(file.st_ctim)};
    std::memcpy(bytes_.data(), prefix.data(), prefix.size());
    std::memcpy(bytes_.data() + prefix.size(), facts.data(), sizeof facts);
  }

  /// As it is stored in a module's build id.
  [[nodiscard]] std::string_view view() const { return {bytes_.data(), bytes_.size()}; }

  static bool is_one(std::string_view build_id) {
    return build_id.size() == size && build_id.starts_with(prefix);
  }

 private:
  static constexpr std::string_view prefix = "file:";
  static constexpr std::size_t size = prefix.size() + 3 * sizeof(std::uint64_t);
  std::array<char, size> bytes_{};
};

}  // namespace telltale::recorder
