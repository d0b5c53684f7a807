#include "model/symbols/symbolizer.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>
#include <sstream>

#include "domains/binding.hpp"
#include "model/symbols/debug_file.hpp"

namespace telltale::analysis {
namespace {

std::string last_component(const std::string& path) { return path.substr(path.rfind('/') + 1); }

std::vector<std::string> places_to_look(const trace::Module& module) {
  std::string id;
  for (const char byte : module.build_id)
    id += fmt::format("{:02x}", static_cast<unsigned char>(byte));
  std::vector<std::string> places;
  const auto add_folder = [&](const std::string& folder) {
    if (id.empty()) return;
    places.push_back(
        fmt::format("{}/.build-id/{}/{}.debug", folder, id.substr(0, 2), id.substr(2)));
    places.push_back(folder + "/" + last_component(module.path));
  };
  const char* setting = std::getenv("TELLTALE_DEBUG_PATH");
  std::istringstream folders(setting != nullptr ? setting : "");
  for (std::string folder; std::getline(folders, folder, ':');) add_folder(folder);
  places.push_back(module.path);
  add_folder("/usr/lib/debug");
  return places;
}

}  // namespace

std::string Frame::text() const {
  if (line > 0) return fmt::format("{} ({}:{})", function, last_component(file), line);
  if (module.empty() || function.starts_with(module + "+")) return function;
  return fmt::format("{} ({})", function, module);
}

Symbolizer::Symbolizer(const trace::Reader& reader) : reader_(reader) {}
Symbolizer::~Symbolizer() = default;

std::vector<const Frame*> Symbolizer::frames(trace::ProcessId process, std::uint64_t stack) {
  std::vector<const Frame*> all;
  if (const trace::Stack* recorded = reader_.stack(process, stack)) {
    for (const std::uint64_t entry : recorded->frames) {
      for (const Frame& frame : resolve(process, recorded->native, entry)) all.push_back(&frame);
    }
  }
  return all;
}

const Frame* Symbolizer::site(trace::ProcessId process, std::uint64_t stack) {
  const trace::Stack* recorded = reader_.stack(process, stack);
  if (recorded == nullptr || recorded->frames.empty()) return nullptr;
  for (const std::uint64_t entry : recorded->frames) {
    for (const Frame& frame : resolve(process, recorded->native, entry)) {
      if (!frame.is_plumbing) return &frame;
    }
  }
  return &resolve(process, recorded->native, recorded->frames.back()).back();
}

std::vector<std::string> Symbolizer::warnings() {
  const std::lock_guard lock(mutex_);
  return warnings_;
}

const std::vector<Frame>& Symbolizer::resolve(trace::ProcessId process, bool native,
                                              std::uint64_t frame) {
  const std::lock_guard lock(mutex_);
  std::vector<Frame>& frames = caches_[{process, native}][frame];
  if (!frames.empty()) return frames;
  if (native) {
    frames = resolve_address(process, frame);
  } else {
    frames.push_back({std::string(symbol_text(reader_, process, frame))});
  }
  return frames;
}

std::vector<Frame> Symbolizer::resolve_address(trace::ProcessId process, std::uint64_t address) {
  // A return address may already be in the next line, or the next function.
  const std::uint64_t call = address - 1;
  const trace::Module* module = nullptr;
  for (const trace::Module& other : reader_.processes()[process].modules) {
    if (call < other.start || call >= other.end) continue;
    // Two libraries were there in turn, and a stack does not say when it was taken.
    if (module != nullptr && module->build_id != other.build_id)
      return {{fmt::format("{:#x}", address)}};
    module = &other;
  }
  if (module == nullptr) return {{fmt::format("{:#x}", address)}};

  DebugFile* file = file_of(*module);
  std::vector<Frame> frames =
      file != nullptr ? file->frames_at(call - module->bias) : std::vector<Frame>{};
  const std::string name = last_component(module->path);
  if (frames.empty()) frames.push_back({fmt::format("{}+{:#x}", name, address - module->bias)});
  for (Frame& frame : frames) {
    frame.module = name;
    frame.is_plumbing = frame.is_plumbing || name.starts_with("libstdc++");
  }
  return frames;
}

DebugFile* Symbolizer::file_of(const trace::Module& module) {
  const auto [entry, is_new] = files_.try_emplace({module.build_id, module.path});
  if (!is_new) return entry->second.get();
  for (const std::string& place : places_to_look(module)) {
    entry->second = DebugFile::open(place, module.build_id);
    if (entry->second) return entry->second.get();
  }
  warnings_.push_back(module.path +
                      ": gone or changed since the recording, so its frames have no names; put the "
                      "same build in a folder on TELLTALE_DEBUG_PATH");
  return nullptr;
}

}  // namespace telltale::analysis
