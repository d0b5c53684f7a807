#include "python/python_stack.hpp"

#include <Python.h>

#include <array>
#include <string_view>
#include <utility>

#include "probe.hpp"

namespace telltale::probe::python {
namespace {

/// It holds a reference, so that no other code can take the address.
struct KnownLine {
  PyObject* code = nullptr;
  int line = 0;
  std::uint32_t symbol = 0;
};

// The GIL guards these.
constinit std::array<KnownLine, 2048> known_lines;
constinit PyObject* back_name = nullptr;

class Attribute {
 public:
  Attribute(PyObject* object, const char* name) : value_(PyObject_GetAttrString(object, name)) {
    PyErr_Clear();
  }
  Attribute(const Attribute&) = delete;
  Attribute& operator=(const Attribute&) = delete;
  ~Attribute() { Py_DecRef(value_); }

  /// Empty if there is none, or it is not text.
  [[nodiscard]] std::string_view text() const {
    Py_ssize_t size = 0;
    const char* const data = value_ != nullptr ? PyUnicode_AsUTF8AndSize(value_, &size) : nullptr;
    PyErr_Clear();
    return data != nullptr ? std::string_view(data, size) : std::string_view();
  }

 private:
  PyObject* value_;
};

std::uint32_t symbol_of(PyFrameObject* frame) {
  auto* code = reinterpret_cast<PyObject*>(PyFrame_GetCode(frame));
  const int line = PyFrame_GetLineNumber(frame);
  const std::uintptr_t hash = reinterpret_cast<std::uintptr_t>(code) / 16 * 31 + line;
  KnownLine& known = known_lines[hash % known_lines.size()];
  if (known.code != code || known.line != line) {
    const Attribute qualified(code, "co_qualname");  // From 3.11.
    const Attribute plain(code, "co_name");
    known.symbol = frame_symbol(qualified.text().empty() ? plain.text() : qualified.text(),
                                Attribute(code, "co_filename").text(), line);
    known.line = line;
    std::swap(known.code, code);
  }
  const std::uint32_t symbol = known.symbol;
  Py_DecRef(code);
  return symbol;
}

}  // namespace

bool prepare_for_stacks() { return (back_name = PyUnicode_InternFromString("f_back")) != nullptr; }

std::uint32_t current_stack() {
  std::array<std::uint64_t, deepest_stack> frames;
  std::size_t depth = 0;
  auto* frame = reinterpret_cast<PyObject*>(PyEval_GetFrame());
  Py_IncRef(frame);
  while (frame != nullptr && frame != Py_None && depth < frames.size()) {
    frames[depth++] = symbol_of(reinterpret_cast<PyFrameObject*>(frame));
    Py_DecRef(std::exchange(frame, PyObject_GetAttr(frame, back_name)));
  }
  Py_DecRef(frame);
  PyErr_Clear();
  return depth != 0 ? telltale_stack(frames.data(), depth, false) : 0;
}

}  // namespace telltale::probe::python
