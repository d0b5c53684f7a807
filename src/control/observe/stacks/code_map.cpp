#include "control/observe/stacks/code_map.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>

#include "control/observe/kernel/mappings.hpp"
#include "guest/format/frames.hpp"

namespace telltale::control::observe {

CodeMap::Region* CodeMap::known(std::uint64_t address) {
  const auto found = std::ranges::upper_bound(regions_, address, {}, &Region::end);
  return found != regions_.end() && found->start <= address ? &*found : nullptr;
}

const CodeMap::Region* CodeMap::find(const Task& task, std::uint64_t address) {
  Region* region = known(address);
  if (region == nullptr && read_clock() - read_at_ > 50 * reading_cost_) {
    read(task);
    region = known(address);
  }
  if (region != nullptr && !region->opened) open(task, *region);
  return region;
}

const CodeMap::Region* CodeMap::find_opened(const Task& task,
                                            const std::function<bool(std::string_view)>& has_path) {
  const auto region = std::ranges::find_if(regions_, has_path, &Region::path);
  if (region == regions_.end()) return nullptr;
  if (!region->opened) open(task, *region);
  return region->binary ? &*region : nullptr;
}

const CodeMap::Region* CodeMap::find_file(const Task& task, std::string_view name_start) {
  return find_opened(task, [&](std::string_view path) {
    return path.substr(path.rfind('/') + 1).starts_with(name_start);
  });
}

const CodeMap::Region* CodeMap::find_program(const Task& task) {
  const std::string program = read_link(task.path("exe"));
  return find_opened(task, [&](std::string_view path) { return path == program; });
}

bool CodeMap::maps_path_ending(std::string_view ending) const {
  return std::ranges::any_of(regions_,
                             [&](const Region& region) { return region.path.ends_with(ending); });
}

// One library may take another's place.
void CodeMap::read_if_old(const Task& task) {
  if (read_clock() - read_at_ > std::max(second, 1000 * reading_cost_)) read(task);
}

void CodeMap::read(const Task& task) {
  const Time before = read_clock(CLOCK_THREAD_CPUTIME_ID);
  const std::string text = read_file(task.path("maps"));
  std::vector<Region> regions;
  for (const Mapping& mapping : parse_mappings(text)) {
    if (mapping.access[2] != 'x') continue;
    Region* same = known(mapping.start);
    if (same != nullptr && same->start == mapping.start && same->end == mapping.end &&
        same->offset == mapping.offset && mapping.path.starts_with(same->path) &&
        mapping.path.empty() == same->path.empty()) {
      regions.push_back(*same);
    } else {
      regions.push_back({mapping.start, mapping.end, mapping.offset, std::string(mapping.path)});
    }
  }
  // A process that has just ended has none, and its last samples are still to be walked.
  if (!regions.empty()) regions_ = std::move(regions);
  reading_cost_ = read_clock(CLOCK_THREAD_CPUTIME_ID) - before;
  read_at_ = read_clock();
}

void CodeMap::open(const Task& task, Region& region) {
  constexpr std::string_view deleted = " (deleted)";
  region.opened = true;
  std::string path = region.path;
  if (region.is_vdso()) {
    region.binary = binaries_.vdso();
  } else if (path.starts_with('/') && path == read_link(task.path("exe"))) {
    region.binary = binaries_.open(task.path("exe"));
    if (path.ends_with(deleted)) path.resize(path.size() - deleted.size());
  } else if (path.starts_with('/')) {
    // The kernel gives the path from our root if it can, and otherwise from the process's.
    region.binary = binaries_.open(task.path("root") + path);
    if (!region.binary) region.binary = binaries_.open(path);
  }
  const auto address = region.binary ? region.binary->address_of(region.offset) : std::nullopt;
  if (!address) {
    region.binary = nullptr;
    if (!perf_map_) open_perf_map(task);
    return;
  }
  region.bias = region.start - *address;
  if (region.is_vdso()) return;
  recording_.add_module({region.binary->start() + region.bias, region.binary->end() + region.bias,
                         region.bias, region.binary->build_id(), path});
}

void CodeMap::open_perf_map(const Task& task) {
  const std::optional<Stat> started = parse_stat(read_file(task.path("../../stat")));
  struct stat process {};
  if (!started || stat(task.path("").c_str(), &process) != 0) return;
  // An earlier process with the same id may have left one. Files' times lag the clock a little.
  const Time age = read_clock(CLOCK_BOOTTIME) - started->age_of_machine;
  perf_map_.emplace(
      Descriptor(::open(task.path("root/tmp").c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC)), own_id_,
      process.st_uid, read_clock(CLOCK_REALTIME) - age - 20 * millisecond);
}

void CodeMap::want_name(std::uint64_t address) {
  constexpr std::size_t most_nameless = std::size_t{1} << 16;
  if (nameless_.size() < most_nameless) has_new_nameless_ |= nameless_.insert(address).second;
}

void CodeMap::find_names(bool last_chance) {
  constexpr std::size_t portion = std::size_t{1} << 20;
  if (!perf_map_ || nameless_.empty()) return;
  bool grew = perf_map_->read_on(portion);
  for (int left = 256; last_chance && left > 0 && perf_map_->read_on(portion); --left) grew = true;
  if (!std::exchange(has_new_nameless_, false) && !grew) return;
  std::erase_if(nameless_, [&](std::uint64_t address) {
    const PerfMap::Function* function = perf_map_->find(address);
    if (function == nullptr) return false;
    recording_.add_module({function->start, function->end, 0, function->name,
                           std::string(format::jit_module_prefix) + function->name});
    return true;
  });
}

}  // namespace telltale::control::observe
