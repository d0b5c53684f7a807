// What `record` costs for many short children, and what it does to an idle host. It is its own
// host: family_bench [fork|exec COUNT | once | idle].
#include <filesystem>
#include <fstream>

#include "child.hpp"
#include "paths.hpp"
#include "telltale/reader.hpp"
#include "telltale/telltale.hpp"

namespace telltale::bench {
namespace {

constinit Event<std::uint32_t> child_event{"family.child", {"number"}};
const char* const trace_path = "family.tell";

void start_children(bool execs, std::uint32_t count) {
  for (std::uint32_t number = 0; number < count; ++number) {
    if (fork() != 0) {
      wait(nullptr);
    } else if (execs) {
      execl("/proc/self/exe", "family_bench", "once", nullptr);
    } else {
      child_event(number);
      _exit(0);
    }
  }
}

long switches_of_all_threads() {
  rusage used{};
  getrusage(RUSAGE_SELF, &used);
  return used.ru_nvcsw;
}

void stay_idle() {
  child_event(0);
  const long before = switches_of_all_threads();
  sleep(5);
  std::printf("%ld\n", switches_of_all_threads() - before - 1);  // Less the end of that sleep.
}

Usage record(const Command& words, auto&& take) {
  std::filesystem::remove(trace_path);
  Command command{tool_path,
                  "record",
                  "--quiet",
                  "-o",
                  trace_path,
                  "--",
                  std::filesystem::read_symlink("/proc/self/exe")};
  command.insert(command.end(), words.begin(), words.end());
  return run(command, take);
}

double cost_of_children(const char* how, std::uint64_t count) {
  return median_of(3, [&] {
    const Usage usage = record({how, std::to_string(count)}, [](std::string_view) {});
    const trace::Reader reader(trace_path);
    const trace::TypeId type = reader.find_types("family.child").at(0);
    if (reader.totals().events_by_type[type] != count || !reader.totals().complete) {
      throw std::runtime_error("the trace lacks a child");
    }
    return usage.cpu_seconds;
  });
}

void measure() {
  for (const std::string how : {"fork", "exec"}) {
    const double few = cost_of_children(how.c_str(), 400);
    const double many = cost_of_children(how.c_str(), 4000);
    show("children that " + how + ": all CPU for each of 400", few / 400 * 1e3, "ms");
    show("children that " + how + ": 4,000 / 400", many / few, "times", Bound::at_most, 12);
  }
  record({"idle"}, [](std::string_view line) {
    show("wake-ups of an idle host in 5 s", std::stod(std::string(line)), "", Bound::at_most, 0);
  });
  std::filesystem::remove(trace_path);
}

}  // namespace
}  // namespace telltale::bench

int main(int argc, char** argv) try {
  namespace bench = telltale::bench;
  const std::string_view part = argc > 1 ? argv[1] : "";
  if (part.empty()) {
    bench::measure();
  } else if (part == "once") {
    bench::child_event(0);
  } else if (part == "idle") {
    bench::stay_idle();
  } else {
    bench::start_children(part == "exec", argc > 2 ? std::stoul(argv[2]) : 0);
  }
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "family_bench: %s\n", error.what());
  return 1;
}
