// The watcher of a host that has no `record`: a child process, since a thread would change what the
// host may do (`unshare`, `setuid` with capabilities) and keep it alive after `pthread_exit`.
#pragma once

#include "guest/watcher/lines.hpp"
#include "guest/watcher/ward.hpp"

namespace telltale::watcher {

struct Helper {
  pid_t pid = 0;
  /// A page that forked children inherit, whatever they close. The helper stays while any has it,
  /// since a child may begin to record long after its parent has gone.
  format::Buffer family_mark;
};

/// The child is invisible to `wait` and SIGCHLD, runs no fork handler, and keeps none of the host's
/// descriptors and little of its memory. It takes the watcher's sockets. Its pid is 0 if there can
/// be none. Under a Shield.
Helper start_helper(const Estate& estate, Sockets& sockets);

/// Collects the helper once it has exited, for which it waits up to `patience` nanoseconds. If it
/// has not, a later call tries again. One thread at a time.
void reap_helper(pid_t helper, std::int64_t patience);

/// Leaves the session and the working directory, so that a watcher outlives its hosts, whatever is
/// sent to their process group, and keeps no file system busy.
void detach_from_session();

}  // namespace telltale::watcher
