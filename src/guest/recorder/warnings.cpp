#include "guest/recorder/warnings.hpp"

#include <poll.h>
#include <sys/syscall.h>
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
  const ring::Shield shield;
  standard_error_key.replace(0, key_of_standard_error());
  timespec no_wait{};
  pollfd ready{STDERR_FILENO, POLLOUT, 0};  // A full pipe must not hang the host.
  if (standard_error_key.get() != key_of_standard_error() ||
      syscall(SYS_ppoll, &ready, 1L, &no_wait, nullptr, 0L) != 1)
    return;
  auto line = ring::Text<sizeof message + 16>::of("telltale: ");
  for (const char character : message.view()) {
    line.add(static_cast<unsigned char>(character) < ' ' ? '?' : character);
  }
  ring::write_all(STDERR_FILENO, line.add('\n').view());
}

void store_warning(const Message& message) {
  const ring::Shield shield;
  const NestedCalls nested;
  if (Recording* const recording = current_recording()) {
    recording->add_own_entry(format::WarningEntry{0, message.view()});
  }
}

void warn(const Message& message) {
  print_warning(message);
  store_warning(message);
}

void print_notices(const Recording& recording) {
  const ring::Header& header = recording.header();
  if (const auto error = static_cast<int>(header.write_error.get());
      error != 0 && first_time(Trouble::write)) {
    print_warning(Message::of(
        "cannot write ",
        recording.config.has_callbacks() ? "to the host's output" : recording.output.path.view(),
        ": ", ring::error_text(error), "; the events that are missing are counted in the trace"));
  }
  for (std::size_t notice = 0; notice < ring::notice_count; ++notice) {
    const auto trouble =
        static_cast<Trouble>(static_cast<std::size_t>(Trouble::first_notice) + notice);
    if (header.notices[notice].get() != 0 && first_time(trouble)) {
      print_warning(ring::text_of(recording.ring, static_cast<ring::Notice>(notice)));
    }
  }
}

}  // namespace telltale::recorder
