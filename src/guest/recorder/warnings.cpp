#include "guest/recorder/warnings.hpp"

#include <poll.h>
#include <unistd.h>

#include "guest/recorder/host.hpp"
#include "guest/recorder/recording.hpp"

namespace telltale::recorder {
namespace {

ring::Shared<std::uint32_t> troubles_named;
ring::Shared<std::uint64_t> standard_error_key;  // 0 until it is known.

std::uint64_t key_of_standard_error() {
  const auto identity = ring::identity_of(STDERR_FILENO);
  return identity ? (identity->device << 40 ^ identity->inode) << 2 | 1 : 2;
}

}  // namespace

bool first_time(Trouble trouble) {
  const std::uint32_t bit = 1U << static_cast<unsigned>(trouble);
  return (troubles_named.get() & bit) == 0 && (troubles_named.set_bits(bit) & bit) == 0;
}

void forget_troubles() { troubles_named.set(0); }

void remember_standard_error() { standard_error_key.set(key_of_standard_error()); }

void print_warning(const Message& message) {
  if (this_thread.relay != nullptr) return this_thread.relay->send(message);
  const ring::Shield shield;
  standard_error_key.replace(0, key_of_standard_error());
  pollfd ready{STDERR_FILENO, POLLOUT, 0};  // A full pipe must not hang the host.
  if (standard_error_key.get() != key_of_standard_error() || poll(&ready, 1, 0) != 1) return;
  auto line = ring::Text<sizeof message + 16>::of("telltale: ");
  for (const char character : message.view()) {
    line.add(static_cast<unsigned char>(character) < ' ' ? '?' : character);
  }
  ring::write_all(STDERR_FILENO, line.add('\n').view());
}

void store_warning(const Message& message) {
  if (Recording* const recording = current_recording()) {
    const ring::Shield shield;
    recording->add_own_entry(format::WarningEntry{0, message.view()});
  }
}

void warn(const Message& message) {
  print_warning(message);
  store_warning(message);
}

void WarningRelay::send(const Message& message) {
  const std::uint64_t sent = sent_.get();
  // The acquire and the release pair with those in print_waiting.
  if (sent - printed_.acquire() == messages_.size()) return;
  messages_[sent % messages_.size()] = message;
  sent_.release(sent + 1);
  rouse();
}

void WarningRelay::rouse() {
  rousings_.add(1);
  ring::wake(rousings_);
}

void WarningRelay::wait(std::uint32_t rousings, std::int64_t nanoseconds) const {
  ring::wait_on(rousings_, rousings, nanoseconds);
}

void WarningRelay::print_waiting() {
  for (std::uint64_t next = printed_.get(); next != sent_.acquire(); ++next) {
    print_warning(messages_[next % messages_.size()]);
    printed_.release(next + 1);
  }
}

}  // namespace telltale::recorder
