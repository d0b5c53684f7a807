#include "formats/tuningfork/timers.hpp"

#include <algorithm>

namespace telltale::import::tuningfork {
namespace {

bool take_prefix(std::string_view& text, std::string_view prefix) {
  if (!text.starts_with(prefix)) return false;
  text.remove_prefix(prefix.size());
  return true;
}

}  // namespace

std::optional<Timers::Edge> Timers::edge_for(std::string_view type_name) {
  const bool per_feedlet = take_prefix(type_name, "Feedlet ");
  const bool start = take_prefix(type_name, "Interval Start: ");
  if (!start && !take_prefix(type_name, "Interval Stop: ")) return std::nullopt;
  const std::string name(type_name.empty() ? "unnamed" : type_name);
  const auto [entry, added] = numbers_.try_emplace({name, per_feedlet}, timers_.size());
  if (added) {
    timers_.push_back({writer_.define({.name = "timer." + name,
                                       .shape = trace::Shape::span,
                                       .description = "From the timer's start to its stop"}),
                       per_feedlet});
  }
  return Edge{entry->second, start};
}

void Timers::take(Edge edge, trace::Writer::Stream feedlet, trace::Time time) {
  Timer& timer = timers_[edge.timer];
  if (!timer.per_feedlet) {
    (edge.start ? timer.starts : timer.stops).push_back(time);
  } else if (edge.start) {
    timer.running.begin(feedlet, time);
  } else {
    stop(timer, feedlet, time);
  }
}

void Timers::stop(Timer& timer, trace::Writer::Stream stream, trace::Time time) {
  if (const auto span = timer.running.end(stream)) {
    Output{writer_, stream}.span(timer.type, span->start, time);
  } else {
    ++stops_without_start_;
  }
}

void Timers::pair_across_feedlets(Timer& timer, trace::Writer::Stream feed) {
  std::ranges::sort(timer.starts);
  std::ranges::sort(timer.stops);
  auto start = timer.starts.begin();
  for (const trace::Time time : timer.stops) {
    // At equal times a running timer stops first, and one at rest starts first.
    while (start != timer.starts.end() &&
           (*start < time || (*start == time && timer.running.innermost() == nullptr))) {
      timer.running.begin(feed, *start++);
    }
    stop(timer, feed, time);
  }
  while (start != timer.starts.end()) timer.running.begin(feed, *start++);
}

void Timers::finish(trace::Writer::Stream feed, trace::Time end) {
  for (Timer& timer : timers_) {
    if (!timer.per_feedlet) pair_across_feedlets(timer, feed);
    for (const auto& span : timer.running.end_all()) {
      Output{writer_, span.key}.span(timer.type, span.start, end, {}, true);
    }
  }
}

}  // namespace telltale::import::tuningfork
