// Runs real processes. Link with telltale_test_support.
#pragma once

#include <chrono>
#include <functional>
#include <iosfwd>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace telltale::test {

struct RunOptions {
  /// Added to the test's environment, from which every TELLTALE_ variable is left out.
  std::map<std::string, std::string> environment = {};
  std::string input = {};   ///< Standard input, through a pipe.
  std::string folder = {};  ///< The working folder.
  std::chrono::milliseconds timeout = std::chrono::seconds(60);
  /// A `Child`'s standard input stays open, for `send`, until `wait`.
  bool keep_input_open = false;
};

struct Outcome {
  int status = -1;  ///< The exit status, or as in a shell 128 plus `signal`.
  int signal = 0;   ///< That which killed it.
  bool timed_out = false;
  std::string out;
  std::string err;
  double cpu_seconds = 0;
  long peak_kilobytes = 0;
};

/// For failure messages: `EXPECT_EQ(outcome.status, 0) << outcome`.
std::ostream& operator<<(std::ostream& stream, const Outcome& outcome);

/// A process in the background, leading a process group of its own. The group is killed on a
/// timeout, and if this goes out of scope before `wait`.
class Child {
 public:
  /// The program is looked for on PATH. One that cannot be run exits with 127.
  explicit Child(const std::vector<std::string>& command, const RunOptions& options = {});
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  ~Child();

  [[nodiscard]] int pid() const { return pid_; }
  void send(std::string_view text) const;
  void kill(int signal) const;
  /// Standard output so far.
  [[nodiscard]] std::string output() const;
  /// False if `text` has not appeared on standard output by the timeout or the process's end.
  [[nodiscard]] bool await_output(std::string_view text) const;
  Outcome wait();

 private:
  [[nodiscard]] bool ended() const;
  [[nodiscard]] std::chrono::milliseconds time_left() const;
  void close_input();

  std::chrono::steady_clock::time_point deadline_;
  int pid_ = 0;
  int input_ = -1;
  int out_ = -1;
  int err_ = -1;
};

Outcome run(const std::vector<std::string>& command, const RunOptions& options = {});

/// Polls until `condition` holds; false if it still does not after `timeout`.
bool eventually(const std::function<bool()>& condition,
                std::chrono::milliseconds timeout = std::chrono::seconds(30));

bool on_path(const std::string& program);

}  // namespace telltale::test
