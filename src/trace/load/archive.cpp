#include "trace/load/archive.hpp"

#include <zstd.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <new>

#include "guest/format/column_writer.hpp"
#include "guest/format/portable_steps.hpp"

namespace telltale::trace {
namespace {

using ByteVector = std::vector<std::uint8_t>;

void append_bytes(ByteVector& to, format::Bytes bytes) {
  to.insert(to.end(), bytes.begin(), bytes.end());
}

/// Compresses one zstd frame at a time.
class Deflater {
 public:
  enum class Content : std::uint8_t { planes, text };

  /// Appends a frame of `data` to `out`. Each `piece` bytes get their own Huffman table.
  void deflate(format::Bytes data, std::size_t piece, Content content, ByteVector& out) {
    if (!context_) context_.reset(ZSTD_createCCtx());
    if (!context_) throw std::bad_alloc();
    // In planes, short matches are chance, and cost more than the literals that they replace.
    const bool planes = content == Content::planes;
    ZSTD_CCtx_setParameter(context_.get(), ZSTD_c_compressionLevel, planes ? 1 : 3);
    ZSTD_CCtx_setParameter(context_.get(), ZSTD_c_minMatch, planes ? 7 : 0);
    ZSTD_CCtx_setPledgedSrcSize(context_.get(), data.size());
    const std::size_t start = out.size();
    out.resize(start + data.size() / piece * ZSTD_compressBound(piece));
    ZSTD_outBuffer to{out.data(), out.size(), start};
    for (; !data.empty(); data = data.subspan(piece)) {
      ZSTD_inBuffer from{data.data(), piece, 0};
      const auto directive = data.size() == piece ? ZSTD_e_end : ZSTD_e_flush;
      // With room for the worst case, only a lack of memory leaves anything undone.
      if (ZSTD_compressStream2(context_.get(), &to, &from, directive) != 0) throw std::bad_alloc();
    }
    out.resize(to.pos);
  }

 private:
  std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> context_{nullptr, ZSTD_freeCCtx};
};

/// A column's integers under one mode, split into byte planes.
class Planes {
 public:
  static constexpr std::size_t most_estimated = 192;

  void split(std::span<const std::uint64_t> values, std::uint8_t mode) {
    const bool delta = (mode & format::mode_delta) != 0;
    const bool zigzag = (mode & format::mode_zigzag) != 0;
    const format::Survey survey =
        format::PortableSteps::survey(values.data(), values.size(), values[0]);
    const auto shift = static_cast<unsigned>(std::countr_zero(survey.delta_bits)) % 64;
    const std::int64_t least = delta ? survey.deltas.min : survey.values.min;
    head_ = {mode | shift, 0, static_cast<std::int64_t>(values[0]), zigzag ? 0 : least};
    fields_.resize(values.size());
    std::uint64_t all_bits = 1;
    std::uint64_t previous = values[0];
    for (std::size_t i = 0; i < values.size(); ++i) {
      const std::uint64_t term =
          values[i] - (delta ? previous : 0) - static_cast<std::uint64_t>(head_.base);
      previous = values[i];
      fields_[i] = zigzag ? format::zigzag(format::widen(static_cast<std::int64_t>(term) >> shift))
                          : term >> shift;
      all_bits |= fields_[i];
    }
    head_.planes = (static_cast<unsigned>(std::bit_width(all_bits)) + 7) / 8;
    bytes_.resize(head_.planes * values.size());
    std::uint8_t* byte = bytes_.data();
    for (unsigned bit = 0; bit < 8 * head_.planes; bit += 8) {
      for (const std::uint64_t field : fields_) *byte++ = static_cast<std::uint8_t>(field >> bit);
    }
  }

  /// What a Huffman code for each plane would take, near enough to choose a mode by. For at most
  /// `most_estimated` values.
  [[nodiscard]] float estimated_bits() const {
    static const auto log2_of = [] {
      std::array<float, most_estimated + 1> table{};
      for (std::size_t i = 1; i < table.size(); ++i) table[i] = std::log2(static_cast<float>(i));
      return table;
    }();
    const std::size_t count = fields_.size();
    float bits = 0;
    for (std::size_t start = 0; start < bytes_.size(); start += count) {
      const format::Bytes plane = bytes().subspan(start, count);
      std::array<std::uint32_t, 256> histogram{};
      for (const std::uint8_t byte : plane) ++histogram[byte];
      for (const std::uint8_t byte : plane) bits += log2_of[count] - log2_of[histogram[byte]];
    }
    return bits;
  }

  [[nodiscard]] const format::PlanesHead& head() const { return head_; }
  [[nodiscard]] format::Bytes bytes() const { return bytes_; }

