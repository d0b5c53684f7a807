// The list of formats. Those with a magic number come first, the loosest text formats last.
#include <vector>

#include "formats/charm/charm.hpp"
#include "formats/common/import.hpp"
#include "formats/gctrace/gctrace.hpp"
#include "formats/mps/mps.hpp"
#include "formats/otf2/otf2.hpp"
#include "formats/tuningfork/tuningfork.hpp"

namespace telltale::import {

std::span<const Format> formats() {
  static const std::vector<Format> all{
      tuningfork::feed_format,   otf2::archive_format, mps::binary_format,
      charm::tracecore_format,  // Before Projections, which has .sts files too.
      charm::projections_format, mps::text_format,     gctrace::garcosim_format,
      gctrace::et3_format,       gctrace::et1_format,  gctrace::mmtk_format,
  };
  return all;
}

}  // namespace telltale::import
