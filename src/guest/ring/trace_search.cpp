#include "guest/ring/trace_search.hpp"

#include <cerrno>

#include "guest/ring/trace_file.hpp"

namespace telltale::ring {
namespace {

/// Opens `path` if it is a trace of this recording, or the empty file that was about to be one. A
/// snapshot or a rotated file will not do: the ring's events are not in it, and cannot be added.
Descriptor open_own_trace(const Ring& ring, const char* path, int flags) {
  Descriptor trace = open_file(path, flags);
  if (!trace.ok()) return trace;
  const auto recording = recording_of(trace.get());
  const auto status = status_of(trace.get());
  const bool own =
      recording ? recording == ring.recording() && ending_of(trace.get()) != format::Ending::excerpt
                : status && status->size == 0 && status->identity == ring.header().trace.identity();
  errno = ENOENT;
  return own ? std::move(trace) : Descriptor();
}

Descriptor search_folder(const Ring& ring, std::string_view folder, int flags, Path& found) {
  const Path recorded = ring.header().trace.path.get();
  found = Path::of(folder, '/', name_of(recorded.view()));
  Descriptor trace = open_own_trace(ring, found.c_str(), flags);
  if (trace.ok() || errno != ENOENT) return trace;

  const Descriptor opened = open_file(Path::of(folder).c_str(), O_RDONLY | O_DIRECTORY);
  if (!opened.ok()) return Descriptor();
  FolderReader reader(opened.get());
  while (const auto entry = reader.next()) {
    if (entry->inode != ring.header().trace.identity().inode) continue;
    found = Path::of(folder, '/', entry->name);
    trace = open_own_trace(ring, found.c_str(), flags);
    if (trace.ok() || errno != ENOENT) return trace;
  }
  errno = ENOENT;
  return Descriptor();
}

}  // namespace

Descriptor find_trace(const Ring& ring, const char* ring_path, const char* hint, Path& found) {
  constexpr int flags = trace_flags & ~O_NOFOLLOW;
  const Path recorded = ring.header().trace.path.get();
  errno = ENOENT;
  if (recorded.empty()) return Descriptor();
  const auto open_hint = [&] {
    found = Path::of(hint);
    return open_own_trace(ring, hint, flags);
  };
  const bool is_beside = hint != nullptr && identity_of(Path::of(folder_of(hint)).c_str()) ==
                                                identity_of(Path::of(folder_of(ring_path)).c_str());
  if (hint != nullptr && (is_beside || identity_of(hint) == ring.header().trace.identity())) {
    Descriptor trace = open_hint();
    if (trace.ok() || errno != ENOENT) return trace;
  }
  for (const std::string_view folder : {folder_of(recorded.view()), folder_of(ring_path)}) {
    Descriptor trace = search_folder(ring, folder, flags, found);
    if (trace.ok() || errno != ENOENT) return trace;
  }
  return hint != nullptr ? open_hint() : Descriptor();
}

bool trace_is_in_place(const Ring& ring) {
  const Path recorded = ring.header().trace.path.get();
  Path found;
  return !recorded.empty() && search_folder(ring, folder_of(recorded.view()), O_RDONLY, found).ok();
}

}  // namespace telltale::ring
