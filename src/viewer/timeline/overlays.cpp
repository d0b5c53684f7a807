#include "viewer/timeline/overlays.hpp"

#include "model/messages/messages.hpp"

namespace telltale::view {

Pauses::Pauses(const trace::Reader& reader) : pauses_(analysis::gc::read_pauses(reader)) {}

Pauses::Marks Pauses::draw(Window window, unsigned shift,
                           std::span<const trace::ProcessId> processes) const {
  constexpr std::uint32_t lane = 1;
  Grid all(RowSort::stream, window, shift);
  std::map<trace::ProcessId, Grid> worlds;
  for (const trace::ProcessId process : processes) worlds.emplace(process, all);
  pauses_.for_each_in(all.window(), [&](const analysis::gc::Pause& pause) {
    const Mark mark{.time = pause.time, .weight = pause.duration, .count = 1, .name = pause.stream};
    all.add(lane, mark);
    if (!pause.world) return;
    if (const auto world = worlds.find(pause.process); world != worlds.end()) {
      world->second.add(lane, mark);
    }
  });
  const auto marks_of = [](const Grid& grid) {
    std::vector<Lane> lanes = grid.lanes();
    return lanes.empty() ? std::vector<Mark>{} : std::move(lanes[0].marks);
  };
  Marks marks{marks_of(all), {}};
  for (const auto& [process, grid] : worlds) marks.whole_world[process] = marks_of(grid);
  return marks;
}

Arrows::Arrows(const trace::Reader& reader) {
  std::vector<Arrow> arrows;
  std::uint64_t seen = 0;
  model::for_each_message(reader, [&](const model::Message& message) {
    if (!message.matched() || seen++ % sample_every_ != 0) return;
    if (arrows.size() == most_held) {
      for (std::size_t i = 0; i < most_held / 2; ++i) arrows[i] = arrows[2 * i];
      arrows.resize(most_held / 2);
      sample_every_ *= 2;
    }
    arrows.push_back(
        {message.sent, message.received, message.sender_stream, message.receiver_stream});
  });
  std::ranges::sort(arrows, {}, &Arrow::sent);
  arrows_ = Intervals<Arrow, bounds>(std::move(arrows));
}

std::optional<Arrow> Arrows::at(trace::StreamId stream, Time time) const {
  std::optional<Arrow> found;
  arrows_.for_each_in(window_of(time, 0), [&](const Arrow& arrow) {
    if ((arrow.sender == stream && arrow.sent == time) ||
        (arrow.receiver == stream && arrow.received == time))
      found = arrow;
  });
  return found;
}

std::uint64_t Arrows::find(Window window, std::span<const trace::StreamId> streams,
                           std::size_t most, std::vector<Arrow>& found) const {
  std::vector<char> wanted(streams.empty() ? 0 : streams.back() + 1);
  for (const trace::StreamId stream : streams) wanted[stream] = 1;
  const auto is_wanted = [&](trace::StreamId id) { return id < wanted.size() && wanted[id] != 0; };
  std::uint64_t count = 0;
  arrows_.for_each_in(window, [&](const Arrow& arrow) {
    if ((is_wanted(arrow.sender) || is_wanted(arrow.receiver)) && ++count <= most) {
      found.push_back(arrow);
    }
  });
  if (count > most) found.clear();
  return count * sample_every_;
}

}  // namespace telltale::view
