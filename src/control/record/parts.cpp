#include "control/record/parts.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <set>
#include <system_error>

#include "base/output.hpp"
#include "control/observe/output/append.hpp"
#include "control/rings.hpp"
#include "guest/os/clock.hpp"
#include "telltale/reader.hpp"
#include "trace/load/rings.hpp"

namespace telltale::control {
namespace {

// A host that does not know its `record`, as one with another version's recorder, moves its trace
// to NAME.tell.1 when it execs. Reading a folder would skip that.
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
  enum class State : std::uint8_t { finished, running, unsettled, failed };

  std::string path;
  State state = State::finished;
  bool empty = false;
  std::pair<std::int64_t, std::string> process = {};  ///< Its pid and command.
};

bool machine_has_restarted_since(const trace::Process& process) {
  utsname system{};
  uname(&system);
  return process.host == system.nodename && !process.boot.empty() &&
         process.boot != ring::boot_id().view();
}

/// A ring that cannot be seen may be in another container, or on another node.
Part::State state_without_ring(const std::string& path, const trace::Reader& reader) {
  const auto is_unclosed = [](const trace::Process& process) {
    return process.ending == trace::Ending::missing || process.ending == trace::Ending::running;
  };
  const auto unclosed =
      std::find_if(reader.processes().begin(), reader.processes().end(), is_unclosed);
  if (unclosed == reader.processes().end()) return Part::State::finished;
  if (is_locked_by_writer(path)) return Part::State::running;
  const bool has_no_ring =
      trace::ring_named_by(path).empty() || machine_has_restarted_since(*unclosed);
  return has_no_ring ? Part::State::finished : Part::State::unsettled;
}

std::optional<Part> settle_part(const std::string& path) {
  Part part{path};
  const ring::FoldResult result = fold_ring_of(path);
  if (result.outcome == ring::Folded::alive) part.state = Part::State::running;
  if (result.outcome == ring::Folded::failed) {
    part.state = Part::State::failed;
    warn(fold_failure(path, result));
  }
  try {
    const trace::Reader reader(path);
    if (part.state == Part::State::finished) part.state = state_without_ring(path, reader);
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
    if (entry.file_size(ignored) == 0 && !is_locked_by_writer(entry.path()))
      std::filesystem::remove(entry, ignored);
  }
}

}  // namespace

std::string parts_folder_of(const std::string& output) { return output + ".parts"; }

std::vector<std::string> output_and_parts(const std::string& output) {
  std::vector<std::string> paths = parts_in(parts_folder_of(output));
  if (!paths.empty() && access(output.c_str(), F_OK) == 0) paths.insert(paths.begin(), output);
  return paths;
}

std::string why_part_is_kept(const std::string& part) {
  return part +
         ": is merged as far as it goes, and kept: it was not closed, and its ring cannot be seen "
         "from here. Run 'telltale recover' where its process ran, or remove it";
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

Parts::Left Parts::gather() {
  // For those whose process died before its trace had a first block.
  for (const std::string& path : rings_in(folder_)) ring::fold(path.c_str());
  std::vector<Part> parts;
  for (const std::string& path : parts_in(folder_)) {
    if (std::optional<Part> part = settle_part(path)) parts.push_back(std::move(*part));
  }

  const bool has_output = std::filesystem::exists(output_);
  const std::vector<const Part*> kept = parts_worth_keeping(parts);
  if (!has_output && kept.size() == 1 && kept.front()->state == Part::State::finished) {
    std::filesystem::rename(kept.front()->path, output_);
  } else if (!kept.empty()) {
    std::vector<trace::Input> inputs;
    if (has_output) inputs.push_back({output_});
    for (const Part* part : kept) inputs.push_back({part->path});
    trace::copy(trace::Reader(inputs), output_);
  }

  if (std::filesystem::exists(observed_path())) {
    append_trace(observed_path(), output_);
    std::filesystem::remove(observed_path());
  }

  Left left;
  for (const Part& part : parts) {
    if (part.state == Part::State::finished) std::filesystem::remove(part.path);
    if (part.state == Part::State::running) left.running.push_back(part.path);
    if (part.state == Part::State::unsettled) left.unsettled.push_back(part.path);
  }
  return left;
}

void Parts::remove_folder() {
  remove_empty_files(folder_);
  rmdir(folder_.c_str());
}

}  // namespace telltale::control
