// Where a recording's blocks go: a trace, which rotation may replace, or the host's callbacks.
#pragma once

#include "guest/recorder/pool/scratch.hpp"
#include "guest/ring/stream_blocks.hpp"
#include "guest/ring/trace_file.hpp"

namespace telltale::recorder {

struct Recording;

/// One file of the recording, or the callbacks.
struct OutputPart {
  ring::TraceFile file;
  format::Buffer lock_holder;  ///< Maps the file, so its lock outlives the host's closing it.
  ring::Shared<std::uint64_t> users{};
  ring::Shared<std::uint64_t> catalogue_written{};
  ring::Shared<std::uint64_t> callback_offset{};
  ring::Shared<bool> has_new_events{};  ///< Since sync points were last written.
  std::int64_t opened_at = 0;
  std::int64_t covers_from = 0;
  ring::Shared<std::uint64_t> opening_size{};

  void open(ring::Descriptor locked, std::string_view path, std::uint64_t recording);
  void release();
};

struct Output {
  std::array<OutputPart, 2> parts;      ///< Rotation goes from one to the other.
  ring::Shared<OutputPart*> current{};  ///< Null before the output is open and once it is closed.
  ring::Path path;
  std::uint64_t rotations = 0;
  ring::Shared<bool> newly_rotated{};  ///< Since a thread of the host last followed.
};

/// Lets one thread write to a part, beside any others. Use under a Shield.
class OutputLease final : public ring::ExportSink {
 public:
  /// Of the current part. Not `ok` if there is none, or if this thread is writing already.
  explicit OutputLease(Recording& recording);
  /// Of a part that is not current: for whoever is opening or closing it.
  OutputLease(Recording& recording, OutputPart& part);
  OutputLease(const OutputLease&) = delete;
  OutputLease& operator=(const OutputLease&) = delete;
  ~OutputLease();

  [[nodiscard]] bool ok() const { return part_ != nullptr && scratch_.ok(); }
  [[nodiscard]] OutputPart& part() const { return *part_; }
  [[nodiscard]] ring::Workspace workspace() const { return scratch_.workspace(); }
  [[nodiscard]] ring::BlockWriter blocks();
  [[nodiscard]] std::uint64_t bytes_written() const { return bytes_written_; }

  bool write(format::Bytes block) override;
  /// The entries that this part lacks. Call before each write of rows, which may need them.
  bool write_catalogue();
  bool write_rows(const format::StreamState& state, format::Bytes rows);
  /// Those taken after `monotonic`.
  bool write_sync_points(std::int64_t monotonic = 0);

  /// The process, the room for a close block, the catalogue and the sync points.
  bool write_opening(std::int64_t covers_from);
  /// Repeats what no event can be read without, so that no one block is indispensable.
  void write_essentials();
  void write_close(const format::CloseHead& head, bool indexed);

 private:
  bool note(int error);

  Recording& recording_;
  OutputPart* part_ = nullptr;
  Scratch scratch_;
  std::uint64_t bytes_written_ = 0;
  bool was_in_output_;
  bool failed_ = false;
};

/// Takes the trace's name and writes its first blocks. 0 or an errno.
int open_output(Recording& recording);
/// Gives this thread's descriptor table the current file, and closes finished ones in it. Guest.
void reach_output(Recording& recording);
/// Tells the ring which file is its trace.
void name_trace_in_ring(Recording& recording, OutputPart& part);

}  // namespace telltale::recorder
