// Where a recording's blocks go: a trace, which rotation may replace, or the host's callbacks.
#pragma once

#include "guest/drain/drainer.hpp"
#include "guest/ring/stream_blocks.hpp"
#include "guest/ring/trace_file.hpp"

namespace telltale::drain {

/// Lets one thread write to one file of the recording, beside any others. It lasts a few writes.
class Output final : public ring::ExportSink {
 public:
  /// To the current file, whose beginning is written again if it has been truncated. If the file is
  /// not to be had, every write fails.
  explicit Output(const Drainer& drainer);
  /// To a file that is not yet the current one.
  Output(const Drainer& drainer, int descriptor);
  Output(const Output&) = delete;
  Output& operator=(const Output&) = delete;
  ~Output();

  [[nodiscard]] const Drainer& drainer() const { return drainer_; }
  [[nodiscard]] const ring::Ring& ring() const { return drainer_.ring; }
  [[nodiscard]] ring::TraceFile& file() { return file_; }
  /// The file as it was found. Nothing for callbacks, or if it is not to be had.
  [[nodiscard]] const std::optional<ring::FileStatus>& status() const { return status_; }
  [[nodiscard]] std::uint64_t bytes_written() const { return bytes_written_; }
  /// Whether it has outgrown the size at which it is rotated.
  [[nodiscard]] bool is_too_large() const;
  /// Whether no thread of the host, but the caller, may be writing to this file.
  [[nodiscard]] bool is_alone() const;
  [[nodiscard]] ring::BlockWriter blocks();

  bool write(format::Bytes block) override;
  /// The entries that this file lacks. Call before each write of rows, which may need them.
  bool write_catalogue();
  bool write_rows(const format::StreamState& state, format::Bytes rows);
  /// Those taken after `monotonic`.
  bool write_sync_points(std::int64_t monotonic = 0);
  bool write_notices();

  /// The process, the room for a close block, the sync points and the catalogue.
  bool write_opening(std::int64_t covers_from);
  /// The labels and meters in force, for a file that lacks the rows which set them.
  void write_state();
  /// Repeats what no event can be read without, so that no one block is indispensable.
  void write_essentials(std::int64_t covers_from);
  void write_close(const format::CloseHead& head, std::uint64_t last_index,
                   ring::Indexing indexing);

  /// For the tender: makes this file, whose opening is written, the current one.
  void publish_file(std::int64_t covers_from);

 private:
  void reach_file();
  void restart_truncated_file();
  bool note(int error);

  const Drainer& drainer_;
  ring::Descriptor reopened_;
  ring::TraceFile file_;
  std::optional<ring::FileStatus> status_;
  std::optional<std::uint64_t> generation_;  ///< Of its file, once that is or has been current.
  ring::Shared<std::uint64_t>* counted_in_ = nullptr;
  std::uint64_t catalogue_written_ = 0;
  std::uint64_t bytes_written_ = 0;
  int unreachable_ = 0;  ///< An errno.
  bool failed_ = false;
};

}  // namespace telltale::drain
