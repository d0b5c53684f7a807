// Times `telltale convert` on each foreign format, from the process's start to its exit.
//
//   import_bench [MEGABYTES [LARGE_MEGABYTES [MPS_LOG]]]
//
// MPS_LOG, a binary log of version 2.0.0, is repeated in place of the simulated one.
#include <fmt/core.h>

#include <filesystem>
#include <functional>

#include "inputs.hpp"
#include "recorder/measure.hpp"
#include "support/process.hpp"

namespace telltale::bench {
namespace {

struct Conversion {
  double million_records_a_second = 0;
  double megabytes_a_second = 0;
  double size_ratio = 0;
  double peak_megabytes = 0;
};

Conversion convert(int runs, const std::function<Made(const test::TempFolder&)>& make) {
  const test::TempFolder folder;
  const Made made = make(folder);
  const std::string output = folder / "converted.tell";
  long peak_kilobytes = 0;
  const double seconds = median_of(runs, [&] {
    std::filesystem::remove(output);
    const test::Outcome outcome = test::run({TELLTALE_TOOL, "convert", "-o", output, made.path},
                                            {.timeout = std::chrono::minutes(10)});
    if (outcome.status != 0 || outcome.err.find("warning") != std::string::npos) {
      throw std::runtime_error(outcome.err);
    }
    peak_kilobytes = std::max(peak_kilobytes, outcome.peak_kilobytes);
    return outcome.cpu_seconds;
  });
  const auto bytes = static_cast<double>(made.bytes);
  return {static_cast<double>(made.records) / seconds / 1e6, bytes / seconds / 1e6,
          static_cast<double>(std::filesystem::file_size(output)) / bytes,
          static_cast<double>(peak_kilobytes) * 1024 / 1e6};
}

/// The shell commands `make` and `peer` find the file in $1, and this folder in $2.
void compare_with_peer(const char* what, const char* make, const char* peer) {
  const test::TempFolder folder;
  const std::string input = folder / "input.jfr";
  const auto shell = [&](const std::string& command) {
    return test::run({"sh", "-c", command, "sh", input, PROGRAMS, TELLTALE_TOOL},
                     {.timeout = std::chrono::minutes(10)});
  };
  const test::Outcome theirs =
      shell(make).status == 0 ? shell(peer + std::string(" >/dev/null")) : test::Outcome{};
  const test::Outcome ours = shell(R"(exec "$3" convert -o "$1.tell" "$1")");
  if (theirs.status != 0 || ours.status != 0) {
    return fmt::print("  {}: not measured, as that runtime is absent or too old\n", what);
  }
  show(what, ours.cpu_seconds / theirs.cpu_seconds, "of its CPU time", Bound::at_most, 1);
}

void run_all(std::uint64_t bytes, std::uint64_t large_bytes, const std::string& mps_log) {
  constexpr int runs = 5;
  const auto mps = [&](std::uint64_t size, bool as_text) {
    return [=](const auto& folder) { return repeat_mps_log(folder, mps_log, size, as_text); };
  };
  const auto sized = [=](auto make) {
    return [=](const auto& folder) { return make(folder, bytes); };
  };

  fmt::print("Importing, {} MB of each format\n", bytes / 1'000'000);
  const Conversion binary = convert(runs, mps(bytes, false));
  show_rate("MPS binary log", binary.million_records_a_second, 15);
  show("  size of the trace", binary.size_ratio, "of the log's", Bound::at_most, 0.2);
  if (large_bytes > 0) {
    show(fmt::format("  peak memory on {} MB", large_bytes / 1'000'000),
         convert(1, mps(large_bytes, false)).peak_megabytes, "MB", Bound::at_most, 256);
  }
  const auto show_text = [](const char* what, const Conversion& conversion) {
    show(what, conversion.megabytes_a_second, "MB/CPU-s", Bound::at_least, 100);
  };
  show_text("MPS text", convert(runs, mps(bytes, true)));
  show_text("Projections", convert(runs, sized(make_projections)));
  show_text("TraceCore", convert(runs, sized(make_tracecore)));
  show("TuningFork", convert(runs, sized(make_feed)).million_records_a_second, "M events/CPU-s");
  show_text("JDK log", convert(runs, sized(make_jdk_log)));
  show_text("V8 log", convert(runs, sized(make_v8_log)));
  show_text("Go gctrace", convert(runs, sized(make_go_log)));
  const Conversion json = convert(runs, sized(make_chrome_json));
  show_text("Chrome JSON", json);
  show("  peak memory", json.peak_megabytes, "MB", Bound::at_most, 256);
  compare_with_peer("JFR, beside jfr print",
                    R"(java -Xmx64m -XX:StartFlightRecording=filename="$1" "$2/Churn.java")",
                    R"(jfr print "$1")");
  compare_with_peer("Go trace, beside go tool trace",
                    R"(go run "$2/churn.go" >"$1" && go tool trace -d=footprint "$1")",
                    R"(go tool trace -d=parsed "$1")");
}

}  // namespace
}  // namespace telltale::bench

int main(int argc, char** argv) {
  using namespace telltale;
  try {
    bench::run_all((argc > 1 ? std::stoull(argv[1]) : 200) * 1'000'000,
                   (argc > 2 ? std::stoull(argv[2]) : 4000) * 1'000'000,
                   argc > 3 ? test::read_file(argv[3]) : bench::simulated_mps_log());
  } catch (const std::exception& error) {
    fmt::print(stderr, "import_bench: {}\n", error.what());
    return 1;
  }
  return 0;
}
