#include "analysis/lifetimes/events.hpp"

#include <algorithm>
#include <cassert>
#include <tuple>

#include "domains/reader.hpp"

namespace telltale::lifetimes {
namespace {

constexpr std::size_t events_at_a_time = 256;
/// With this many events held back, the ticket that they wait for is taken as lost.
constexpr std::size_t max_held_events = std::size_t{1} << 20;

template <class... Sorts>
std::tuple<domains::Reader<Sorts>...> readers_of(const trace::Reader& reader,
                                                 const std::variant<Sorts...>& /*any*/) {
  return {domains::Reader<Sorts>(reader)...};
}
using OperationReaders = decltype(readers_of(std::declval<trace::Reader>(), Operation{}));

template <class Sort>
std::uint64_t subject_of(const Sort& sort) {
  if constexpr (requires { sort.object; }) {
    return sort.object;
  } else if constexpr (requires { sort.source; }) {
    return sort.source;
  } else if constexpr (requires { sort.address; }) {
    return sort.address;
  } else if constexpr (requires { sort.target; }) {
    return sort.target;
  } else {
    return 0;
  }
}

std::uint64_t ticket_of(const HeapEvent& sync) { return std::get<op::Sync>(sync.operation).ticket; }

}  // namespace

Description describe(const HeapEvent& event) {
  Description description;
  const auto add_fields = [&]<class Sort>(const Sort& sort) {
    description.name = Sort::definition().name;
    const auto add = [&](std::uint64_t value) {
      const telltale_field& field = Sort::definition().fields[description.fields.size()];
      description.fields.push_back({field.name, static_cast<trace::FieldType>(field.type), value});
    };
    Sort::with_members(sort, [&](const auto&... members) { (add(members), ...); });
  };
  std::visit(add_fields, event.operation);
  return description;
}

std::map<trace::TypeId, std::size_t> operation_types(const trace::Reader& reader) {
  std::map<trace::TypeId, std::size_t> indexes;
  const auto add = [&]<class Sort>(const domains::Reader<Sort>& sort) {
    for (const trace::TypeId type : sort.types()) indexes[type] = Operation(Sort{}).index();
  };
  std::apply([&](const auto&... each) { (add(each), ...); }, readers_of(reader, Operation{}));
  return indexes;
}

std::vector<std::string> operation_names() {
  auto names = []<class... Sorts>(const std::variant<Sorts...>& /*any*/) {
    return std::vector<std::string>{Sorts::definition().name...};
  }(Operation{});
  names.resize(Operation(op::SnapshotBegin{}).index());
  return names;
}

std::map<trace::ProcessId, std::vector<trace::StreamId>> heap_streams(const trace::Reader& reader) {
  const std::map<trace::TypeId, std::size_t> operations = operation_types(reader);
  std::map<trace::ProcessId, std::vector<trace::StreamId>> streams;
  for (trace::ProcessId id = 0; id < reader.processes().size(); ++id) {
    for (const auto& [type, events] : reader.processes()[id].events_by_type) {
      if (events != 0 && operations.contains(type)) streams.try_emplace(id);
    }
  }
  for (trace::StreamId id = 0; id < reader.streams().size(); ++id) {
    const auto own = streams.find(reader.streams()[id].process);
    if (own != streams.end()) own->second.push_back(id);
  }
  return streams;
}

std::vector<const model::Limit*> missing_events(const model::Coverage& coverage) {
  std::vector<const model::Limit*> limits = coverage.limits();
  std::erase_if(limits, [](const model::Limit* limit) {
    const bool of_a_field = std::ranges::count(limit->subject, '.') > 1;
    const bool thinned =
        limit->sort == model::Lack::sampled || limit->cause == model::Limit::Cause::setting;
    const bool just_ends = limit->cause == model::Limit::Cause::after_end;
    return of_a_field || just_ends || (limit->sort != model::Lack::skipped && !thinned);
  });
  return limits;
}

class HeapEvents::Decoder {
 public:
  explicit Decoder(const trace::Reader& reader)
      : readers_(readers_of(reader, Operation{})), by_type_(reader.types().size()) {
    std::apply([this](const auto&... each) { (serve(each), ...); }, readers_);
  }

  [[nodiscard]] std::vector<trace::TypeId> types() const {
    return std::apply([](const auto&... each) { return domains::types_of(each...); }, readers_);
  }

