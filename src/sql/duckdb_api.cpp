#include "sql/duckdb_api.hpp"

#include <dlfcn.h>

#include <stdexcept>

namespace telltale::sql {

void load_duckdb(const std::string& library) {
  void* handle = dlopen(library.c_str(), RTLD_LAZY | RTLD_LOCAL);
  if (handle == nullptr) throw std::runtime_error(std::string("cannot load DuckDB: ") + dlerror());
  const auto find = [&](const char* name) {
    void* function = dlsym(handle, name);
    if (function == nullptr) {
      throw std::runtime_error(library + ": has no " + name + "; DuckDB 1.4 or later is needed");
    }
    return function;
  };
#define TELLTALE_FIND(name) \
  duck.name = reinterpret_cast<decltype(duck.name)>(find("duckdb_" #name));
  TELLTALE_DUCKDB_FUNCTIONS(TELLTALE_FIND)
#undef TELLTALE_FIND
}

std::string take_string(char* text) {
  std::string copy = text != nullptr ? text : "";
  duck.free(text);
  return copy;
}

}  // namespace telltale::sql
