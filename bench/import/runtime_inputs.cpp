#include <fmt/format.h>

#include <fstream>
#include <random>

#include "inputs.hpp"

namespace telltale::bench {
namespace {

/// `round(text, number, random)` appends some records and gives their count.
template <class Round>
Made repeat_rounds(const std::string& path, std::uint64_t bytes, std::string text, Round round) {
  std::ofstream out(path, std::ios::binary);
  std::minstd_rand random(1);
  Made made{path};
  for (std::uint64_t number = 0; made.bytes < bytes; ++number, text.clear()) {
    made.records += round(text, number, random);
    made.bytes += text.size();
    out << text;
  }
  return made;
}

}  // namespace

Made make_jdk_log(const test::TempFolder& folder, std::uint64_t bytes) {
  return repeat_rounds(folder / "gc.log", bytes, "", [](auto& text, auto id, auto& random) {
    const double time = static_cast<double>(id) * 0.05 + 0.02;
    const auto line = [&](const char* tags, const std::string& message) {
      text += fmt::format("[{:.3f}s][info][{:12}] GC({}) {}\n", time, tags, id, message);
    };
    const std::string title = "Pause Young (Normal) (G1 Evacuation Pause)";
    line("gc,start", title);
    line("gc,task", "Using 8 workers of 8 for evacuation");
    for (const char* phase : {"Pre Evacuate Collection Set", "Merge Heap Roots",
                              "Evacuate Collection Set", "Post Evacuate Collection Set", "Other"}) {
      line("gc,phases", fmt::format("  {}: 0.{}ms", phase, random() % 10));
    }
    for (const char* space : {"Eden", "Survivor", "Old", "Humongous"}) {
      line("gc,heap", fmt::format("{} regions: {}->{}", space, random() % 99, random() % 9));
    }
    line("gc,metaspace",
         "Metaspace: 2257K(2432K)->2257K(2432K) NonClass: 1997K(2112K)->1997K(2112K) Class: "
         "260K(320K)->260K(320K)");
    line("gc", fmt::format("{} {}M->{}M(512M) 5.{:03}ms", title, 300 + random() % 99, random() % 99,
                           random() % 1000));
    line("gc,cpu", "User=0.01s Sys=0.00s Real=0.01s");
    return 14;
  });
}

Made make_v8_log(const test::TempFolder& folder, std::uint64_t bytes) {
  return repeat_rounds(folder / "out.txt", bytes, "", [](auto& text, auto number, auto& random) {
    text += fmt::format(
        "[4711:0x18853360] {:8} ms: Scavenge 2{}.3 (45.4) -> 1{}.8 (46.4) MB, 2.{:02} / 0.00 ms  "
        "(average mu = 1.000, current mu = 1.000) allocation failure; \n",
        10 + number * 10, random() % 10, random() % 10, random() % 100);
    return 1;
  });
}

Made make_go_log(const test::TempFolder& folder, std::uint64_t bytes) {
  return repeat_rounds(folder / "err.txt", bytes, "", [](auto& text, auto number, auto& random) {
    text += fmt::format(
        "gc {} @{:.3f}s 3%: 0.0{}+3.8+0.007 ms clock, 0.025+4.1/0.12/0+0.014 ms cpu, 2{}->30->14 "
        "MB, "
        "30 MB goal, 0 MB stacks, 0 MB globals, 8 P\n",
        number + 1, static_cast<double>(number) * 0.01, 10 + random() % 90, random() % 10);
    return 1;
  });
}

Made make_chrome_json(const test::TempFolder& folder, std::uint64_t bytes) {
  return repeat_rounds(
      folder / "trace.json", bytes, "[", [](auto& text, auto number, auto& random) {
        const auto thread = 100 + random() % 8;
        const auto task = random() % 50;
        const auto event = [&](char phase, std::uint64_t after, const std::string& arguments) {
          text += fmt::format(
              R"({{"pid":100,"tid":{},"ts":{},"tts":{},"ph":"{}","cat":"toplevel,app",)"
              R"("name":"Scheduler::RunTask{}","dur":7,"tdur":6,"args":{{{}}}}},)",
              thread, 3'000'000'000 + number * 40 + after, number * 4, phase, task, arguments);
        };
        event('B', 0, fmt::format(R"("source":"timer","id":{})", number));
        event('X', 5, "");
        event('X', 15, fmt::format(R"("size":{})", random() % 9999));
        event('E', 30, "");
        return 4;
      });
}

}  // namespace telltale::bench
