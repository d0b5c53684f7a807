// The code in one process: which file or JIT function lies at an address. Whatever a stack passes
// through goes into the recording as a module, so that a reader can name it.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "control/observe/kernel/task.hpp"
#include "control/observe/output/recording.hpp"
#include "control/observe/stacks/binary.hpp"
#include "control/observe/stacks/perf_map.hpp"

namespace telltale::control::observe {

class CodeMap {
 public:
  struct Region {
    std::uint64_t start = 0;
    std::uint64_t end = 0;
    std::uint64_t offset = 0;
    std::string path;
    bool opened = false;
    std::shared_ptr<Binary> binary = {};  ///< Null for a JIT's code.
    std::uint64_t bias = 0;

    [[nodiscard]] bool is_vdso() const { return path == "[vdso]"; }
  };

  CodeMap(Binaries& binaries, Recording& recording, pid_t own_id)
      : binaries_(binaries), recording_(recording), own_id_(own_id) {}

  /// Null if no code is there. `task` is any live thread. Valid until the next call.
  const Region* find(const Task& task, std::uint64_t address);
  /// Like `find`, for an address that is only a guess, so that it is worth no fresh reading.
  [[nodiscard]] bool holds(std::uint64_t address) { return known(address) != nullptr; }
  void read(const Task& task);
  void read_if_old(const Task& task);

  /// By the last reading. Each has its `binary`, or is null.
  const Region* find_file(const Task& task, std::string_view name_start);
  const Region* find_program(const Task& task);
  [[nodiscard]] bool maps_path_ending(std::string_view ending) const;

  /// Notes that a stack has a frame in a JIT's code.
  void want_name(std::uint64_t address);
  /// A JIT may name its code long after it ran; some do so only as they exit.
  void find_names(bool last_chance);

 private:
  Region* known(std::uint64_t address);
  const Region* find_opened(const Task& task,
                            const std::function<bool(std::string_view)>& has_path);
  void open(const Task& task, Region& region);
  void open_perf_map(const Task& task);

  Binaries& binaries_;
  Recording& recording_;
  pid_t own_id_;
  std::vector<Region> regions_;
  Time read_at_ = 0;
  Time reading_cost_ = 0;
  std::optional<PerfMap> perf_map_;
  std::set<std::uint64_t> nameless_;
  bool has_new_nameless_ = false;
};

}  // namespace telltale::control::observe
