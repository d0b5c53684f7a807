#include "guest/drain/output.hpp"

#include <cerrno>

#include "guest/ring/notices.hpp"

namespace telltale::drain {

Output::Output(const Drainer& drainer) : drainer_(drainer), file_(-1, drainer.ring.recording()) {
  ring::TraceState& trace = drainer.header().trace;
  generation_ = trace.generation.load();
  // Whoever ends a file first moves the generation on and then counts its writers. All four steps
  // are sequentially consistent, so either that sees this writer or this sees the next file. The
  // watcher is not counted, as it writes only while it is the tender.
  while (drainer.is_host) {
    counted_in_ = &trace.files[*generation_ % 2].writers;
    counted_in_->add(1);
    if (trace.generation.load() == generation_) break;
    counted_in_->subtract(1);
    generation_ = trace.generation.load();
  }
  if (drainer.callbacks == nullptr) reach_file();
}

Output::Output(const Drainer& drainer, int descriptor)
    : drainer_(drainer),
      file_(descriptor, drainer.ring.recording()),
      status_(ring::status_of(descriptor)) {}

Output::~Output() {
  if (counted_in_ != nullptr) counted_in_->subtract(1);
}

void Output::reach_file() {
  ring::TraceState& trace = drainer_.header().trace;
  const ring::FileIdentity wanted = trace.files[*generation_ % 2].identity();
  // Before the size, or another writer could have raised it beyond what this one sees.
  const std::uint64_t least_size = trace.least_size.get(*generation_);
  int descriptor = drainer_.access.descriptor();
  status_ = ring::status_of(descriptor);
  if (!status_ || status_->identity != wanted) {
    reopened_ = drainer_.access.reopen(wanted);
    if (!reopened_.ok()) unreachable_ = errno != 0 ? errno : EBADF;
    descriptor = reopened_.get();
    status_ = ring::status_of(descriptor);
  }
  file_ = ring::TraceFile(descriptor, ring().recording());
  if (!status_ || !status_->is_regular || status_->size == least_size) return;

  file_.align(status_->size);
  if (!trace.least_size.replace(*generation_, least_size, status_->size)) return;
  // A write that fails is taken back, which also makes the file smaller.
  const bool may_be_taken_back =
      drainer_.header().write_error.get() != 0 && ring::recording_of(descriptor);
  if (status_->size < least_size && !may_be_taken_back) restart_truncated_file();
}

void Output::restart_truncated_file() {
  ring::Header& header = drainer_.header();
  header.trace.last_index.set(0);
  header.trace.catalogue_written.reset(*generation_, 0);
  header.unreported_loss.store(ESTALE);
  ring::raise_notice(ring(), ring::Notice::truncated);
  write_opening(header.trace.covers_from.get());
  write_state();
}

bool Output::is_too_large() const {
  const std::uint64_t limit = ring().constants().rotation.size;
  // Not counting the catalogue and labels that every file starts with, which may alone be larger.
  return limit != 0 && status_ && status_->is_regular &&
         status_->size + bytes_written_ >= drainer_.header().trace.opening_size.get() + limit;
}

bool Output::is_alone() const {
  const auto& writers = drainer_.header().trace.files[generation_.value_or(0) % 2].writers;
  return writers.load() == (counted_in_ != nullptr ? 1 : 0);
}

ring::BlockWriter Output::blocks() {
  return {ring().recording(), drainer_.layouts.of(ring()), drainer_.workspace, *this};
}

bool Output::write(format::Bytes block) {
  // The output has been closed without this thread, and the block may be made of zeros.
  failed_ = drainer_.is_host && ring().is_zeroed();
  if (failed_) return false;
  bytes_written_ += block.size();
  if (Callbacks* const callbacks = drainer_.callbacks) {
    return note(callbacks->output.write(callbacks->output.context, block.data(), block.size(),
                                        callbacks->offset.add(block.size())));
  }
  return note(unreachable_ != 0 ? unreachable_ : file_.append(block));
}

bool Output::note(int error) {
  failed_ = error != 0;
  if (!failed_) return true;
  drainer_.header().write_error.replace(0, static_cast<std::uint64_t>(error));
  drainer_.header().unreported_loss.store(static_cast<std::uint32_t>(error));
  return false;
}

bool Output::write_catalogue() {
  // Two writers may both write an entry. That is harmless, whereas claiming it would leave the
  // file without it for as long as the claimer was stopped.
  ring::FileMark& mark = drainer_.header().trace.catalogue_written;
  const std::uint64_t marked = generation_ ? mark.get(*generation_) : 0;
  catalogue_written_ = std::max(catalogue_written_, marked);
  const ring::EntryLog log = ring().catalogue();
  if (catalogue_written_ == log.tail()) return true;

  format::CatalogueBuilder builder(drainer_.workspace.scratch(), ring().recording(), *this);
  failed_ = false;
  const std::uint64_t end = log.walk(catalogue_written_, [&](const ring::EntryLog::Entry& entry) {
    if (entry.tag != format::EntryTag::process) builder.add(entry.tag, entry.payload);
    return !failed_;
  });
  if (!builder.flush()) return false;
  catalogue_written_ = end;
  if (generation_) mark.replace(*generation_, marked, end);
  return true;
}

bool Output::write_rows(const format::StreamState& state, format::Bytes rows) {
  drainer_.header().trace.has_new_events.set(1);
  return write_catalogue() && blocks().write(state, rows);
}

bool Output::write_sync_points(std::int64_t monotonic) {
  format::CatalogueBuilder builder(drainer_.workspace.scratch(), ring().recording(), *this);
  drainer_.header().clock.sync_points.for_each([&](const format::SyncEntry& point) {
    if (point.monotonic > monotonic) builder.add(point);
  });
  return builder.flush();
}

bool Output::write_notices() {
  format::CatalogueBuilder builder(drainer_.workspace.scratch(), ring().recording(), *this);
  ring::add_notices(ring(), builder);
  return builder.flush();
}

bool Output::write_opening(std::int64_t covers_from) {
  auto process = ring().process();
  if (!process) return false;
  process->covers_from = std::max(process->covers_from, covers_from);
  format::CatalogueBuilder builder(drainer_.workspace.scratch(), ring().recording(), *this);
  builder.add(*process);
  if (!builder.flush()) return false;
  if (drainer_.callbacks == nullptr) {
    file_.add_padding();
    bytes_written_ += format::close_block_size;
  }
  // Ring mode writes all the rest when it ends.
  return write_sync_points() && (ring().ring_mode() || write_catalogue());
}

void Output::write_state() {
  write_notices();
  if (ring().ring_mode()) return;
  write_catalogue();
  ring::write_live_labels(blocks(), ring());
}

void Output::write_essentials(std::int64_t covers_from) {
  format::CatalogueBuilder builder(drainer_.workspace.scratch(), ring().recording(), *this);
  if (auto process = ring().process()) {
    process->covers_from = std::max(process->covers_from, covers_from);
    builder.add(*process);
  }
  ring().catalogue().walk(0, [&](const ring::EntryLog::Entry& entry) {
    if (entry.tag == format::EntryTag::type || entry.tag == format::EntryTag::warning) {
      builder.add(entry.tag, entry.payload);
    }
    return true;
  });
  ring::add_notices(ring(), builder);
  builder.flush();
}

void Output::write_close(const format::CloseHead& head, std::uint64_t last_index,
                         ring::Indexing indexing) {
  if (drainer_.callbacks != nullptr || unreachable_ != 0) {
    format::CloseBuffer buffer;
    write(format::make_close_block(buffer, ring().recording(), head));
  } else {
    note(file_.close(head, last_index, indexing));
  }
}

void Output::publish_file(std::int64_t covers_from) {
  ring::TraceState& trace = drainer_.header().trace;
  const std::uint64_t next = trace.generation.load() + 1;
  const ring::FileStatus status = ring::status_of(file_.descriptor()).value_or(ring::FileStatus{});
  trace.files[next % 2].device.set(status.identity.device);
  trace.files[next % 2].inode.set(status.identity.inode);
  trace.catalogue_written.reset(next, catalogue_written_);
  trace.least_size.reset(next, status.size);
  trace.last_index.set(0);
  trace.may_be_torn.set(0);
  trace.opening_size.set(status.size);
  trace.covers_from.set(covers_from);
  trace.generation.store(next);  // Pairs with the loads in the constructor and in TraceState.
  generation_ = next;
}

}  // namespace telltale::drain
