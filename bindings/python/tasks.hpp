// Streams for asyncio tasks. Tasks take turns on a thread, so on its stream their spans would seem
// to nest. A task borrows a stream for as long as it has a span open. The GIL guards all of it.
#pragma once

#include <Python.h>

#include "telltale/telltale.h"

namespace telltale::python {

struct Loan;

/// The running task's, with one more user; null outside a task. Without `lend`, also null if the
/// task has none.
Loan* join_loan(bool lend);
void leave_loan(Loan* loan);

/// While it lasts, this thread's events go to the loan's stream, if there is a loan.
class InStream {
 public:
  explicit InStream(const Loan* loan);
  InStream(const InStream&) = delete;
  InStream& operator=(const InStream&) = delete;
  ~InStream() {
    if (entered_) telltale_stream_enter(left_);
  }

 private:
  bool entered_;
  telltale_stream* left_ = nullptr;
};

}  // namespace telltale::python
