// Printing the latest events from inside the host: from a crash handler, say, or a debugger. It
// uses only the stack, and reads the ring in place, checking every size.

#include <cerrno>

#include "guest/recorder/first_recorder.hpp"
#include "guest/recorder/recording.hpp"
#include "guest/ring/chunk_reading.hpp"

namespace telltale::recorder {
namespace {

using Line = ring::Text<512>;

template <class Entry>
std::optional<format::Bytes> find_entry(const ring::Ring& ring, std::uint64_t id) {
  std::optional<format::Bytes> found;
  ring.catalogue().walk(0, [&](const ring::EntryLog::Entry& entry) {
    if (entry.tag == Entry::tag && format::ByteReader(entry.payload).number() == id) {
      found = entry.payload;
    }
    return !found;
  });
  return found;
}

void add_printable(Line& line, std::string_view text) {
  constexpr std::size_t longest = 120;
  const std::string_view shown = ring::before(text, longest);
  for (std::size_t i = 0; i < shown.size(); ++i) {
    const auto byte = static_cast<unsigned char>(shown[i]);
    const bool c1_control =
        byte == 0xc2 && i + 1 < shown.size() && static_cast<unsigned char>(shown[i + 1]) < 0xa0;
    if (c1_control) ++i;
    line.add(byte < ' ' || byte == 0x7f || c1_control ? '?' : shown[i]);
  }
  if (shown.size() < text.size()) line.add("...");
}

void add_quoted(Line& line, std::string_view text) {
  add_printable(line.add('"'), text);
  line.add('"');
}

void add_symbol(Line& line, const ring::Ring& ring, std::uint64_t id) {
  const auto payload = id != 0 ? find_entry<format::SymbolEntry>(ring, id) : std::nullopt;
  const auto symbol = payload ? format::parse_record<format::SymbolEntry>(*payload) : std::nullopt;
  add_quoted(line, symbol ? symbol->text : "");
}

/// Not printf, which may allocate.
void add_real(Line& line, double value) {
  if (__builtin_isfinite(value) == 0) {
    line.add(value < 0 ? "-" : "", __builtin_isnan(value) != 0 ? "nan" : "inf");
    return;
  }
  if (value < 0) line.add('-');
  value = __builtin_fabs(value);
  int exponent = 0;
  if (value >= 1e12 || (value != 0 && value < 1e-3)) {
    for (; value >= 10; value /= 10) ++exponent;
    for (; value < 1; value *= 10) --exponent;
  }
  constexpr std::uint64_t million = 1'000'000;
  const auto millionths = (static_cast<std::uint64_t>(value * 2e6) + 1) / 2;
  line.add(millionths / million, '.').add_digits(millionths % million, 10, 6);
  if (exponent != 0) line.add('e', exponent);
}

void add_number(Line& line, std::uint64_t type, format::Bytes bytes) {
  std::uint64_t bits = 0;
  std::copy(bytes.begin(), bytes.end(), reinterpret_cast<std::uint8_t*>(&bits));
  const std::size_t spare = 64 - 8 * std::max<std::size_t>(bytes.size(), 1);
  if (type == TELLTALE_F32) {
    add_real(line, std::bit_cast<float>(static_cast<std::uint32_t>(bits)));
  } else if (type == TELLTALE_F64) {
    add_real(line, std::bit_cast<double>(bits));
  } else if (type == TELLTALE_BOOL) {
    line.add(bits != 0 ? "true" : "false");
  } else if ((type >= TELLTALE_I8 && type <= TELLTALE_I64) || type == TELLTALE_ENUM) {
    line.add(static_cast<std::int64_t>(bits << spare) >> spare);
  } else {
    line.add(bits);
  }
}

void add_data(Line& line, std::uint8_t type, format::Bytes data) {
  if (type == TELLTALE_STRING) {
    add_quoted(line, format::as_text(data));
    return;
  }
  const std::uint8_t element = type == TELLTALE_BYTES ? TELLTALE_U8 : type - TELLTALE_ARRAY;
  const std::size_t size = format::field_size(element);
  constexpr std::size_t most_shown = 8;
  line.add('[');
  for (std::size_t i = 0; i < data.size() / size && i < most_shown; ++i) {
    add_number(line.add(i == 0 ? "" : ","), element, data.subspan(i * size, size));
  }
  line.add(data.size() / size > most_shown ? ",...]" : "]");
}

class Dump {
 public:
  Dump(const Recording& recording, int descriptor)
      : recording_(recording), ring_(recording.ring), descriptor_(descriptor) {}

  void print_stream(const ring::Slot& slot, std::size_t count) {
    Line heading = Line::of("stream ");
    add_quoted(heading, slot.name.get().view());
    print(heading.add(", thread ", slot.thread.get()));

    const std::uint64_t end = slot.emitted();
    for (std::uint64_t next = end - std::min<std::uint64_t>(end, count); next < end;) {
      const auto reading = earliest_chunk_after(slot.stream.get(), next);
      if (!reading) break;
      print_chunk(*reading, next, end);
      next = reading->end_sequence();
    }
    for (const ring::SpanPlace& place : slot.spans.places) {
      if (auto row = ring::read_open_span(ring_, slot, place)) {
        ring::mark_open(*row, now_);
        print(line_for(*row));
      }
    }
  }

 private:
  void print(const Line& line) const {
    ring::write_all(descriptor_, ring::Text<sizeof line + 1>::of(line.view(), '\n').view());
  }

