// Spans. One row is written, at the end, so that a threshold can suppress it and a reader need pair
// nothing. Until then the span is listed in its stream's slot, where a crash or a snapshot finds
// it. All that the end needs is in the host's telltale_span, so the list may be short.

#include "guest/recorder/emit/emission.hpp"
#include "guest/recorder/first_recorder.hpp"

namespace telltale::recorder {
namespace {

using ring::OpenSpans;

// A token is its place in the list, in the low bits, and a count that makes it unique in the slot.
constexpr std::uint64_t token_step = OpenSpans::capacity;
constexpr std::size_t place_of(std::uint64_t token) { return token % token_step; }

/// The row with its strings and arrays cut to fit. False if even its fields do not.
bool write_short_row(const Row& row, OpenSpans::Row& out) {
  const format::Layout& layout = row.layout();
  if (row.fixed_size() > out.size()) return false;
  if (row.size() <= out.size()) {
    row.write(format::Buffer(out).first(row.size()));
    return true;
  }
  OpenSpans::Row fields;
  std::array<telltale_part, sizeof(OpenSpans::Row) / 4> parts;
  std::memcpy(fields.data(), row.fields, layout.fields_size);
  std::size_t room = out.size() - row.fixed_size();
  for (std::size_t i = 0, offset = 0, part = 0; i < layout.field_count; ++i) {
    if (format::is_variable(layout.field_types[i])) {
      const auto* const data = static_cast<const char*>(row.parts[part].data);
      std::size_t size = row.parts[part].size;
      if (size > room) {
        size = room / 8 * 8;  // Whole elements, and whole characters.
        const bool is_text = layout.field_types[i] == TELLTALE_STRING;
        while (is_text && size != 0 && (data[size] & 0xc0) == 0x80) --size;
      }
      parts[part++] = {data, size};
      format::store(fields.data() + offset, static_cast<std::uint32_t>(size));
      room -= size;
    }
    offset += format::field_size(layout.field_types[i]);
  }
  const Row cut{row.tag, row.stamp, 0, fields.data(), parts.data()};
  cut.write(format::Buffer(out).first(cut.size()));
  return true;
}

/// The host is beginning a span where it kept this one, so a longjmp has passed it by.
void record_abandoned(Emission& emission, const Recording& recording, std::size_t place) {
  OpenSpans& spans = emission.slot()->spans;
  const std::uint64_t token = spans.tokens[place].get();
  OpenSpans::Row listed = spans.rows[place].get();
  if (!spans.tokens[place].replace(token, 0)) return;
  ring::mark_open(listed, {recording.clock().anchor(), ring::monotonic_now()});

  Row row{format::load<std::uint16_t>(listed.data()), 0, 0, nullptr, nullptr};
  const format::Layout& layout = row.layout();
  const std::uint8_t* const fields = listed.data() + layout.fields_offset(row.tag);
  std::array<telltale_part, sizeof(OpenSpans::Row) / 4> parts{};
  const std::uint8_t* data = fields + layout.fields_size;
  for (std::size_t i = 0, offset = 0, part = 0; i < layout.field_count; ++i) {
    if (format::is_variable(layout.field_types[i])) {
      parts[part] = {data, format::load<std::uint32_t>(fields + offset)};
      data += parts[part++].size;
    }
    offset += format::field_size(layout.field_types[i]);
  }
  row.stamp = format::load<std::uint64_t>(listed.data() + format::row_header_size);
  row.duration = format::load<std::uint64_t>(listed.data() + format::row_header_size + 8);
  row.fields = fields;
  row.parts = parts.data();
  emission.write(row);
}

/// A full list keeps its first half, the outermost spans, and gives up the oldest of the rest.
std::size_t make_place(const Recording& recording, OpenSpans& spans) {
  std::size_t oldest = OpenSpans::capacity / 2;
  for (std::size_t place = oldest; place < OpenSpans::capacity; ++place) {
    if (spans.tokens[place].get() < spans.tokens[oldest].get()) oldest = place;
  }
  if (spans.tokens[oldest].exchange(0) != 0) recording.header().unlisted_spans.add(1);
  return oldest;
}

std::size_t find_place(Emission& emission, const Recording& recording, const telltale_span& span) {
  OpenSpans& spans = emission.slot()->spans;
  const std::size_t used = spans.used.get();
  std::size_t free = used;
  for (std::size_t place = used; place-- != 0;) {
    if (spans.tokens[place].get() != 0 &&
        spans.handles[place].get() == reinterpret_cast<std::uintptr_t>(&span)) {
      record_abandoned(emission, recording, place);
    }
    // Pairs with the exchange in telltale_packed_end, which may be another thread's.
    if (spans.tokens[place].acquire() == 0) free = place;
  }
  if (free == OpenSpans::capacity) return make_place(recording, spans);
  if (free == used) spans.used.set(used + 1);
  return free;
}

void publish(OpenSpans& spans, const OpenSpans::Row& listed, const telltale_span& span) {
  const std::size_t place = place_of(span.token);
  ring::before_overwriting();
  spans.rows[place].set(listed);
  spans.endings[place].set(0);
  spans.handles[place].set(reinterpret_cast<std::uintptr_t>(&span));
  spans.tokens[place].release(span.token);  // Pairs with the acquire in read_open_span.
}

void list_span(Emission& emission, const Recording& recording, telltale_span& span,
               const Row& row) {
  OpenSpans::Row listed;
  if (emission.slot() == nullptr || !write_short_row(row, listed)) {
    recording.header().unlisted_spans.add(1);
    return;
  }
  ring::Slot& slot = *emission.slot();
  const std::size_t place = find_place(emission, recording, span);
  slot.last_token.set(slot.last_token.get() + token_step);
  span.entry = &slot;
  span.token = slot.last_token.get() + place;
  publish(slot.spans, listed, span);
}

std::uint64_t ending_at(const Recording& recording, const ring::Slot& slot) {
  return (recording.ring.index_of(slot) + 1) << 48 | slot.emitted();
}

/// The list that still has the span, if any.
OpenSpans* list_of(const telltale_span& span) {
  auto* const slot = static_cast<ring::Slot*>(span.entry);
  if (slot == nullptr || slot->spans.tokens[place_of(span.token)].get() != span.token) {
    return nullptr;
  }
  return &slot->spans;
}

Recording* recording_of(const telltale_span& span) {
  Recording* const recording = current_recording();
  const bool same =
      span.tag != 0 && recording != nullptr && recording->generation == span.generation;
  return same ? recording : nullptr;
}

void unlist_span(const Recording& recording, const telltale_span& span) {
  OpenSpans* const spans = list_of(span);
  if (spans == nullptr || !spans->tokens[place_of(span.token)].replace(span.token, 0)) {
    recording.header().unlisted_spans.subtract(1);
  }
}

// Nearly every span has only fixed-size fields, and ends on the stream where it began, with room in
// its chunk. These two do for it what the general code would, under the inline emit's own guard.
// Each returns false, having changed nothing, for any other span.

constexpr std::size_t span_stamps_size = 16;

void put_span(unsigned char* out, std::uint64_t stamp, std::uint64_t duration, const void* fields,
              std::size_t size) {
  format::store(out, stamp);
  format::store(out + sizeof stamp, duration);
  telltale_put(out + span_stamps_size, fields, size);
}

bool begin_plainly(telltale_span& span, telltale_type& type, const void* fields) {
  if (__atomic_load_n(&type.gate, __ATOMIC_RELAXED) == nullptr) return false;
  const std::uint32_t gate = telltale_load_gate(&type.gate);
  if (gate >> 16 != 1) return false;
  const format::Layout& layout = type_table().info(type_id_of(gate)).layout;
  const std::size_t size = span_stamps_size + layout.fields_size;
  OpenSpans::Row listed;
  telltale_row row{};
  if (layout.variable_count != 0 || !layout.is_span() ||
      format::row_header_size + size > listed.size() ||
      telltale_row_open(&row, gate, size, 0) == 0) {
    return false;
  }
  auto& slot = *reinterpret_cast<ring::Slot*>(row.cursor);
  OpenSpans& spans = slot.spans;
  const Recording* const recording = current_recording();
  std::size_t free = OpenSpans::capacity;
  bool plain = recording != nullptr && main_slot(recording, this_thread.stream()) == &slot;
  for (std::size_t place = spans.used.get(); place-- != 0;) {
    // As in find_place.
    if (spans.tokens[place].acquire() == 0) {
      free = place;
    } else if (spans.handles[place].get() == reinterpret_cast<std::uintptr_t>(&span)) {
      plain = false;
    }
  }
  plain = plain && free != OpenSpans::capacity;
  if (plain) {
    slot.last_token.set(slot.last_token.get() + token_step);
    span = {type_id_of(gate), recording->generation, TELLTALE_TICKS(), slot.last_token.get() + free,
            &slot};
    std::memcpy(listed.data(), row.fields - format::row_header_size, format::row_header_size);
    put_span(listed.data() + format::row_header_size, span.start, 0, fields, layout.fields_size);
    publish(spans, listed, span);
  }
  __atomic_store_n(&row.cursor->busy, 0, __ATOMIC_RELEASE);  // As in telltale_row_commit.
  return plain;
}

bool end_plainly(const Recording& recording, const telltale_span& span, std::uint16_t tag,
                 const void* fields) {
  const std::uint16_t id = type_id_of(tag);
  const format::Layout& layout = type_table().info(id).layout;
  telltale_row row{};
  if (tag != id || layout.variable_count != 0 || type_table().info(id).threshold.get() != 0 ||
      span.entry != telltale_thread_cursor() ||
      telltale_row_open(&row, type_table().gates[id].get(), span_stamps_size + layout.fields_size,
                        0) == 0) {
    return false;
  }
  auto& slot = *static_cast<ring::Slot*>(span.entry);
  const std::size_t place = place_of(span.token);
  const bool listed = slot.spans.tokens[place].get() == span.token;
  if (listed) {
    const std::uint64_t end = std::max<std::uint64_t>(TELLTALE_TICKS(), span.start);
    slot.spans.endings[place].set(ending_at(recording, slot));
    put_span(row.fields, end, end - span.start, fields, layout.fields_size);
    __atomic_store_n(&row.cursor->position, row.next_position,
                     __ATOMIC_RELEASE);  // As in telltale_row_commit.
    // Only the slot's writer takes a place from a span, and that is this thread: so no exchange.
    // Pairs with the load in read_open_span, which must not miss both the row and the listing.
    slot.spans.tokens[place].release(0);
  }
  __atomic_store_n(&row.cursor->busy, 0, __ATOMIC_RELEASE);  // As in telltale_row_commit.
  return listed;
}

}  // namespace

void abandon_span(telltale_span& span) {
  if (Recording* const recording = recording_of(span)) {
    Emission(*recording, telltale_stack_pointer()).count_lost();
    unlist_span(*recording, span);
  }
  span.tag = 0;
}

}  // namespace telltale::recorder

