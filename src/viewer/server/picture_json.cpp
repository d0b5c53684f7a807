// Marks go as flat lists of numbers, each time as the difference from the one before.
#include <fmt/format.h>

#include <set>

#include "base/json.hpp"
#include "viewer/server/answers.hpp"

namespace telltale::view {
namespace {

constexpr std::size_t most_arrows = 3000;

class NumberList {
 public:
  template <class... Numbers>
  void add(Numbers... numbers) {
    (add_one(numbers), ...);
  }
  void write(Json& json, std::string_view key) {
    text_.back() = ']';
    json.key(key).literal(text_.size() == 1 ? "[]" : text_);
  }

 private:
  void add_one(std::integral auto number) {
    const fmt::format_int digits(number);
    text_.append(digits.data(), digits.size()).push_back(',');
  }
  void add_one(float number) { fmt::format_to(std::back_inserter(text_), "{},", number); }

  std::string text_ = "[";
};

class PictureWriter {
 public:
  PictureWriter(Reading& reading, Window window, std::uint64_t cells)
      : reading_(reading), window_(window), shift_(shift_for(window, cells)) {}

  std::string picture(std::span<const RowId> rows) {
    std::set<trace::ProcessId> processes;
    std::vector<trace::StreamId> streams;
    for (const RowId row : rows) {
      processes.insert(process_of(row));
      if (row.sort == RowSort::stream) streams.push_back(row.number);
    }
    std::ranges::sort(streams);
    const std::vector<Picture> pictures = reading_.timeline().draw(rows, window_, shift_);
    json_.object([&] {
      json_.member("step", trace::Time{1} << shift_);
      json_.array("rows", [&] {
        for (std::size_t i = 0; i < rows.size(); ++i)
          json_.object([&] { row(rows[i], pictures[i]); });
      });
      pauses({processes.begin(), processes.end()});
      arrows(streams);
      json_.object("names", [&] { names(); });
    });
    return std::move(text_);
  }

  std::string charts(trace::ProcessId process) {
    const RowId row{RowSort::counters, process};
    std::vector<Lane> lanes = reading_.timeline().draw({&row, 1}, window_, shift_)[0].lanes;
    const auto series = reading_.names().series(reading_.reader().processes()[process].recording);
    std::erase_if(lanes, [&](const Lane& lane) {
      return !reading_.names().name(series[lane.number].name).type.starts_with("gc.");
    });
    std::ranges::stable_sort(lanes, std::greater(), [](const Lane& lane) {
      return std::ranges::max(lane.marks, {}, &Mark::high).high;
    });
    json_.object([&] {
      json_.member("step", trace::Time{1} << shift_);
      json_.array("lanes", [&] { write_lanes(row.sort, lanes); });
      pauses({});
    });
    return std::move(text_);
  }

 private:
  [[nodiscard]] trace::ProcessId process_of(RowId row) const {
    if (row.sort == RowSort::counters) return row.number;
    return reading_.reader().streams()[row.number].process;
  }

  void marks(std::string_view key, LaneSort sort, const std::vector<Mark>& all) {
    NumberList list;
    for (trace::Time before = reading_.origin(); const Mark& mark : all) {
      list.add(trace::minus(mark.time, std::exchange(before, mark.time)), mark.count);
      if (sort == LaneSort::levels) {
        list.add(mark.low, mark.high, mark.last);
      } else {
        list.add(mark.name, sort == LaneSort::spans ? mark.weight : 0);
      }
    }
    list.write(json_, key);
  }

  void write_lanes(RowSort sort, const std::vector<Lane>& lanes) {
    for (const Lane& lane : lanes) {
      json_.object([&] {
        json_.member("lane", lane.number);
        marks("marks", sort_of(sort, lane.number), lane.marks);
      });
      if (sort == RowSort::counters) continue;
      for (const Mark& mark : lane.marks) {
        if (mark.name >= named_.size()) named_.resize(mark.name + 1);
        named_[mark.name] = true;
      }
    }
  }

  void row(RowId id, const Picture& picture) {
    json_.array("lanes", [&] { write_lanes(id.sort, picture.lanes); });
    NumberList pending;
    for (const Pending& part : picture.pending) {
      pending.add(reading_.to_page(part.window.from), reading_.to_page(part.window.to),
                  part.events);
    }
    pending.write(json_, "pending");
    NumberList absent;
    for (const trace::Gap& gap : gaps_of(id)) {
      absent.add(reading_.to_page(gap.from), reading_.to_page(gap.to), gap.events,
                 gap.overwritten() ? 1 : 0);
    }
    absent.write(json_, "gaps");
  }

  /// Gaps less than a cell apart become one.
  [[nodiscard]] std::vector<trace::Gap> gaps_of(RowId id) const {
    std::vector<trace::Gap> gaps;
    for (const trace::Gap& gap : reading_.reader().gaps()) {
      const bool own = id.sort == RowSort::stream && gap.stream
                           ? gap.stream == id.number
                           : gap.process == process_of(id);  // Any stream may hold counters.
      if (!own || gap.to < window_.from || gap.from >= window_.to) continue;
      trace::Gap* last = gaps.empty() ? nullptr : &gaps.back();
      if (last == nullptr || last->overwritten() != gap.overwritten() || gap.from < last->from ||
          gap.from > trace::plus(last->to, trace::Time{1} << shift_)) {
        gaps.push_back(gap);
      } else {
        last->to = std::max(last->to, gap.to);
        last->events += gap.events;
      }
    }
    return gaps;
  }

  void pauses(const std::vector<trace::ProcessId>& processes) {
    const Pauses::Marks drawn = reading_.timeline().pauses().draw(window_, shift_, processes);
    marks("pauses", LaneSort::spans, drawn.all);
    json_.object("worldPauses", [&] {
      for (const auto& [process, own] : drawn.whole_world) {
        marks(std::to_string(process), LaneSort::spans, own);
      }
    });
  }

  void arrows(std::span<const trace::StreamId> streams) {
    const Arrows& all = reading_.timeline().arrows();
    std::vector<Arrow> found;
    json_.member("messages", all.find(window_, streams, most_arrows, found));
    json_.member("arrowEvery", all.sample_every());
    NumberList list;
    for (const Arrow& arrow : found) {
      list.add(reading_.to_page(arrow.sent), reading_.to_page(arrow.received), arrow.sender,
               arrow.receiver);
    }
    list.write(json_, "arrows");
  }

  void names() {
    for (std::uint32_t number = 0; number < named_.size(); ++number) {
      if (!named_[number]) continue;
      const Name& name = reading_.names().name(number);
      json_.object(std::to_string(number), [&] {
        json_.member("title", name.title);
        json_.member("type", name.type);
        json_.member("subject", name.subject);
        json_.member("open", name.open);
      });
    }
  }

  Reading& reading_;
  Window window_;
  unsigned shift_;
  std::string text_;
  Json json_{text_};
  std::vector<bool> named_;
};

}  // namespace

std::string picture_json(Reading& reading, const PictureRequest& request) {
  return PictureWriter(reading, request.window, request.cells).picture(request.rows);
}

std::string charts_json(Reading& reading, trace::ProcessId process, std::optional<Window> window) {
  constexpr std::uint64_t cells = 800;
  const Window whole{reading.extent().from, trace::plus(reading.extent().to, 1)};
  return PictureWriter(reading, window.value_or(whole), cells).charts(process);
}

}  // namespace telltale::view
