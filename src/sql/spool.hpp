// A table's rows in a temporary file: pages of packed columns, written once and then read by any
// thread.
#pragma once

#include <cstdint>
#include <cstdio>
#include <memory>
#include <string>
#include <vector>

namespace telltale::sql {

/// Up to one chunk's rows of one column.
struct Strip {
  std::vector<std::uint64_t> values;  ///< For text: which of the texts below.
  std::vector<std::uint64_t> null_rows;
  std::vector<std::uint64_t> text_ends;
  std::string text;
};

class Spool {
 public:
  explicit Spool(const std::string& folder);

  void append(const std::vector<Strip>& page);
  /// After the last page.
  void finish();

  [[nodiscard]] std::size_t pages() const { return pages_.size(); }
  [[nodiscard]] std::size_t rows(std::size_t page) const { return pages_[page].rows; }
  /// `buffer` is only room to work in.
  void read(std::size_t page, std::size_t column, Strip& strip,
            std::vector<std::uint8_t>& buffer) const;

 private:
  struct Page {
    std::size_t rows;
    std::vector<std::size_t> offsets;  ///< Of each strip, and then of the end.
  };

  void check(bool ok) const;
  void put(const void* bytes, std::size_t size);

  std::string path_;
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> file_{nullptr, std::fclose};
  std::size_t size_ = 0;
  std::vector<Page> pages_;
  std::vector<std::uint8_t> packed_;
};

}  // namespace telltale::sql
