// What other processes do with a ring: find it, read it, steer it, and fold it into its trace.
// The recorder uses this too, so nothing here allocates (other than by mmap) or throws.
#pragma once

#include <array>
#include <optional>

#include "guest/format/block.hpp"
#include "guest/format/closing.hpp"
#include "guest/format/entries.hpp"
#include "guest/os/text.hpp"

namespace telltale::ring {

/// A ring's bytes. They may be changing, or garbage: every use checks what it reads.
class View {
 public:
  /// Nothing if `memory` (64-byte aligned) is not a ring of this layout version.
  static std::optional<View> of(format::Buffer memory);

  [[nodiscard]] std::uint64_t recording() const;
  [[nodiscard]] std::int64_t pid() const;
  [[nodiscard]] bool ring_mode() const;
  [[nodiscard]] std::uint64_t buffer_size() const;
  [[nodiscard]] std::optional<format::ProcessEntry> process() const;
  /// Empty if the host takes the output itself.
  [[nodiscard]] Path trace_path() const;
  /// Whether `path` is the very file that this ring drains into, under any name; a copy is not.
  [[nodiscard]] bool drains_into(const char* path) const;
  /// Whether that file is still in the folder where it was begun.
  [[nodiscard]] bool has_trace_in_place() const;

  [[nodiscard]] format::Buffer memory() const { return memory_; }

 private:
  explicit View(format::Buffer memory) : memory_(memory) {}
  format::Buffer memory_;
};

/// Receives a ring's contents as blocks.
class ExportSink : public format::BlockSink {
 public:
  /// Lets a follower skip what it has: false leaves out events of `stream` numbered below `end`.
  virtual bool wants(std::uint64_t /*stream*/, std::uint64_t /*end*/) { return true; }

 protected:
  ~ExportSink() = default;
};

struct ExportOptions {
  /// Makes a trace by itself, with the events that were drained already and are still here.
  bool excerpt = false;
  /// Off for a follower that has them: then only names from `catalogue_from` on are given.
  bool whole_catalogue = true;
  std::uint64_t catalogue_from = 0;
};

struct Exported {
  format::CloseHead close;          ///< With the counts; not written.
  std::uint64_t catalogue_end = 0;  ///< For the next `catalogue_from`.
  bool began = false;               ///< There was memory for the work.
  bool ok = false;                  ///< The sink took every block.
};

/// Gives the catalogue, the events, each stream's state and its open spans, without stopping or
/// writing to the ring. Read a live ring before its trace: a chunk leaves the ring only once it is
/// in the file.
Exported export_ring(const View& ring, ExportSink& sink, const ExportOptions& options = {});

/// A ring file, mapped. Symlinks are refused.
class File {
 public:
  enum class Access : std::uint8_t { read, steer };

  /// Another user may have planted a ring. But one that a trace or a live process leads to is taken
  /// on their word: a host may have changed user, and a file system may map owners.
  enum class Owner : std::uint8_t { caller, any };

  explicit File(const char* path, Access access = Access::read, Owner owner = Owner::caller);
  /// Takes over an open file.
  File(int descriptor, Access access);
  File(const File&) = delete;
  File& operator=(const File&) = delete;
  ~File();

  /// Nothing if it could not be opened or is not a ring; `error` is then an errno.
  [[nodiscard]] const std::optional<View>& view() const { return view_; }
  [[nodiscard]] int error() const { return error_; }
  /// Whether its process still records. Right across pid namespaces, pid reuse and exec. Where
  /// locks do not work, only a recording that was stopped is taken for dead.
  [[nodiscard]] bool alive() const;
  [[nodiscard]] int descriptor() const { return descriptor_; }

 private:
  void map(Access access, Owner owner);

  int descriptor_ = -1;
  int error_ = 0;
  format::Buffer mapping_;
  std::optional<View> view_;
};

/// $TELLTALE_RING_DIR, or else the user's folder in shared memory.
Path default_folder();

/// Calls `visit` with the path of each ring in `folder` until it returns false.
void for_each_ring(const char* folder, bool (*visit)(const char* path, void* context),
                   void* context);

enum class Folded : std::uint8_t {
  folded,    ///< Its events are in its trace, which is closed, and it is removed.
  rescued,   ///< Its trace cannot be found, so it is now a trace of its own, and it is removed.
  orphaned,  ///< Its trace cannot be found, and it is left for now.
  empty,     ///< It had neither a trace nor an event, and it is removed.
  gone,      ///< Another removed it first. Any recording may sweep the folder at any time.
  alive,     ///< Its process still records, or another is folding it.
  failed,    ///< Nothing is lost and it can be tried again.
};

struct FoldResult {
  Folded outcome = Folded::failed;
  int error = 0;
  Path trace = {};
};

/// `trace` says where the trace is now, if the caller knows. Safe to interrupt and run again.
FoldResult fold(const char* ring_path, const char* trace = nullptr);

/// Writes what the ring holds as a closed, indexed trace, replacing `path`. Returns 0 or an errno.
int write_snapshot(const View& ring, const char* path);

/// Applies `rules`, in the syntax of TELLTALE_KINDS, on top of those in force. Needs `steer`
/// access. False if the rules are too long.
bool switch_kinds(const View& ring, std::string_view rules);

/// Needs `steer` access.
void ask_for_heap_snapshot(const View& ring);

/// Calls `visit` for each event type registered so far.
void for_each_type(const View& ring,
                   void (*visit)(const format::TypeEntry& type, bool on, void* context),
                   void* context);

/// Whether one name or glob, with no sign, names the type, its kind or its domain.
bool pattern_matches(std::string_view pattern, const format::TypeEntry& type);

}  // namespace telltale::ring
