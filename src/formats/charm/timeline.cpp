#include "formats/charm/timeline.hpp"

#include "telltale/par.h"

namespace telltale::import::charm {
namespace {

constexpr int par_none = TELLTALE_PAR_NONE;

/// A rank or a tag.
std::int32_t small_or_none(std::int64_t number) {
  return number >= 0 && number <= INT32_MAX ? static_cast<std::int32_t>(number) : par_none;
}

std::int64_t size_of(const Message& message) { return std::max<std::int64_t>(message.bytes, 0); }

}  // namespace

Timeline::Timeline(Run& run, const Output& output)
    : run_(run),
      output_(output),
      overhead_names_{0, output.writer.symbol("pack"), output.writer.symbol("unpack"),
                      output.writer.symbol("flush"), 0} {}

void Timeline::send(trace::Time time, const Message& message, std::int64_t receivers) {
  output_.instant(run_.par().spawn, time,
                  {par_none, small_or_none(message.entry), message.serial, size_of(message),
                   std::clamp<std::int64_t>(receivers, 0, INT32_MAX)});
}

void Timeline::begin_execution(trace::Time time, const Message& message, std::int64_t source) {
  end_execution(time);
  execution_ = {time, message, small_or_none(source)};
}

void Timeline::end_execution(trace::Time time, bool open) {
  if (!execution_) return;
  const auto& [start, message, source] = *execution_;
  const auto entry = static_cast<std::int32_t>(message.entry);
  output_.span(run_.par().task, start, time,
               {run_.name(Named::entry, entry), entry, source, message.serial, size_of(message)},
               open);
  execution_.reset();
}

void Timeline::begin(State state, trace::Time time) {
  std::optional<trace::Time>& since = since_[static_cast<std::size_t>(state)];
  if (!since) since = time;
}

void Timeline::end(State state, trace::Time time, bool open) {
  std::optional<trace::Time>& since = since_[static_cast<std::size_t>(state)];
  if (!since) return;
  if (const std::uint32_t name = overhead_names_[static_cast<std::size_t>(state)]) {
    output_.span(run_.par().overhead, *since, time, {name}, open);
  } else {
    output_.span(state == State::idle ? run_.par().idle : run_.par().untraced, *since, time, {},
                 open);
  }
  since.reset();
}

void Timeline::begin_region(trace::Time time, std::uint32_t name, std::int64_t nesting) {
  regions_[{name, nesting}].push_back(time);
}

void Timeline::end_region(trace::Time time, std::uint32_t name, std::int64_t nesting) {
  const auto found = regions_.find({name, nesting});
  if (found == regions_.end()) return;
  output_.span(run_.par().region, found->second.back(), time, {name});
  found->second.pop_back();
  if (found->second.empty()) regions_.erase(found);
}

void Timeline::half_region(trace::Time time, std::uint32_t name, std::int64_t serial) {
  if (half_ && half_->name == name && half_->serial == serial) {
    output_.span(run_.par().region, half_->time, time, {name});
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
  for (const auto& [key, starts] : regions_) {
    for (const trace::Time start : starts) {
      output_.span(run_.par().region, start, time, {key.first}, true);
    }
  }
}

}  // namespace telltale::import::charm
