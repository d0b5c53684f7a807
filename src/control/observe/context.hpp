// What the watchers of processes and threads share.
#pragma once

#include <unordered_set>

#include "control/observe/kernel/quota.hpp"
#include "control/observe/kernel/sampler.hpp"
#include "control/observe/output/journal.hpp"
#include "control/observe/pace.hpp"
#include "control/observe/stacks/code_map.hpp"

namespace telltale::control::observe {

/// One for the observer.
struct Shared {
  Journal journal;
  Pace pace = {};
  Binaries binaries = {};
  Samplers samplers = {};
  Quotas quotas = {};
};

/// One for each process.
struct Context {
  Shared& shared;
  Recording& recording;
  CodeMap code;
  Quotas::Set quotas = {};
  std::unordered_set<pid_t> own_thread_ids = {};
  /// A 32-bit program numbers its system calls otherwise, and its stacks are not walked.
  bool is_narrow = false;
};

}  // namespace telltale::control::observe
