#include "trace/load/warnings.hpp"

#include <algorithm>

namespace telltale::trace {

void Warnings::add_line(Sort sort, std::string line, Scope scope) {
  constexpr std::size_t most_warnings = 200;
  std::replace_if(
      line.begin(), line.end(), [](unsigned char c) { return c < ' ' || c == 0x7f; }, ' ');
  const std::lock_guard lock(mutex_);
  worst_ = std::max(worst_, sort);
  if (lines_.contains(line)) return;
  if (warnings_.size() == most_warnings) {
    left_out_ = true;
    return;
  }
  lines_.insert(line);
  warnings_.push_back({sort, std::move(line), scope});
}

void Warnings::add(Sort sort, const std::string& file, std::string_view text) {
  add_line(sort, file + ": " + std::string(text));
}

void Warnings::add(const std::string& file, const Fault& fault) {
  add_line(Sort::fault, file + ": at offset " + std::to_string(fault.offset) + ": " + fault.what);
  const std::lock_guard lock(mutex_);
  found_damage_ = found_damage_ || fault.what != missing_tail_text;
  if (keeps_faults_) faults_.try_emplace(fault.offset, fault.what);
}

std::vector<Warnings::Warning> Warnings::all() const {
  const std::lock_guard lock(mutex_);
  std::vector<Warning> all = warnings_;
  if (left_out_) all.push_back({worst_, "further warnings are left out"});
  return all;
}

std::vector<Fault> Warnings::faults() const {
  const std::lock_guard lock(mutex_);
  std::vector<Fault> faults;
  faults.reserve(faults_.size());
  for (const auto& [offset, what] : faults_) faults.push_back({offset, what});
  return faults;
}

bool Warnings::found_damage() const {
  const std::lock_guard lock(mutex_);
  return found_damage_;
}

bool Warnings::complete() const {
  const std::lock_guard lock(mutex_);
  return worst_ == Sort::remark;
}

}  // namespace telltale::trace
