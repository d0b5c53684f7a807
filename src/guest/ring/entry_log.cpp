#include "guest/ring/entry_log.hpp"

namespace telltale::ring {

std::optional<EntryLog::Entry> EntryLog::begin(format::EntryTag tag, std::size_t size,
                                               Backing& backing, std::uint64_t limit) {
  if (size > format::max_entry_size) return std::nullopt;
  const std::uint64_t head = static_cast<std::uint64_t>(tag) << 32 | size;
  for (;;) {
    const std::uint64_t offset = state_->tail.load();
    const std::uint64_t end = offset + extent_of(head);
    if (end > std::min(limit, capacity()) || !reserve_through(end, backing)) return std::nullopt;
    const bool taken = word(offset).replace(0, head);
    // Whoever finds an entry at the tail moves the tail past it, so nobody waits for its writer.
    state_->tail.replace(offset, offset + extent_of(word(offset).get()));
    if (taken) return entry_of(head, offset);
  }
}

void EntryLog::commit(const Entry& entry) { word(entry.offset).set_bits(committed); }

bool EntryLog::append(format::EntryTag tag, format::Bytes payload, Backing& backing) {
  const auto entry = begin(tag, payload.size(), backing);
  if (!entry) return false;
  std::copy(payload.begin(), payload.end(), entry->payload.begin());
  commit(*entry);
  return true;
}

bool EntryLog::reserve_through(std::uint64_t end, Backing& backing) {
  const std::uint64_t reserved = state_->reserved.load();
  if (end <= reserved) return true;
  constexpr std::uint64_t step = std::uint64_t{16} << 10;
  const std::uint64_t wanted = std::min(format::round_up(end, step), capacity());
  if (!backing.reserve(memory_.subspan(reserved, wanted - reserved))) return false;
  state_->reserved.raise_to(wanted);
  return true;
}

}  // namespace telltale::ring
