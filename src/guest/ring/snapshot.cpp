#include <unistd.h>

#include <cerrno>
#include <cstdio>

#include "guest/ring/export.hpp"
#include "guest/ring/trace_file.hpp"

namespace telltale::ring {

int write_excerpt(const Ring& ring, const char* path, format::Ending ending,
                  FileListener* listener) {
  const Shield shield;
  // Written under another name first, so that whoever sees the file sees all of it.
  Path draft = Path::of(path, ".draft-");
  draft.add_digits(random_bits() & UINT32_MAX, 16, 8);
  if (draft.overflowed()) return ENAMETOOLONG;
  const Descriptor created = open_file(draft.c_str(), trace_flags | O_CREAT | O_EXCL);
  if (!created.ok()) return errno;

  TraceFile file(created.get(), ring.recording());
  Exported exported = export_ring(ring, file, {.excerpt = true});
  exported.close.ending = static_cast<std::uint64_t>(ending);
  int error = exported.ok ? file.close(exported.close, 0, Indexing::heads) : file.error();
  if (!exported.ok && error == 0) error = ENOMEM;
  if (error == 0 && listener != nullptr) listener->on_snapshot(draft.c_str(), ring);
  if (error == 0 && rename(draft.c_str(), path) != 0) error = errno;
  if (error != 0) unlink(draft.c_str());
  return error;
}

int write_snapshot(const View& view, const char* path) {
  const auto ring = Ring::attach(view.memory());
  if (!ring) return ENOENT;
  return view.drains_into(path) ? EBUSY : write_excerpt(*ring, path, format::Ending::excerpt);
}

}  // namespace telltale::ring
