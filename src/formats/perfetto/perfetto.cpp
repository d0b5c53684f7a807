// Perfetto's native format. docs/exports.md says what becomes of each sort of event.
#include <map>

#include "formats/common/export.hpp"
#include "formats/perfetto/arguments.hpp"
#include "formats/perfetto/tracks.hpp"
#include "model/messages/messages.hpp"

namespace telltale::exports {
namespace perfetto {
namespace {

class Exporter {
 public:
  Exporter(const trace::Reader& reader, const std::string& path, const Options& options)
      : reader_(reader),
        options_(options),
        appearances_(analysis::appearances(reader)),
        packets_(path, std::min<trace::Time>(reader.totals().start, 0)),
        tracks_(reader, packets_),
        arguments_(reader, packets_) {}

  void write() {
    trace::EventCursor cursor = reader_.events({.from = options_.from, .to = options_.to});
    for (std::uint16_t count = 0; const trace::Event* event = cursor.next();) {
      if (++count == 0) options_.progress(cursor.progress());
      add(*event);
    }
    begin_waiting_slices();
    tracks_.end_all_slices();
    add_gaps();
    add_flows();
    packets_.close();
    if (rounded_ == 0) return;
    options_.warn("counters that Perfetto rounds to 53 bits have their exact values in instants: " +
                  std::to_string(rounded_));
  }

 private:
  /// A span whose begin is not yet written, because a longer one may start at the same moment.
  struct Waiting {
    trace::StreamId stream;
    trace::Time end;
    std::size_t offset;  ///< Of its fields in `encoded_`.
    std::size_t size;
  };

  void add(const trace::Event& event) {
    if (event.time() != now_ || event.stream() != stream_) begin_waiting_slices();
    now_ = event.time();
    stream_ = event.stream();
    if (!appearances_[event.type()].levels().empty() && add_levels(event)) return;
    const std::size_t offset = encoded_.size();
    arguments_.encode(event, encoded_);
    if (!event.batch->durations.empty()) {
      waiting_.push_back(
          {place_of(event), now_ + event.duration(), offset, encoded_.size() - offset});
      return;
    }
    packets_.add_event(now_, tracks_.of_stream(stream_), EventType::instant,
                       encoded_.view().substr(offset));
    encoded_.cut_to(offset);
  }

  /// States, and periods of usage, follow each other whatever the stream's other spans do.
  trace::StreamId place_of(const trace::Event& span) {
    const std::string& type = reader_.types()[span.type()].name;
    if (type == "os.usage") return tracks_.beneath(stream_, "usage");
    const bool has_own_track = reader_.streams()[stream_].observed;
    return type == "os.state" && !has_own_track ? tracks_.beneath(stream_, "state") : stream_;
  }

  void begin_waiting_slices() {
    if (waiting_.empty()) return;
    // Of two that are alike, the one recorded later holds the other.
    std::ranges::sort(waiting_, std::greater(),
                      [](const Waiting& span) { return std::pair(span.end, span.offset); });
    for (const Waiting& span : waiting_) {
      const Uuid track = tracks_.place_slice(span.stream, now_, span.end);
      packets_.add_event(now_, track, EventType::slice_begin,
                         encoded_.view().substr(span.offset, span.size));
    }
    waiting_.clear();
    encoded_.cut_to(0);
  }

