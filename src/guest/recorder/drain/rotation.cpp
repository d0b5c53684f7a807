#include "guest/recorder/drain/rotation.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>

#include "guest/recorder/drain/drain.hpp"
#include "guest/recorder/drain/trace_names.hpp"
#include "guest/recorder/drain/upkeep.hpp"
#include "guest/recorder/warnings.hpp"

namespace telltale::recorder {
namespace {

int open_draft(Recording& recording, OutputPart& part, const char* draft, std::int64_t now) {
  unlink(draft);
  ring::Descriptor file = ring::open_file(draft, O_RDWR | O_CREAT | O_EXCL);
  if (!file.ok()) return errno;
  ring::try_lock(file.get(), trace_lock);
  part.open(std::move(file), recording.output.path.view(), recording.id);
  OutputLease lease(recording, part);
  if (!lease.ok()) return ENOMEM;
  return lease.write_opening(now) ? 0 : part.file.error();
}

/// With a link first, so that there is no moment at which the name leads nowhere.
int swap_names(const Output& output, const char* draft) {
  const ring::Path finished = numbered_path(output.path.view(), "part", output.rotations + 1);
  if (finished.overflowed()) return ENAMETOOLONG;
  if (access(finished.c_str(), F_OK) == 0) move_aside(finished.c_str());
  if (link(output.path.c_str(), finished.c_str()) != 0 && errno != ENOENT &&
      rename(output.path.c_str(), finished.c_str()) != 0) {
    return errno;
  }
  return rename(draft, output.path.c_str()) == 0 ? 0 : errno;
}

void finish_part(Recording& recording, OutputPart& part) {
  // A writer may still be draining into it. Only the drain thread may wait for that.
  const bool settled = ring::wait_until([&] { return part.users.load() == 0; },
                                        recording.drain_thread.running.get() ? ring::second : 0);
  {
    OutputLease lease(recording, part);
    if (!lease.ok()) return;
    copy_label_changes(recording, lease);
    ring::write_live_labels(lease.blocks(), recording.ring);
    lease.write_catalogue();
    lease.write_sync_points();
    lease.write_essentials();
    format::CloseHead head = ring::counts_so_far(recording.ring);
    head.ending = static_cast<std::uint64_t>(format::Ending::excerpt);
    lease.write_close(head, settled);
  }
  if (settled) part.release();
}

int rotate(Recording& recording, OutputPart& old_part, std::int64_t now) {
  Output& output = recording.output;
  OutputPart& new_part = output.parts[&old_part == output.parts.data() ? 1 : 0];
  if (new_part.users.load() != 0) return 0;
  new_part.release();

  const auto draft = ring::Path::of(output.path.view(), ".next");
  int error =
      draft.overflowed() ? ENAMETOOLONG : open_draft(recording, new_part, draft.c_str(), now);
  if (error == 0) {
    // Events only: the label changes since then may be needed on either side, so both get them.
    flush_chunks(recording, 0);
    error = swap_names(output, draft.c_str());
  }
  if (error != 0) {
    new_part.release();
    if (!draft.overflowed()) unlink(draft.c_str());
    return error;
  }
  name_trace_in_ring(recording, new_part);
  if (!output.current.replace(&old_part, &new_part)) return 0;  // The recording has ended.
  if (OutputLease lease(recording); lease.ok()) {
    lease.write_catalogue();
    ring::write_live_labels(lease.blocks(), recording.ring);
    new_part.opening_size.set(new_part.opening_size.get() + lease.bytes_written());
  }
  check_clock(recording, true);
  finish_part(recording, old_part);
  output.newly_rotated.store(true);  // Pairs with the exchange in follow_rotation.

  const std::uint64_t keep = recording.config.rotate_keep;
  if (++output.rotations >= keep && keep != 0) {
    unlink(numbered_path(output.path.view(), "part", output.rotations + 1 - keep).c_str());
  }
  return 0;
}

}  // namespace

bool is_too_large(const Recording& recording) {
  const OutputPart* const part = recording.output.current.load();
  // Not counting the catalogue and labels that every file starts with, which may alone be larger.
  return recording.config.rotate_size != 0 && part != nullptr &&
         part->file.size() >= part->opening_size.get() + recording.config.rotate_size;
}

void follow_rotation(Recording& recording) {
  ring::Shared<bool>& newly_rotated = recording.output.newly_rotated;
  if (newly_rotated.get() && !this_thread.in_output &&
      ring::this_threads_table() == ring::DescriptorTable::hosts && newly_rotated.exchange(false)) {
    reach_output(recording);
  }
}

void rotate_if_due(Recording& recording, std::int64_t now) {
  OutputPart* const part = recording.output.current.load();
  if (part == nullptr || !part->file.is_regular() || now < recording.upkeep.next_rotation_attempt) {
    return;
  }
  const std::int64_t age = recording.config.rotate_age;
  const bool too_old =
      age != 0 && now - part->opened_at >= age && part->file.size() > part->opening_size.get();
  if (!too_old && !is_too_large(recording)) return;

  const int error = rotate(recording, *part, now);
  if (error == 0) return;
  recording.upkeep.next_rotation_attempt = now + ring::second;
  if (first_time(Trouble::rotation)) {
    warn(
        Message::of("cannot rotate ", recording.output.path.view(), ": ", ring::error_text(error)));
  }
}

}  // namespace telltale::recorder
