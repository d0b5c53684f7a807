#include "report/profile/folded.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <string>

#include "analysis/threads/timelines.hpp"
#include "base/text.hpp"
#include "model/clocks/alignment.hpp"
#include "model/symbols/symbolizer.hpp"

namespace telltale::report {
namespace {

class FoldedTime final : public Result {
  using Timelines = analysis::threads::Timelines;

 public:
  FoldedTime(const Request& request, FoldedStates states)
      : reader_(request.reader), window_(request.window), symbolizer_(reader_) {
    const model::Threads threads(reader_);
    const Timelines timelines(reader_, threads, window_);
    for (model::ThreadId id = 0; id < threads.all().size(); ++id) {
      if (states.running) add_running(threads[id], timelines.of(id));
      if (states.blocked) add_blocked(threads[id], timelines.of(id), timelines);
    }
    layout = Layout::data;
    std::vector<std::string> subjects{"os.state"};
    if (states.running) subjects.emplace_back("os.sample");
    coverage = model::Coverage(reader_).about(std::move(subjects)).during(window_);
    if (!timelines.any()) {
      failure = "no thread was watched: `telltale record` does that, unless it is given --no-watch";
    }
    warnings_ = symbolizer_.warnings();
  }

  void text(Sink& out) const override {
    for (const auto& [stack, time] : lines_) out.print("{} {}\n", stack, time);
  }
  void json(Json& json) const override {
    json.objects("folded", lines_, [&](const auto& line) {
      json.member("stack", line.first);
      json.member("time_ns", line.second);
    });
  }
  [[nodiscard]] std::vector<std::string> warnings() const override { return warnings_; }

 private:
  /// Of one of its parts.
  [[nodiscard]] Time in_window(const analysis::threads::Slice& slice, Time part) const {
    return slice.likely(part, analysis::threads::overlap(slice.period, window_));
  }

  void add_running(const model::Thread& thread, const analysis::threads::Timeline& timeline) {
    Time unsampled = 0;
    for (const auto& slice : timeline.slices) {
      analysis::threads::accumulate(unsampled, in_window(slice, slice.running));
    }
    std::map<std::uint32_t, Time> by_stack;
    for (const auto& sample : analysis::threads::during(timeline.samples, window_)) {
      by_stack[sample.stack] += sample.weight;
      unsampled -= sample.weight;
    }
    for (const auto& [stack, time] : by_stack) add("running", thread, stack, "", time);
    add("running", thread, 0, "[not sampled]", unsampled);
  }

  void add_blocked(const model::Thread& thread, const analysis::threads::Timeline& timeline,
                   const Timelines& timelines) {
    std::map<analysis::threads::WaitId, Time> by_wait;
    for (const auto& slice : timeline.slices) {
      analysis::threads::accumulate(by_wait[slice.wait], in_window(slice, slice.blocked()));
    }
    for (const auto& [id, time] : by_wait) {
      const analysis::threads::Wait& wait = timelines.wait(id);
      add("blocked", thread, wait.stack, fmt::format("[{}]", name_of(wait.state)), time);
    }
  }

  /// Namesakes are counted together: a pool's workers are alike, and one tower reads better.
  void add(std::string line, const model::Thread& thread, std::uint32_t stack,
           std::string_view leaf, Time time) {
    if (time <= 0) return;
    const auto append = [&](std::string_view name) {
      std::string frame = printable(name);
      std::ranges::replace(frame, ';', ':');
      line += ';' + frame;
    };
    if (reader_.processes().size() > 1) {
      const trace::Process& process = reader_.processes()[thread.process];
      append(process.rank ? fmt::format("rank {}", *process.rank)
                          : fmt::format("pid {}", process.pid));
    }
    append(thread.name.empty() ? thread.label : thread.name);
    const std::vector<const model::Frame*> frames = symbolizer_.frames(thread.process, stack);
    std::for_each(frames.rbegin(), frames.rend(), [&](const model::Frame* frame) {
      append(frame->is_named || frame->module.empty() ? frame->function
                                                      : '[' + frame->module + ']');
    });
    if (!leaf.empty()) append(leaf);
    analysis::threads::accumulate(lines_[line], time);
  }

  const trace::Reader& reader_;
  Period window_;
  model::Symbolizer symbolizer_;
  std::map<std::string, Time> lines_;
  std::vector<std::string> warnings_;
};

}  // namespace

std::unique_ptr<Result> fold_thread_time(const Request& request, FoldedStates states) {
  if (request.unaligned != nullptr) model::align(*request.unaligned, request.progress);
  return std::make_unique<FoldedTime>(request, states);
}

}  // namespace telltale::report