 private:
  format::PlanesHead head_;
  std::vector<std::uint64_t> fields_;
  ByteVector bytes_;
};

}  // namespace

format::Buffer DecodeWorkspace::allocate(std::size_t size) {
  if (used_ == pieces_.size()) pieces_.emplace_back();
  ByteVector& piece = pieces_[used_++];
  if (piece.size() < size) piece = ByteVector(size);
  return {piece.data(), size};
}

bool DecodeWorkspace::inflate(format::Bytes from, format::Buffer to) {
  thread_local const std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> context{ZSTD_createDCtx(),
                                                                                  ZSTD_freeDCtx};
  if (!context) throw std::bad_alloc();
  return ZSTD_decompressDCtx(context.get(), to.data(), to.size(), from.data(), from.size()) ==
         to.size();
}

void DecodeWorkspace::reset() {
  // Pieces are kept for the next block, unless an unusual one made them large.
  constexpr std::size_t most_kept = std::size_t{1} << 20;
  std::size_t kept = 0;
  for (const ByteVector& piece : pieces_) kept += piece.size() + sizeof(ByteVector);
  if (kept > most_kept) pieces_ = {};
  used_ = 0;
}

struct Transcoder::State {
  /// Below this, a zstd frame's own header eats the gain.
  static constexpr std::size_t least_worth_archiving = 32;

  bool put(const format::StoredColumn& column, Encoding encoding) {
    using format::ColumnKind;
    workspace.reset();
    if (encoding == Encoding::plain) {
      if (column.kind == ColumnKind::archived) return put_packed(column);
      if (column.kind == ColumnKind::archived_bytes) return put_inflated(column);
    } else if (column.count != 0 && column.payload.size() >= least_worth_archiving) {
      if (column.kind == ColumnKind::bytes) return put_deflated(column);
      if (column.kind == ColumnKind::packed && column.count <= format::max_archived_count) {
        return put_planes(column);
      }
    }
    return put_as_is(column);
  }

  bool put_as_is(const format::StoredColumn& column) {
    std::array<std::uint8_t, format::max_column_header_size> header{};
    append_bytes(block,
                 {header.data(), format::put_column_header(header.data(), column.kind, column.count,
                                                           column.payload.size())});
    append_bytes(block, column.payload);
    return true;
  }

  /// Takes `payload` in the place of the column's, if that is a gain.
  bool put_smaller(const format::StoredColumn& column, format::ColumnKind kind) {
    if (payload.size() >= column.payload.size()) return put_as_is(column);
    return put_as_is({kind, column.count, payload});
  }

  bool read_values(const format::StoredColumn& column) {
    values.resize(column.count);
    return format::read_integers(column, values, workspace, format::best_kernels());
  }

  bool put_packed(const format::StoredColumn& column) {
    if (!read_values(column)) return false;
    payload.resize(format::packed_column_bound(values.size()));
    append_bytes(block, {payload.data(), format::put_packed_column(payload.data(), values,
                                                                   format::best_kernels())});
    return true;
  }

  bool put_inflated(const format::StoredColumn& column) {
    const auto bytes = format::read_bytes(column, workspace);
    return bytes && put_as_is({format::ColumnKind::bytes, column.count, *bytes});
  }

  bool put_deflated(const format::StoredColumn& column) {
    payload.clear();
    deflater.deflate(column.payload, column.count, Deflater::Content::text, payload);
    return put_smaller(column, format::ColumnKind::archived_bytes);
  }

  /// Judged on a stretch from the middle of `values`.
  std::uint8_t best_mode() {
    const std::size_t size = std::min(values.size(), Planes::most_estimated);
    const auto sample = std::span(values).subspan((values.size() - size) / 2, size);
    constexpr std::array<std::uint8_t, 3> modes{0, format::mode_delta,
                                                format::mode_delta | format::mode_zigzag};
    std::array<float, modes.size()> bits{};
    for (std::size_t i = 0; i < modes.size(); ++i) {
      planes.split(sample, modes[i]);
      bits[i] = planes.estimated_bits();
    }
    return modes[static_cast<std::size_t>(std::ranges::min_element(bits) - bits.begin())];
  }

  bool put_planes(const format::StoredColumn& column) {
    if (!read_values(column)) return false;
    planes.split(values, best_mode());
    payload.resize(format::record_size_bound(planes.head()));
    format::ByteWriter head(payload);
    format::put_record(head, planes.head());
    payload.resize(head.size());
    deflater.deflate(planes.bytes(), values.size(), Deflater::Content::planes, payload);
    return put_smaller(column, format::ColumnKind::archived);
  }

  DecodeWorkspace workspace;
  Deflater deflater;
  Planes planes;
  std::vector<std::uint64_t> values;
  ByteVector payload;
  ByteVector block;
};

Transcoder::Transcoder() : state_(std::make_unique<State>()) {}
Transcoder::~Transcoder() = default;

format::Bytes Transcoder::transcode(format::Bytes block, Encoding encoding) {
  const auto frame = format::load<format::Frame>(block.data());
  const std::size_t body_start = sizeof frame + frame.head_size;
  ByteVector& out = state_->block;
  out.clear();
  append_bytes(out, block.first(body_start));
  for (format::ByteReader in(format::body_of(frame, block)); !in.rest().empty();) {
    const format::StoredColumn column = format::next_column(in);
    if (!in.ok() || !state_->put(column, encoding)) return {};
    if (out.size() - body_start > format::max_body_size) return {};
  }
  const std::size_t body_size = out.size() - body_start;
  out.resize(out.size() + format::block_alignment);
  return format::seal_block(out, frame.kind, frame.recording, frame.head_size, body_size);
}

}  // namespace telltale::trace
