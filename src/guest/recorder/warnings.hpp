// The recorder's only way to speak: one line on standard error for each kind of trouble.
#pragma once

#include "guest/os/text.hpp"
#include "guest/ring/shared.hpp"

namespace telltale::recorder {

using Message = ring::Text<512>;

enum class Trouble : std::uint8_t {
  write,
  ring_space,
  catalogue,
  definition,
  streams,
  labels,
  large_event,
  clock,
  snapshot,
  rotation,
};

/// True only the first time, since the recording began, that this trouble is named.
bool first_time(Trouble trouble);
void forget_troubles();

/// Says nothing if descriptor 2 is no longer the file that it was when this was last called: the
/// host may have closed it and opened a file of its own.
void remember_standard_error();
void print_warning(const Message& message);
/// Also stores it in the trace, where every reader shows it.
void warn(const Message& message);
void store_warning(const Message& message);

/// Takes one thread's warnings to another, which can reach the host's standard error.
class WarningRelay {
 public:
  /// Never waits. There is room for every kind of trouble at once.
  void send(const Message& message);
  /// Makes `wait` return, with or without a warning.
  void rouse();

  /// Read this before looking for news, and give it to `wait`.
  [[nodiscard]] std::uint32_t rousings() const { return rousings_.load(); }
  void wait(std::uint32_t rousings, std::int64_t nanoseconds) const;
  void print_waiting();

 private:
  std::array<Message, 16> messages_;
  ring::Shared<std::uint64_t> sent_{};
  ring::Shared<std::uint64_t> printed_{};
  ring::Shared<std::uint32_t> rousings_{};  ///< A futex.
};

}  // namespace telltale::recorder
