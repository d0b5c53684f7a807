// The Writer's catalogue. Types, symbols and stacks are shared by all its processes, while a file
// keeps a catalogue for each; so an entry is written for a process when that first uses it.
#pragma once

#include <deque>
#include <memory>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "guest/format/catalogue_builder.hpp"
#include "telltale/model.hpp"

namespace telltale::trace {

/// Throws `std::invalid_argument` for what the format cannot hold.
class WriterCatalogue {
 public:
  explicit WriterCatalogue(format::BlockSink& sink);

  /// Returns the process's number, from 0.
  std::uint32_t add_process(const format::ProcessEntry& entry);
  [[nodiscard]] std::uint64_t recording(std::uint32_t process) const {
    return recordings_[process];
  }

  std::uint32_t define(const EventType& type);
  std::uint32_t intern(std::string_view text);
  std::uint32_t intern(const Stack& stack);
  [[nodiscard]] const format::Layouts& layouts() const { return *layouts_; }
  /// Of a defined type's fields, if any bytes are valid for them; otherwise SIZE_MAX.
  [[nodiscard]] std::size_t packed_size(std::uint32_t id) const { return packed_sizes_[id]; }
  [[nodiscard]] std::string_view type_name(std::uint32_t id) const;

  /// Each makes sure that the process's catalogue has the entry. For a symbol or stack, 0 is none.
  void use_type(std::uint32_t process, std::uint64_t id) { use(types_, process, id); }
  void use_symbol(std::uint32_t process, std::uint64_t id) {
    if (id != 0) use(symbols_, process, id);
  }
  void use_stack(std::uint32_t process, std::uint64_t id) {
    if (id != 0) use(stacks_, process, id);
  }
  /// Gives the first process the entries that none has used.
  void place_unused();

  template <class Entry>
  void add(std::uint32_t process, const Entry& entry) {
    check_size(format::record_size_bound(entry));
    queue(process, Entry::tag, payload_of(entry));
  }

  /// Writes the entries that wait.
  void flush();

 private:
  static constexpr std::uint32_t nobody = UINT32_MAX;

  /// Entries of one tag, by content and by id.
  struct Table {
    struct Shared {
      std::string content;  ///< The payload after the id.
      std::uint32_t first_user = nobody;
    };

    format::EntryTag tag;
    const char* noun;
    std::uint32_t first_id;
    std::uint32_t last_id;
    std::deque<Shared> entries = {};
    std::unordered_map<std::string_view, std::uint32_t> ids = {};
    /// Process and id, for users after the first. Forgetting one only repeats its entry.
    std::unordered_set<std::uint64_t> other_users = {};
    std::vector<std::uint32_t> latest_users = {};  ///< By entry; spares nearly every look-up.
    std::size_t placed = 0;                        ///< Entries below this have a user.
  };

  struct Waiting {
    std::uint32_t process;
    format::EntryTag tag;
    std::string payload;
  };

  template <class Record>
  static std::string payload_of(const Record& record) {
    std::string payload(format::record_size_bound(record), '\0');
    format::ByteWriter out({reinterpret_cast<std::uint8_t*>(payload.data()), payload.size()});
    format::put_record(out, record);
    payload.resize(out.size());
    return payload;
  }
  static void check_size(std::size_t entry_size);
  static std::uint32_t intern_in(Table& table, std::string_view content);

  void use(Table& table, std::uint32_t process, std::uint64_t id) {
    const std::uint64_t index = id - table.first_id;
    if (index >= table.latest_users.size() || table.latest_users[index] != process) {
      use_anew(table, process, id);
    }
  }
  void use_anew(Table& table, std::uint32_t process, std::uint64_t id);
  bool note_user(Table& table, std::uint32_t process, std::uint64_t id);
  void queue_shared(const Table& table, std::uint32_t process, std::uint64_t id);
  void queue(std::uint32_t process, format::EntryTag tag, std::string payload);

  format::BlockSink& sink_;
  std::vector<std::uint8_t> block_memory_;
  std::uint64_t first_recording_;
  std::vector<std::uint64_t> recordings_;
  std::unique_ptr<format::Layouts> layouts_;
  std::vector<std::size_t> packed_sizes_;
  Table types_;
  Table symbols_;
  Table stacks_;
  std::vector<Waiting> waiting_;
  std::size_t waiting_size_ = 0;
};

}  // namespace telltale::trace
