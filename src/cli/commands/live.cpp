// The commands that look into running processes: ps, ctl and snapshot.
#include <fmt/chrono.h>

#include <algorithm>
#include <filesystem>
#include <map>
#include <system_error>

#include "base/json.hpp"
#include "base/name_list.hpp"
#include "base/output.hpp"
#include "base/scratch.hpp"
#include "base/table.hpp"
#include "base/text.hpp"
#include "cli/command.hpp"
#include "cli/output.hpp"
#include "control/rings.hpp"

namespace telltale::cli {
namespace {

using control::DeadRing;
using control::live_rings_of;
using control::LiveRing;

void declare_pid(Options& options, std::int64_t& pid) {
  options
      .custom(
          "PID", "", "A recording process, as 'telltale ps' lists it",
          [&pid](const std::string& text) { pid = static_cast<std::int64_t>(parse_count(text)); })
      .required();
}

const char* mode_of(const ring::View& ring) { return ring.ring_mode() ? "ring" : "stream"; }

class PsCommand final : public Command {
  void declare(Options& options) override {
    options.flag("--json", json_, "Print an array of objects");
  }

  int run() override {
    const std::vector<LiveRing> live = control::live_rings();
    std::vector<DeadRing> orphans = control::dead_rings();
    const std::size_t with_trace =
        std::erase_if(orphans, [](const DeadRing& each) { return !each.is_orphan; });
    json_ ? show_json(live, orphans) : show_tables(live, orphans);
    if (with_trace != 0) {
      note(fmt::format("dead processes have left {}; see 'telltale recover'",
                       format_count(with_trace, "ring")));
    }
    return 0;
  }

  static std::string start_of(const format::ProcessEntry& process) {
    const std::time_t started = process.wall_start / 1'000'000'000;
    return fmt::format("{:%F %T}", fmt::localtime(started));
  }

  static void show_tables(const std::vector<LiveRing>& live, const std::vector<DeadRing>& orphans) {
    Table table({{"Pid", Align::right},
                 {"Started"},
                 {"Mode"},
                 {"Buffer", Align::right},
                 {"Trace"},
                 {"Command"}});
    for (const LiveRing& each : live) {
      const auto process = each.view().process().value_or(format::ProcessEntry{});
      const ring::Path trace = each.view().trace_path();
      table.add({std::to_string(each.pid), start_of(process), mode_of(each.view()),
                 format_size(each.view().buffer_size()), trace.empty() ? "-" : trace.c_str(),
                 std::string(process.command)});
    }
    table.print();
    if (orphans.empty()) return;

    print(
        "\nRings of dead processes whose trace cannot be found. 'telltale recover TRACE' folds "
        "one\n"
        "into a trace that was moved, and 'telltale recover' saves each as a trace of its own.\n");
    Table lost({{"Pid", Align::right}, {"Started"}, {"Ring"}, {"Trace was"}, {"Command"}});
    for (const DeadRing& each : orphans) {
      const ring::View& view = *each.file->view();
      const auto process = view.process().value_or(format::ProcessEntry{});
      lost.add({std::to_string(view.pid()), start_of(process), each.path,
                view.trace_path().empty() ? "-" : view.trace_path().c_str(),
                std::string(process.command)});
    }
    lost.print();
  }

  static void show_json(const std::vector<LiveRing>& live, const std::vector<DeadRing>& orphans) {
    Json json;
    const auto describe = [&](const ring::View& view, std::int64_t pid, std::string_view state) {
      const auto process = view.process().value_or(format::ProcessEntry{});
      const ring::Path trace = view.trace_path();
      json.member("pid", pid);
      json.member("state", state);
      json.member("command", process.command);
      json.member("wall_start_ns", process.wall_start);
      json.member("mode", mode_of(view));
      json.member("buffer_bytes", view.buffer_size());
      json.member("trace", trace.empty() ? std::nullopt : std::optional(trace.view()));
      json.member("ring", process.ring_path);
    };
    json.array([&] {
      for (const LiveRing& each : live) {
        json.object([&] { describe(each.view(), each.pid, "recording"); });
      }
      for (const DeadRing& each : orphans) {
        const ring::View& view = *each.file->view();
        json.object([&] { describe(view, view.pid(), "orphaned"); });
      }
    });
  }

  bool json_ = false;
};

const Registration ps_command{
    {.name = "ps",
     .group = Group::recording,
     .summary = "List your processes that are recording, and orphaned rings",
     .examples = "telltale ps\n"
                 "telltale ps --json | jq '.[].trace'"},
    make<PsCommand>};

class CtlCommand final : public Command {
  /// Whether each type is on, by kind and then by name.
  using Switches = std::map<std::string, std::map<std::string, bool>>;

