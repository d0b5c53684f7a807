// The list of formats. Each is defined in a file or folder of its own.
#include "formats/common/export.hpp"

namespace telltale::exports {

extern const Format perfetto_format;
extern const Format ctf_format;
extern const Format gctrace_format;
extern const Format otf2_format;
extern const Format parquet_format;

std::span<const Format> formats() {
  static const std::vector<Format> all{
      perfetto_format, ctf_format, gctrace_format, otf2_format, parquet_format,
  };
  return all;
}

}  // namespace telltale::exports
