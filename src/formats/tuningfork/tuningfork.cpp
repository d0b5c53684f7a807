// The feeds that Jikes RVM and others write for TuningFork.
#include <fmt/core.h>

#include <array>
#include <unordered_map>

#include "formats/common/import.hpp"
#include "formats/common/input/words.hpp"
#include "formats/tuningfork/catalogue.hpp"
#include "formats/tuningfork/chunks.hpp"
#include "formats/tuningfork/jikes.hpp"
#include "formats/tuningfork/timebase.hpp"
#include "formats/tuningfork/timers.hpp"

namespace telltale::import::tuningfork {
namespace {

class FeedImport {
 public:
  FeedImport(const File& file, trace::Writer& writer)
      : file_(file),
        writer_(writer),
        process_(writer.add_process({.command = file.name})),
        warnings_(writer, process_),
        metadata_(read_metadata(file, warnings_)),
        timebase_(frequency(), metadata_.first_ticks.value_or(0)),
        timers_(writer),
        jikes_(writer, metadata_) {}

  void run() {
    write_properties(metadata_, writer_, process_);
    for (const auto& [id, feedlet] : metadata_.feedlets) {
      feedlets_[id].stream = add_feedlet(id, feedlet, writer_, process_);
    }
    for (const auto& [id, definition] : metadata_.types) {
      types_[id] = {&definition, writer_.define(event_type_of(definition, !timebase_.lossless())),
                    timers_.edge_for(definition.name), Jikes::role_of(definition)};
    }
    Chunks chunks(file_, nullptr);
    while (const std::optional<Chunk> chunk = chunks.next()) {
      if (chunk->kind == ChunkKind::events) read_events(chunks, *chunk);
    }
    warnings_.finish_damage();
    finish();
  }

 private:
  struct Type {
    const TypeDefinition* definition = nullptr;
    trace::Writer::Type id{};
    std::optional<Timers::Edge> edge;
    Jikes::Role role{};
  };
  struct FeedletState {
    trace::Writer::Stream stream{};
    std::int64_t next_chunk = 0;
  };

  std::int64_t frequency() {
    const std::string_view text = property(metadata_.properties, "Tick Frequency");
    std::int64_t frequency = 0;
    if (Words(text).decimal(frequency) && frequency > 0) return frequency;
    if (!text.empty()) {
      warnings_.remark(
          fmt::format("{}: Tick Frequency '{}' is no rate, so a tick is shown as a "
                      "nanosecond",
                      file_.name, text));
    }
    return Timebase::nanoseconds_per_second;
  }

  void read_events(const Chunks& chunks, const Chunk& chunk) {
    Body body(chunk.body);
    const std::int32_t id = body.int32();
    const std::int64_t number = body.int32();
    const auto feedlet = feedlets_.find(id);
    if (!body.ok() || feedlet == feedlets_.end()) return;
    auto& [stream, next_chunk] = feedlet->second;
    if (number > next_chunk) {
      // Nothing says how many events the chunks held, but none was empty.
      writer_.add_lost(stream, number - next_chunk);
      warnings_.damage(chunks.where(chunk.body_offset),
                       fmt::format("feedlet {} lacks its chunks {} to {}; each is counted as one "
                                   "lost event, but held many",
                                   id, next_chunk, number - 1));
    }
    next_chunk = number + 1;
    while (body.left() > 0) {
      const std::uint64_t offset = chunk.body_offset + chunk.body.size() - body.left();
      const std::string problem = read_event(body, stream);
      if (problem.empty()) continue;
      if (chunk.whole) {
        warnings_.damage(chunks.where(offset), problem + "; the rest of its chunk is skipped");
      }
      return;
    }
  }

  /// Returns what is wrong with it, if anything.
  std::string read_event(Body& body, trace::Writer::Stream stream) {
    const std::int64_t ticks = body.int64();
    const std::int32_t id = body.int32();
    const auto found = types_.find(id);
    if (found == types_.end() && body.ok()) {
      return fmt::format("an event has the undefined type {}", id);
    }
    if (body.ok()) read_values(*found->second.definition, body);
    if (!body.ok()) return "corrupt: an event runs past the end of its chunk";

    if (!timebase_.lossless()) values_.emplace_back(ticks);
    const Type& type = found->second;
    const trace::Time time = timebase_.time_of(ticks);
    first_ = std::min(first_, time);
    last_ = std::max(last_, time);
    writer_.emit(stream, type.id, time, values_);
    if (type.edge) timers_.take(*type.edge, stream, time);
    if (type.role != Jikes::Role::none) jikes_.take(type.role, stream, time, values_);
    return {};
  }

  void read_values(const TypeDefinition& definition, Body& body) {
    values_.clear();
    for (const Attribute& attribute : definition.attributes) {
      if (attribute.type == trace::FieldType::i32) {
        values_.emplace_back(body.int32());
      } else if (attribute.type == trace::FieldType::i64) {
        values_.emplace_back(body.int64());
      } else if (attribute.type == trace::FieldType::f64) {
        values_.emplace_back(body.real());
      } else {
        values_.emplace_back(body.text(texts_[values_.size()]));
      }
    }
  }

  /// What belongs to no one feedlet gets a stream of its own.
  void finish() {
    const Output feed{writer_, writer_.add_stream(process_, "feed")};
    if (first_ > last_) first_ = last_ = 0;
    if (!metadata_.strings.empty()) {
      const auto type = writer_.define(
          {.name = "feed.string",
           .fields = {{"index", trace::FieldType::i32}, {"text", trace::FieldType::string}},
           .description = "An entry of the string table, to which an attribute may refer"});
      for (const auto& [index, text] : metadata_.strings) feed.instant(type, first_, {index, text});
    }
    timers_.finish(feed.stream, last_);
    jikes_.finish(feed.stream, last_);
    if (const std::uint64_t unpaired = timers_.stops_without_start() + jikes_.unpaired()) {
      warnings_.skipped(unpaired, file_.name +
                                      ": starts or stops of timers and collections lack a partner, "
                                      "so the writer may have dropped events");
    }
  }

  const File& file_;
  trace::Writer& writer_;
  trace::Writer::Process process_;
  Warnings warnings_;
  Metadata metadata_;
  Timebase timebase_;
  Timers timers_;
  Jikes jikes_;
  std::unordered_map<std::int32_t, Type> types_;
  std::unordered_map<std::int32_t, FeedletState> feedlets_;
  std::vector<trace::Value> values_;
  std::array<std::string, Metadata::max_attributes> texts_;
  trace::Time first_ = max_time;
  trace::Time last_ = -max_time;
};

bool recognise_feed(const File& /*file*/, std::string_view head) {
  return head.starts_with(feed_magic) || head.starts_with(swapped_feed_magic);
}

void read_feed(const File& file, const Options& /*options*/, trace::Writer& writer) {
  FeedImport(file, writer).run();
}

}  // namespace

extern const Format feed_format{.name = "tuningfork",
                                .description = "A TuningFork feed",
                                .recognise = recognise_feed,
                                .read = read_feed};

}  // namespace telltale::import::tuningfork
