// The mpi probe has two halves. This folder knows no MPI header and links no MPI: it exports the
// functions, and at the first call finds whichever library the program has loaded. abi/ looks into
// the calls' arguments, and is compiled once for each family of libraries.
//
// The probe sends nothing itself, so ranks without it can be in the same job.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>

#include "probe.hpp"
#include "telltale/par.hpp"

namespace telltale::mpi {

/// One row of functions.def. Its pointers are written once, by `bind_library`.
struct Function {
  const char* profiling_name;  ///< PMPI_Send
  void* real = nullptr;
  void* wrapper = nullptr;  ///< Takes this, and then the call's arguments. Null if it is plain.
  void* rival = nullptr;    ///< Another profiler's MPI_Send, which will call our PMPI_Send.
  std::atomic<std::uint32_t> symbol_id = 0;

  [[nodiscard]] const char* name() const { return profiling_name + 1; }

  /// Relaxed, because any thread that interns the text gets the same id.
  Symbol symbol() {
    if (symbol_id.load(std::memory_order_relaxed) == 0) [[unlikely]] {
      symbol_id.store(telltale_symbol(name()), std::memory_order_relaxed);
    }
    return {symbol_id.load(std::memory_order_relaxed)};
  }

  template <class... Arguments>
  int operator()(Arguments... arguments) const {
    return reinterpret_cast<int (*)(Arguments...)>(real)(arguments...);
  }

  /// Makes the call, and records only that.
  int timed(auto... arguments) {
    const par::Call span(symbol());
    return (*this)(arguments...);
  }
};

namespace row {
enum : std::uint16_t {
#define TELLTALE_MPI_3(name, arity, wrapper) name,
#define TELLTALE_MPI_4 TELLTALE_MPI_3
#include "functions.def"
  count
};
}  // namespace row

extern constinit std::array<Function, row::count> functions;

/// MPI libraries call their own functions, and only the outermost call is the program's.
struct Nesting {
  /// Where the outermost call is on the stack, or 0. Unlike a flag, it does not hide all later
  /// calls once an error handler has left by a longjmp or an exception.
  std::uintptr_t frame = 0;
  /// That call runs the program's callbacks, so inner ones by an MPI_ name are the program's too.
  bool calls_back = false;
};
TELLTALE_PROBE_THREAD_LOCAL inline Nesting nesting;

/// Fills in `functions`. Called once, before the first call goes on.
void bind_library();
/// A function or variable of the program's MPI library; null if it has none of that name.
void* find_function(const char* name);
void* find_variable(const char* name);

/// Sets the property `job`, so that two jobs in one trace keep their ranks apart.
void name_job(int ranks);

// Each fills in the wrappers. Null if that family's header was not there when the probe was built.
namespace open_mpi {
[[gnu::weak, gnu::visibility("hidden")]] void attach_wrappers();
}
namespace mpich {
[[gnu::weak, gnu::visibility("hidden")]] void attach_wrappers();
}

}  // namespace telltale::mpi
