#include "formats/otf2/activity.hpp"

#include <algorithm>
#include <cctype>
#include <initializer_list>
#include <map>
#include <set>
#include <string>

#include "formats/common/input/words.hpp"

namespace telltale::import::otf2 {
namespace {

bool is_among(int value, std::initializer_list<int> values) {
  return std::ranges::find(values, value) != values.end();
}

/// In lower case, without the parameters or place that tools add, or Fortran's underscore.
std::string function_of(std::string_view region_name) {
  std::string name(trimmed(region_name.substr(0, region_name.find_first_of("(@["))));
  for (char& letter : name) {
    letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  }
  while (name.ends_with('_')) name.pop_back();
  return name;
}

bool communicates(const Definitions::Region& region, std::string_view name) {
  if (region.role == OTF2_REGION_ROLE_ARTIFICIAL) return false;
  const bool is_fortran_mpi =
      region.paradigm == OTF2_PARADIGM_USER && name.starts_with("mpi_") && name.ends_with('_');
  return is_among(region.paradigm, {OTF2_PARADIGM_MPI, OTF2_PARADIGM_SHMEM, OTF2_PARADIGM_GASPI}) ||
         is_among(region.role, {OTF2_REGION_ROLE_POINT2POINT, OTF2_REGION_ROLE_COLL_ONE2ALL,
                                OTF2_REGION_ROLE_COLL_ALL2ONE, OTF2_REGION_ROLE_COLL_ALL2ALL,
                                OTF2_REGION_ROLE_COLL_OTHER}) ||
         name.starts_with("MPI_") || is_fortran_mpi;
}

bool waits_for_threads(const std::string& function) {
  // clang-format off
  static const std::set<std::string_view> functions{
      "pthread_mutex_lock", "pthread_mutex_timedlock", "pthread_spin_lock", "pthread_join",
      "pthread_rwlock_rdlock", "pthread_rwlock_wrlock", "pthread_rwlock_timedrdlock",
      "pthread_rwlock_timedwrlock", "pthread_cond_wait", "pthread_cond_timedwait",
      "pthread_barrier_wait", "sem_wait", "sem_timedwait",
      "omp_set_lock", "omp_set_nest_lock", "gomp_barrier", "gomp_critical_start", "gomp_taskwait",
      "openmp barrier", "openmp implicit barrier", "openmp task wait", "openmp set lock",
      "openmp set nest lock", "openmp acquire mutex"};
  // clang-format on
  return functions.contains(function);
}

bool waits_for_device(const Definitions::Region& region, const std::string& function) {
  static const std::set<std::string_view> functions{
      "clfinish", "clwaitforevents", "acc_wait", "acc_wait_all", "!$acc wait", "compute idle"};
  const auto has = [&](std::string_view part) { return function.find(part) != std::string::npos; };
  const bool is_device_library =
      is_among(region.paradigm, {OTF2_PARADIGM_CUDA, OTF2_PARADIGM_HIP, OTF2_PARADIGM_OPENCL,
                                 OTF2_PARADIGM_OPENACC}) ||
      std::ranges::any_of(
          std::initializer_list<const char*>{"cuda", "cuctx", "custream", "cuevent", "hip"},
          [&](const char* prefix) { return function.starts_with(prefix); });
  return functions.contains(function) ||
         (is_device_library && (has("synchronize") || (has("memcpy") && !has("async"))));
}

}  // namespace

Activities::Activities(const Definitions& definitions)
    : definitions_(definitions),
      bodies_are_regions_(std::ranges::any_of(definitions.regions, [](const auto& region) {
        return is_among(region.second.role,
                        {OTF2_REGION_ROLE_CRITICAL_SBLOCK, OTF2_REGION_ROLE_ORDERED_SBLOCK});
      })) {}

Activity Activities::of(const Definitions::Region& region) const {
  // The export describes each region by the type of its spans.
  static const std::map<std::string_view, Activity> exported{
      {"par.region", Activity::work},       {"par.wait", Activity::wait},
      {"par.task", Activity::task},         {"par.idle", Activity::idle},
      {"par.overhead", Activity::overhead}, {"par.untraced", Activity::untraced}};
  const auto known = exported.find(definitions_.text(region.description));
  if (known != exported.end()) return known->second;
  const std::string_view name = definitions_.text(region.name);
  if (communicates(region, name)) return Activity::call;
  const std::string function = function_of(name);
  return has_waiting_role(region) || waits_for_threads(function) ||
                 waits_for_device(region, function)
             ? Activity::wait
             : Activity::work;
}

bool Activities::has_waiting_role(const Definitions::Region& region) const {
  return is_among(region.role, {OTF2_REGION_ROLE_BARRIER, OTF2_REGION_ROLE_IMPLICIT_BARRIER,
                                OTF2_REGION_ROLE_TASK_WAIT, OTF2_REGION_ROLE_THREAD_WAIT}) ||
         (bodies_are_regions_ &&
          is_among(region.role, {OTF2_REGION_ROLE_CRITICAL, OTF2_REGION_ROLE_ORDERED}));
}

bool starts_or_ends_mpi(std::string_view region_name) {
  const std::string function = function_of(region_name);
  return function == "mpi_init" || function == "mpi_init_thread" || function == "mpi_finalize";
}

}  // namespace telltale::import::otf2
