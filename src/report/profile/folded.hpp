// Threads' time by stack, in the folded form that flame graph tools read.
#pragma once

#include <memory>

#include "report/report.hpp"

namespace telltale::report {

struct FoldedStates {
  bool running = true;
  bool blocked = true;
};

std::unique_ptr<Result> fold_thread_time(const Request& request, FoldedStates states);

}  // namespace telltale::report
