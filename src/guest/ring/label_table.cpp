#include "guest/ring/label_table.hpp"

namespace telltale::ring {

std::optional<format::LabelChange> LabelTable::Bucket::read(std::size_t i) const {
  const std::uint64_t serial = serials[i].load();  // Pairs with the store in `write`.
  if (serial == 0) return std::nullopt;
  const format::LabelChange label = labels[i].get();
  before_validating();
  return serials[i].get() == serial ? std::optional(label) : std::nullopt;
}

void LabelTable::Bucket::write(std::size_t i, const format::LabelChange& label) {
  serials[i].set(0);
  before_overwriting();
  labels[i].set(label);
  serials[i].store(label.serial);
}

LabelTable::Bucket& LabelTable::bucket_for(std::uint64_t address, std::uint64_t level) const {
  constexpr std::uint64_t golden_ratio = 0x9e3779b97f4a7c15;
  std::uint64_t hash = address * golden_ratio;
  hash = (hash ^ (hash >> 32) ^ level) * golden_ratio;
  return buckets_of(level)[hash >> (64 - 6 - 2 * level)];
}

std::pair<LabelTable::Bucket*, std::size_t> LabelTable::locate(std::uint64_t address) const {
  const std::uint64_t levels = address == 0 ? 0 : used();
  for (std::uint64_t level = 0; level < levels; ++level) {
    Bucket& bucket = bucket_for(address, level);
    for (std::size_t i = 0; i < bucket_size; ++i) {
      if (bucket.addresses[i].get() == address) return {&bucket, i};
    }
  }
  return {nullptr, 0};
}

std::optional<format::LabelChange> LabelTable::find(std::uint64_t address) const {
  const auto [bucket, i] = locate(address);
  return bucket != nullptr ? bucket->read(i) : std::nullopt;
}

bool LabelTable::set(const format::LabelChange& label, Backing& backing) {
  if (const auto [bucket, i] = locate(label.address); bucket != nullptr) {
    bucket->write(i, label);
    return true;
  }
  for (std::uint64_t level = 0; level < levels_; ++level) {
    if (level >= used()) {
      if (!backing.reserve({memory_[level], buckets_of(level).size_bytes()})) return false;
      levels_used_.raise_to(level + 1);
    }
    Bucket& bucket = bucket_for(label.address, level);
    for (std::size_t i = 0; i < bucket_size; ++i) {
      if (bucket.addresses[i].get() == 0 && bucket.addresses[i].replace(0, label.address)) {
        bucket.write(i, label);
        return true;
      }
    }
  }
  return false;
}

void LabelTable::remove(std::uint64_t address) {
  // Threads that raced to label one address may have left it in several places.
  for (auto place = locate(address); place.first != nullptr; place = locate(address)) {
    place.first->serials[place.second].set(0);
    place.first->addresses[place.second].replace(address, 0);
  }
}

}  // namespace telltale::ring
