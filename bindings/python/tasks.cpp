#include "tasks.hpp"

#include <string>
#include <unordered_map>
#include <vector>

namespace telltale::python {

struct Loan {
  /// Only an identity. A task that is collected closes its coroutine, which ends its spans.
  const void* task = nullptr;
  telltale_stream* stream = nullptr;  ///< Null past the recorder's limit: the thread's then serves.
  std::size_t users = 0;
};

namespace {

struct Loans {
  std::unordered_map<const void*, Loan> by_task;
  std::vector<telltale_stream*> spare;
  std::size_t opened = 0;
};

Loans& loans() {
  static auto* const all =
      new Loans;  // Never destroyed, as a span may end while the process exits.
  return *all;
}

/// Null outside a task. A program that has not imported asyncio is not made to.
const void* running_task() {
  static PyObject* const name = PyUnicode_InternFromString("asyncio");
  static PyObject* running_loop = nullptr;
  static PyObject* current_task = nullptr;
  if (current_task == nullptr) {
    PyObject* const asyncio = PyDict_GetItem(PyImport_GetModuleDict(), name);
    if (asyncio == nullptr) return nullptr;
    // It may be half imported.
    if (running_loop == nullptr)
      running_loop = PyObject_GetAttrString(asyncio, "_get_running_loop");
    if (running_loop != nullptr) current_task = PyObject_GetAttrString(asyncio, "current_task");
    PyErr_Clear();
    if (current_task == nullptr) return nullptr;
  }
  PyObject* const loop = PyObject_CallNoArgs(running_loop);
  PyObject* const task = loop != nullptr && loop != Py_None
                             ? PyObject_CallFunctionObjArgs(current_task, loop, nullptr)
                             : nullptr;
  if (task == nullptr && loop != Py_None) PyErr_Clear();
  Py_XDECREF(loop);
  Py_XDECREF(task);
  return task != Py_None ? task : nullptr;
}

}  // namespace

Loan* join_loan(bool lend) {
  const void* const task = running_task();
  if (task == nullptr || (!lend && !loans().by_task.contains(task))) return nullptr;
  Loan& loan = loans().by_task[task];
  if (loan.users++ != 0) return &loan;
  loan.task = task;
  if (loans().spare.empty()) {
    loan.stream =
        telltale_stream_open_task(("asyncio " + std::to_string(++loans().opened)).c_str());
  } else {
    loan.stream = loans().spare.back();
    loans().spare.pop_back();
  }
  return &loan;
}

void leave_loan(Loan* loan) {
  if (loan == nullptr || --loan->users != 0) return;
  if (loan->stream != nullptr) loans().spare.push_back(loan->stream);
  const void* const task = loan->task;
  loans().by_task.erase(task);
}

InStream::InStream(const Loan* loan) : entered_(loan != nullptr) {
  if (entered_) left_ = telltale_stream_enter(loan->stream);
}

}  // namespace telltale::python
