// A foreign file, as the user named it. Importers read a file more than once, so what comes through
// a pipe is kept in a temporary file first.
#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <string>

namespace telltale::import {

/// Owns an open file. Functions throw `trace::Error`, with `name` in the message.
class Descriptor {
 public:
  Descriptor(int number, std::string name);
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor();

  [[nodiscard]] int number() const { return number_; }
  /// 0 at the end of the file.
  [[nodiscard]] std::size_t read(std::span<char> into) const;

 private:
  int number_;
  std::string name_;
};

struct File {
  std::string path;  ///< Of a regular file.
  std::string name;  ///< What messages call it. Other files of a set are looked for beside this.
  std::shared_ptr<const Descriptor> temporary = {};  ///< Keeps `path` in being.
};

/// `-` is standard input. Throws `trace::Error` if there is no such file.
File open_file(const std::string& path);

}  // namespace telltale::import
