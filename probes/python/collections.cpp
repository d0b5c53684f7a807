// Records CPython's cycle collector, through gc.callbacks. It holds the GIL throughout, so each
// collection is a pause of the world. CPython knows no sizes in bytes.
#include <Python.h>

#include <array>
#include <string_view>

#include "guest/os/text.hpp"
#include "probe.hpp"
#include "python/python_stack.hpp"
#include "telltale/gc.h"

namespace telltale::probe::python {
namespace {

constexpr long oldest_generation = 2;

/// The GIL guards it, and collections do not nest.
struct Collector {
  PyObject* generation_key = nullptr;
  std::array<std::uint32_t, oldest_generation + 1> causes{};
  long generation = 0;
  telltale_span pause{};
  telltale_span collection{};

  [[nodiscard]] std::int32_t recorded_generation() const {
    return generation == oldest_generation ? TELLTALE_GC_FULL
                                           : static_cast<std::int32_t>(generation);
  }
  void begin(PyObject* info) {
    PyObject* const number = PyDict_GetItem(info, generation_key);
    generation = std::clamp(number != nullptr ? PyLong_AsLong(number) : 0, 0L, oldest_generation);
    const std::uint32_t stack = telltale_gc_caller_enabled() ? current_stack() : 0;
    telltale_gc_pause_begin(&pause, TELLTALE_GC_WORLD, causes[generation], false);
    telltale_gc_collection_begin(&collection, causes[generation], recorded_generation(), 0, 0, 0);
    if (stack != 0) telltale_gc_caller(stack);
  }
  void end() {
    telltale_gc_collection_end(&collection, causes[generation], recorded_generation(), 0, 0, 0);
    telltale_gc_pause_end(&pause, TELLTALE_GC_WORLD, causes[generation], false);
  }
};

constinit Collector collector;

PyObject* on_collection(PyObject* /*self*/, PyObject* const* arguments, Py_ssize_t count) {
  if (count == 2 && PyUnicode_Check(arguments[0]) && PyDict_Check(arguments[1])) {
    const bool starts = PyUnicode_CompareWithASCIIString(arguments[0], "start") == 0;
    starts ? collector.begin(arguments[1]) : collector.end();
  }
  Py_IncRef(Py_None);
  return Py_None;
}

bool add_callback() {
  static PyMethodDef method{"telltale_on_collection",
                            reinterpret_cast<PyCFunction>(reinterpret_cast<void*>(on_collection)),
                            METH_FASTCALL, nullptr};
  PyObject* const gc = PyImport_ImportModule("gc");
  PyObject* const callbacks = gc != nullptr ? PyObject_GetAttrString(gc, "callbacks") : nullptr;
  PyObject* const function =
      callbacks != nullptr ? PyCFunction_NewEx(&method, nullptr, nullptr) : nullptr;
  const bool added = function != nullptr && PyList_Append(callbacks, function) == 0;
  for (PyObject* const object : {function, callbacks, gc}) Py_DecRef(object);
  return added;
}

}  // namespace
}  // namespace telltale::probe::python

// NOLINTNEXTLINE(bugprone-reserved-identifier,readability-identifier-naming): Python's own rule.
TELLTALE_PROBE_EXPORT PyObject* PyInit__telltale_probe() {
  namespace probe = telltale::probe;
  using probe::python::collector;
  static PyModuleDef module{PyModuleDef_HEAD_INIT,
                            "_telltale_probe",
                            nullptr,
                            0,
                            nullptr,
                            nullptr,
                            nullptr,
                            nullptr,
                            nullptr};
  // Only the first interpreter: another may have a GIL of its own.
  if (collector.generation_key == nullptr) {
    collector.generation_key = PyUnicode_InternFromString("generation");
    collector.causes = {telltale_symbol("generation 0"), telltale_symbol("generation 1"),
                        telltale_symbol("generation 2")};
    if (collector.generation_key == nullptr || !probe::python::prepare_for_stacks() ||
        !probe::python::add_callback()) {
      return nullptr;
    }
    const std::string_view version = Py_GetVersion();
    probe::announce_runtime("python", telltale::ring::before(version, version.find(' ')));
  }
  return PyModuleDef_Init(&module);
}