  void declare(Options& options) override {
    const auto rule = [&](const char* name, const char* sign, const char* help) {
      const auto take = [this, sign](const std::string& list) {
        for (const std::string& each : split_names(list)) {
          if (each.starts_with('-')) throw UsageError("a name takes no sign; use --on or --off");
          names_.push_back(each);
          rules_ += fmt::format("{}{}{}", rules_.empty() ? "" : ",", sign, each);
        }
      };
      options.custom(name, "NAMES", help, take).repeatable();
    };
    rule("--on", "", "Switch on these kinds, types, domains or globs, or all");
    rule("--off", "-", "Switch them off");
    options.flag("--heap-snapshot", asks_for_heap_,
                 "Ask the host to record its heap, when it next can");
    options.flag("--json", json_, "Print an array of objects, one for each type");
    declare_pid(options, pid_);
  }

  int run() override {
    Switches switches;
    const auto note_type = [](const format::TypeEntry& type, bool on, void* all) {
      (*static_cast<Switches*>(all))[std::string(type.kind)][std::string(type.name)] |= on;
    };
    const auto access =
        rules_.empty() && !asks_for_heap_ ? ring::File::Access::read : ring::File::Access::steer;
    for (const LiveRing& each : live_rings_of(pid_, access)) {
      if (!rules_.empty() && !ring::switch_kinds(each.view(), rules_)) {
        throw std::runtime_error(fmt::format(
            "process {} has no room for these rules; begin with --on all or --off all", pid_));
      }
      if (asks_for_heap_) ring::ask_for_heap_snapshot(each.view());
      ring::for_each_type(each.view(), note_type, &switches);
    }
    for (const std::string& name : names_) {
      if (matches_any(name, switches)) continue;
      warn(fmt::format("no event type matches '{}' yet; it will apply to those that come", name));
    }
    if (asks_for_heap_ && rules_.empty() && !json_) return 0;
    json_ ? show_json(switches) : show_table(switches);
    return 0;
  }

  static bool matches_any(const std::string& pattern, const Switches& switches) {
    for (const auto& [kind, types] : switches) {
      for (const auto& [name, on] : types) {
        if (ring::pattern_matches(pattern, {.name = name, .kind = kind})) return true;
      }
    }
    return false;
  }

  static void show_table(const Switches& switches) {
    Table table({{"Kind"}, {"Type"}, {"State"}});
    for (const auto& [kind, types] : switches) {
      for (const auto& [name, on] : types) table.add({kind, name, on ? "on" : "off"});
    }
    table.print();
  }

  static void show_json(const Switches& switches) {
    Json json;
    json.array([&] {
      for (const auto& kind : switches) {
        for (const auto& type : kind.second) {
          json.object([&] {
            json.member("kind", kind.first);
            json.member("type", type.first);
            json.member("on", type.second);
          });
        }
      }
    });
  }

  std::int64_t pid_ = 0;
  std::vector<std::string> names_;
  std::string rules_;
  bool asks_for_heap_ = false;
  bool json_ = false;
};

const Registration ctl_command{
    {.name = "ctl",
     .group = Group::recording,
     .summary = "Show and switch what a running process records",
     .details = "Switches apply at once, in the order given, and also to types that the process\n"
                "has not used yet. The process is not stopped or signalled.",
     .examples = "telltale ctl 4242\n"
                 "telltale ctl 4242 --on object\n"
                 "telltale ctl 4242 --off all --on 'gc.*'"},
    make<CtlCommand>};

class SnapshotCommand final : public Command {
  void declare(Options& options) override {
    output_.declare(options, "FILE", "The trace; by default snapshot-PID-N.tell");
    declare_pid(options, pid_);
  }

  int run() override {
    const std::vector<LiveRing> rings = live_rings_of(pid_, ring::File::Access::read);
    const std::string output = output_.path().empty() ? unused_name() : output_.path();
    for (const LiveRing& each : rings) {
      if (!each.view().drains_into(output.c_str())) continue;
      throw std::runtime_error(output + ": the process is writing it; choose another output");
    }
    if (!output_.path().empty()) output_.claim({}, {.snapshot_of = pid_});
    if (rings.size() == 1) {
      write_to(rings.front(), output);
    } else {
      std::vector<trace::Input> inputs;
      for (const LiveRing& each : rings) {
        inputs.push_back({scratch_path()});
        write_to(each, inputs.back().path);
      }
      trace::copy(trace::Reader(inputs), output);
    }
    print("{}\n", printable(output));
    return 0;
  }

  [[nodiscard]] std::string unused_name() const {
    for (unsigned number = 1;; ++number) {
      std::string name = fmt::format("snapshot-{}-{}.tell", pid_, number);
      if (!std::filesystem::exists(name)) return name;
    }
  }

  static void write_to(const LiveRing& source, const std::string& path) {
    if (const int error = ring::write_snapshot(source.view(), path.c_str()); error != 0) {
      throw std::system_error(error, std::generic_category(), path);
    }
  }

  std::int64_t pid_ = 0;
  Output output_;
};

const Registration snapshot_command{
    {.name = "snapshot",
     .group = Group::recording,
     .summary = "Save the latest events of a running process as a trace",
     .details = "Copies what the ring holds without stopping the process, and prints the name of\n"
                "the trace.",
     .examples = "telltale snapshot -o stall.tell 4242\n"
                 "telltale gc \"$(telltale snapshot 4242)\""},
    make<SnapshotCommand>};

}  // namespace
}  // namespace telltale::cli
