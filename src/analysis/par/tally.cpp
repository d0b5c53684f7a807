#include "analysis/par/tally.hpp"

#include <bit>

namespace telltale::analysis::par {

[[gnu::always_inline]] inline void Tally::add_route(Rank sender, Rank receiver,
                                                    const Volume& volume) {
  sender &= -counts_.ranks_per_route;
  receiver &= -counts_.ranks_per_route;
  const std::uint32_t index = routes_[{model::pair_of(sender, receiver), 0}];
  if (index == counts_.matrix.size()) counts_.matrix.push_back({sender, receiver, {}});
  counts_.matrix[index].volume.add(volume);
}

void Tally::coarsen() {
  counts_.ranks_per_route *= 2;
  routes_.clear();
  for (const Route& route : std::exchange(counts_.matrix, {})) {
    add_route(route.sender, route.receiver, route.volume);
  }
}

void Tally::add(std::span<const Message> messages) {
  for (const Message& message : messages) {
    const Time time = message.has_send() ? message.sent : message.received;
    if (time < from_ || time >= to_) continue;
    if (!message.has_send()) {
      ++counts_.unmatched_receives;
      continue;
    }
    ++(message.has_receive() ? counts_.matched : counts_.unmatched_sends);
    counts_.uncertain += message.has_receive() && !message.certain ? 1 : 0;
    const Volume one{1, message.bytes};
    counts_.sizes[std::bit_width(message.bytes)].add(one);
    if (message.sender != nobody && message.receiver != nobody) {
      add_route(message.sender, message.receiver, one);
    }
  }
  while (counts_.matrix.size() > max_routes_) coarsen();
}

MessageCounts Tally::finish() {
  for (const Volume& volume : counts_.sizes) counts_.sent.add(volume);
  std::ranges::sort(counts_.matrix, {},
                    [](const Route& route) { return std::pair(route.sender, route.receiver); });
  return std::move(counts_);
}

}  // namespace telltale::analysis::par
