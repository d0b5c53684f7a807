#include "formats/otf2/location.hpp"

#include <algorithm>

#include "formats/otf2/operations.hpp"

namespace telltale::import::otf2 {
namespace {

/// OTF2's references to communicators have 32 bits, which leaves the others for these.
constexpr std::uint64_t whole_job = std::uint64_t{1} << 62;
constexpr std::uint64_t own_communicator(std::int32_t rank, OTF2_CommRef communicator) {
  return (static_cast<std::uint64_t>(rank) + 1) << 32 | communicator;
}

}  // namespace

/// An exception must not pass through the library.
template <auto handler, class... Arguments>
OTF2_CallbackCode Location::callback(OTF2_LocationRef, OTF2_TimeStamp ticks, std::uint64_t,
                                     void* self, OTF2_AttributeList*,
                                     [[maybe_unused]] Arguments... arguments) {
  Location& location = *static_cast<Location*>(self);
  location.now_ = location.definitions_.time(ticks);
  ++location.understood_;
  try {
    if constexpr (!std::is_null_pointer_v<decltype(handler)>) (location.*handler)(arguments...);
    return OTF2_CALLBACK_SUCCESS;
  } catch (...) {
    location.failure_ = std::current_exception();
    return OTF2_CALLBACK_INTERRUPT;
  }
}

void Location::set_callbacks(OTF2_EvtReaderCallbacks* callbacks) {
  OTF2_EvtReaderCallbacks_SetEnterCallback(callbacks, callback<&Location::enter>);
  OTF2_EvtReaderCallbacks_SetLeaveCallback(callbacks, callback<&Location::leave>);
  OTF2_EvtReaderCallbacks_SetMpiSendCallback(callbacks, callback<&Location::send>);
  OTF2_EvtReaderCallbacks_SetMpiIsendCallback(callbacks, callback<&Location::start_send>);
  OTF2_EvtReaderCallbacks_SetMpiRecvCallback(callbacks, callback<&Location::receive>);
  OTF2_EvtReaderCallbacks_SetMpiIrecvRequestCallback(callbacks, callback<&Location::post_receive>);
  OTF2_EvtReaderCallbacks_SetMpiIrecvCallback(callbacks, callback<&Location::complete_receive>);
  OTF2_EvtReaderCallbacks_SetMpiRequestCancelledCallback(callbacks, callback<&Location::cancel>);
  OTF2_EvtReaderCallbacks_SetMpiCollectiveBeginCallback(callbacks,
                                                        callback<&Location::begin_collective>);
  OTF2_EvtReaderCallbacks_SetMpiCollectiveEndCallback(callbacks,
                                                      callback<&Location::end_collective>);
  OTF2_EvtReaderCallbacks_SetMetricCallback(callbacks, callback<&Location::metric>);
  OTF2_EvtReaderCallbacks_SetMeasurementOnOffCallback(callbacks,
                                                      callback<&Location::switch_measurement>);
  OTF2_EvtReaderCallbacks_SetBufferFlushCallback(callbacks, callback<&Location::flush>);
  OTF2_EvtReaderCallbacks_SetProgramBeginCallback(callbacks, callback<&Location::begin_program>);
  OTF2_EvtReaderCallbacks_SetProgramEndCallback(callbacks, callback<nullptr>);
  OTF2_EvtReaderCallbacks_SetMpiIsendCompleteCallback(callbacks, callback<nullptr>);
  OTF2_EvtReaderCallbacks_SetMpiRequestTestCallback(callbacks, callback<nullptr>);
}

void Location::finish() {
  if (failure_) std::rethrow_exception(failure_);
  for (; !visits_.empty(); visits_.pop_back()) emit(visits_.back(), true);
}

void Location::enter(OTF2_RegionRef region) {
  visits_.push_back({region, &vocabulary_.region(region), now_});
}

/// Real programs leave regions out of order. The others then stay open.
void Location::leave(OTF2_RegionRef region) {
  const auto visit = std::ranges::find(visits_.rbegin(), visits_.rend(), region, &Visit::reference);
  if (visit == visits_.rend()) {
    ++stray_leaves_;
    return;
  }
  emit(*visit, false);
  visits_.erase(std::next(visit).base());
}

void Location::emit(Visit& visit, bool open) {
  const auto [type, name, joins_all] = *visit.region;
  if (joins_all && !visit.collective) {
    visit.collective = {TELLTALE_PAR_OTHER, whole_job, process_.collectives[whole_job]++};
  }
  if (visit.collective) {
    emit(name, visit.start, *visit.collective, open);
  } else if (type == vocabulary_.task) {
    output_.span(type, visit.start, now_,
                 {name, TELLTALE_PAR_NONE + 0, TELLTALE_PAR_NONE + 0, 0, 0}, open);
  } else if (type == vocabulary_.idle || type == vocabulary_.untraced) {
    output_.span(type, visit.start, now_, {}, open);
  } else {
    output_.span(type, visit.start, now_, {name}, open);
  }
}

void Location::emit(std::uint32_t name, trace::Time start, const Collective& collective,
                    bool open) const {
  output_.span(vocabulary_.collective, start, now_,
               {name, collective.operation, collective.communicator, collective.number,
                collective.root, collective.sent, collective.received},
               open);
}

const Vocabulary::Group& Location::peers(OTF2_CommRef communicator) {
  const Vocabulary::Group*& group = peers_[communicator];
  if (group == nullptr) group = &vocabulary_.peers(communicator, process_.rank);
  return *group;
}

void Location::send(std::uint32_t receiver, OTF2_CommRef communicator, std::uint32_t tag,
                    std::uint64_t size) {
  output_.instant(vocabulary_.send, now_,
                  {peers(communicator).rank(receiver, process_.rank), communicator,
                   static_cast<std::int32_t>(tag), size});
}

void Location::start_send(std::uint32_t receiver, OTF2_CommRef communicator, std::uint32_t tag,
                          std::uint64_t size, std::uint64_t /*request*/) {
  send(receiver, communicator, tag, size);
}

void Location::receive(std::uint32_t sender, OTF2_CommRef communicator, std::uint32_t tag,
                       std::uint64_t size) {
  emit_receive(sender, communicator, tag, size, ++process_.posted);
}

void Location::complete_receive(std::uint32_t sender, OTF2_CommRef communicator, std::uint32_t tag,
                                std::uint64_t size, std::uint64_t request) {
  const auto posting = requests_.extract(request);
  emit_receive(sender, communicator, tag, size, posting ? posting.mapped() : ++process_.posted);
}

void Location::emit_receive(std::uint32_t sender, OTF2_CommRef communicator, std::uint32_t tag,
                            std::uint64_t size, std::uint64_t posted) {
  output_.instant(vocabulary_.receive, now_,
                  {peers(communicator).rank(sender, process_.rank), communicator,
                   static_cast<std::int32_t>(tag), size, posted});
}

void Location::end_collective(OTF2_CollectiveOp operation, OTF2_CommRef communicator,
                              std::uint32_t root, std::uint64_t sent, std::uint64_t received) {
  const Vocabulary::Group& group = peers(communicator);
  const std::uint64_t id =
      group.self ? own_communicator(process_.rank, communicator) : communicator;
  const auto known = std::ranges::find(operations, operation, &Operation::theirs);
  const bool is_plain = known != operations.end() && !vocabulary_.is_inter(communicator);
  const Collective collective{
      is_plain ? known->ours : TELLTALE_PAR_OTHER,
      id,
      process_.collectives[id]++,
      root <= INT32_MAX ? group.rank(root, process_.rank) : TELLTALE_PAR_NONE,
      sent,
      received};
  const trace::Time start = std::exchange(collective_start_, std::nullopt).value_or(now_);
  if (!visits_.empty() && visits_.back().region->type == vocabulary_.call &&
      !visits_.back().collective) {
    visits_.back().collective = collective;
  } else {
    emit(output_.writer.symbol(telltale_par_operations[collective.operation].name), start,
         collective, false);
  }
}

void Location::metric(OTF2_MetricRef metric, std::uint8_t count, const OTF2_Type* types,
                      const OTF2_MetricValue* values) {
  const std::size_t kept = std::min<std::size_t>(count, TELLTALE_MAX_FIELDS);
  values_.clear();
  for (std::size_t i = 0; i < kept; ++i) {
    values_.push_back(types[i] == OTF2_TYPE_DOUBLE ? trace::Value(values[i].floating_point)
                                                   : trace::Value(values[i].unsigned_int));
  }
  output_.writer.emit(output_.stream, vocabulary_.metric(metric, {types, kept}), now_, values_);
}

/// Inside a region, the time goes on counting as the region's.
void Location::switch_measurement(OTF2_MeasurementMode mode) {
  const bool on = mode == OTF2_MEASUREMENT_ON;
  output_.instant(vocabulary_.measurement, now_, {on});
  if (on && off_since_ && visits_.empty()) output_.span(vocabulary_.untraced, *off_since_, now_);
  off_since_ = !on && visits_.empty() ? std::optional(off_since_.value_or(now_)) : std::nullopt;
}

void Location::flush(OTF2_TimeStamp end) {
  output_.instant(vocabulary_.flush, now_, {definitions_.time(end) - now_});
}

void Location::begin_program(OTF2_StringRef name, std::uint32_t /*argument_count*/,
                             const OTF2_StringRef* /*arguments*/) {
  output_.instant(vocabulary_.program, now_, {definitions_.text(name)});
}

}  // namespace telltale::import::otf2
