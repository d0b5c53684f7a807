#include "trace/load/warnings.hpp"

#include <algorithm>

namespace telltale::trace {
namespace {

constexpr std::size_t most_warnings = 200;

std::string line_for(const std::string& file, const Fault& fault) {
  return file + ": at offset " + std::to_string(fault.offset) + ": " + fault.what;
}

}  // namespace

void Warnings::add(Warning warning) {
  const std::lock_guard lock(mutex_);
  worst_ = std::max(worst_, warning.sort);
  if (warnings_.size() <= most_warnings && lines_.insert(warning.line).second) {
    warnings_.push_back(std::move(warning));
  }
}

void Warnings::add(Sort sort, const std::string& file, std::string_view text) {
  add({sort, file + ": " + std::string(text), file});
}

void Warnings::add(const std::string& file, Damage damage) {
  const std::lock_guard lock(mutex_);
  worst_ = Sort::fault;
  Damage& known = damage_[file].try_emplace(damage.fault.offset, damage).first->second;
  known.size = std::max(known.size, damage.size);
}

void Warnings::add(const Place& place, const char* what) {
  add(place.source->name(), {{place.offset, what}, place.size});
}

void Warnings::add_missing_tail(const std::string& file, std::uint64_t offset, bool in_gaps) {
  const Fault fault{
      offset, "the trace was not closed and its ring is not to be found, so its tail is missing"};
  add({Sort::fault, line_for(file, fault), file, {}, in_gaps, in_gaps});
  const std::lock_guard lock(mutex_);
  missing_tails_.push_back(fault);
}

std::vector<Damage> Warnings::regions_of(const DamageByOffset& pieces) {
  std::vector<Damage> regions;
  for (const auto& [offset, piece] : pieces) {
    if (regions.empty() || piece.unread ||
        offset - regions.back().fault.offset > regions.back().size) {
      regions.push_back(piece);
      continue;
    }
    Damage& region = regions.back();
    region.in_gaps = region.in_gaps && piece.in_gaps;
    region.size = std::max(region.size, offset - region.fault.offset + piece.size);
  }
  for (Damage& region : regions) {
    if (region.size == pieces.at(region.fault.offset).size) continue;
    region.fault.what += ", and " + std::to_string(region.size) + " bytes in all cannot be read";
  }
  return regions;
}

std::vector<Warnings::Warning> Warnings::all() const {
  const std::lock_guard lock(mutex_);
  std::vector<Warning> all;
  for (const auto& [file, pieces] : damage_) {
    for (const Damage& region : regions_of(pieces)) {
      all.push_back({Sort::fault, line_for(file, region.fault), file, {}, region.in_gaps});
    }
  }
  all.insert(all.end(), warnings_.begin(), warnings_.end());
  if (all.size() > most_warnings) {
    all.resize(most_warnings);
    all.push_back({worst_, "further warnings are left out"});
  }
  for (Warning& warning : all) {
    std::ranges::replace_if(
        warning.line, [](unsigned char c) { return c < ' ' || c == 0x7f; }, ' ');
  }
  return all;
}

std::vector<Fault> Warnings::faults() const {
  const std::lock_guard lock(mutex_);
  std::vector<Fault> faults;
  for (const auto& [file, pieces] : damage_) {
    for (Damage& region : regions_of(pieces)) faults.push_back(std::move(region.fault));
  }
  faults.insert(faults.end(), missing_tails_.begin(), missing_tails_.end());
  return faults;
}

bool Warnings::found_damage() const {
  const std::lock_guard lock(mutex_);
  return !damage_.empty();
}

bool Warnings::found_damage(const std::string& file) const {
  const std::lock_guard lock(mutex_);
  return damage_.contains(file);
}

bool Warnings::complete() const {
  const std::lock_guard lock(mutex_);
  return worst_ == Sort::remark;
}

}  // namespace telltale::trace
