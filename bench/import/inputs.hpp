// Large foreign files, made up from a fixed seed.
#pragma once

#include <cstdint>
#include <string>

#include "support/files.hpp"

namespace telltale::bench {

struct Made {
  std::string path;  ///< The file to give the tool.
  std::uint64_t bytes = 0;
  std::uint64_t records = 0;
};

/// A log of version 2.0.0 from a copying collector, with every kind switched on.
std::string simulated_mps_log();

/// Repeats a binary log of version 2.0.0, later in time each round, until there are `bytes`.
Made repeat_mps_log(const test::TempFolder& folder, std::string log, std::uint64_t bytes,
                    bool as_text);

Made make_projections(const test::TempFolder& folder, std::uint64_t bytes);
Made make_tracecore(const test::TempFolder& folder, std::uint64_t bytes);
Made make_feed(const test::TempFolder& folder, std::uint64_t bytes);
Made make_jdk_log(const test::TempFolder& folder, std::uint64_t bytes);
Made make_v8_log(const test::TempFolder& folder, std::uint64_t bytes);
Made make_go_log(const test::TempFolder& folder, std::uint64_t bytes);
Made make_chrome_json(const test::TempFolder& folder, std::uint64_t bytes);

}  // namespace telltale::bench
