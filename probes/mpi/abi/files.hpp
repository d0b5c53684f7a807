// The calls that all ranks make on a file. Those that one rank makes alone are plain.
#pragma once

#include "teams.hpp"

namespace telltale::mpi::TELLTALE_MPI_FAMILY {

struct File : Team {
  void release() {}
};

inline constinit Teams<MPI_File, File> files;

inline int open_file(Function& function, MPI_Comm comm, const char* path, int mode, MPI_Info info,
                     MPI_File* made) {
  return files.create(function, comm, made, [&] { return function(comm, path, mode, info, made); });
}

inline int close_file(Function& function, MPI_File* file) { return files.destroy(function, file); }

int share_file(Function& function, MPI_File file, auto... rest) {
  return files.meet(function, file, [&] { return function(file, rest...); });
}

int start_sharing_file(Function& function, MPI_File file, auto... rest) {
  const auto call = [&] { return function(file, rest...); };
  return files.meet(function, file, call, from_last<0>(rest...));
}

}  // namespace telltale::mpi::TELLTALE_MPI_FAMILY