  /// False if the lines do not hold all its values, so that it must be an instant as well.
  bool add_levels(const trace::Event& event) {
    const analysis::Appearance& appearance = appearances_[event.type()];
    const trace::EventType& type = reader_.types()[event.type()];
    const std::string_view subject = appearance.subject(reader_, event);
    std::vector<Uuid>& lines = counters_[{event.process(), event.type(), std::string(subject)}];
    bool exact = true;
    for (std::size_t line = 0; const std::size_t index : appearance.levels()) {
      const trace::Field& field = type.fields[index];
      if (line == lines.size()) {
        const std::string name = appearance.title(subject) + " " + field.name;
        lines.push_back(tracks_.add_counter(event.process(), name, field.unit));
      }
      const bool real = field.type == trace::FieldType::f32 || field.type == trace::FieldType::f64;
      const bool is_unsigned = field.type == trace::FieldType::u64;
      const double level = appearance.level(event, index);
      // Perfetto holds every counter as a double.
      exact = exact && (real || static_cast<__int128_t>(level) ==
                                    (is_unsigned ? __int128_t{event.unsigned_at(index)}
                                                 : __int128_t{event.signed_at(index)}));
      packets_.add_event(now_, lines[line++], EventType::counter, [&](Message& out) {
        real || level >= 0x1p63 ? out.add_double(event::double_counter_value, level)
                                : out.add_int64(event::counter_value, event.signed_at(index));
      });
    }
    rounded_ += exact ? 0 : 1;
    return exact && lines.size() + (appearance.subject_field() ? 1 : 0) == type.fields.size();
  }

  /// An instant that stands for no event of the trace, with one number.
  struct Marker {
    Iid name;
    Iid argument;
  };
  Marker marker(std::string_view name, std::string_view argument) {
    return {packets_.intern(Table::names, name),
            packets_.intern(Table::annotation_names, argument)};
  }
  static void describe(Message& out, Marker marker, std::uint64_t number) {
    out.add_uint64(event::name_iid, marker.name);
    Message value(out, event::annotations);
    value.add_uint64(annotation::name_iid, marker.argument);
    value.add_uint64(annotation::uint_value, number);
  }

  void add_gaps() {
    for (const trace::Gap& gap : reader_.gaps()) {
      if (gap.to < options_.from || gap.from >= options_.to) continue;
      const Marker absent =
          marker(gap.overwritten() ? "events overwritten" : "events lost", "events");
      const Uuid track =
          gap.stream ? tracks_.of_stream(*gap.stream) : tracks_.of_process(gap.process);
      packets_.add_event(std::max({gap.from, options_.from, reader_.totals().start}), track,
                         EventType::instant,
                         [&](Message& out) { describe(out, absent, gap.events); });
    }
  }

  void add_flows() {
    const Marker sent = marker("message sent", "bytes");
    const Marker received = marker("message received", "bytes");
    std::uint64_t flow = 0;
    std::uint64_t backwards = 0;
    model::for_each_message(reader_, [&](const model::Message& message) {
      if (!message.matched() || message.sent < options_.from || message.received >= options_.to)
        return;
      backwards += message.received < message.sent ? 1 : 0;
      if (message.received < message.sent) return;
      const auto add_end = [&](trace::Time time, trace::StreamId stream, Marker end, int field) {
        packets_.add_event(time, tracks_.of_stream(stream), EventType::instant, [&](Message& out) {
          out.add_fixed64(field, flow);
          describe(out, end, message.bytes);
        });
      };
      ++flow;
      add_end(message.sent, message.sender_stream, sent, event::flow_ids);
      add_end(message.received, message.receiver_stream, received, event::terminating_flow_ids);
    });
    if (backwards == 0) return;
    options_.warn("messages received before they were sent have no flow: " +
                  std::to_string(backwards));
  }

  const trace::Reader& reader_;
  const Options& options_;
  std::vector<analysis::Appearance> appearances_;
  Packets packets_;
  Tracks tracks_;
  Arguments arguments_;
  std::map<std::tuple<trace::ProcessId, trace::TypeId, std::string>, std::vector<Uuid>> counters_;
  trace::Time now_ = 0;
  trace::StreamId stream_ = 0;
  std::vector<Waiting> waiting_;
  Buffer encoded_;
  std::uint64_t rounded_ = 0;
};

void write(const trace::Reader& reader, const std::string& path, const Options& options) {
  Exporter(reader, path, options).write();
}

}  // namespace
}  // namespace perfetto

extern const Format perfetto_format{.name = "perfetto",
                                    .description = "Perfetto's protobuf, for ui.perfetto.dev",
                                    .write = perfetto::write,
                                    .takes_range = true};

}  // namespace telltale::exports
