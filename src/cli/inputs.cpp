#include "cli/inputs.hpp"

#include "cli/output.hpp"

namespace telltale::cli {

Inputs::~Inputs() {
  for (const trace::Reader& reader : readers_) show_warnings(reader);
}

void Inputs::declare(Options& options) {
  options
      .text("INPUT", "", paths_, "Traces, folders of traces or foreign files; - is standard input")
      .required();
  declare_options(options);
}

const trace::Reader& Inputs::open(const std::vector<std::string>& paths) {
  const trace::Reader& reader = readers_.emplace_back(foreign_.resolve(paths, false));
  show_warnings(reader);
  return reader;
}

void Inputs::show_warnings(const trace::Reader& reader) {
  for (const std::string& warning : reader.warnings()) {
    if (shown_.insert(warning).second) warn(warning);
  }
}

void TimeRange::declare(Options& options) {
  const auto bound = [this](trace::Time& target) {
    return [this, &target](const std::string& text) {
      target = parse_duration(text);
      if (from >= to) throw UsageError("--from must be earlier than --to");
    };
  };
  options.custom("--from", "TIME", "Leave out what ended before this time, such as 1.5s",
                 bound(from));
  options.custom("--to", "TIME", "Leave out what began at or after this time", bound(to));
}

}  // namespace telltale::cli
