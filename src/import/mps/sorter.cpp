#include "import/mps/sorter.hpp"

#include <algorithm>
#include <cstring>

namespace telltale::import::mps {

Sorter::Sorter(const Table& table, const Survey& survey)
    : table_(table),
      sync_(&table.find("EventClockSync")),
      newest_first_(survey.newest_first),
      across_batches_(survey.out_of_batch) {}

bool Sorter::add(const Record& record) {
  const bool is_sync = record.definition == sync_;
  if (is_sync) close_batch();
  if (bytes_.size() < used_ + max_record_size) bytes_.resize(used_ + (std::size_t{64} << 10));
  std::memcpy(bytes_.data() + used_, record.bytes, record.size());
  entries_.push_back({record.ticks(), static_cast<std::uint32_t>(used_), record.code()});
  used_ += record.size();
  if (!is_sync) return used_ >= max_held;
  batch_start_ = entries_.size();
  return !across_batches_ || used_ >= max_held - (std::size_t{1} << 20);
}

void Sorter::close_batch() {
  const auto batch = entries_.begin() + static_cast<std::ptrdiff_t>(batch_start_);
  if (newest_first_) std::reverse(batch, entries_.end());
}

// Merges neighbouring runs until one is left: stable, and a few passes for a real batch.
void Sorter::sort() {
  close_batch();
  const auto earlier = [](const Entry& a, const Entry& b) { return a.ticks < b.ticks; };
  merged_.resize(entries_.size());
  for (std::size_t merges = 2; merges > 1; entries_.swap(merged_)) {
    merges = 0;
    auto out = merged_.begin();
    for (auto first = entries_.begin(); first != entries_.end(); ++merges) {
      const auto middle = std::is_sorted_until(first, entries_.end(), earlier);
      const auto last = std::is_sorted_until(middle, entries_.end(), earlier);
      out = std::merge(first, middle, middle, last, out, earlier);
      first = last;
    }
  }
}

}  // namespace telltale::import::mps
