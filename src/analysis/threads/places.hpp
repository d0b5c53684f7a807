// Names the place in the code that some weighted stacks have in common.
#pragma once

#include <compare>
#include <cstdint>
#include <initializer_list>
#include <map>
#include <string_view>
#include <vector>

#include "model/symbols/symbolizer.hpp"

namespace telltale::analysis::threads {

struct StackRef {
  trace::ProcessId process = 0;
  std::uint32_t stack = 0;

  auto operator<=>(const StackRef&) const = default;
};

/// A negative weight discounts what is usual.
using StackWeights = std::map<StackRef, double>;

/// A function of the program's own, then the callers that most of its weight came through. Empty
/// if there is no stack. The frames are the symbolizer's.
using Place = std::vector<const model::Frame*>;

/// The function with the most weight of its own or, if that is spread thin, the innermost one that
/// holds most of the weight with its callees.
Place place_of(model::Symbolizer& symbolizer, const StackWeights& weights);

/// Whether one of these is in the name of a library function that the program had called.
bool calls_library(model::Symbolizer& symbolizer, StackRef stack,
                   std::initializer_list<std::string_view> words);

}  // namespace telltale::analysis::threads
