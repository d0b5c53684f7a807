#pragma once

#include <map>
#include <mutex>
#include <set>
#include <string>
#include <vector>

#include "trace/load/walk.hpp"

namespace telltale::trace {

/// Each is kept once, and only so many are shown. For any thread.
class Warnings {
 public:
  enum class Sort : std::uint8_t {
    remark,
    declared,    ///< Its producer knew that events are absent. Nothing is wrong with the file.
    incomplete,  ///< The trace itself says or shows this, and so will a copy of it.
    fault,       ///< Of a file's bytes; a copy has to be told.
  };
  struct Warning {
    Sort sort;
    std::string line;
    std::string file = {};  ///< With a name, it concerns only the processes in that file.
    std::optional<ProcessId> process = {};
    bool in_gaps = false;    ///< As in `Shortfall`.
    bool in_ending = false;  ///< It says no more than its process's ending does.
  };

  void add(Warning warning);
  void add(Sort sort, const std::string& file, std::string_view text);
  /// Damage that touches other damage makes one warning with it.
  void add(const std::string& file, Damage damage);
  void add(const Place& place, const char* what);
  void add_missing_tail(const std::string& file, std::uint64_t offset, bool in_gaps);

  [[nodiscard]] std::vector<Warning> all() const;
  /// The damaged regions and missing tails, without their files' names.
  [[nodiscard]] std::vector<Fault> faults() const;
  [[nodiscard]] bool complete() const;
  /// Whether some bytes could not be read: of any file, or of one. A missing tail is not that.
  [[nodiscard]] bool found_damage() const;
  [[nodiscard]] bool found_damage(const std::string& file) const;

 private:
  using DamageByOffset = std::map<std::uint64_t, Damage>;

  static std::vector<Damage> regions_of(const DamageByOffset& pieces);

  mutable std::mutex mutex_;
  std::map<std::string, DamageByOffset> damage_;  ///< By file.
  std::vector<Fault> missing_tails_;
  std::vector<Warning> warnings_;  ///< All but damage, up to one more than are shown.
  std::set<std::string> lines_;    ///< Of those.
  Sort worst_ = Sort::remark;
};

}  // namespace telltale::trace
