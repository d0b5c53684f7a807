#include "guest/recorder/drain/output.hpp"

#include <cerrno>

#include "guest/recorder/catalogue/catalogue.hpp"
#include "guest/recorder/catalogue/types.hpp"
#include "guest/recorder/drain/trace_names.hpp"
#include "guest/recorder/recording.hpp"
#include "guest/recorder/warnings.hpp"

namespace telltale::recorder {

void OutputPart::open(ring::Descriptor locked, std::string_view path, std::uint64_t recording) {
  lock_holder = ring::hold_open(locked.get());
  file.open(std::move(locked), path, recording);
  catalogue_written.set(0);
}

void OutputPart::release() {
  file.release();
  ring::unmap(std::exchange(lock_holder, {}));
}

OutputLease::OutputLease(Recording& recording)
    : recording_(recording), was_in_output_(std::exchange(this_thread.in_output, true)) {
  // Whoever ends a part first unpublishes it and then counts its users. All four steps are
  // sequentially consistent, so either that sees this user or this sees that the part has gone.
  while (!was_in_output_ && (part_ = recording.output.current.load()) != nullptr) {
    part_->users.add(1);
    if (recording.output.current.load() == part_) break;
    part_->users.subtract(1);
  }
}

OutputLease::OutputLease(Recording& recording, OutputPart& part)
    : recording_(recording),
      part_(&part),
      was_in_output_(std::exchange(this_thread.in_output, true)) {
  part.users.add(1);
}

OutputLease::~OutputLease() {
  if (part_ != nullptr) part_->users.subtract(1);
  this_thread.in_output = was_in_output_;
}

ring::BlockWriter OutputLease::blocks() {
  return {recording_.id, type_table().layouts, workspace(), *this};
}

bool OutputLease::write(format::Bytes block) {
  const telltale_output& output = recording_.config.output;
  bytes_written_ += block.size();
  if (output.write == nullptr) return note(part_->file.append(block));
  return note(output.write(output.context, block.data(), block.size(),
                           part_->callback_offset.add(block.size())));
}

bool OutputLease::note(int error) {
  failed_ = error != 0;
  if (!failed_) return true;
  recording_.ring.header().write_error.replace(0, static_cast<std::uint64_t>(error));
  if (first_time(Trouble::write)) {
    print_warning(Message::of(
        "cannot write ",
        recording_.config.has_callbacks() ? "to the host's output" : recording_.output.path.view(),
        ": ", ring::error_text(error), "; the events that are missing are counted in the trace"));
  }
  return false;
}

bool OutputLease::write_catalogue() {
  // Two threads may both write an entry. That is harmless, whereas claiming it would leave the
  // file without it for as long as the claimer was stopped.
  const auto log = catalogue_log();
  const std::uint64_t written = part_->catalogue_written.load();
  if (!log || written >= log->tail()) return true;
  format::CatalogueBuilder builder(workspace().scratch(), recording_.id, *this);
  failed_ = false;
  const std::uint64_t end = log->walk(written, [&](const ring::EntryLog::Entry& entry) {
    builder.add(entry.tag, entry.payload);
    return !failed_;
  });
  if (!builder.flush()) return false;
  part_->catalogue_written.raise_to(end);
  return true;
}

bool OutputLease::write_rows(const format::StreamState& state, format::Bytes rows) {
  part_->has_new_events.set(true);
  return write_catalogue() && blocks().write(state, rows);
}

bool OutputLease::write_sync_points(std::int64_t monotonic) {
  format::CatalogueBuilder builder(workspace().scratch(), recording_.id, *this);
  recording_.ring.header().sync_points.for_each([&](const format::SyncEntry& point) {
    if (point.monotonic > monotonic) builder.add(point);
  });
  return builder.flush();
}

bool OutputLease::write_opening(std::int64_t covers_from) {
  auto process = recording_.ring.process();
  if (!process) return false;
  process->covers_from = std::max(process->covers_from, covers_from);
  format::CatalogueBuilder builder(workspace().scratch(), recording_.id, *this);
  builder.add(*process);
  if (!builder.flush()) return false;
  if (!recording_.config.has_callbacks()) part_->file.add_padding();

  // Ring mode writes all the rest when it ends.
  const bool ok = write_sync_points() && (recording_.config.ring_mode || write_catalogue());
  part_->opened_at = ring::monotonic_now();
  part_->covers_from = process->covers_from;
  part_->opening_size.set(part_->file.size());
  return ok;
}

void OutputLease::write_essentials() {
  format::CatalogueBuilder builder(workspace().scratch(), recording_.id, *this);
  if (auto process = recording_.ring.process()) {
    process->covers_from = part_->covers_from;
    builder.add(*process);
  }
  recording_.ring.catalogue().walk(0, [&](const ring::EntryLog::Entry& entry) {
    if (entry.tag == format::EntryTag::type || entry.tag == format::EntryTag::warning) {
      builder.add(entry.tag, entry.payload);
    }
    return true;
  });
  builder.flush();
}

void OutputLease::write_close(const format::CloseHead& head, bool indexed) {
  if (recording_.config.has_callbacks()) {
    format::CloseBuffer buffer;
    write(format::make_close_block(buffer, recording_.id, head));
  } else {
    note(part_->file.close(head, indexed ? ring::Indexing::heads : ring::Indexing::none));
  }
}

void name_trace_in_ring(Recording& recording, OutputPart& part) {
  ring::Header& header = recording.ring.header();
  header.last_index.set(0);
  header.trace_device.set(part.file.file().identity().device);
  header.trace_inode.set(part.file.file().identity().inode);
  header.trace_path.set(recording.output.path.view());
}

void reach_output(Recording& recording) {
  const ring::Shield shield;
  for (OutputPart& part : recording.output.parts) part.file.file().close_leftover();
  if (const OutputLease lease(recording); lease.ok()) lease.part().file.file().descriptor();
}

int open_output(Recording& recording) {
  Output& output = recording.output;
  OutputPart& part = output.parts[0];
  if (!recording.config.has_callbacks()) {
    ring::Descriptor file = claim_trace(output.path, recording.config);
    if (!file.ok()) return errno;
    part.open(std::move(file), output.path.view(), recording.id);
    name_trace_in_ring(recording, part);
  }
  OutputLease lease(recording, part);
  if (!lease.ok()) return ENOMEM;
  // A failed write does not end the recording: the disk may yet be cleared.
  lease.write_opening(0);
  if (recording.storage.path().empty()) lease.write_essentials();  // With the warning of that.
  output.current.store(&part);
  return 0;
}

}  // namespace telltale::recorder
