#include "formats/mps/memory.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

namespace telltale::import::mps {

Memory::Memory(const Output& output, const Table& table, const Labels& labels)
    : output_(output), labels_(labels), version_2_(table.version() != "1.6.1"), heap_(output, 0) {}

void Memory::map(const Record& record, trace::Time time, bool mapping) {
  const std::uint64_t size = record["limit"] - record["base"];
  heap_.change(&HeapSeries::Sizes::committed, mapping ? size : -size, time);
}

void Memory::set_limit(const Record& record, trace::Time time) {
  const bool accepted = version_2_ ? record["res"] == 0 : record["OK"] != 0;
  if (accepted) heap_.set_limit(record["limit"], time);
}

void Memory::allocate(const Record& record, trace::Time time) {
  const std::uint64_t size = record["size"];
  const std::uint64_t pool = record["pool"];
  if (!version_2_) blocks_[record["base"]] = {record["base"] + size, pool};
  change_pool(pool, size, time);
  heap_.change(&HeapSeries::Sizes::used, size, time);
}

void Memory::free(const Record& record, trace::Time time) {
  const std::uint64_t size = record["size"];
  if (version_2_) {
    change_pool(record["pool"], -size, time);
  } else {
    free_blocks(record["base"], record["base"] + size, time);
  }
  heap_.change(&HeapSeries::Sizes::used, -size, time);
}

// A pool may give back part of a block, or several neighbours at once.
void Memory::free_blocks(std::uint64_t base, std::uint64_t limit, trace::Time time) {
  if (limit <= base) return;
  auto at = blocks_.upper_bound(base);
  if (at != blocks_.begin() && std::prev(at)->second.limit > base) --at;
  while (at != blocks_.end() && at->first < limit) {
    const auto [start, block] = *at;
    at = blocks_.erase(at);
    if (start < base) blocks_[start] = {base, block.pool};
    if (block.limit > limit) at = blocks_.insert_or_assign(limit, block).first;
    change_pool(block.pool, std::max(start, base) - std::min(block.limit, limit), time);
  }
}

void Memory::init_pool(const Record& record, trace::Time time) {
  const std::string_view pool_class = labels_.of(record["poolClass"]);
  const std::uint64_t serial = version_2_ ? record["serial"] : pools_made_++;
  pools_[record["pool"]].plain_name =
      fmt::format("{} {}", pool_class.empty() ? "pool" : pool_class, serial);
  relabel(record["pool"], time);
}

void Memory::relabel(std::uint64_t address, trace::Time time) {
  const auto found = pools_.find(address);
  if (found == pools_.end()) return;
  Pool& pool = found->second;
  const std::uint32_t before = std::exchange(pool.space, space_of(address, pool));
  if (pool.held == 0 || pool.space == before) return;
  change_space(before, -pool.held, time);
  change_space(pool.space, pool.held, time);
}

std::uint32_t Memory::space_of(std::uint64_t address, const Pool& pool) const {
  std::string name(labels_.of(address));
  if (name.empty()) name = pool.plain_name;
  return output_.writer.symbol(name.empty() ? fmt::format("pool {:#x}", address) : name);
}

void Memory::change_pool(std::uint64_t address, std::uint64_t change, trace::Time time) {
  Pool& pool = pools_[address];
  if (pool.space == 0) pool.space = space_of(address, pool);
  pool.held += change;
  change_space(pool.space, change, time);
}

void Memory::change_space(std::uint32_t space, std::uint64_t change, trace::Time time) {
  HeapSeries& series = spaces_.try_emplace(space, output_, space).first->second;
  series.change(&HeapSeries::Sizes::used, change, time);
}

// The collector's own buffers receive what it copies, which is not allocation.
void Memory::init_buffer(const Record& record) {
  if (record["isMutator"] != 0) client_buffers_.insert(record["buffer"]);
}

void Memory::fill_buffer(const Record& record, trace::Time time) {
  if (!client_buffers_.contains(record["buffer"])) return;
  if (!std::exchange(allocating_, true)) output_.instant(time, domains::gc::Allocated{0});
  allocated_ += record["filled"];
}

void Memory::empty_buffer(const Record& record) {
  if (client_buffers_.contains(record["buffer"])) allocated_ -= record["spare"];
}

void Memory::sample(trace::Time time) {
  heap_.sample(time);
  if (!allocating_) return;
  // A buffer counts in full until it is emptied, yet a total must not fall.
  allocated_emitted_ = std::max(allocated_emitted_, not_negative(allocated_));
  output_.instant(time, domains::gc::Allocated{allocated_emitted_});
}

void Memory::finish(trace::Time time) {
  for (auto& [space, series] : spaces_) series.flush();
  sample(time);
}

}  // namespace telltale::import::mps
