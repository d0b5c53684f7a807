// Usage: export_bench [EVENTS]
// CPU time, with the system's, to export a trace of spans and instants to files in this folder.
#include <fmt/core.h>

#include <algorithm>
#include <ctime>
#include <filesystem>

#include "formats/common/export.hpp"
#include "viewer/sample.hpp"

int main(int argc, char** argv) {
  using namespace telltale;
  const std::uint64_t events = argc > 1 ? std::stoull(argv[1]) : 20'000'000;
  const std::string input = "export-bench.tell";
  const std::string output = "export-bench.out";
  for (const std::size_t threads : {1, 16}) {
    test::SampleTrace sample(input, threads);
    sample.add_events(events);
    sample.writer().close();
    for (const std::string_view name : {"perfetto", "ctf"}) {
      const std::clock_t start = std::clock();
      const trace::Reader reader(input);
      std::ranges::find(exports::formats(), name, &exports::Format::name)
          ->write(reader, output, {});
      const double seconds = static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC;
      fmt::print("{:8} {:2} threads: {:5.1f} million events per CPU-second (target: 5)\n", name,
                 threads, static_cast<double>(reader.totals().events) / seconds / 1e6);
      std::filesystem::remove_all(output);
    }
  }
  std::filesystem::remove(input);
}
