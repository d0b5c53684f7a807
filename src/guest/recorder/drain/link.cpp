#include "guest/recorder/drain/link.hpp"

#include <poll.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <ctime>

namespace telltale::recorder {
namespace {

using watcher::Request;

/// False once the deadline has passed.
bool await(int socket, short event, std::int64_t deadline) {
  const std::int64_t left = deadline - ring::monotonic_now();
  pollfd ready{socket, event, 0};
  timespec timeout{left / ring::second, left % ring::second};
  if (left > 0) syscall(SYS_ppoll, &ready, 1L, &timeout, nullptr, 0L);
  return left > 0;
}

std::optional<ring::FileIdentity> folder_identity(const ring::Path& trace) {
  return ring::identity_of(ring::Path::of(ring::folder_of(trace.view())).c_str());
}

}  // namespace

void Link::find_record(std::string_view file) {
  const char* const text = ring::environment("TELLTALE_WATCHER");
  const auto address = watcher::Address::parse(text != nullptr ? text : "");
  if (!address || address->pattern_hash != watcher::hash_of_pattern(file)) return;
  line_.adopt(static_cast<int>(address->line), address->line_identity);
  take(*address);
}

void Link::inherit(const Link& parents) {
  line_.adopt(parents.line_.unchecked(), parents.line_.identity());
  helper_.family_mark = parents.helper_.family_mark;
  if (parents.exists()) take(parents.address_);
}

void Link::start_helper(const Config& config, std::uint64_t recording, const ring::Path& trace) {
  watcher::Sockets sockets;
  if (!sockets.open()) return;
  watcher::Address address = sockets.address;
  address.trace_folder = folder_identity(trace).value_or(ring::FileIdentity{});
  helper_ = watcher::start_helper({config.name, config.name.absolute(config.ring_folder.view()),
                                   drain::Earlier::moved_aside, config.rotation.keep, recording},
                                  sockets);
  if (helper_.pid == 0) return;
  line_.adopt(sockets.hosts_end.release(), address.line_identity);
  take(address);
}

void Link::close(bool may_have_children) {
  if (!exists() || is_to_record()) return;
  ring::unmap(helper_.family_mark);
  // A helper that has no line looks only once a second, unless it is called.
  if (line_.get() < 0) send({.kind = Request::Kind::leave});
  lost_.store(true);
  line_.close();
  watcher::reap_helper(helper_.pid, (may_have_children ? 5 : 500) * ring::millisecond);
}

bool Link::needs_deputy(const ring::Path& trace) const {
  return exists() &&
         (geteuid() != address_.user || folder_identity(trace) != address_.trace_folder);
}

ring::Descriptor Link::call() const {
  ring::Descriptor socket = watcher::new_socket();
  sockaddr_un name{};
  const unsigned size = address_.fill(name);
  ucred peer{};
  socklen_t peer_size = sizeof peer;
  if (!socket.ok() || syscall(SYS_connect, socket.get(), &name, size) != 0 ||
      syscall(SYS_getsockopt, socket.get(), SOL_SOCKET, SO_PEERCRED, &peer, &peer_size) != 0) {
    return ring::Descriptor();
  }
  // Another user may have taken the name of a watcher that has died.
  errno = ECONNREFUSED;
  return peer.uid == address_.user || peer.uid == geteuid() ? std::move(socket)
                                                            : ring::Descriptor();
}

int Link::send(Request request, std::array<int, 2> descriptors, std::int64_t patience) {
  if (!exists() || is_lost()) return ECONNREFUSED;
  request.secret = address_.secret;
  request.pid = getpid();
  request.rank = rank();
  ring::Descriptor called;
  int line = line_.get();
  int error = 0;
  if (line < 0) {
    called = call();
    line = called.get();
    if (line < 0) error = errno;
    line_.keep(line);
  }
  const std::int64_t deadline = ring::monotonic_now() + patience;
  if (error == 0) {
    do {
      error = watcher::send_message(line, watcher::bytes_of(request), descriptors);
    } while (error == EAGAIN && await(line, POLLOUT, deadline));
  }
  if (error == EPIPE || error == ECONNRESET) dead_.store(true);
  // In another network namespace the address of a live watcher is refused too.
  if (is_dead() || error == ECONNREFUSED) lost_.store(true);
  return error;
}

void Link::attach(int ring_file, int trace, std::uint64_t recording) {
  if (ring_file < 0 || trace < 0) return;
  const format::SyncEntry now = ring::take_sync_point();
  const Request request{
      .kind = Request::Kind::attach, .recording = recording, .wall_lead = now.wall - now.monotonic};
  // A burst of new processes may fill the line faster than the watcher is given a processor.
  const std::int64_t patience = next_question_.get() > now.monotonic ? 0 : 50 * ring::millisecond;
  const int error = send(request, {ring_file, trace}, patience);
  if (error == EAGAIN) next_question_.set(now.monotonic + 10 * ring::second);
  attached_.store(error == 0);
}

int Link::ask(const Request& request, watcher::Reply& reply, watcher::Descriptors& files,
              std::int64_t patience) {
  const std::int64_t start = ring::monotonic_now();
  if (start < next_question_.get()) return ETIMEDOUT;
  watcher::Descriptors ends;
  if (!watcher::make_socket_pair(ends)) return errno;
  int error = send(request, {ends[1].get(), -1}, patience);
  ends[1] = ring::Descriptor();  // So that the watcher's death ends the wait.
  if (error == 0) {
    do {
      error = watcher::receive_message(ends[0].get(), watcher::bytes_of(reply), files);
    } while (error == EAGAIN && await(ends[0].get(), POLLIN, start + patience));
  }
  if (error == EAGAIN) {
    next_question_.set(start + 10 * patience);
    return ETIMEDOUT;
  }
  if (error == 0) error = reply.error;
  return error == 0 && !files[0].ok() ? EMFILE : error;
}

int Link::ask_for_file(const Request& request, ring::NewFile& made, std::uint64_t& parts_made) {
  watcher::Reply reply;
  watcher::Descriptors files;
  if (const int error = ask(request, reply, files, 5 * ring::second)) return error;
  made.file = std::move(files[0]);
  made.locked = std::move(files[1]);
  made.path.clear();
  made.path.add(reply.path.data());
  parts_made = reply.parts_made;
  return 0;
}

}  // namespace telltale::recorder
