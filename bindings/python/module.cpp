// The module telltale._native. It keeps to the stable ABI, so one build serves CPython 3.9 and
// later.
#include <Python.h>

#include <array>
#include <utility>

#include "event_types.hpp"
#include "tasks.hpp"

namespace telltale::python {
namespace {

struct SpanObject {
  PyObject head;
  bool is_entered;
  Loan* loan;
  telltale_span span;
  Event event;
};

PyTypeObject* span_class = nullptr;
/// A span is too large for Python's own pools, and most programs have few at a time.
std::array<SpanObject*, 32> spare_spans;
std::size_t spare_span_count = 0;

SpanObject& span_in(PyObject* object) { return *reinterpret_cast<SpanObject*>(object); }

PyObject* new_reference(PyObject* object) {
  Py_INCREF(object);
  return object;
}

void end_span(SpanObject& self) {
  if (!std::exchange(self.is_entered, false)) return;
  {
    const InStream in_stream(self.loan);
    telltale_end(&self.span, self.event.values.data(), self.event.count);
  }
  leave_loan(self.loan);
}

PyObject* enter_span(PyObject* object, PyObject* /*unused*/) {
  SpanObject& self = span_in(object);
  if (self.is_entered) {
    PyErr_SetString(PyExc_RuntimeError, "this span is already open; make another");
    return nullptr;
  }
  self.is_entered = true;
  self.loan = telltale_enabled(self.event.type) ? join_loan(true) : nullptr;
  const InStream in_stream(self.loan);
  telltale_begin(&self.span, self.event.type, self.event.values.data(), self.event.count);
  return new_reference(object);
}

PyObject* exit_span(PyObject* object, PyObject* const* /*arguments*/, Py_ssize_t /*count*/) {
  end_span(span_in(object));
  return new_reference(Py_False);
}

void free_span(PyObject* object) {
  end_span(span_in(object));
  span_in(object).event.release();
  if (spare_span_count < spare_spans.size()) {
    spare_spans[spare_span_count++] = &span_in(object);
  } else {
    PyObject_Free(object);
  }
  Py_DECREF(span_class);
}

PyObject* refuse_construction(PyTypeObject* /*type*/, PyObject* /*arguments*/,
                              PyObject* /*keywords*/) {
  PyErr_SetString(PyExc_TypeError, "call telltale.span()");
  return nullptr;
}

PyObject* make_span(PyObject* /*module*/, PyObject* const* arguments, Py_ssize_t positional,
                    PyObject* keywords) {
  void* const memory =
      spare_span_count != 0 ? spare_spans[--spare_span_count] : PyObject_Malloc(sizeof(SpanObject));
  if (memory == nullptr) return PyErr_NoMemory();
  PyObject* const object = PyObject_Init(static_cast<PyObject*>(memory), span_class);
  span_in(object).is_entered = false;
  if (span_in(object).event.take(TELLTALE_SHAPE_SPAN, arguments, positional, keywords))
    return object;
  Py_DECREF(object);
  return nullptr;
}

PyObject* emit_event(PyObject* /*module*/, PyObject* const* arguments, Py_ssize_t positional,
                     PyObject* keywords) {
  Event event;
  const bool sound = event.take(TELLTALE_SHAPE_INSTANT, arguments, positional, keywords);
  if (sound && telltale_enabled(event.type)) {
    Loan* const loan = join_loan(false);
    {
      const InStream in_stream(loan);
      telltale_emit(event.type, event.values.data(), event.count);
    }
    leave_loan(loan);
  }
  event.release();
  return sound ? new_reference(Py_None) : nullptr;
}

template <class Function>
PyCFunction as_method(Function* function) {
  return reinterpret_cast<PyCFunction>(reinterpret_cast<void*>(function));
}

PyObject* make_module() {
  static std::array<PyMethodDef, 3> methods{
      {{"__enter__", enter_span, METH_NOARGS, nullptr},
       {"__exit__", as_method(exit_span), METH_FASTCALL, nullptr},
       {}}};
  static std::array<PyType_Slot, 4> slots{
      {{Py_tp_methods, methods.data()},
       {Py_tp_new, reinterpret_cast<void*>(refuse_construction)},
       {Py_tp_dealloc, reinterpret_cast<void*>(free_span)},
       {}}};
  static PyType_Spec span_spec{"telltale.Span", sizeof(SpanObject), 0, Py_TPFLAGS_DEFAULT,
                               slots.data()};
  static std::array<PyMethodDef, 3> functions{
      {{"span", as_method(make_span), METH_FASTCALL | METH_KEYWORDS,
        "span(name, /, **fields): a span, for a `with` block."},
       {"event", as_method(emit_event), METH_FASTCALL | METH_KEYWORDS,
        "event(name, /, **fields): records an instant."},
       {}}};
  static PyModuleDef definition{PyModuleDef_HEAD_INIT,
                                "telltale._native",
                                nullptr,
                                -1,
                                functions.data(),
                                nullptr,
                                nullptr,
                                nullptr,
                                nullptr};

  PyObject* const module = PyModule_Create(&definition);
  PyObject* const type = module != nullptr ? PyType_FromSpec(&span_spec) : nullptr;
  span_class = reinterpret_cast<PyTypeObject*>(type);
  if (type != nullptr && PyObject_SetAttrString(module, "Span", type) == 0) return module;
  Py_XDECREF(module);
  return nullptr;
}

}  // namespace
}  // namespace telltale::python

// NOLINTNEXTLINE(bugprone-reserved-identifier,readability-identifier-naming): Python's own rule.
extern "C" __attribute__((visibility("default"))) PyObject* PyInit__native() {
  return telltale::python::make_module();
}
