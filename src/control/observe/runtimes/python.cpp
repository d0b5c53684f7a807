#include "control/observe/runtimes/python.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "guest/format/bytes.hpp"

namespace telltale::control::observe {
namespace {

// Offsets that are the same in all three versions.
constexpr std::uint32_t object_type = 8;
constexpr std::uint32_t object_size = 16;
constexpr std::uint32_t bytes_data = 32;
constexpr std::uint32_t text_state = 32;
constexpr std::uint32_t next_thread = 8;
constexpr std::uint32_t frame_instruction = 56;
constexpr std::uint32_t code_file = 112;
constexpr std::uint32_t code_qualified_name = 128;
constexpr std::uint32_t code_line_table = 136;
constexpr std::uint32_t gil_last_holder = 8;
constexpr std::uint32_t gil_size = 208;

constexpr std::size_t deepest_python_stack = 64;
constexpr std::size_t most_thread_states = 4096;

template <std::size_t Size>
class Copy {
 public:
  Copy(const Task& task, std::uint64_t address)
      : whole_(address != 0 &&
               task.peek(address, std::as_writable_bytes(std::span(bytes_))) == Size) {}

  /// 0 if the memory could not be read.
  template <class Number = std::uint64_t>
  [[nodiscard]] Number at(std::size_t offset) const {
    return whole_ ? format::load<Number>(bytes_.data() + offset) : 0;
  }

