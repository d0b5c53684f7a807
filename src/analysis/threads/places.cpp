#include "analysis/threads/places.hpp"

#include <algorithm>
#include <functional>
#include <set>

namespace telltale::analysis::threads {
namespace {

struct WeightedPath {
  Place frames;  ///< Never empty.
  double weight = 0;
};

bool has_name(const model::Frame* frame) {
  return !frame->function.starts_with("0x") && frame->function.find("+0x") == std::string::npos;
}

/// The program's named functions or, failing those, the next best. Recursion counts once.
Place telling_frames(Place frames) {
  const auto keep_if_any = [&](auto wanted) {
    if (std::ranges::any_of(frames, wanted)) std::erase_if(frames, std::not_fn(wanted));
  };
  keep_if_any([](const model::Frame* frame) { return !frame->is_library; });
  keep_if_any(has_name);
  std::set<std::string_view> seen;
  std::erase_if(frames,
                [&](const model::Frame* frame) { return !seen.insert(frame->function).second; });
  return frames;
}

template <class Key>
std::pair<Key, double> heaviest_of(const std::map<Key, double>& weights) {
  return *std::ranges::max_element(weights, {}, [](const auto& entry) { return entry.second; });
}

std::string_view central_function(const std::vector<WeightedPath>& paths) {
  struct Inclusive {
    double weight = 0;
    double depth_sum = 0;
  };
  double total = 0;
  std::map<std::string_view, double> own;
  std::map<std::string_view, Inclusive> inclusive;
  for (const WeightedPath& path : paths) {
    total += path.weight;
    own[path.frames.front()->function] += path.weight;
    for (std::size_t depth = 0; depth < path.frames.size(); ++depth) {
      Inclusive& sum = inclusive[path.frames[depth]->function];
      sum.weight += path.weight;
      sum.depth_sum += path.weight * static_cast<double>(depth);
    }
  }
  const auto [hottest, its_own] = heaviest_of(own);
  if (its_own >= total / 3) return hottest;
  std::map<std::string_view, double> nearness;
  for (const auto& [function, sum] : inclusive) {
    if (sum.weight > total / 2) nearness[function] = -sum.depth_sum / sum.weight;
  }
  return nearness.empty() ? hottest : heaviest_of(nearness).first;
}

/// Of the paths' innermost frames, all of one function, the line with the most weight.
const model::Frame* heaviest_line(const std::vector<WeightedPath>& paths) {
  std::map<int, double> lines;
  for (const WeightedPath& path : paths) lines[path.frames.front()->line] += path.weight;
  const int line = heaviest_of(lines).first;
  const auto on_line = [&](const WeightedPath& path) { return path.frames.front()->line == line; };
  return std::ranges::find_if(paths, on_line)->frames.front();
}

}  // namespace

Place place_of(model::Symbolizer& symbolizer, const StackWeights& weights) {
  std::vector<WeightedPath> paths;
  double total = 0;
  for (const auto& [stack, weight] : weights) {
    Place frames = telling_frames(symbolizer.frames(stack.process, stack.stack));
    if (frames.empty()) continue;
    paths.push_back({std::move(frames), weight});
    total += weight;
  }
  // If nothing is left once the usual is discounted, the place is the usual one.
  if (total <= 0) std::erase_if(paths, [](const WeightedPath& path) { return path.weight <= 0; });
  if (paths.empty()) return {};

  constexpr std::size_t most_frames = 12;
  Place place;
  for (std::string_view function = central_function(paths); place.size() < most_frames;) {
    double through = 0;
    for (WeightedPath& path : paths) {
      const auto at = std::ranges::find(path.frames, function, &model::Frame::function);
      path.frames.erase(path.frames.begin(), at);
      if (!path.frames.empty()) through += path.weight;
    }
    const auto ended = [](const WeightedPath& path) { return path.frames.empty(); };
    std::erase_if(paths, ended);
    place.push_back(heaviest_line(paths));

    std::map<std::string_view, double> callers;
    for (WeightedPath& path : paths) {
      path.frames.erase(path.frames.begin());
      if (!path.frames.empty()) callers[path.frames.front()->function] += path.weight;
    }
    if (callers.empty() || heaviest_of(callers).second <= through / 2) break;
    function = heaviest_of(callers).first;
  }
  return place;
}

bool calls_library(model::Symbolizer& symbolizer, StackRef stack,
                   std::initializer_list<std::string_view> words) {
  for (const model::Frame* frame : symbolizer.frames(stack.process, stack.stack)) {
    if (!frame->is_library) break;
    const auto is_in_name = [&](std::string_view word) {
      return frame->function.find(word) != std::string::npos;
    };
    if (std::ranges::any_of(words, is_in_name)) return true;
  }
  return false;
}

}  // namespace telltale::analysis::threads
