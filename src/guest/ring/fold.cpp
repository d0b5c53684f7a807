#include "guest/ring/fold.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <ctime>

#include "guest/format/catalogue_builder.hpp"
#include "guest/os/memory.hpp"
#include "guest/ring/export.hpp"
#include "guest/ring/folder.hpp"
#include "guest/ring/invariants.hpp"
#include "guest/ring/notices.hpp"
#include "guest/ring/trace_file.hpp"
#include "guest/ring/trace_search.hpp"

namespace telltale::ring {
namespace {

/// Whoever moved a trace has this long to read or recover it, before its ring leaves memory.
constexpr std::int64_t orphan_patience = 3600 * second;
/// No more than this many wait so.
constexpr std::uint64_t most_orphans = 32;

struct Terms {
  const char* trace = nullptr;  ///< Where the trace is now, if the caller knows.
  std::int64_t patience = 5 * second;
  std::uint64_t largest_buffer = UINT64_MAX;
  std::int64_t orphan_age = 0;  ///< A younger ring with no trace is left where it is.
};

void warn_if_damaged(const Ring& ring, TraceFile& file) {
  const char* const broken = broken_invariant(ring);
  if (broken == nullptr) return;
  const Mapping buffer(format::CatalogueBuilder::buffer_size);
  if (!buffer.ok()) return;
  const auto text =
      Message::of("the ring of process ", ring.constants().pid,
                  " was damaged, so events may be missing: it broke the rule that ", broken);
  format::CatalogueBuilder catalogue(buffer.memory(), ring.recording(), file);
  catalogue.add(format::WarningEntry{1, text.view()});
  catalogue.flush();
}

/// A host that died while making its ring leaves a file with no magic. A young one may just not be
/// locked yet.
bool is_stillborn(int descriptor) {
  struct stat status = {};
  std::array<std::uint8_t, sizeof ring_magic> magic{};
  read_at(descriptor, magic, 0);
  return fstat(descriptor, &status) == 0 && S_ISREG(status.st_mode) &&
         format::load<std::uint64_t>(magic.data()) == 0 && time(nullptr) - status.st_mtime > 60;
}

/// Whether the name is PID-RECORDING.ring, as the recorder gives.
bool has_ring_name(std::string_view path) {
  const std::string_view name = name_of(path);
  const std::size_t dash = name.find_first_not_of("0123456789");
  return dash != 0 && dash != std::string_view::npos && name[dash] == '-' &&
         name.size() == dash + 17 + ring_suffix.size();
}

/// The last step of a fold, which gives `success` to the one process that takes it.
FoldResult remove_ring(const char* ring_path, const FoldResult& success) {
  if (unlink(ring_path) == 0) return success;
  return errno == ENOENT ? FoldResult{Folded::gone} : FoldResult{Folded::failed, errno};
}

/// The user's folder of state, made if need be.
Path rescue_folder() {
  const char* const state = environment("XDG_STATE_HOME");
  const char* const home = environment("HOME");
  if (state == nullptr && home == nullptr) return Path::of("/var/tmp");
  const Path folder =
      state != nullptr ? Path::of(state, "/telltale") : Path::of(home, "/.local/state/telltale");
  for (std::size_t end = 0; end != std::string_view::npos;) {
    end = folder.view().find('/', end + 1);
    mkdir(Path::of(before(folder.view(), end)).c_str(), S_IRWXU);
  }
  return folder;
}

/// Gives a ring whose trace cannot be found a trace of its own: where that trace was, if possible.
int rescue(const Ring& ring, Path& written) {
  const Path recorded = ring.header().trace.path.get();
  const auto write_in = [&](std::string_view folder) {
    written = Path::of(folder, "/rescued-", ring.constants().pid, '-');
    written.add_digits(ring.recording(), 16, 16).add(".tell");
    return written.overflowed() ? ENAMETOOLONG
                                : write_excerpt(ring, written.c_str(), format::Ending::recovered);
  };
  if (!recorded.empty() && write_in(folder_of(recorded.view())) == 0) return 0;
  return write_in(rescue_folder().view());
}

FoldResult fold_orphan(const Ring& ring, const char* ring_path, const Terms& terms) {
  if (ring.slots_used() == 0 && ring.header().meter_cells_used.get() == 0) {
    return remove_ring(ring_path, {Folded::empty});
  }
  // It is negative if the machine has been started again.
  const auto age = static_cast<std::uint64_t>(monotonic_now()) -
                   static_cast<std::uint64_t>(ring.header().clock.last_alive().monotonic);
  if (age < static_cast<std::uint64_t>(terms.orphan_age)) return {Folded::orphaned};
  FoldResult result{Folded::rescued};
  const int error = rescue(ring, result.trace);
  return error == 0 ? remove_ring(ring_path, result) : FoldResult{Folded::failed, error};
}

FoldResult fold_on(const char* ring_path, const Terms& terms) {
  const File file(ring_path, File::Access::steer,
                  terms.trace != nullptr ? File::Owner::any : File::Owner::caller);
  if (file.descriptor() < 0 && file.error() == ENOENT) return {Folded::gone};
  if (file.descriptor() < 0 || file.error() == EPERM) return {Folded::failed, file.error()};
  if (file.alive()) return {Folded::alive};
  if (!file.view()) {
    if (!has_ring_name(ring_path) || !is_stillborn(file.descriptor())) {
      return {Folded::failed, file.error()};
    }
    return remove_ring(ring_path, {Folded::empty});
  }
  const CutGuard guard(file.view()->memory());
  const auto ring = Ring::attach(file.view()->memory());
  if (!ring) return {Folded::failed, EINVAL};
  if (file.view()->buffer_size() > terms.largest_buffer) return {Folded::failed, EFBIG};
  const auto take = [&] { return take_lock(file.descriptor(), folder_lock) != Lock::held; };
  if (!wait_until(take, terms.patience)) return {Folded::alive};
  // Whoever had the lock may have finished the job.
  if (status_of(file.descriptor()).value_or(FileStatus{}).is_deleted) return {Folded::gone};

  const Shield shield;
  FoldResult result{Folded::folded};
  const Descriptor trace = find_trace(*ring, ring_path, terms.trace, result.trace);
  if (!trace.ok()) {
    return errno == ENOENT ? fold_orphan(*ring, ring_path, terms)
                           : FoldResult{Folded::failed, errno};
  }
  take_over(*ring, std::clamp(terms.patience, 10 * millisecond, 200 * millisecond));
  const int error = append_ring(*ring, trace.get());
  return error == 0 ? remove_ring(ring_path, result) : FoldResult{Folded::failed, error};
}

}  // namespace

void take_over(const Ring& ring, std::int64_t patience) {
  Shared<Tender>& tender = ring.header().tending.tender;
  const auto take = [&] {
    const Tender holder = tender.load();
    return holder != Tender::watcher && tender.replace(holder, Tender::host);
  };
  if (!wait_until(take, patience)) tender.store(Tender::host);
}

int append_ring(const Ring& ring, int trace) {
  const auto status = status_of(trace);
  if (!status) return errno;
  if (!status->is_regular || ending_of(trace)) return 0;

  TraceFile file(trace, ring.recording());
  file.align(status->size);
  Exported exported = export_ring(ring, file, {});
  warn_if_damaged(ring, file);
  const bool ended = ring.header().tending.ended.get() != 0;
  exported.close.ending =
      static_cast<std::uint64_t>(ended ? format::Ending::closed : format::Ending::recovered);
  int error = exported.ok ? file.close(exported.close, ring.header().trace.last_index.get(),
                                       Indexing::whole_blocks)
                          : file.error();
  if (!exported.ok && error == 0) error = ENOMEM;
  if (error != 0 && !cut_file(trace, status->size)) error = errno;
  return error;
}

FoldResult fold(const char* ring_path, const char* trace) { return fold_on(ring_path, {trace}); }

void fold_dead_rings(const char* folder, std::int64_t budget) {
  struct Sweep {
    std::int64_t deadline;
    std::uint64_t orphans;
  } sweep{monotonic_now() + budget, 0};
  const auto visit = [](const char* path, void* context) {
    Sweep& state = *static_cast<Sweep*>(context);
    // A larger ring alone would overrun the budget, so it is left to the tool.
    constexpr std::uint64_t largest_buffer = std::uint64_t{256} << 20;
    const std::int64_t orphan_age = state.orphans < most_orphans ? orphan_patience : 0;
    if (fold_on(path, {nullptr, 0, largest_buffer, orphan_age}).outcome == Folded::orphaned) {
      ++state.orphans;
    }
    return monotonic_now() < state.deadline;
  };
  for_each_ring(folder, visit, &sweep);
}

}  // namespace telltale::ring
