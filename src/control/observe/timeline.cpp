#include "control/observe/timeline.hpp"

#include <algorithm>
#include <array>

namespace telltale::control::observe {
namespace {

/// Moves as much of `credit` as fits into the rest of `piece`. A thread runs after it has waited
/// for a processor, and pieces are filled from the latest back, so running time goes first.
void fill(Piece& piece, Piece& credit) {
  for (Time Piece::*part : {&Piece::running, &Piece::queued, &Piece::throttled}) {
    const Time moved = std::min(credit.*part, piece.rest());
    piece.*part += moved;
    credit.*part -= moved;
  }
}

bool is_nearly_all(const Piece& piece, Time Piece::*part) {
  return piece.*part >= (piece.end - piece.start) / 50 * 49;
}

bool can_join(const Piece& first, const Piece& next) {
  if (first.wait || next.wait) {
    return first.wait && next.wait && first.active() == 0 && next.active() == 0 &&
           first.turns == 0 && next.turns == 0 && *first.wait == *next.wait;
  }
  if (next.end - first.start > 100 * millisecond) return false;
  return std::ranges::any_of(
      std::array{&Piece::running, &Piece::queued, &Piece::throttled},
      [&](Time Piece::*part) { return is_nearly_all(first, part) && is_nearly_all(next, part); });
}

}  // namespace

void Timeline::add(const Look& look) {
  static const auto unseen_wait = std::make_shared<const Wait>();
  // The counters go back when one thread's exec gives it another's id.
  const Schedule& was = last_.schedule;
  const Time queued = std::max<Time>(0, look.schedule.queued - was.queued);
  Piece credit{.running = std::max<Time>(0, look.schedule.running - was.running),
               .queued = queued - std::min(queued, look.throttled),
               .throttled = std::min(queued, look.throttled)};

  Piece piece{.start = last_.time,
              .end = std::max(look.time, last_.time),
              .turns = std::max(look.schedule.turns, was.turns) - was.turns,
              .wait = look.wait ? look.wait : last_.wait};
  if (!piece.wait && look.yielded) piece.wait = unseen_wait;
  Order order = Order::unknown;
  if (last_.wait && !look.wait && piece.turns <= 1) order = Order::wait_first;
  if (!last_.wait && look.wait && piece.turns == 0) order = Order::wait_last;

  // Time in which it cannot have been blocked has the first claim.
  if (piece.wait) {
    for (auto held = held_.rbegin(); held != held_.rend() && !held->piece.wait; ++held) {
      fill(held->piece, credit);
    }
  }
  held_.push_back({piece, order});
  for (auto held = held_.rbegin(); held != held_.rend() && credit.active() != 0; ++held) {
    fill(held->piece, credit);
  }
  last_ = look;
  last_.time = piece.end;
  while (look.wait && !held_.empty()) finish_oldest();
}

void Timeline::stay(Time time) {
  if (!last_.wait || time <= last_.time) return;
  held_.push_back({{.start = last_.time, .end = time, .wait = last_.wait}, Order::wait_first});
  last_.time = time;
}

void Timeline::release(Time time) {
  while (!held_.empty() && held_.front().piece.end < time) finish_oldest();
  if (growing_ && growing_->start < time) flush();
}

void Timeline::settle() {
  constexpr Time longest_tick = 10 * millisecond;
  if (!held_.empty() && held_.back().piece.running != 0) {
    Piece uncounted{.running = longest_tick};
    for (auto held = held_.rbegin(); held != held_.rend() && !held->piece.wait; ++held) {
      fill(held->piece, uncounted);
    }
  }
  while (!held_.empty()) finish_oldest();
  flush();
}

void Timeline::finish_oldest() {
  auto [piece, order] = std::move(held_.front());
  held_.pop_front();
  // Runnable, yet not running: still in the queue, or its processor served interrupts or another
  // virtual machine.
  if (!piece.wait) piece.queued += piece.rest();
  if (piece.rest() == 0) piece.wait = nullptr;
  if (!piece.wait || order == Order::unknown || piece.active() == 0) return put(piece);

  Piece waiting{.start = piece.start, .end = piece.end, .wait = std::move(piece.wait)};
  piece.wait = nullptr;
  if (order == Order::wait_first) {
    waiting.end = piece.start = piece.end - piece.active();
    put(waiting);
    put(piece);
  } else {
    waiting.start = piece.end = piece.start + piece.active();
    put(piece);
    put(waiting);
  }
}

void Timeline::put(const Piece& piece) {
  if (piece.end == piece.start) return;
  if (!growing_ || !can_join(*growing_, piece)) {
    flush();
    growing_ = piece;
    return;
  }
  growing_->end = piece.end;
  growing_->running += piece.running;
  growing_->queued += piece.queued;
  growing_->throttled += piece.throttled;
  growing_->turns += piece.turns;
}

void Timeline::flush() {
  if (growing_) output_(*growing_);
  growing_.reset();
}

}  // namespace telltale::control::observe
