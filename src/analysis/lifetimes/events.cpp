#include "analysis/lifetimes/events.hpp"

#include <algorithm>
#include <array>

namespace telltale::lifetimes {
namespace {

constexpr std::size_t events_at_a_time = 256;
/// With this many events held back, the ticket that they wait for is taken as lost.
constexpr std::size_t max_held_events = std::size_t{1} << 20;

struct Definition {
  std::string_view name;
  std::vector<HeapField> fields;
};

const Definition& definition_of(Op op) {
  using E = HeapEvent;
  constexpr HeapField address{"address", &E::object};
  constexpr HeapField object{"object", &E::object};
  constexpr HeapField target{"target", &E::target};
  constexpr HeapField source{"source", &E::target};
  constexpr HeapField slot{"slot", &E::slot};
  constexpr HeapField element{"element", &E::slot};
  constexpr HeapField size{"size", &E::size};
  constexpr HeapField type{"type", &E::type};
  constexpr HeapField site{"site", &E::site};
  static const std::array<Definition, op_count> definitions{{
      {"heap.alloc", {address, size, type, site, {"stack", &E::stack}}},
      {"heap.permanent", {address, size, type, site, {"space", &E::detail}}},
      {"heap.free", {address}},
      {"heap.reclaim", {{"start", &E::object}, size}},
      {"heap.move", {source, address}},
      {"heap.death", {address, {"late", &E::detail}}},
      {"heap.collection_begin", {}},
      {"heap.collection_end", {{"complete", &E::detail}}},
      {"heap.store", {object, slot, target}},
      {"heap.store_element", {object, element, target}},
      {"heap.store_class", {object, target}},
      {"heap.store_static", {slot, target}},
      {"heap.store_weak", {object, slot, target}},
      {"heap.copy", {object, element, source, {"source_element", &E::detail}, {"count", &E::size}}},
      {"heap.use", {object}},
      {"heap.root_add", {target}},
      {"heap.root_remove", {target}},
      {"heap.root", {target}},
      {"heap.exact", {}},
      {"heap.atomic_begin", {}},
      {"heap.atomic_end", {}},
      {"heap.sync", {{"ticket", &E::detail}}},
  }};
  return definitions[static_cast<std::size_t>(op)];
}

}  // namespace

std::string_view name_of(Op op) { return definition_of(op).name; }
std::span<const HeapField> fields_of(Op op) { return definition_of(op).fields; }

std::optional<Op> op_of(const trace::EventType& type) {
  for (std::size_t i = 0; i < op_count; ++i) {
    if (type.name == name_of(static_cast<Op>(i))) return static_cast<Op>(i);
  }
  return std::nullopt;
}

trace::Filter heap_filter(const trace::Reader& reader, trace::ProcessId process) {
  std::vector<trace::TypeId> types;
  for (trace::TypeId type = 0; type < reader.types().size(); ++type) {
    if (op_of(reader.types()[type])) types.push_back(type);
  }
  std::vector<trace::StreamId> streams;
  for (trace::StreamId stream = 0; stream < reader.streams().size(); ++stream) {
    if (reader.streams()[stream].process == process) streams.push_back(stream);
  }
  return {.types = std::move(types), .streams = std::move(streams)};
}

HeapEvents::HeapEvents(const trace::Reader& reader, trace::ProcessId process)
    : cursor_(reader.events(heap_filter(reader, process), trace::Order::merged)) {
  for (const trace::EventType& type : reader.types()) {
    Layout& layout = layouts_.emplace_back();
    const std::optional<Op> op = op_of(type);
    if (!op) continue;
    layout.op = *op;
    for (const HeapField& field : fields_of(*op)) {
      if (const auto column = type.find_field(field.name)) {
        layout.columns.emplace_back(*column, field.member);
      }
    }
  }
}

void HeapEvents::decode(const trace::Event& from, HeapEvent& to) const {
  const Layout& layout = layouts_[from.type()];
  to.op = layout.op;
  to.stream = from.stream();
  to.time = from.time();
  for (const auto& [column, member] : layout.columns) to.*member = from.unsigned_at(column);
}

std::span<const HeapEvent> HeapEvents::next() {
  ready_.clear();
  while (!ended_ && ready_.size() < events_at_a_time) {
    const trace::Event* next = cursor_.next();
    if (next == nullptr) {
      ended_ = true;
      while (!waiting_.empty()) skip_missing_ticket();
      break;
    }
    HeapEvent& event = ready_.emplace_back();
    decode(*next, event);
    if (event.op == Op::sync || (held_events_ != 0 && held_.contains(event.stream))) {
      const HeapEvent taken = event;
      ready_.pop_back();
      hold_back(taken);
    }
  }
  return ready_;
}

void HeapEvents::hold_back(const HeapEvent& event) {
  if (held_events_ == 0 && event.detail <= next_ticket_) {
    next_ticket_ = std::max(next_ticket_, event.detail + 1);
    return;
  }
  std::deque<HeapEvent>& queue = held_[event.stream];
  if (queue.empty()) waiting_.emplace(event.detail, event.stream);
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

    std::deque<HeapEvent>& queue = held_[stream];
    const auto stop = std::find_if(queue.begin() + 1, queue.end(),
                                   [](const HeapEvent& event) { return event.op == Op::sync; });
    ready_.insert(ready_.end(), queue.begin() + 1, stop);
    held_events_ -= stop - queue.begin();
    queue.erase(queue.begin(), stop);
    if (queue.empty()) {
      held_.erase(stream);
    } else {
      waiting_.emplace(queue.front().detail, stream);
    }
  }
}

void HeapEvents::skip_missing_ticket() {
  next_ticket_ = waiting_.begin()->first;
  release_due();
}

}  // namespace telltale::lifetimes
