// Gives each row of functions.def its wrapper. The compiler checks the row against this family's
// header, and picks the wrapper's form by the function's arguments.
#include "collectives.hpp"
#include "completions.hpp"
#include "constructors.hpp"
#include "files.hpp"
#include "lifecycle.hpp"
#include "neighbourhoods.hpp"
#include "transfers.hpp"
#include "windows.hpp"

namespace telltale::mpi::TELLTALE_MPI_FAMILY {
namespace {

constexpr std::nullptr_t plain = nullptr;

template <class Declared>
struct Signature;

template <class... Arguments>
struct Signature<int(Arguments...)> {
  static constexpr std::size_t arity = sizeof...(Arguments);
  using Wrapper = int (*)(Function&, Arguments...);
};

}  // namespace

void attach_wrappers() {
  library.bind();
#define TELLTALE_MPI_3(name, count, chosen)                        \
  static_assert(Signature<decltype(PMPI_##name)>::arity == count); \
  functions[row::name].wrapper =                                   \
      reinterpret_cast<void*>(static_cast<Signature<decltype(PMPI_##name)>::Wrapper>(chosen));
#if MPI_VERSION >= 4
#define TELLTALE_MPI_4 TELLTALE_MPI_3
#else
#define TELLTALE_MPI_4(name, count, chosen)
#endif
#include "../functions.def"
}

}  // namespace telltale::mpi::TELLTALE_MPI_FAMILY