 private:
  std::array<std::uint8_t, Size> bytes_;
  bool whole_;
};

std::uint64_t remote_word(const Task& task, std::uint64_t address) {
  return Copy<8>(task, address).at(0);
}

std::string remote_bytes(const Task& task, std::uint64_t address, std::size_t size) {
  std::string bytes(size, '\0');
  bytes.resize(task.peek(address, std::as_writable_bytes(std::span(bytes))));
  return bytes;
}

void append_utf8(std::string& text, std::uint32_t character) {
  const int more = character < 0x80 ? 0 : character < 0x800 ? 1 : character < 0x10000 ? 2 : 3;
  text += static_cast<char>((more == 0 ? 0 : 0xff80 >> more) | character >> (6 * more));
  for (int i = more - 1; i >= 0; --i)
    text += static_cast<char>(0x80 | (character >> (6 * i) & 0x3f));
}

}  // namespace

int python_line(std::string_view table, int first_line, std::uint64_t instruction) {
  // Each entry begins with a byte that has its top bit set, a form and a count of instructions.
  constexpr unsigned first_short_step = 10, no_columns = 13, long_form = 14;
  std::uint32_t line = first_line;
  std::uint64_t covered = 0;
  for (std::size_t at = 0; at < table.size() && covered <= instruction; ++at) {
    const auto head = static_cast<std::uint8_t>(table[at]);
    if (head < 0x80) continue;
    const unsigned form = head >> 3 & 15;
    covered += (head & 7) + 1;
    if (form >= first_short_step && form < no_columns) line += form - first_short_step;
    if (form != no_columns && form != long_form) continue;
    std::uint32_t step = 0;
    for (unsigned shift = 0; ++at < table.size() && shift < 32; shift += 6) {
      step |= static_cast<std::uint32_t>(table[at] & 63) << shift;
      if ((table[at] & 64) == 0) break;
    }
    line += (step & 1) != 0 ? -(step >> 1) : step >> 1;
  }
  return static_cast<int>(line);
}

std::optional<Python> Python::at(const Task& task, const Symbols& symbols) {
  const std::uint64_t version = remote_word(task, symbols.version) >> 16;
  if (version == 0x030b)
    return Python(symbols, {40, 0, 16, 360, 160, 56, 8, 32, 48, 72, 184, 48, 72}, 11);
  if (version == 0x030c)
    return Python(symbols, {40, 0, 72, 384, 144, 56, 0, 0, 8, 68, 192, 40, 56}, 12);
  // Its largest structures change within 3.13, which gives their offsets at the runtime's start.
  const Copy<120> told(task, symbols.runtime);
  const bool is_free_threaded = told.at(16) != 0;
  if (version != 0x030d || is_free_threaded) return std::nullopt;
  const auto offset = [&](std::size_t at) { return told.at<std::uint32_t>(at); };
  return Python(
      symbols,
      {offset(40), offset(64), offset(72), offset(112), 160, 72, {}, 0, 8, 68, 200, 40, 56}, 13);
}

std::uint64_t Python::thread_state(const Task& task, pid_t own_id) {
  const auto id_in = [&](std::uint64_t state) {
    return static_cast<pid_t>(remote_word(task, state + layout_.native_id));
  };
  const auto known = thread_states_.find(own_id);
  if (known != thread_states_.end() && id_in(known->second) == own_id) return known->second;
  // A thread that never runs Python must not cost a search at each look.
  const Time now = read_clock();
  if (now < next_search_) return 0;
  thread_states_.clear();
  std::size_t steps = 0;
  for (std::uint64_t interpreter = remote_word(task, symbols_.runtime + layout_.first_interpreter);
       interpreter != 0 && ++steps < most_thread_states;
       interpreter = remote_word(task, interpreter + layout_.next_interpreter)) {
    for (std::uint64_t state = remote_word(task, interpreter + layout_.first_thread);
         state != 0 && ++steps < most_thread_states;
         state = remote_word(task, state + next_thread)) {
      thread_states_[id_in(state)] = state;
    }
  }
  const auto found = thread_states_.find(own_id);
  if (found != thread_states_.end()) return found->second;
  next_search_ = now + 200 * (read_clock() - now);
  return 0;
}

Frames Python::stack(const Task& task, pid_t own_id, Recording& recording) {
  Frames frames;
  const std::uint64_t state = thread_state(task, own_id);
  std::uint64_t address = state != 0 ? remote_word(task, state + layout_.top_frame) : 0;
  if (layout_.frame_in_c_frame && address != 0)
    address = remote_word(task, address + *layout_.frame_in_c_frame);
  for (std::size_t steps = 0;
       address != 0 && steps < 2 * deepest_python_stack && frames.size() < deepest_python_stack;
       ++steps) {
    const Copy<frame_instruction + 8> frame(task, address);
    address = frame.at(layout_.previous_frame);
    const std::uint64_t code_address = frame.at(layout_.frame_code);
    Code* const code = code_at(task, code_address);
    // The interpreter puts a frame of its own wherever C calls Python.
    if (code == nullptr || code->file == "<shim>" || code->function == "<interpreter trampoline>")
      continue;
    const std::uint64_t first = code_address + layout_.instructions;
    const std::uint64_t instruction = std::min<std::uint64_t>(
        (std::max(frame.at(frame_instruction), first) - first) / 2, UINT16_MAX);
    auto [known, is_new] = code->frames.try_emplace(instruction);
    if (is_new) {
      known->second = recording.named_frame(
          fmt::format("{} ({}:{})", code->function, code->file,
                      python_line(code->line_table, code->first_line, instruction)));
    }
    if (known->second != 0) frames.push_back(known->second);
  }
  return frames;
}

Python::Code* Python::code_at(const Task& task, std::uint64_t address) {
  constexpr std::size_t most_codes = 1 << 14;
  constexpr std::size_t longest_table = 1 << 16;
  const Copy<code_line_table + 8> object(task, address);
  if (object.at(object_type) != symbols_.code_type) return nullptr;
  const auto first_line = object.at<std::uint32_t>(layout_.first_line);
  const std::array<std::uint64_t, 4> identity{object.at(code_qualified_name), object.at(code_file),
                                              object.at(code_line_table), first_line};
  if (codes_.size() == most_codes) codes_.clear();
  Code& code = codes_[address];
  if (code.identity != identity) {
    const std::size_t table_size =
        std::min<std::uint64_t>(remote_word(task, identity[2] + object_size), longest_table);
    code = {identity, text_at(task, identity[0]), text_at(task, identity[1]),
            remote_bytes(task, identity[2] + bytes_data, table_size), static_cast<int>(first_line)};
  }
  return code.function.empty() ? nullptr : &code;
}

std::string Python::text_at(const Task& task, std::uint64_t address) const {
  constexpr std::size_t longest_text = 400;
  const Copy<text_state + 4> object(task, address);
  const auto state = object.at<std::uint32_t>(text_state);
  const std::size_t width = state >> 2 & 7;
  const bool is_compact = (state >> 5 & 1) != 0;
  const bool is_ascii = (state >> 6 & 1) != 0;
  if (object.at(object_type) != symbols_.text_type || !is_compact || width == 0 || width > 4)
    return {};
  const std::string bytes =
      remote_bytes(task, address + (is_ascii ? layout_.ascii_text : layout_.wide_text),
                   std::min<std::uint64_t>(object.at(object_size), longest_text) * width);
  std::string text;
  for (std::size_t at = 0; at + width <= bytes.size(); at += width) {
    std::uint32_t character = 0;
    std::memcpy(&character, &bytes[at], width);
    append_utf8(text, character);
  }
  return text;
}

std::optional<pid_t> Python::gil_holder(const Task& task, std::uint64_t futex) const {
  const std::uint64_t gil =
      minor_ == 11
          ? symbols_.runtime + layout_.gil
          : remote_word(task, remote_word(task, symbols_.runtime + layout_.first_interpreter) +
                                  layout_.gil);
  if (gil == 0 || futex - gil >= gil_size) return std::nullopt;
  return static_cast<pid_t>(
      remote_word(task, remote_word(task, gil + gil_last_holder) + layout_.native_id));
}

}  // namespace telltale::control::observe
