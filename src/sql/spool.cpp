#include "sql/spool.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>

#include "guest/format/column_writer.hpp"
#include "trace/load/archive.hpp"

namespace telltale::sql {

Spool::Spool(const std::string& folder) : path_(folder + "/rows-XXXXXX") {
  const int descriptor = mkostemp(path_.data(), O_CLOEXEC);
  if (descriptor >= 0) file_.reset(fdopen(descriptor, "w+"));
  check(file_ != nullptr);
  unlink(path_.c_str());
}

void Spool::check(bool ok) const {
  if (!ok) throw std::system_error(errno, std::generic_category(), path_);
}

void Spool::put(const void* bytes, std::size_t size) {
  check(std::fwrite(bytes, 1, size, file_.get()) == size);
  size_ += size;
}

void Spool::append(const std::vector<Strip>& page) {
  pages_.push_back({page.front().values.size(), {size_}});
  for (const Strip& strip : page) {
    packed_.resize(std::max(packed_.size(), format::packed_column_bound(strip.values.size())));
    for (const auto* const numbers : {&strip.values, &strip.null_rows, &strip.text_ends}) {
      const std::uint8_t* const end =
          format::put_packed_column(packed_.data(), *numbers, format::best_kernels());
      put(packed_.data(), static_cast<std::size_t>(end - packed_.data()));
    }
    put(strip.text.data(), strip.text.size());
    pages_.back().offsets.push_back(size_);
  }
}

void Spool::finish() { check(std::fflush(file_.get()) == 0); }

void Spool::read(std::size_t page, std::size_t column, Strip& strip,
                 std::vector<std::uint8_t>& buffer) const {
  const std::size_t offset = pages_[page].offsets[column];
  buffer.resize(pages_[page].offsets[column + 1] - offset);
  check(pread(fileno(file_.get()), buffer.data(), buffer.size(), static_cast<off_t>(offset)) ==
        std::ssize(buffer));
  format::ByteReader in(buffer);
  trace::DecodeWorkspace unused;
  for (auto* const numbers : {&strip.values, &strip.null_rows, &strip.text_ends}) {
    const format::StoredColumn stored = format::next_column(in);
    numbers->resize(stored.count);
    if (!in.ok() || !format::read_integers(stored, *numbers, unused, format::best_kernels())) {
      throw std::system_error(EIO, std::generic_category(), path_);
    }
  }
  strip.text = format::as_text(in.rest());
}

}  // namespace telltale::sql
