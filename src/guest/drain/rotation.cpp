#include "guest/drain/rotation.hpp"

#include <unistd.h>

#include <cerrno>
#include <cstdio>

#include "guest/drain/drain.hpp"
#include "guest/drain/tending.hpp"
#include "guest/drain/trace_names.hpp"
#include "guest/ring/notices.hpp"

namespace telltale::drain {
namespace {

/// With a link first, so that there is no moment at which the name leads nowhere.
int swap_names(const char* trace, const ring::Path& finished, const char* draft) {
  if (finished.overflowed()) return ENAMETOOLONG;
  if (ring::identity_of(finished.c_str())) move_aside(finished.c_str());
  if (link(trace, finished.c_str()) != 0 && errno != ENOENT &&
      rename(trace, finished.c_str()) != 0) {
    return errno;
  }
  return rename(draft, trace) == 0 ? 0 : errno;
}

/// What the ring said of a file while it was the current one.
struct Outgoing {
  std::int64_t covers_from;
  std::uint64_t last_index;
  ring::Indexing indexing;
};

void finish_part(Output& part, const Outgoing& was) {
  // A writer may still be draining into it. One writer may not wait for another.
  const bool settled = ring::wait_until([&] { return part.is_alone(); },
                                        part.drainer().is_host ? 0 : 100 * ring::millisecond);
  copy_label_changes(part);
  ring::write_live_labels(part.blocks(), part.ring());
  part.write_catalogue();
  part.write_sync_points();
  part.write_essentials(was.covers_from);
  format::CloseHead head = ring::counts_so_far(part.ring());
  head.ending = static_cast<std::uint64_t>(format::Ending::excerpt);
  part.write_close(head, was.last_index, settled ? was.indexing : ring::Indexing::none);
}

void make_current(Output& fresh, std::int64_t covers_from) {
  ring::TraceState& trace = fresh.ring().header().trace;
  fresh.publish_file(covers_from);
  fresh.write_state();
  if (!fresh.ring().ring_mode()) {
    ring::write_meters(fresh.blocks(), fresh.ring(), ring::Meters::all, true);
  }
  trace.opening_size.set(fresh.bytes_written());
}

int rotate(Output& old_part) {
  const Drainer& drainer = old_part.drainer();
  ring::TraceState& trace = drainer.header().trace;
  const std::string_view path = drainer.trace_path.view();
  const auto draft = ring::Path::of(path, ".next");
  if (draft.overflowed()) return ENAMETOOLONG;
  unlink(draft.c_str());
  const ring::Descriptor file =
      ring::open_file(draft.c_str(), ring::trace_flags | O_CREAT | O_EXCL);
  if (!file.ok()) return errno;

  const std::int64_t now = drainer.now();
  const std::uint64_t number = trace.parts_made.get() + 1;
  const ring::Path finished = numbered_path(path, "part", number);
  Output new_part(drainer, file.get());
  int error = new_part.write_opening(now) ? 0 : new_part.file().error();
  if (error == 0) {
    // Events only: the label changes since then may be needed on either side, so both get them.
    flush_chunks(old_part, 0);
    // After a stop the name is a closed trace's, or the next recording's.
    error = drainer.ring.is_zeroed()
                ? ECANCELED
                : swap_names(drainer.trace_path.c_str(), finished, draft.c_str());
  }
  if (error != 0) {
    unlink(draft.c_str());
    return error;
  }
  const Outgoing was{trace.covers_from.get(), trace.last_index.get(), indexing_for(drainer.ring)};
  trace.parts_made.set(number);
  make_current(new_part, now);
  check_clock(drainer, true);
  finish_part(old_part, was);
  drainer.access.keep(file.get());  // Only now, for it replaces the old part's descriptor.
  drainer.access.on_rotated(finished.c_str(), drainer.ring);

  const std::uint64_t keep = drainer.ring.constants().rotation.keep;
  if (keep != 0 && number >= keep) unlink(numbered_path(path, "part", number + 1 - keep).c_str());
  return 0;
}

}  // namespace

void rotate_if_due(const Drainer& drainer) {
  const ring::Rotation& rotation = drainer.ring.constants().rotation;
  ring::Header& header = drainer.header();
  const std::int64_t now = drainer.now();
  if (!rotation.is_on() || now < header.tending.next_rotation_attempt.get()) return;
  Output current(drainer);
  const auto& status = current.status();
  if (!status || !status->is_regular) return;
  const bool too_old = rotation.age != 0 && now - rotation.age >= header.trace.covers_from.get() &&
                       status->size > header.trace.opening_size.get();
  if (!too_old && !current.is_too_large()) return;

  const int error = rotate(current);
  // A host that has lost the right to do this leaves it to the watcher.
  if (error == 0 || (drainer.is_host && is_watched(drainer.ring, now))) return;
  header.tending.next_rotation_attempt.set(now + ring::second);
  ring::raise_notice(drainer.ring, ring::Notice::rotation, error);
}

void replace_deleted_file(const Output& deleted) {
  const Drainer& drainer = deleted.drainer();
  drainer.header().unreported_loss.store(ENOENT);
  ring::raise_notice(drainer.ring, ring::Notice::deleted);
  ring::NewFile made{.path = drainer.trace_path};
  if (claim_if_unused(made) != 0) return;
  Output fresh(drainer, made.file.get());
  const std::int64_t covers_from = drainer.header().trace.covers_from.get();
  fresh.write_opening(covers_from);
  make_current(fresh, covers_from);
  made.locked = ring::Descriptor();  // A host takes the lock anew as it keeps the file.
  drainer.access.keep(made.file.get());
}

}  // namespace telltale::drain
