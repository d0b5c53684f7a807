// Gathers what files and rings hold into a Store.
#pragma once

#include "guest/format/events_decoder.hpp"
#include "trace/load/store.hpp"

namespace telltale::trace {

/// Takes the blocks of one file, or of one reading of a ring.
class FileLoader final : public BlockVisitor {
 public:
  /// What the file says of one recording.
  struct Part {
    std::optional<FileScope> scope;
    std::optional<format::CloseHead> close;
    std::uint64_t close_offset = 0;
    std::uint64_t last_offset = 0;  ///< Of an intact block of events or entries.

    [[nodiscard]] std::uint64_t flags() const { return scope ? scope->flags : 0; }
    /// A close block with more after it is stale, unless a full disk put it in the padding's place.
    [[nodiscard]] bool closed() const {
      return close && (close_offset > last_offset || close->write_error != 0);
    }
  };

  /// Blocks from `size_before_ring` on were written after the reading of the file's ring began.
  FileLoader(Store& store, const Source& source, std::uint64_t size_before_ring = UINT64_MAX)
      : store_(store), source_(source), size_before_ring_(size_before_ring) {}

  void visit(const FoundBlock& block) override;
  void damage(Damage damage) override;

  /// By `Recording::index`.
  [[nodiscard]] std::map<std::size_t, Part>& parts() { return parts_; }
  /// Until someone takes it.
  [[nodiscard]] std::vector<Damage>& found_damage() { return damage_; }

 private:
  void add_events(Recording& recording, const FoundBlock& block);
  Head head_of(const format::EventsHead& head, const Place& place);

  Store& store_;
  const Source& source_;
  std::uint64_t size_before_ring_;
  std::map<std::size_t, Part> parts_;
  std::vector<Damage> damage_;
};

/// The `*.tell` files of a folder, by name. Throws `Error` if it cannot be listed.
std::vector<Input> traces_in(const Input& folder);
bool is_folder(const std::string& path);
/// Keeps the larger of each count.
void merge_counts(format::CloseHead& into, const format::CloseHead& from);
Ending ending_of(const format::CloseHead& close);

/// Loads traces, folders and rings.
void load(Store& store, const std::vector<Input>& inputs);

}  // namespace telltale::trace
