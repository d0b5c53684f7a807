// A call's name and keywords, as an event type and its values. The GIL guards all of it.
#pragma once

#include <Python.h>

#include <array>
#include <cstddef>

#include "telltale/telltale.h"

namespace telltale::python {

constexpr std::size_t max_fields = 16;

/// Trivial, so that it can lie in a Python object.
struct Event {
  telltale_type* type;
  std::size_t count;
  std::array<telltale_value, max_fields> values;
  /// What each value's text or bytes belong to; null for a number.
  std::array<PyObject*, max_fields> owners;

  /// From a call's arguments, as METH_FASTCALL gives them. False with an exception set. Either way
  /// `release` must follow.
  bool take(telltale_shape shape, PyObject* const* arguments, Py_ssize_t positional,
            PyObject* keywords);
  void release();
};

}  // namespace telltale::python
