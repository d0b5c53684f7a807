#include "cli/foreign.hpp"

namespace telltale::cli {

void ForeignFiles::declare(Options& /*options*/) {}

std::vector<trace::Input> ForeignFiles::resolve(const std::vector<std::string>& paths,
                                                bool /*follow*/) {
  std::vector<trace::Input> inputs;
  inputs.reserve(paths.size());
  for (const std::string& path : paths) inputs.push_back({path});
  return inputs;
}

}  // namespace telltale::cli