  [[nodiscard]] std::optional<ring::ChunkReading> earliest_chunk_after(
      std::uint64_t stream, std::uint64_t sequence) const {
    std::optional<ring::ChunkReading> earliest;
    ring_.for_each_chunk([&](std::uint64_t index) {
      if (ring_.chunk(index).owner.get().stream != stream) return;
      const auto reading = ring::read_chunk(ring_, index);
      if (reading && reading->owner.stream == stream && reading->end_sequence() > sequence &&
          (!earliest || reading->end_sequence() < earliest->end_sequence())) {
        earliest = reading;
      }
    });
    return earliest;
  }

  void print_chunk(const ring::ChunkReading& reading, std::uint64_t from, std::uint64_t to) {
    format::Bytes rows = ring_.rows(reading.index).first(reading.filled.bytes);
    for (std::uint64_t sequence = reading.owner.first_sequence;
         sequence < to && rows.size() >= format::row_header_size; ++sequence) {
      const std::size_t stated = format::load<std::uint16_t>(rows.data() + 2);
      const std::size_t size = stated == 0 ? rows.size() : stated;
      if (size < format::row_header_size || size > rows.size()) return;
      if (sequence >= from) {
        const Line line = line_for(rows.first(size));
        if (!ring::still_holds(ring_, reading)) return;
        print(line);
      }
      rows = rows.subspan(size);
    }
  }

  /// Seconds, with a sign.
  void add_interval(Line& line, std::uint64_t from, std::uint64_t to, std::uint16_t flag) const {
    const bool backwards = static_cast<std::int64_t>(to - from) < 0;
    const auto length = static_cast<std::uint64_t>(
        recording_.clock().nanoseconds(backwards ? from - to : to - from, flag));
    line.add(backwards ? "-" : "", length / ring::second, '.');
    line.add_digits(length % ring::second, 10, 9).add('s');
  }

  Line line_for(format::Bytes row) const {
    const auto tag = format::load<std::uint16_t>(row.data());
    const auto payload = find_entry<format::TypeEntry>(ring_, tag & format::row_type_mask);
    if (!payload) return Line::of("  ?");
    format::ByteReader definition(*payload);
    const auto type = format::get_record<format::TypeEntry>(definition);
    format::ByteReader field_entries = definition;
    const format::Layout layout = format::get_layout(type, definition);
    if (row.size() < layout.fields_offset(tag) + layout.fields_size) return Line::of("  ?");

    Line line = Line::of("  ");
    const std::uint16_t flag = tag & format::row_given;
    const std::uint8_t* const times = row.data() + format::row_header_size;
    const auto end = layout.has_stamp(tag) ? format::load<std::uint64_t>(times) : 0;
    const auto start = layout.is_span() ? end - format::load<std::uint64_t>(times + 8) : end;
    if (layout.has_stamp(tag)) {
      add_interval(line, flag != 0 ? static_cast<std::uint64_t>(now_.monotonic) : now_.ticks, start,
                   flag);
      line.add(' ');
    }
    add_printable(line, type.name);
    if (layout.is_span()) {
      add_interval(line.add((tag & format::row_open) != 0 ? " open for " : " for "), start, end,
                   flag);
    }
    format::ByteReader values(row.subspan(layout.fields_offset(tag)));
    format::ByteReader data(values.rest().subspan(layout.fields_size));
    for (std::size_t i = 0; i < layout.field_count; ++i) {
      add_field(line, field_entries, values.raw(format::field_size(layout.field_types[i])), data);
    }
    return line;
  }

  void add_field(Line& line, format::ByteReader& entries, format::Bytes value,
                 format::ByteReader& data) const {
    const auto field = format::get_record<format::FieldEntry>(entries);
    const auto type = static_cast<std::uint8_t>(field.type);
    add_printable(line.add(' '), field.name);
    line.add('=');
    std::string_view enumerator;
    for (std::uint64_t i = 0; i < field.enumerator_count; ++i) {
      const auto named = format::get_record<format::EnumeratorEntry>(entries);
      if (type == TELLTALE_ENUM && named.value == format::load<std::int64_t>(value.data())) {
        enumerator = named.name;
      }
    }
    if (!enumerator.empty()) {
      add_printable(line, enumerator);
    } else if (format::is_variable(type)) {
      add_data(line, type, data.raw(format::load<std::uint32_t>(value.data())));
    } else if (type == TELLTALE_SYMBOL) {
      add_symbol(line, ring_, format::load<std::uint32_t>(value.data()));
    } else if (type == TELLTALE_ADDRESS) {
      line.add("0x").add_digits(format::load<std::uint64_t>(value.data()), 16, 1);
    } else {
      add_number(line, type, value);
    }
  }

  const Recording& recording_;
  const ring::Ring& ring_;
  int descriptor_;
  ring::Moment now_{TELLTALE_TICKS(), ring::monotonic_now()};
};

}  // namespace
}  // namespace telltale::recorder

void telltale_dump(int descriptor, size_t count) {
  TELLTALE_DEFER(dump, descriptor, count);
  namespace recorder = telltale::recorder;
  const telltale::ring::Shield shield;
  const recorder::Recording* const recording = recorder::current_recording();
  if (recording == nullptr) {
    telltale::ring::write_all(descriptor, "telltale: not recording\n");
    return;
  }
  recorder::Dump dump(*recording, descriptor);
  for (uint64_t i = 0; i < recording->ring.slots_used(); ++i) {
    const telltale::ring::Slot& slot = recording->ring.slot(i);
    if (slot.in_use() && slot.flags.get() == 0) dump.print_stream(slot, count);
  }
}
