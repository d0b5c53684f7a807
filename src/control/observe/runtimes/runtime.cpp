#include "control/observe/runtimes/runtime.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

namespace telltale::control::observe {
namespace {

struct KnownRuntime {
  std::string_view probe;
  std::string_view title;
  std::string_view file;    ///< How the name of its library begins.
  const char* export_name;  ///< What an executable exports that has it built in.
};

constexpr std::array<KnownRuntime, 7> known_runtimes{
    {{"python", "Python", "libpython3", "_PyRuntime"},
     {"node", "Node", "libnode.so", "node_module_register"},
     {"java", "Java", "libjvm.so", nullptr},
     {"ruby", "Ruby", "libruby", "ruby_api_version"},
     {"boehm", "libgc", "libgc.so", nullptr},
     {"lua", "Lua", "lua5.4", nullptr},
     {"go", "Go", "", nullptr}}};

// A process that lives for less is not worth a reading. A probe is loaded after its runtime, so its
// absence counts only from the second; the third finds a runtime that was itself loaded late.
constexpr std::array<Time, 3> ages_to_look{10 * millisecond, 100 * millisecond, 2 * second};

const CodeMap::Region* code_of(const KnownRuntime& runtime, const Task& task, CodeMap& code) {
  if (!runtime.file.empty()) {
    if (const CodeMap::Region* library = code.find_file(task, runtime.file)) return library;
  }
  const CodeMap::Region* program = code.find_program(task);
  const bool is_built_in =
      program != nullptr &&
      (runtime.probe == "go"
           ? program->binary->is_go()
           : runtime.export_name != nullptr && program->binary->exported(runtime.export_name));
  return is_built_in ? program : nullptr;
}

}  // namespace

bool Runtime::is_due(Time age) const {
  return looks_ < ages_to_look.size() && age >= ages_to_look[looks_];
}

void Runtime::look(const Task& task, Time now, CodeMap& code, Recording& recording,
                   bool has_go_probe) {
  if (!is_due(now - recording.start())) return;
  const bool is_early = looks_++ == 0;
  code.read(task);
  for (const KnownRuntime& runtime : known_runtimes) {
    const CodeMap::Region* region = code_of(runtime, task, code);
    if (region == nullptr) continue;
    if (runtime.probe == "python" && !python_) find_python(task, *region, recording);
    const bool has_probe =
        runtime.probe == "go"
            ? has_go_probe
            : code.maps_path_ending(fmt::format("/telltale/{}.so", runtime.probe));
    if (is_early || has_probe) continue;
    recording.declare("unseen.gc.collection",
                      fmt::format("{}'s collector was not recorded", runtime.title),
                      fmt::format("record with --probe {}", runtime.probe));
  }
}

void Runtime::find_python(const Task& task, const CodeMap::Region& interpreter,
                          Recording& recording) {
  const auto address = [&](const char* name) {
    const std::optional<std::uint64_t> found = interpreter.binary->exported(name);
    return found ? *found + interpreter.bias : 0;
  };
  python_ = Python::at(task, {address("_PyRuntime"), address("Py_Version"), address("PyCode_Type"),
                              address("PyUnicode_Type")});
  if (python_ || looks_ == 1) return;
  recording.declare("unseen.os.sample.python",
                    "stacks name the interpreter's functions, and not Python's",
                    "use CPython 3.11 to 3.13, whose memory the watcher must be allowed to read");
}

}  // namespace telltale::control::observe
