// Questions that a picture cannot answer: which event is this, where is the next like it, and what
// does this range hold.
#pragma once

#include <compare>
#include <functional>
#include <stop_token>

#include "viewer/timeline/intervals.hpp"
#include "viewer/timeline/names.hpp"

namespace telltale::view {

/// Names one event, and orders all of them.
struct Position {
  Time time = 0;
  trace::StreamId stream = 0;
  std::uint64_t sequence = 0;

  auto operator<=>(const Position&) const = default;
};

/// False if there is no such event.
bool visit_event(const trace::Reader& reader, Position position,
                 const std::function<void(const trace::Event&)>& visit);

/// What a mark says of the event that it stands for.
struct Likeness {
  std::vector<trace::StreamId> streams;
  Time time = 0;
  std::string type;
  std::string subject = {};
  Time duration = 0;
};

/// Of the events with that time and type, the one that agrees best in the rest.
std::optional<Position> identify(const trace::Reader& reader, const Likeness& likeness);

struct OpenSpan {
  Position position;
  Time duration = 0;
  std::string title;
};

/// Where each stream was, in processes that have not closed their recordings. The outermost first.
std::vector<OpenSpan> open_spans(const trace::Reader& reader);

struct Search {
  /// Part of a title, a type's name, a symbol, a string, an enumerator or a label, in any case of
  /// ASCII letters; or an address, such as 0x7f00. Every event matches the empty text.
  std::string text;
  Position start;  ///< Is itself left out.
  bool backwards = false;
  std::optional<trace::StreamId> stream = {};
};

std::optional<Position> find_next(const trace::Reader& reader, const Search& search,
                                  const std::stop_token& stop = {});

struct Tally {
  std::uint32_t name = 0;
  std::uint64_t count = 0;
  bool span = false;
  double total = 0;  ///< Nanoseconds inside the window. Recursion counts once.
  Time longest = 0;  ///< The whole of the longest span, which is at `longest_at`.
  Position longest_at;
};

/// The spans and instants in the window, by name: the most time first, then the most events.
std::vector<Tally> tally(const trace::Reader& reader, Names& names,
                         const std::vector<trace::StreamId>& streams, Window window,
                         const std::stop_token& stop = {});

/// Of the samples of one counter's field.
struct LevelTally {
  std::uint32_t name = 0;
  const trace::Field* field = nullptr;
  std::uint64_t count = 0;
  double least = 0;
  double sum = 0;
  double most = 0;
};

std::vector<LevelTally> tally_levels(const trace::Reader& reader, Names& names,
                                     const std::vector<trace::StreamId>& streams, Window window,
                                     const std::stop_token& stop = {});

}  // namespace telltale::view
