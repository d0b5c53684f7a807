#include "guest/format/events_decoder.hpp"

#include <algorithm>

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

void EventsDecoder::order(Values out) {
  if (head_.extent.run_count <= 1) {
    std::ranges::fill(out, 0);
    return;
  }
  integers(out);
  if (out.empty()) return;
  const Values left = allocate_values(head_.extent.run_count);
  if (out.size() != head_.extent.count) in_.fail();
  if (!ok()) return;
  ByteReader runs(head_.runs);
  for (std::uint64_t& count : left) count = get_record<Run>(runs).count;
  for (const std::uint64_t run : out) {
    if (run >= left.size() || left[run]-- == 0) return in_.fail();
  }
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

Values EventsDecoder::allocate_values(std::size_t count) {
  const Buffer room = workspace_.allocate(count * sizeof(std::uint64_t));
  if (room.size() != count * sizeof(std::uint64_t)) in_.fail();
  return {reinterpret_cast<std::uint64_t*>(room.data()), room.size() / sizeof(std::uint64_t)};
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
  const Values ends = allocate_values(distinct_count + 1);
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
  std::uint64_t seen = 0;
  std::uint64_t size = 0;
  for (std::uint64_t& choice : choices) {
    if (choice > seen) return fail();
    if (choice == 0) choice = ++seen;
    size += distinct_ends[choice] - distinct_ends[choice - 1];
  }
  const Buffer all = size <= data_room_ ? workspace_.allocate(size) : Buffer{};
  if (all.size() != size) return fail();
  data_room_ -= size;
  std::uint8_t* end = all.data();
  for (std::uint64_t& choice : choices) {
    end = std::copy(data.data() + distinct_ends[choice - 1], data.data() + distinct_ends[choice],
                    end);
    choice = static_cast<std::uint64_t>(end - all.data());
  }
  return all;
}

}  // namespace telltale::format
