// Finishing the traces of dead processes. Blocks may repeat and the ring is removed last, so a fold
// that is cut short loses nothing and can simply be done again.

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <ctime>

#include "guest/ring/access.hpp"
#include "guest/ring/folder.hpp"
#include "guest/ring/layout.hpp"
#include "guest/ring/trace_file.hpp"

namespace telltale::ring {
namespace {

/// Opens `path` if it is a trace of this recording, or the empty file that was about to be one.
Descriptor open_own_trace(const Ring& ring, const char* path) {
  Descriptor trace = open_file(path, O_RDWR);
  if (!trace.ok()) return trace;
  std::array<std::uint8_t, sizeof(format::Frame)> buffer{};
  const format::Bytes start = read_at(trace.get(), buffer, 0);
  const auto frame = format::peek_frame(start);
  const Header& header = ring.header();
  const bool own =
      frame ? frame->recording == header.recording
            : start.empty() && identity_of(trace.get()) == FileIdentity{header.trace_device.get(),
                                                                        header.trace_inode.get()};
  errno = ENOENT;
  return own ? std::move(trace) : Descriptor();
}

/// Looks for the trace in `folder`, where it may have been renamed or moved aside.
Descriptor search_for_trace(const Ring& ring, std::string_view folder, Path& found) {
  const Path recorded = ring.header().trace_path.get();
  const Descriptor opened = open_file(Path::of(folder).c_str(), O_RDONLY | O_DIRECTORY);
  if (!opened.ok()) return Descriptor();
  FolderReader reader(opened.get());
  while (const auto entry = reader.next()) {
    if (entry->inode != ring.header().trace_inode.get() &&
        entry->name != name_of(recorded.view())) {
      continue;
    }
    found = Path::of(folder, '/', entry->name);
    Descriptor trace = open_own_trace(ring, found.c_str());
    if (trace.ok() || errno != ENOENT) return trace;
  }
  errno = ENOENT;
  return Descriptor();
}

/// Fails with ENOENT only if the trace is gone.
Descriptor find_trace(const Ring& ring, const char* ring_path, const char* hint, Path& found) {
  const Path recorded = ring.header().trace_path.get();
  errno = ENOENT;
  if (recorded.empty()) return Descriptor();
  for (const char* path : {hint != nullptr ? hint : "", recorded.c_str()}) {
    found = Path::of(path);
    Descriptor trace = open_own_trace(ring, path);
    if (trace.ok() || errno != ENOENT) return trace;
  }
  // A ring beside its trace may have been moved, or mounted elsewhere, along with it.
  for (const std::string_view folder : {folder_of(recorded.view()), folder_of(ring_path)}) {
    Descriptor trace = search_for_trace(ring, folder, found);
    if (trace.ok() || errno != ENOENT) return trace;
  }
  found = recorded;
  return Descriptor();
}

bool is_closed(int trace, std::uint64_t size) {
  format::CloseBuffer buffer;
  const auto block =
      size < buffer.size() ? std::nullopt : read_block(trace, size - buffer.size(), buffer);
  return block && format::load<format::Frame>(block->data()).kind == format::BlockKind::close;
}

int append_ring(const View& view, const Ring& ring, Descriptor trace, const Path& path) {
  struct stat status = {};
  if (fstat(trace.get(), &status) != 0) return errno;
  const auto size = static_cast<std::uint64_t>(status.st_size);
  if (!S_ISREG(status.st_mode) || is_closed(trace.get(), size)) return 0;

  TraceFile file;
  file.open(std::move(trace), path.view(), view.recording(), size, ring.header().last_index.get());
  Exported exported = export_ring(view, file);
  exported.close.ending = static_cast<std::uint64_t>(format::Ending::recovered);
  int error = exported.ok ? file.close(exported.close, Indexing::whole_blocks) : file.error();
  if (!exported.ok && error == 0) error = ENOMEM;
  if (error != 0 && ftruncate(file.file().descriptor(), status.st_size) != 0) error = errno;
  file.release();
  return error;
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

FoldResult fold_within(const char* ring_path, const char* hint, std::int64_t patience,
                       std::uint64_t largest_buffer) {
  const File file(ring_path, File::Access::steer);
  if (file.descriptor() < 0 && file.error() == ENOENT) return {Folded::gone};
  if (file.descriptor() < 0 || file.error() == EPERM) return {Folded::failed, file.error()};
  if (file.alive()) return {Folded::alive};
  if (!file.view()) {
    if (!has_ring_name(ring_path) || !is_stillborn(file.descriptor())) {
      return {Folded::failed, file.error()};
    }
    return remove_ring(ring_path, {Folded::orphaned});
  }
  const auto ring = Ring::attach(file.view()->memory());
  if (!ring) return {Folded::failed, EINVAL};
  if (!wait_until([&] { return try_lock(file.descriptor(), folder_lock); }, patience)) {
    return {Folded::alive};
  }

  const Shield shield;
  FoldResult result;
  Descriptor trace = find_trace(*ring, ring_path, hint, result.trace);
  result.outcome = trace.ok() ? Folded::folded : Folded::orphaned;
  if (!trace.ok()) {
    result.error = errno == ENOENT ? 0 : errno;
  } else if (file.view()->buffer_size() > largest_buffer) {
    result.error = EFBIG;
  } else {
    result.error = append_ring(*file.view(), *ring, std::move(trace), result.trace);
  }
  if (result.error == 0) return remove_ring(ring_path, result);
  result.outcome = Folded::failed;
  return result;
}

}  // namespace

FoldResult fold(const char* ring_path, const char* trace) {
  return fold_within(ring_path, trace, 5 * second, UINT64_MAX);
}

void fold_dead_rings(const char* folder, std::int64_t budget) {
  std::int64_t deadline = monotonic_now() + budget;
  for_each_ring(
      folder,
      [](const char* path, void* context) {
        // A larger ring alone would overrun the budget, so it is left to the tool.
        constexpr std::uint64_t largest_buffer = std::uint64_t{256} << 20;
        fold_within(path, nullptr, 0, largest_buffer);
        return monotonic_now() < *static_cast<std::int64_t*>(context);
      },
      &deadline);
}

}  // namespace telltale::ring
