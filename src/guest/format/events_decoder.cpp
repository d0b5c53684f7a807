#include "guest/format/events_decoder.hpp"

#include <algorithm>
#include <numeric>

namespace telltale::format {

std::optional<EventsHead> parse_events_head(Bytes head) {
  ByteReader in(head);
  EventsHead parsed{get_record<StreamState>(in), get_record<EventsExtent>(in), {}};
  const EventsExtent& extent = parsed.extent;
  if (extent.count > max_block_events || extent.run_count > extent.count ||
      parsed.state.first_sequence > UINT64_MAX - extent.count) {
    return std::nullopt;
  }
  const Bytes runs = in.rest();
  std::uint64_t left = extent.count;
  for (std::uint64_t i = 0; i < extent.run_count; ++i) {
    const auto run = get_record<Run>(in);
    if (run.tag > UINT16_MAX || (run.tag & row_type_mask) == 0 || run.count == 0 ||
        run.count > left) {
      return std::nullopt;
    }
    left -= run.count;
  }
  if (!in.ok() || left != 0) return std::nullopt;
  parsed.runs = runs.first(runs.size() - in.rest().size());
  return parsed;
}

template <class Item>
std::span<Item> EventsDecoder::allocate(std::size_t count) {
  const Buffer room = workspace_.allocate(count * sizeof(Item));
  if (room.size() != count * sizeof(Item)) in_.fail();
  return {reinterpret_cast<Item*>(room.data()), room.size() / sizeof(Item)};
}

/// `out` has room for whole groups.
void EventsDecoder::read_narrowed(const StoredColumn& column, std::span<std::uint16_t> out) {
  ColumnReader reader(column, workspace_, kernels_);
  std::array<std::uint64_t, group_size> wide{};
  std::uint64_t all_bits = 0;
  for (std::size_t done = 0; done < column.count; done += group_size) {
    reader.take({wide.data(), std::min(group_size, column.count - done)});
    std::uint16_t* const narrow = &out[done];
    for (std::size_t i = 0; i < group_size; ++i) {
      all_bits |= wide[i];
      narrow[i] = static_cast<std::uint16_t>(wide[i]);
    }
  }
  if (!reader.finished() || all_bits > UINT16_MAX) in_.fail();
}

std::span<const std::uint16_t> EventsDecoder::places(bool wanted) {
  if (head_.extent.run_count <= 1) return {};
  const StoredColumn column = next_column(in_);
  if (!wanted) return {};
  const std::size_t count = head_.extent.count;
  if (column.count != count) in_.fail();
  const auto runs = allocate<std::uint16_t>(round_up(count, group_size));
  const auto in_order = allocate<std::uint16_t>(runs.size());
  const auto sorted = allocate<std::uint16_t>(count + sorting_slack);
  const auto counts = allocate<std::uint16_t>(head_.extent.run_count);
  if (ok()) read_narrowed(column, runs);
  if (!ok()) return {};
  for (std::size_t first = 0; first < count; first += group_size) {
    std::iota(&in_order[first], &in_order[first] + group_size, static_cast<std::uint16_t>(first));
  }
  kernels_.sort_by_run(runs.first(count), in_order.data(), sorted.data(), counts);
  ByteReader stated(head_.runs);
  for (const std::size_t found : counts) {
    if (found != get_record<Run>(stated).count) in_.fail();
  }
  return sorted.first(ok() ? count : 0);
}

void EventsDecoder::ticks(Values out) {
  if (head_.extent.count != 0) integers(out);
}

void EventsDecoder::integers(Values out) {
  const StoredColumn column = next_column(in_);
  if (!out.empty() && !read_integers(column, out, workspace_, kernels_)) in_.fail();
}

Bytes EventsDecoder::field(std::uint8_t field_type, Values out) {
  if (is_variable(field_type)) return variable_field(field_type, out);
  integers(out);
  if (field_type == TELLTALE_F32) {
    for (std::uint64_t& value : out) {
      const double real = std::bit_cast<float>(static_cast<std::uint32_t>(value));
      value = std::bit_cast<std::uint64_t>(real);
    }
  }
  return {};
}

void EventsDecoder::skip_run(std::uint16_t tag, const Layout& layout) {
  if ((tag & row_given) != 0) integers({});
  if (layout.is_span()) integers({});
  for (std::size_t i = 0; i < layout.field_count; ++i) field(layout.field_types[i], {});
}

Bytes EventsDecoder::fail() {
  in_.fail();
  return {};
}

Bytes EventsDecoder::variable_field(std::uint8_t field_type, Values out) {
  integers(out);
  if (out.empty()) {
    next_column(in_);
    next_column(in_);
    return {};
  }
  const auto distinct_count = static_cast<std::size_t>(std::ranges::count(out, 0U));
  if (!ok() || distinct_count == 0) return fail();
  if (distinct_count == out.size()) {
    const Bytes data = distinct_data(field_type, out);
    data_room_ -= data.size();
    return data;
  }
  // With a 0 in front, so that value k lies between entries k - 1 and k.
  const Values ends = allocate<std::uint64_t>(distinct_count + 1);
  if (!ok()) return {};
  ends[0] = 0;
  const Bytes data = distinct_data(field_type, ends.subspan(1));
  return ok() ? repeat_data(data, ends, out) : Bytes{};
}

// Takes the lengths and data columns, and leaves where each value ends.
Bytes EventsDecoder::distinct_data(std::uint8_t field_type, Values ends) {
  integers(ends);
  const std::size_t element_size = field_size(element_type(field_type));
  std::uint64_t size = 0;
  for (std::uint64_t& length : ends) {
    if (length > data_room_ - size || (length & (element_size - 1)) != 0) return fail();
    length = size += length;
  }
  const StoredColumn column = next_column(in_);
  if (!ok() || column.count * element_size != size) return fail();
  if (is_array(field_type)) return array_data(column, element_type(field_type));
  const auto data = read_bytes(column, workspace_);
  return data ? *data : fail();
}

Bytes EventsDecoder::array_data(const StoredColumn& column, std::uint8_t element) {
  const std::size_t size = column.count * field_size(element);
  if (field_size(element) == sizeof(std::uint64_t)) {
    const Values values = allocate<std::uint64_t>(column.count);
    if (!read_integers(column, values, workspace_, kernels_)) return fail();
    return {reinterpret_cast<const std::uint8_t*>(values.data()), size};
  }
  const Buffer data = workspace_.allocate(size);
  ColumnReader reader(column, workspace_, kernels_);
  with_storage_type(element, [&]<class T>(T) {
    std::array<std::uint64_t, 4 * group_size> wide{};
    for (Buffer rest = data; rest.size() >= sizeof(T);) {
      const std::size_t count = std::min(rest.size() / sizeof(T), wide.size());
      reader.take({wide.data(), count});
      for (std::size_t i = 0; i < count; ++i) store(&rest[i * sizeof(T)], static_cast<T>(wide[i]));
      rest = rest.subspan(count * sizeof(T));
    }
  });
  return reader.finished() ? data : fail();
}

// Gives each row its own copy of the value that it chose, and replaces its choice with its end.
Bytes EventsDecoder::repeat_data(Bytes data, Values distinct_ends, Values choices) {
  // Most values are copied as this many bytes, with no branch on their length.
  constexpr std::size_t step = 32;
  std::uint64_t seen = 0;
  std::uint64_t size = 0;
  for (std::uint64_t& choice : choices) {
    if (choice > seen) return fail();
    if (choice == 0) choice = ++seen;
    size += distinct_ends[choice] - distinct_ends[choice - 1];
  }
  if (size > data_room_) return fail();
  data_room_ -= size;
  const Buffer padded = allocate<std::uint8_t>(data.size() + step);
  const Buffer all = allocate<std::uint8_t>(size + step);
  if (!ok()) return {};
  std::copy(data.begin(), data.end(), padded.begin());
  std::size_t end = 0;
  for (std::uint64_t& choice : choices) {
    const std::size_t start = distinct_ends[choice - 1];
    const std::size_t length = distinct_ends[choice] - start;
    std::memcpy(&all[end], &padded[start], step);
    if (length > step) std::memcpy(&all[end + step], &padded[start + step], length - step);
    choice = end += length;
  }
  return all.first(size);
}

}  // namespace telltale::format
