#include "guest/watcher/watcher.hpp"

#include <sys/resource.h>

#include <cerrno>

#include "guest/drain/drain.hpp"
#include "guest/drain/tending.hpp"
#include "guest/watcher/deputy.hpp"

namespace telltale::watcher {
namespace {

/// When no host has emitted for this long, it is also the time between rounds.
constexpr std::int64_t idle_period = ring::second;
/// With many hosts the rounds slow down, so that they take a bounded share of a core.
constexpr std::int64_t period_for_each_ward = 200'000;

}  // namespace

Watcher::Watcher(const Estate& estate, Sockets& sockets, ring::FileListener* listener)
    : estate_(estate),
      lines_(sockets),
      batch_(drain::drain_batch_size),
      means_{estate_, listener, ring::Workspace(workspace_.memory()), batch_.memory()} {
  // Two for each host.
  rlimit descriptors{};
  getrlimit(RLIMIT_NOFILE, &descriptors);
  descriptors.rlim_cur = descriptors.rlim_max;
  setrlimit(RLIMIT_NOFILE, &descriptors);
}

Watcher::~Watcher() {
  for (std::uint64_t index = 0; index < places_used_; ++index) places_[index].ward.reset();
  places_.release();
}

void Watcher::step(std::int64_t longest) {
  std::int64_t wait = longest;
  if (wards_ != 0) {
    const std::int64_t until_round = std::max<std::int64_t>(next_round_ - ring::monotonic_now(), 0);
    wait = longest < 0 ? until_round : std::min(longest, until_round);
  }
  lines_.poll(*this, first_woken_plus_one_ != 0 ? 0 : wait);
  serve_woken();
  if (!lines_.is_held() && hung_up_at_ == 0) hung_up_at_ = next_round_ = ring::monotonic_now();
  if (wards_ != 0 && ring::monotonic_now() >= next_round_) look_round();
}

void Watcher::catch_up() {
  // A host that goes on calling must not keep the caller for good.
  for (int turn = 0; turn < 1000 && lines_.poll(*this, 0); ++turn) serve_woken();
  serve_woken();
  look_round();
}

void Watcher::receive(const Request& request, Descriptors& descriptors) {
  if (!workspace_.ok()) return;
  switch (request.kind) {
    case Request::Kind::attach:
      return attach(request, descriptors);
    case Request::Kind::wake:
      if (place_for(request) != nullptr) wake(request.place);
      return;
    case Request::Kind::leave:
      next_round_ = 0;
      return;
    case Request::Kind::unreached:
      return write_unreached(estate_, request, means_.workspace);
    case Request::Kind::make_ring:
      return send_new_ring(estate_, request, descriptors[0].get());
    case Request::Kind::make_trace:
      return send_new_trace(estate_, request, descriptors[0].get());
    case Request::Kind::give_trace:
      return give_trace(request, descriptors[0].get());
  }
}

void Watcher::attach(const Request& request, Descriptors& files) {
  const bool reuses = first_free_plus_one_ != 0;
  const std::uint64_t index = reuses ? first_free_plus_one_ - 1 : places_used_;
  Place* const place = places_.reach(index);
  if (place == nullptr) return;
  if (!place->ward.emplace(means_).admit(request, files, index)) return place->ward.reset();
  if (reuses) first_free_plus_one_ = place->next_free_plus_one;
  places_used_ = std::max(places_used_, index + 1);
  place->dead_since = 0;
  if (++wards_ == 1) next_round_ = INT64_MAX;  // There have been no rounds for want of wards.
  ++live_wards_;
  wake(index);
}

void Watcher::give_trace(const Request& request, int socket) {
  Place* place = place_for(request);
  // The host may ask before it has seen its place.
  for (std::uint64_t index = 0; place == nullptr && index < places_used_; ++index) {
    place = place_for({.kind = request.kind, .recording = request.recording, .place = index});
  }
  const int trace = place != nullptr ? place->ward->current_trace() : -1;
  Reply reply{.error = trace < 0 ? ESTALE : 0};
  send_message(socket, bytes_of(reply), {trace, -1});
}

Watcher::Place* Watcher::place_for(const Request& request) {
  if (request.place >= places_used_) return nullptr;
  Place& place = places_[request.place];
  return place.ward && place.ward->recording() == request.recording ? &place : nullptr;
}

void Watcher::wake(std::uint64_t index) {
  last_active_ = ring::monotonic_now();
  next_round_ = std::min(next_round_, last_active_ + busy_period());
  Place& place = places_[index];
  if (std::exchange(place.is_woken, true)) return;
  place.next_woken_plus_one = std::exchange(first_woken_plus_one_, index + 1);
}

void Watcher::serve_woken() {
  for (std::uint64_t next = std::exchange(first_woken_plus_one_, 0); next != 0;) {
    const std::uint64_t index = next - 1;
    Place& place = places_[index];
    next = place.next_woken_plus_one;
    place.is_woken = false;
    if (place.ward && place.dead_since == 0 && place.ward->serve()) wake(index);
  }
}

std::int64_t Watcher::busy_period() const {
  return std::clamp(static_cast<std::int64_t>(wards_) * period_for_each_ward, drain::tick_period,
                    idle_period);
}

void Watcher::look_round() {
  const std::int64_t now = ring::monotonic_now();
  for (std::uint64_t index = 0; index < places_used_; ++index) {
    Place& place = places_[index];
    if (!place.ward) continue;
    const Ward::Found found = place.ward->look(idle_period);
    if (found == Ward::Found::active) last_active_ = now;
    if (found == Ward::Found::idle || found == Ward::Found::active) continue;
    if (place.dead_since == 0) {
      place.dead_since = now;
      --live_wards_;
    }
    if (found == Ward::Found::dead) {
      if (!place.ward->is_urgent() && now - place.dead_since < idle_period) continue;
      place.ward->settle();
    }
    vacate(index);
  }
  std::int64_t period = now - last_active_ < idle_period ? busy_period() : idle_period;
  // A dying process lets go of the line and of its ring at nearly the same moment.
  if (hung_up_at_ != 0) period = std::min(period, now - hung_up_at_ + ring::millisecond);
  next_round_ = ring::monotonic_now() + period;
}

void Watcher::vacate(std::uint64_t index) {
  Place& place = places_[index];
  place.ward.reset();
  place.next_free_plus_one = std::exchange(first_free_plus_one_, index + 1);
  --wards_;
}

}  // namespace telltale::watcher
