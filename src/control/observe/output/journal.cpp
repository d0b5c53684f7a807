#include "control/observe/output/journal.hpp"

#include <fcntl.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <system_error>

#include "control/observe/output/append.hpp"

namespace telltale::control::observe {
namespace {

constexpr std::size_t chapters_in_memory = 8;

Origin find_origin(const std::string& run) {
  utsname system{};
  uname(&system);
  std::string boot = read_file("/proc/sys/kernel/random/boot_id");
  boot.resize(std::min(boot.size(), boot.find('\n')));
  Origin origin{system.nodename, boot, read_clock(CLOCK_REALTIME) - read_clock(), {}};
  origin.properties["observed"] = "1";
  if (!run.empty()) origin.properties["run"] = run;
  if (const Time offset = time_namespace_offset()) {
    origin.properties["clock.offset"] = std::to_string(offset);
  }
  return origin;
}

format::CloseHead close_head(format::Ending ending, Time time) {
  return {.ending = static_cast<std::uint64_t>(ending), .monotonic = time};
}

}  // namespace

Journal::Journal(std::string file, std::size_t memory, const std::string& run)
    : origin_(find_origin(run)), memory_(memory), chapters_(1), path_(std::move(file)) {
  if (!path_.empty()) open_file();
}

Recording& Journal::begin(pid_t pid, pid_t own_id, Time start) {
  const auto recording = std::make_shared<Recording>(origin_, pid, own_id, start);
  recording->serial = ++last_serial_;
  live_[recording->serial] = {recording};
  return *recording;
}

void Journal::end(Recording& recording, Time time) {
  // The program comes before its children in the file, and so in reports.
  if (Live& eldest = live_.begin()->second; file_ && !eldest.in_file) take(eldest);
  Live& live = live_.at(recording.serial);
  take(live);
  recording.end(time);
  chapters_.back().parts.emplace_back(live.recording, Blocks{});
  chapters_.back().size += recording.footprint();
  if (file_) {
    format::CloseHead head = close_head(format::Ending::closed, time);
    if (lost_blocks_) head.write_error = static_cast<std::uint64_t>(write_error_);
    unwritten_ += recording.closing(head);
  }
  live_.erase(recording.serial);
}

void Journal::take(Live& live) {
  Recording& recording = *live.recording;
  if (file_ && !std::exchange(live.in_file, true)) {
    const bool began_earlier = recording.start() < file_start_;
    unwritten_ += recording.opening(began_earlier ? format::process_excerpt : 0, file_start_);
  }
  Blocks blocks = recording.take();
  if (blocks.bytes.empty()) return;
  if (file_) unwritten_ += blocks.bytes;
  blocks.bytes.shrink_to_fit();
  chapters_.back().size += sizeof(chapters_.back().parts[0]) + blocks.bytes.size();
  chapters_.back().parts.emplace_back(live.recording, std::move(blocks));
}

void Journal::flush(Time now) {
  for (auto& [key, live] : live_) take(live);
  write_file();
  if (chapters_.back().size > memory_ / chapters_in_memory) begin_chapter(now);
}

void Journal::begin_chapter(Time now) {
  for (auto& [key, live] : live_) live.recording->begin_chapter();
  std::size_t size = memory_ / chapters_in_memory;
  for (const Chapter& each : chapters_) size += each.size;
  for (; size > memory_ && chapters_.size() > 1; chapters_.pop_front()) {
    size -= chapters_.front().size;
    for (const auto& [recording, blocks] : chapters_.front().parts) {
      recording->overwritten += blocks.events;
    }
  }
  chapters_.push_back({now});
  ++chapter_;
}

std::string Journal::from_memory(pid_t pid, Time now, bool is_excerpt) const {
  const std::uint64_t flags =
      (path_.empty() ? format::process_ring_mode : 0) | (is_excerpt ? format::process_excerpt : 0);
  std::map<std::uint64_t, const Recording*> included;
  std::string body;
  for (const Chapter& each : chapters_) {
    for (const auto& [recording, blocks] : each.parts) {
      if (pid != 0 && recording->pid() != pid) continue;
      included[recording->serial] = recording.get();
      body += blocks.bytes;
    }
  }
  std::string bytes;
  for (const auto& [serial, recording] : included) {
    bytes += recording->opening(flags, recording->overwritten != 0 ? chapters_[0].start : 0);
  }
  bytes += body;
  for (const auto& [serial, recording] : included) {
    format::CloseHead head = recording->ended() != 0
                                 ? close_head(format::Ending::closed, recording->ended())
                                 : close_head(format::Ending::excerpt, now);
    if (path_.empty()) head.overwritten = recording->overwritten;
    bytes += recording->closing(head);
  }
  return bytes;
}

void Journal::snapshot(const std::string& path, pid_t pid, Time now) {
  flush(now);
  append_blocks(from_memory(pid, now, true), path);
}

void Journal::rotate(const std::string& path, Time now) {
  if (!file_) return;
  flush(now);
  for (auto& [key, live] : live_) {
    unwritten_ += live.recording->closing(close_head(format::Ending::excerpt, now));
    live.in_file = false;
  }
  write_file();
  file_start_ = now;
  begin_chapter(now);
  hand_over_file(path);
  open_file();
}

void Journal::finish(const std::string& path, Time now) {
  if (!file_) return append_blocks(from_memory(0, now, false), path);
  write_file();
  if (!unwritten_.empty()) throw std::system_error(write_error_, std::generic_category(), path_);
  hand_over_file(path);
}

void Journal::open_file() {
  file_ = Descriptor(open(path_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
  if (!file_) throw std::system_error(errno, std::generic_category(), path_);
  // Tells a reader that follows the file that more may come.
  struct flock whole {};
  whole.l_type = F_WRLCK;
  fcntl(file_.get(), F_OFD_SETLK, &whole);
  file_size_ = 0;
}

// What cannot be written waits, for as long as there is memory for it.
void Journal::write_file() {
  int error = 0;
  while (!unwritten_.empty() && error == 0) {
    const ssize_t written = write(file_.get(), unwritten_.data(), unwritten_.size());
    if (written < 0) {
      error = errno;
    } else {
      unwritten_.erase(0, static_cast<std::size_t>(written));
      file_size_ += static_cast<std::uint64_t>(written);
    }
  }
  if (error != 0) write_error_ = error;
  if (unwritten_.size() <= memory_) return;
  // The gaps in the streams' numbers will count what is lost.
  lost_blocks_ = true;
  unwritten_.assign(format::round_up(file_size_, format::block_alignment) - file_size_, '\0');
  for (auto& [key, live] : live_) live.in_file = false;
  begin_chapter(read_clock());
}

void Journal::hand_over_file(const std::string& path) {
  if (file_size_ == 0 ||
      renameat2(AT_FDCWD, path_.c_str(), AT_FDCWD, path.c_str(), RENAME_NOREPLACE) != 0) {
    append_trace(path_, path);
    unlink(path_.c_str());
  }
  file_ = Descriptor();
}

}  // namespace telltale::control::observe
