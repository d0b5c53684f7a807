// The part of Perfetto's schema (protos/perfetto/trace/) that the export writes: one sequence of
// packets, which declare tracks, intern names, and put events on the tracks.
#pragma once

#include <concepts>
#include <string>
#include <unordered_map>

#include "base/output_file.hpp"
#include "formats/perfetto/buffer.hpp"
#include "telltale/model.hpp"

namespace telltale::exports::perfetto {

// clang-format off
namespace packet { enum : std::uint8_t { timestamp = 8, sequence_id = 10, track_event = 11, interned_data = 12, sequence_flags = 13, track_descriptor = 60 }; }
namespace track { enum : std::uint8_t { uuid = 1, name = 2, process = 3, thread = 4, parent_uuid = 5, counter = 8 }; }
namespace process { enum : std::uint8_t { pid = 1, name = 6 }; }
namespace thread { enum : std::uint8_t { pid = 1, tid = 2, name = 5 }; }
namespace counter { enum : std::uint8_t { unit = 3, unit_name = 6 }; }
namespace event {
enum : std::uint8_t { category_iids = 3, annotations = 4, type = 9, name_iid = 10, track_uuid = 11, counter_value = 30,
                      double_counter_value = 44, flow_ids = 47, terminating_flow_ids = 48 };
}
namespace annotation {
enum : std::uint8_t { name_iid = 1, bool_value = 2, uint_value = 3, int_value = 4, double_value = 5, string_value = 6,
                      pointer_value = 7, string_value_iid = 17 };
}
// clang-format on

enum class EventType : std::uint8_t { slice_begin = 1, slice_end, instant, counter };
/// Fields of InternedData.
enum class Table : std::uint8_t { categories = 1, names = 2, annotation_names = 3, strings = 29 };

using Uuid = std::uint64_t;
using Iid = std::uint64_t;
using Message = protozero::basic_pbf_writer<Buffer>;

class Packets {
 public:
  /// `origin` becomes time 0: Perfetto has no earlier times.
  Packets(const std::string& path, trace::Time origin);

  /// Writes a packet the first time, so it must not be called while a track is being described.
  Iid intern(Table table, std::string_view text);

  /// `describe(Message&)` adds to the TrackDescriptor.
  template <class Describe>
  Uuid add_track(Describe describe) {
    write_packet([&](Message& packet) {
      Message descriptor(packet, packet::track_descriptor);
      descriptor.add_uint64(track::uuid, ++tracks_);
      describe(descriptor);
    });
    return tracks_;
  }

  /// `fields` are the rest of the TrackEvent, encoded.
  void add_event(trace::Time time, Uuid track, EventType type, std::string_view fields = {});
  /// `fill(Message&)` adds to the TrackEvent.
  template <std::invocable<Message&> Fill>
  void add_event(trace::Time time, Uuid track, EventType type, Fill fill) {
    filled_.cut_to(0);
    Message event(filled_);
    fill(event);
    add_event(time, track, type, filled_.view());
  }

  void close();

 private:
  static constexpr std::uint8_t packet_of_trace = 1;
  static constexpr std::uint32_t only_sequence = 1;
  static constexpr std::uint32_t interned_data_cleared = 1;
  static constexpr std::uint32_t needs_interned_data = 2;

  template <class Fill>
  void write_packet(Fill fill) {
    {
      Message trace(buffer_);
      Message packet(trace, packet_of_trace);
      packet.add_uint32(packet::sequence_id, only_sequence);
      fill(packet);
    }
    write_if_full();
  }
  void write_if_full();

  OutputFile file_;
  trace::Time origin_;
  Buffer buffer_;
  Buffer filled_;
  Uuid tracks_ = 0;
  std::unordered_map<Table, std::unordered_map<std::string, Iid>> interned_;
  Iid last_iid_ = 0;
};

/// Protocol buffers' strings must be UTF-8.
void add_text(Message& message, protozero::pbf_tag_type field, std::string_view text);

}  // namespace telltale::exports::perfetto
