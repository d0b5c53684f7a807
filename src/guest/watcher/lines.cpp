#include "guest/watcher/lines.hpp"

#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>

#include "guest/os/kept_descriptor.hpp"

namespace telltale::watcher {

bool Sockets::open() {
  Descriptors ends;
  if (!make_socket_pair(ends)) return false;
  own_end = std::move(ends[0]);
  hosts_end = ring::duplicate(ends[1].get(), ring::first_high_number());
  if (!hosts_end.ok()) hosts_end = std::move(ends[1]);
  // All the hosts share it. The kernel gives what it can of this.
  const int queue_size = 4 << 20;
  syscall(SYS_setsockopt, hosts_end.get(), SOL_SOCKET, SO_SNDBUF, &queue_size, sizeof queue_size);

  address.name = ring::random_bits() | 1;
  address.secret = ring::random_bits();
  address.user = geteuid();
  address.line = static_cast<std::uint64_t>(hosts_end.get());
  address.line_identity = ring::identity_of(hosts_end.get()).value_or(ring::FileIdentity{});

  sockaddr_un name{};
  const unsigned size = address.fill(name);
  listener = new_socket();
  if (syscall(SYS_bind, listener.get(), &name, size) != 0 ||
      syscall(SYS_listen, listener.get(), SOMAXCONN) != 0) {
    listener = ring::Descriptor();
  }
  return true;
}

Lines::Lines(Sockets& sockets)
    : secret_(sockets.address.secret),
      events_(static_cast<int>(syscall(SYS_epoll_create1, EPOLL_CLOEXEC))),
      bell_(static_cast<int>(syscall(SYS_eventfd2, 0, EFD_CLOEXEC | EFD_NONBLOCK))),
      inherited_(std::move(sockets.own_end)),
      listener_(std::move(sockets.listener)) {
  newcomers_.fill(-1);
  watch(inherited_.get(), EPOLLIN);
  // By edge, so that a caller who cannot be accepted does not keep it spinning.
  watch(listener_.get(), EPOLLIN | EPOLLET);
  watch(bell_.get(), EPOLLIN | EPOLLET);
}

Lines::~Lines() {
  for (int socket = 0; socket <= highest_caller_; ++socket) {
    if (caller_at(socket) != Caller::none) const ring::Descriptor closed(socket);
  }
  callers_.release();
}

void Lines::watch(int socket, std::uint32_t events) const {
  epoll_event event{.events = events, .data = {.fd = socket}};
  syscall(SYS_epoll_ctl, events_.get(), EPOLL_CTL_ADD, socket, &event);
}

void Lines::interrupt() const {
  std::uint64_t one = 1;
  std::size_t written = 0;
  ring::write_all(bell_.get(), bytes_of(one), written);
}

bool Lines::poll(Receiver& receiver, std::int64_t nanoseconds) {
  std::array<epoll_event, 64> ready{};
  const long timeout =
      nanoseconds < 0 ? -1 : (nanoseconds + ring::millisecond - 1) / ring::millisecond;
  const long count =
      syscall(SYS_epoll_pwait, events_.get(), ready.data(), ready.size(), timeout, nullptr, 0L);
  if (count < 0 && errno != EINTR) {
    inherited_ = ring::Descriptor();  // Nobody can be heard.
    ring::sleep_for(std::clamp<std::int64_t>(nanoseconds, 0, ring::second) + ring::millisecond);
  }
  bool more = count == static_cast<long>(ready.size());
  for (const epoll_event& event : std::span(ready).first(std::max(count, 0L))) {
    const int socket = event.data.fd;
    if (socket == listener_.get()) {
      accept_callers(receiver);
    } else if (socket == inherited_.get() || caller_at(socket) != Caller::none) {
      more = read(socket, receiver) || more;
    }
  }
  return more;
}

void Lines::accept_callers(Receiver& receiver) {
  for (int turn = 0; turn < SOMAXCONN; ++turn) {
    ring::Descriptor accepted(static_cast<int>(
        syscall(SYS_accept4, listener_.get(), nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK)));
    Caller* const caller = accepted.ok() ? callers_.reach(accepted.get()) : nullptr;
    if (caller == nullptr) return;
    const int socket = accepted.release();
    const int earlier = std::exchange(newcomers_[next_newcomer_++ % newcomers_.size()], socket);
    if (caller_at(earlier) == Caller::stranger) read(earlier, receiver);
    if (caller_at(earlier) == Caller::stranger) hang_up(earlier);
    *caller = Caller::stranger;
    highest_caller_ = std::max(highest_caller_, socket);
    watch(socket, EPOLLIN);
    read(socket, receiver);
  }
}

bool Lines::read(int socket, Receiver& receiver) {
  constexpr int most_in_a_turn = 64;
  for (int turn = 0; turn < most_in_a_turn; ++turn) {
    Request request{};
    Descriptors descriptors;
    const int error = receive_message(socket, bytes_of(request), descriptors);
    if (error == EAGAIN || error == EINTR) return false;
    const bool is_inherited = socket == inherited_.get();
    if (error == 0 && request.secret == secret_) {
      if (!is_inherited) callers_[socket] = Caller::host;
      receiver.receive(request, descriptors);
    } else if (!is_inherited || (error != 0 && error != EBADMSG)) {
      // One host's stray write to the shared line must not cut off the others.
      hang_up(socket);
      return false;
    }
  }
  return true;
}

void Lines::hang_up(int socket) {
  // A forked copy of this process may keep it open, and it would then stay in the set.
  syscall(SYS_epoll_ctl, events_.get(), EPOLL_CTL_DEL, socket, nullptr);
  if (socket == inherited_.get()) {
    inherited_ = ring::Descriptor();
  } else {
    callers_[socket] = Caller::none;
    const ring::Descriptor closed(socket);
  }
}

Lines::Caller Lines::caller_at(int socket) const {
  const Caller* const caller =
      socket >= 0 && socket <= highest_caller_ ? callers_.find(socket) : nullptr;
  return caller != nullptr ? *caller : Caller::none;
}

}  // namespace telltale::watcher
