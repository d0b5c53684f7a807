// What a host says to its watcher. Events never pass this way: only descriptors, and a nudge.
//
// A host reaches the watcher by a line: one end of a pair of sockets, which it inherits and shares
// with all its relatives. So it needs no path and no right, in whatever namespace. A host that has
// closed the line connects to the watcher's abstract address instead. Anyone can do that, so every
// request carries a secret.
#pragma once

#include <sys/un.h>

#include <span>

#include "guest/os/system.hpp"

namespace telltale::watcher {

struct Address {
  std::uint64_t name = 0;  ///< Of the abstract socket. 0 if there is no watcher.
  std::uint64_t secret = 0;
  std::uint64_t user = 0;  ///< The watcher's.
  std::uint64_t line = 0;  ///< The number of the inherited descriptor.
  ring::FileIdentity line_identity;
  /// `record` serves only the hosts whose TELLTALE_FILE is still the one that it set.
  std::uint64_t pattern_hash = 0;
  ring::FileIdentity trace_folder;  ///< In another mount namespace its path may lead elsewhere.
  std::uint64_t observes = 0;       ///< 1 if `record` also watches threads.

  /// As TELLTALE_WATCHER holds it.
  [[nodiscard]] ring::Text<200> text() const;
  /// Nothing for any other text, such as another version's.
  static std::optional<Address> parse(std::string_view text);
  /// Gives the size to pass with it.
  unsigned fill(sockaddr_un& socket) const;

  void members(auto&& visit) {
    visit(name, secret, user, line, line_identity.device, line_identity.inode, pattern_hash,
          trace_folder.device, trace_folder.inode, observes);
  }
};

std::uint64_t hash_of_pattern(std::string_view pattern);
/// The property `run` of every process under the `record` whose address has this name.
inline ring::Text<24> run_text(std::uint64_t name) {
  return ring::Text<24>().add_digits(name, 16, 16);
}

struct Request {
  enum class Kind : std::uint64_t {
    attach,     ///< With the ring and the trace.
    wake,       ///< There are chunks to drain, or a snapshot to take.
    leave,      ///< A recording has ended.
    unreached,  ///< This process cannot record.
    // These come with a socket for the reply.
    make_ring,   ///< For a host that may not create files where they belong.
    make_trace,  ///< Likewise.
    give_trace,  ///< The current file, after a rotation.
  };

  Kind kind;
  std::uint64_t secret = 0;
  std::int64_t pid = 0;  ///< As the host sees it.
  std::uint64_t recording = 0;
  std::uint64_t place = 0;         ///< wake, give_trace: Header::watcher_place.
  std::int64_t wall_lead = 0;      ///< attach: the host's wall clock less its monotonic clock.
  std::uint64_t rank = 0;          ///< attach, make_trace.
  std::uint64_t buffer_size = 0;   ///< make_ring.
  std::int64_t error = 0;          ///< unreached.
  std::array<char, 16> name = {};  ///< unreached.
};

/// With a NewFile's two descriptors, or with the trace's one.
struct Reply {
  int error = 0;
  std::uint64_t parts_made = 0;
  std::array<char, sizeof(ring::Path)> path = {};
};

using Descriptors = std::array<ring::Descriptor, 2>;

/// These never wait, and give 0 or an errno. Negative descriptors are left out.
int send_message(int socket, format::Bytes message, std::array<int, 2> descriptors = {-1, -1});
/// EAGAIN if there is none, EPIPE if there will be no more, and EBADMSG unless it fills `message`.
int receive_message(int socket, format::Buffer message, Descriptors& descriptors);

template <class Message>
format::Buffer bytes_of(Message& message) {
  return {reinterpret_cast<std::uint8_t*>(&message), sizeof message};
}

ring::Descriptor new_socket();
bool make_socket_pair(Descriptors& ends);

}  // namespace telltale::watcher
