#include "model/symbols/sites.hpp"

#include <fnmatch.h>

#include <algorithm>
#include <cctype>
#include <cstdlib>
#include <initializer_list>
#include <sstream>

namespace telltale::model {
namespace {

using Choices = std::initializer_list<std::string_view>;

bool starts_with_any(std::string_view text, Choices prefixes) {
  return std::ranges::any_of(prefixes, [&](auto prefix) { return text.starts_with(prefix); });
}

bool contains_any(std::string_view text, Choices parts) {
  return std::ranges::any_of(parts, [&](auto part) { return text.find(part) != text.npos; });
}

bool is_rust_library_path(std::string_view path) {
  return starts_with_any(path, {"std::", "core::", "alloc::", "hashbrown::", "__rustc::"});
}

/// `<Type as Trait>::method` is the library's unless the type or the trait is somebody else's.
bool is_rust_library_method(std::string_view name) {
  if (!name.starts_with('<')) return false;
  std::istringstream words(std::string(name.substr(1, name.rfind(">::") - 1)));
  for (std::string word; words >> word;) {
    word.erase(0, word.find_first_not_of("<&*[("));
    if (word.find("::") != std::string::npos && !is_rust_library_path(word)) return false;
  }
  return true;
}

/// For code that was inlined or linked statically, and has no debug information.
bool is_library_name(std::string_view name) {
  return starts_with_any(name, {"operator new", "operator delete", "__gnu_cxx::", "__cxa_",
                                "__libc_",      "__GI_",           "_IO_",        "_dl_",
                                "__pthread",    "__futex",         "__lll_",      "__rust_",
                                "__rdl_",       "__rg_",           "_gfortran_",  "runtime.",
                                "runtime/",     "internal/",       "syscall.",    "sync."}) ||
         name == "_start" || is_rust_library_path(name) || is_rust_library_method(name);
}

bool is_library_module(std::string_view module) {
  return starts_with_any(
      module, {"libc.so", "libm.so", "libpthread.so", "ld-linux", "linux-vdso", "libstdc++",
               "libc++", "libgcc_s", "libgfortran", "libstd-", "libjemalloc", "libtcmalloc",
               "libmimalloc", "libgc.so", "libgccpp", "libtelltale"});
}

/// `name` is in lower case, and `own` is its last part.
bool is_named_as_allocator(std::string_view name, std::string_view own) {
  return contains_any(own, {"malloc", "calloc", "realloc", "zalloc", "memalign", "strdup",
                            "strndup", "memdup"}) ||
         own.ends_with("alloc") || own.ends_with("allocate") ||
         (contains_any(name, {"allocator"}) && contains_any(own, {"alloc"}));
}

}  // namespace

void SiteRules::add_environment() {
  const auto add = [](std::vector<std::string>& globs, const char* variable) {
    const char* list = std::getenv(variable);
    std::istringstream items(list != nullptr ? list : "");
    for (std::string glob; std::getline(items >> std::ws, glob, ',');) {
      glob.erase(glob.find_last_not_of(' ') + 1);
      globs.push_back(glob);
    }
  };
  add(skip, "TELLTALE_SITE_SKIP");
  add(keep, "TELLTALE_SITE_KEEP");
}

std::optional<bool> SiteRules::skips(const Frame& frame) const {
  const auto matches = [&](const std::string& glob) {
    const char* file_name = frame.file.c_str() + (frame.file.rfind('/') + 1);
    return std::ranges::any_of(
        std::initializer_list<const char*>{frame.function.c_str(), frame.file.c_str(), file_name,
                                           frame.module.c_str()},
        [&](const char* text) { return *text != '\0' && fnmatch(glob.c_str(), text, 0) == 0; });
  };
  if (std::ranges::any_of(keep, matches)) return false;
  if (std::ranges::any_of(skip, matches)) return true;
  return std::nullopt;
}

bool is_library_source(std::string_view path) {
  // Packages are left as the program's own, since a program may be installed as one.
  const bool is_scripts_library = contains_any(path, {"/lib/python3", "/lib/ruby/"}) &&
                                  !contains_any(path, {"-packages/", "/gems/"});
  return is_scripts_library ||
         starts_with_any(path, {"/usr/include/", "/rustc/", "/rust/deps/", "/usr/src/rustc-",
                                "<frozen ", "<internal:"}) ||
         contains_any(path, {"/include/c++/", "/lib/rustlib/src/"});
}

bool is_library_code(const Frame& frame) {
  return is_library_module(frame.module) || is_library_source(frame.file) ||
         is_library_name(frame.function);
}

std::optional<std::size_t> callers_to_be_wrapper(const Frame& frame) {
  // In bytes of code: room for statistics, a lock and a retry; or only for a call and a check.
  constexpr std::uint64_t thin = 1024;
  constexpr std::uint64_t bare = 128;
  if (frame.code_size == 0 || frame.code_size > thin || frame.yield == Yield::other) return {};
  std::string name = frame.function;
  std::ranges::transform(name, name.begin(), [](unsigned char c) { return std::tolower(c); });
  const std::string_view own = std::string_view(name).substr(name.rfind(':') + 1);
  if (is_named_as_allocator(name, own)) return 0;
  if (frame.yield == Yield::raw_memory) return 2;
  const bool hints = frame.code_size <= bare || contains_any(own, {"alloc"});
  if (frame.yield == Yield::unknown && hints) return 3;
  return {};
}

}  // namespace telltale::model
