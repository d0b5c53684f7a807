#include "control/observe/kernel/task.hpp"

#include <fmt/core.h>
#include <sys/uio.h>
#include <unistd.h>

#include <cerrno>

namespace telltale::control::observe {

std::optional<Stat> parse_stat(std::string_view text) {
  // The name may hold anything, brackets included.
  const std::size_t open = text.find('(');
  const std::size_t close = text.rfind(')');
  if (close == std::string_view::npos || open > close) return std::nullopt;
  Stat stat;
  stat.name = text.substr(open + 1, close - open - 1);
  text.remove_prefix(close + 1);

  std::array<std::string_view, 40> fields;  // Numbered as in proc(5).
  for (std::size_t field = 3; field < fields.size(); ++field) fields[field] = take_word(text);
  if (fields.back().empty()) return std::nullopt;
  static const Time clock_tick = second / sysconf(_SC_CLK_TCK);
  stat.state = fields[3].front();
  stat.minor_faults = to_number(fields[10]);
  stat.major_faults = to_number(fields[12]);
  stat.kernel = static_cast<Time>(to_number(fields[15])) * clock_tick;
  stat.age_of_machine = static_cast<Time>(to_number(fields[22])) * clock_tick;
  stat.processor = static_cast<std::uint32_t>(to_number(fields[39]));
  // The kernel shows 1 to those who may not know.
  if (const std::uint64_t code = to_number(fields[26]); code > 1) {
    stat.image = {code, to_number(fields[28])};
  }
  return stat;
}

std::optional<Identity> identify(pid_t thread) {
  const std::string status = read_file(fmt::format("/proc/{}/status", thread));
  const auto last_id = [&](std::string_view key, pid_t id) {
    std::string_view ids = value_of(status, key);
    while (const auto next = static_cast<pid_t>(to_number(take_word(ids)))) id = next;
    return id;
  };
  const pid_t process = last_id("Tgid:", 0);
  if (process == 0) return std::nullopt;
  const std::string_view state = value_of(status, "State:\t");
  return Identity{process, last_id("PPid:", 0), last_id("NSpid:", thread),
                  last_id("NStgid:", process), state.starts_with('Z') || state.starts_with('X')};
}

Task::Task(pid_t process, pid_t thread)
    : id_(thread),
      folder_(fmt::format("/proc/{}/task/{}/", process, thread)),
      schedule_(path("schedstat")),
      stat_(path("stat")),
      entry_(path("syscall")),
      status_(path("status")) {}

std::optional<Schedule> Task::schedule() {
  std::array<char, 96> buffer;
  std::string_view text = schedule_.read(buffer);
  if (text.empty()) return std::nullopt;
  return Schedule{static_cast<Time>(to_number(take_word(text))),
                  static_cast<Time>(to_number(take_word(text))), to_number(take_word(text))};
}

std::optional<Stat> Task::stat() {
  std::array<char, 1024> buffer;
  return parse_stat(stat_.read(buffer));
}

std::optional<Entry> Task::entry() {
  std::array<char, 256> buffer;
  std::string_view text = entry_.read(buffer);
  forbidden_ = text.empty() && (errno == EACCES || errno == EPERM);
  const std::string_view call = take_word(text);
  if (call.empty() || call == "running") return std::nullopt;
  Entry entry;
  if (!call.starts_with('-')) {
    entry.call = static_cast<long>(to_number(call));
    for (std::uint64_t& argument : entry.arguments) argument = to_number(take_word(text), 16);
  }
  entry.sp = to_number(take_word(text), 16);
  entry.pc = to_number(take_word(text), 16);
  return entry;
}

std::uint64_t Task::yields() {
  std::array<char, 16384> buffer;
  return number_after(status_.read(buffer), "voluntary_ctxt_switches:");
}

std::size_t Task::peek(std::uint64_t address, std::span<std::byte> into) const {
  const iovec local{into.data(), into.size()};
  const iovec remote{reinterpret_cast<void*>(address), into.size()};
  const ssize_t size = process_vm_readv(id_, &local, 1, &remote, 1, 0);
  return size < 0 ? 0 : static_cast<std::size_t>(size);
}

}  // namespace telltale::control::observe
