// What the watchers of processes and threads share.
#pragma once

#include <unordered_set>

#include "control/observe/kernel/quota.hpp"
#include "control/observe/kernel/sampler.hpp"
#include "control/observe/output/journal.hpp"
#include "control/observe/pace.hpp"
#include "control/observe/runtimes/runtime.hpp"
#include "control/observe/stacks/code_map.hpp"

namespace telltale::control::observe {

/// One for the observer.
struct Shared {
  Journal journal;
  Pace pace = {};
  Binaries binaries = {};
  Samplers samplers = {};
  Quotas quotas = {};
  pid_t go_probe = 0;  ///< A child of ours that is not the program's.
};

/// One for each process.
struct Context {
  Shared& shared;
  Recording& recording;
  CodeMap code;
  Runtime runtime = {};
  Quotas::Set quotas = {};
  std::unordered_set<pid_t> own_thread_ids = {};
  Image image = {};          ///< As it was first seen.
  bool is_replaced = false;  ///< By exec.

  /// Empty unless the thread is running Python code that can be read.
  Frames python_stack(const Task& task, pid_t own_id) {
    return runtime.python() != nullptr ? runtime.python()->stack(task, own_id, recording)
                                       : Frames();
  }
  /// A 32-bit program numbers its system calls otherwise, and its stacks are not walked.
  [[nodiscard]] bool is_narrow() const { return image.stack != 0 && image.stack <= UINT32_MAX; }
};

}  // namespace telltale::control::observe
