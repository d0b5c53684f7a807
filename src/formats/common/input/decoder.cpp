#include "formats/common/input/decoder.hpp"

#include <iconv.h>
#include <zlib.h>
#include <zstd.h>

#include <cerrno>
#include <cstdint>
#include <new>

#include "telltale/model.hpp"

namespace telltale::import {
namespace {

class GzipDecoder final : public Decoder {
 public:
  GzipDecoder() {
    constexpr int gzip_wrapper = 16;
    if (inflateInit2(&stream_, gzip_wrapper + MAX_WBITS) != Z_OK) throw std::bad_alloc();
  }
  ~GzipDecoder() override { inflateEnd(&stream_); }

  std::string_view decode(std::string_view& in, std::span<char>& out) override {
    // Like gzip itself, accept zeros after a member.
    while (between_members_ && in.starts_with('\0')) in.remove_prefix(1);
    if (between_members_ && in.empty()) return {};
    stream_.next_in = reinterpret_cast<Bytef*>(const_cast<char*>(in.data()));
    stream_.avail_in = static_cast<uInt>(in.size());
    stream_.next_out = reinterpret_cast<Bytef*>(out.data());
    stream_.avail_out = static_cast<uInt>(out.size());
    const int result = inflate(&stream_, Z_NO_FLUSH);
    in.remove_prefix(in.size() - stream_.avail_in);
    out = out.last(stream_.avail_out);
    between_members_ = result == Z_STREAM_END;
    if (between_members_) inflateReset(&stream_);
    if (between_members_ || result == Z_OK || result == Z_BUF_ERROR) return {};
    return stream_.msg != nullptr ? stream_.msg : zError(result);
  }
  [[nodiscard]] bool whole() const override { return between_members_; }
  [[nodiscard]] std::string_view name() const override { return "gzip"; }

 private:
  z_stream stream_{};
  bool between_members_ = false;
};

class ZstdDecoder final : public Decoder {
 public:
  ZstdDecoder() {
    if (context_ == nullptr) throw std::bad_alloc();
    // Accept `zstd --long=31`. Only the part of a window that a file fills is ever touched.
    ZSTD_DCtx_setParameter(context_, ZSTD_d_windowLogMax, 31);
  }
  ~ZstdDecoder() override { ZSTD_freeDCtx(context_); }

  std::string_view decode(std::string_view& in, std::span<char>& out) override {
    if (between_frames_ && in.empty()) return {};
    ZSTD_inBuffer from{in.data(), in.size(), 0};
    ZSTD_outBuffer to{out.data(), out.size(), 0};
    const std::size_t result = ZSTD_decompressStream(context_, &to, &from);
    in.remove_prefix(from.pos);
    out = out.subspan(to.pos);
    between_frames_ = result == 0;
    return ZSTD_isError(result) != 0 ? ZSTD_getErrorName(result) : "";
  }
  [[nodiscard]] bool whole() const override { return between_frames_; }
  [[nodiscard]] std::string_view name() const override { return "zstd"; }

 private:
  ZSTD_DCtx* context_ = ZSTD_createDCtx();
  bool between_frames_ = false;
};

class Utf16Decoder final : public Decoder {
 public:
  Utf16Decoder() {
    if (reinterpret_cast<std::intptr_t>(converter_) == -1) {
      throw trace::Error("this system's iconv cannot read UTF-16");
    }
  }
  ~Utf16Decoder() override { iconv_close(converter_); }

  std::string_view decode(std::string_view& in, std::span<char>& out) override {
    char* from = const_cast<char*>(in.data());
    char* to = out.data();
    std::size_t left = in.size();
    std::size_t room = out.size();
    const bool stopped = iconv(converter_, &from, &left, &to, &room) == SIZE_MAX;
    in = {from, left};
    out = {to, room};
    return stopped && errno == EILSEQ ? "not a character" : "";
  }
  [[nodiscard]] bool whole() const override { return true; }
  [[nodiscard]] std::string_view name() const override { return "UTF-16"; }

 private:
  iconv_t converter_ = iconv_open("UTF-8", "UTF-16");
};

}  // namespace

std::unique_ptr<Decoder> decoder_for(std::string_view first_bytes) {
  if (first_bytes.starts_with("\x1f\x8b")) return std::make_unique<GzipDecoder>();
  // pzstd starts with a skippable frame.
  if (first_bytes.starts_with("\x28\xb5\x2f\xfd") || first_bytes.starts_with("P*M\x18")) {
    return std::make_unique<ZstdDecoder>();
  }
  if (first_bytes.starts_with("\xff\xfe") || first_bytes.starts_with("\xfe\xff")) {
    return std::make_unique<Utf16Decoder>();
  }
  return nullptr;
}

}  // namespace telltale::import
