#include "guest/watcher/messages.hpp"

#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>

#include "guest/format/checksum.hpp"
#include "guest/ring/header.hpp"

namespace telltale::watcher {
namespace {

constexpr int socket_type = SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK;

/// A message header with room for two descriptors.
struct Envelope {
  Envelope(void* data, std::size_t size) : part{data, size} {
    header.msg_iov = &part;
    header.msg_iovlen = 1;
    header.msg_control = control.data();
    header.msg_controllen = control.size();
  }

  iovec part;
  alignas(cmsghdr) std::array<char, CMSG_SPACE(2 * sizeof(int))> control{};
  msghdr header{};
};

bool take_hex_word(std::string_view& text, std::uint64_t& number) {
  const std::string_view word = ring::before(text, text.find(':'));
  text = ring::from(text, word.size() + 1);
  number = 0;
  for (const char digit : word) {
    const std::size_t value = std::string_view("0123456789abcdef").find(digit);
    if (value == std::string_view::npos) return false;
    number = number * 16 + value;
  }
  return !word.empty();
}

}  // namespace

ring::Text<200> Address::text() const {
  auto text = ring::Text<200>::of(ring::layout_version);
  Address(*this).members([&](auto... member) { (text.add(':').add_digits(member, 16, 1), ...); });
  return text;
}

std::optional<Address> Address::parse(std::string_view text) {
  Address address;
  std::uint64_t version = 0;
  bool ok = take_hex_word(text, version) && version == ring::layout_version;
  address.members([&](auto&... member) { ok = ok && (take_hex_word(text, member) && ...); });
  return ok && text.empty() ? std::optional(address) : std::nullopt;
}

unsigned Address::fill(sockaddr_un& socket) const {
  auto text = ring::Text<32>::of("telltale-");
  text.add_digits(name, 16, 16);
  socket = {.sun_family = AF_UNIX, .sun_path = {}};
  std::copy(text.view().begin(), text.view().end(), socket.sun_path + 1);
  return static_cast<unsigned>(offsetof(sockaddr_un, sun_path) + 1 + text.view().size());
}

std::uint64_t hash_of_pattern(std::string_view pattern) {
  return format::checksum(format::as_bytes(pattern), 0);
}

int send_message(int socket, format::Bytes message, std::array<int, 2> descriptors) {
  Envelope envelope(const_cast<std::uint8_t*>(message.data()), message.size());
  const auto count = static_cast<std::size_t>(
      std::remove_if(descriptors.begin(), descriptors.end(), [](int each) { return each < 0; }) -
      descriptors.begin());
  cmsghdr* const rights = CMSG_FIRSTHDR(&envelope.header);
  *rights = {
      .cmsg_len = CMSG_LEN(count * sizeof(int)), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
  std::memcpy(CMSG_DATA(rights), descriptors.data(), count * sizeof(int));
  envelope.header.msg_controllen = count == 0 ? 0 : CMSG_SPACE(count * sizeof(int));
  return syscall(SYS_sendmsg, socket, &envelope.header, MSG_DONTWAIT | MSG_NOSIGNAL) < 0 ? errno
                                                                                         : 0;
}

int receive_message(int socket, format::Buffer message, Descriptors& descriptors) {
  Envelope envelope(message.data(), message.size());
  const long size = syscall(SYS_recvmsg, socket, &envelope.header, MSG_DONTWAIT | MSG_CMSG_CLOEXEC);
  if (size < 0) return errno;
  cmsghdr* const rights = CMSG_FIRSTHDR(&envelope.header);
  if (rights != nullptr && rights->cmsg_level == SOL_SOCKET && rights->cmsg_type == SCM_RIGHTS) {
    const std::size_t count = (rights->cmsg_len - CMSG_LEN(0)) / sizeof(int);
    for (std::size_t i = 0; i < std::min(count, descriptors.size()); ++i) {
      descriptors[i] = ring::Descriptor(format::load<int>(CMSG_DATA(rights) + i * sizeof(int)));
    }
  }
  if (size == 0) return EPIPE;
  const bool whole = static_cast<std::size_t>(size) == message.size() &&
                     (envelope.header.msg_flags & MSG_TRUNC) == 0;
  return whole ? 0 : EBADMSG;
}

ring::Descriptor new_socket() {
  return ring::Descriptor(static_cast<int>(syscall(SYS_socket, AF_UNIX, socket_type, 0)));
}

bool make_socket_pair(Descriptors& ends) {
  std::array<int, 2> numbers{};
  if (syscall(SYS_socketpair, AF_UNIX, socket_type, 0, numbers.data()) != 0) return false;
  ends = {ring::Descriptor(numbers[0]), ring::Descriptor(numbers[1])};
  return true;
}

}  // namespace telltale::watcher
