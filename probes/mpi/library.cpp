// Finds the program's MPI library among all that are loaded. RTLD_NEXT would miss one that came in
// with a plug-in or an interpreter's module.
#include <dlfcn.h>
#include <link.h>

#include <cerrno>
#include <climits>
#include <cstdio>
#include <cstring>

#include "function.hpp"

namespace telltale::mpi {
namespace {

constinit void* library_handle = nullptr;  ///< Never closed, so that `functions` stays valid.
constinit const char* library_path = "";

/// The path is copied out, because dlopen must not be called from inside dl_iterate_phdr.
struct LoadedObject {
  std::size_t to_skip = 0;
  std::array<char, PATH_MAX> path = {};

  bool find(std::size_t place) {
    to_skip = place;
    const auto visit = [](dl_phdr_info* info, std::size_t, void* context) {
      auto& object = *static_cast<LoadedObject*>(context);
      if (object.to_skip-- != 0) return 0;
      std::strncpy(object.path.data(), info->dlpi_name, object.path.size() - 1);
      return 1;
    };
    return dl_iterate_phdr(visit, this) != 0;
  }
};

bool open_library_with(const char* function) {
  static constinit LoadedObject object;
  Dl_info probe{};
  dladdr(&functions, &probe);
  // The first object is the program.
  for (std::size_t place = 1; library_handle == nullptr && object.find(place); ++place) {
    void* handle = dlopen(object.path.data(), RTLD_LAZY | RTLD_NOLOAD);
    if (handle == nullptr) continue;
    // The search takes in all that the object depends on.
    Dl_info owner{};
    if (dladdr(dlsym(handle, function), &owner) != 0 && owner.dli_fbase != probe.dli_fbase) {
      library_handle = dlopen(owner.dli_fname, RTLD_LAZY | RTLD_NOLOAD);
      library_path = owner.dli_fname;
    }
    dlclose(handle);
  }
  return library_handle != nullptr;
}

/// Stands in for a function that the library lacks, which a program can reach by a weak reference.
int lacking_function() {
  std::fputs("telltale: the program called a function that its MPI library lacks\n", stderr);
  return -1;
}

void bind_function(Function& function) {
  void* const standard = find_function(function.name());
  void* const next = dlsym(RTLD_NEXT, function.name());
  function.rival = next != standard ? next : nullptr;
  function.real = find_function(function.profiling_name);
  if (function.real == nullptr) function.real = standard;
  if (function.real == nullptr) function.real = reinterpret_cast<void*>(lacking_function);
}

/// MPICH and its kin share one ABI, except in the libraries that they build for the standard's.
bool has_mpich_abi() {
  static std::array<char, 8192> version;  // MPICH's limit, which is the greatest.
  const auto describe =
      reinterpret_cast<int (*)(char*, int*)>(find_function("PMPI_Get_library_version"));
  int length = 0;
  if (describe == nullptr || describe(version.data(), &length) != 0) return false;
  const auto says = [](const char* word) { return std::strstr(version.data(), word) != nullptr; };
  return (says("MPICH") || says("MVAPICH") || says("Intel(R) MPI")) &&
         std::strstr(library_path, "mpi_abi") == nullptr;
}

}  // namespace

void* find_function(const char* name) {
  return library_handle != nullptr ? dlsym(library_handle, name) : nullptr;
}

void* find_variable(const char* name) {
  // If the program has a copy of it, that is the one that the library uses too.
  void* const copy = dlsym(RTLD_DEFAULT, name);
  return copy != nullptr ? copy : find_function(name);
}

void bind_library() {
  const int saved_errno = errno;
  // Stubs that let a parallel program run alone have no PMPI_ names.
  if (!open_library_with("PMPI_Init")) open_library_with("MPI_Init");
  for (Function& function : functions) bind_function(function);

  void (*attach_wrappers)() = nullptr;
  if (find_function("ompi_mpi_comm_world") != nullptr) {
    attach_wrappers = open_mpi::attach_wrappers;
  } else if (has_mpich_abi()) {
    attach_wrappers = mpich::attach_wrappers;
  }
  if (attach_wrappers != nullptr) {
    attach_wrappers();
  } else {
    std::fprintf(stderr, "telltale: the mpi probe was not built for %s, so it only times calls\n",
                 library_handle != nullptr ? library_path : "this MPI");
    telltale_set_property("coverage.unseen.par.send",
                          "The mpi probe was not built for this library, so it saw no messages and "
                          "cannot say who waited for whom\n"
                          "advice=Build Telltale with libopenmpi-dev and libmpich-dev installed");
  }
  probe::announce("mpi");
  dlerror();  // The program must not find our failed look-ups there.
  errno = saved_errno;
}

}  // namespace telltale::mpi
