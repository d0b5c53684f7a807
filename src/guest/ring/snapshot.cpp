#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>

#include "guest/ring/access.hpp"
#include "guest/ring/trace_file.hpp"

namespace telltale::ring {

int write_snapshot(const View& ring, const char* path) {
  const Shield shield;
  if (ring.drains_into(path)) return EBUSY;
  // Written under another name first, so that whoever sees the snapshot sees all of it.
  Path draft = Path::of(path, ".draft-");
  draft.add_digits(random_bits() & UINT32_MAX, 16, 8);
  if (draft.overflowed()) return ENAMETOOLONG;
  Descriptor created = open_file(draft.c_str(), O_RDWR | O_CREAT | O_EXCL);
  if (!created.ok()) return errno;

  TraceFile file;
  file.open(std::move(created), draft.view(), ring.recording());
  Exported exported = export_ring(ring, file, {.excerpt = true});
  exported.close.ending = static_cast<std::uint64_t>(format::Ending::excerpt);
  int error = exported.ok ? file.close(exported.close) : file.error();
  if (!exported.ok && error == 0) error = ENOMEM;
  file.release();
  if (error == 0 && rename(draft.c_str(), path) != 0) error = errno;
  if (error != 0) unlink(draft.c_str());
  return error;
}

}  // namespace telltale::ring
