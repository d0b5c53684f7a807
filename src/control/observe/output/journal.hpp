// Keeps the latest part of all the recordings in memory, for snapshots and ring mode, and in stream
// mode writes all of it to a file as well.
//
// Memory is a series of chapters. Each defines the symbols and stacks that its events use, so the
// oldest can be dropped whole.
#pragma once

#include <atomic>
#include <deque>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "control/observe/output/recording.hpp"

namespace telltale::control::observe {

class Journal {
 public:
  /// With no `file`, this is ring mode. Throws if the file cannot be made.
  Journal(std::string file, std::size_t memory, const std::string& run);

  /// Valid until `end`.
  Recording& begin(pid_t pid, pid_t own_id, Time start);
  void end(Recording& recording, Time time);

  /// Takes in what the recordings have gathered.
  void flush(Time now);
  /// Rises when a chapter begins. Levels are worth repeating then.
  [[nodiscard]] std::uint64_t chapter() const { return chapter_; }
  /// The only function that any thread may call at any time.
  [[nodiscard]] std::uint64_t file_size() const { return file_size_; }

  // Each adds to the trace at `path`, and throws if it cannot.
  /// All that memory holds of the process `pid`, or with 0 of all.
  void snapshot(const std::string& path, pid_t pid, Time now);
  void rotate(const std::string& path, Time now);
  /// Every recording must have ended.
  void finish(const std::string& path, Time now);

 private:
  struct Chapter {
    Time start = 0;
    std::size_t size = 0;
    std::vector<std::pair<std::shared_ptr<Recording>, Blocks>> parts = {};
  };

  struct Live {
    std::shared_ptr<Recording> recording;
    bool in_file = false;  ///< Its opening is there.
  };

  void take(Live& live);
  void begin_chapter(Time now);
  [[nodiscard]] std::string from_memory(pid_t pid, Time now, bool is_excerpt) const;
  void open_file();
  void write_file();
  void hand_over_file(const std::string& path);

  Origin origin_;
  std::size_t memory_;
  std::map<std::uint64_t, Live> live_;  ///< By serial.
  std::uint64_t last_serial_ = 0;
  std::deque<Chapter> chapters_;
  std::uint64_t chapter_ = 0;

  std::string path_;
  Descriptor file_;
  std::string unwritten_;
  std::atomic<std::uint64_t> file_size_ = 0;
  Time file_start_ = 0;
  int write_error_ = 0;  ///< Of the latest write that failed.
  bool lost_blocks_ = false;
};

}  // namespace telltale::control::observe
