// A JDK Flight Recorder file: chunks, each with its own types, constants and events. One chunk is
// in memory at a time. Its records are walked from its start and not by the offsets in its header,
// so that one which is cut short still gives what it has.
#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <optional>
#include <set>

#include "formats/common/import.hpp"
#include "formats/jfr/derived.hpp"

namespace telltale::import::jfr {
namespace {

constexpr std::string_view magic("FLR\0", 4);
constexpr std::size_t header_size = 68;
constexpr std::uint64_t max_chunk_size = std::uint64_t{1} << 30;
constexpr std::size_t max_event_types = 10'000;
constexpr std::uint64_t metadata_record = 0;
constexpr std::uint64_t checkpoint_record = 1;

struct Header {
  std::uint64_t major = 0;
  std::uint64_t minor = 0;
  std::uint64_t size = 0;
  trace::Time start = 0;  ///< Since 1970.
  trace::Time duration = 0;
  std::int64_t start_ticks = 0;
  std::int64_t ticks_per_second = 0;
  bool finished = false;

  /// When the JVM's ticks began, which tells one JVM from another.
  [[nodiscard]] trace::Time epoch() const {
    return start - Clock{0, ticks_per_second}.length(start_ticks);
  }
};

Header read_header(Bytes in, const std::string& file) {
  if (in.take(magic.size()) != magic) throw Malformed("no chunk begins here");
  const auto word = [&] { return static_cast<std::int64_t>(in.big_endian(8)); };
  Header header{in.big_endian(2), in.big_endian(2)};
  if (header.major != 2) {
    throw trace::Error(fmt::format(
        "{}: JFR format {}.{} is not supported; format 2 is, which JDK 11 and later write", file,
        header.major, header.minor));
  }
  header.size = in.big_endian(8);
  in.take(16);  // Where the last checkpoint and the metadata are.
  header.start = word();
  header.duration = std::clamp<trace::Time>(word(), 0, max_time / 4);
  header.start_ticks = word();
  header.ticks_per_second = word();
  const std::uint64_t flags = in.big_endian(4);
  header.finished = flags >> 24 == 0;
  if ((flags & 1) == 0)
    throw trace::Error(file + ": JFR without compressed integers is not supported");
  if (header.size < header_size || header.ticks_per_second <= 0 || header.start < 0 ||
      header.start > max_time) {
    throw Malformed("a chunk's header is damaged, or was never finished");
  }
  if (header.size > max_chunk_size) {
    throw trace::Error(file + ": a chunk is larger than the limit of 1 GiB");
  }
  return header;
}

/// They describe the machine and not the program, and often hold secrets.
bool is_withheld(std::string_view type) {
  static const std::set<std::string_view> types{"jdk.InitialEnvironmentVariable",
                                                "jdk.InitialSystemProperty",
                                                "jdk.InitialSecurityProperty",
                                                "jdk.SecurityPropertyModification",
                                                "jdk.SystemProcess",
                                                "jdk.ProcessStart"};
  return types.contains(type);
}

/// The chunks of one JVM.
class Recording {
 public:
  Recording(const File& file, trace::Writer& writer, const Header& first)
      : file_(file),
        writer_(writer),
        first_(first),
        gc_(writer, "java", {.command = file.name, .wall_start = first.start}),
        derived_(gc_) {}

  [[nodiscard]] Warnings& warnings() { return gc_.warnings; }
  [[nodiscard]] bool is_continued_by(const Header& header) const {
    return header.start_ticks >= last_.start_ticks &&
           std::abs(header.epoch() - last_.epoch()) < one_second;
  }

  void read(const Header& header, std::string_view chunk, std::uint64_t offset) {
    // Ticks run on evenly from chunk to chunk, where the date may be adjusted.
    const Clock clock{first_.start_ticks, first_.ticks_per_second};
    const trace::Time start = clock.time(header.start_ticks);
    const trace::Time ended = clock.time(last_.start_ticks) + last_.duration;
    if (last_.size != 0 && start > ended + one_second / 10) {
      gc_.hole({ended, start}, "chunks are missing between those that it has");
    }
    last_ = header;
    chunk_ = chunk;
    offset_ = offset;
    const Classes classes = read_classes();
    if (classes.empty()) return damage(0, "a chunk has no metadata, so its events cannot be read");
    Constants constants(classes, writer_);
    each_record([&](std::uint64_t type, Bytes in) {
      if (type == checkpoint_record) constants.add(in);
    });
    read_events(classes, constants, clock);
    derived_.end_chunk(classes);
  }

  void finish(const Options& options) {
    derived_.finish();
    gc_.warnings.skipped(unknown_, file_.name + ": events of undefined types are skipped");
    gc_.warnings.finish_damage();
    for (const std::string& type : cut_types_) {
      gc_.warnings.remark(fmt::format("{}: only the first {} fields of {} are kept", file_.name,
                                      int{TELLTALE_MAX_FIELDS}, type));
    }
    if (withheld_ == 0) return;
    writer_.set_property(gc_.process, "jfr.withheld", std::to_string(withheld_));
    if (!options.note) return;
    options.note(fmt::format(
        "{}: {} events with the environment, system properties or other processes are left out",
        file_.name, withheld_));
  }

