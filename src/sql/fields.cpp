#include "sql/fields.hpp"

#include <fmt/core.h>

#include <array>

namespace telltale::sql {
namespace {

std::string native_frame_name(const trace::Process& process, std::uint64_t address) {
  for (const trace::Module& module : process.modules) {
    if (address < module.start || address >= module.end) continue;
    return fmt::format("{}+{:#x}", module.path.substr(module.path.rfind('/') + 1),
                       address - module.bias);
  }
  return fmt::format("{:#x}", address);
}

}  // namespace

std::vector<std::string> frame_names(const trace::Reader& reader, trace::ProcessId process,
                                     const trace::Stack& stack) {
  std::vector<std::string> names;
  names.reserve(stack.frames.size());
  for (const std::uint64_t frame : stack.frames) {
    names.push_back(stack.native ? native_frame_name(reader.processes()[process], frame)
                                 : std::string(reader.symbol(process, frame).value_or("?")));
  }
  return names;
}

std::string_view name_of(trace::Shape shape) {
  constexpr std::array names{"instant", "span", "counter", "untimed"};
  return names.at(static_cast<std::size_t>(shape));
}

std::string_view name_of(trace::Ending ending) {
  constexpr std::array names{"closed", "recovered", "running", "excerpt", "missing"};
  return names.at(static_cast<std::size_t>(ending));
}

}  // namespace telltale::sql
