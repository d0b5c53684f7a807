#pragma once

#include "guest/ring/workspace.hpp"

namespace telltale::recorder {

/// A Workspace for one thread, for a while. The first few stay mapped; when more threads than that
/// drain at once, the rest map their own, so that none waits. Use under a Shield.
class Scratch {
 public:
  Scratch();
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch();

  [[nodiscard]] bool ok() const { return !memory_.empty(); }
  [[nodiscard]] ring::Workspace workspace() const { return ring::Workspace(memory_); }

 private:
  format::Buffer memory_;
};

}  // namespace telltale::recorder
