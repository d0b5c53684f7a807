// Reads single columns of either encoding. The input may be garbage.
#pragma once

#include "guest/format/bit_fields.hpp"
#include "guest/format/column.hpp"
#include "guest/format/entries.hpp"
#include "guest/format/kernels.hpp"

namespace telltale::format {

/// What decoding needs beyond libc; src/trace/load/archive.hpp has the real one.
class Workspace {
 public:
  /// `size` bytes, aligned for any integer, that stay valid until the owner says otherwise; fewer
  /// on failure.
  virtual Buffer allocate(std::size_t /*size*/) { return {}; }
  /// Decompresses one zstd frame. False unless it fills `to` exactly.
  virtual bool inflate(Bytes /*from*/, Buffer /*to*/) { return false; }

 protected:
  ~Workspace() = default;
};

using Values = std::span<std::uint64_t>;

struct StoredColumn {
  ColumnKind kind = ColumnKind::packed;
  std::size_t count = 0;
  Bytes payload;
  std::size_t slack = 0;  ///< Bytes after the payload that may be read.

  [[nodiscard]] bool holds_integers() const {
    return kind == ColumnKind::packed || kind == ColumnKind::archived;
  }
};

/// Fails `in` unless the payload is there and the count is possible for it.
StoredColumn next_column(ByteReader& in);

/// Gives a column's integers, in as many pieces as the caller likes.
class ColumnReader {
 public:
  ColumnReader(const StoredColumn& column, Workspace& workspace, const Kernels& kernels);

  /// Every call but the last asks for a multiple of `group_size` values.
  void take(Values out);
  /// The column was sound, and exactly its values have been taken.
  [[nodiscard]] bool finished() const {
    return state_.in.ok() && state_.in.rest().empty() && taken_ == count_;
  }

 private:
  void inflate_planes(Workspace& workspace);
  void take_from_planes(Values out);

  const Kernels& kernels_;
  Unpacking state_;
  std::size_t count_;
  std::size_t taken_ = 0;
  bool archived_;
  bool zigzag_ = false;
  Bytes planes_;
};

/// False unless the column holds exactly `out.size()` integers.
bool read_integers(const StoredColumn& column, Values out, Workspace& workspace,
                   const Kernels& kernels);

/// Nothing unless the column holds bytes. They lie in its payload or in the workspace.
std::optional<Bytes> read_bytes(const StoredColumn& column, Workspace& workspace);

}  // namespace telltale::format
