#pragma once

#include <mutex>
#include <set>
#include <string>
#include <vector>

#include "telltale/reader.hpp"

namespace telltale::trace {

constexpr const char* missing_tail_text =
    "the trace was not closed and its ring is not to be found, so its tail is missing";

/// Each is kept once, and only so many. For any thread.
class Warnings {
 public:
  enum class Sort : std::uint8_t {
    remark,
    incomplete,  ///< The trace itself says or shows this, and so will a copy of it.
    fault,       ///< Of a file's bytes; a copy has to be told.
  };
  /// As in `Shortfall`.
  struct Scope {
    std::optional<ProcessId> process;
    bool in_gaps = false;
  };
  struct Warning {
    Sort sort;
    std::string line;
    Scope scope = {};
  };

  void add_line(Sort sort, std::string line, Scope scope);
  void add_line(Sort sort, std::string line) { add_line(sort, std::move(line), {}); }
  void add(Sort sort, const std::string& file, std::string_view text);
  void add(const std::string& file, const Fault& fault);
  /// Keeps every fault from now on, for `check`.
  void keep_faults() { keeps_faults_ = true; }

  [[nodiscard]] std::vector<Warning> all() const;
  [[nodiscard]] std::vector<Fault> faults() const;
  [[nodiscard]] bool complete() const;
  /// Whether some bytes could not be read. A missing tail is not that.
  [[nodiscard]] bool found_damage() const;

 private:
  mutable std::mutex mutex_;
  std::vector<Warning> warnings_;
  std::set<std::string> lines_;
  bool left_out_ = false;
  Sort worst_ = Sort::remark;
  std::map<std::uint64_t, std::string> faults_;
  bool keeps_faults_ = false;
  bool found_damage_ = false;
};

}  // namespace telltale::trace
