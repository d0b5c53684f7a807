#include "formats/otf2/location.hpp"

#include <algorithm>
#include <cmath>

#include "formats/otf2/operations.hpp"

namespace telltale::import::otf2 {
namespace {

namespace par = domains::par;

/// OTF2's references to communicators have 32 bits, which leaves the others for these.
constexpr std::uint64_t whole_job = std::uint64_t{1} << 62;
constexpr std::uint64_t not_blocking = std::uint64_t{1} << 63;
constexpr std::uint64_t own_communicator(std::int32_t rank, OTF2_CommRef communicator) {
  return (static_cast<std::uint64_t>(rank) + 1) << 32 | communicator;
}

trace::Value in_its_unit(const Definitions::MetricMember& member, OTF2_Type type,
                         OTF2_MetricValue value) {
  if (member.exponent == 0 && type != OTF2_TYPE_DOUBLE) return value.unsigned_int;
  double number = value.floating_point;
  if (type == OTF2_TYPE_INT64) number = static_cast<double>(value.signed_int);
  if (type != OTF2_TYPE_INT64 && type != OTF2_TYPE_DOUBLE) {
    number = static_cast<double>(value.unsigned_int);
  }
  // Dividing by 1000 is exact where multiplying by 0.001 is not.
  const double scale = std::pow(member.base == OTF2_BASE_BINARY ? 2.0 : 10.0,
                                std::abs(static_cast<double>(member.exponent)));
  return member.exponent < 0 ? number / scale : number * scale;
}

}  // namespace

Location::Location(const Definitions& definitions, Vocabulary& vocabulary, ProcessCounts& process,
                   Oddities& oddities, const Output& output)
    : definitions_(definitions),
      vocabulary_(vocabulary),
      process_(process),
      oddities_(oddities),
      output_(output) {
  output_.declare<par::Region, par::Call, par::Wait, par::Idle, par::Send, par::Receive,
                  par::Collective>();
}

void Location::finish() {
  if (failure_) std::rethrow_exception(failure_);
  end_idling();
  emit_joinings(true);
  for (const Visits::Span& visit : visits_.end_all()) emit(visit, true);
  // A program may leave a receive posted. EZTrace records the completion of none.
  if (!completes_receives_) oddities_.unfinished_receives += postings_.size();
}

void Location::enter(OTF2_RegionRef region) {
  end_idling();
  const Vocabulary::Region& entered = vocabulary_.region(region);
  visits_.begin(entered.name, now_, {&entered, switches_});
}

// Score-P leaves regions out of order, and those that it entered while it was not recording. APEX
// leaves the innermost under the name that it has by then.
void Location::leave(OTF2_RegionRef region) {
  std::optional<Visits::Span> visit = visits_.end(vocabulary_.region(region).name);
  if (!visit) {
    const Visits::Span* const innermost = visits_.innermost();
    if (innermost == nullptr || innermost->detail.switches != switches_) {
      ++oddities_.stray_leaves;
      return;
    }
    ++oddities_.renamed_regions;
    visit = visits_.end(std::uint32_t{innermost->key});
  }
  emit(*visit, false);
}

void Location::emit(const Visits::Span& visit, bool open) {
  const auto [activity, name, joins_all] = *visit.detail.region;
  const auto as = [&](const auto& event) { output_.span(visit.start, now_, event, open); };
  if (visit.detail.collective) return as(*visit.detail.collective);
  if (joins_all && activity == Activity::call) {
    return as(par::Collective{name, TELLTALE_PAR_OTHER, whole_job,
                              process_.collectives[whole_job]++, TELLTALE_PAR_NONE});
  }
  switch (activity) {
    case Activity::work:
      return as(par::Region{name});
    case Activity::call:
      return as(par::Call{name});
    case Activity::wait:
      return as(par::Wait{name});
    case Activity::task:
      return as(par::Task{.name = name, .tag = TELLTALE_PAR_NONE, .sender = TELLTALE_PAR_NONE});
    case Activity::idle:
      return as(par::Idle{});
    case Activity::overhead:
      return as(par::Overhead{name});
    case Activity::untraced:
      return as(par::Untraced{});
  }
}

void Location::end_idling() {
  const std::optional<trace::Time> since = std::exchange(idle_since_, std::nullopt);
  if (since && *since < now_) output_.span(*since, now_, par::Idle{});
}

const Vocabulary::Group& Location::peers(OTF2_CommRef communicator) {
  const Vocabulary::Group*& group = peers_[communicator];
  if (group == nullptr) group = &vocabulary_.peers(communicator, process_.rank);
  return *group;
}

void Location::send(std::uint32_t receiver, OTF2_CommRef communicator, std::uint32_t tag,
                    std::uint64_t size) {
  output_.instant(now_, par::Send{peers(communicator).rank(receiver, process_.rank), communicator,
                                  static_cast<std::int32_t>(tag), size});
}

void Location::start_send(std::uint32_t receiver, OTF2_CommRef communicator, std::uint32_t tag,
                          std::uint64_t size, std::uint64_t request) {
  send(receiver, communicator, tag, size);
  output_.instant(now_, par::Request{request});
}

void Location::complete_send(std::uint64_t request) {
  output_.instant(now_, par::Sent{.request = request, .cancelled = false});
}

void Location::cancel(std::uint64_t request) {
  if (postings_.erase(request) != 0) return;
  output_.instant(now_, par::Sent{.request = request, .cancelled = true});
}

void Location::receive(std::uint32_t sender, OTF2_CommRef communicator, std::uint32_t tag,
                       std::uint64_t size) {
  emit_receive(sender, communicator, tag, size, ++process_.posted);
}

void Location::post_receive(std::uint64_t request) {
  if (!postings_.insert_or_assign(request, ++process_.posted).second) {
    ++oddities_.unfinished_receives;
  }
}

void Location::complete_receive(std::uint32_t sender, OTF2_CommRef communicator, std::uint32_t tag,
                                std::uint64_t size, std::uint64_t request) {
  completes_receives_ = true;
  const auto posting = postings_.extract(request);
  emit_receive(sender, communicator, tag, size, posting ? posting.mapped() : ++process_.posted);
}

void Location::emit_receive(std::uint32_t sender, OTF2_CommRef communicator, std::uint32_t tag,
                            std::uint64_t size, std::uint64_t posted) {
  output_.instant(now_, par::Receive{peers(communicator).rank(sender, process_.rank), communicator,
                                     static_cast<std::int32_t>(tag), size, posted});
}

par::Collective Location::collective_of(OTF2_CollectiveOp operation, OTF2_CommRef communicator,
                                        std::uint32_t root, std::uint64_t sent,
                                        std::uint64_t received) {
  const Vocabulary::Group& group = peers(communicator);
  const auto known = std::ranges::find(operations, operation, &Operation::theirs);
  const bool is_plain = known != operations.end() && !vocabulary_.is_inter(communicator);
  return {.operation = is_plain ? known->ours : TELLTALE_PAR_OTHER,
          .communicator = group.self ? own_communicator(process_.rank, communicator) : communicator,
          .root = root <= INT32_MAX ? group.rank(root, process_.rank) : TELLTALE_PAR_NONE,
          .sent = sent,
          .received = received};
}

void Location::end_collective(OTF2_CollectiveOp operation, OTF2_CommRef communicator,
                              std::uint32_t root, std::uint64_t sent, std::uint64_t received) {
  par::Collective collective = collective_of(operation, communicator, root, sent, received);
  collective.number = process_.collectives[collective.communicator]++;
  const trace::Time start = std::exchange(collective_start_, std::nullopt).value_or(now_);
  Visits::Span* const call = visits_.innermost();
  if (call != nullptr && call->detail.region->activity == Activity::call &&
      !call->detail.collective) {
    collective.name = call->key;
    call->detail.collective = collective;
  } else {
    collective.name = output_.writer.symbol(telltale_par_operations[collective.operation].name);
    output_.span(start, now_, collective);
  }
}

void Location::join_collective(std::uint64_t request) {
  joined_[request] = understood_;
  joinings_[understood_].joined = now_;
}

void Location::complete_collective(OTF2_CollectiveOp operation, OTF2_CommRef communicator,
                                   std::uint32_t root, std::uint64_t sent, std::uint64_t received,
                                   std::uint64_t request) {
  if (!joined_.contains(request)) join_collective(request);
  Joining& joining = joinings_[joined_.extract(request).mapped()];
  joining.completed = now_;
  joining.collective = collective_of(operation, communicator, root, sent, received);
  emit_joinings(false);
}

// Ranks start their collectives in one order but may complete them in any, so each is numbered only
// when all that started before it are known. They are counted apart from those that block.
void Location::emit_joinings(bool at_end) {
  for (; !joinings_.empty(); joinings_.erase(joinings_.begin())) {
    const auto& [joined, completed, known] = joinings_.begin()->second;
    if (!known && !at_end) return;
    if (!known) {
      ++oddities_.unfinished_collectives;
      continue;
    }
    const std::uint64_t communicator = known->communicator ^ not_blocking;
    const std::uint64_t number = process_.collectives[communicator]++;
    output_.instant(joined, par::Join{known->operation, communicator, number, known->root,
                                      known->sent, known->received});
    output_.instant(completed, par::Await{known->operation, communicator, number, known->root});
  }
}

void Location::metric(OTF2_MetricRef metric, std::uint8_t count, const OTF2_Type* types,
                      const OTF2_MetricValue* values) {
  for (const Vocabulary::Counter& counter : vocabulary_.counters(metric, {types, count})) {
    values_.clear();
    for (const Definitions::MetricMember* member : counter.members) {
      const std::size_t i = counter.first + values_.size();
      values_.push_back(in_its_unit(*member, types[i], values[i]));
    }
    output_.writer.emit(output_.stream, counter.type, now_, values_);
  }
}

void Location::sample(OTF2_CallingContextRef context, std::uint32_t /*unwind_distance*/,
                      OTF2_InterruptGeneratorRef generator) {
  const OTF2_RegionRef function = defined(definitions_.calling_contexts, context).region;
  const auto name = definitions_.generator_names.find(generator);
  output_.instant(
      vocabulary_.sample, now_,
      {vocabulary_.region(function).name, vocabulary_.stack(context),
       name == definitions_.generator_names.end() ? "" : definitions_.text(name->second)});
}

/// Inside a region, the time goes on counting as the region's.
void Location::switch_measurement(OTF2_MeasurementMode mode) {
  const bool on = mode == OTF2_MEASUREMENT_ON;
  const bool outside = visits_.innermost() == nullptr;
  ++switches_;
  output_.instant(vocabulary_.measurement, now_, {on});
  if (on && off_since_ && outside) output_.span(*off_since_, now_, par::Untraced{});
  off_since_ = !on && outside ? std::optional(off_since_.value_or(now_)) : std::nullopt;
}

void Location::flush(OTF2_TimeStamp end) {
  output_.instant(vocabulary_.flush, now_, {definitions_.time(end) - now_});
}

void Location::begin_program(OTF2_StringRef name, std::uint32_t /*argument_count*/,
                             const OTF2_StringRef* /*arguments*/) {
  output_.instant(vocabulary_.program, now_, {definitions_.text(name)});
}

void Location::keep(const char* layout, std::span<const trace::FieldType> types,
                    std::initializer_list<trace::Value> values) {
  output_.instant(vocabulary_.plain_record(layout, types), now_, values);
}

}  // namespace telltale::import::otf2
