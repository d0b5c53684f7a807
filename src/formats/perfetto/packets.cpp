#include "formats/perfetto/packets.hpp"

#include "base/utf8.hpp"
#include "formats/perfetto/sized_fields.hpp"

namespace telltale::exports::perfetto {

Packets::Packets(const std::string& path, trace::Time origin) : file_(path), origin_(origin) {
  write_packet(
      [](Message& packet) { packet.add_uint32(packet::sequence_flags, interned_data_cleared); });
}

Iid Packets::intern(Table table, std::string_view text) {
  // Spans may be named by strings, without end. A text that was forgotten just gets a second id.
  constexpr std::size_t most_remembered = std::size_t{1} << 20;
  std::unordered_map<std::string, Iid>& known = interned_[table];
  if (known.size() == most_remembered) known.clear();
  Iid& iid = known[std::string(text)];
  if (iid != 0) return iid;
  iid = ++last_iid_;
  write_packet([&](Message& packet) {
    packet.add_uint32(packet::sequence_flags, needs_interned_data);
    Message data(packet, packet::interned_data);
    Message entry(data, static_cast<protozero::pbf_tag_type>(table));
    entry.add_uint64(1, iid);
    add_text(entry, 2, text);
  });
  return iid;
}

void Packets::add_event(trace::Time time, Uuid track, EventType type, std::string_view fields) {
  constexpr auto number = SizedFields::size_of_number;
  const auto timestamp = static_cast<std::uint64_t>(time) - static_cast<std::uint64_t>(origin_);
  const auto type_number = static_cast<std::uint8_t>(type);
  const std::size_t event_size = number(type_number) + number(track) + fields.size();
  SizedFields out(buffer_, packet_of_trace,
                  number(only_sequence) + number(timestamp) + number(needs_interned_data) +
                      SizedFields::size_of_message(event_size));
  out.add_number(packet::sequence_id, only_sequence);
  out.add_number(packet::timestamp, timestamp);
  out.add_number(packet::sequence_flags, needs_interned_data);
  out.begin_message(packet::track_event, event_size);
  out.add_number(event::type, type_number);
  out.add_number(event::track_uuid, track);
  out.add_encoded(fields);
  write_if_full();
}

void Packets::write_if_full() {
  constexpr std::size_t buffered = std::size_t{256} << 10;
  if (buffer_.size() < buffered) return;
  file_.write(buffer_.view());
  buffer_.cut_to(0);
}

void Packets::close() {
  file_.write(buffer_.view());
  file_.close();
}

void add_text(Message& message, protozero::pbf_tag_type field, std::string_view text) {
  std::string storage;
  const std::string_view valid = utf8::repaired(text, storage);
  message.add_string(field, valid.data(), valid.size());
}

}  // namespace telltale::exports::perfetto