  void decode(const trace::Event& from, HeapEvent& to) const {
    to.time = from.time();
    to.stream = from.stream();
    by_type_[from.type()](readers_, from, to);
  }

 private:
  template <class Sort>
  void serve(const domains::Reader<Sort>& reader) {
    for (const trace::TypeId type : reader.types()) {
      by_type_[type] = [](const OperationReaders& readers, const trace::Event& from,
                          HeapEvent& to) {
        to.subject =
            subject_of(to.operation.emplace<Sort>(std::get<domains::Reader<Sort>>(readers)(from)));
      };
    }
  }

  OperationReaders readers_;
  std::vector<void (*)(const OperationReaders&, const trace::Event&, HeapEvent&)> by_type_;
};

HeapEvents::HeapEvents(const trace::Reader& reader, std::vector<trace::StreamId> streams,
                       trace::Time end, std::optional<trace::Time> snapshot)
    : decoder_(std::make_unique<Decoder>(reader)),
      cursor_(reader.events({.types = decoder_->types(),
                             .streams = std::move(streams),
                             .from = snapshot.value_or(all_time.from),
                             .to = end},
                            trace::Order::merged)),
      stage_(snapshot ? Stage::before_snapshot : Stage::replaying),
      snapshot_(snapshot.value_or(0)) {}

HeapEvents::~HeapEvents() = default;

std::span<const HeapEvent> HeapEvents::next() {
  ready_.clear();
  while (!ended_ && ready_.size() < events_at_a_time) {
    const trace::Event* next = cursor_.next();
    if (next == nullptr) {
      ended_ = true;
      while (!waiting_.empty()) skip_missing_ticket();
      assert(held_events_ == 0);
      break;
    }
    HeapEvent& event = ready_.emplace_back();
    decoder_->decode(*next, event);
    if ((stage_ != Stage::replaying || event.is_of_snapshot()) && !admits(event)) {
      ready_.pop_back();
    } else if (event.is<op::Sync>() || (held_events_ != 0 && held_.contains(event.stream))) {
      const HeapEvent taken = event;
      ready_.pop_back();
      hold_back(taken);
    }
  }
  return ready_;
}

bool HeapEvents::admits(const HeapEvent& event) {
  if (stage_ == Stage::before_snapshot && event.is<op::SnapshotBegin>() &&
      event.time == snapshot_) {
    stage_ = Stage::in_snapshot;
  }
  if (stage_ != Stage::in_snapshot) return false;
  if (event.is<op::SnapshotEnd>()) stage_ = Stage::replaying;
  return true;
}

/// `event` is a sync, or its stream is waiting already.
void HeapEvents::hold_back(const HeapEvent& event) {
  // Whichever ticket comes first after a snapshot is taken for the first.
  const bool is_first = next_ticket_ == 0 && snapshot_ != 0;
  if (held_events_ == 0 && (ticket_of(event) <= next_ticket_ || is_first)) {
    next_ticket_ = std::max(next_ticket_, ticket_of(event) + 1);
    return;
  }
  std::deque<HeapEvent>& queue = held_[event.stream];
  if (queue.empty()) waiting_.emplace(ticket_of(event), event.stream);
  queue.push_back(event);
  ++held_events_;
  release_due();
  if (held_events_ > max_held_events) skip_missing_ticket();
}

void HeapEvents::release_due() {
  while (!waiting_.empty() && waiting_.begin()->first <= next_ticket_) {
    const auto [ticket, stream] = *waiting_.begin();
    waiting_.erase(waiting_.begin());
    next_ticket_ = std::max(next_ticket_, ticket + 1);

    std::deque<HeapEvent>& queue = held_.at(stream);
    assert(ticket_of(queue.front()) == ticket);
    const auto stop = std::find_if(queue.begin() + 1, queue.end(),
                                   [](const HeapEvent& event) { return event.is<op::Sync>(); });
    ready_.insert(ready_.end(), queue.begin() + 1, stop);
    held_events_ -= stop - queue.begin();
    queue.erase(queue.begin(), stop);
    if (queue.empty()) {
      held_.erase(stream);
    } else {
      waiting_.emplace(ticket_of(queue.front()), stream);
    }
  }
  assert(held_.size() == waiting_.size());
}

void HeapEvents::skip_missing_ticket() {
  next_ticket_ = waiting_.begin()->first;
  release_due();
}

}  // namespace telltale::lifetimes
