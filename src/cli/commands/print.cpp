#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <limits>
#include <queue>

#include "base/output.hpp"
#include "cli/command.hpp"
#include "cli/inputs.hpp"
#include "model/coverage.hpp"
#include "report/print/event_printer.hpp"
#include "report/print/selection.hpp"

namespace telltale::cli {
namespace {

/// Where one stream's last events are, so that only their blocks need decoding in full.
class StreamTail {
 public:
  void add(const trace::Batch& batch, std::uint64_t wanted) {
    const std::size_t first =
        batch.open ? 0 : batch.size - std::min<std::size_t>(batch.size, wanted);
    for (std::size_t row = first; row < batch.size; ++row) {
      const trace::Event event{&batch, row};
      if (batch.open) {
        earliest_open_ = std::min(earliest_open_, event.time());
        continue;
      }
      latest_.emplace(event.sequence(), event.time());
      if (latest_.size() > wanted) latest_.pop();
    }
  }

  [[nodiscard]] std::uint64_t first_sequence() const {
    return latest_.empty() ? UINT64_MAX : latest_.top().first;
  }
  /// The earliest start among the events to show; nothing if there are none. Empties this.
  std::optional<trace::Time> take_earliest_time() {
    if (latest_.empty() && earliest_open_ == never) return std::nullopt;
    trace::Time earliest = earliest_open_;
    for (; !latest_.empty(); latest_.pop()) earliest = std::min(earliest, latest_.top().second);
    return earliest;
  }

 private:
  using Place = std::pair<std::uint64_t, trace::Time>;
  static constexpr trace::Time never = std::numeric_limits<trace::Time>::max();

  std::priority_queue<Place, std::vector<Place>, std::greater<>> latest_;
  trace::Time earliest_open_ = never;
};

bool nobody_reads_output() {
  pollfd output{STDOUT_FILENO, 0, 0};
  return poll(&output, 1, 0) > 0;
}

/// Tells of the events that a follower has missed: as they mount up, since it may never end.
class MissedEvents {
 public:
  void tell_now_and_then(const trace::Reader& reader) {
    const auto now = std::chrono::steady_clock::now();
    if (now >= next_ && tell(reader)) next_ = now + std::chrono::seconds(5);
  }

  bool tell(const trace::Reader& reader) {
    const trace::Totals& totals = reader.totals();
    const std::pair counts(totals.lost, totals.overwritten);
    if (std::exchange(told_, counts) == counts) return false;
    warn(fmt::format("not shown so far: {} lost and {} overwritten",
                     format_count(totals.lost, "event"), format_count(totals.overwritten)));
    return true;
  }

 private:
  std::pair<std::uint64_t, std::uint64_t> told_;
  std::chrono::steady_clock::time_point next_;
};

class PrintCommand final : public Command {
  void declare(Options& options) override {
    options.flag("--json", json_, "Print JSON Lines");
    selection_.declare(options);
    options.window(range_);
    options.choice("--order", order_, {"time", "stream"},
                   "By time (the default), or stream by stream");
    options.count("-n,--last", last_, "Only each stream's last N events, and its open spans");
    options.flag("-f,--follow", follow_, "Go on printing events until the recording ends");
    inputs_.declare(options);
  }

  int run() override {
    if (follow_ && last_) throw UsageError("choose one of --follow and --last");
    if (!order_.empty() && (follow_ || last_)) {
      throw UsageError("--follow and --last have an order of their own, so take no --order");
    }
    EventPrinter printer(json_ ? EventPrinter::Form::json : EventPrinter::Form::text);
    if (follow_) {
      print_live(printer);
    } else {
      const trace::Reader& reader = inputs_.open();
      trace::Filter filter{.from = range_.from, .to = range_.to};
      selection_.apply(reader, filter);
      selection_.warn_of_unmatched();
      warn_of_absent_events(reader, filter);
      last_ ? print_last(reader, filter, printer) : print_all(reader, filter, printer);
      printer.flush();
      warn_of_absent_events(reader, filter);  // A large trace shows its damage as it is read.
    }
    return 0;
  }

