#include "model/messages/requests.hpp"

#include <cassert>
#include <utility>

#include "model/nearly_sorted.hpp"

namespace telltale::model {

void Requests::settle_sends(ProcessTraffic& process) {
  std::vector<SendEnd>& sends = process.ends.sends;
  constexpr Time too_short_to_have_waited = 1000;
  sort_nearly_sorted(std::span(begun),
                     [](const Begun& request) { return std::pair(request.id, request.time); });
  bool any_cancelled = false;
  for (const Over& end : over) {
    if (!end.cancelled && end.until - end.from <= too_short_to_have_waited) continue;
    const Begun* request = bearer_at(std::span(begun), &Begun::id, end.id, end.until);
    if (request == nullptr) continue;
    SendEnd& send = sends[request->send];
    if (end.cancelled) {
      any_cancelled = send.cancelled = true;
      process.cancelled_sends.emplace_back(send.stream, send.time);
    } else {
      send.hold = static_cast<std::uint32_t>(process.holds.size());
      process.holds.push_back({std::max(end.from, send.time), end.until, end.stream});
    }
  }
  if (any_cancelled) std::erase_if(sends, [](const SendEnd& send) { return send.cancelled; });
  begun.clear();
  over.clear();
}

void Requests::settle_receives(const std::vector<ReceiveEnd>& receives,
                               std::span<StreamTraffic> streams) {
  assert(std::ranges::is_sorted(receives, {}, &ReceiveEnd::turn));
  sort_nearly_sorted(std::span(posted), &Posted::turn);
  auto post = posted.begin();
  for (const ReceiveEnd& receive : receives) {
    while (post != posted.end() && post->turn < receive.turn) ++post;
    if (post == posted.end()) break;
    if (post->turn != receive.turn) continue;
    StreamTraffic& stream = streams[receive.stream];
    stream.postings.resize(stream.arrivals.size(), -time_limit);
    stream.postings[receive.arrival] = post->time;
  }
  posted.clear();
}

}  // namespace telltale::model
