// Reads the small text files of /proc and /sys. Any of them may vanish or be forbidden, so a
// failure is an empty result and `errno`, never an exception.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <ctime>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "telltale/model.hpp"

namespace telltale::control::observe {

using trace::Time;

constexpr Time millisecond = 1'000'000;
constexpr Time second = 1000 * millisecond;

/// -1 if there is no such clock.
Time read_clock(clockid_t clock = CLOCK_MONOTONIC);

/// What this process's time namespace adds to the machine's monotonic clock.
Time time_namespace_offset();

class Descriptor {
 public:
  explicit Descriptor(int number = -1) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Descriptor();

  [[nodiscard]] int get() const { return number_; }
  explicit operator bool() const { return number_ >= 0; }

 private:
  int number_;
};

/// A file that is read again and again. It stays open while descriptors are plentiful, which makes
/// a reading several times cheaper.
class PolledFile {
 public:
  explicit PolledFile(std::string path) : path_(std::move(path)) {}

  /// As much of its beginning as fits.
  std::string_view read(std::span<char> buffer);

 private:
  std::string path_;
  Descriptor kept_;
};

/// Lets polled files stay open in thousands. Children started later inherit the higher limit.
void make_room_for_polled_files();

std::string read_file(const std::string& path);
std::string read_link(const std::string& path);
/// From a file `cmdline`, with spaces between the words.
std::string command_in(const std::string& path);
/// The entries of a folder whose names are numbers.
std::vector<pid_t> numbered_entries(const std::string& folder);

/// Each removes what it returns from `text`, with the separators before it or the newline after.
std::string_view take_word(std::string_view& text);
std::string_view take_line(std::string_view& text);
/// 0 if it is none. Hexadecimal may begin with 0x.
std::uint64_t to_number(std::string_view word, int base = 10);
/// The rest of the line that begins with `key`, or nothing.
std::string_view value_of(std::string_view text, std::string_view key);
std::uint64_t number_after(std::string_view text, std::string_view key);

}  // namespace telltale::control::observe
