// Spans, where the inline steps of detail/span.h cannot go on: when the list needs tidying, a span
// ends on another stream, or its row needs the library. All that the end needs is in the host's
// telltale_span, so the list may be short.

#include "guest/recorder/emit/emission.hpp"
#include "guest/recorder/first_recorder.hpp"

namespace telltale::recorder {
namespace {

using ring::SpanPlace;

telltale_span_list* list_in(ring::Slot& slot) {
  return reinterpret_cast<telltale_span_list*>(&slot);
}

/// The row with its strings and arrays cut to fit. False if even its fields do not.
bool write_short_row(const Row& row, SpanPlace::Row& out) {
  const format::Layout& layout = row.layout();
  if (row.fixed_size() > out.size()) return false;
  if (row.size() <= out.size()) {
    row.write(format::Buffer(out).first(row.size()));
    return true;
  }
  SpanPlace::Row fields;
  std::array<telltale_part, sizeof(SpanPlace::Row) / 4> parts;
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
void record_abandoned(Emission& emission, const Recording& recording, SpanPlace& place) {
  const std::uint64_t token = place.state.get();
  SpanPlace::Row listed = place.row.get();
  if (SpanPlace::kind_of(token) != TELLTALE_PLACE_OPEN || !place.state.replace(token, 0)) return;
  ring::mark_open(listed, {recording.clock().anchor(), ring::monotonic_now()});

  Row row{format::load<std::uint16_t>(listed.data()), 0, 0, nullptr, nullptr};
  const format::Layout& layout = row.layout();
  const std::uint8_t* const fields = listed.data() + layout.fields_offset(row.tag);
  std::array<telltale_part, sizeof(SpanPlace::Row) / 4> parts{};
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

/// Records what was abandoned at `handle`, and puts the hint that led here right.
void check_handle(Emission& emission, const Recording& recording, std::uintptr_t handle) {
  telltale_span_list* const list = list_in(*emission.slot());
  unsigned char* const count = telltale_handle_count(list, handle);
  if (std::exchange(*count, 0) == 0) return;
  for (SpanPlace& place : emission.slot()->spans.places) {
    if (place.handle.get() == handle) record_abandoned(emission, recording, place);
    if (!place.is_free() && telltale_handle_count(list, place.handle.get()) == count) ++*count;
  }
}

/// A full list keeps its older half, the outermost spans, and gives up the oldest of the rest.
void give_up_a_place(const Recording& recording, ring::Slot& slot) {
  auto& places = slot.spans.places;
  std::array<std::uint64_t, TELLTALE_PLACE_COUNT> ages;
  for (std::size_t i = 0; i < ages.size(); ++i) {
    ages[i] = (places[i].state.get() & ~std::uint64_t{UINT16_MAX}) | i;
  }
  auto* const middle = ages.begin() + ages.size() / 2;
  std::nth_element(ages.begin(), middle, ages.end());
  SpanPlace& place = places[*middle & UINT16_MAX];
  if (SpanPlace::kind_of(place.state.exchange(0)) == TELLTALE_PLACE_OPEN) {
    recording.header().unlisted_spans.add(1);
  }
  --*telltale_handle_count(list_in(slot), place.handle.get());
}

/// Only the inline end links the place that it frees. The list is empty, so this finds the others.
void link_free_places(ring::Slot& slot) {
  for (std::size_t i = slot.spans.places.size(); i-- != 0;) {
    if (!slot.spans.places[i].is_free()) continue;
    slot.spans.places[i].state.set(slot.spans.first_free);
    slot.spans.first_free = offsetof(telltale_span_list, places) + i * sizeof(SpanPlace);
  }
}

void list_span(Emission& emission, const Recording& recording, telltale_span& span,
               const Row& row) {
  SpanPlace::Row listed;
  if (emission.slot() == nullptr || !write_short_row(row, listed)) {
    recording.header().unlisted_spans.add(1);
    return;
  }
  ring::Slot& slot = *emission.slot();
  check_handle(emission, recording, reinterpret_cast<std::uintptr_t>(&span));
  if (slot.spans.first_free == 0 && std::ranges::none_of(slot.spans.places, &SpanPlace::is_free)) {
    give_up_a_place(recording, slot);
  }
  if (slot.spans.first_free == 0) link_free_places(slot);
  const std::uint64_t offset = __atomic_load_n(&slot.spans.first_free, __ATOMIC_RELAXED);
  if (offset == 0) return;  // A stop has zeroed the ring meanwhile.
  auto& place = *reinterpret_cast<SpanPlace*>(telltale_take_place(list_in(slot), offset, &span));
  place.row.set(listed);
  place.state.release(span.token);  // As in telltale_span_publish.
}

Recording* recording_of(const telltale_span& span) {
  Recording* const recording = current_recording();
  const bool same =
      span.tag != 0 && recording != nullptr && recording->generation == span.generation;
  return same ? recording : nullptr;
}

/// Changes the state of the span's place, if it still has one. Its slot's writer may be taking that
/// away, so this is an exchange.
bool change_state(const Recording& recording, const telltale_span& span, std::uint64_t state) {
  auto* const place = static_cast<SpanPlace*>(span.place);
  if (place != nullptr && place->state.replace(span.token, state)) return true;
  recording.header().unlisted_spans.subtract(1);
  return false;
}

/// A span that ends on the stream where it began leaves no hint behind.
void count_handle(const telltale_span& span, int change) {
  auto* const list = static_cast<telltale_span_list*>(telltale_thread_cursor());
  const auto within =
      reinterpret_cast<std::uintptr_t>(span.place) - reinterpret_cast<std::uintptr_t>(list);
  if (list == nullptr || within >= sizeof *list) return;
  unsigned char& count = *telltale_handle_count(list, reinterpret_cast<std::uintptr_t>(&span));
  count = static_cast<unsigned char>(count + change);
}

void write_span(Recording& recording, const telltale_span& span, const Row& row) {
  Emission emission(recording, telltale_stack_pointer());
  const ring::Slot* const slot = emission.slot();
  const std::uint64_t ending = slot == nullptr ? 0
                                               : slot->emitted() << 16 |
                                                     (recording.ring.index_of(*slot) + 1) << 2 |
                                                     TELLTALE_PLACE_ENDING;
  const bool listed = change_state(recording, span, ending);
  emission.write(row);
  if (listed && ending != 0 && static_cast<SpanPlace*>(span.place)->state.replace(ending, 0)) {
    count_handle(span, -1);
  }
}

void drop_span(const Recording& recording, const telltale_span& span) {
  if (change_state(recording, span, 0)) count_handle(span, -1);
}

}  // namespace

void abandon_span(telltale_span& span) {
  if (Recording* const recording = recording_of(span)) {
    Emission(*recording, telltale_stack_pointer()).count_lost();
    drop_span(*recording, span);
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
  if (recording == nullptr) return;
  // A counter that stepped back, or another core's, must not make the duration negative.
  const uint64_t end =
      std::max(telltale::ring::stamp_in(tag & format::row_given).value, span->start);
  const recorder::Row row{tag, end, end - span->start, fields, parts};

  if (recorder::is_long_enough(*recording, row)) {
    recorder::write_span(*recording, *span, row);
  } else {
    recorder::drop_span(*recording, *span);
  }
  recorder::pull_trigger(*recording, row);
}

void telltale_move_span(telltale_span* to, telltale_span* from) {
  TELLTALE_DEFER(move_span, to, from);
  if (to == from) return;
  to->tag = 0;
  if (recorder::recording_of(*from) != nullptr) {
    *to = *from;
    auto* const place = static_cast<telltale::ring::SpanPlace*>(to->place);
    if (place != nullptr && place->state.get() == to->token &&
        place->handle.replace(reinterpret_cast<uintptr_t>(from), reinterpret_cast<uintptr_t>(to))) {
      recorder::count_handle(*from, -1);
      recorder::count_handle(*to, 1);
    }
  }
  from->tag = 0;
}