  /// All but what the reader has warned of, and what lies beyond the ends of an excerpt.
  void warn_of_absent_events(const trace::Reader& reader, const trace::Filter& filter) {
    constexpr std::array told{"dropped",     "missing",       "damaged",
                              "overwritten", "between_files", "setting"};
    std::vector<std::string> subjects;
    for (const trace::TypeId type : filter.types.value())
      subjects.push_back(reader.types()[type].name);
    const auto coverage = model::Coverage(reader).about(subjects).during({filter.from, filter.to});
    for (const model::Unseen& unseen : coverage.unseen()) {
      if (std::ranges::count(told, unseen.kind) != 0) inputs_.warn_once(unseen.text);
    }
  }

  /// One run after another, since each has its own time axis.
  void print_all(const trace::Reader& reader, trace::Filter filter, EventPrinter& printer) {
    std::vector<std::vector<trace::StreamId>> streams_by_run(reader.runs().size());
    for (const trace::StreamId stream : filter.streams.value()) {
      streams_by_run[reader.processes()[reader.streams()[stream].process].run].push_back(stream);
    }
    Progress progress("Printing");
    const bool shows_progress =
        isatty(STDOUT_FILENO) == 0 && lseek(STDOUT_FILENO, 0, SEEK_CUR) >= 0;
    for (std::vector<trace::StreamId>& streams : streams_by_run) {
      filter.streams = std::move(streams);
      trace::EventCursor cursor =
          reader.events(filter, order_ == "stream" ? trace::Order::stream : trace::Order::time);
      for (std::uint16_t count = 0; const trace::Event* event = cursor.next();) {
        printer.print(reader, *event);
        if (++count == 0 && shows_progress) progress.update(cursor.progress());
      }
    }
  }

  void print_last(const trace::Reader& reader, const trace::Filter& filter, EventPrinter& printer) {
    std::vector<StreamTail> tails(reader.streams().size());
    trace::Filter places = filter;
    places.fields = 0;
    trace::BatchCursor batches = reader.batches(places);
    while (const trace::Batch* batch = batches.next()) tails[batch->stream].add(*batch, *last_);

    for (const trace::StreamId stream : *filter.streams) {
      const std::uint64_t first = tails[stream].first_sequence();
      const std::optional<trace::Time> earliest = tails[stream].take_earliest_time();
      if (!earliest) continue;
      trace::EventCursor cursor = reader.events({.types = filter.types,
                                                 .streams = std::vector{stream},
                                                 .from = std::max(filter.from, *earliest),
                                                 .to = filter.to},
                                                trace::Order::stream);
      while (const trace::Event* event = cursor.next()) {
        if (event->open() || event->sequence() >= first) printer.print(reader, *event);
      }
    }
  }

  void print_live(EventPrinter& printer) {
    using namespace std::chrono_literals;
    trace::Follower follower = inputs_.follow();
    MissedEvents missed;
    for (std::uint16_t count = 0; !follower.finished(); ++count) {
      const trace::Event* event = follower.next(0ms);
      if (event == nullptr || count == 0) missed.tell_now_and_then(follower.reader());
      if (event == nullptr) {
        printer.flush();
        inputs_.show_warnings(follower.reader());
        if (nobody_reads_output()) throw OutputClosed();
        event = follower.next(200ms);
      }
      const trace::Reader& reader = follower.reader();
      if (event != nullptr && selection_.has_type(reader, event->type()) &&
          selection_.has_stream(reader, event->stream()) &&
          model::overlaps(event->time(), event->duration(), range_.from, range_.to)) {
        printer.print(reader, *event);
      }
    }
    printer.flush();
    inputs_.show_warnings(follower.reader());
    missed.tell(follower.reader());
  }

  bool json_ = false;
  bool follow_ = false;
  std::string order_;
  std::optional<std::uint64_t> last_;
  Selection selection_;
  Period range_ = all_time;
  Inputs inputs_;
};

const Registration print_command{
    {.name = "print",
     .group = Group::reading,
     .summary = "Print events, one a line",
     .details = "A line gives the time in seconds, the stream's number and name, the type, a\n"
                "span's duration, and the fields. An address is followed by its label.",
     .examples = "telltale print run.tell | less\n"
                 "telltale print --type gc --from 1.5s --to 2s run.tell\n"
                 "telltale print --last 10 crashed.tell\n"
                 "telltale print --follow --json --type gc.pause server.tell"},
    make<PrintCommand>};

}  // namespace
}  // namespace telltale::cli
