#include "guest/watcher/deputy.hpp"

#include <sys/utsname.h>
#include <unistd.h>

#include "guest/ring/notices.hpp"
#include "guest/ring/trace_file.hpp"

namespace telltale::watcher {
namespace {

int claim_for(const Estate& estate, const Request& request, ring::NewFile& made, Reply& reply) {
  made.path = estate.traces.expand(request.pid, request.rank);
  const drain::Claim claim{request.pid, !estate.traces.has_pid(), estate.earlier,
                           estate.rotate_keep};
  return drain::claim_trace(made, claim, reply.parts_made);
}

/// A file that the host never gets is removed, as nothing has been written to it.
void send_file(const ring::NewFile& made, Reply& reply, int socket) {
  std::copy(made.path.view().begin(), made.path.view().end(), reply.path.begin());
  const int error = send_message(socket, bytes_of(reply), {made.file.get(), made.locked.get()});
  if (error != 0 && reply.error == 0 && made.locked.ok()) unlink(made.path.c_str());
}

}  // namespace

void send_new_ring(const Estate& estate, const Request& request, int socket) {
  Reply reply;
  ring::NewFile made{
      .path = ring::ring_path(estate.ring_folder.view(), request.pid, request.recording)};
  reply.error = ring::create_ring_file(made, request.buffer_size, true);
  if (reply.error != 0) {
    const ring::Path trace = estate.traces.expand(request.pid, request.rank);
    made = {.path = ring::ring_path(ring::folder_of(trace.view()), request.pid, request.recording)};
    reply.error = ring::create_ring_file(made, request.buffer_size, false);
  }
  send_file(made, reply, socket);
}

void send_new_trace(const Estate& estate, const Request& request, int socket) {
  Reply reply;
  ring::NewFile made;
  reply.error = claim_for(estate, request, made, reply);
  send_file(made, reply, socket);
}

void write_unreached(const Estate& estate, const Request& request, ring::Workspace workspace) {
  Reply unused;
  ring::NewFile made;
  if (claim_for(estate, request, made, unused) != 0) return;
  const std::string_view padded(request.name.data(), request.name.size());
  const std::string_view name = ring::before(padded, padded.find('\0'));
  const format::SyncEntry now = ring::take_sync_point();
  utsname system{};
  uname(&system);
  const std::uint64_t recording = ring::random_bits();

  ring::TraceFile file(made.file.get(), recording);
  format::CatalogueBuilder catalogue(workspace.scratch(), recording, file);
  catalogue.add(format::ProcessEntry{0, request.pid, now.monotonic, now.wall, now.monotonic,
                                     TELLTALE_VERSION, name, system.nodename,
                                     ring::boot_id().view()});
  if (estate.run != 0) catalogue.add(format::PropertyEntry{0, "run", run_text(estate.run).view()});
  const auto text = ring::unreached_text(request.pid, name, static_cast<int>(request.error));
  catalogue.add(format::WarningEntry{1, text.view()});
  catalogue.flush();
  file.close({.monotonic = now.monotonic}, 0, ring::Indexing::heads);
}

}  // namespace telltale::watcher
