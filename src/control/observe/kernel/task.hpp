// What /proc says of one thread. No reading stops it or wakes it.
#pragma once

#include <array>
#include <optional>

#include "control/observe/kernel/files.hpp"

namespace telltale::control::observe {

/// Since the thread began. They are exact only while it is blocked: `running` rises at the
/// scheduler's ticks, and `queued` when a wait for a processor is over.
struct Schedule {
  Time running = 0;
  Time queued = 0;
  std::uint64_t turns = 0;  ///< On a processor.

  bool operator==(const Schedule&) const = default;
};

/// Where a program was loaded, which an exec changes. Zero if it may not be seen, or during one.
struct Image {
  std::uint64_t code = 0;
  std::uint64_t stack = 0;

  bool operator==(const Image&) const = default;
};

struct Stat {
  std::string name;
  char state = 'R';
  std::uint64_t minor_faults = 0;
  std::uint64_t major_faults = 0;
  Time kernel = 0;
  Time age_of_machine = 0;  ///< When the thread began.
  std::uint32_t processor = 0;
  Image image;

  [[nodiscard]] bool ended() const { return state == 'Z' || state == 'X'; }
};

/// Where a thread that is not runnable entered the kernel.
struct Entry {
  static constexpr long no_call = -1;

  long call = no_call;
  std::array<std::uint64_t, 6> arguments = {};
  std::uint64_t sp = 0;
  std::uint64_t pc = 0;
};

struct Identity {
  pid_t process = 0;
  pid_t parent = 0;
  pid_t own_id = 0;  ///< These two are as the thread sees them, in its own namespace.
  pid_t own_process = 0;
  bool has_ended = false;
};

std::optional<Stat> parse_stat(std::string_view text);
/// Nothing if the thread has gone.
std::optional<Identity> identify(pid_t thread);

class Task {
 public:
  Task(pid_t process, pid_t thread);

  [[nodiscard]] pid_t id() const { return id_; }
  /// Of one of its files.
  [[nodiscard]] std::string path(std::string_view name) const {
    return folder_ + std::string(name);
  }

  /// These two give nothing once the thread has gone.
  std::optional<Schedule> schedule();
  std::optional<Stat> stat();
  /// Nothing if it runs, or if `forbidden`.
  std::optional<Entry> entry();
  [[nodiscard]] bool forbidden() const { return forbidden_; }
  /// The kernel's function in which it is blocked; "0" or nothing if that is not known.
  [[nodiscard]] std::string channel() const { return read_file(path("wchan")); }
  /// How many times it has blocked.
  std::uint64_t yields();
  /// Returns how many bytes of its memory could be read.
  [[nodiscard]] std::size_t peek(std::uint64_t address, std::span<std::byte> into) const;

 private:
  pid_t id_;
  std::string folder_;
  PolledFile schedule_;
  PolledFile stat_;
  PolledFile entry_;
  PolledFile status_;
  bool forbidden_ = false;
};

}  // namespace telltale::control::observe
