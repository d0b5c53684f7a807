#include "formats/mps/sorter.hpp"

#include <algorithm>

#include "base/big_vector.hpp"

namespace telltale::import::mps {

Sorter::Sorter(const Table& table, const Survey& survey)
    : table_(table),
      sync_(&table.find("EventClockSync")),
      newest_first_(survey.newest_first),
      across_batches_(survey.out_of_batch) {
  if (!across_batches_) return;
  // Only what is used gets memory, and none of it has to be copied.
  constexpr std::size_t room = max_held + max_held / 8;
  reserve_huge_pages(bytes_, room);
  reserve_huge_pages(entries_, room / header_size);
}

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
  sort(std::span(entries_).subspan(batch_start_));
  batch_start_ = entries_.size();
}

/// Stable. It moves only the entries that overlap, which from batch to batch are few.
void Sorter::merge(Entry* first, Entry* middle, Entry* last) {
  first = std::upper_bound(first, middle, *middle, is_earlier);
  last = std::lower_bound(middle, last, middle[-1], is_earlier);
  aside_.assign(first, middle);
  // What is left of the second run when the first is used up is in its place.
  for (auto taken = aside_.begin(); taken != aside_.end();) {
    *first++ = middle != last && is_earlier(*middle, *taken) ? *middle++ : *taken++;
  }
}

// Merges neighbouring runs until one is left.
void Sorter::sort(std::span<Entry> entries) {
  Entry* const end = entries.data() + entries.size();
  run_starts_.clear();
  for (Entry* start = entries.data(); start != end;
       start = std::is_sorted_until(start, end, is_earlier)) {
    run_starts_.push_back(start);
  }
  const std::size_t count = run_starts_.size();
  run_starts_.push_back(end);
  for (std::size_t step = 1; step < count; step *= 2) {
    for (std::size_t i = 0; i + step < count; i += 2 * step) {
      merge(run_starts_[i], run_starts_[i + step], run_starts_[std::min(i + 2 * step, count)]);
    }
  }
}

}  // namespace telltale::import::mps
