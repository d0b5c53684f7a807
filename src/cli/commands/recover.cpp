#include <filesystem>

#include "base/output.hpp"
#include "base/text.hpp"
#include "cli/command.hpp"
#include "control/record/parts.hpp"
#include "control/rings.hpp"
#include "guest/os/memory.hpp"
#include "telltale/reader.hpp"

namespace telltale::cli {
namespace {

using control::fold_ring_of;
using control::parts_folder_of;

class RecoverCommand final : public Command {
  void declare(Options& options) override {
    options.text("PATH", "", paths_, "Traces, rings or folders; by default all your dead rings");
  }

  int run() override {
    ring::CutGuard::install();
    if (paths_.empty()) recover_rings_in(ring::default_folder().c_str());
    for (const std::string& path : paths_) {
      try {
        recover(path);
      } catch (const std::runtime_error& error) {
        fail(error.what());
      }
    }
    if (!acted_ && !failed_) note("there is nothing to recover");
    return failed_ ? 1 : 0;
  }

  void recover(std::string path) {
    while (path.size() > 1 && path.ends_with('/')) path.pop_back();
    const std::string suffix = parts_folder_of("");
    if (std::filesystem::is_directory(path) && path.ends_with(suffix)) {
      merge_parts(path.substr(0, path.size() - suffix.size()));
    } else if (std::filesystem::is_directory(path)) {
      recover_folder(path);
    } else if (std::filesystem::is_directory(parts_folder_of(path))) {
      merge_parts(path);
    } else if (ring::File(path.c_str()).view()) {
      report(path, ring::fold(path.c_str()));
    } else {
      recover_trace(path);
    }
  }

  void recover_trace(const std::string& path) {
    const ring::FoldResult result = fold_ring_of(path);
    if (result.outcome != ring::Folded::gone) return report(path, result);
    const trace::Reader reader(path);
    for (const trace::Process& process : reader.processes()) {
      if (process.ending != trace::Ending::missing) continue;
      return warn(path +
                  ": its ring cannot be seen from here, or belongs to the file that this is a copy "
                  "of, so its tail cannot be recovered");
    }
  }

  void recover_folder(const std::string& folder) {
    std::vector<std::string> traces;
    for (const auto& entry : std::filesystem::directory_iterator(folder)) {
      if (entry.path().extension() == ".tell") traces.push_back(entry.path());
    }
    for (const std::string& path : traces) report(path, fold_ring_of(path));
    recover_rings_in(folder);
  }

  void recover_rings_in(const std::string& folder) {
    for (const std::string& path : control::rings_in(folder)) {
      const ring::FoldResult result = ring::fold(path.c_str());
      if (result.outcome != ring::Folded::alive) report(path, result);
    }
  }

  void merge_parts(const std::string& output) {
    control::Parts parts(output);
    const control::Parts::Left left = parts.gather();
    if (left.running.empty()) parts.remove_folder();
    for (const std::string& path : left.running) warn(path + ": its process is still recording");
    for (const std::string& path : left.unsettled) warn(control::why_part_is_kept(path));
    if (!std::filesystem::exists(output)) return;
    print("merged {}\n", printable(output));
    acted_ = true;
  }

  void report(const std::string& path, const ring::FoldResult& result) {
    acted_ = acted_ || result.outcome != ring::Folded::gone;
    switch (result.outcome) {
      case ring::Folded::gone:
        return;
      case ring::Folded::folded:
        return print("recovered {}\n", printable(result.trace.view()));
      case ring::Folded::rescued:
        return print("saved {}, whose trace cannot be found, as {}\n", printable(path),
                     printable(result.trace.view()));
      case ring::Folded::orphaned:
        return warn(path + ": its trace cannot be found");
      case ring::Folded::empty:
        return print("removed {}, which held no events\n", printable(path));
      case ring::Folded::alive:
        return warn(path + ": its process is still recording");
      case ring::Folded::failed:
        return fail(control::fold_failure(path, result));
    }
  }

  void fail(const std::string& message) {
    report_error(message);
    failed_ = true;
  }

  std::vector<std::string> paths_;
  bool acted_ = false;
  bool failed_ = false;
};

const Registration recover_command{
    {.name = "recover",
     .group = Group::files,
     .summary = "Fold the rings of dead processes into their traces",
     .details = "A process that crashes leaves its last events in its ring, in shared memory.\n"
                "Reading commands find them there; recover before you copy the trace or reboot.\n"
                "This also finishes the work of a 'record' that was killed. If interrupted, it\n"
                "can be run again. A ring whose trace cannot be found becomes a trace of its own.",
     .examples = "telltale recover\n"
                 "telltale recover crashed.tell"},
    make<RecoverCommand>};

}  // namespace
}  // namespace telltale::cli
