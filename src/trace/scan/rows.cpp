#include "trace/scan/block_decoder.hpp"

namespace telltale::trace {
namespace {

std::vector<bool> membership(const std::optional<std::vector<std::uint32_t>>& ids,
                             std::size_t count) {
  std::vector<bool> members(ids ? count + 1 : 0);
  if (!ids) return members;
  for (const std::uint32_t id : *ids) {
    if (id < count) members[id] = true;
  }
  return members;
}

/// Copies chosen rows of columns, one after another, into room that is known to be enough.
struct RowCopier {
  std::uint64_t* values;
  char* data;
  std::span<const std::uint16_t> rows = {};

  template <class Value>
  std::span<const Value> copy(std::span<const Value> from) {
    if (from.empty()) return {};
    auto* to = reinterpret_cast<Value*>(std::exchange(values, values + rows.size()));
    for (std::size_t i = 0; i < rows.size(); ++i) to[i] = from[rows[i]];
    return {to, rows.size()};
  }

  Column copy_variable(const Column& from) {
    if (from.values.empty()) return {};
    std::uint64_t* ends = std::exchange(values, values + rows.size());
    char* const start = data;
    for (std::size_t i = 0; i < rows.size(); ++i) {
      const std::string_view bytes = from.bytes_at(rows[i]);
      data = std::copy(bytes.begin(), bytes.end(), data);
      ends[i] = static_cast<std::uint64_t>(data - start);
    }
    return {{ends, rows.size()}, {start, data}};
  }
};

}  // namespace

Selection::Selection(const Store& store, const Filter& filter)
    : from(filter.from),
      to(filter.to),
      fields(filter.fields),
      times(filter.times),
      sequences(filter.sequences),
      types_(membership(filter.types, store.names.types().size())),
      streams_(filter.streams) {
  if (!streams_) return;
  std::erase_if(*streams_, [&](StreamId stream) { return stream >= store.streams.size(); });
  std::ranges::sort(*streams_);
  streams_->erase(std::unique(streams_->begin(), streams_->end()), streams_->end());
}

bool Selection::may_want(const Store& store, const Block& block) const {
  if (!keeps_all_of(block) && (block.to < from || block.from >= to)) return false;
  return types_.empty() || std::ranges::any_of(store.runs_of(block), [&](RunCount run) {
           return wants(store.type_of(block, run));
         });
}

std::vector<const Block*> Selection::blocks(const Store& store) const {
  std::vector<const Block*> chosen;
  const auto choose_among = [&](std::size_t first, std::size_t end) {
    for (const Block& block : std::span(store.blocks).subspan(first, end - first)) {
      if (may_want(store, block)) chosen.push_back(&block);
    }
  };
  if (!streams_) {
    choose_among(0, store.blocks.size());
    return chosen;
  }
  for (const StreamId stream : *streams_) {
    const Track& track = *store.origins[stream].track;
    choose_among(track.first_block, track.end_block);
  }
  return chosen;
}

void Rows::gather(const Rows& from, std::span<Slot> slots, const SharedNames& names) {
  std::vector<std::uint32_t> ends(from.batches.size());
  for (const Slot& slot : slots) ++ends[slot.batch];

  batches.clear();
  std::vector<std::uint16_t> new_batch(from.batches.size());
  std::size_t value_count = 0;
  std::size_t column_count = 0;
  for (std::uint32_t i = 0, start = 0; i < from.batches.size(); ++i) {
    const std::uint32_t size = std::exchange(ends[i], start);
    start += size;
    if (size == 0) continue;
    new_batch[i] = static_cast<std::uint16_t>(batches.size());
    Batch& batch = batches.emplace_back(from.batches[i]);
    batch.size = 0;
    std::size_t arrays = batch.durations.empty() ? 2 : 3;
    for (const Column& column : batch.columns) arrays += column.values.empty() ? 0 : 1;
    value_count += arrays * size;
    column_count += batch.columns.size();
  }

  std::vector<std::uint16_t> rows(slots.size());
  std::size_t data_size = 0;
  for (Slot& slot : slots) {
    rows[ends[slot.batch]++] = slot.row;
    slot.batch = new_batch[slot.batch];
    Batch& batch = batches[slot.batch];
    for (const Column& column : from.data.empty() ? std::span<const Column>{} : batch.columns) {
      if (!column.data.empty()) data_size += column.bytes_at(slot.row).size();
    }
    slot.row = static_cast<std::uint16_t>(batch.size++);
  }

  values.resize(value_count);
  data.resize(data_size);
  columns.clear();
  columns.reserve(column_count);
  RowCopier copier{values.data(), data.data(), {rows.data(), 0}};
  for (Batch& batch : batches) {
    copier.rows = {copier.rows.data() + copier.rows.size(), batch.size};
    batch.times = copier.copy(batch.times);
    batch.durations = copier.copy(batch.durations);
    batch.sequences = copier.copy(batch.sequences);
    const format::Layout& layout = names.layout(batch.type);
    for (std::size_t i = 0; i < batch.columns.size(); ++i) {
      columns.push_back(format::is_variable(layout.field_types[i])
                            ? copier.copy_variable(batch.columns[i])
                            : Column{copier.copy(batch.columns[i].values), {}});
    }
    batch.columns = std::span(columns).last(batch.columns.size());
  }
}

}  // namespace telltale::trace
