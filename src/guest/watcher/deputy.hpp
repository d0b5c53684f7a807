// What the watcher does for a host that has lost the right, or the path, to do it itself.
#pragma once

#include "guest/watcher/ward.hpp"

namespace telltale::watcher {

/// Each makes the file, and sends it or the error to `socket`.
void send_new_ring(const Estate& estate, const Request& request, int socket);
void send_new_trace(const Estate& estate, const Request& request, int socket);

/// Leaves a trace with no events, which names the process and says that it is incomplete.
void write_unreached(const Estate& estate, const Request& request, ring::Workspace workspace);

}  // namespace telltale::watcher
