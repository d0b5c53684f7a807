#include "event_types.hpp"

#include <algorithm>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <utility>

namespace telltale::python {
namespace {

/// Past these, events are counted as lost by the recorder, and nothing more is remembered here.
constexpr std::size_t most_types = 16'384;

/// A call site passes the same two objects each time. They are held, so no others take their place.
struct Site {
  PyObject* name = nullptr;
  PyObject* keywords = nullptr;
  std::uint64_t signature = 0;
  telltale_type* type = nullptr;
};

std::array<Site, 512> sites;
constexpr std::array<int, 5> field_types{TELLTALE_I64, TELLTALE_STRING, TELLTALE_F64, TELLTALE_BOOL,
                                         TELLTALE_BYTES};

bool take_text(PyObject* text, telltale_value& value) {
  Py_ssize_t size = 0;
  value.data = PyUnicode_AsUTF8AndSize(text, &size);
  value.size = static_cast<std::size_t>(size);
  return value.data != nullptr;
}

/// Anything that is not a number, text or bytes is recorded as its `str`.
bool take_value(PyObject* object, telltale_value& value, PyObject*& owner) {
  value = {TELLTALE_STRING, 0, 0, nullptr, 0};
  if (PyBool_Check(object)) {
    value.type = TELLTALE_BOOL;
    value.integer = object == Py_True ? 1 : 0;
    return true;
  }
  if (PyLong_CheckExact(object) || PyLong_Check(object)) {
    int overflow = 0;
    value.integer = static_cast<std::uint64_t>(PyLong_AsLongLongAndOverflow(object, &overflow));
    value.type = overflow == 0 ? TELLTALE_I64 : TELLTALE_STRING;
    if (overflow == 0) return true;
  } else if (PyFloat_Check(object)) {
    value.type = TELLTALE_F64;
    value.real = PyFloat_AsDouble(object);
    return true;
  }
  const bool is_bytes = PyBytes_Check(object);
  owner = is_bytes ? PyObject_Bytes(object) : PyObject_Str(object);
  if (owner == nullptr) return false;
  if (!is_bytes && take_text(owner, value)) return true;
  if (!is_bytes) {  // It has a lone surrogate, as a file's name may.
    PyErr_Clear();
    Py_DecRef(std::exchange(owner, PyUnicode_AsEncodedString(owner, "utf-8", "backslashreplace")));
    if (owner == nullptr) return false;
  }
  value.type = is_bytes ? TELLTALE_BYTES : TELLTALE_STRING;
  value.data = PyBytes_AsString(owner);
  value.size = static_cast<std::size_t>(PyBytes_Size(owner));
  return true;
}

telltale_type* define(telltale_shape shape, PyObject* name, PyObject* keywords,
                      const Event& event) {
  // Never destroyed, as another thread may emit while the process exits.
  static auto* const defined = new std::map<std::string, telltale_type>;
  static telltale_type refused{};
  const char* const text = PyUnicode_AsUTF8AndSize(name, nullptr);
  if (text == nullptr) return nullptr;
  std::array<telltale_field, max_fields> fields{};
  std::string key = static_cast<char>('0' + shape) + std::string(text);
  for (std::size_t i = 0; i < event.count; ++i) {
    fields[i].name =
        PyUnicode_AsUTF8AndSize(PyTuple_GetItem(keywords, static_cast<Py_ssize_t>(i)), nullptr);
    fields[i].type = event.values[i].type;
    if (fields[i].name == nullptr) return nullptr;
    key.append({'\0', static_cast<char>(fields[i].type)}).append(fields[i].name);
  }
  if (const auto known = defined->find(key); known != defined->end()) return &known->second;
  if (defined->size() == most_types) return &refused;
  telltale_type& type =
      (*defined)[key] = {nullptr, text, nullptr, nullptr, shape, fields.data(), event.count, 0, 0};
  telltale_define(&type);
  type.name = nullptr;
  type.fields = nullptr;
  return &type;
}

}  // namespace

bool Event::take(telltale_shape shape, PyObject* const* arguments, Py_ssize_t positional,
                 PyObject* keywords) {
  count = 0;
  const auto given = static_cast<std::size_t>(keywords != nullptr ? PyTuple_Size(keywords) : 0);
  if (positional != 1 || !PyUnicode_Check(arguments[0]) || given > max_fields) {
    PyErr_SetString(PyExc_TypeError, "give a name, and up to 16 fields as keywords");
    return false;
  }
  std::uint64_t signature = shape;
  while (count < given) {
    const std::size_t i = count++;
    owners[i] = nullptr;
    if (!take_value(arguments[1 + i], values[i], owners[i])) return false;
    signature = signature * field_types.size() +
                static_cast<std::uint64_t>(std::ranges::find(field_types, values[i].type) -
                                           field_types.begin());
  }
  PyObject* name = arguments[0];
  Site& site = sites[((reinterpret_cast<std::uintptr_t>(name) ^
                       reinterpret_cast<std::uintptr_t>(keywords) * 5) /
                          16 +
                      signature) %
                     sites.size()];
  if (site.name == name && site.keywords == keywords && site.signature == signature) {
    type = site.type;
    return true;
  }
  type = define(shape, name, keywords, *this);
  if (type == nullptr) return false;
  Py_IncRef(name);
  Py_IncRef(keywords);
  const Site earlier = std::exchange(site, {name, keywords, signature, type});
  Py_DecRef(earlier.name);
  Py_DecRef(earlier.keywords);
  return true;
}

void Event::release() {
  for (; count != 0; --count) Py_XDECREF(owners[count - 1]);
}

}  // namespace telltale::python
