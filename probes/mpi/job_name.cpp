// A name for the job that all its ranks find alike, without a word between them.
#include <fcntl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "function.hpp"

namespace telltale::mpi {
namespace {

using JobName = std::array<char, 256>;

bool name_from_environment(JobName& name) {
  for (const char* variable : {"PMIX_NAMESPACE", "PMI_KVSNAME", "PMI_JOBID", "PALS_APID"}) {
    const char* value = std::getenv(variable);
    if (value != nullptr) return std::snprintf(name.data(), name.size(), "%s", value) > 0;
  }
  return false;
}

/// MPICH's launcher puts no name in the environment. But its proxy on each node, which made the
/// socket PMI_FD, was started with the launcher's address and the number of the group of processes.
bool name_from_hydra(JobName& name) {
  ucred proxy{};
  socklen_t size = sizeof proxy;
  const auto socket = static_cast<int>(probe::setting("PMI_FD", -1));
  if (getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &proxy, &size) != 0) return false;
  std::array<char, 2048> text{};
  std::snprintf(text.data(), text.size(), "/proc/%d/cmdline", proxy.pid);
  const int file = open(text.data(), O_RDONLY | O_CLOEXEC);
  if (file < 0) return false;
  text = {};
  const ssize_t length = read(file, text.data(), text.size() - 2);
  close(file);
  const auto value_of = [&](const char* option) -> const char* {
    for (const char* word = text.data(); word - text.data() < length;) {
      const char* next = word + std::strlen(word) + 1;
      if (std::strcmp(word, option) == 0) return next;
      word = next;
    }
    return nullptr;
  };
  const char* launcher = value_of("--control-port");
  const char* group = value_of("--pgid");
  return launcher != nullptr && group != nullptr &&
         std::snprintf(name.data(), name.size(), "%s/%s", launcher, group) > 0;
}

bool name_from_slurm(JobName& name) {
  const char* job = std::getenv("SLURM_JOB_ID");
  const char* step = std::getenv("SLURM_STEP_ID");
  return job != nullptr && step != nullptr &&
         std::snprintf(name.data(), name.size(), "%s.%s", job, step) > 0;
}

bool name_from_process(JobName& name) {
  std::array<char, 128> host{};
  gethostname(host.data(), host.size() - 1);
  return std::snprintf(name.data(), name.size(), "%s-%d", host.data(), getpid()) > 0;
}

}  // namespace

void name_job(int ranks) {
  JobName name{};
  if (name_from_environment(name) || name_from_hydra(name) ||
      (ranks == 1 ? name_from_process(name) : name_from_slurm(name))) {
    telltale_set_property("job", name.data());
  }
}

}  // namespace telltale::mpi
