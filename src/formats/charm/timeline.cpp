#include "formats/charm/timeline.hpp"

namespace telltale::import::charm {
namespace {

namespace par = domains::par;

/// A rank or a tag.
std::int32_t small_or_none(std::int64_t number) {
  return number >= 0 && number <= INT32_MAX ? static_cast<std::int32_t>(number) : TELLTALE_PAR_NONE;
}

std::uint64_t size_of(const Message& message) { return std::max<std::int64_t>(message.bytes, 0); }

}  // namespace

Timeline::Timeline(Run& run, const Output& output)
    : run_(run),
      output_(output),
      overhead_names_{output.writer.symbol("pack"), output.writer.symbol("unpack"),
                      output.writer.symbol("flush")} {
  output.declare<par::Task, par::Idle, par::Spawn, par::Overhead, par::Region, par::Untraced>();
}

void Timeline::send(trace::Time time, const Message& message, std::int64_t receivers) {
  output_.instant(time, par::Spawn{.receiver = TELLTALE_PAR_NONE,
                                   .tag = small_or_none(message.entry),
                                   .message = static_cast<std::uint64_t>(message.serial),
                                   .size = size_of(message),
                                   .receivers = static_cast<std::uint32_t>(
                                       std::clamp<std::int64_t>(receivers, 0, INT32_MAX))});
}

void Timeline::begin_execution(trace::Time time, const Message& message, std::int64_t source) {
  end_execution(time);
  const auto entry = static_cast<std::int32_t>(message.entry);
  execution_.begin({}, time,
                   {.name = run_.name(Named::entry, entry),
                    .tag = entry,
                    .sender = small_or_none(source),
                    .message = static_cast<std::uint64_t>(message.serial),
                    .size = size_of(message)});
}

void Timeline::end_execution(trace::Time time, bool open) {
  if (const auto task = execution_.end({})) output_.span(task->start, time, task->detail, open);
}

void Timeline::begin(State state, trace::Time time) {
  if (states_.find(state) == nullptr) states_.begin(state, time);
}

void Timeline::end(State state, trace::Time time, bool open) {
  const auto span = states_.end(state);
  if (!span) return;
  if (state == State::idle) return output_.span(span->start, time, par::Idle{}, open);
  if (state == State::untraced) return output_.span(span->start, time, par::Untraced{}, open);
  output_.span(span->start, time, par::Overhead{overhead_names_[static_cast<std::size_t>(state)]},
               open);
}

void Timeline::begin_region(trace::Time time, std::uint32_t name, std::int64_t nesting) {
  regions_.begin({name, nesting}, time);
}

void Timeline::end_region(trace::Time time, std::uint32_t name, std::int64_t nesting) {
  if (const auto span = regions_.end({name, nesting})) {
    output_.span(span->start, time, par::Region{name});
  }
}

void Timeline::half_region(trace::Time time, std::uint32_t name, std::int64_t serial) {
  if (half_ && half_->name == name && half_->serial == serial) {
    output_.span(half_->time, time, par::Region{name});
    half_.reset();
  } else {
    half_ = Half{time, name, serial};
  }
}

void Timeline::stop(trace::Time time, bool open) {
  for (const State state : {State::flushing, State::packing, State::unpacking}) {
    end(state, time, open);
  }
  end_execution(time, open);
  end(State::idle, time, open);
  end(State::untraced, time, open);
}

void Timeline::finish(trace::Time time) {
  stop(time, true);
  for (const auto& span : regions_.end_all()) {
    output_.span(span.start, time, par::Region{span.key.first}, true);
  }
}

}  // namespace telltale::import::charm
