// The probe for Go, which has no hook but its gctrace lines. A process of its own reads the
// program's standard error, so that the program can go on writing there if `record` is killed.
#pragma once

#include <sys/types.h>

#include <string>

namespace telltale::control {

class GoProbe {
 public:
  /// Starts the reader, which writes the trace `part`, and sets GODEBUG. Call it while this process
  /// has one thread. In ring mode the reader keeps only the latest cycles, and writes them last.
  GoProbe(const std::string& part, bool ring_mode);
  GoProbe(const GoProbe&) = delete;
  GoProbe& operator=(const GoProbe&) = delete;
  ~GoProbe() { let_go(); }

  /// For the program's standard error.
  [[nodiscard]] int descriptor() const { return descriptor_; }
  [[nodiscard]] pid_t reader() const { return reader_; }
  /// Once the program has it. The reader ends when all who have it do.
  void let_go();

 private:
  int descriptor_ = -1;
  pid_t reader_ = 0;
};

}  // namespace telltale::control
