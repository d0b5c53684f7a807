// Catalogue entries in memory: an append-only log that any thread or handler may add to.
//
// Each entry is a word (size, tag, committed) and a payload, padded to 8 bytes. A writer takes its
// place by setting the word, so the log can be walked past an entry whose writer is stopped or
// dead.
#pragma once

#include "guest/format/entries.hpp"
#include "guest/ring/backing.hpp"
#include "guest/ring/shared.hpp"

namespace telltale::ring {

class EntryLog {
 public:
  struct State {
    Shared<std::uint64_t> tail;      ///< The start of an entry, or the end; it may lag.
    Shared<std::uint64_t> reserved;  ///< Bytes that may be touched.
  };
  struct Entry {
    format::EntryTag tag;
    format::Buffer payload;
    std::uint64_t offset;
  };

  EntryLog() = default;
  EntryLog(State& state, format::Buffer memory) : state_(&state), memory_(memory) {}

  /// A place to fill and then commit. Nothing if it would end beyond `limit`.
  std::optional<Entry> begin(format::EntryTag tag, std::size_t size, Backing& backing,
                             std::uint64_t limit = UINT64_MAX);
  void commit(const Entry& entry);
  bool append(format::EntryTag tag, format::Bytes payload, Backing& backing);

  /// The entry at an offset that `begin` gave.
  [[nodiscard]] Entry at(std::uint64_t offset) const {
    return entry_of(word(offset).get(), offset);
  }
  [[nodiscard]] std::uint64_t tail() const { return state_->tail.load(); }
  [[nodiscard]] std::uint64_t capacity() const { return memory_.size(); }

  /// Visits the committed entries from `offset` until `visit` returns false. Returns where to go on
  /// next time: the first entry that was not committed, or else the end.
  template <class Visit>
  std::uint64_t walk(std::uint64_t offset, Visit visit) const {
    std::uint64_t resume = UINT64_MAX;
    const std::uint64_t end = std::min<std::uint64_t>(state_->reserved.load(), memory_.size());
    while (offset % 8 == 0 && offset < end && end - offset >= 8) {
      const std::uint64_t head = word(offset).load();  // Pairs with the store in `commit`.
      if (head == 0 || size_of(head) > format::max_entry_size || extent_of(head) > end - offset) {
        break;
      }
      if ((head & committed) == 0) {
        resume = std::min(resume, offset);
      } else if (!visit(entry_of(head, offset))) {
        break;
      }
      offset += extent_of(head);
    }
    return std::min(resume, offset);
  }

 private:
  static constexpr std::uint64_t committed = std::uint64_t{1} << 40;
  static std::uint64_t size_of(std::uint64_t head) { return head & UINT32_MAX; }
  static std::uint64_t extent_of(std::uint64_t head) {
    return 8 + format::round_up(size_of(head), 8);
  }
  [[nodiscard]] Shared<std::uint64_t>& word(std::uint64_t offset) const {
    return *reinterpret_cast<Shared<std::uint64_t>*>(memory_.data() + offset);
  }
  [[nodiscard]] Entry entry_of(std::uint64_t head, std::uint64_t offset) const {
    return {static_cast<format::EntryTag>(head >> 32), memory_.subspan(offset + 8, size_of(head)),
            offset};
  }
  bool reserve_through(std::uint64_t end, Backing& backing);

  State* state_ = nullptr;
  format::Buffer memory_;
};

}  // namespace telltale::ring
