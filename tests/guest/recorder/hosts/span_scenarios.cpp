// Spans that begin, move and end in any order, against a plain account of what was asked for.
#include <csignal>
#include <list>
#include <random>

#include "host.hpp"

namespace host {
namespace {

using Work = telltale::OpenSpan<std::uint32_t, std::string_view>;

struct Open {
  std::uint32_t id;
  Work span;
};

const std::string text(300, 'x');

// Usage: shuffled_spans SEED MOST_OPEN. Prints the ids that are still open, and is killed.
SCENARIO(shuffled_spans) {
  std::mt19937 random(static_cast<std::uint32_t>(argument(0)));
  std::list<Open> open;
  std::uint32_t next_id = 0;
  while (next_id < 20'000) {
    if (open.empty() || (open.size() < argument(1) && random() % 2 == 0)) {
      const std::uint32_t id = next_id++;
      open.push_back(
          {id, work.begin(id, std::string_view(text).substr(0, id % 7 == 0 ? 300 : id % 50))});
      continue;
    }
    const auto chosen = std::next(open.begin(), static_cast<long>(random() % open.size()));
    if (random() % 100 == 0) {
      std::thread([&] { chosen->span.end(); }).join();
    } else if (random() % 10 == 0) {
      open.push_back({chosen->id, std::move(chosen->span)});
    }
    open.erase(chosen);
  }
  for (const Open& still : open) say(std::to_string(still.id));
  raise(SIGKILL);
}

// Spans on either side of a threshold of 20 ms and a trigger of 60 ms, each after short ones, so
// that it begins inline.
SCENARIO(spans_around_bounds) {
  REQUIRE(telltale_set_threshold("test.work", argument(0) * 1'000'000) == 0);
  REQUIRE(telltale_set_trigger("test.work", 60'000'000) == 0);
  for (const int milliseconds : {21, 70}) {
    for (int i = 0; i < 3000; ++i) work.begin(0, "short").end();
    const auto span = work.begin(static_cast<std::uint32_t>(milliseconds), "long");
    sleep_ms(milliseconds);
  }
}

}  // namespace
}  // namespace host
