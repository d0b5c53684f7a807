// What must be known of a log before its first event can be given a time and a place.
#pragma once

#include <cstdint>
#include <optional>

#include "formats/mps/clock.hpp"
#include "formats/mps/log.hpp"

namespace telltale::import::mps {

struct Survey {
  /// It ends at the first clock sync after this many records, which is the same place in every
  /// form of a log.
  static constexpr std::uint64_t length = 250'000;

  std::uint64_t first_ticks = 0;
  std::optional<Rate> rate;
  /// As the MPS wrote it, and not sorted by the user.
  bool newest_first = true;
  /// Some records are older than a clock sync before them, so batches alone do not give the order.
  bool out_of_batch = false;
};

Survey survey(Log& log, const Table& table, Form form);

}  // namespace telltale::import::mps
