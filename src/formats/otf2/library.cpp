#include "formats/otf2/library.hpp"

#include <fmt/core.h>

#include <array>
#include <cstdio>
#include <utility>

#include "telltale/model.hpp"

namespace telltale::import::otf2 {
namespace {

thread_local std::string first_complaint;

OTF2_ErrorCode keep_complaint(void*, const char*, std::uint64_t, const char*, OTF2_ErrorCode code,
                              const char* format, va_list arguments) {
  if (!first_complaint.empty() || code == OTF2_WARNING || code == OTF2_DEPRECATED) return code;
  std::array<char, 512> text{};
  if (format != nullptr) std::vsnprintf(text.data(), text.size(), format, arguments);
  first_complaint = fmt::format("{} ({})", OTF2_Error_GetDescription(code), text.data());
  return code;
}

}  // namespace

void capture_errors() {
  first_complaint.clear();
  OTF2_Error_RegisterCallback(keep_complaint, nullptr);
}

std::string last_error() {
  return first_complaint.empty() ? "libotf2 failed" : std::exchange(first_complaint, {});
}

void require(bool ok, std::string_view file) {
  if (!ok) throw trace::Error(fmt::format("{}: {}", file, last_error()));
}

}  // namespace telltale::import::otf2
