// Counts messages: in all, by size, and by sender and receiver.
#pragma once

#include <array>

#include "analysis/par/words.hpp"
#include "model/key_index.hpp"
#include "model/messages/messages.hpp"

namespace telltale::analysis::par {

struct Volume {
  std::uint64_t messages = 0;
  std::uint64_t bytes = 0;

  void add(const Volume& more) {
    messages += more.messages;
    bytes += more.bytes;
  }
};

struct Route {
  Rank sender = 0;
  Rank receiver = 0;
  Volume volume;
};

struct MessageCounts {
  std::uint64_t matched = 0;
  std::uint64_t uncertain = 0;  ///< Of the matched.
  std::uint64_t unmatched_sends = 0;
  std::uint64_t unmatched_receives = 0;
  std::uint64_t early = 0;  ///< Received before they were sent.
  /// The rest count every message whose send was recorded.
  Volume sent;
  /// By the bits in the size: 0, 1, 2-3, 4-7 bytes and so on.
  std::array<Volume, 65> sizes = {};
  /// By sender, then receiver. Each rank here stands for the `ranks_per_route` from it on.
  std::vector<Route> matrix;
  Rank ranks_per_route = 1;
};

class Tally {
 public:
  /// Beyond this many routes, neighbouring ranks are counted together.
  static constexpr std::size_t default_max_routes = 1'048'576;

  /// Counts the messages sent in the window, and those received in it whose send is unknown.
  Tally(Time from, Time to, std::size_t max_routes = default_max_routes)
      : from_(from), to_(to), max_routes_(max_routes) {}

  void add(std::span<const Message> messages);
  MessageCounts finish();

 private:
  void add_route(Rank sender, Rank receiver, const Volume& volume);
  void coarsen();

  Time from_;
  Time to_;
  std::size_t max_routes_;
  model::KeyIndex routes_;
  MessageCounts counts_;
};

}  // namespace telltale::analysis::par
