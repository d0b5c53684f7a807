#include "model/symbols/symbolizer.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <cstdlib>
#include <sstream>
#include <utility>

#include "guest/format/frames.hpp"
#include "guest/recorder/stacks/fingerprint.hpp"
#include "model/symbols/debug_file.hpp"

namespace telltale::model {
namespace {

std::string last_component(const std::string& path) { return path.substr(path.rfind('/') + 1); }

bool has_build_id(const trace::Module& module) {
  return !module.build_id.empty() && !recorder::Fingerprint::is_one(module.build_id);
}

std::vector<std::string> places_to_look(const trace::Module& module) {
  if (!has_build_id(module)) return {module.path};
  std::string id;
  for (const char byte : module.build_id)
    id += fmt::format("{:02x}", static_cast<unsigned char>(byte));
  std::vector<std::string> places;
  const auto add_folder = [&](const std::string& folder) {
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

/// A runtime's frame is any text. One such as `parse (app.py:12)` has its parts.
Frame frame_named(std::string_view text) {
  const std::size_t file = text.find(" (");
  const std::size_t colon = text.rfind(':');
  int line = 0;
  if (file == text.npos || colon == text.npos || colon < file || !text.ends_with(')') ||
      std::from_chars(&text[colon + 1], &text.back(), line).ptr != &text.back() || line <= 0) {
    return {std::string(text)};
  }
  return {std::string(text.substr(0, file)), std::string(text.substr(file + 2, colon - file - 2)),
          line};
}

/// A probe stands between a program and the library that it calls.
bool is_a_probe(const trace::Process& process, const std::string& module) {
  return module.ends_with(".so") &&
         process.properties.contains("probe." + module.substr(0, module.size() - 3));
}

}  // namespace

std::string Frame::text() const {
  if (line > 0) return fmt::format("{} ({}:{})", function, last_component(file), line);
  if (module.empty() || !is_named) return function;
  return fmt::format("{} ({})", function, module);
}

Symbolizer::Symbolizer(const trace::Reader& reader, SiteRules rules)
    : reader_(reader), rules_(std::move(rules)) {
  rules_.add_environment();
}

Symbolizer::~Symbolizer() = default;

template <class Accept>
const Frame* Symbolizer::find_frame(trace::ProcessId process, std::uint64_t stack, Accept accept) {
  const trace::Stack* recorded = reader_.stack(process, stack);
  if (recorded == nullptr) return nullptr;
  for (const std::uint64_t entry : recorded->frames) {
    const std::uint64_t flag = recorded->native ? 0 : format::symbol_frame_flag;
    for (const Frame& frame : resolve(process, entry | flag)) {
      if (accept(frame)) return &frame;
    }
  }
  return nullptr;
}

template <class Accept>
const Frame* Symbolizer::own_frame(trace::ProcessId process, std::uint64_t stack, Accept accept) {
  const Frame* own = find_frame(process, stack, [&](const Frame& frame) {
    const std::optional<bool> skipped = rules_.skips(frame);
    return skipped ? !*skipped : !frame.is_library && accept(frame);
  });
  return own != nullptr ? own : find_frame(process, stack, [](const Frame&) { return true; });
}

std::vector<const Frame*> Symbolizer::frames(trace::ProcessId process, std::uint64_t stack) {
  const std::lock_guard lock(mutex_);
  std::vector<const Frame*> all;
  find_frame(process, stack, [&](const Frame& frame) {
    all.push_back(&frame);
    return false;
  });
  return all;
}

const Frame* Symbolizer::caller(trace::ProcessId process, std::uint64_t stack) {
  const std::lock_guard lock(mutex_);
  return own_frame(process, stack, [](const Frame&) { return true; });
}

const Frame* Symbolizer::site(trace::ProcessId process, std::uint64_t stack) {
  const std::lock_guard lock(mutex_);
  const auto is_logic = [&](const Frame& frame) { return !is_wrapper(process, frame); };
  const Frame* site = own_frame(process, stack, is_logic);
  if (site == nullptr || site->is_named || rules_.skips(*site).has_value()) return site;

  // A stripped file names only what it exports. A helper of such a function is best known by it.
  constexpr int most_helpers = 2;
  int helpers = 0;
  const Frame* exported = own_frame(process, stack, [&](const Frame& frame) {
    return is_logic(frame) && (frame.is_named || ++helpers > most_helpers);
  });
  const bool is_near = exported->is_named && exported->module == site->module &&
                       !exported->is_library && exported->function != "main";
  return is_near ? exported : site;
}

std::vector<std::string> Symbolizer::warnings() {
  const std::lock_guard lock(mutex_);
  return warnings_;
}

bool Symbolizer::is_wrapper(trace::ProcessId process, const Frame& frame) {
  const std::optional<std::size_t> needed = callers_to_be_wrapper(frame);
  if (!needed || *needed == 0) return needed.has_value();
  Known& known = known_[process];
  if (!std::exchange(known.callers_counted, true)) count_callers(process, known);
  return known.callers[{frame.module, frame.function}].size() >= *needed;
}

void Symbolizer::count_callers(trace::ProcessId process, Known& known) {
  for (const std::uint64_t stack : reader_.stack_ids(process)) {
    std::vector<const Frame*> chain;
    find_frame(process, stack, [&](const Frame& frame) {
      if (frame.is_library) return false;
      chain.push_back(&frame);
      return !callers_to_be_wrapper(frame);
    });
    for (std::size_t i = 0; i + 1 < chain.size(); ++i) {
      // Where one wrapper is built on another, the inner one serves the outer one's callers.
      const Frame& by = **std::find_if(chain.begin() + i + 1, chain.end() - 1, [](const Frame* up) {
        return up->yield != Yield::raw_memory && callers_to_be_wrapper(*up) != 0;
      });
      known.callers[{chain[i]->module, chain[i]->function}].insert({by.module, by.function});
    }
  }
}

const std::vector<Frame>& Symbolizer::resolve(trace::ProcessId process, std::uint64_t frame) {
  std::vector<Frame>& frames = known_[process].frames[frame];
  if (!frames.empty()) return frames;
  if ((frame & format::symbol_frame_flag) == 0) {
    frames = resolve_address(process, frame);
  } else {
    const std::uint64_t symbol = frame & ~format::symbol_frame_flag;
    frames.push_back(frame_named(reader_.symbol(process, symbol).value_or("")));
    frames.back().is_library = is_library_code(frames.back());
  }
  return frames;
}

std::vector<Frame> Symbolizer::resolve_address(trace::ProcessId process, std::uint64_t address) {
  // A return address may already be in the next line, or the next function.
  const std::uint64_t call = address - 1;
  const trace::Process& owner = reader_.processes()[process];
  std::optional<ModuleMap>& modules = known_[process].modules;
  if (!modules) modules.emplace(owner.modules);
  const trace::Module* module = modules->at(call);
  if (module == nullptr) {
    return {{.function = fmt::format("{:#x}", address & format::frame_address_bits),
             .is_named = false}};
  }
  if (module->path.starts_with(format::jit_module_prefix)) {
    return {{module->path.substr(format::jit_module_prefix.size())}};
  }

  DebugFile* file = file_of(*module);
  std::vector<Frame> frames =
      file != nullptr ? file->frames_at(call - module->bias) : std::vector<Frame>{};
  const std::string name = last_component(module->path);
  if (frames.empty()) {
    frames.push_back(
        {.function = fmt::format("{}+{:#x}", name, address - module->bias), .is_named = false});
  }
  for (Frame& frame : frames) {
    frame.module = name;
    frame.is_library = is_library_code(frame) || is_a_probe(owner, name);
  }
  return frames;
}

DebugFile* Symbolizer::file_of(const trace::Module& module) {
  // The kernel's own library has a name but no file.
  if (module.path.starts_with("linux-vdso")) return nullptr;
  const auto [entry, is_new] = files_.try_emplace({module.build_id, module.path});
  if (!is_new) return entry->second.get();
  for (const std::string& place : places_to_look(module)) {
    entry->second = DebugFile::open(place, module.build_id);
    if (entry->second) return entry->second.get();
  }
  warnings_.push_back(module.path +
                      (has_build_id(module)
                           ? ": gone or changed since the recording, so its frames have no names; "
                             "put the same build in a folder on TELLTALE_DEBUG_PATH"
                           : ": has no build id and cannot be shown to be the file that was "
                             "recorded, so its frames have no names; link it with -Wl,--build-id"));
  return nullptr;
}

}  // namespace telltale::model
