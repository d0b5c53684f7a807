#include "formats/mps/sorter.hpp"

#include <algorithm>

namespace telltale::import::mps {

Sorter::Sorter(const Table& table, const Survey& survey)
    : table_(table),
      sync_(&table.find("EventClockSync")),
      newest_first_(survey.newest_first),
      across_batches_(survey.out_of_batch) {}

bool Sorter::add(std::string_view records) {
  const Definition* last = nullptr;
  const std::size_t start = bytes_.size();
  bytes_.insert(bytes_.end(), records.begin(), records.end());
  for_each_record(table_, records, [&](const Record& record) {
    entries_.emplace_back(record.ticks(), start + (record.bytes - records.data()));
    last = record.definition;
  });
  if (last != sync_) return bytes_.size() >= max_held;
  close_batch(entries_.size() - 1);
  // Stop at a sync if one comes near the limit, so that no batch is parted.
  return !across_batches_ || bytes_.size() >= max_held - (std::size_t{1} << 20);
}

void Sorter::close_batch(std::size_t end) {
  if (newest_first_) std::reverse(entries_.data() + batch_start_, entries_.data() + end);
  batch_start_ = entries_.size();
}

// Merges neighbouring runs until one is left: stable, and a few passes for a real batch.
void Sorter::sort() {
  close_batch(entries_.size());
  const auto earlier = [](const Entry& a, const Entry& b) { return a.first < b.first; };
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
