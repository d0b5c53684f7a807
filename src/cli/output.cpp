#include "cli/output.hpp"

#include "base/privacy.hpp"
#include "control/record/parts.hpp"

namespace telltale::cli {

Option& Output::declare(Options& options, const char* placeholder, const char* help) {
  options.flag("--force", force_, "Replace the output even if it is a trace");
  return options.text("-o,--output", placeholder, path_, help);
}

void Output::claim(const std::vector<std::string>& inputs, const Earlier& earlier) const {
  for (const std::string& input : inputs) {
    for (const std::string& place : {input, control::parts_folder_of(input)}) {
      if (control::is_read_through(place, path_)) {
        throw UsageError(path_ + " is an input; name another output");
      }
      keep_as_private_as(place, path_);
    }
  }
  if (force_ || !control::would_lose_a_trace(path_, inputs, earlier)) return;
  throw UsageError(path_ +
                   " is a trace, which would be lost; name another output, or give --force");
}

}  // namespace telltale::cli