 private:
  struct EventKind {
    std::optional<Table> table;  ///< None if it is withheld.
    Derived::Handler derive = nullptr;
  };

  void damage(std::size_t place, std::string_view what) {
    gc_.warnings.damage(fmt::format("{}: offset {}", file_.name, offset_ + place), what);
  }

  /// A record that is malformed costs only itself, unless its size is: `chunk_` then ends there.
  template <class Visit>
  void each_record(const Visit& visit) {
    for (std::size_t at = header_size; at < chunk_.size();) {
      std::uint64_t size = 0;
      try {
        Bytes sized(chunk_.substr(at));
        const std::uint64_t claimed = number(sized);
        Bytes in(Bytes(chunk_.substr(at)).take(claimed));
        number(in);
        const std::uint64_t type = number(in);
        size = claimed;
        visit(type, in);
      } catch (const Malformed& fault) {
        // Of a chunk that is cut short, enough has been said.
        if (size != 0 || chunk_.size() == last_.size) damage(at, fault.what());
        if (size == 0) chunk_ = chunk_.substr(0, at);
      }
      at += size;
    }
  }

  /// Types are only ever added, so the last metadata has them all.
  Classes read_classes() {
    std::optional<Bytes> metadata;
    each_record([&](std::uint64_t type, Bytes in) {
      if (type == metadata_record) metadata = in;
    });
    try {
      return metadata ? read_metadata(*metadata) : Classes();
    } catch (const Malformed& fault) {
      damage(0, fault.what());
      return {};
    }
  }

  void read_events(const Classes& classes, Constants& constants, const Clock& clock) {
    std::unordered_map<std::uint64_t, EventKind> kinds;
    for (const auto& [id, type] : classes) {
      if (!type.is_event) continue;
      if (kinds.size() == max_event_types) {
        throw trace::Error(file_.name + ": it has more than the limit of 10,000 event types");
      }
      EventKind& kind = kinds[id];
      if (is_withheld(type.name)) continue;
      if (kind.table.emplace(type, writer_).is_cut()) cut_types_.insert(type.name);
      kind.derive = Derived::handler_of(type.name);
    }
    std::unordered_map<std::uint64_t, trace::Writer::Stream> streams{{0, gc_.output.stream}};
    each_record([&](std::uint64_t type, Bytes in) {
      if (type <= checkpoint_record) return;
      const auto kind = kinds.find(type);
      if (kind == kinds.end() || !kind->second.table) {
        ++(kind == kinds.end() ? unknown_ : withheld_);
        return;
      }
      const Row row = kind->second.table->read(in, constants, clock);
      auto stream = streams.find(row.thread);
      if (stream == streams.end()) {
        stream =
            streams.emplace(row.thread, stream_of(constants.thread(*row.thread_type, row.thread)))
                .first;
      }
      kind->second.table->emit(writer_, stream->second, row);
      if (kind->second.derive != nullptr) (derived_.*kind->second.derive)(row, stream->second);
    });
  }

  trace::Writer::Stream stream_of(const Constants::Thread& thread) {
    const auto [entry, is_new] = streams_.try_emplace({thread.kernel_id, thread.java_id});
    if (is_new) entry->second = writer_.add_stream(gc_.process, thread.name, thread.kernel_id);
    return entry->second;
  }

  const File& file_;
  trace::Writer& writer_;
  Header first_;
  Header last_;
  GcOutput gc_;
  Derived derived_;
  std::string_view chunk_;
  std::uint64_t offset_ = 0;  ///< Of `chunk_`.
  std::map<std::pair<std::int64_t, std::int64_t>, trace::Writer::Stream> streams_;
  std::set<std::string> cut_types_;
  std::uint64_t unknown_ = 0;
  std::uint64_t withheld_ = 0;
};

void read_recording(const File& file, const Options& options, trace::Writer& writer) {
  Source source(file);
  std::optional<Recording> recording;
  const auto where = [&] { return fmt::format("{}: offset {}", file.name, source.offset()); };
  try {
    do {
      const Header header = read_header(Bytes(source.peek(header_size)), file.name);
      if (recording && !recording->is_continued_by(header)) {
        recording->finish(options);
        recording.reset();
      }
      if (!recording) recording.emplace(file, writer, header);
      const std::string_view chunk = source.peek(header.size).substr(0, header.size);
      recording->read(header, chunk, source.offset());
      if (chunk.size() < header.size) throw Malformed("this chunk is cut short");
      if (!header.finished) {
        recording->warnings().missing(where() + ": the JVM did not finish this chunk");
      }
      source.consume(chunk.size());
      // An unfinished chunk may have records after those that its header counts.
      if (!header.finished && !source.peek(magic.size()).starts_with(magic)) break;
    } while (!source.peek(1).empty());
  } catch (const Malformed& fault) {
    if (!recording) throw trace::Error(where() + ": " + fault.what());
    recording->warnings().damage(where(), fault.what());
  }
  recording->warnings().finish(source);
  recording->finish(options);
}

}  // namespace

extern const Format recording_format{
    "jfr", "A JDK Flight Recorder file",
    [](const File&, std::string_view head) { return head.starts_with(magic); }, read_recording};

}  // namespace telltale::import::jfr
