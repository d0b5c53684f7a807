// The definition of a lifetime, run as it is stated: trace the whole heap at every checkpoint at
// which a reference has been lost. It shares only the decoded events with the shadow heap.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "analysis/lifetimes/shadow_heap.hpp"

namespace telltale::lifetimes {

struct BruteForce {
  /// By serial, less 1. Nothing for a survivor.
  std::vector<std::optional<Moment>> deaths;
  /// Only uses after death, but all of them.
  Findings findings;
};

/// For a survey that has a graph. Time grows as events times live objects, memory as all objects.
BruteForce brute_force(const trace::Reader& reader, const Survey& survey,
                       const ProgressReport& progress = {});

struct Verification {
  static constexpr std::size_t differences_kept = 20;

  struct Difference {
    Birth object;
    std::optional<Moment> merlin;
    std::optional<Moment> brute_force;
  };

  std::uint64_t objects = 0;
  std::uint64_t different = 0;
  std::vector<Difference> differences;
  Findings findings;  ///< Of the brute force.
};

/// Compares the event, and the bytes allocated, at every death.
Verification verify(const trace::Reader& reader, const Survey& survey, const Tuning& tuning = {},
                    const ProgressReport& progress = {});

}  // namespace telltale::lifetimes
