// A file that appears whole or not at all.
#pragma once

#include <cstdio>
#include <string>
#include <string_view>

namespace telltale {
inline namespace base {

class OutputFile {
 public:
  /// `-` is standard output. That, a pipe or a device is written directly.
  explicit OutputFile(std::string path);
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  /// Without `close`, leaves `path` as it was.
  ~OutputFile();

  /// Buffered.
  void write(std::string_view bytes);
  void close();

 private:
  [[noreturn]] void fail() const;

  std::string path_;
  std::string temporary_path_;  ///< Empty unless a rename is owed.
  std::FILE* file_ = nullptr;
};

}  // namespace base
}  // namespace telltale
