#include "report/profile/clocks.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/units.hpp"

namespace telltale::report {

std::optional<std::string> describe_correction(const trace::Reader& reader) {
  std::size_t corrected = 0;
  std::size_t steps = 0;
  double offset = 0;
  double drift = 0;
  for (const trace::Process& process : reader.processes()) {
    const trace::Correction& correction = process.correction;
    corrected += correction.none() ? 0 : 1;
    steps += correction.steps.size();
    offset = std::max(offset, std::abs(static_cast<double>(correction.offset)));
    drift = std::max(drift, std::abs(correction.drift));
  }
  if (corrected == 0) return std::nullopt;
  std::string text = fmt::format("corrected {} by messages: offsets of up to {}",
                                 format_count(corrected, "clock"), format_duration(offset));
  if (drift != 0) text += fmt::format(", drift of up to {:.1f} ppm", drift * 1e6);
  if (steps != 0) text += ", " + format_count(steps, "step");
  return text + "; --no-align leaves them as recorded";
}

}  // namespace telltale::report
