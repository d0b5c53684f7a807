#include "control/record/parts.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <set>
#include <system_error>

#include "base/output.hpp"
#include "control/rings.hpp"
#include "telltale/reader.hpp"

namespace telltale::cli {
namespace {

// A process that execs leaves NAME.tell.1 and so on, which reading a folder would skip.
bool is_part_name(std::string_view name) {
  const std::size_t last = name.find_last_not_of("0123456789");
  if (last != std::string_view::npos && last + 1 < name.size() && name[last] == '.') {
    name = name.substr(0, last);
  }
  return name.ends_with(".tell");
}

std::vector<std::string> parts_in(const std::string& folder) {
  std::vector<std::string> paths;
  std::error_code ignored;
  for (const auto& entry : std::filesystem::directory_iterator(folder, ignored)) {
    // A process that was killed as it began leaves an empty file.
    if (is_part_name(entry.path().filename().native()) && entry.file_size(ignored) != 0) {
      paths.push_back(entry.path());
    }
  }
  std::ranges::sort(paths);
  return paths;
}

struct Part {
  std::string path;
  bool finished = false;  ///< Nothing more will be written to it.
  bool running = false;
  bool empty = false;
  std::pair<std::int64_t, std::string> process = {};  ///< Its pid and command.
};

std::optional<Part> settle_part(const std::string& path) {
  Part part{path};
  const ring::FoldResult result = fold_ring_of(path);
  part.running = result.outcome == ring::Folded::alive;
  part.finished = result.outcome == ring::Folded::folded || result.outcome == ring::Folded::gone;
  if (result.outcome == ring::Folded::failed) warn(fold_failure(path, result));
  try {
    const trace::Reader reader(path);
    const trace::Totals& totals = reader.totals();
    for (const trace::Process& each : reader.processes()) part.process = {each.pid, each.command};
    part.empty =
        totals.events == 0 && totals.lost == 0 && totals.overwritten == 0 && totals.complete;
  } catch (const trace::Error& error) {
    warn(std::string(error.what()) + "; it is left where it is");
    return std::nullopt;
  }
  return part;
}

// Leaves out helpers, such as a shell, that recorded nothing. The empty last file of a rotation
// stays, since it says how its recording ended.
std::vector<const Part*> parts_worth_keeping(const std::vector<Part>& parts) {
  std::set<decltype(Part::process)> active;
  for (const Part& part : parts) {
    if (!part.empty) active.insert(part.process);
  }
  std::vector<const Part*> kept;
  for (const Part& part : parts) {
    if (active.empty() || active.contains(part.process)) kept.push_back(&part);
  }
  return kept;
}

void remove_empty_files(const std::string& folder) {
  std::error_code ignored;
  for (const auto& entry : std::filesystem::directory_iterator(folder, ignored)) {
    if (entry.file_size(ignored) == 0) std::filesystem::remove(entry, ignored);
  }
}

}  // namespace

std::string parts_folder_of(const std::string& output) { return output + ".parts"; }

std::vector<std::string> output_and_parts(const std::string& output) {
  std::vector<std::string> paths = parts_in(parts_folder_of(output));
  if (!paths.empty() && access(output.c_str(), F_OK) == 0) paths.insert(paths.begin(), output);
  return paths;
}

bool is_being_recorded(const std::string& output) {
  const int folder = open(parts_folder_of(output).c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (folder < 0) return false;
  const bool locked = flock(folder, LOCK_SH | LOCK_NB) != 0 && errno == EWOULDBLOCK;
  close(folder);
  return locked;
}

Parts::Parts(std::string output)
    : output_(std::move(output)),
      folder_(parts_folder_of(output_)),
      lock_(open(folder_.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC)) {
  if (lock_ < 0) throw std::system_error(errno, std::generic_category(), folder_);
  if (flock(lock_, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    close(lock_);
    throw std::runtime_error(output_ + ": a 'telltale record' is still writing it");
  }
}

Parts::~Parts() { close(lock_); }

std::vector<std::string> Parts::gather() {
  std::vector<Part> parts;
  for (const std::string& path : parts_in(folder_)) {
    if (std::optional<Part> part = settle_part(path)) parts.push_back(std::move(*part));
  }
  // Those whose process died before its trace had a first block.
  for (const std::string& path : rings_in(folder_)) ring::fold(path.c_str());

  const bool has_output = std::filesystem::exists(output_);
  const std::vector<const Part*> kept = parts_worth_keeping(parts);
  if (!has_output && kept.size() == 1 && kept.front()->finished) {
    std::filesystem::rename(kept.front()->path, output_);
  } else if (!kept.empty()) {
    std::vector<trace::Input> inputs;
    if (has_output) inputs.push_back({output_});
    for (const Part* part : kept) inputs.push_back({part->path});
    trace::copy(trace::Reader(inputs), output_);
  }

  std::vector<std::string> running;
  for (const Part& part : parts) {
    if (part.finished) std::filesystem::remove(part.path);
    if (part.running) running.push_back(part.path);
  }
  return running;
}

void Parts::remove_folder() {
  remove_empty_files(folder_);
  rmdir(folder_.c_str());
}

}  // namespace telltale::cli
