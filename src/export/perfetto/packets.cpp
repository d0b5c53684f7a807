#include "export/perfetto/packets.hpp"

#include "sql/utf8.hpp"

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
