#include "model/threads.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>
#include <numeric>
#include <string_view>
#include <tuple>

namespace telltale::model {
namespace {

/// A thread that emits from a destructor gets a new stream at once. The kernel takes longer than
/// this to come round to a thread's id again.
constexpr double longest_break_ns = 1e8;

}  // namespace

Threads::Threads(const trace::Reader& reader) : by_stream_(reader.streams().size()) {
  const std::vector<trace::Stream>& streams = reader.streams();
  std::vector<trace::StreamId> order(streams.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](trace::StreamId id) {
    return std::tuple(streams[id].process, streams[id].thread, streams[id].start);
  });

  std::array<bool, 2> has_stream{};  // Of the last thread: one of its own, and an observed one.
  for (const trace::StreamId id : order) {
    const trace::Stream& stream = streams[id];
    bool& has_such = has_stream[stream.observed ? 1 : 0];
    const auto continues = [&](const Thread& last) {
      const double pause = static_cast<double>(stream.start) - static_cast<double>(last.end);
      return stream.thread != 0 && last.process == stream.process && last.tid == stream.thread &&
             (!has_such || pause <= longest_break_ns);
    };
    if (threads_.empty() || !continues(threads_.back())) {
      threads_.push_back({stream.process, stream.thread, {}, {}, {}, stream.start, stream.end});
      has_stream = {};
    }
    Thread& thread = threads_.back();
    const bool names_it = thread.name.empty() || (!stream.observed && !has_such);
    if (names_it && !stream.name.empty()) thread.name = stream.name;
    has_such = true;
    thread.streams.push_back(id);
    thread.end = std::max(thread.end, stream.end);
    by_stream_[id] = static_cast<ThreadId>(threads_.size() - 1);
  }
  give_labels();
}

void Threads::give_labels() {
  std::map<std::pair<trace::ProcessId, std::string_view>, std::size_t> namesakes;
  std::map<std::pair<trace::ProcessId, std::int64_t>, std::size_t> bearers;
  for (const Thread& thread : threads_) {
    ++namesakes[{thread.process, thread.name}];
    ++bearers[{thread.process, thread.tid}];
  }
  for (Thread& thread : threads_) {
    const bool tid_tells = thread.tid != 0 && bearers[{thread.process, thread.tid}] == 1;
    const std::string number = tid_tells ? fmt::format("tid {}", thread.tid)
                                         : fmt::format("stream {}", thread.streams.front());
    if (thread.name.empty()) {
      thread.label = number;
    } else if (namesakes[{thread.process, thread.name}] > 1) {
      thread.label = fmt::format("{} ({})", thread.name, number);
    } else {
      thread.label = thread.name;
    }
  }
}

std::optional<ThreadId> Threads::find(trace::ProcessId process, std::int64_t tid,
                                      trace::Time time) const {
  const auto place = [](const Thread& each) {
    return std::tuple(each.process, each.tid, each.start);
  };
  const auto bears_it = [&](const Thread& each) {
    return each.process == process && each.tid == tid;
  };
  auto found = std::ranges::upper_bound(threads_, std::tuple(process, tid, time), {}, place);
  if (found != threads_.begin() && bears_it(found[-1])) --found;
  if (tid == 0 || found == threads_.end() || !bears_it(*found)) return std::nullopt;
  return static_cast<ThreadId>(found - threads_.begin());
}

}  // namespace telltale::model