namespace recorder = telltale::recorder;
namespace format = telltale::format;

void telltale_packed_begin(telltale_span* span, telltale_type* type, const void* fields,
                           const telltale_part* parts) {
  TELLTALE_DEFER(packed_begin, span, type, fields, parts);
  span->tag = 0;
  if (recorder::begin_plainly(*span, *type, fields)) return;
  const recorder::Admission admission = recorder::admit_one(*type);
  if (!admission) return;
  recorder::Recording& recording = *admission.recording;
  recorder::Emission emission(recording, telltale_stack_pointer());
  const telltale::ring::Stamp start = recording.clock().now();
  const auto tag = static_cast<uint16_t>(admission.id() | start.flag);
  *span = {tag, recording.generation, start.value, 0, nullptr};
  recorder::list_span(emission, recording, *span, {tag, start.value, 0, fields, parts});
}

void telltale_packed_end(telltale_span* span, const void* fields, const telltale_part* parts) {
  TELLTALE_DEFER(packed_end, span, fields, parts);
  recorder::Recording* const recording = recorder::recording_of(*span);
  const auto tag = static_cast<uint16_t>(std::exchange(span->tag, 0));
  if (recording == nullptr || recorder::end_plainly(*recording, *span, tag, fields)) return;
  // A counter that stepped back, or another core's, must not make the duration negative.
  const uint64_t end =
      std::max(telltale::ring::stamp_in(tag & format::row_given).value, span->start);
  const recorder::Row row{tag, end, end - span->start, fields, parts};

  if (recorder::is_long_enough(*recording, row)) {
    recorder::Emission emission(*recording, telltale_stack_pointer());
    telltale::ring::OpenSpans* const spans = recorder::list_of(*span);
    if (spans != nullptr && emission.slot() != nullptr) {
      spans->endings[recorder::place_of(span->token)].set(
          recorder::ending_at(*recording, *emission.slot()));
    }
    emission.write(row);
  }
  recorder::unlist_span(*recording, *span);
  recorder::pull_trigger(*recording, row);
}

void telltale_move_span(telltale_span* to, telltale_span* from) {
  TELLTALE_DEFER(move_span, to, from);
  if (to == from) return;
  to->tag = 0;
  if (recorder::recording_of(*from) != nullptr) {
    *to = *from;
    if (auto* const spans = recorder::list_of(*to)) {
      spans->handles[recorder::place_of(to->token)].set(reinterpret_cast<uintptr_t>(to));
    }
  }
  from->tag = 0;
}
